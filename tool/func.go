package tool

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/shape"
)

// New makes a tool from a function that changes something, so each call waits
// for approval. In is a struct or a map, described by [schema.For]; a person
// fills its [File] and [Secret] fields. Out is encoded as by encoding/json,
// except that a [File] becomes an artifact and a [Result] is taken as it is.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) *Tool {
	return &Tool{
		Name:        name,
		Description: description,
		Schema:      sync.OnceValues(argumentSchema[In]),
		Returns:     resultShape[Out],
		// Decoding null leaves a struct's field as it was.
		NullIsAbsent: true,
		Run: func(ctx context.Context, call Call) (Result, error) {
			var in In
			if err := decodeArguments(call, &in); err != nil {
				return Result{}, err
			}
			out, err := fn(context.WithValue(ctx, callKey{}, call), in)
			if err != nil {
				return Result{}, err
			}
			return resultOf(out), nil
		},
	}
}

// Read is like [New] for a function that changes nothing. It runs without approval.
func Read[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) *Tool {
	t := New(name, description, fn)
	t.ReadOnly = true
	return t
}

type callKey struct{}

// CallFrom returns the call that a function given to [New] or [Read] is serving.
func CallFrom(ctx context.Context) (Call, bool) {
	call, ok := ctx.Value(callKey{}).(Call)
	return call, ok
}

// File is an argument that a person fills with a file, or a result that becomes
// an artifact.
type File struct {
	Name      string
	MediaType string
	Data      []byte
}

// JSONSchema implements [schema.Describer].
func (File) JSONSchema() jsontext.Value { return jsontext.Value(`{"type":"string","format":"binary"}`) }

// Secret is an argument that a person fills and that neither the model nor the
// log sees.
type Secret string

// JSONSchema implements [schema.Describer].
func (Secret) JSONSchema() jsontext.Value {
	return jsontext.Value(`{"type":"string","format":"password"}`)
}

// String hides the secret from formatted text. Convert it to a string to use it.
func (Secret) String() string { return redact.Mask }

// Format hides the secret from every verb, %#v included.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(redact.Mask)) }

// MarshalText hides the secret from a result that repeats the arguments.
func (Secret) MarshalText() ([]byte, error) { return []byte(redact.Mask), nil }

func argumentSchema[In any]() (jsontext.Value, error) {
	t := reflect.TypeFor[In]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Map && t != reflect.TypeFor[jsontext.Value]() {
		return nil, fmt.Errorf("the arguments are of type %v: use a struct or a map", t)
	}
	raw, err := schema.For[In]()
	if err != nil {
		return nil, err
	}
	return schema.Flatten(raw), nil
}

func resultShape[Out any]() string {
	switch any(*new(Out)).(type) {
	case Result, File:
		return ""
	}
	raw, err := schema.For[Out]()
	if err != nil {
		return "" // The model learns it from the first result.
	}
	return shape.OfSchema(raw)
}

// exactNumbers keeps a number that is decoded into an interface out of float64.
var exactNumbers = sync.OnceValue(func() *json.Unmarshalers {
	return json.JoinUnmarshalers(json.UnmarshalFromFunc(readNumber[any]), json.UnmarshalFromFunc(readNumber[stdjson.Number]))
})

func readNumber[T any](d *jsontext.Decoder, v *T) error {
	if d.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	digits, err := d.ReadValue()
	*v = any(stdjson.Number(digits)).(T)
	return err
}

func decodeArguments(call Call, into any) error {
	if len(call.Arguments) == 0 {
		return nil
	}
	unmarshalers := exactNumbers()
	if len(call.Files) > 0 {
		unmarshalers = json.JoinUnmarshalers(unmarshalers, json.UnmarshalFunc(func(raw []byte, f *File) error {
			key, _ := jsontext.AppendUnquote(nil, raw)
			a, ok := call.Files[string(key)]
			if !ok {
				return fmt.Errorf("no file was given for %s", raw)
			}
			*f = File{Name: a.Name, MediaType: a.MediaType, Data: a.Data}
			return nil
		}))
	}
	if err := json.Unmarshal(call.Arguments, into, jsonv1.DefaultOptionsV1(), json.WithUnmarshalers(unmarshalers)); err != nil {
		return fmt.Errorf("the arguments do not fit: %w", err)
	}
	return nil
}

// resultOf cannot fail, because the function's effect has already happened.
func resultOf(out any) Result {
	switch out := out.(type) {
	case Result:
		return out
	case jsontext.Value:
		if out.IsValid(jsontext.AllowDuplicateNames(true)) {
			return Result{Value: out}
		}
	case File:
		file := event.Attachment{Name: out.Name, MediaType: out.MediaType, Size: int64(len(out.Data)), Data: out.Data}
		return Result{Value: jsontext.Value("null"), Files: []event.Attachment{file}}
	}
	var text bytes.Buffer
	encoder := stdjson.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return Result{Value: jsontext.Value("null"), Note: "The call succeeded, but its result cannot be shown: " + err.Error()}
	}
	result := Result{Value: bytes.TrimSpace(text.Bytes())}
	// The encoder writes this escape only for a bad byte, and passes raw JSON on unchecked.
	if !utf8.Valid(result.Value) || bytes.Contains(bytes.ReplaceAll(result.Value, []byte(`\\`), nil), []byte(`\ufffd`)) {
		result.Value = bytes.ToValidUTF8(result.Value, []byte("\ufffd"))
		result.Note = "Some bytes of the result are not UTF-8, and are shown as \ufffd."
	}
	return result
}
