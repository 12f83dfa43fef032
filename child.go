package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// This file is a child's side of a team: who runs its session, under whose
// policy, and how its parent hears from it.

// Roster is a [Handler] that uses agents, such as a flow. The runtime finds
// their sub-agents through it.
type Roster interface {
	Agents() []*Agent
}

// Agents returns the agent itself.
func (a *Agent) Agents() []*Agent { return []*Agent{a} }

const childMark = "~"

// childID names a child after the root of its tree, whatever its depth.
func childID(root, callID string) string {
	return root + childMark + strings.TrimPrefix(callID, "call_")
}

// rootOf returns the session at the top of a tree.
func rootOf(info store.Info) string {
	if i := strings.LastIndex(info.ID, childMark); info.Parent != "" && i > 0 {
		return info.ID[:i]
	}
	return info.ID
}

func (r *run) rootSession() string { return rootOf(r.turn.info) }

func (r *run) depth() int {
	if r.task == nil {
		return 0
	}
	return r.task.Mandate.Depth
}

// childHandler runs any child session.
type childHandler struct{}

func (childHandler) Handle(ctx context.Context, t *Turn) (Rest, error) {
	lasting := context.WithoutCancel(ctx)
	task, err := t.readTask(lasting)
	if err != nil {
		return Rest{}, t.abandon(err)
	}
	var rest Rest
	if t.verdict() == nil {
		rest, err = t.workAsChild(ctx, task)
		if cause := context.Cause(ctx); rest.For == event.ForChild || err != nil && cause != nil && !errors.Is(cause, ErrStopped) {
			return rest, err
		}
		// A child ends once: after a crash it repeats its verdict, not its work.
		switch verdict := (event.Hierarchy{Phase: event.ChildEnded, Agent: task.Agent, Status: event.Done}); {
		case errors.Is(err, ErrStopped):
			verdict.Status = event.Stopped
			t.Emit(verdict)
		case err != nil:
			verdict.Status, verdict.Answer = event.Failed, err.Error()
			t.Emit(verdict)
		case rest.For == "":
			t.Emit(verdict)
		}
	}
	// The parent hears before the lease is given up, so a crash cannot lose the news.
	if failure := t.reportToParent(lasting, task); errors.Is(failure, store.ErrNotFound) {
		return Rest{}, fmt.Errorf("its parent is gone: %w", failure)
	} else if failure != nil {
		return Rest{}, t.abandon(failure)
	}
	return rest, err
}

func (t *Turn) workAsChild(ctx context.Context, task event.Hierarchy) (rest Rest, err error) {
	var roster []*Agent
	if r, ok := t.rt.handler.(Roster); ok {
		roster = r.Agents()
	}
	r := &run{rt: t.rt, turn: t, task: &task}
	for _, name := range append(slices.Clip(task.Mandate.Above), task.Agent) {
		if r.first != nil {
			r.above = append(r.above, r.first)
		}
		if r.first, err = findAgent(name, roster...); err != nil {
			return Rest{}, err
		}
	}
	err = t.rt.guard("the sub-agent", func() (err error) {
		rest, err = r.work(ctx, (*run).loop)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.abandonCalls(ctx, err) // nobody resumes a failed child
	}
	return rest, err
}

// verdict returns how the child ended, if it has.
func (t *Turn) verdict() *event.Hierarchy {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.log {
		if h, ok := e.(event.Hierarchy); ok && h.Phase == event.ChildEnded && h.Child == "" {
			return &h
		}
	}
	return nil
}

// readTask returns the event that opens a child's log, which nobody can publish.
func (t *Turn) readTask(ctx context.Context) (task event.Hierarchy, err error) {
	first, err := t.rt.store.Read(ctx, t.info.ID, 0, 1)
	if len(first) > 0 {
		task, _ = first[0].(event.Hierarchy)
	}
	task.Mandate = cmp.Or(task.Mandate, new(event.Mandate))
	return task, err
}

// limitsFor is an agent's limits, within those of the agents above it.
func (r *run) limitsFor(a *Agent) Limits {
	limits := a.Limits.filled()
	for _, above := range append(slices.Clip(r.above), r.first) {
		outer := above.Limits.filled()
		limits.Tokens, limits.Time, limits.Depth = min(limits.Tokens, outer.Tokens), min(limits.Time, outer.Time), min(limits.Depth, outer.Depth)
		limits.Steps, limits.Children, limits.CallTime = min(limits.Steps, outer.Steps), min(limits.Children, outer.Children), min(limits.CallTime, outer.CallTime)
		limits.Cost = leastCost(limits.Cost, outer.Cost)
	}
	if r.task != nil {
		limits.Tokens, limits.Cost = min(limits.Tokens, r.task.Mandate.Tokens), leastCost(limits.Cost, r.task.Mandate.Cost)
	}
	return limits
}

// underOverseers returns the agent in charge with the prices of those above it,
// and with the fields that any of them leaves to a person.
func (r *run) underOverseers() *Agent {
	chain := append(r.overseers(), r.agent)
	if !slices.ContainsFunc(chain[:len(chain)-1], func(a *Agent) bool { return a.Personal != nil || len(a.Prices) > 0 }) {
		return r.agent
	}
	key := ""
	for _, a := range chain {
		key += fmt.Sprintf("%p", a)
	}
	if known, ok := r.rt.overseen.Load(key); ok {
		return known.(*Agent)
	}
	bound := r.agent.Copy()
	bound.Prices = Prices{}
	for _, a := range chain {
		maps.Copy(bound.Prices, a.Prices)
	}
	bound.Personal = func(t *tool.Tool, f tool.Field) bool {
		return slices.ContainsFunc(chain, func(a *Agent) bool { return a.Personal != nil && a.Personal(t, f) })
	}
	known, _ := r.rt.overseen.LoadOrStore(key, bound)
	return known.(*Agent)
}

func leastCost(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// reportToParent copies the child's requests into the parent's
// log, and then says how the child rests. Each part counts once.
func (t *Turn) reportToParent(ctx context.Context, task event.Hierarchy) error {
	if err := t.Commit(); err != nil {
		return err
	}
	report := event.Hierarchy{Phase: event.ChildEnded, Status: event.Done, Agent: task.Agent, Child: t.info.ID, CallID: task.CallID}
	var copies []event.Event
	var open openRequests
	var spent Spending
	for e, err := range t.eventsAfter(ctx, 0) {
		if err != nil {
			return err
		}
		open.apply(e)
		spent.Add(e)
		report.After = max(report.After, e.Head().Seq)
		switch e := e.(type) {
		case event.Message:
			report.Answer, report.Sources = e.Text, e.Sources
		default:
		}
	}
	key := "ended:" + t.info.ID
	if verdict := t.verdict(); verdict == nil {
		report.Phase, report.Status, report.Answer, copies = event.ChildWaiting, event.Waiting, "", open.list
		for _, e := range open.list {
			report.Requests = append(report.Requests, requestOf(e).id)
			report.ExpiresAt = earlier(report.ExpiresAt, requestOf(e).expires)
		}
		key = fmt.Sprintf("waiting:%s:%d", t.info.ID, report.After)
	} else if report.Status, report.Usage = verdict.Status, spent.Usage; verdict.Status != event.Done {
		report.Answer = verdict.Answer
	}

	parent := t.rt.Session(t.info.Parent)
	for {
		info, err := parent.Info(ctx)
		for ; err == nil && len(copies) > 0; copies = copies[1:] {
			err = t.copyTo(ctx, parent, task.Agent, copies[0])
		}
		if err != nil {
			return err
		}
		// Late news must not start a parent that has been stopped.
		_, err = parent.commit(ctx, store.Commit{Events: []event.Event{report}, Key: key, IfSeq: &info.Seq, Wake: info.Status != store.Stopped})
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func (t *Turn) copyTo(ctx context.Context, parent *Session, agent string, e event.Event) error {
	head := e.Head()
	key := fmt.Sprintf("copy:%s:%d", t.info.ID, head.Seq)
	e = event.Stamp(e, event.Header{Path: path.Join(agent, head.Path)})
	_, err := parent.commit(ctx, store.Commit{Events: []event.Event{e}, Key: key})
	return err
}
