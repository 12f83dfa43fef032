//go:build linux

package chaos

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/store"
)

// open opens the cluster's store in this process, which runs nothing on it.
func (c *cluster) open() store.Full {
	setup := &wiring.Setup{Settings: &config.Settings{Store: config.Location(c.store)}}
	s, err := setup.Store(c.Context(), true)
	check(c.T, err)
	c.Cleanup(func() { check(c.T, setup.Close(c.Context())) })
	return s.(store.Full)
}

// A tally says how much the faults hit.
type tally struct {
	Sessions, Inputs, Events, Writes int
	// Cut counts the runs that never ended, and Unknown the outcomes that people were asked for.
	Cut, Unknown, Answered int
}

// unfinished counts the sessions that are not at rest.
func (c *cluster) unfinished(s store.Store) int {
	infos, err := s.List(c.Context(), store.Query{Limit: math.MaxInt32})
	check(c.T, err)
	return len(slices.DeleteFunc(infos, func(i store.Info) bool {
		return !i.Due && i.Status != store.Running && i.Status != store.Waiting
	}))
}

// judge waits until every session is at rest, and fails the test for each broken promise.
func (c *cluster) judge(inputs ...crosscheck.Input) tally {
	c.Helper()
	s := c.open()
	// A busy machine leaves a long backlog, so only a standstill is a failure.
	for left := c.unfinished(s); left > 0; left = c.unfinished(s) {
		await(c.T, fmt.Sprint("one more of ", left, " sessions is at rest"), func() bool { return c.unfinished(s) < left })
	}
	findings, err := crosscheck.Check(c.Context(), s, crosscheck.Record{Writes: c.ledger(), Inputs: inputs, Unwatched: true})
	check(c.T, err)
	for _, finding := range findings {
		c.Error(finding)
	}
	sum := tally{Inputs: len(inputs), Writes: len(c.ledger())}
	for snapshot, err := range s.Snapshots(c.Context()) {
		check(c.T, err)
		if snapshot.ID != "" { // that one holds broadcasts, and values such as what the ranking has learnt
			sum.add(snapshot.Events)
		}
		if slices.ContainsFunc(findings, func(f string) bool { return strings.Contains(f, " "+snapshot.ID+" ") }) {
			for _, e := range snapshot.Events {
				line, _ := event.Marshal(e)
				c.Logf("%s", line)
			}
		}
	}
	c.Logf("%+v", sum)
	return sum
}

func (sum *tally) add(log []event.Event) {
	sum.Sessions++
	sum.Events += len(log)
	for _, e := range log {
		switch e := e.(type) {
		case event.RunStarted:
			sum.Cut++
		case event.RunEnded:
			sum.Cut--
		case event.InputRequested:
			sum.Unknown++
		case event.Message:
			if e.Text == firstWords+lastWords {
				sum.Answered++
			}
		}
	}
}

// judge ends the load and judges the cluster.
func (p *people) judge(more ...crosscheck.Input) tally {
	p.Helper()
	sum := p.cluster.judge(append(p.stopSending(), more...)...)
	if sum.Writes == 0 || sum.Answered < sum.Sessions {
		p.Errorf("the work was not done: %+v", sum)
	}
	return sum
}
