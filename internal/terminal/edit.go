package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/jsonptr"
)

// An editor changes a call's arguments: field by field, or as JSON.
type editor struct {
	*form
	request event.ApprovalRequested
	args    jsontext.Value
}

// A place is an argument that is edited as one value.
type place struct {
	field
	pointer string
}

// editArguments returns the arguments as the person has changed them, or nil.
// The schema may be nil.
func (c *Console) editArguments(ctx context.Context, request event.ApprovalRequested, schema jsontext.Value) (jsontext.Value, error) {
	e := &editor{form: &form{Console: c, root: schema, begun: true}, request: request, args: request.Arguments}
	secret := len(request.Secrets) > 0
	// The numbers stay the same while the form is open. Fields with a value come first.
	places := e.places(place{field: field{schema: schema}})
	unset := func(p place) bool { return e.valueAt(p) == nil }
	places = append(slices.DeleteFunc(slices.Clone(places), unset), slices.DeleteFunc(places, func(p place) bool { return !unset(p) })...)
	e.showFields(places)
	c.say(wrap(`Type a field's number, or NAME=VALUE. "json" shows it all as JSON, and a JSON object replaces it. Enter ends, and /cancel gives up.`, c.err.columns()-1))
	if secret {
		c.Notef("This call takes a secret, so a line is shown only once you have entered it.")
	}
	for {
		text, err := c.prompt(ctx, "edit: ", secret)
		text = strings.TrimSpace(text)
		switch {
		case err != nil || text == "/cancel" || text == "" && jsonptr.Equal(e.args, request.Arguments):
			return nil, err
		case text == "":
			return e.args, nil
		}
		err = e.change(ctx, text, places)
		if _, mendable := errors.AsType[slip](err); mendable {
			c.warn(err.Error())
		} else if err != nil && !errors.Is(err, errCancelled) {
			return nil, err
		}
		if strings.Trim(text, "0123456789") != "" { // a field's own prompt has shown its value
			c.say(exact(string(withoutSecrets(request, e.args))))
		}
	}
}

// withoutSecrets returns arguments as they may be shown.
func withoutSecrets(request event.ApprovalRequested, args jsontext.Value) jsontext.Value {
	shown, _ := calls.ReadEdit(request, args, func(string, jsontext.Value) jsontext.Value { return jsonptr.Quote("[redacted]") })
	return shown
}

func (e *editor) valueAt(p place) jsontext.Value {
	value, _ := jsonptr.Get(e.args, p.pointer)
	return value
}

// places lists the fields under an object: those that it has, and those that its schema allows.
func (e *editor) places(object place) (list []place) {
	properties := member(e.resolve(object.schema), "properties")
	seen := map[string]bool{}
	for _, c := range slices.Concat(children(e.valueAt(object)), children(properties)) {
		if seen[c.key] {
			continue
		}
		seen[c.key] = true
		p := place{pointer: jsonptr.Append(object.pointer, c.key)}
		p.field = field{name: strings.TrimPrefix(object.name+"."+c.key, "."), schema: member(properties, c.key), depth: object.depth + 2}
		var inner []place
		if e.valueAt(p).Kind() == '{' && !slices.Contains(e.request.Secrets, p.name) {
			inner = e.places(p)
		}
		if inner == nil {
			inner = []place{p}
		}
		list = append(list, inner...)
	}
	return list
}

func (e *editor) showFields(places []place) {
	shown, widest := withoutSecrets(e.request, e.args), 0
	for _, p := range places {
		widest = max(widest, width(line(p.name, 30)))
	}
	for i, p := range places {
		name, text := line(p.name, 30), e.err.paint(dim, "not set")
		if value, set := jsonptr.Get(shown, p.pointer); set {
			text = line(exact(string(value)), e.err.columns()-widest-10)
		}
		e.say(fmt.Sprintf("  %s %s%s  %s", e.err.paint(cyan, fmt.Sprintf("%2d.", i+1)), name, strings.Repeat(" ", widest-width(name)), text))
	}
}

// change carries out one typed line.
func (e *editor) change(ctx context.Context, text string, places []place) error {
	number, _ := strconv.Atoi(text)
	name, value, assigns := strings.Cut(text, "=")
	switch whole := jsontext.Value(text); {
	case isOneOf(text, "json"):
		return nil
	case whole.Kind() == '{' && whole.IsValid():
		e.args = whole
		return nil
	case 1 <= number && number <= len(places):
		return e.ask(ctx, places[number-1])
	case !assigns:
		return slip{errors.New("that is not a field's number, NAME=VALUE or a JSON object")}
	}
	pointer := ""
	for key := range strings.SplitSeq(strings.TrimSpace(name), ".") {
		pointer = jsonptr.Append(pointer, key)
	}
	given := jsontext.Value(strings.TrimSpace(value))
	if old, _ := jsonptr.Get(e.args, pointer); !given.IsValid() || old.Kind() == '"' && given.Kind() != '"' {
		given = jsonptr.Quote(string(given))
	}
	return e.set(pointer, given)
}

// ask has the form take one field's value. Skipping it keeps the old one.
func (e *editor) ask(ctx context.Context, p place) error {
	guess := `{}`
	if e.valueAt(p).Kind() == '"' {
		guess = `{"type":"string"}`
	}
	p.schema = jsonptr.Delete(e.resolve(jsontext.Value(cmp.Or(string(p.schema), guess))), "/default")
	if slices.Contains(e.request.Secrets, p.name) {
		p.schema, _ = jsonptr.Set(p.schema, "/format", jsonptr.Quote("password"))
	}
	e.done = false
	value, err := e.value(ctx, p.field)
	if value == nil || err != nil {
		return err
	}
	return e.set(p.pointer, value)
}

func (e *editor) set(pointer string, value jsontext.Value) error {
	edited, err := jsonptr.Set(e.args, pointer, value)
	if err != nil {
		return slip{err}
	}
	e.args = edited
	return nil
}
