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
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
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

const (
	childMark = "~"
	// childSuffix is how many bytes a child's id adds to that of its root.
	childSuffix = len(childMark) + 16
)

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

func (r *run) rootSession() string { return rootOf(r.turn.Info()) }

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
	task, err := t.rt.readTask(lasting, t.info.ID)
	if err != nil {
		return Rest{}, t.Abandon(err)
	}
	var rest Rest
	if t.verdict() == nil {
		var team []*Agent
		if team, err = t.findTeam(ctx, task); err != nil {
			return Rest{}, t.Abandon(err)
		}
		rest, err = t.workAsChild(ctx, task, team)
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
		return Rest{}, t.Abandon(failure)
	}
	return rest, err
}

// A leadKey names the agent that began a tree. A handler may have other agents
// of the same name for other sessions and owners.
type leadKey struct{ root, owner, name string }

// rememberLead lets the session's descendants find their agents when the
// handler is no [Roster], such as a plain wrapper around an agent.
func (t *Turn) rememberLead(lead *Agent) {
	if _, listed := HandlerAs[Roster](t.rt.handler); !listed && t.info.Parent == "" {
		t.rt.hasTeams.Store(true)
		t.rt.leads.put(leadKey{t.info.ID, t.info.Owner, lead.Name}, lead)
	}
}

// findTeam returns the agents among which a child's own is found. If only the
// handler knows them, as after a restart, it has the root run here, which
// remembers its agent on the way to the open delegation.
func (t *Turn) findTeam(ctx context.Context, task event.Hierarchy) ([]*Agent, error) {
	if roster, ok := HandlerAs[Roster](t.rt.handler); ok {
		return roster.Agents(), nil
	}
	if len(task.Mandate.Above) == 0 {
		return nil, nil
	}
	key := leadKey{rootOf(t.info), t.info.Owner, task.Mandate.Above[0]}
	if t.rt.leads.get(key) == nil {
		root := t.rt.Session(key.root)
		if info, err := root.Info(ctx); err == nil && (info.Status == store.Sleeping || info.Status == store.Waiting) {
			_, _ = root.Resume(ctx) // if this fails, so does the wait
		}
	}
	for began := time.Now(); t.rt.leads.get(key) == nil; {
		if time.Since(began) > t.rt.config.Lease || !pause.For(ctx, 10*time.Millisecond) {
			return nil, fmt.Errorf("the handler does not show the agent %q: give it a method Unwrap or Agents", task.Agent)
		}
	}
	return []*Agent{t.rt.leads.get(key)}, nil
}

func (t *Turn) workAsChild(ctx context.Context, task event.Hierarchy, roster []*Agent) (rest Rest, err error) {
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
func (rt *Runtime) readTask(ctx context.Context, id string) (task event.Hierarchy, err error) {
	first, err := rt.store.Read(ctx, id, 0, 1)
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
	for e, err := range t.Log(ctx, 0) {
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

	parent, err := t.Session().parent(ctx)
	for ; err == nil && len(copies) > 0; copies = copies[1:] {
		err = t.copyTo(ctx, parent, task.Agent, copies[0])
	}
	if err != nil {
		return err
	}
	return tellParent(ctx, parent, report, key)
}

// endChild tells a child's parent that it will never answer, unless it already
// has. It does nothing for a session that is no sub-agent's.
func (rt *Runtime) endChild(ctx context.Context, child store.Info, status event.Outcome, why string) error {
	if child.Parent == "" {
		return nil
	}
	task, err := rt.readTask(ctx, child.ID)
	if err != nil || task.CallID == "" {
		return err
	}
	parent, err := rt.Session(child.ID).parent(ctx)
	if err == nil {
		report := event.Hierarchy{Phase: event.ChildEnded, Status: status, Answer: why, Agent: task.Agent, Child: child.ID, CallID: task.CallID, After: child.Seq}
		err = tellParent(ctx, parent, report, "ended:"+child.ID)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// tellParent stores a child's report once.
func tellParent(ctx context.Context, parent *Session, report event.Hierarchy, key string) error {
	for {
		info, err := parent.Info(ctx)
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
