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
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// This file is a parent's side of a team. A child's side is in child.go.
//
// A sub-agent is a child session, and its parent rests while it works. Every
// message between the two has a key that makes it count once, so that after a
// crash either side simply sends it again.

const (
	delegateName = "delegate"
	handOverName = "hand_over"
)

// teamTools returns delegate and hand_over, for an agent that has others to name in them.
func (a *Agent) teamTools() (tools tool.Set) {
	if len(a.Team) > 0 {
		list, enum := listAgents(a.Team)
		tools = append(tools, ownTool(delegateName,
			"Give a task to another agent and get its answer. It sees only the task. Several calls run at once."+list,
			`{"type":"object","properties":{"agent":{"type":"string","enum":`+enum+`},"task":{"type":"string","minLength":1}},"required":["agent","task"]}`))
	}
	if len(a.Handovers) > 0 {
		list, enum := listAgents(a.Handovers)
		tools = append(tools, ownTool(handOverName, "Pass the whole conversation to another agent."+list,
			`{"type":"object","properties":{"agent":{"type":"string","enum":`+enum+`}},"required":["agent"]}`))
	}
	return tools
}

// listAgents returns a line for each agent, and their names as a JSON array.
func listAgents(agents []*Agent) (list, enum string) {
	for _, a := range agents {
		list += strings.TrimSuffix("\n- "+a.Name+": "+a.Description, ": ")
	}
	encoded, _ := json.Marshal(namesOf(agents))
	return list, string(encoded)
}

func namesOf(agents []*Agent) (list []string) {
	for _, a := range agents {
		list = append(list, a.Name)
	}
	return list
}

type teamArguments struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
}

func (r *run) handOver(_ context.Context, call tool.Call, in teamArguments) (tool.Result, error) {
	r.calls.Emit(event.Hierarchy{Phase: event.Handover, Agent: in.Agent, CallID: call.ID})
	return textResult("You are now " + in.Agent + ". Go on with the user's request."), nil
}

// inCharge returns the agent that the conversation was last handed to.
func (r *run) inCharge() (*Agent, error) {
	name := r.state.Kept().Agent
	if name == "" || r.direct {
		return r.first, nil
	}
	agent, err := findAgent(name, r.first)
	if err != nil && r.scope != nil { // another of the handler's agents, with its own team, handed it over
		return r.first, nil
	}
	return agent, err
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
	if r.agent != r.first {
		return append(slices.Clip(r.above), r.first)
	}
	return slices.Clip(r.above)
}

// awaitChild keeps a delegated call moving: it begins the child, passes answers
// down to it, and says when it has ended.
func (r *run) awaitChild(ctx context.Context, c *fold.Call) (wait calls.Wait, ready bool, err error) {
	ctx = context.WithoutCancel(ctx)
	r.turn.rememberLead(r.first)
	switch child := c.Child; {
	case child == nil && r.noMoreChildren() != nil:
		return wait, true, nil
	case child == nil:
		return wait, false, r.beginChild(c)
	case child.Ended():
		return wait, true, nil
	case child.Report == nil:
		err = r.tell(child.Began.Child, func() error { return r.startChild(ctx, child.Began) })
		return calls.Wait{For: event.ForChild}, false, err
	}
	wait, err = r.tendWaitingChild(ctx, c)
	return wait, false, err
}

// beginChild logs that a child begins, with its share of the limits.
func (r *run) beginChild(c *fold.Call) error {
	var in teamArguments
	if err := json.Unmarshal(c.Final, &in); err != nil {
		return err
	}
	siblings := 0
	for _, other := range r.state.Calls() {
		if other.Tool == delegateName {
			siblings++
		}
	}
	spent := r.state.Kept().Spent
	mandate := &event.Mandate{
		Above: namesOf(append(r.overseers(), r.agent)), Depth: r.depth() + 1,
		Tokens: max(1, (r.limits.Tokens-spent.Total())/siblings), Narrowed: r.selector().Narrowed,
	}
	if r.limits.Cost > 0 {
		mandate.Cost = max(1e-9, (r.limits.Cost-spent.Cost)/float64(siblings))
	}
	child := childID(r.calls.Root, c.ID)
	r.calls.Emit(event.Hierarchy{Phase: event.ChildBegan, Agent: in.Agent, Task: in.Task, CallID: c.ID, Child: child, Mandate: mandate})
	return nil
}

// depth is zero in the root session.
func (r *run) depth() int {
	if r.task == nil {
		return 0
	}
	return r.task.Mandate.Depth
}

func (r *run) noMoreChildren() error {
	switch {
	case r.depth() >= r.limits.Depth:
		return fmt.Errorf("sub-agents may nest only %d deep: do the task yourself", r.limits.Depth)
	case r.state.Kept().Children >= r.limits.Children:
		return fmt.Errorf("one request may start only %d sub-agents: do the task yourself", r.limits.Children)
	}
	return nil
}

// tendWaitingChild acts on what has happened since a child asked for a person.
func (r *run) tendWaitingChild(ctx context.Context, c *fold.Call) (calls.Wait, error) {
	child, working := c.Child, calls.Wait{For: event.ForChild}
	// The answers to a whole set go down together, so that the child sees all or none.
	answers := map[string][]event.Answered{}
	for _, id := range child.Report.Requests {
		if answer, ok := r.state.ChildAnswer(id); ok {
			key := cmp.Or(answer.SetID, id)
			answers[key] = append(answers[key], answer)
		}
	}
	switch expires := child.Report.ExpiresAt; {
	case r.state.Interrupts(c, 0) && (len(answers) == 0 || !child.Resumed):
		r.StopChildren(ctx, c)
		r.calls.Withdraw(ctx, c, "the user wrote a new message instead of answering")
		return calls.Wait{}, nil
	case len(answers) > 0:
		for key, together := range answers {
			if err := r.tell(key, func() error { return r.forward(ctx, child, key, together) }); err != nil {
				return calls.Wait{}, err
			}
		}
		return working, nil
	case !expires.IsZero() && !time.Now().Before(expires):
		return working, r.tell(expires.String(), func() error { return r.resumeChild(ctx, child, store.Commit{}) })
	default:
		return calls.Wait{For: event.ForPerson, Until: expires}, nil
	}
}

// childResult is the result of a delegation: the child's answer and artifacts.
func (r *run) childResult(ctx context.Context, call tool.Call) (tool.Result, error) {
	child := r.state.Call(call.ID).Child
	if child == nil {
		return tool.Result{}, r.noMoreChildren()
	}
	last, ctx := child.Report, context.WithoutCancel(ctx)
	if last.Status != event.Done {
		why := strings.TrimSuffix(fmt.Sprintf("the agent %s %s: %s", last.Agent, last.Status, last.Answer), ": ")
		return tool.Result{}, fmt.Errorf("%s. %s", why, calls.PartlyDone)
	}
	res := tool.Result{Value: jsonptr.Quote(last.Answer), Sources: last.Sources}
	session := r.turn.child(child.Began)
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

// tell sends a child one message once in a run, after all that the run has logged is durable.
func (r *run) tell(key string, send func() error) error {
	if r.told[key] {
		return nil
	}
	if r.told == nil {
		r.told = map[string]bool{}
	}
	r.told[key] = true
	err := r.turn.Commit()
	if err == nil {
		err = send()
	}
	r.state.Sync(r.turn)
	if err != nil {
		return r.turn.Abandon(err) // it is the store that failed, not the task
	}
	return nil
}

// startChild creates a child's session with its task and any further events,
// unless it exists.
func (r *run) startChild(ctx context.Context, began event.Hierarchy, more ...event.Event) error {
	session := r.turn.child(began)
	task := event.Text{Origin: event.Origin{Sender: began.Mandate.Above[len(began.Mandate.Above)-1]}, Text: began.Task}
	began.Child, began.Task = "", ""
	_, err := session.commit(ctx, store.Commit{Events: append([]event.Event{began, task}, more...), Key: "task", Wake: true})
	return err
}

// forward passes a person's answers to one request, or to one set, down to the child that asked.
func (r *run) forward(ctx context.Context, child *fold.Child, id string, answers []event.Answered) (err error) {
	if whole, ok := r.state.ChildAnswer(id); ok && whole.SetID == id {
		answers = append(answers, whole)
	}
	var events []event.Event
	for _, answer := range answers {
		answer.Files = slices.Clone(answer.Files)
		for i, f := range answer.Files {
			answer.Files[i], err = r.calls.Session.Load(ctx, f)
			if err != nil {
				return err
			}
		}
		events = append(events, answer)
	}
	return r.resumeChild(ctx, child, store.Commit{Events: events, Key: "answer:" + id})
}

// resumeChild wakes a waiting child with a commit.
func (r *run) resumeChild(ctx context.Context, child *fold.Child, c store.Commit) error {
	session := r.turn.child(child.Began)
	news := event.Hierarchy{Agent: child.Began.Agent, Child: session.id, CallID: child.Began.CallID}
	if _, err := session.Info(ctx); errors.Is(err, store.ErrNotFound) { // it was deleted in the store itself
		news.Phase, news.Status, news.Answer = event.ChildEnded, event.Stopped, "its session was deleted"
		return tellParent(ctx, r.turn.Session(), news, "ended:"+session.id)
	}
	if !child.Resumed {
		news.Phase, news.After = event.ChildResumed, child.Report.After
		r.calls.Emit(news)
		if err := r.turn.Commit(); err != nil {
			return err
		}
	}
	c.Wake = true
	_, err := session.commit(ctx, c)
	return err
}

// StopChildren stops the children of these calls and waits a moment for them,
// so that what they spent is counted and nothing happens after the parent's end.
func (r *run) StopChildren(ctx context.Context, open ...*fold.Call) {
	const by = "parent"
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*calls.StopGrace)
	defer cancel()
	cursors := map[*Session]int64{}
	for _, c := range open {
		if c.Child == nil || c.Child.Ended() || r.turn.Commit() != nil {
			continue
		}
		r.turn.rememberLead(r.first)
		// A child that was never started is created stopped, so that a run which
		// has lost its lease cannot start it later.
		err := r.startChild(ctx, c.Child.Began, event.StopRequested{By: by})
		session := r.turn.child(c.Child.Began)
		after, stopped, failure := session.stop(ctx, by)
		if err := cmp.Or(err, failure); err != nil {
			_ = r.turn.Abandon(err) // the next commit reports it
		} else if stopped {
			cursors[session] = after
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
