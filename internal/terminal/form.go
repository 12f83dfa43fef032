package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

var errCancelled = errors.New("cancelled")

// wholeAnswer is a JSON object that was given in place of the first field.
type wholeAnswer jsontext.Value

func (wholeAnswer) Error() string { return "the whole answer" }

// maxFormDepth is where a form, which may be recursive, asks for JSON instead.
const maxFormDepth = 12

// A form asks for an object field by field.
type form struct {
	*Console
	root  jsontext.Value
	files map[string][]event.Attachment
	// begun is set after the first line, and done once optional fields are to be skipped.
	begun, done bool
	// yields says that a line which does not fit is a new message.
	yields bool
}

// A field is a place in a form.
type field struct {
	name     string
	schema   jsontext.Value
	required bool
	depth    int
}

// fill asks for the value that a request wants. Giving up is a denial.
func (c *Console) fill(ctx context.Context, input event.InputRequested) (errand.Answer, error) {
	root := input.Schema
	f := &form{Console: c, root: root, files: map[string][]event.Attachment{}, yields: isFlowQuestion(input)}
	var value jsontext.Value
	var err error
	if top := f.resolve(root); len(children(member(top, "properties"))) > 0 || len(branches(top)) > 0 {
		value, err = f.value(ctx, field{schema: top, required: true})
	} else if sure, failure := c.Confirm(ctx, "Go on?"); !sure {
		err = cmp.Or(failure, errCancelled)
	}
	if whole, ok := errors.AsType[wholeAnswer](err); ok {
		value, err = jsontext.Value(whole), nil
	}
	if errors.Is(err, errCancelled) {
		return errand.Answer{Decision: event.Deny}, nil
	}
	return errand.Answer{Decision: event.Approve, Value: value, Files: f.files}, err
}

// alone gives a part of the schema the definitions that it may refer to.
func (f *form) alone(part jsontext.Value) jsontext.Value {
	if defs := member(f.root, "$defs"); defs != nil && part.Kind() == '{' {
		part, _ = jsonptr.Set(part, "/$defs", defs)
	}
	return part
}

// resolve follows references, and merges what must all hold.
func (f *form) resolve(s jsontext.Value) jsontext.Value {
	for range maxFormDepth {
		var target jsontext.Value
		all, some := children(member(s, "allOf")), branches(s)
		switch pointer, local := strings.CutPrefix(word(s, "$ref"), "#"); {
		case local:
			target, _ = jsonptr.Get(f.root, pointer)
		case len(all) > 1 || len(all) == 1 && member(s, "properties") != nil:
			return schema.Flatten(f.alone(s))
		case len(all) == 1:
			target = all[0].value
		case len(some) == 1 && choicesOf(s) == nil && member(s, "properties") == nil:
			target = some[0].value
		}
		if target.Kind() != '{' {
			break
		}
		if description := member(s, "description"); description != nil {
			target, _ = jsonptr.Set(target, "/description", description)
		}
		s = target
	}
	return s
}

// value asks for one field, and returns nil if it was skipped.
func (f *form) value(ctx context.Context, at field) (jsontext.Value, error) {
	at.schema = f.resolve(at.schema)
	switch kind, deep := typeOf(at.schema), at.depth >= maxFormDepth; {
	case f.done && !at.required:
		return nil, nil
	case member(at.schema, "const") != nil && at.required:
		return member(at.schema, "const"), nil
	case choicesOf(at.schema) != nil:
		return f.choose(ctx, at, choicesOf(at.schema))
	case takesFile(at.schema) && at.depth == 1:
		return f.file(ctx, at)
	case kind == "object" && member(at.schema, "properties") != nil && !deep:
		return f.object(ctx, at)
	case len(branches(at.schema)) > 0 && !deep:
		return f.union(ctx, at)
	case kind == "array" && member(at.schema, "items") != nil && !deep:
		return f.array(ctx, at)
	default:
		return f.scalar(ctx, at, kind)
	}
}

// read asks until accept takes a line. An optional field may be left empty.
func (f *form) read(ctx context.Context, at field, hint string, accept func(string) (jsontext.Value, error)) (jsontext.Value, error) {
	fallback := member(at.schema, "default")
	hints := slices.DeleteFunc([]string{hint}, func(s string) bool { return s == "" })
	if fallback != nil {
		hints = append(hints, "default "+jsonptr.Text(fallback))
	} else if !at.required {
		hints = append(hints, "Enter to skip")
	}
	label := "  " + f.err.paint(bold, line(at.name, 60))
	if len(hints) > 0 {
		label += " (" + line(strings.Join(hints, ", "), 60) + ")"
	}
	secret := word(at.schema, "format") == "password"
	for {
		text, err := f.prompt(ctx, label+": ", secret)
		if !secret {
			text = strings.TrimSpace(text)
		}
		first := !f.begun
		f.begun = true
		switch {
		case err != nil:
			return nil, err
		case text == "/cancel":
			return nil, errCancelled
		case text == "/exit" || text == "/quit":
			return nil, io.EOF
		case text == "" || text == "/done":
			f.done = f.done || text != ""
			if !at.required {
				return nil, nil
			} else if fallback != nil {
				return fallback, nil
			}
			err = errors.New("this one is required; /cancel gives up")
		case first && len(text) > 2 && text[0] == '{' && jsontext.Value(text).IsValid() && f.check(f.root, jsontext.Value(text)) == nil:
			return nil, wholeAnswer(text)
		default:
			var value jsontext.Value
			if value, err = accept(text); err == nil {
				return value, nil
			} else if f.yields {
				return nil, newMessage(text)
			}
		}
		f.say("  " + f.err.paint(yellow, line(err.Error(), 400)))
	}
}

func (f *form) check(part, value jsontext.Value) error {
	if compiled, err := schema.Compile(f.alone(part)); err == nil { // otherwise the session's check decides
		if list := compiled.Validate(value); list != nil {
			return errors.New(problems(list))
		}
	}
	return nil
}

func (f *form) explain(at field) {
	if about := word(at.schema, "description"); about != "" {
		f.say("  " + f.err.paint(dim, line(about, 300)))
	}
}

func (f *form) scalar(ctx context.Context, at field, kind string) (jsontext.Value, error) {
	f.explain(at)
	if empty := jsontext.Value("{}"); kind == "object" && at.required && f.check(at.schema, empty) == nil {
		at.schema, _ = jsonptr.Set(at.schema, "/default", empty) // as when all its fields are asked for later
	}
	hint := map[string]string{"string": word(at.schema, "format"), "boolean": "y/n", "integer": "whole number", "object": "JSON", "array": "JSON"}
	if _, special := hint[kind]; !special {
		hint[kind] = kind
	}
	return f.read(ctx, at, hint[kind], func(text string) (jsontext.Value, error) {
		value := jsontext.Value(text)
		switch {
		case kind == "boolean" && isOneOf(text, "y", "yes"):
			value = jsontext.Value("true")
		case kind == "boolean" && isOneOf(text, "n", "no"):
			value = jsontext.Value("false")
		case kind == "string" || !value.IsValid():
			value = jsonptr.Quote(text)
		}
		return value, f.check(at.schema, value)
	})
}

// choose takes a number, a value, or words that only one title has.
func (f *form) choose(ctx context.Context, at field, choices []choice) (jsontext.Value, error) {
	f.explain(at)
	// Where the values are numbers themselves, numbering them would be ambiguous.
	numbered := !slices.ContainsFunc(choices, func(c choice) bool { _, err := strconv.Atoi(c.title); return err == nil })
	hint := "one of those"
	for i, c := range choices {
		marker := " •"
		if numbered {
			marker, hint = fmt.Sprintf("%2d.", i+1), fmt.Sprint("1-", i+1)
		}
		f.say("  " + f.err.paint(cyan, marker) + " " + line(c.title, 200))
	}
	return f.read(ctx, at, hint, func(text string) (jsontext.Value, error) {
		if n, _ := strconv.Atoi(text); numbered && 1 <= n && n <= len(choices) {
			return choices[n-1].value, nil
		}
		var partly []choice
		for _, c := range choices {
			if isOneOf(text, c.title, jsonptr.Text(c.value)) {
				return c.value, nil
			}
			if numbered && len(text) > 2 && strings.Contains(strings.ToLower(c.title), strings.ToLower(text)) {
				partly = append(partly, c)
			}
		}
		if len(partly) != 1 {
			return nil, fmt.Errorf("type %s, or /cancel to give up", hint)
		}
		return partly[0].value, nil
	})
}

func (f *form) union(ctx context.Context, at field) (jsontext.Value, error) {
	var choices []choice
	for _, branch := range branches(at.schema) {
		choices = append(choices, choice{branchTitle(f.resolve(branch.value)), branch.value})
	}
	picked, err := f.choose(ctx, field{name: cmp.Or(at.name, "kind"), required: at.required}, choices)
	if picked == nil {
		return nil, err
	}
	if at.name != "" {
		at.depth++
	}
	return f.value(ctx, field{at.name, picked, true, at.depth})
}

func (f *form) object(ctx context.Context, at field) (jsontext.Value, error) {
	// Asking first spares a person fields that they could not skip, or that never end.
	if !at.required && (at.depth > 1 || len(children(member(at.schema, "required"))) > 0) {
		f.explain(at)
		wanted, err := f.scalar(ctx, field{name: "Fill in " + at.name + "?", schema: jsontext.Value(`{"type":"boolean"}`)}, "boolean")
		if string(wanted) != "true" {
			return nil, err
		}
	}
	object := jsontext.Value("{}")
	for _, required := range []bool{true, false} {
		for _, property := range children(member(at.schema, "properties")) {
			if lists(member(at.schema, "required"), property.key) != required {
				continue
			}
			value, err := f.value(ctx, field{strings.TrimPrefix(at.name+"."+property.key, "."), property.value, required, at.depth + 1})
			if err != nil {
				return nil, err
			}
			if value != nil {
				object, _ = jsonptr.Set(object, jsonptr.Append("", property.key), value)
			}
		}
	}
	if string(object) == "{}" && !at.required {
		return nil, nil
	}
	return object, nil
}

func (f *form) array(ctx context.Context, at field) (jsontext.Value, error) {
	f.explain(at)
	least, _ := strconv.Atoi(word(at.schema, "minItems"))
	most, unbounded := strconv.Atoi(word(at.schema, "maxItems"))
	// Without a default, an empty line can end the list.
	item := jsonptr.Delete(f.resolve(member(at.schema, "items")), "/default")
	var items []jsontext.Value
	for unbounded != nil || len(items) < most {
		required := len(items) < least && (at.required || len(items) > 0)
		value, err := f.value(ctx, field{fmt.Sprintf("%s #%d", at.name, len(items)+1), item, required, at.depth + 1})
		if err != nil {
			return nil, err
		}
		if value == nil {
			break
		}
		items = append(items, value)
	}
	if items == nil && !at.required {
		return nil, nil
	}
	return json.Marshal(items)
}

// file takes paths. A single field also takes the name of a file in the session.
func (f *form) file(ctx context.Context, at field) (jsontext.Value, error) {
	f.explain(at)
	known, many := member(at.schema, "examples"), member(at.schema, "items") != nil
	if known != nil && !many {
		f.say("  " + f.err.paint(dim, "The session has "+line(string(known), 300)))
	}
	for {
		before := len(f.files[at.name])
		value, err := f.read(ctx, at, "path of a file", func(text string) (jsontext.Value, error) {
			if !many && lists(known, text) {
				return jsonptr.Quote(text), nil
			}
			files, err := ReadFiles(typedPath(text))
			if err == nil {
				f.files[at.name] = append(f.files[at.name], files...)
			}
			return nil, err
		})
		at.required = false
		if err != nil || !many || len(f.files[at.name]) == before {
			return value, err
		}
	}
}
