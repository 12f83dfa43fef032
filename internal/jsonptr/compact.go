package jsonptr

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Compact returns a value without spaces or needless escapes, in valid UTF-8. A large
// one that is so already is not copied.
func Compact(value []byte) (jsontext.Value, error) {
	compact, _, err := compact(value)
	return compact, err
}

func compact(value []byte) (_ jsontext.Value, copied bool, err error) {
	const large = 1 << 20
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	if len(value) < large {
		value, err = jsontext.AppendFormat(make([]byte, 0, len(value)), value, lenient...)
		return value, true, err
	}
	if !jsontext.Value(value).IsValid(lenient...) {
		_, err = jsontext.AppendFormat(nil, value, lenient...)
		return nil, false, err
	}
	if isCompact(value) {
		return value, false, nil
	}
	// AppendFormat would grow a buffer of its own step by step, and then copy it.
	out := bytes.NewBuffer(make([]byte, 0, len(value)+len(value)/2)) // with less to spare, the encoder doubles it
	err = jsontext.NewEncoder(out, lenient...).WriteValue(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), true, err
}

// isCompact takes valid JSON.
func isCompact(value []byte) bool {
	inString := false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			if i++; value[i] == 'u' || value[i] == '/' {
				return false
			}
		case c <= ' ' && !inString:
			return false
		}
	}
	return utf8.Valid(value)
}
