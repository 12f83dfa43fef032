// Package jsonptr reads and edits raw JSON by JSON Pointer (RFC 6901). Digits
// and the order of keys are kept, and the input is never changed.
package jsonptr

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Append returns pointer extended by one key or index.
func Append(pointer, token string) string {
	return string(jsontext.Pointer(pointer).AppendToken(token))
}

// Dotted writes a pointer as a.b.0, for a model. A small one may copy a pointer,
// slash and all, as the key.
func Dotted(pointer string) string {
	return strings.Join(slices.Collect(jsontext.Pointer(pointer).Tokens()), ".")
}

// Get returns the part of doc at pointer. It shares memory with doc.
func Get(doc jsontext.Value, pointer string) (jsontext.Value, bool) {
	if !jsontext.Pointer(pointer).IsValid() {
		return nil, false
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		var found jsontext.Value
		for key, v := range Children(doc) {
			if key == token {
				found = v
				break
			}
		}
		doc = found
	}
	return doc, len(doc) > 0
}

// Set returns doc with v at pointer. Parents that are missing or null become
// objects. In an array, "-" or the length appends.
func Set(doc jsontext.Value, pointer string, v jsontext.Value) (jsontext.Value, error) {
	if !jsontext.Pointer(pointer).IsValid() {
		return nil, fmt.Errorf("%q is not a JSON Pointer", pointer)
	}
	if !valid(v) || len(doc) > 0 && !valid(doc) {
		return nil, fmt.Errorf("cannot set %s: invalid JSON", pointer)
	}
	out, err := set(doc, slices.Collect(jsontext.Pointer(pointer).Tokens()), v)
	if err != nil {
		return nil, fmt.Errorf("cannot set %s: %w", pointer, err)
	}
	return out, nil
}

func valid(v jsontext.Value) bool { return v.IsValid(lenient) }

func set(doc jsontext.Value, path []string, v jsontext.Value) (jsontext.Value, error) {
	if len(path) == 0 {
		return v, nil
	}
	if len(doc) == 0 || doc.Kind() == 'n' {
		doc = jsontext.Value("{}")
	}
	if doc.Kind() != '{' && doc.Kind() != '[' {
		return nil, fmt.Errorf("the parent of %q is neither an object nor an array", path[0])
	}
	var err error
	found, length := false, 0
	out := Map(doc, func(key string, old jsontext.Value) (string, jsontext.Value) {
		length++
		if key == path[0] && err == nil {
			found = true
			old, err = set(old, path[1:], v)
		}
		return key, old
	})
	if found {
		return out, err
	}
	if doc.Kind() == '[' && path[0] != "-" && path[0] != strconv.Itoa(length) {
		return nil, fmt.Errorf("an array of %d items has no item %q", length, path[0])
	}
	child, _ := set(nil, path[1:], v) // new parents cannot be of the wrong kind
	doc = bytes.TrimSpace(doc)
	out = appendChild(bytes.Clone(doc[:len(doc)-1]), length == 0, path[0], child)
	return append(out, doc[len(doc)-1]), nil
}

// Delete returns doc without the part at pointer, or doc itself if there is no
// such part. The root cannot be deleted.
func Delete(doc jsontext.Value, pointer string) jsontext.Value {
	if pointer == "" || !jsontext.Pointer(pointer).IsValid() {
		return doc
	}
	return remove(doc, slices.Collect(jsontext.Pointer(pointer).Tokens()))
}

func remove(doc jsontext.Value, path []string) jsontext.Value {
	if len(path) == 0 {
		return nil
	}
	return Map(doc, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if key == path[0] {
			v = remove(v, path[1:])
		}
		return key, v
	})
}

// Map returns an object or array with each child replaced by what edit returns
// for it; a nil value removes the child. If nothing changes, or doc is of
// another kind, Map returns doc itself.
func Map(doc jsontext.Value, edit func(key string, v jsontext.Value) (string, jsontext.Value)) jsontext.Value {
	doc = bytes.TrimSpace(doc)
	var out jsontext.Value // stays nil until the first change
	end := 1               // of the last unchanged child
	for key, v := range Children(doc) {
		newKey, newValue := edit(key, v)
		if out == nil {
			if newKey == key && bytes.Equal(newValue, v) {
				end = cap(doc) - cap(v) + len(v)
				continue
			}
			out = append(make(jsontext.Value, 0, len(doc)), doc[:end]...)
		}
		if newValue != nil {
			out = appendChild(out, len(out) == 1, newKey, newValue)
		}
	}
	if out == nil {
		return doc
	}
	return append(out, doc[len(doc)-1])
}

// MapStrings returns doc with edit applied to every string in it, quotes and
// escapes included. An edit must change only what it would also change in the
// whole text, which is how the parts that need no visit are told.
func MapStrings(doc jsontext.Value, edit func([]byte) []byte) jsontext.Value {
	edited := edit(doc)
	if doc.Kind() == '"' || bytes.Equal(edited, doc) {
		return edited
	}
	return Map(doc, func(key string, v jsontext.Value) (string, jsontext.Value) {
		return string(edit([]byte(key))), MapStrings(v, edit)
	})
}

// appendChild adds a child to an object or array that is still open.
func appendChild(out jsontext.Value, first bool, key string, v jsontext.Value) jsontext.Value {
	if !first {
		out = append(out, ',')
	}
	if out[0] == '{' {
		out, _ = jsontext.AppendQuote(out, key) // invalid UTF-8 is replaced
		out = append(out, ':')
	}
	return append(out, v...)
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type scanner struct {
	jsontext.Decoder
	input bytes.Buffer // a decoder reads a bytes.Buffer in place
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Children yields the members of an object, or the items of an array with their
// indexes as keys. It yields nothing for other values and stops at invalid
// JSON. The values share memory with doc.
func Children(doc jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		kind := doc.Kind()
		if kind != '{' && kind != '[' {
			return
		}
		s := scanners.Get().(*scanner)
		defer func() {
			s.input = bytes.Buffer{}
			s.Reset(&s.input)
			scanners.Put(s)
		}()
		s.input = *bytes.NewBuffer(doc)
		s.Reset(&s.input, lenient)
		_, _ = s.ReadToken() // the opening bracket
		for i := 0; s.PeekKind() != '}' && s.PeekKind() != ']'; i++ {
			var key string
			if kind == '[' {
				key = strconv.Itoa(i)
			} else if name, err := s.ReadToken(); err == nil {
				key = name.String()
			}
			v, err := s.ReadValue()
			end := int(s.InputOffset())
			if err != nil || !yield(key, doc[end-len(v):end]) {
				return
			}
		}
	}
}
