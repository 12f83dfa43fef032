package terminal

import (
	"cmp"

	"github.com/errand/errand/schedule"
)

// PrintSchedules lists schedules, with times in each one's own zone.
func (c *Console) PrintSchedules(entries []schedule.Entry) error {
	const layout = "2006-01-02 15:04"
	rows := [][]string{{"NAME", "OWNER", "NEXT", "LAST", "WHEN"}}
	for _, entry := range entries {
		owner, next, last := cmp.Or(entry.Owner, "-"), entry.Next.Format(layout), "-"
		if entry.Declared {
			owner = "(settings)"
		}
		if entry.Paused {
			next = "paused"
		}
		if len(entry.Runs) > 0 {
			last = entry.Runs[0].Due.Format(layout) + " " + string(entry.Runs[0].Status)
		}
		rows = append(rows, []string{entry.Name, owner, next, last, entry.When})
	}
	return printList(c, entries, rows, "There are no schedules.")
}
