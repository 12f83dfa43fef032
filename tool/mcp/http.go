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

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

func (r *remote) httpTransport(s *session) (transport sdk.Transport, release func()) {
	address, older := r.endpoint.URL, r.olderHTTP || r.endpoint.Type == "sse"
	origin, _ := url.Parse(address) // checked with the endpoint
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	client := &http.Client{Transport: &serverOnly{origin: origin, remote: r, session: s, older: older, next: next}, CheckRedirect: checkRedirect}
	if older {
		return &sdk.SSEClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: maxMessageSize}, next.CloseIdleConnections
	}
	return &sdk.StreamableClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: maxMessageSize}, next.CloseIdleConnections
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
	remote  *remote
	session *session
	// older says that it is the SSE transport.
	older bool
	next  http.RoundTripper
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
	for name, value := range t.remote.headers {
		req.Header.Set(name, value)
	}
	if token := t.remote.tokens.Load()[0]; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := t.next.RoundTrip(req)
	turnedAway := err == nil && resp.StatusCode >= 300 && resp.StatusCode < 500 &&
		resp.StatusCode != http.StatusSeeOther && resp.StatusCode != http.StatusFound // these two may follow an action
	if written.Load() && !turnedAway {
		markSent(ctx)
	}
	if err != nil {
		return nil, err
	}
	sent := sentBy(req)
	if err := t.refusal(req, sent, resp); err != nil {
		_ = resp.Body.Close() // the status says it all
		return nil, err
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = &rewrittenBody{Closer: resp.Body, next: nextEvent(resp.Body, sent.ID, t.older)}
		return resp, nil
	}
	if resp.StatusCode != http.StatusOK || t.older {
		sent.ID = nil
	}
	resp.Body = &rewrittenBody{Closer: resp.Body, next: wholeMessage(resp.Body, sent.ID)}
	return resp, nil
}

// outgoing is the start of a message. Only a request that wants a reply has both.
type outgoing struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
}

func sentBy(req *http.Request) (sent outgoing) {
	if req.GetBody == nil {
		return sent
	}
	body, err := req.GetBody()
	if err != nil || json.UnmarshalRead(body, &sent) != nil || sent.Method == "" {
		return outgoing{}
	}
	return sent
}

// notStreamableError is a server's reply to the request that opens a session.
type notStreamableError struct {
	status int
	body   string
}

func (e *notStreamableError) Error() string {
	return fmt.Sprintf("HTTP %d %s %q: check its address and its headers", e.status, http.StatusText(e.status), e.body)
}

// refusal returns an error for a reply that the SDK would put badly, or not act on.
func (t *serverOnly) refusal(req *http.Request, sent outgoing, resp *http.Response) error {
	status := resp.StatusCode
	if c := challengeOf(resp); c != nil && (req.Method == http.MethodPost || t.older) { // the SDK does without its optional stream
		return c
	}
	if t.older || req.Method != http.MethodPost {
		return nil
	}
	opens := sent.Method == "initialize" && status >= 400
	mayBeForgotten := req.Header.Get("Mcp-Session-Id") != "" && (status == http.StatusNotFound || status == http.StatusBadRequest)
	if !opens && !mayBeForgotten {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // what is missing is missed again below
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	switch {
	case opens:
		said := clip.Text(strings.Join(strings.Fields(t.remote.suspects.String(string(start))), " "), 200)
		return &notStreamableError{status, said}
	case status == http.StatusNotFound || bytes.Contains(bytes.ToLower(start), []byte("session")) || bytes.Contains(start, []byte("not initialized")):
		// Many servers say 400 after a restart, or add an error that the SDK takes for the call's own.
		t.session.end(sdk.ErrSessionMissing)
		return sdk.ErrSessionMissing
	}
	return nil
}

// rewrittenBody is a reply as the SDK reads it: each message is bounded, and has
// been through [mended].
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

// wholeMessage takes the body as the reply to the request with an id, if there is
// one, whatever id it names. Otherwise that request would wait for ever.
func wholeMessage(body io.Reader, id jsontext.Value) func() ([]byte, error) {
	return func() ([]byte, error) {
		text, err := io.ReadAll(io.LimitReader(body, maxMessageSize+1))
		if len(text) > maxMessageSize {
			return nil, errMessageTooLarge
		}
		if id == nil || err != nil {
			return text, cmp.Or(err, io.EOF)
		}
		text = bytes.Trim(text, "\ufeff[] \t\r\n") // it may be a batch of one
		message, isReply := asReplyTo(id, mended(text))
		if !isReply {
			return nil, errors.New("it is no JSON-RPC reply")
		}
		return message, io.EOF
	}
}

// asReplyTo gives a message an id, if it is a reply.
func asReplyTo(id, message jsontext.Value) (_ jsontext.Value, isReply bool) {
	fields := membersOf(message)
	if fields["result"] == nil && fields["error"] == nil {
		return message, false
	}
	if id != nil && !bytes.Equal(fields["id"], id) {
		message, _ = jsonptr.Set(message, "/id", id) // it is an object
		message, _ = jsonptr.Set(message, "/jsonrpc", jsonptr.Quote("2.0"))
	}
	return message, true
}

// nextEvent joins an event's lines of data, and passes its other lines on. In the older
// transport it leaves out an event without data, which the SDK would take for the first.
func nextEvent(body io.Reader, id jsontext.Value, older bool) func() ([]byte, error) {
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
			text := bytes.Join(data, []byte(" "))
			if message := mended(text); message != nil {
				text = message
				if named, _ := jsonptr.Get(message, "/id"); named.Kind() != '0' {
					text, _ = asReplyTo(id, message)
				}
			}
			event = fmt.Appendf(event, "data: %s\n", text)
		case older:
			return nil, err
		}
		if err == nil {
			event = append(event, '\n')
		}
		return event, err
	}
}
