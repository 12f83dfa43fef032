package wire

import (
	"bufio"
	"io"
	"sync"

	"github.com/errand/errand/internal/sse"
)

// buffers are what reading one response needs, and the next can use again.
type buffers struct {
	body     *bufio.Reader // only for peeking: larger reads pass through
	events   *sse.Reader
	scanner  Scanner
	preamble []byte // how the last event began, with members of no interest
	frame    frame
}

var spareBuffers = sync.Pool{New: func() any {
	return &buffers{body: bufio.NewReaderSize(nil, 16), events: sse.NewReader(nil, MaxReply)}
}}

func takeBuffers(source io.Reader) *buffers {
	b := spareBuffers.Get().(*buffers)
	b.body.Reset(source)
	b.events.Reset(b.body)
	return b
}

func (b *buffers) release() {
	const worthKeeping = 16 << 10
	if cap(b.preamble)+cap(b.frame.before)+cap(b.frame.after)+cap(b.scanner.scratch) > worthKeeping {
		return
	}
	b.body.Reset(nil)
	b.events.Reset(nil)
	b.scanner.Reset(nil)
	b.scanner.halves, b.preamble, b.frame.write = halves{}, b.preamble[:0], nil
	spareBuffers.Put(b)
}
