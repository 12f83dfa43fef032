package schedule

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"github.com/netresearch/go-cron"
)

// parser reads lines as crontab does, so a day of the month and a day of the week
// are alternatives. It also takes L, W and #, and refuses dates that never come.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
	cron.Extended | cron.DowOrDom | cron.StepWildcard | cron.StrictDays).WithMaxSearchYears(30)

// A timetable says when a schedule's ticks are: by the calendar, or at a fixed interval.
type timetable struct {
	calendar *cron.SpecSchedule
	interval time.Duration
	zone     *time.Location
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(cmp.Or(name, "UTC"))
	if err != nil || zone == time.Local { // which may differ between nodes
		return nil, fmt.Errorf("%.60q is not a time zone: give a name such as Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

// longestLine is twice what it takes to list every value of every field.
const longestLine = 1000

func parseCron(line string, zone *time.Location) (timetable, error) {
	const advice = `write minute, hour, day, month and weekday, as in "0 9 * * MON", or "@every 12h"`
	if len(line) > longestLine {
		return timetable{}, fmt.Errorf("it is over %d bytes: write ranges and steps, as in 9-17 or */15", longestLine)
	}
	if strings.Contains(line, "TZ=") {
		return timetable{}, fmt.Errorf("%.60q names a time zone: give that as the zone", line)
	}
	parsed, err := parser.Parse(strings.ToLower(strings.TrimSpace(line)))
	if err != nil {
		return timetable{}, fmt.Errorf("%.60q is not a cron line (%w): %s", line, err, advice)
	}
	switch parsed := parsed.(type) {
	case *cron.SpecSchedule:
		parsed.Location = zone
		if parsed.Next(time.Now()).IsZero() {
			return timetable{}, fmt.Errorf("%.60q names a date that never comes", line)
		}
		return timetable{calendar: parsed, zone: zone}, nil
	case cron.ConstantDelaySchedule:
		return timetable{interval: parsed.Delay, zone: zone}, nil
	}
	return timetable{}, fmt.Errorf("%.60q is not a cron line: %s", line, advice)
}

// next returns the first tick after now. An interval counts from an earlier tick,
// so that it does not drift by the time that each takes to start.
func (t timetable) next(earlier, now time.Time) time.Time {
	if t.calendar == nil {
		earlier = earlier.Truncate(time.Second)
		return earlier.Add((now.Sub(earlier)/t.interval + 1) * t.interval).In(t.zone)
	}
	// When clocks go back, the library gives both times that read 02:30. That is
	// right only for what runs every hour.
	tick := t.calendar.Next(now.In(t.zone))
	for !tick.IsZero() && !t.hourly() && isRepeat(tick) {
		tick = t.calendar.Next(tick)
	}
	return tick
}

func (t timetable) hourly() bool { return bits.OnesCount64(t.calendar.Hour&(1<<24-1)) == 24 }

// isRepeat reports whether the clock has shown this time before, having gone back since.
func isRepeat(t time.Time) bool {
	changed, _ := t.ZoneBounds()
	_, before := changed.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !changed.IsZero() && t.Sub(changed) < time.Duration(before-after)*time.Second
}

// upcoming returns the next few ticks of a schedule that begins now.
func (t timetable) upcoming(count int) (ticks []time.Time) {
	for tick := time.Now(); len(ticks) < count && !tick.IsZero(); {
		tick = t.next(tick, tick)
		ticks = append(ticks, tick)
	}
	return ticks
}

// closerThan reports whether any two ticks are less than gap apart on the clock's face.
func (t timetable) closerThan(gap time.Duration) bool {
	if t.calendar == nil {
		return t.interval < gap
	}
	// In UTC, or a day of 23 hours would make a daily schedule too frequent.
	calendar := *t.calendar
	calendar.Location = time.UTC
	tick := calendar.Next(time.Now().UTC())
	for end := tick.AddDate(2, 0, 0); !tick.IsZero() && tick.Before(end); {
		next := calendar.Next(tick)
		if !next.IsZero() && next.Sub(tick) < gap {
			return true
		}
		tick = next
	}
	return false
}
