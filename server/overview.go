package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"
	_ "time/tzdata" // a viewer's time zone may be one that this machine does not know

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const (
	maxHours      = 30 * 24
	overviewTools = 10
	// overviewPatience bounds the reading of logs for one reply. The next one goes on from there.
	overviewPatience = 5 * time.Second
)

// figures sum up the requests that began in a period, and what was spent in it.
type figures struct {
	Start    time.Time `json:"start"`
	Requests int       `json:"requests"`
	Done     int       `json:"done"`
	Failed   int       `json:"failed"`
	Stopped  int       `json:"stopped"`
	Waiting  int       `json:"waiting"`
	Running  int       `json:"running"`
	Runs     int       `json:"runs"`
	// Median and P95 are of the requests that are done or have failed.
	Median event.Duration `json:"median_ms"`
	P95    event.Duration `json:"p95_ms"`
	Usage  event.Usage    `json:"usage"`
	took   []time.Duration
}

func (f *figures) add(request requestRecord) {
	f.Requests++
	f.Runs += request.runs
	switch request.outcome {
	case event.Done:
		f.Done++
		f.took = append(f.took, request.took)
	case event.Failed:
		f.Failed++
		f.took = append(f.took, request.took)
	case event.Stopped:
		f.Stopped++
	case event.Waiting:
		f.Waiting++
	default:
		f.Running++
	}
}

func (f *figures) rank() {
	slices.Sort(f.took)
	if n := len(f.took); n > 0 {
		f.Median, f.P95 = event.Duration(f.took[(n-1)/2]), event.Duration(f.took[(n*95-1)/100])
	}
}

type toolFigures struct {
	Name   string         `json:"name"`
	Calls  int            `json:"calls"`
	Failed int            `json:"failed"`
	Time   event.Duration `json:"total_ms"`
}

func (f toolFigures) with(call callRecord) toolFigures {
	f.Name, f.Calls, f.Time = call.tool, f.Calls+1, f.Time+event.Duration(call.took)
	if call.failed {
		f.Failed++
	}
	return f
}

type overview struct {
	// Sessions counts those in which a request began.
	Sessions int `json:"sessions"`
	// Partial says that Unread sessions are not counted yet.
	Partial bool          `json:"partial"`
	Unread  int           `json:"unread,omitzero"`
	Total   figures       `json:"total"`
	Periods []figures     `json:"periods"`
	Tools   []toolFigures `json:"tools"`
	tools   map[string]toolFigures
}

// periodAt returns the period that holds a time, or nil if that is before the first.
func (o *overview) periodAt(at time.Time) *figures {
	i, exact := slices.BinarySearchFunc(o.Periods, at, func(f figures, at time.Time) int { return f.Start.Compare(at) })
	if !exact {
		i--
	}
	if i < 0 {
		return nil
	}
	return &o.Periods[i]
}

func (o *overview) add(_ store.Info, root *tally) {
	before := o.Total.Requests
	for _, request := range root.requests.list {
		if period := o.periodAt(request.at); period != nil {
			period.add(request)
			o.Total.add(request)
		}
	}
	if o.Total.Requests > before {
		o.Sessions++
	}
	root.each(o.addWork)
}

func (o *overview) addWork(t *tally) {
	for _, spend := range t.spends {
		if period := o.periodAt(spend.at); period != nil {
			period.Usage, o.Total.Usage = period.Usage.Add(spend.usage), o.Total.Usage.Add(spend.usage)
		}
	}
	for _, call := range t.calls {
		if !call.at.Before(o.Total.Start) {
			o.tools[call.tool] = o.tools[call.tool].with(call)
		}
	}
}

// divide cuts the span that ends now into at most 30 periods, which begin at round
// times in now's zone.
func divide(now time.Time, span time.Duration) (periods []figures) {
	const most, day = 30, 24 * time.Hour
	var step time.Duration
	for _, step = range []time.Duration{2 * time.Minute, 15 * time.Minute, time.Hour, day} {
		if span <= most*step {
			break
		}
	}
	_, seconds := now.Zone()
	offset := time.Duration(seconds) * time.Second
	latest := now.Add(offset).Truncate(step).Add(-offset)
	for back := int((span - 1) / step); back >= 0; back-- {
		start := latest.Add(-step * time.Duration(back))
		if step == day {
			start = startOfDay(now, back)
		}
		periods = append(periods, figures{Start: start})
	}
	return periods
}

// startOfDay returns when the day so many before now's began. Not every day has 24 hours.
func startOfDay(now time.Time, back int) time.Time {
	year, month, day := now.Date()
	noon := time.Date(year, month, day-back, 12, 0, 0, 0, now.Location())
	start := time.Date(year, month, day-back, 0, 0, 0, 0, now.Location())
	if start.Day() != noon.Day() { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}

func (s *Server) overview(w http.ResponseWriter, r *http.Request, caller Caller) error {
	params := r.URL.Query()
	hours, err := number("hours", params.Get("hours"), 0, maxHours)
	if err != nil {
		return err
	}
	zone, err := time.LoadLocation(params.Get("zone"))
	if err != nil {
		return refuse(http.StatusBadRequest, "the zone %.80q is unknown: give a name such as Europe/Berlin", params.Get("zone"))
	}
	o := overview{Periods: divide(time.Now().In(zone), time.Duration(cmp.Or(hours, 24))*time.Hour), tools: map[string]toolFigures{}}
	o.Total.Start = o.Periods[0].Start
	infos, err := s.listAll(r.Context(), caller, "", o.Total.Start)
	if err != nil {
		return err
	}
	o.Unread, err = s.tallies.visit(r.Context(), s, infos, overviewPatience, o.add)
	if err != nil {
		return err
	}
	o.Partial = o.Unread > 0
	o.Total.rank()
	for i := range o.Periods {
		o.Periods[i].rank()
	}
	o.Tools = slices.SortedFunc(maps.Values(o.tools), func(a, b toolFigures) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Name, b.Name)) })
	o.Tools = o.Tools[:min(len(o.Tools), overviewTools)]
	return reply(w, http.StatusOK, o)
}
