package tool

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

// Look makes a preview read: it is logged, and goes through the catalogue, so
// the policy, validation and interceptors apply. tool is a tool's ID or name. An
// error means that the read is not allowed, is switched off, or failed.
type Look func(ctx context.Context, tool string, arguments jsontext.Value) (Result, error)

// through returns a wrapper of look, unless look is nil and so reads nothing.
func (look Look) through(wrapper Look) Look {
	if look == nil {
		return nil
	}
	return wrapper
}

// Change says what a write will do, for the person who approves it, and how to
// undo it. Its words come from the tool and its data, never from a model's prose.
type Change struct {
	// Summary says what kind of write it is, as in "Edit an issue".
	Summary string
	// Subject names the thing for a person, as in "#146 Cart total flickers".
	Subject string
	// Place says where the thing is, as in "repos/acme/shop", unless Subject does.
	Place string
	// Thing is the same for all writes to one thing, such as its path. It is
	// empty for a creation.
	Thing string
	// Fields are the fields that the write sets.
	Fields []FieldChange
	// Details are the other arguments that decide what the write does, such as a
	// commit's message. They are shown after the fields, and have no old values.
	Details []FieldChange
	// Current holds the thing's other fields as they are now, where it was read.
	// With it, [Inverse.Expect] can be checked for a write that sets no fields.
	Current map[string]jsontext.Value
	// Missing says that the thing does not exist: the read said 404 or 410.
	Missing bool
	// Version is the thing's strong ETag, for [Call.Version].
	Version string
	// Undo gives the call that reverses the write. It is nil if there is none. It
	// is called with nil before the write, when an edit's inverse is known already,
	// and with the successful result after it. It may return nil either time.
	Undo func(result *Result) *Inverse
	// UndoTool, if set, is the tool that Undo will name. A policy that withholds it
	// can then say so before the write.
	UndoTool string
	// NoUndo says why Undo is nil, or why it cannot be promised before the result is known.
	NoUndo string
}

// FieldChange is one field of a [Change]. A write that replaces a whole thing, as
// a PUT does, lists every writable field, with New nil for those it leaves out.
type FieldChange struct {
	// Name is the field's name in the API, and Title its name for people, if it has one.
	Name, Title string
	// Old is in the form in which the field is written, like New. It is nil if it
	// is unknown, and JSON null if the thing has none.
	Old, New jsontext.Value
	// OldLabel and NewLabel name what an id stands for, where that is known:
	// milestone 3 is "v2.0".
	OldLabel, NewLabel string
}

// Inverse is the call that reverses a write.
type Inverse struct {
	// Tool is a tool's ID or name.
	Tool      string
	Arguments jsontext.Value
	// Expect holds the values that the write left, by field name, from its reply
	// where that has them. Each compares with the field's Old, or with Current, in
	// the inverse's own [Change]. If one differs, somebody has changed it since.
	Expect map[string]jsontext.Value
}
