package server

import (
	"bytes"
	"io"
)

// A formBuffer holds the parts of a form one after another, so that a large upload
// is in memory once. A buffer that grows as the bytes arrive takes twice as much.
type formBuffer struct {
	// declared is the length of the request, or -1 if it gave none.
	declared int64
	bytes    bytes.Buffer
}

// believedAfter is how many times what has arrived a declared length may be.
// A client that sends nothing is given no memory.
const believedAfter = 32

// read returns the whole of a part.
func (f *formBuffer) read(part io.Reader) ([]byte, error) {
	if f.declared < 0 {
		return io.ReadAll(part)
	}
	start, enough := f.bytes.Len(), f.declared/believedAfter
	_, err := f.bytes.ReadFrom(io.LimitReader(part, enough-int64(start)))
	if err == nil && int64(f.bytes.Len()) >= enough {
		left := max(0, int(f.declared)-f.bytes.Len()) // middleware may have unpacked the body
		f.bytes.Grow(left + bytes.MinRead)
		_, err = f.bytes.ReadFrom(part)
	}
	end := f.bytes.Len()
	return f.bytes.Bytes()[start:end:end], err
}
