package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// ErrWrites marks the refusal of a scenario that needs a write, when
// [Config.AllowWrites] is not set.
var ErrWrites = errors.New("writes are sent only to a target that is declared to be for testing")

// Call holds each scenario's conversation with an agent or a flow, in a session
// of its own, and judges the log.
//
// Bad scenarios are refused with [ErrInvalid] before any trial. If ctx ends, the
// error comes with the trials that had finished.
func Call(ctx context.Context, handler errand.Handler, scenarios []Scenario, config Config) (*Result, error) {
	config, err := config.filled(len(scenarios))
	if err != nil {
		return nil, err
	}
	b := callBenchmark{Config: config, handler: handler}
	b.tools, err = newCatalogue(ctx, handler)
	if err != nil {
		return nil, err
	}
	var name string
	if len(b.tools.agents) > 0 {
		agent := b.tools.agents[0]
		if err := agent.Check(); err != nil {
			return nil, invalid("%w", err)
		}
		b.prices = agent.Prices
		name = model.InfoOf(agent.Model).Name
		if b.Person == nil {
			b.Person = agent.Model
		}
	}
	scenarios, err = b.check(scenarios)
	if err != nil {
		return nil, err
	}
	result := config.run(ctx, scenarios, b.try)
	result.Benchmark, result.Model = "call", name
	if b.Estimator != nil {
		b.overview(ctx, result)
	}
	return result, interruption(ctx, result)
}

// callBenchmark holds what all trials of one [Call] share. Trials only read it.
type callBenchmark struct {
	Config
	handler errand.Handler
	tools   *catalogue
	prices  errand.Prices
}

// guarded says that writes are held back. A replay sends nothing anyway.
func (b *callBenchmark) guarded() bool { return !b.AllowWrites && !b.Recording.Replaying() }

func (b *callBenchmark) check(given []Scenario) ([]Scenario, error) {
	r := resolver{catalogue: b.tools}
	scenarios := r.scenarios(given)
	for _, s := range scenarios {
		if s.Goal != "" && b.Person == nil {
			r.addf(s.source, "a goal needs a model to play the person: set Config.Person")
		}
		if len(s.Deny) > 0 && len(b.tools.agents) > 0 && b.tools.agents[0].Approval.Auto != "" {
			r.addf(s.source, "the scenario denies calls, but the agent approves all by itself: clear Approval.Auto")
		}
	}
	if err := r.err(); err != nil || !b.guarded() {
		return scenarios, err
	}
	for _, s := range scenarios {
		if write := b.tools.neededWrite(s.Expected()); write != "" {
			return nil, invalid("%s: %s may change data, and %w", s.source(), write, ErrWrites)
		}
	}
	return scenarios, nil
}

func (b *callBenchmark) try(ctx context.Context, s *Scenario, t *Trial, tape *replay.Tape) error {
	handler := b.handler
	if b.Fresh != nil {
		fresh, release, err := b.Fresh(ctx)
		if err != nil {
			return fmt.Errorf("set up the trial: %w", err)
		}
		handler = fresh
		if release != nil {
			defer release()
		}
	}
	c := &conversation{bench: b, scenario: s, trial: t, tape: tape}
	// The tape is innermost, so that the caller's interceptors run in a replay too.
	interceptors := append(slices.Clone(b.Interceptors), errand.Interceptor{Call: c.noteSecrets}, tape.Interceptor(b.isLocal))
	if b.guarded() {
		interceptors = append(interceptors, errand.Interceptor{Call: refuseWrites})
	}
	rt := errand.New(handler, errand.Config{Interceptors: interceptors})
	const session = "trial"
	c.session, c.log = rt.Session(session), newTranscript(rt, session)
	err := b.timed(ctx, t, c.hold)

	// What was spent counts however the trial ended.
	err = cmp.Or(err, c.log.catchUp(context.WithoutCancel(ctx)))
	closing, cancel := context.WithCancel(ctx)
	cancel()
	_ = rt.Close(closing) // the store is in memory, and is dropped with all that it holds
	c.conclude()
	// A replay that missed is the cause of whatever else went wrong.
	err = cmp.Or(tape.Missed(), err)
	if err == nil && b.Estimator != nil {
		t.Estimate = b.estimate(ctx, s, t, tape)
	}
	return err
}

// isLocal picks the tools that a replay runs again: an agent's own, such as its plan.
func (b *callBenchmark) isLocal(t *tool.Tool) bool {
	return t.ReadOnly && t.Operation == "" && b.tools.builtIn[t.Name] != nil && b.tools.exact[t.Name] == nil
}

var errBlocked = errand.Refuse("the call was not sent: this benchmark may not change anything")

// refuseWrites stands behind every approval, and wraps sub-agents' calls too.
func refuseWrites(next tool.Func) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if !call.Tool.ReadOnly {
			return tool.Result{}, errBlocked
		}
		return next(ctx, call)
	}
}
