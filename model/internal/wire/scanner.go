package wire

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Scanner walks a JSON value without allocating. It forgives what servers get
// wrong: a value of an unexpected type reads as empty. Values that the caller
// does not read are skipped.
type Scanner struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
	data    []byte
	scratch []byte
	err     error
	halves  halves
}

// Reset starts on another value.
func (s *Scanner) Reset(data []byte) {
	s.source, s.data, s.err = *bytes.NewBuffer(data), data, nil
	s.decoder.Reset(&s.source, lenient)
	s.halves.advance()
}

// Err returns the first syntax error.
func (s *Scanner) Err() error { return s.err }

// Rest returns what follows the values read so far.
func (s *Scanner) Rest() []byte { return bytes.TrimSpace(s.data[s.decoder.InputOffset():]) }

// Kind returns the kind of the next value, or zero after an error.
func (s *Scanner) Kind() jsontext.Kind {
	if s.err != nil {
		return 0
	}
	return s.decoder.PeekKind()
}

// Raw reads the next value as a slice of the input. Null reads as nil.
func (s *Scanner) Raw() jsontext.Value {
	if s.err != nil {
		return nil
	}
	var value jsontext.Value
	value, s.err = s.decoder.ReadValue()
	if s.err != nil || value[0] == 'n' {
		return nil
	}
	end := int(s.decoder.InputOffset())
	return s.data[end-len(value) : end : end]
}

// Bytes reads a string. The result is valid until the next one is read.
func (s *Scanner) Bytes() []byte { return s.Unquote(s.Raw()) }

// Unquote is [Scanner.Bytes] for a value that was read with [Scanner.Raw].
func (s *Scanner) Unquote(value jsontext.Value) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	return s.unquote(s.halves.join(value))
}

func (s *Scanner) unquote(value []byte) []byte {
	s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], value) // invalid UTF-8 becomes U+FFFD
	return s.scratch
}

// Text reads a string.
func (s *Scanner) Text() string { return string(s.Bytes()) }

// Int reads a whole number, even a quoted one, or else returns otherwise.
func (s *Scanner) Int(otherwise int) int {
	value := s.Raw()
	if value == nil {
		return otherwise
	}
	n, err := strconv.Atoi(string(bytes.Trim(value, `"`)))
	if err != nil {
		return otherwise
	}
	return n
}

// Members yields the names of an object, each with the scanner at its value.
// The loop must run to its end.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for open := s.enter('{'); open && s.more('}'); {
			name := s.Raw()
			if s.err != nil {
				return
			}
			start := s.decoder.InputOffset()
			if !yield(name[1 : len(name)-1]) {
				return
			}
			s.skipIfAt(start)
		}
	}
}

// Items yields the indexes of an array, each with the scanner at its value.
// The loop must run to its end.
func (s *Scanner) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, open := 0, s.enter('['); open && s.more(']'); i++ {
			start := s.decoder.InputOffset()
			if !yield(i) {
				return
			}
			s.skipIfAt(start)
		}
	}
}

func (s *Scanner) enter(kind jsontext.Kind) bool {
	if s.Kind() != kind {
		s.Raw()
		return false
	}
	_, s.err = s.decoder.ReadToken()
	return true
}

func (s *Scanner) more(end jsontext.Kind) bool {
	if s.Kind() != end {
		return s.err == nil
	}
	_, s.err = s.decoder.ReadToken()
	return false
}

// skipIfAt skips the value at an offset, unless the caller has read it.
func (s *Scanner) skipIfAt(offset int64) {
	if s.err == nil && s.decoder.InputOffset() == offset {
		_, s.err = s.decoder.ReadValue()
	}
}
