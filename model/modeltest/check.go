package modeltest

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
)

var (
	legalID       = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
	legalName     = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	legalProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// Check reports every way in which req breaks the contract of [model.Request]:
// calls without results, illegal or repeated ids and names, arguments that are
// not a JSON object, files without content, and late tools that are out of
// place or not loaded by exactly one message.
func Check(req *model.Request) error {
	var c checker
	c.messages(req.Messages)
	c.tools(req)
	return errors.Join(c.faults...)
}

// checker collects every rule that a request breaks.
type checker struct{ faults []error }

func (c *checker) fail(format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf(format, args...))
}

func (c *checker) messages(messages []model.Message) {
	if len(messages) == 0 {
		c.fail("the request has no messages")
	}
	ids := map[string]bool{}
	var open []model.Call
	for i, m := range messages {
		switch {
		case m.Role == model.RoleTool && len(open) == 0:
			c.fail("message %d: the result %q follows no call", i, m.CallID)
		case m.Role == model.RoleTool:
			if m.CallID != open[0].ID {
				c.fail("message %d: the result is for %q, but %q is next", i, m.CallID, open[0].ID)
			}
			open = open[1:]
		case m.Role == model.RoleUser || m.Role == model.RoleAssistant:
			c.unanswered(open)
			open = m.Calls
		default:
			c.fail("message %d: unknown role %q", i, m.Role)
		}
		if len(m.Calls) > 0 && m.Role != model.RoleAssistant {
			c.fail("message %d: only an assistant's message may hold calls", i)
		}
		for _, call := range m.Calls {
			c.call(call, ids)
		}
		for _, f := range m.Files {
			if f.Blob != "" {
				c.fail("message %d: the file %q is a blob, which a provider cannot read", i, f.Name)
			}
		}
	}
	c.unanswered(open)
}

func (c *checker) unanswered(calls []model.Call) {
	for _, call := range calls {
		c.fail("call %q has no result directly after it", call.ID)
	}
}

func (c *checker) call(call model.Call, ids map[string]bool) {
	if !legalID.MatchString(call.ID) {
		c.fail("call id %q does not match %s", call.ID, legalID)
	}
	if ids[call.ID] {
		c.fail("call id %q is repeated", call.ID)
	}
	ids[call.ID] = true
	if !legalName.MatchString(call.Name) {
		c.fail("call %q: the name %q does not match %s", call.ID, call.Name, legalName)
	}
	if v := jsontext.Value(call.Arguments); v.Kind() != '{' || !v.IsValid() {
		c.fail("call %q: the arguments %.200q are not a JSON object", call.ID, call.Arguments)
	}
}

func (c *checker) tools(req *model.Request) {
	late, afterLate := map[string]bool{}, false
	for _, t := range req.Tools {
		if !legalName.MatchString(t.Name) {
			c.fail("tool name %q does not match %s", t.Name, legalName)
		}
		if _, seen := late[t.Name]; seen {
			c.fail("tool name %q is repeated", t.Name)
		}
		if afterLate && !t.Late {
			c.fail("tool %q comes after a late tool", t.Name)
		}
		late[t.Name], afterLate = t.Late, t.Late
		c.parameters(t)
	}
	loads := map[string]int{}
	for i, m := range req.Messages {
		for _, name := range m.Loads {
			loads[name]++
			if m.Role == model.RoleAssistant {
				c.fail("message %d: an assistant's message cannot load %q", i, name)
			}
			if !late[name] {
				c.fail("message %d loads %q, which is not a late tool", i, name)
			}
		}
	}
	for _, t := range req.Tools {
		if t.Late && loads[t.Name] != 1 {
			c.fail("late tool %q is loaded by %d messages, not by one", t.Name, loads[t.Name])
		}
	}
}

func (c *checker) parameters(t model.Tool) {
	var schema struct {
		Properties map[string]jsontext.Value `json:"properties"`
	}
	if t.Parameters.Kind() != '{' || json.Unmarshal(t.Parameters, &schema) != nil {
		c.fail("tool %q: the parameters are not a JSON Schema of an object", t.Name)
	}
	for name := range schema.Properties {
		if !legalProperty.MatchString(name) {
			c.fail("tool %q: the property %q does not match %s", t.Name, name, legalProperty)
		}
	}
}
