// Package sse reads server-sent events.
package sse

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// ErrTooLarge means that one event exceeded the reader's limit.
var ErrTooLarge = errors.New("an event in the stream is too large")

// bufferSize is small because thousands of streams may be open at once.
const bufferSize = 1 << 10

// Event is a block with data. Its bytes are valid until the next call of Next.
type Event struct {
	Name, Data []byte
}

// Reader splits a stream into events without allocating for each.
type Reader struct {
	source io.Reader
	limit  int
	err    error

	buf     []byte
	next    int  // where the unread part of buf begins
	scanned int  // how many unread bytes are known to hold no line end
	afterCR bool // an LF that follows belongs to the previous line
	begun   bool

	name, data []byte
}

// NewReader returns a reader that refuses events of more than limit bytes.
func NewReader(source io.Reader, limit int) *Reader {
	return &Reader{source: source, limit: limit, buf: make([]byte, 0, bufferSize), data: make([]byte, 0, bufferSize/2)}
}

// Reset starts on another stream, and keeps the buffers unless they have grown large.
func (r *Reader) Reset(source io.Reader) {
	if cap(r.buf)+cap(r.data) > 16*bufferSize {
		*r = *NewReader(source, r.limit)
	}
	*r = Reader{source: source, limit: r.limit, buf: r.buf[:0], name: r.name, data: r.data}
}

// Next returns the next event that has data, or [io.EOF] at a clean end. Unlike
// a browser it delivers a last event that lacks its blank line, as servers often
// leave that out.
func (r *Reader) Next() (Event, error) {
	r.name, r.data = r.name[:0], r.data[:0]
	for {
		line, err := r.line()
		if err != nil && !errors.Is(err, io.EOF) {
			return Event{}, err
		}
		if len(line) == 0 {
			if data := bytes.TrimSpace(r.data); len(data) > 0 {
				return Event{Name: r.name, Data: data}, nil
			}
			if err != nil {
				return Event{}, err
			}
			r.name, r.data = r.name[:0], r.data[:0]
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if len(r.data)+len(value) > r.limit {
				return Event{}, ErrTooLarge
			}
			r.data = append(append(r.data, value...), '\n')
		case "event":
			r.name = append(r.name[:0], value...)
		// These two are not in the standard, but are how some model servers report a failure.
		case "error":
			r.name, r.data = append(r.name[:0], "error"...), append(r.data[:0], value...)
		case `{"error"`:
			r.name, r.data = append(r.name[:0], "error"...), append(r.data[:0], line...)
		}
	}
}

// line returns the next line without its end, which is CR, LF or both.
func (r *Reader) line() ([]byte, error) {
	for {
		if r.afterCR && r.next < len(r.buf) {
			r.afterCR = false
			if r.buf[r.next] == '\n' {
				r.next++
			}
		}
		unread := r.buf[r.next:]
		if i := lineEnd(unread[r.scanned:]); i >= 0 {
			end := r.scanned + i
			r.next, r.scanned, r.afterCR = r.next+end+1, 0, unread[end] == '\r'
			return r.withoutBOM(unread[:end]), nil
		}
		r.scanned = len(unread)
		switch {
		case len(unread) > r.limit+len("\uFEFFdata: "):
			return nil, ErrTooLarge
		case errors.Is(r.err, io.EOF) && len(unread) > 0:
			r.next, r.scanned = len(r.buf), 0
			return r.withoutBOM(unread), nil
		case r.err != nil:
			return nil, r.err
		}
		r.fill()
	}
}

// lineEnd searches a window at a time, so that a stream which uses only one of
// the two bytes is not scanned to its end for the other on every line.
func lineEnd(b []byte) int {
	for start := 0; start < len(b); start += bufferSize {
		window := b[start:min(start+bufferSize, len(b))]
		lf := bytes.IndexByte(window, '\n')
		if lf >= 0 {
			window = window[:lf]
		}
		if cr := bytes.IndexByte(window, '\r'); cr >= 0 {
			return start + cr
		}
		if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

func (r *Reader) withoutBOM(line []byte) []byte {
	if r.begun {
		return line
	}
	r.begun = true
	return bytes.TrimPrefix(line, []byte("\uFEFF"))
}

func (r *Reader) fill() {
	if r.next > 0 {
		r.buf, r.next = r.buf[:copy(r.buf, r.buf[r.next:])], 0
	}
	if len(r.buf) == cap(r.buf) {
		r.buf = slices.Grow(r.buf, len(r.buf))
	}
	var n int
	n, r.err = r.source.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
}
