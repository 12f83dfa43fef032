package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// ErrDenied marks a call that was not approved, or a question that a person
// declined to answer.
var ErrDenied = errors.New("denied")

// CallError is why a call or a step has no result. It matches [ErrDenied] or
// [tool.ErrUnknownOutcome] if its status says so.
type CallError struct {
	// Name is that of the tool or the step.
	Name    string
	Status  event.CallStatus
	Message string
	// Result is the tool's own report of the failure, such as an API's error body.
	Result jsontext.Value
}

// Error names the call and says why it failed.
func (e *CallError) Error() string { return e.Name + ": " + e.Message }

// Is supports [errors.Is].
func (e *CallError) Is(target error) bool {
	return target == ErrDenied && e.Status == event.CallDenied || target == tool.ErrUnknownOutcome && e.Status == event.CallUnknown
}

// Call runs one of the agent's tools, with the same validation, policy and
// approvals as a model's call, and reads its value into result unless that is
// nil. A failure is a [*CallError]. If the person writes instead of approving,
// the body ends there.
func (c *Context) Call(name string, arguments, result any) error {
	args := c.encode("the arguments of "+name, arguments)
	if args.Kind() == 'n' {
		args = jsontext.Value("{}")
	} else if args.Kind() != '{' {
		c.fail("the arguments of %s must be an object, not %.100s", name, args)
	}
	d := c.do(deed{Kind: didCall, Name: name, Detail: args}, func() { c.m.turn.Call(name, args) })
	if !d.Done {
		if err := c.await(c.m.flow.agent.Perform(c.m.ctx, c.m.turn, c.scope())); err != nil {
			c.fail("%s: %v", name, err)
		}
	}
	if d.Status == event.CallCancelled {
		c.leave(exit{failure: &failure{Message: name + ": " + d.Error, Quiet: true}})
	}
	value := d.Value
	if d.Blob != "" {
		var err error
		value, err = c.m.turn.Session().ReadFile(context.WithoutCancel(c.m.ctx), event.Attachment{Blob: d.Blob})
		c.must(err)
	}
	return outcome(d, value, result)
}

// outcome reads a deed's value into result, or returns its failure.
func outcome(d *deed, value jsontext.Value, result any) error {
	if d.Status != event.CallOK {
		return &CallError{Name: d.Name, Status: d.Status, Message: d.Error, Result: value}
	}
	if result == nil || value == nil {
		return nil
	}
	if err := json.Unmarshal(value, result, lenient, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("read the result of %s: %w", d.Name, err)
	}
	return nil
}

func (c *Context) scope() errand.Scope {
	return errand.Scope{Through: c.m.Through, History: c.m.History}
}

// await leaves the body unless the agent has finished or failed.
func (c *Context) await(rest errand.Rest, err error) error {
	c.m.sync()
	if err != nil {
		c.heed()
	} else if rest.For != "" {
		c.leave(exit{rest: errand.Rest{For: rest.For, WakeAt: rest.WakeAt}})
	}
	return err
}

// Task is what a body hands to the agent.
type Task struct {
	// Instructions follow the agent's own.
	Instructions string
	// Tools, unless it is nil, picks the only tools that the agent may use, and
	// leaves it without its team. A pattern is a name, where "*" stands for any characters.
	Tools tool.Patterns
}

// Agent has the flow's agent carry on the conversation until it has answered,
// and returns the answer, which the person has seen. The agent reads the
// session's history, but no input that the flow has yet to take. If the message
// has a schema, the answer fits it and becomes the run's output.
func (c *Context) Agent(task Task) (answer string, err error) {
	m, begun := c.m, deed{Kind: didAgent}
	d := c.do(begun, func() {
		c.log(begun)
		if cause := c.trigger.Cause; len(m.Held) > 0 && m.Held[0] == cause { // the agent answers the opening message
			m.consume(cause)
			m.save()
		}
	})
	if !d.Done {
		scope := c.scope()
		scope.Instructions = task.Instructions
		rest, err := m.flow.agentWith(task.Tools).Respond(m.ctx, m.turn, scope)
		err = c.await(rest, err)
		if errors.Is(err, errand.ErrOvertaken) {
			c.leave(exit{failure: &failure{Message: err.Error(), Quiet: true}})
		}
		if err != nil {
			c.must(m.withdraw(err.Error()))
			c.log(deed{Kind: didAgent, Done: true, Status: event.CallFailed, Error: err.Error()})
		} else if rest.Output != nil {
			c.log(deed{Kind: didAgent, Done: true, Status: event.CallOK, Value: d.Value, Output: rest.Output})
		}
	}
	if d.Status != event.CallOK {
		return "", fmt.Errorf("the agent failed: %s", d.Error)
	}
	if m.Typed && d.Output != nil {
		m.Output = d.Output
	}
	return jsonptr.Text(d.Value), nil
}

// log adds a deed that has no event of its own to the journal.
func (c *Context) log(d deed) {
	c.m.turn.Emit(d.signal())
	c.m.sync()
}

func (d deed) signal() event.Signal { return event.Signal{Topic: topicStep, Data: encode(d)} }

// agentWith returns the agent with only some tools. It is kept for the sake of its index.
func (f *Flow) agentWith(tools tool.Patterns) *errand.Agent {
	if tools == nil {
		return f.agent
	}
	key := strings.Join(tools, "\x00")
	if known, ok := f.narrowed.Load(key); ok {
		return known.(*errand.Agent)
	}
	agent := f.agent.Copy()
	agent.Team, agent.Handovers = nil, nil // they have tools of their own
	listed := tool.Selector{Name: tools}
	agent.Builtins = slices.DeleteFunc(slices.Clone(agent.Builtins), func(t *tool.Tool) bool { return len(tools) == 0 || !listed.Matches(t) })
	if len(tools) == 0 || agent.Tools == nil {
		agent.Tools = nil
	} else {
		agent.Tools = tool.Policy{Include: []tool.Selector{listed}}.Apply(agent.Tools)
	}
	known, _ := f.narrowed.LoadOrStore(key, agent)
	return known.(*errand.Agent)
}
