package eval

import (
	"fmt"
	"math"
	"strings"

	"github.com/errand/errand/event"
)

// Summary counts trials. Rates run from 0 to 1.
type Summary struct {
	Trials int `json:"trials"`
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Errors int `json:"errors"`
	// Unfinished counts the trials that an interruption cut short or never began.
	Unfinished int `json:"unfinished,omitzero"`
	// Skipped counts the scenarios that give selection nothing to find.
	Skipped int `json:"skipped,omitzero"`

	// PassRate is over all trials, errors too. Low and High bound it with 95% confidence.
	PassRate float64 `json:"pass_rate"`
	Low      float64 `json:"pass_rate_low"`
	High     float64 `json:"pass_rate_high"`
	// Reliable counts the Scenarios whose every repeat passed.
	Scenarios int `json:"scenarios"`
	Reliable  int `json:"reliable"`

	Selected int     `json:"selected"`
	Recall   float64 `json:"recall"`
	// MeanRank is over the trials that have a [Trial.Rank].
	MeanRank float64 `json:"mean_rank,omitzero"`

	MeanTime event.Duration `json:"mean_time_ms"`
	// Usage and Overhead include errors and unfinished trials.
	Usage    event.Usage `json:"usage"`
	Overhead event.Usage `json:"overhead,omitzero"`
	// Faults counts failures by the kind of their first fault.
	Faults map[FaultKind]int `json:"faults,omitempty"`
}

func summarise(groups ...Group) Summary {
	s := Summary{Scenarios: len(groups), Faults: map[FaultKind]int{}}
	var ranked float64
	for _, g := range groups {
		before := s.Passed
		for _, t := range g.Trials {
			s.Trials++
			switch t.Outcome {
			case Success:
				s.Passed++
			case Failure:
				s.Failed++
				s.Faults[t.Faults[0].Kind]++
			case Error:
				s.Errors++
			}
			if t.Selected {
				s.Selected++
			}
			if t.Rank > 0 {
				ranked, s.MeanRank = ranked+1, s.MeanRank+float64(t.Rank)
			}
			s.Recall, s.MeanTime = s.Recall+t.Recall, s.MeanTime+t.Duration
			s.Usage, s.Overhead = s.Usage.Add(t.Usage), s.Overhead.Add(t.Overhead)
		}
		if s.Passed-before == len(g.Trials) {
			s.Reliable++
		}
	}
	if s.Trials == 0 {
		s.High = 1
		return s
	}
	n := float64(s.Trials)
	s.PassRate, s.Recall, s.MeanRank, s.MeanTime = float64(s.Passed)/n, s.Recall/n, s.MeanRank/max(ranked, 1), s.MeanTime/event.Duration(s.Trials)
	s.Low, s.High = wilson(s.PassRate, independentTrials(groups, s.PassRate, n))
	return s
}

// independentTrials is what n trials are worth as evidence. Repeats of a scenario
// tend to agree, and as far as they do they count once.
func independentTrials(groups []Group, rate, n float64) float64 {
	if len(groups) == 1 {
		return n
	}
	var variance float64
	for _, g := range groups {
		off := (float64(g.Summary.Passed) - rate*float64(len(g.Trials))) / n
		variance += off * off
	}
	if rate == 0 || rate == 1 {
		return float64(len(groups))
	}
	return min(max(rate*(1-rate)/variance, float64(len(groups))), n)
}

// wilson returns the 95% Wilson score interval of a rate seen in n trials.
func wilson(rate, n float64) (low, high float64) {
	const z = 1.959964
	centre, spread := rate+z*z/(2*n), z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return max(0, min(rate, (centre-spread)/(1+z*z/n))), min(1, max(rate, (centre+spread)/(1+z*z/n)))
}

// Baseline holds an earlier result's pass rate for each scenario, by name.
type Baseline map[string]float64

// Compare returns an error if the scenarios that r shares with b pass less often
// than they did, by more than tolerance. The error names those that got worse.
func (b Baseline) Compare(r *Result, tolerance float64) error {
	var shared, before, now float64
	var worse []string
	for _, g := range r.Scenarios {
		was, ok := b[g.Name]
		if !ok {
			continue
		}
		shared, before, now = shared+1, before+was, now+g.Summary.PassRate
		if g.Summary.PassRate < was {
			worse = append(worse, fmt.Sprintf("\n  %s: %.0f%% to %.0f%%", g.Name, 100*was, 100*g.Summary.PassRate))
		}
	}
	const rounding = 1e-9
	switch {
	case shared == 0:
		return fmt.Errorf("none of the %d scenarios is in the baseline", len(r.Scenarios))
	case (before-now)/shared <= tolerance+rounding:
		return nil
	case len(worse) > maxProblems:
		worse = append(worse[:maxProblems], fmt.Sprintf("\n  and %d more", len(worse)-maxProblems))
	}
	return fmt.Errorf("the pass rate fell from the baseline's %.1f%% to %.1f%%:%s", 100*before/shared, 100*now/shared, strings.Join(worse, ""))
}
