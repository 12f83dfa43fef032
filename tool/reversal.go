package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// Before names the read that gives a write's old values.
type Before struct {
	// Tool is the read's name.
	Tool string `json:"tool"`
	// Arguments may take values from the write's, as in "$arguments.body.id".
	Arguments map[string]jsontext.Value `json:"arguments,omitzero"`
	// At is the dotted name of the part of the result that holds the thing.
	At string `json:"at,omitzero"`
}

// Undo names the call that reverses a write.
type Undo struct {
	Tool string `json:"tool"`
	// Arguments may take values from "$arguments", "$before" and "$result", as in "$result.id".
	Arguments map[string]jsontext.Value `json:"arguments,omitzero"`
	// Expect is [Inverse.Expect], and takes the same values.
	Expect map[string]jsontext.Value `json:"expect,omitzero"`
}

// sources holds what a template may refer to, by the word after the dollar sign.
type sources map[string]jsontext.Value

// fill returns a template with its references replaced, and lists those that have
// no value or a masked one. "$$" begins text that starts with a dollar sign.
func (s sources) fill(template jsontext.Value) (filled jsontext.Value, lacking []string) {
	if template.Kind() != '"' {
		filled = jsonptr.Map(template, func(key string, v jsontext.Value) (string, jsontext.Value) {
			v, missed := s.fill(v)
			lacking = append(lacking, missed...)
			return key, v
		})
		return filled, lacking
	}
	reference, refers := strings.CutPrefix(jsonptr.Text(template), "$")
	if !refers || strings.HasPrefix(reference, "$") {
		return jsonptr.Quote(reference), nil
	}
	source, dotted, _ := strings.Cut(reference, ".")
	filled = partAt(s[source], dotted)
	if filled == nil || isMasked(filled) {
		return nil, []string{reference}
	}
	return filled, nil
}

// partAt returns the part of v that has a dotted name, or nil.
func partAt(v jsontext.Value, dotted string) jsontext.Value {
	for key := range strings.FieldsFuncSeq(dotted, func(r rune) bool { return r == '.' }) {
		v, _ = jsonptr.Get(v, jsonptr.Append("", key))
	}
	return v
}

func templateOf(members map[string]jsontext.Value) jsontext.Value {
	if members == nil {
		return jsontext.Value("{}")
	}
	return resultOf(members).Value
}

func checkTemplate(key, tool string, template map[string]jsontext.Value, allowed ...string) error {
	if tool == "" {
		return fmt.Errorf("%s needs a tool", key)
	}
	for name, v := range template {
		if !v.IsValid() {
			return fmt.Errorf("%s: the value of %q is not JSON", key, name)
		}
		_, references := sources{}.fill(v)
		for _, reference := range references {
			if word, _, _ := strings.Cut(reference, "."); !slices.Contains(allowed, word) {
				return fmt.Errorf("%s cannot use $%s: it has $%s; write $$ for a dollar sign", key, word, strings.Join(allowed, ", $"))
			}
		}
	}
	return nil
}

func (r Rule) validateChange() error {
	var errs []error
	allowed := []string{"arguments", "result"}
	if r.Before != nil {
		allowed = append(allowed, "before")
		errs = append(errs, checkTemplate("before", r.Before.Tool, r.Before.Arguments, "arguments"))
	}
	if r.Undo != nil {
		errs = append(errs, checkTemplate("undo", r.Undo.Tool, r.Undo.Arguments, allowed...),
			checkTemplate("undo.expect", r.Undo.Tool, r.Undo.Expect, allowed...))
	}
	if r.Undo != nil && r.NoUndo != "" {
		errs = append(errs, errors.New("it has both undo and no_undo"))
	}
	return errors.Join(errs...)
}

// overrideChange makes t use the read and the inverse that a rule names.
func overrideChange(t *Tool, r Rule) {
	own, name := t.Change, t.Name
	summary, _, _ := strings.Cut(t.Description, "\n")
	t.Change = func(ctx context.Context, call Call, look Look) (change Change, err error) {
		known := sources{"arguments": call.Arguments}
		var thing string
		if r.Before != nil {
			call.Before, thing = r.Before.read(ctx, known, look)
			known["before"] = call.Before.Value
		}
		if own != nil {
			change, err = own(ctx, call, look)
		} else {
			change = Change{Summary: strings.TrimSuffix(summary, "."), Fields: argumentFields(call), NoUndo: "no undo is named for it"}
			change.Missing = call.Before != nil && call.Before.Missing()
		}
		if r.Before != nil {
			change.Thing = thing // One path may serve for all things, as /updateUser does.
		}
		switch {
		case r.NoUndo != "":
			change.withdrawUndo(r.NoUndo)
		case r.Undo != nil:
			r.Undo.apply(&change, known, r.Undo.Tool == name)
		}
		return change, err
	}
}

// read returns the thing and a name for it. The result has failed if it was not read.
func (b *Before) read(ctx context.Context, known sources, look Look) (result *Result, thing string) {
	arguments, lacking := known.fill(templateOf(b.Arguments))
	if lacking != nil {
		return &Result{Failed: true}, ""
	}
	thing = b.Tool + " " + string(arguments)
	if look == nil {
		return &Result{Failed: true}, thing
	}
	reply, err := look(ctx, b.Tool, arguments)
	if err != nil || reply.Failed {
		return &Result{Failed: true, Status: reply.Status}, thing
	}
	reply.Value = partAt(reply.Value, b.At)
	return &reply, thing
}

// apply makes u the change's undo. itself says that u calls the tool that made the change.
func (u *Undo) apply(change *Change, known sources, itself bool) {
	template, newValues := templateOf(u.Arguments), change.newValues()
	_, lacking := known.fill(template)
	for _, reference := range lacking {
		if !strings.HasPrefix(reference, "result") {
			change.withdrawUndo("the value of $" + reference + " is unknown")
			return
		}
	}
	change.NoUndo, change.UndoTool = "", u.Tool
	change.Undo = func(result *Result) *Inverse {
		known := sources{"arguments": known["arguments"], "before": known["before"]}
		if result != nil {
			known["result"] = result.Value
		}
		arguments, lacking := known.fill(template)
		if lacking != nil {
			return nil
		}
		inverse := &Inverse{Tool: u.Tool, Arguments: arguments}
		if itself && u.Expect == nil {
			inverse.Expect = newValues
			return inverse
		}
		inverse.Expect = map[string]jsontext.Value{}
		for name, v := range u.Expect {
			if v, lacking := known.fill(v); lacking == nil {
				inverse.Expect[name] = v
			}
		}
		return inverse
	}
}
