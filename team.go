package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// This file is a parent's side of a team. A child's side is in child.go.

// A child is a delegated call's session, as far as the parent's log knows it.
type child struct {
	began event.Hierarchy
	// report is the child's latest word, and resumed whether that has been acted on.
	report  *event.Hierarchy
	resumed bool
}

const delegateName = "delegate"

func (a *Agent) teamItems() []*item {
	var items []*item
	if len(a.Team) > 0 {
		list, names := listAgents(a.Team)
		items = append(items, builtin(delegateName,
			"Give a task to another agent and get its answer. It sees only the task. Several calls run at once."+list,
			`{"type":"object","properties":{"agent":{"type":"string","enum":`+names+`},"task":{"type":"string","minLength":1}},"required":["agent","task"]}`,
			(*run).delegated))
	}
	if len(a.Handovers) > 0 {
		list, names := listAgents(a.Handovers)
		items = append(items, builtin("hand_over", "Pass the whole conversation to another agent."+list,
			`{"type":"object","properties":{"agent":{"type":"string","enum":`+names+`}},"required":["agent"]}`,
			(*run).handOver))
	}
	return items
}

func listAgents(agents []*Agent) (list, namesJSON string) {
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
		list += strings.TrimSuffix("\n- "+a.Name+": "+a.Description, ": ")
	}
	encoded, _ := json.Marshal(names)
	return list, string(encoded)
}

type teamArguments struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
}

func (r *run) handOver(_ context.Context, call tool.Call, in teamArguments) (tool.Result, error) {
	r.emit(event.Hierarchy{Phase: event.Handover, Agent: in.Agent, CallID: call.ID})
	return textResult("You are now " + in.Agent + ". Go on with the user's request.")
}

// inCharge returns the agent that the conversation was last handed to.
func (r *run) inCharge() (*Agent, error) {
	if r.Agent == "" {
		return r.first, nil
	}
	return findAgent(r.Agent, r.first)
}

func findAgent(name string, among ...*Agent) (*Agent, error) {
	for _, a := range members(among...) {
		if a.Name == name {
			return a, nil
		}
	}
	return nil, invalid("the session needs the agent %q, which is not in the team: resume with the team that it began with", name)
}

// overseers lists the agents whose policy binds the one in charge, outermost first.
func (r *run) overseers() []*Agent {
	if r.agent.Name != r.first.Name {
		return append(slices.Clip(r.above), r.first)
	}
	return slices.Clip(r.above)
}

// beginChild logs that a child begins, if the job delegates and limits allow. The
// next step starts the child, as the next run would after a crash.
func (r *run) beginChild(j *job) bool {
	if j.item.builtin == nil || j.item.tool.Name != delegateName || r.noMoreChildren() != nil {
		return false
	}
	var in teamArguments
	if json.Unmarshal(j.call.Arguments, &in) != nil {
		return false
	}
	siblings := 0
	for _, c := range r.calls {
		if c.Tool == delegateName {
			siblings++
		}
	}
	mandate := &event.Mandate{
		Depth: r.depth() + 1, Tokens: max(1, (r.limits.Tokens-r.Spent.Total())/siblings), Narrowed: r.narrowings(),
	}
	if r.limits.Cost > 0 {
		mandate.Cost = max(1e-9, (r.limits.Cost-r.Spent.Cost)/float64(siblings))
	}
	for _, a := range append(r.overseers(), r.agent) {
		mandate.Above = append(mandate.Above, a.Name)
	}
	r.emit(event.Hierarchy{Phase: event.ChildBegan, Agent: in.Agent, Task: in.Task, CallID: j.call.ID, Child: childID(r.rootSession(), j.call.ID), Mandate: mandate})
	return true
}

func (r *run) noMoreChildren() error {
	switch {
	case r.depth() >= r.limits.Depth:
		return fmt.Errorf("sub-agents may nest only %d deep: do the task yourself", r.limits.Depth)
	case r.Children >= r.limits.Children:
		return fmt.Errorf("one request may start only %d sub-agents: do the task yourself", r.limits.Children)
	default:
		return nil
	}
}

// delegated is the result of a delegation: the child's answer and artifacts.
func (r *run) delegated(ctx context.Context, call tool.Call, _ teamArguments) (tool.Result, error) {
	ch := r.call(call.ID).child
	if ch == nil {
		return tool.Result{}, r.noMoreChildren()
	}
	if report := ch.report; report.Status != event.Done {
		return tool.Result{}, fmt.Errorf("%s. %s", strings.TrimSuffix(fmt.Sprintf("the agent %s %s: %s", report.Agent, report.Status, report.Answer), ": "), partlyDone)
	}
	res := tool.Result{Value: jsonptr.Quote(ch.report.Answer), Sources: ch.report.Sources}
	session := r.childSession(ch.began)
	for e, err := range session.Log(ctx, 0) {
		if a, ok := e.(event.Artifact); ok {
			a.File, err = session.load(ctx, a.File)
			res.Files = append(slices.DeleteFunc(res.Files, func(f event.Attachment) bool { return f.Name == a.File.Name }), a.File)
		}
		if err != nil {
			return res, r.turn.Abandon(err)
		}
	}
	return res, nil
}

func (s *state) applyHierarchy(e event.Hierarchy) {
	s.Spent = s.Spent.Add(e.Usage)
	c := s.call(e.CallID)
	switch {
	case e.Phase == event.Handover:
		s.nextAgent = e.Agent
	case c == nil:
	case e.Phase == event.ChildBegan:
		c.child, s.Children = &child{began: e}, s.Children+1
	case c.child == nil:
	case e.Phase == event.ChildResumed:
		c.child.resumed = true
	case c.child.report != nil && c.child.report.Phase == event.ChildEnded: // an end is final
	case c.child.report == nil || e.Phase == event.ChildEnded || e.After > c.child.report.After: // a frozen node may report late
		c.child.report, c.child.resumed = &e, false
	}
}

// tendChild keeps a delegated call moving, and gives it the child's answer.
func (r *run) tendChild(ctx context.Context, c *call) (Rest, error) {
	ch := c.child
	ctx = context.WithoutCancel(ctx)
	r.turn.rememberLead(r.first)
	if ch.report == nil {
		return Rest{For: event.ForChild}, r.prod(ch.began.Child, func() error { return r.startChild(ctx, ch.began) })
	}
	if ch.report.Phase == event.ChildEnded {
		it := r.lookup(delegateName)
		if it == nil {
			r.withdraw(c, "the agent no longer has a team")
			return Rest{}, nil
		}
		r.execute(ctx, &job{item: it, ref: c.Ref, call: r.toolCall(c, it), began: ch.began.Time})
		return Rest{}, r.commit()
	}
	waiting := true
	for _, id := range ch.report.Requests {
		if answer, ok := r.answers[id]; ok {
			waiting = false
			if err := r.prod(id, func() error { return r.forward(ctx, ch, answer) }); err != nil {
				return Rest{}, err
			}
		}
	}
	switch expires := ch.report.ExpiresAt; {
	case !waiting:
		return Rest{For: event.ForChild}, nil
	case r.interrupted():
		r.stopChildren(ctx, c)
		r.withdraw(c, "the user wrote a new message instead of answering")
		return Rest{}, nil
	case !expires.IsZero() && !time.Now().Before(expires):
		return Rest{For: event.ForChild}, r.prod(expires.String(), func() error { return r.resume(ctx, ch, store.Commit{}) })
	default:
		return Rest{For: event.ForPerson, WakeAt: expires}, nil
	}
}

// prod does something idempotent once in a run, after all that the run has
// logged is durable.
func (r *run) prod(key string, f func() error) error {
	if r.prodded[key] {
		return nil
	}
	if r.prodded == nil {
		r.prodded = map[string]bool{}
	}
	r.prodded[key] = true
	if err := r.commit(); err != nil {
		return err
	}
	if err := f(); err != nil {
		return r.turn.Abandon(err) // it is the store that failed, not the task
	}
	return nil
}

func (r *run) childSession(began event.Hierarchy) *Session {
	return r.turn.child(began.Child, began.Agent)
}

// startChild creates a child's session with its task and any further events,
// unless it exists.
func (r *run) startChild(ctx context.Context, began event.Hierarchy, more ...event.Event) error {
	r.turn.rememberLead(r.first) // a stop may come before the child is first tended
	session := r.childSession(began)
	task := event.Text{Origin: event.Origin{Sender: began.Mandate.Above[len(began.Mandate.Above)-1]}, Text: began.Task}
	began.Child, began.Task = "", ""
	_, err := session.commit(ctx, store.Commit{Events: append([]event.Event{began, task}, more...), Key: "task", Wake: true})
	return err
}

// forward passes a person's answer down to the child that asked.
func (r *run) forward(ctx context.Context, ch *child, answer event.Answered) (err error) {
	answer.Files = slices.Clone(answer.Files)
	for i := range answer.Files {
		if answer.Files[i], err = r.turn.Session().load(ctx, answer.Files[i]); err != nil {
			return err
		}
	}
	return r.resume(ctx, ch, store.Commit{Events: []event.Event{answer}, Key: "answer:" + answer.RequestID})
}

// resume wakes a waiting child with a commit.
func (r *run) resume(ctx context.Context, ch *child, c store.Commit) error {
	session := r.childSession(ch.began)
	if _, err := session.Info(ctx); errors.Is(err, store.ErrNotFound) { // it was deleted in the store itself
		gone := event.Hierarchy{Phase: event.ChildEnded, Status: event.Stopped, Answer: "its session was deleted", Agent: ch.began.Agent, Child: session.id, CallID: ch.began.CallID}
		return tellParent(ctx, r.turn.Session(), gone, "ended:"+session.id)
	}
	if !ch.resumed {
		r.emit(event.Hierarchy{Phase: event.ChildResumed, Agent: ch.began.Agent, Child: ch.began.Child, CallID: ch.began.CallID, After: ch.report.After})
		if err := r.commit(); err != nil {
			return err
		}
	}
	c.Wake = true
	_, err := session.commit(ctx, c)
	return err
}

const (
	stoppedByParent = "parent"
	partlyDone      = "Part of the task may have been done"
)

// stopChildren stops the children of these calls and waits a moment for them,
// so that what they spent is counted and nothing happens after the parent's end.
func (r *run) stopChildren(ctx context.Context, calls ...*call) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*stopGrace)
	defer cancel()
	cursors := map[*Session]int64{}
	for _, c := range calls {
		if ch := c.child; ch != nil && (ch.report == nil || ch.report.Phase != event.ChildEnded) && r.turn.Commit() == nil {
			session := r.childSession(ch.began)
			// A child that was never started is created stopped, so that a run which
			// has lost its lease cannot start it later.
			err := r.startChild(ctx, ch.began, event.StopRequested{By: stoppedByParent})
			after, stopped, failure := session.stop(ctx, stoppedByParent)
			if err = cmp.Or(err, failure); err != nil {
				_ = r.turn.Abandon(err) // the next commit reports it
			} else if stopped {
				cursors[session] = after
			}
		}
	}
	for session, after := range cursors {
		for e, err := range session.Watch(ctx, after) {
			if ended, ok := e.(event.RunEnded); err != nil || ok && ended.Path == "" && ended.Through > after {
				break
			}
		}
	}
}
