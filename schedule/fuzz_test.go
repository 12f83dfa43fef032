package schedule

import (
	"testing"
	"time"
)

func FuzzTicksMoveForward(f *testing.F) {
	for _, line := range []string{"30 2 * * MON-FRI", "*/7 0-5,23 L feb 5#3", "@every 1h30m", "@daily"} {
		f.Add(line)
	}
	zone, err := loadZone("Europe/Berlin")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, line string) {
		table, err := parseCron(line, zone)
		if err != nil {
			return
		}
		now := time.Date(2026, time.October, 25, 0, 30, 0, 0, time.UTC) // as the clocks go back
		if tick := table.next(now, now); !tick.IsZero() && !tick.After(now) {
			t.Errorf("the tick after %v is %v", now, tick)
		}
	})
}
