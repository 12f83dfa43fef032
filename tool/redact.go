package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// redactTool changes t so that the named fields are masked in all that it gives back.
func redactTool(t *Tool, names Patterns) {
	fields := redact.NewFields(names...)
	run, describe := t.Run, t.Change
	t.Run = func(ctx context.Context, call Call) (Result, error) {
		result, err := run(ctx, call)
		return redactResult(fields, result), redactError(fields, err)
	}
	if describe == nil {
		return
	}
	t.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
		// The read may have other rules than the write.
		change, err := describe(ctx, call, look.through(func(ctx context.Context, tool string, arguments jsontext.Value) (Result, error) {
			result, err := look(ctx, tool, arguments)
			return redactResult(fields, result), err
		}))
		// A change has lost the parents by which a name such as card.number picks a
		// field, so what is hidden in the arguments is also hidden by its value.
		hidden := maskedValues(call.Arguments, fields.JSON(call.Arguments))
		secrets := redact.New(hidden...)
		change.mask(secrets.String, func(name string, v jsontext.Value) jsontext.Value {
			if slices.Contains(hidden, jsonptr.Text(v)) {
				return jsonptr.Quote(redact.Mask)
			}
			return secrets.JSON(redactField(fields, name, v))
		})
		return change, redactError(fields, err)
	}
}

func redactResult(fields redact.Fields, result Result) Result {
	result.Value = fields.JSON(result.Value)
	result.Note = fields.String(result.Note)
	result.Header = maskHeader(result.Header, fields.String)
	result.Sources = slices.Clone(result.Sources)
	for i, source := range result.Sources {
		result.Sources[i] = fields.String(source)
	}
	result.Files = slices.Clone(result.Files)
	for i, file := range result.Files {
		result.Files[i] = fields.File(file)
	}
	return result
}

func maskHeader(header map[string]string, mask func(string) string) map[string]string {
	header = maps.Clone(header)
	for name, value := range header {
		header[name] = mask(value)
	}
	return header
}

// redactField masks the value of a field that has a dotted name.
func redactField(fields redact.Fields, name string, v jsontext.Value) jsontext.Value {
	var pointer string
	for key := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' }) {
		pointer = jsonptr.Append(pointer, key)
	}
	placed, _ := jsonptr.Set(nil, pointer, v)
	if masked, ok := jsonptr.Get(fields.JSON(placed), pointer); ok {
		return masked
	}
	return jsonptr.Quote(redact.Mask) // A parent was masked.
}

// maskedValues lists the plain values of v that masked no longer has.
func maskedValues(v, masked jsontext.Value) (values []string) {
	if bytes.Equal(v, masked) {
		return nil
	}
	if v.Kind() == '"' || v.Kind() == '0' {
		return []string{jsonptr.Text(v)}
	}
	for key, child := range jsonptr.Children(v) {
		other, _ := jsonptr.Get(masked, jsonptr.Append("", key))
		values = append(values, maskedValues(child, other)...)
	}
	return values
}

// mask hides values in all that a change shows or stores. An inverse that holds
// one is withdrawn, since it would be logged. value is told a field's dotted name.
func (c *Change) mask(text func(string) string, value func(name string, v jsontext.Value) jsontext.Value) {
	c.Subject, c.Place = text(c.Subject), text(c.Place)
	c.Fields, c.Details, c.Current = slices.Clone(c.Fields), slices.Clone(c.Details), maps.Clone(c.Current)
	if text(c.Thing) != c.Thing {
		c.Thing = fmt.Sprintf("%x", sha256.Sum256([]byte(c.Thing)))
	}
	hide := func(name string, v jsontext.Value, label string) (jsontext.Value, string) {
		if v == nil {
			return nil, ""
		}
		if masked := value(name, v); isMasked(masked) {
			return masked, ""
		}
		return v, text(label)
	}
	for i := range c.Fields {
		f := &c.Fields[i]
		f.Old, f.OldLabel = hide(f.Name, f.Old, f.OldLabel)
		f.New, f.NewLabel = hide(f.Name, f.New, f.NewLabel)
	}
	for i, f := range c.Details {
		c.Details[i].New, c.Details[i].NewLabel = hide(f.Name, f.New, f.NewLabel)
	}
	for name, v := range c.Current {
		c.Current[name], _ = hide(name, v, "")
	}
	c.editUndo("a value that the undo needs is masked", func(inverse Inverse) *Inverse {
		if isMasked(value("", inverse.Arguments)) {
			return nil
		}
		inverse.Expect = maps.Clone(inverse.Expect)
		maps.DeleteFunc(inverse.Expect, func(name string, v jsontext.Value) bool { return isMasked(value(name, v)) })
		return &inverse
	})
}

func redactError(fields redact.Fields, err error) error {
	if err == nil {
		return nil
	}
	if q, asks := errors.AsType[*Question](err); asks {
		return &Question{Message: fields.String(q.Message), Schema: q.Schema, State: q.State}
	}
	if message := fields.String(err.Error()); message != err.Error() {
		return redactedError{message, err}
	}
	return err
}

// redactedError answers errors.Is like its cause, but does not hand it out.
type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string        { return e.message }
func (e redactedError) Is(target error) bool { return errors.Is(e.cause, target) }
