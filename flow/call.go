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
	return c.CallAll(Call{Tool: name, Arguments: arguments, Result: result})[0]
}

// Call is one of the calls of [Context.CallAll]. Its value is read into Result
// unless that is nil.
type Call struct {
	Tool              string
	Arguments, Result any
}

// CallAll is [Context.Call] for several calls, whose writes are one change set:
// they are approved together and sent in order. It returns an error or nil for
// each. The writes after one that fails are not tried, and have the status
// [event.CallCancelled].
func (c *Context) CallAll(calls ...Call) []error {
	if len(calls) == 0 {
		return nil
	}
	step := make([]event.Call, len(calls))
	for i, call := range calls {
		step[i] = event.Call{Tool: call.Tool, Arguments: c.arguments(call)}
	}
	item := c.do(*entryOf(step), func() { c.m.turn.CallAll(step...) })
	if !item.Done {
		if err := c.await(c.m.flow.agent.Perform(c.m.ctx, c.m.turn, c.scope())); err != nil {
			c.fail("%s: %v", calls[0].Tool, err)
		}
	}
	errs, failed := make([]error, len(calls)), false
	for i, ended := range item.calls() {
		if ended.Status == event.CallCancelled && !failed { // it was withdrawn
			c.leave(exit{failure: &failure{Message: ended.Name + ": " + ended.Error, Quiet: true}})
		}
		failed = failed || ended.Status == event.CallFailed || ended.Status == event.CallUnknown
		errs[i] = outcome(ended, c.valueOf(ended), calls[i].Result)
	}
	return errs
}

func (c *Context) arguments(call Call) jsontext.Value {
	args := c.encode("the arguments of "+call.Tool, call.Arguments)
	if args.Kind() == 'n' {
		return jsontext.Value("{}")
	}
	if args.Kind() != '{' {
		c.fail("the arguments of %s must be an object, not %.100s", call.Tool, args)
	}
	return args
}

// valueOf returns a call's whole result.
func (c *Context) valueOf(call *entry) jsontext.Value {
	if call.Blob == "" {
		return call.Value
	}
	value, err := c.m.turn.Session().ReadFile(context.WithoutCancel(c.m.ctx), event.Attachment{Blob: call.Blob})
	c.must(err)
	return value
}

// outcome reads an entry's value into result, or returns its failure.
func outcome(item *entry, value jsontext.Value, result any) error {
	if item.Status != event.CallOK {
		return &CallError{Name: item.Name, Status: item.Status, Message: item.Error, Result: value}
	}
	if result == nil || value == nil {
		return nil
	}
	if err := json.Unmarshal(value, result, lenient, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("read the result of %s: %w", item.Name, err)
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
		c.leaveIfStopped()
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
	m, begun := c.m, entry{Kind: kindAgent}
	item := c.do(begun, func() {
		c.log(begun)
		if cause := c.trigger.Cause; len(m.Held) > 0 && m.Held[0] == cause { // the agent answers the opening message
			m.consume(cause)
			m.save()
		}
	})
	if !item.Done {
		scope := c.scope()
		scope.Instructions = task.Instructions
		m.flow.assigned.note(m.State, Task{Tools: slices.Clone(task.Tools)})
		rest, err := m.flow.agentWith(task.Tools).Respond(m.ctx, m.turn, scope)
		err = c.await(rest, err)
		if errors.Is(err, errand.ErrOvertaken) {
			c.leave(exit{failure: &failure{Message: err.Error(), Quiet: true}})
		}
		if err != nil {
			c.must(m.withdraw(err.Error()))
			c.log(entry{Kind: kindAgent, Done: true, Status: event.CallFailed, Error: err.Error()})
		} else if rest.Output != nil {
			c.log(entry{Kind: kindAgent, Done: true, Status: event.CallOK, Value: item.Value, Output: rest.Output})
		}
	}
	if item.Status != event.CallOK {
		return "", fmt.Errorf("the agent failed: %s", item.Error)
	}
	if m.Typed && item.Output != nil {
		m.Output = item.Output
	}
	return jsonptr.Text(item.Value), nil
}

// log adds an entry that has no event of its own to the journal.
func (c *Context) log(item entry) {
	c.m.turn.Emit(item.signal())
	c.m.sync()
}

func (item entry) signal() event.Signal { return event.Signal{Topic: topicStep, Data: encode(item)} }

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
