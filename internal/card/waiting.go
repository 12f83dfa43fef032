package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/event"
)

// Waiting is [Text] for a set whose open requests are known, by row. It marks the
// rows that were answered, and gives the faults of a refused edit.
func Waiting(set event.ChangesProposed, requests map[int]event.ApprovalRequested, o Options) (text string, whole bool) {
	set.Rows, o.Answered = slices.Clone(set.Rows), map[int]bool{}
	for i, row := range set.Rows {
		request, waits := requests[row.Number]
		o.Answered[row.Number] = !waits && row.RequestID != "" && len(requests) > 0
		for _, p := range request.Problems {
			set.Rows[i].Reason = strings.TrimSpace(set.Rows[i].Reason + " Problem: " + p.Path + " " + p.Message)
		}
	}
	return Text(set, o)
}

// ExactRequests returns what would be sent for each row that waits, or that needs
// no approval. In a set of several, each is indented under its number.
func ExactRequests(set event.ChangesProposed, requests map[int]event.ApprovalRequested) string {
	var lines []string
	for _, row := range set.Rows {
		request, waits := requests[row.Number]
		if !waits && row.RequestID != "" {
			continue
		}
		margin := ""
		if len(set.Rows) > 1 {
			margin, lines = "  ", append(lines, fmt.Sprintf("Row %d: %s", row.Number, Escape(row.Tool)))
		}
		exact := cmp.Or(request.Preview, string(request.Arguments), string(row.Arguments))
		for line := range strings.SplitSeq(strings.ReplaceAll(exact, "\r\n", "\n"), "\n") {
			lines = append(lines, margin+Escape(line))
		}
	}
	return strings.Join(lines, "\n")
}
