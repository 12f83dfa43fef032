// Package textfile reads text as people save it: UTF-8, with or without a byte
// order mark, or UTF-16 with one. Only [Convert] takes other encodings, since it
// can say when it had to guess.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge reports input past a size limit.
var ErrTooLarge = errors.New("too large")

var mark = []byte("\ufeff")

// NewReader returns r as UTF-8 without a byte order mark. Reading fails at
// bytes that are not text.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// decoder checks after decoding, since what follows a UTF-8 mark passes unchecked.
func decoder() transform.Transformer {
	return transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
}

// Decode returns data as UTF-8 without a byte order mark. Clean UTF-8 is not copied.
func Decode(data []byte) ([]byte, error) {
	if utf8.Valid(data) {
		return bytes.TrimPrefix(data, mark), nil
	}
	text, _, err := transform.Bytes(decoder(), data)
	bad := len(text)
	if err == nil { // it was UTF-16, whose decoder replaces what it cannot read
		bad = bytes.IndexRune(text, utf8.RuneError)
	}
	if bad >= 0 {
		return nil, notText(text, bad)
	}
	return text, nil
}

func notText(text []byte, offset int) error {
	line, _ := Position(text, offset)
	return fmt.Errorf("line %d is not valid UTF-8 text: save the file as UTF-8", line)
}

// Convert returns data as UTF-8, reading it as a browser would: by its byte order
// mark, else by the charset in contentType. If the text may be wrong, doubt says why.
func Convert(data []byte, contentType string) (text []byte, doubt string) {
	from, name, certain := charset.DetermineEncoding(data, contentType)
	if utf8.Valid(data) && (!certain || name == "utf-8") { // the library looks only at the start
		return bytes.TrimPrefix(data, mark), ""
	}
	if name == "utf-8" && contentType != "" { // a label that comes from a file's extension says nothing
		return Convert(data, "")
	}
	text, _ = from.NewDecoder().Bytes(data) // decoders replace what they cannot read
	switch {
	case bytes.ContainsRune(text, utf8.RuneError):
		doubt = "some of its bytes are not " + name + " and were replaced by U+FFFD"
	case !certain:
		doubt = "it is not UTF-8 and was read as " + name + ", so letters outside ASCII may be wrong"
	}
	return bytes.ToValidUTF8(bytes.TrimPrefix(text, mark), []byte("\ufffd")), doubt
}

// Read returns the decoded text of a file of at most limit bytes. Its errors
// name the file.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := ReadAll(f, limit)
	if err == nil {
		data, err = Decode(data)
	}
	if i := bytes.IndexByte(data, 0); i >= 0 { // as in UTF-16 without a mark
		data, err = nil, notText(data, i)
	}
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

// ReadAll returns the bytes of r, undecoded, or [ErrTooLarge] as soon as there
// are more than limit.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	read := io.ReadAll
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil {
			if info.Size() > limit {
				return nil, tooLarge(limit)
			}
			read = func(r io.Reader) ([]byte, error) {
				buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
				_, err := buf.ReadFrom(r)
				return buf.Bytes(), err
			}
		}
	}
	data, err := read(io.LimitReader(r, max(limit, limit+1)))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, nil
}

func tooLarge(limit int64) error { return fmt.Errorf("%w: the limit is %s", ErrTooLarge, Size(limit)) }

// Size writes a limit exactly, in MiB where it can.
func Size(limit int64) string {
	if limit%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", limit>>20)
	}
	return fmt.Sprintf("%d bytes", limit)
}

// Position returns the line and column of a byte offset in text, both from 1.
// Columns count characters.
func Position(text []byte, offset int) (line, column int) {
	before := text[:min(max(offset, 0), len(text))]
	start := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[start:]) + 1
}
