package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonRules say what to mask in JSON. A path holds the keys above a value.
type jsonRules interface {
	hides(path []string, kind jsontext.Kind) bool
	hidesNumber(digits string) bool
	key(name string) string
	text(path []string, text string) string
}

func startsLikeJSON(data []byte) bool {
	kind := jsontext.Value(data).Kind()
	return kind == '{' || kind == '['
}

func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// rewriteJSON masks one JSON value or several in a row, and keeps every other
// byte as it is. It reports false if data is not JSON throughout.
func rewriteJSON(data []byte, path []string, rules jsonRules) ([]byte, bool) {
	w := rewriter{rules: rules, data: data, decoder: newDecoder(bytes.NewBuffer(data))}
	for w.decoder.PeekKind() != 0 {
		if w.value(slices.Clip(path), false) != nil {
			return nil, false
		}
	}
	if _, err := w.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, false
	}
	if w.out == nil {
		return data, true
	}
	return append(w.out, data[w.copied:]...), true
}

// rewriter is one pass over JSON. Out holds data[:copied] with its replacements.
type rewriter struct {
	rules      jsonRules
	decoder    *jsontext.Decoder
	data, out  []byte
	copied     int
	maskedKeys int
}

// replace puts a string in the place of the token that was just read.
func (w *rewriter) replace(token []byte, text string) {
	end := int(w.decoder.InputOffset())
	w.out = append(w.out, w.data[w.copied:end-len(token)]...)
	w.out, _ = jsontext.AppendQuote(w.out, text) // invalid UTF-8 is replaced
	w.copied = end
}

func unquote(token []byte) string {
	text, _ := jsontext.AppendUnquote(nil, token) // invalid UTF-8 is replaced
	return string(text)
}

func (w *rewriter) value(path []string, isMember bool) error {
	kind := w.decoder.PeekKind()
	hidden := isMember && w.rules.hides(path, kind)
	if !hidden && (kind == '{' || kind == '[') {
		return w.container(path, kind == '{')
	}
	token, err := w.decoder.ReadValue()
	switch {
	case err != nil:
		return err
	case hidden, kind == '0' && w.rules.hidesNumber(string(token)):
		w.replace(token, Mask)
	case kind == '"':
		text := unquote(token)
		if clean := w.rules.text(path, text); clean != text {
			w.replace(token, clean)
		}
	}
	return nil
}

func (w *rewriter) container(path []string, isObject bool) error {
	if _, err := w.decoder.ReadToken(); err != nil {
		return err
	}
	if isObject {
		path = append(path, "")
	}
	for w.decoder.PeekKind() != '}' && w.decoder.PeekKind() != ']' {
		if isObject {
			token, err := w.decoder.ReadValue()
			if err != nil {
				return err
			}
			path[len(path)-1] = w.key(token)
		}
		if err := w.value(path, isObject); err != nil {
			return err
		}
	}
	_, err := w.decoder.ReadToken()
	return err
}

// key masks a key and returns what it was. Masked keys are numbered from the
// second on, since an object may not repeat one.
func (w *rewriter) key(token []byte) string {
	name := unquote(token)
	clean := w.rules.key(name)
	if clean == name {
		return name
	}
	w.maskedKeys++
	if w.maskedKeys > 1 {
		clean += " " + strconv.Itoa(w.maskedKeys)
	}
	w.replace(token, clean)
	return name
}
