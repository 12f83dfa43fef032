package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/errand/errand/eval"
	"github.com/errand/errand/event"
)

// A chart is a list of labelled bars.
type chart struct {
	Title string
	Bars  []bar
}

// bar is one bar of a chart.
type bar struct {
	Label, Value, Class string
	// Size runs from 0 to 1.
	Size float64
}

// maxBars keeps charts the same height.
const maxBars = 6

func charts(r *eval.Result) []chart {
	var trials []eval.Trial
	for _, g := range r.Scenarios {
		trials = append(trials, g.Trials...)
	}
	all := []chart{
		faultChart(r.Summary),
		rankChart(trials, r.Top),
		spreadChart("Time per trial", trials, func(t eval.Trial) int { return int(t.Duration) }, func(n int) string { return duration(event.Duration(n)) }),
		spreadChart("Tokens per trial", trials, func(t eval.Trial) int { return t.Usage.Total() }, count),
	}
	return slices.DeleteFunc(all, func(c chart) bool { return len(c.Bars) == 0 })
}

func faultChart(s eval.Summary) chart {
	c := chart{Title: "Outcomes, by first fault"}
	add := func(label string, n int, class eval.Outcome) {
		if n > 0 {
			c.Bars = append(c.Bars, bar{label, count(n), string(class), share(n, s.Trials)})
		}
	}
	add("passed", s.Passed, eval.Success)
	for _, kind := range faultKinds(s) {
		add(string(kind), s.Faults[kind], eval.Failure)
	}
	add("error", s.Errors, eval.Error)
	return c
}

// rankChart shows what the pass rate would be with fewer tools.
func rankChart(trials []eval.Trial, top int) chart {
	c := chart{Title: "Pass rate by length of ranking"}
	depths := slices.DeleteFunc([]int{1, 2, 3, 5, 10, 20, 50, top}, func(n int) bool { return n > top || n == 0 })
	depths = slices.Compact(depths)
	for _, depth := range depths[max(0, len(depths)-maxBars):] {
		passed := 0
		for _, t := range trials {
			if t.Outcome == eval.Success && t.Rank <= depth {
				passed++
			}
		}
		c.Bars = append(c.Bars, bar{"top " + strconv.Itoa(depth), percent(share(passed, len(trials))), "accent", share(passed, len(trials))})
	}
	return c
}

// spreadChart shows the percentiles of a measure.
func spreadChart(title string, trials []eval.Trial, measure func(eval.Trial) int, format func(int) string) chart {
	c := chart{Title: title}
	values := make([]int, len(trials))
	for i, t := range trials {
		values[i] = measure(t)
	}
	slices.Sort(values)
	if len(values) == 0 || values[len(values)-1] == 0 {
		return c
	}
	labels := map[int]string{0: "least", 50: "median", 100: "most"}
	for _, p := range []int{0, 25, 50, 75, 95, 100} {
		value, label := values[p*(len(values)-1)/100], labels[p]
		if label == "" {
			label = fmt.Sprintf("%dth percentile", p)
		}
		c.Bars = append(c.Bars, bar{label, format(value), "accent", share(value, values[len(values)-1])})
	}
	return c
}
