package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/schedule"
)

// Scheduling is what runs at set times.
type Scheduling struct {
	Schedules      List[Schedule] `json:"schedules" doc:"what errand serve runs at set times"`
	ScheduleLimits ScheduleLimits `json:"schedule-limits" doc:"limits on the schedules that people make with the schedules built-in"`

	// source is the file that has the schedules. Their recipes are checked long after it is read.
	source File
}

// Schedule is [schedule.Schedule].
type Schedule struct {
	Name   string         `json:"name" doc:"letters, digits, hyphens and underscores"`
	Cron   string         `json:"cron" doc:"minute, hour, day, month and weekday, as in 0 9 * * MON; or @daily, @every 12h"`
	Zone   string         `json:"zone" doc:"a time zone, such as Europe/Berlin (default: UTC)"`
	Recipe string         `json:"recipe" doc:"the recipe or tool to run, with no model"`
	Input  jsontext.Value `json:"input" doc:"the recipe's arguments"`
	Text   string         `json:"text" doc:"a message for the agent, instead of a recipe"`
	As     Claims         `json:"as" doc:"the claims with which it runs, such as sub, name and roles"`
}

// ScheduleLimits are those of a [schedule.Scheduler].
type ScheduleLimits struct {
	PerOwner    int      `json:"per-owner" doc:"the most schedules that one person may have (default 20)"`
	MinInterval Duration `json:"min-interval" doc:"the least time between two runs of one (default 15m)"`
}

// DeclaredSchedules returns the file's schedules.
func (s *Settings) DeclaredSchedules() (schedules []schedule.Schedule) {
	for _, declared := range s.Schedules {
		schedules = append(schedules, schedule.Schedule{
			Name: declared.Name, Cron: declared.Cron, Zone: declared.Zone, Recipe: declared.Recipe, Input: declared.Input, Text: declared.Text, As: declared.OwnerID(),
		})
	}
	return schedules
}

func (s *Settings) checkSchedules(from File) error {
	if len(s.Schedules) == 0 {
		return nil
	}
	s.source = from
	return s.LocateSchedule(schedule.Check(s.DeclaredSchedules()...))
}

// LocateSchedule puts the file and the line before an error about one of its schedules.
func (s *Settings) LocateSchedule(err error) error {
	wrong, ok := errors.AsType[*schedule.Error](err)
	if !ok {
		return err
	}
	value, _ := yamljson.Convert(s.source.Text) // it has been read before
	var at jsontext.Pointer
	// Keys may be in any letter case or missing, and one schedule may stand for the list.
	for _, wanted := range []string{"schedules", strconv.Itoa(wrong.Index), wrong.Field} {
		for key, child := range jsonptr.Children(value) {
			if strings.EqualFold(key, wanted) {
				at, value = at.AppendToken(key), child
				break
			}
		}
	}
	return fmt.Errorf("%s:%d: %w", s.source.Path, yamljson.Line(s.source.Text, at), err)
}
