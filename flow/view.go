package flow

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// View is what a condition or a body can read of its session. It is valid only
// during that call, and in its goroutine.
type View struct {
	m       *machine
	trigger trigger
	// exit is the first reason to leave, which a recover in the body cannot undo.
	exit *exit

	// The rest is only for a body.

	// changes holds the variables that it has set. They count once it has ended.
	changes variables
	// next is the index in the journal of the next thing that it does.
	next int
	// earlier is what it had done before a global state interrupted it.
	earlier *suspension
}

// Session returns the session's id.
func (v *View) Session() string { return v.m.turn.Info().ID }

// Owner returns the user to whom the session belongs, if it has one.
func (v *View) Owner() string { return v.m.turn.Info().Owner }

// State returns the name of the session's state.
func (v *View) State() string { return v.m.State }

// Event returns the event that brought the session here, also by way of
// automatic and error transitions. It is nil after a timer or a start signal.
func (v *View) Event() event.Event { return v.input().annotated() }

// Text returns the event's text, or the "message" of its JSON object.
func (v *View) Text() string { return v.input().words }

func (v *View) input() *input {
	if v.trigger.Cause == 0 {
		return &input{}
	}
	e, err := v.m.event(v.trigger.Cause)
	v.must(err)
	in := readInput(e)
	in.intent = v.trigger.Intent
	return in
}

// Intent returns what the message meant. Its name is empty if it had no intent.
func (v *View) Intent() event.Intent {
	if v.trigger.Intent == nil {
		return event.Intent{}
	}
	return *v.trigger.Intent
}

// Param returns a parameter of the intent, or "".
func (v *View) Param(name string) string { return v.Intent().Parameters[name] }

// File returns the file that the event brought, with its bytes.
func (v *View) File() (file event.Attachment, ok bool) {
	sent, ok := v.Event().(event.File)
	if !ok {
		return file, false
	}
	file = sent.File
	data, err := v.m.turn.Session().ReadFile(v.m.ctx, file)
	v.must(err)
	file.Data, file.Blob = data, ""
	return file, true
}

// Err returns the failure that an error transition was taken for, as text.
func (v *View) Err() error {
	if v.trigger.Error == "" {
		return nil
	}
	return errors.New(v.trigger.Error)
}

// Get reads a variable into what target points to, and reports whether it is
// set. A value that does not fit the target fails the body.
func (v *View) Get(name string, target any) bool {
	value := v.variable(name)
	if value == nil {
		return false
	}
	if err := json.Unmarshal(value, target, lenient); err != nil {
		v.fail("read the variable %q: %v", name, err)
	}
	return true
}

// Var returns a variable as text: a string as it is, any other value as JSON,
// and "" if it is not set.
func (v *View) Var(name string) string { return jsonptr.Text(v.variable(name)) }

// Value returns the JSON at a dotted path, or nil. The path begins with "text",
// "intent", "param", "event", "error" or "session", or else with a variable's
// name: "param.city", "event.payload.issue.number", "order.items.0".
func (v *View) Value(path string) jsontext.Value {
	root, rest, _ := strings.Cut(path, ".")
	var value jsontext.Value
	switch root {
	case "text":
		value = encode(v.Text())
	case "intent":
		value = encode(v.Intent())
	case "param":
		value = encode(v.Intent().Parameters)
	case "error":
		value = encode(v.trigger.Error)
	case "session":
		value = encode(v.Session())
	case "event":
		e := v.Event()
		field, within, _ := strings.Cut(rest, ".")
		if hook, ok := e.(event.Webhook); ok && field == "payload" { // which may be too large to encode for each path
			value, rest = hook.Payload, within
		} else if e != nil {
			value, _ = event.Marshal(e) // it has been stored
		}
	default:
		value = v.variable(root)
	}
	if rest != "" {
		pointer := ""
		for key := range strings.SplitSeq(rest, ".") {
			pointer = jsonptr.Append(pointer, key)
		}
		value, _ = jsonptr.Get(value, pointer)
	}
	return value
}

func (v *View) variable(name string) jsontext.Value {
	if value, changed := v.changes[name]; changed {
		if value.Kind() == 'n' {
			return nil
		}
		return value
	}
	small, large := v.m.Variables, v.m.Large
	// What is replayed must see the variables that it saw the first time.
	if v.earlier != nil && v.next <= len(v.earlier.Journal) {
		small, large = v.earlier.Variables, v.earlier.Large
	}
	if seq := large[name]; seq != 0 {
		return v.storedValue(seq)
	}
	return small[name]
}

func (v *View) storedValue(seq int64) jsontext.Value {
	e, err := v.m.event(seq)
	v.must(err)
	signal, _ := e.(event.Signal)
	return signal.Data
}
