package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// This file is a child's side of a team: who runs its session, under whose
// policy, and how its parent hears from it.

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

// childHandler runs any child session.
type childHandler struct{}

func (childHandler) Handle(ctx context.Context, t *Turn) (Rest, error) {
	lasting := context.WithoutCancel(ctx)
	task, err := t.rt.readTask(lasting, t.info.ID)
	if err != nil {
		return Rest{}, t.Abandon(err)
	}
	var rest Rest
	if t.ending() == nil {
		team, unknown := t.findTeam(ctx, task)
		if unknown != nil {
			return Rest{}, t.Abandon(unknown)
		}
		rest, err = t.workAsChild(ctx, task, team)
		if cause := context.Cause(ctx); rest.For == event.ForChild || rest.For == event.ForTimer || err != nil && cause != nil && !errors.Is(cause, ErrStopped) {
			return rest, err
		}
		// A child ends once: after a crash it repeats its ending, not its work.
		switch ending := (event.Hierarchy{Phase: event.ChildEnded, Agent: task.Agent, Status: event.Done}); {
		case errors.Is(err, ErrStopped):
			ending.Status = event.Stopped
			t.Emit(ending)
		case err != nil:
			ending.Status, ending.Answer = event.Failed, reasonForParent(err)
			t.Emit(ending)
		case rest.For == "":
			t.Emit(ending)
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

// reasonForParent keeps the words of a provider, a store or a panic in the child's
// own log. The parent's model would pass them on to whoever it is talking to.
func reasonForParent(err error) string {
	if fault.WordedForCallers(fault.Code(err)) {
		return err.Error()
	}
	return "the operator can read the cause in that agent's log"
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
	var chain []*Agent
	for _, name := range append(slices.Clip(task.Mandate.Above), task.Agent) {
		agent, err := findAgent(name, roster...)
		if err != nil {
			return Rest{}, err
		}
		chain = append(chain, agent)
	}
	r := newRun(t, chain[len(chain)-1], nil, nil)
	r.task, r.above = &task, chain[:len(chain)-1]
	err = t.rt.guard("the sub-agent", func() (err error) {
		rest, err = r.work(ctx, (*run).loop)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.calls.Abandon(ctx, err) // nobody resumes a failed child
	}
	return rest, err
}

// ending returns how the child ended, if it has.
func (t *Turn) ending() *event.Hierarchy {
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

// reportToParent copies the outcomes of the child's change sets, and its requests, into
// the parent's log, and then says how the child rests. Each part counts once.
func (t *Turn) reportToParent(ctx context.Context, task event.Hierarchy) error {
	if err := t.Commit(); err != nil {
		return err
	}
	report := event.Hierarchy{Phase: event.ChildEnded, Status: event.Done, Agent: task.Agent, Child: t.info.ID, CallID: task.CallID}
	var copies [][]event.Event
	var open fold.Requests
	var spent Spending
	var writes fold.Writes
	for e, err := range t.Log(ctx, 0) {
		if err != nil {
			return err
		}
		open.Apply(e)
		spent.Add(e)
		writes.Apply(e)
		report.After = max(report.After, e.Head().Seq)
		switch e := e.(type) {
		case event.Message:
			report.Answer, report.Sources = e.Text, e.Sources
		case event.Hierarchy:
			writes.Add(e.Receipt)
		case event.ChangesEnded:
			copies = append(copies, []event.Event{e})
		}
	}
	key := "ended:" + t.info.ID
	if ending := t.ending(); ending == nil {
		report.Phase, report.Status, report.Answer = event.ChildWaiting, event.Waiting, ""
		copies = append(copies, open.Together()...)
		for _, request := range open.Open() {
			report.Requests = append(report.Requests, request.ID)
			report.ExpiresAt = calls.Earlier(report.ExpiresAt, request.Expires)
		}
		key = fmt.Sprintf("waiting:%s:%d", t.info.ID, report.After)
	} else {
		report.Status, report.Usage = ending.Status, spent.Usage
		if writes.Any() || t.couldWrite.Load() {
			report.Receipt = writes.Receipt()
		}
		if ending.Status != event.Done {
			report.Answer = ending.Answer
		}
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

// copyTo copies one event, or a set with its requests, into the parent's log, once.
func (t *Turn) copyTo(ctx context.Context, parent *Session, agent string, events []event.Event) error {
	key := fmt.Sprintf("copy:%s:%d", t.info.ID, events[0].Head().Seq)
	for i, e := range events {
		events[i] = event.Stamp(e, event.Header{Path: path.Join(agent, e.Head().Path)})
	}
	_, err := parent.commit(ctx, store.Commit{Events: events, Key: key})
	return err
}
