package form

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads the text that a model gave as a call's arguments and
// returns a compact JSON object. Blank text is an empty object. One whole object
// inside a Markdown fence or a JSON string is unwrapped. Nothing is ever
// completed or guessed; the error is worded for the model.
func Parse(text string) (jsontext.Value, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return jsontext.Value("{}"), nil
	}
	v := jsontext.Value(unfence(text))
	if v.Kind() == '"' {
		if inner, err := jsontext.AppendUnquote(nil, v); err == nil && jsontext.Value(inner).Kind() == '{' {
			v = inner
		}
	}
	err := v.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
	if err == nil && v.Kind() == '{' {
		return v, nil
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok || v.Kind() != '{':
		return nil, errors.New(`the arguments must be one JSON object, such as {"name":"value"}`)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the arguments were cut off before their end; send the whole JSON object, shorter if you can")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fmt.Errorf("the arguments give %s twice; give each key once", syntax.JSONPointer)
	}
	return nil, fmt.Errorf("the arguments are not valid JSON: %w (at byte %d); send one JSON object", syntax.Err, syntax.ByteOffset)
}

// unfence returns what is inside a closed Markdown code fence, or else text.
func unfence(text string) string {
	inner, opened := strings.CutPrefix(text, "```")
	inner, closed := strings.CutSuffix(inner, "```")
	if !opened || !closed {
		return text
	}
	return strings.TrimSpace(strings.TrimLeftFunc(inner, unicode.IsLetter))
}
