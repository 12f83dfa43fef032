package terminal

import (
	"fmt"
	"time"

	"github.com/errand/errand/notify"
)

// PrintSubscriptions lists subscriptions, and then what has gone wrong with each.
func (c *Console) PrintSubscriptions(all []notify.Status) error {
	rows := [][]string{{"NAME", "STATE", "PENDING", "OLDEST", "DELIVERED", "DROPPED"}}
	for _, s := range all {
		oldest := "-"
		if len(s.Oldest) > 0 {
			oldest = time.Since(s.Oldest[0].Added).Round(time.Second).String()
		}
		rows = append(rows, []string{s.Name, s.State, fmt.Sprint(s.Pending), oldest, fmt.Sprint(s.Delivered), fmt.Sprint(s.Dropped)})
	}
	err := printList(c, all, rows, "There are no subscriptions. One begins when errand serve or errand run first finds it under notify: in errand.yaml.")
	if c.JSON {
		return err
	}
	for _, s := range all {
		if s.Error != "" && s.State != "ok" {
			c.Printf("%s: %s", s.Name, s.Error)
		}
		for _, drop := range s.Drops {
			which := ""
			if drop.Session != "" {
				which = fmt.Sprintf(" up to event %d of %s", drop.Through, drop.Session)
			}
			c.Printf("%s: dropped %d%s on %s: %s", s.Name, drop.Count, which, drop.Time.Local().Format(time.DateTime), drop.Reason)
		}
	}
	return err
}
