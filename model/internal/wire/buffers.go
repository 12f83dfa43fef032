package wire

import (
	"bufio"
	"io"
	"sync"

	"github.com/errand/errand/internal/sse"
)

// buffers are what reading one response needs, and the next can use again.
type buffers struct {
	body    *bufio.Reader // only for peeking: larger reads pass through
	events  *sse.Reader
	scanner Scanner
}

var spareBuffers = sync.Pool{New: func() any {
	return &buffers{body: bufio.NewReaderSize(nil, 16), events: sse.NewReader(nil, MaxReply)}
}}

func takeBuffers() *buffers { return spareBuffers.Get().(*buffers) }

func (b *buffers) readFrom(source io.Reader) {
	b.body.Reset(source)
	b.events.Reset(b.body)
}

func (b *buffers) release() {
	const worthKeeping = 16 << 10
	if cap(b.scanner.scratch) > worthKeeping {
		return
	}
	b.body.Reset(nil)
	b.events.Reset(nil)
	b.scanner.Reset(nil)
	b.scanner.halves = halves{}
	spareBuffers.Put(b)
}
