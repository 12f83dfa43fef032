package jsonptr

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth bounds the nesting of JSON in an event, well within what a store can encode.
const maxDepth = 1000

// ErrTooDeep refuses a value for which [TooDeep] holds.
var ErrTooDeep = errors.New("the JSON is nested over 1,000 deep")

// TooDeep reports whether a value nests more than an event may.
func TooDeep(value jsontext.Value) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= maxDepth {
		return false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for d.StackDepth() <= maxDepth {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// Check returns a compact copy of an optional value, or why no event can hold it.
func Check(value jsontext.Value) (jsontext.Value, error) {
	if len(value) == 0 {
		return nil, nil
	}
	compact, err := jsontext.AppendFormat(nil, value, jsontext.AllowInvalidUTF8(true))
	if err == nil && TooDeep(compact) {
		err = ErrTooDeep
	}
	if err != nil {
		return nil, err
	}
	return compact, nil
}

// From returns a compact copy of value, or of its text if it is not JSON.
func From(value []byte) jsontext.Value {
	if len(value) == 0 {
		return nil
	}
	compact, copied, err := compact(value)
	if err != nil || TooDeep(compact) {
		return Quote(value)
	}
	if !copied {
		return compact.Clone()
	}
	return compact
}
