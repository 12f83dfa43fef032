package simulation

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

type scenario struct {
	name     string
	handler  func(*node) errand.Handler
	settings settings
	// writes is what the API sees of a job, its undo and another job, if nothing goes wrong.
	writes string
	// strays says that a program may take another way than it did in its rehearsal.
	strays bool
}

const clerkWrites, clerkUndone = "edit edit create edit pay book", " edit remove edit edit "

var scenarios = []scenario{
	{name: "agent", handler: (*node).agent, writes: clerkWrites + clerkUndone + clerkWrites},
	{name: "unattended", handler: (*node).agent, settings: settings{auto: "a flag"}, writes: clerkWrites + clerkUndone + clerkWrites},
	{name: "trusting", handler: (*node).agent, settings: settings{permission: tool.Allow}, writes: clerkWrites + clerkUndone + clerkWrites},
	{name: "approvers", handler: (*node).agent, settings: settings{auto: "a flag", rules: true}, writes: clerkWrites + clerkUndone + clerkWrites},
	{name: "team", handler: (*node).team, writes: strings.Repeat("book ", 4) + strings.Repeat("create ", 4) + strings.Repeat("edit ", 15) + "pay pay pay pay remove"},
	{name: "flow", handler: (*node).flow, writes: "pay note " + clerkWrites + clerkUndone + "pay note " + clerkWrites},

	{name: "bulk edit", handler: programmer(bulkEdit), writes: "edit edit edit pay book edit edit edit edit edit edit pay book"},
	{name: "create then use", handler: programmer(createThenUse), writes: "create edit edit pay edit edit remove create edit edit pay"},
	{name: "delegated program", handler: (*node).delegatedProgram, writes: "create edit edit pay edit edit remove create edit edit pay"},
	{name: "approved program", handler: (*node).delegatedProgram, settings: settings{rules: true}, writes: "create edit edit pay edit edit remove create edit edit pay"},
	{name: "wrong guess", handler: programmer(wrongGuess), strays: true, writes: "edit pay book edit edit edit pay book edit"},
	{name: "stubborn", handler: programmer(stubborn), strays: true, writes: "edit edit pay book edit edit edit edit pay book"},
}

func (n *node) agent() errand.Handler { return n.clerk("") }

// clerk makes one set for each job, in which two rows write to the same field.
func (n *node) clerk(name string) *errand.Agent {
	return &errand.Agent{Name: name, Tools: n.tools(), Approval: errand.Approval{Auto: n.auto}, Model: n.model(chores)}
}

func chores(job string) (calls []model.Call) {
	for _, c := range [][2]string{
		{"get", `{"id":"@ a"}`}, {"get", `{"id":"@ b"}`},
		{"edit", `{"id":"@ a","title":"@ once"}`},
		{"edit", `{"id":"@ b","title":"@ shut","state":"closed"}`},
		{"create", `{"title":"@ made"}`},
		{"edit", `{"id":"@ a","title":"@ twice"}`},
		{"pay", `{"title":"@ pay"}`},
		{"book", `{"title":"@ book"}`},
	} {
		calls = append(calls, model.Call{Name: c[0], Arguments: forJob(c[1], job)})
	}
	return calls
}

// forJob puts a job's mark in place of each @. The mark does not read as a job itself.
func forJob(text, job string) string {
	return strings.ReplaceAll(text, "@", strings.Replace(job, "job ", "#", 1))
}

func (n *node) team() errand.Handler {
	manager := &errand.Agent{Name: "manager", Model: n.model(delegates("clerk")), Team: []*errand.Agent{n.clerk("clerk")}}
	return &errand.Agent{Name: "lead", Model: n.model(delegates("clerk", "manager")), Team: []*errand.Agent{manager.Team[0], manager}}
}

func delegates(agents ...string) func(string) []model.Call {
	return func(job string) (calls []model.Call) {
		for _, agent := range agents {
			calls = append(calls, model.Call{Name: "delegate", Arguments: fmt.Sprintf(`{"agent":%q,"task":"%s by %s"}`, agent, job, agent)})
		}
		return calls
	}
}

// flow pays, takes a step of its own, waits a moment, and leaves the chores to its agent.
func (n *node) flow() errand.Handler {
	agent := &errand.Agent{Tools: n.tools(), Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if err := n.point(); errors.Is(err, errDead) {
			return model.Reply{}, err
		}
		_, job, _ := strings.Cut(req.System, "See to ")
		job, _, _ = strings.Cut(job, "\n")
		calls := chores(job)
		if slices.ContainsFunc(req.Messages, func(m model.Message) bool { return len(m.Calls) > 0 && m.Calls[0].Arguments == calls[0].Arguments }) {
			return model.Reply{Text: "Done."}, nil
		}
		return model.Reply{Calls: calls}, nil
	})}
	next := []flow.Transition{{Event: "message", To: "paying"}}
	f, err := flow.New(flow.Config{Agent: agent, States: []flow.State{
		{Name: "idle", On: next},
		{Name: "paying", Defer: []string{"message"}, On: []flow.Transition{{Error: true, To: "idle"}, {To: "pausing"}}, Body: func(c *flow.Context) error {
			c.Set("job", c.Text())
			if err := c.Call("pay", fields{"title": forJob("@ deposit", c.Text())}, nil); err != nil {
				return err
			}
			note := crosscheck.Write{Step: true, Route: crosscheck.Route{Tool: "note"}, Arguments: c.Text() + " note"}
			_, err := flow.Step(c, "note", func(context.Context) (int, error) {
				res, err := n.write(note, nil)
				return res.Status, err
			})
			return err
		}},
		{Name: "pausing", Defer: []string{"message"}, On: []flow.Transition{{After: time.Second, To: "working"}}},
		{Name: "working", Defer: []string{"message"}, On: []flow.Transition{{Error: true, To: "idle"}, {To: "idle"}}, Body: func(c *flow.Context) error {
			_, err := c.Agent(flow.Task{Instructions: "See to " + c.Var("job")})
			return err
		}},
	}})
	if err != nil {
		panic(err)
	}
	return f
}

var jobName = regexp.MustCompile(`job \d+( by \w+)*`)

// model makes the calls for each job that it has not answered yet.
func (n *node) model(callsFor func(job string) []model.Call) model.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if err := n.point(); errors.Is(err, errDead) {
			return model.Reply{}, err
		}
		var reply model.Reply
		for i := len(req.Messages) - 1; i >= 0 && req.Messages[i].Role == model.RoleUser; i-- {
			if job := jobName.FindString(req.Messages[i].Text); job != "" {
				reply.Calls = append(reply.Calls, callsFor(job)...)
			}
		}
		if reply.Calls == nil {
			reply.Text = "Done."
		}
		return reply, nil
	})
}
