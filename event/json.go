package event

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Text from models and APIs is kept even when it is not well formed.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// Marshal returns e as one line of JSON: an object whose first member is "name".
func Marshal(e Event) ([]byte, error) { return Append(nil, e) }

// Append appends the JSON of e to dst.
func Append(dst []byte, e Event) ([]byte, error) {
	dst, _ = jsontext.AppendQuote(append(dst, `{"name":`...), e.Name()) // it fails only after replacing invalid UTF-8
	out := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(out, e, lenient); err != nil {
		return nil, fmt.Errorf("encode %s event: %w", e.Name(), err)
	}
	line := out.Bytes()
	line[len(dst)] = ',' // the fields' opening brace
	return line, nil
}

var types = func() map[string]reflect.Type {
	byName := map[string]reflect.Type{}
	for _, e := range All() {
		byName[e.Name()] = reflect.TypeOf(e)
	}
	return byName
}()

// Unmarshal reads one event. A name that this version does not know gives [Unknown].
func Unmarshal(data []byte) (Event, error) {
	name, err := nameOf(data)
	if err != nil {
		return nil, fmt.Errorf("read event: %w", err)
	}
	t, known := types[name]
	switch family, _, _ := strings.Cut(name, "."); {
	case family == "github" || family == "gitlab":
		t = reflect.TypeFor[Webhook]()
	case family == "signal":
		t = reflect.TypeFor[Signal]()
	case !known || name == ".":
		return unmarshalUnknown(name, data)
	}
	target := reflect.New(t)
	if err := json.Unmarshal(data, target.Interface(), lenient); err != nil {
		return nil, fmt.Errorf("read %s event: %w", name, err)
	}
	e, _ := reflect.TypeAssert[Event](target.Elem())
	return withName(e, name), nil
}

// withName fills in what a writer left out because the name already says it.
func withName(e Event, name string) Event {
	family, rest, _ := strings.Cut(name, ".")
	switch e := e.(type) {
	case Signal:
		e.Topic = rest
		return e
	case Webhook:
		e.Platform = family
		if e.Name() != name {
			e.Category = rest
		}
		return e
	default:
		return e
	}
}

func unmarshalUnknown(name string, data []byte) (Event, error) {
	var named struct {
		Name string `json:"name"`
		Unknown
	}
	if err := json.Unmarshal(data, &named, lenient); err != nil {
		return nil, fmt.Errorf("read %s event: %w", name, err)
	}
	named.Kind = name
	return named.Unknown, nil
}

func nameOf(data []byte) (string, error) {
	// What Append wrote needs no second pass over a large event.
	if rest, ok := bytes.CutPrefix(data, []byte(`{"name":"`)); ok {
		if name, _, ok := bytes.Cut(rest, []byte(`"`)); ok && len(name) > 0 && !bytes.ContainsRune(name, '\\') {
			return string(name), nil
		}
	}
	var named struct {
		Name string `json:"name"`
	}
	if err := json.Unmarshal(data, &named, lenient); err != nil {
		return "", err
	}
	if named.Name == "" {
		return "", errors.New(`the object has no "name"`)
	}
	return named.Name, nil
}
