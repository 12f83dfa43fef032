package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/redact"
)

func httpTransport(e Endpoint) (transport sdk.Transport, release func()) {
	origin, _ := url.Parse(e.URL) // checked with the endpoint
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	client := &http.Client{Transport: &serverOnly{origin: origin, headers: e.Headers, next: next}, CheckRedirect: checkRedirect}
	if e.Type == "sse" {
		return &sdk.SSEClientTransport{Endpoint: e.URL, HTTPClient: client}, next.CloseIdleConnections
	}
	return &sdk.StreamableClientTransport{Endpoint: e.URL, HTTPClient: client, MaxEventSize: maxMessageSize}, next.CloseIdleConnections
}

// checkRedirect keeps a call at the address for which it was approved. Many
// servers add or drop the last slash.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	samePlace := strings.TrimSuffix(next.URL.Path, "/") == strings.TrimSuffix(first.URL.Path, "/") && next.URL.RawQuery == first.URL.RawQuery
	isCall := first.Method == http.MethodPost && first.Context().Value(callKey{}) != nil
	switch {
	case len(via) >= 10:
		return errors.New("it redirects without end")
	case isCall && (!samePlace || next.Method != first.Method):
		return fmt.Errorf("it redirects the call to %s; if that is right, configure it as the URL", redact.URL(next.URL.String()))
	}
	return nil
}

// serverOnly sends requests, with the endpoint's headers, to its origin and
// nowhere else. It notes whether a call may have been received.
type serverOnly struct {
	origin  *url.URL
	headers map[string]string
	next    http.RoundTripper
}

func (t *serverOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != t.origin.Scheme || !strings.EqualFold(req.URL.Host, t.origin.Host) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, fmt.Errorf("it points to another origin, %s://%s; if that is right, configure it as the URL", req.URL.Scheme, req.URL.Host)
	}
	ctx := req.Context()
	var written atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { written.Store(true) }}))
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	resp, err := t.next.RoundTrip(req)
	turnedAway := err == nil && resp.StatusCode >= 300 && resp.StatusCode < 500 &&
		resp.StatusCode != http.StatusSeeOther && resp.StatusCode != http.StatusFound // these two may follow an action
	if written.Load() && !turnedAway {
		markSent(ctx)
	}
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		return nil, errors.Join(errors.New(`HTTP 401 Unauthorized: give the server's credentials under "headers"`), resp.Body.Close())
	}
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"):
		resp.Body = &rewrittenBody{Closer: resp.Body, next: nextEvent(resp.Body)}
	default:
		resp.Body = &rewrittenBody{Closer: resp.Body, next: wholeMessage(resp.Body)}
	}
	return resp, nil
}

// rewrittenBody is a reply as the SDK reads it: each message is bounded, and has
// been through [withExactSchemas].
type rewrittenBody struct {
	io.Closer
	next   func() ([]byte, error) // the next piece, or the last with an error
	unread []byte
	err    error
}

func (b *rewrittenBody) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.unread, b.err = b.next()
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func wholeMessage(body io.Reader) func() ([]byte, error) {
	return func() ([]byte, error) {
		message, err := io.ReadAll(io.LimitReader(body, maxMessageSize+1))
		if len(message) > maxMessageSize {
			return nil, errMessageTooLarge
		}
		return withExactSchemas(message), cmp.Or(err, io.EOF)
	}
}

// nextEvent joins an event's lines of data, and passes its other lines on.
func nextEvent(body io.Reader) func() ([]byte, error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessageSize)
	return func() (event []byte, err error) {
		var data [][]byte
		size := 0
		for size <= maxMessageSize {
			if !lines.Scan() {
				err = cmp.Or(lines.Err(), io.EOF)
				break
			}
			line := lines.Bytes()
			if len(line) == 0 {
				break
			}
			size += len(line)
			if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				data = append(data, bytes.Clone(bytes.TrimSpace(rest)))
			} else {
				event = fmt.Appendf(event, "%s\n", line)
			}
		}
		switch {
		case size > maxMessageSize || errors.Is(err, bufio.ErrTooLong):
			return nil, errMessageTooLarge
		case err != nil && !errors.Is(err, io.EOF): // the event was cut off
			return nil, err
		case data != nil:
			event = fmt.Appendf(event, "data: %s\n", withExactSchemas(bytes.Join(data, []byte(" "))))
		}
		if err == nil {
			event = append(event, '\n')
		}
		return event, err
	}
}
