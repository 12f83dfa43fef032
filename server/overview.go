package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const (
	maxHours         = 30 * 24
	overviewSessions = 1000
	overviewTools    = 10
)

// figures sum up the runs that ended in a period.
type figures struct {
	Start  time.Time      `json:"start"`
	Runs   int            `json:"runs"`
	Failed int            `json:"failed"`
	Median event.Duration `json:"median_ms"`
	P95    event.Duration `json:"p95_ms"`
	Usage  event.Usage    `json:"usage"`
	took   []time.Duration
}

func (f *figures) add(run runRecord) {
	f.Runs, f.Usage, f.took = f.Runs+1, f.Usage.Add(run.usage), append(f.took, run.took)
	if run.failed {
		f.Failed++
	}
}

func (f *figures) rank() {
	slices.Sort(f.took)
	if f.Runs > 0 {
		f.Median, f.P95 = event.Duration(f.took[(f.Runs-1)/2]), event.Duration(f.took[(f.Runs*95-1)/100])
	}
}

type toolFigures struct {
	Name   string         `json:"name"`
	Calls  int            `json:"calls"`
	Failed int            `json:"failed"`
	Time   event.Duration `json:"total_ms"`
}

type overview struct {
	Sessions int `json:"sessions"`
	// Partial says that older sessions of the period were left out.
	Partial bool          `json:"partial"`
	Total   figures       `json:"total"`
	Periods []figures     `json:"periods"`
	Tools   []toolFigures `json:"tools"`
}

// divide cuts a span into at most 30 periods of a round length.
func divide(span time.Duration) (step time.Duration, periods int) {
	for _, step = range []time.Duration{2 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour} {
		periods = int((span + step - 1) / step)
		if periods <= 30 {
			break
		}
	}
	return step, periods
}

func (s *Server) overview(w http.ResponseWriter, r *http.Request, caller Caller) error {
	hours, err := number("hours", r.URL.Query().Get("hours"), 0, maxHours)
	if err != nil {
		return err
	}
	step, periods := divide(time.Duration(cmp.Or(hours, 24)) * time.Hour)
	start := time.Now().UTC().Truncate(step).Add(-step * time.Duration(periods-1))
	infos, _, err := s.list(r.Context(), caller, store.Query{Limit: overviewSessions})
	if err != nil {
		return err
	}
	infos = slices.DeleteFunc(infos, func(info store.Info) bool { return info.Updated.Before(start) })

	o := overview{Sessions: len(infos), Partial: len(infos) == overviewSessions, Total: figures{Start: start}, Periods: make([]figures, periods)}
	tools := map[string]toolFigures{}
	err = s.visitTallies(r.Context(), infos, func(t *tally) {
		for _, run := range t.runs {
			if !run.at.Before(start) {
				o.Total.add(run)
				o.Periods[min(int(run.at.Sub(start)/step), periods-1)].add(run)
			}
		}
		for _, call := range t.calls {
			if !call.at.Before(start) {
				tools[call.tool] = tools[call.tool].with(call)
			}
		}
	})
	if err != nil {
		return err
	}
	o.Total.rank()
	for i := range o.Periods {
		o.Periods[i].Start = start.Add(step * time.Duration(i))
		o.Periods[i].rank()
	}
	o.Tools = slices.SortedFunc(maps.Values(tools), func(a, b toolFigures) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Name, b.Name)) })
	o.Tools = o.Tools[:min(len(o.Tools), overviewTools)]
	return reply(w, http.StatusOK, o)
}

func (f toolFigures) with(call callRecord) toolFigures {
	f.Name, f.Calls, f.Time = call.tool, f.Calls+1, f.Time+event.Duration(call.took)
	if call.failed {
		f.Failed++
	}
	return f
}
