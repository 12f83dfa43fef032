package jsonptr

import (
	"bytes"
	"io"
	"math/big"

	"github.com/go-json-experiment/json/jsontext"
)

// Equal reports whether a and b are the same value, apart from white space,
// escapes, the order of members and the spelling of numbers. What is not JSON
// equals only the same bytes.
func Equal(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if a.Kind() != b.Kind() {
		return false
	}
	x, y := inOrder(a), inOrder(b)
	if x == nil || y == nil {
		return false
	}
	for {
		s, err := x.ReadToken()
		t, _ := y.ReadToken() // both are whole values, so they end together
		if err != nil {
			return err == io.EOF //nolint:errorlint // a decoder returns it bare
		}
		if !sameToken(s, t) {
			return false
		}
	}
}

func inOrder(value jsontext.Value) *jsontext.Decoder {
	duplicates := jsontext.AllowDuplicateNames(true)
	sorted, err := jsontext.AppendFormat(nil, value, jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true), duplicates)
	if err != nil {
		return nil
	}
	return jsontext.NewDecoder(bytes.NewBuffer(sorted), duplicates)
}

func sameToken(s, t jsontext.Token) bool {
	if s.Kind() != t.Kind() {
		return false
	}
	a, b := s.String(), t.String()
	if a == b || s.Kind() != '0' {
		return a == b
	}
	x, y := Number(jsontext.Value(a)), Number(jsontext.Value(b))
	return x != nil && y != nil && x.Cmp(y) == 0
}

// Number returns nil for what is not a number, or is too long to hold exactly.
func Number(value jsontext.Value) *big.Float {
	const digits, bits = 100, 512
	if len(value) > digits || value.Kind() != '0' || !value.IsValid() {
		return nil
	}
	n, _, _ := big.ParseFloat(string(value), 10, bits, big.ToNearestEven)
	return n
}
