// Package schedule starts sessions at set times: a recipe with no model, or a
// message to the agent.
//
// Schedules live in the store, each as one of the runtime's timers. So a tick starts
// one session however many nodes there are and whichever of them crash, and a
// schedule that waits costs no goroutine and no query.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// Schedule says when to do what. It has either a Recipe or a Text.
type Schedule struct {
	// Name has up to 64 letters, digits, hyphens and underscores.
	Name string `json:"name"`
	// Cron is minute, hour, day, month and weekday, as in "0 9 * * MON", or a
	// shorthand such as "@daily" or "@every 12h".
	Cron string `json:"cron"`
	// Zone is a name such as "Europe/Berlin". Empty means UTC.
	Zone string `json:"zone,omitzero"`
	// Recipe names one of the agent's tools, which is called with Input and no model.
	Recipe string         `json:"recipe,omitzero"`
	Input  jsontext.Value `json:"input,omitzero"`
	// Text is a message for the agent.
	Text string `json:"text,omitzero"`
	// As owns the sessions of a declared schedule. Give it claims in [errand.Config.Callers].
	As string `json:"as,omitzero"`
}

// Equal reports whether two schedules are the same, whatever the order of their input's keys.
func (s Schedule) Equal(other Schedule) bool {
	return s.Name == other.Name && s.Cron == other.Cron && s.Zone == other.Zone && s.Text == other.Text && s.As == other.As &&
		s.Recipe == other.Recipe && jsonptr.Equal(s.arguments(), other.arguments())
}

// Error says what is wrong with a schedule. It matches [errand.ErrInvalid].
type Error struct {
	// Index is the schedule's place among those that were checked together.
	Index int
	Name  string
	// Field is the key at fault, in lower case.
	Field string
	Err   error
}

// Error names the schedule and the field.
func (e *Error) Error() string { return fmt.Sprintf("schedule %.64q: %s: %v", e.Name, e.Field, e.Err) }

// Unwrap supports [errors.Is].
func (e *Error) Unwrap() []error { return []error{e.Err, errand.ErrInvalid} }

// maxSize bounds a schedule's text or input, which is stored again at each tick.
const maxSize = 32 << 10

// namePattern leaves the length to its user: counting in it takes milliseconds to compile.
var namePattern = lazy.Regexp(`^[\pL\pN][\pL\pM\pN_-]*$`)

// Check returns an [*Error] for the first schedule that is malformed, or whose name
// is taken by an earlier one. It does not look for recipes.
func Check(schedules ...Schedule) error {
	taken := map[string]bool{}
	for i, s := range schedules {
		field, err := s.fault()
		if err == nil && taken[strings.ToLower(s.Name)] {
			field, err = "name", errors.New("another schedule has it")
		}
		if err != nil {
			return &Error{i, s.Name, field, err}
		}
		taken[strings.ToLower(s.Name)] = true
	}
	return nil
}

func (s Schedule) fault() (field string, err error) {
	if !namePattern().MatchString(s.Name) || utf8.RuneCountInString(s.Name) > 64 {
		return "name", errors.New("use 1 to 64 letters, digits, hyphens and underscores, with a letter or digit first")
	}
	zone, err := loadZone(s.Zone)
	if err != nil {
		return "zone", err
	}
	if _, err := parseCron(s.Cron, zone); err != nil {
		return "cron", err
	}
	switch hasText := strings.TrimSpace(s.Text) != ""; {
	case s.Recipe == "" && !hasText:
		return "text", errors.New("give either a recipe to run or a text for the agent")
	case s.Recipe != "" && hasText:
		return "text", errors.New("give either a recipe or a text, not both")
	case len(s.Text) > maxSize:
		return "text", fmt.Errorf("it is over %d KiB: shorten it", maxSize>>10)
	case !s.hasInput():
	case hasText:
		return "input", errors.New("only a recipe takes input")
	case s.Input.Kind() != '{' || !s.Input.IsValid():
		return "input", errors.New("it must be an object of the recipe's arguments")
	case len(s.Input) > maxSize:
		return "input", fmt.Errorf("it is over %d KiB: have the recipe fetch its data", maxSize>>10)
	}
	return "", nil
}

func (s Schedule) hasInput() bool { return len(s.Input) > 0 && s.Input.Kind() != 'n' }

func (s Schedule) arguments() jsontext.Value {
	if !s.hasInput() {
		return jsontext.Value("{}")
	}
	return s.Input
}

func (s Schedule) timetable() (timetable, error) {
	zone, err := loadZone(s.Zone)
	if err != nil {
		return timetable{}, err
	}
	return parseCron(s.Cron, zone)
}

// checkRecipes returns an [*Error] for the first schedule whose recipe an owner
// cannot call with its input.
func (s *Scheduler) checkRecipes(ctx context.Context, owner string, schedules ...Schedule) error {
	for i, schedule := range schedules {
		if schedule.Recipe == "" {
			continue
		}
		tools, err := s.toolsOf(ctx, cmp.Or(schedule.As, owner))
		if err != nil {
			return err
		}
		if field, err := schedule.misfit(tools); err != nil {
			return &Error{i, schedule.Name, field, err}
		}
	}
	return nil
}

// toolsOf returns the tools that a call with no model can name in an owner's session.
func (s *Scheduler) toolsOf(ctx context.Context, owner string) ([]*tool.Tool, error) {
	roster, ok := errand.HandlerAs[errand.Roster](s.rt.Handler())
	if !ok || len(roster.Agents()) == 0 {
		return nil, nil
	}
	agent := roster.Agents()[0]
	if agent.Tools == nil {
		return agent.Builtins, nil
	}
	caller, err := s.rt.Caller(ctx, owner)
	if err != nil {
		return nil, err
	}
	tools, err := agent.Tools.Tools(tool.WithCaller(ctx, caller))
	return slices.Concat(tools, agent.Builtins), err
}

func (s Schedule) misfit(tools []*tool.Tool) (field string, err error) {
	var known []string
	for _, t := range tools {
		if t.Permission == tool.Deny {
			continue
		}
		if t.Name != s.Recipe {
			known = append(known, t.Name)
			continue
		}
		fields, err := form.New(t, nil)
		if err != nil {
			return "recipe", err
		}
		if problems := fields.Check(fields.Repair(s.arguments())); problems != nil {
			return "input", fmt.Errorf("it does not fit %s:\n%s", t.Name, schema.List(problems))
		}
		return "", nil
	}
	if nearest := names.Nearest(s.Recipe, known, 1); len(nearest) > 0 {
		return "recipe", fmt.Errorf("there is no recipe or tool %.64q: did you mean %q?", s.Recipe, nearest[0])
	}
	return "recipe", fmt.Errorf("there is no recipe or tool %.64q", s.Recipe)
}
