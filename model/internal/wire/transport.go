package wire

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// sharedTransport keeps a connection for each of many concurrent sessions, where
// the standard one keeps two for a host.
var sharedTransport = sync.OnceValue(func() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	t := standard.Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, 2048
	t.WriteBufferSize = 1 << 10 // thousands may be open, and only headers pass through it
	// Without pings, a retry would be sent down the same dead HTTP/2 connection.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	if dial := t.DialContext; dial != nil {
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return gatheringConn{conn}, nil
		}
	}
	return t
})

// pieces is the unread part of a request's body.
type pieces struct{ net.Buffers }

func (*pieces) Close() error { return nil }

func (p *pieces) size() (n int64) {
	for _, piece := range p.Buffers {
		n += int64(len(piece))
	}
	return n
}

// A gatheringConn sends a body's pieces from where they lie, in one system call.
// Otherwise net/http copies a long history through a new buffer for each request.
type gatheringConn struct{ net.Conn }

func (c gatheringConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*pieces); ok && body.size() == limited.N {
			return body.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
