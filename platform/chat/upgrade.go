package chat

import (
	"bufio"
	"net"
	"net/http"
)

// bufferSize holds a usual frame. A longer one goes past the buffer.
const bufferSize = 512

// smallBuffers gives a connection small buffers in place of net/http's, which would be
// a third of all that an idle one holds.
type smallBuffers struct{ http.ResponseWriter }

func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered()+buffers.Writer.Buffered() > 0 {
		return conn, buffers, err
	}
	// They are replaced in place, since net/http points at them until the handler returns.
	*buffers.Reader, *buffers.Writer = *bufio.NewReaderSize(conn, bufferSize), *bufio.NewWriterSize(conn, bufferSize)
	return conn, buffers, nil
}
