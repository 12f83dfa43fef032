package jsonptr

import (
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Text returns a JSON string's text, and any other value as it is written.
func Text(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else holds the bytes, and they may be very many
	}
	return string(value)
}

// Quote returns text as a JSON string. Invalid UTF-8 is replaced.
func Quote[Text ~string | ~[]byte](text Text) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/4+2), text) // with room for escapes
	return quoted
}
