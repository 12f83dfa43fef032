package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// WithChange gives a tool from [New] a [Tool.Change], and returns the tool. In is
// the type of its arguments. describe must change nothing: it runs before the
// call is approved, and again just before it is made.
//
// If the undo is a call of the tool itself, it expects each field's new value.
// An undo that would hold a [Secret] is dropped.
func WithChange[In any](t *Tool, describe func(context.Context, In, Look) (Change, error)) *Tool {
	t.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
		var in In
		if err := decodeArguments(call, &in); err != nil {
			return Change{}, err
		}
		change, err := describe(context.WithValue(ctx, callKey{}, call), in, look)
		change.editUndo("an old value is masked", func(inverse Inverse) *Inverse {
			if isMasked(inverse.Arguments) {
				return nil
			}
			if inverse.Expect == nil && (inverse.Tool == t.Name || inverse.Tool == t.ID) {
				inverse.Expect = change.newValues()
			}
			return &inverse
		})
		return change, err
	}
	return t
}

// Edit returns the change of one field. The values are encoded as by encoding/json.
func Edit(name string, before, after any) FieldChange {
	return FieldChange{Name: name, Old: resultOf(before).Value, New: resultOf(after).Value}
}

// UndoBy returns a [Change.Undo] that calls a tool with arguments that are known already.
func UndoBy(tool string, arguments any) func(*Result) *Inverse {
	encoded := resultOf(arguments).Value
	return func(*Result) *Inverse { return &Inverse{Tool: tool, Arguments: encoded} }
}

// UndoFrom returns a [Change.Undo] whose arguments come from the write's result,
// as the id of a new thing does.
func UndoFrom[Out, In any](tool string, arguments func(Out) In) func(*Result) *Inverse {
	return func(result *Result) *Inverse {
		var out Out
		if result == nil || len(result.Value) == 0 || result.Value.Kind() == 'n' ||
			decodeArguments(Call{Arguments: result.Value}, &out) != nil {
			return nil
		}
		return &Inverse{Tool: tool, Arguments: resultOf(arguments(out)).Value}
	}
}

// LookUp reads through look with Go values for the arguments and the result.
func LookUp[Out any](ctx context.Context, look Look, tool string, arguments any) (out Out, err error) {
	if look == nil {
		return out, errors.New("preview reads are switched off")
	}
	result, err := look(ctx, tool, resultOf(arguments).Value)
	switch {
	case err != nil:
		return out, err
	case result.Failed:
		return out, fmt.Errorf("%s failed: %s", tool, result.Note)
	}
	err = decodeArguments(Call{Arguments: result.Value}, &out)
	return out, err
}

func isMasked(v jsontext.Value) bool { return bytes.Contains(v, []byte(redact.Mask)) }

// newValues returns what the write sets the fields to whose old values can be read.
func (c Change) newValues() map[string]jsontext.Value {
	values := map[string]jsontext.Value{}
	for _, f := range c.Fields {
		if f.Old != nil && f.New != nil && !isMasked(f.New) {
			values[f.Name] = f.New
		}
	}
	return values
}

// editUndo passes each inverse through edit, which returns nil to refuse it. An
// inverse that is refused before the write is not promised, for the reason given.
func (c *Change) editUndo(why string, edit func(Inverse) *Inverse) {
	undo := c.Undo
	if undo == nil {
		return
	}
	if known := undo(nil); known != nil && edit(*known) == nil {
		c.withdrawUndo(why)
		return
	}
	c.Undo = func(result *Result) *Inverse {
		if inverse := undo(result); inverse != nil {
			return edit(*inverse)
		}
		return nil
	}
}

func (c *Change) withdrawUndo(why string) { c.Undo, c.UndoTool, c.NoUndo = nil, "", why }

// argumentFields lists a call's arguments as fields, for a tool that says nothing itself.
func argumentFields(call Call) (fields []FieldChange) {
	for name, v := range jsonptr.Children(call.Arguments) {
		f := FieldChange{Name: name, New: v}
		if call.Before != nil && !call.Before.Failed {
			f.Old, _ = jsonptr.Get(call.Before.Value, jsonptr.Append("", name))
		}
		fields = append(fields, f)
	}
	return fields
}
