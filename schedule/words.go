package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/netresearch/go-cron"
)

// String says in plain words when the ticks are. It reads the parsed line, so that
// a person approves what will really happen.
func (t timetable) String() string {
	if t.calendar == nil {
		return "every " + durationInWords(t.interval)
	}
	words := timesInWords(members(t.calendar.Minute, 0, 59), members(t.calendar.Hour, 0, 23)) + " " + daysInWords(t.calendar)
	if months := members(t.calendar.Month, 1, 12); len(months) < 12 {
		words += " in " + spans(months, func(m int) string { return time.Month(m).String() })
	}
	return fmt.Sprintf("%s (%s)", words, t.zone)
}

func timesInWords(minutes, hours []int) string {
	if len(minutes)*len(hours) <= 6 {
		var times []string
		for _, hour := range hours {
			for _, minute := range minutes {
				times = append(times, fmt.Sprintf("%02d:%02d", hour, minute))
			}
		}
		return "at " + join(times)
	}
	words := "at minute " + spans(minutes, strconv.Itoa)
	if len(minutes) == 60 {
		words = "every minute"
	}
	if len(hours) == 24 {
		return words + " of every hour,"
	}
	return words + " of hour " + spans(hours, strconv.Itoa) + ","
}

func daysInWords(c *cron.SpecSchedule) string {
	var dates, weekdays []string
	if days := members(c.Dom, 1, 31); len(days) > 0 && len(days) < 31 {
		dates = append(dates, "day "+spans(days, strconv.Itoa))
	}
	for _, rule := range c.DomConstraints {
		dates = append(dates, map[cron.DomConstraintType]string{
			cron.DomLast:           "the last day",
			cron.DomLastOffset:     fmt.Sprintf("the day that is %d before the last", rule.N),
			cron.DomLastWeekday:    "the last weekday",
			cron.DomNearestWeekday: fmt.Sprintf("the weekday nearest to day %d", rule.N),
		}[rule.Type])
	}
	if days := members(c.Dow, 0, 6); len(days) > 0 && len(days) < 7 {
		weekdays = append(weekdays, spans(days, func(d int) string { return time.Weekday(d).String() }))
	}
	for _, rule := range c.DowConstraints {
		nth := map[int]string{-1: "last", 1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth"}[rule.N]
		weekdays = append(weekdays, fmt.Sprintf("the %s %s of the month", nth, time.Weekday(rule.Weekday)))
	}
	// As in crontab, a day must fit both fields if one begins with a star, and otherwise either.
	const star = 1 << 63
	both := (c.Dom|c.Dow)&star != 0
	anyDate, anyWeekday := len(members(c.Dom, 1, 31)) == 31, len(members(c.Dow, 0, 6)) == 7
	switch onDates := "on " + join(dates) + " of the month"; {
	case anyDate && anyWeekday, !both && (anyDate || anyWeekday):
		return "every day"
	case anyDate:
		return "on " + join(weekdays)
	case anyWeekday:
		return onDates
	case both:
		return onDates + " if that is " + join(weekdays)
	default:
		return onDates + " and also on " + join(weekdays)
	}
}

func durationInWords(d time.Duration) string {
	var parts []string
	names := []string{"day", "hour", "minute", "second"}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if n := int64(d / unit); n == 1 {
			parts = append(parts, "1 "+names[i])
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, names[i]))
		}
		d %= unit
	}
	return join(parts)
}

// members lists the numbers in a cron field.
func members(set uint64, least, most int) (numbers []int) {
	for n := least; n <= most; n++ {
		if set&(1<<n) != 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// spans lists rising numbers by name, with three or more in a row as a range.
func spans(numbers []int, name func(int) string) string {
	var parts []string
	for len(numbers) > 0 {
		length := 1
		for length < len(numbers) && numbers[length] == numbers[0]+length {
			length++
		}
		if length < 3 {
			parts, numbers = append(parts, name(numbers[0])), numbers[1:]
			continue
		}
		parts, numbers = append(parts, name(numbers[0])+" to "+name(numbers[length-1])), numbers[length:]
	}
	return join(parts)
}

func join(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}
