package openapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

// exchange is one attempt at a call.
type exchange struct {
	op          *operation
	request     *request
	credentials *credentials
	// write and repeatable follow the policy, not the method: a GET may be a write.
	write, repeatable bool
	// paging may name headers that the result must keep.
	paging *tool.Paging
	// redirectedTo is the last address to which a redirect was followed.
	redirectedTo *url.URL
	// redirectNotes tell of a redirect that the document declares, whose address may be the result.
	redirectNotes []string
	// sawOther says that the call was answered with a 303, and the reply is that of a GET.
	sawOther bool
	// What the transport has reported. unanswered is set while a request is out.
	dialled, connected, unanswered atomic.Bool
}

func (op *operation) newExchange(t *tool.Tool) *exchange {
	if t == nil {
		t = op.tool()
	}
	return &exchange{op: op, write: !t.ReadOnly, repeatable: t.ReadOnly || t.Idempotent, paging: t.Paging}
}

func (op *operation) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	ctx, cancel := op.api.config.withTimeout(ctx)
	defer cancel()
	// A file that is known only by reference must not go out as an empty one.
	call.Files = maps.Clone(call.Files)
	maps.DeleteFunc(call.Files, func(_ string, f event.Attachment) bool {
		return len(f.Data) == 0 && (f.Size > 0 || f.URL != "" || f.ProviderID != "")
	})
	// The secrets are asked for once, so that a second attempt is made as the same account.
	auth, err := op.api.auth.secretsFor(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	return op.sendAs(ctx, call, auth)
}

// do returns the result, and the status that the request itself got.
func (x *exchange) do(ctx context.Context, call tool.Call, auth map[string]string, own string) (result tool.Result, status int, err error) {
	x.credentials, err = x.op.credentials(ctx, auth, own)
	if err != nil {
		return result, 0, err
	}
	carried, err := x.carry(ctx, call)
	if err != nil {
		return result, 0, err
	}
	x.request, err = x.op.requestFor(ctx, call, x.credentials.values)
	if err != nil {
		return result, 0, err
	}
	x.addCallHeaders(call)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := x.httpRequest(httptrace.WithClientTrace(ctx, x.trace(cancel)))
	if err != nil {
		return result, 0, err
	}
	client := *x.op.api.config.Client
	carried.attach(&client, req)
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		err := x.checkRedirect(next, via)
		if err == nil && len(via) == 1 && x.op.declares(next.Response.StatusCode) {
			x.redirectNotes = append([]string{"first came " + statusLine(next.Response)}, x.headerNotes(next.Response)...)
		}
		if err == nil {
			x.redirectedTo, x.sawOther = next.URL, next.Method != req.Method
		}
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		advice := joinSome("; ", append([]string{connectionAdvice(err, x.request.server)}, x.redirectNotes...)...)
		err = withAdvice(fmt.Errorf("%s on %s: %w", x.op.title(), req.URL.Host, cmp.Or(context.Cause(ctx), withoutURL(err))), advice)
		// A transport of the operator's own may report nothing, and then nothing is known.
		if x.write && (x.connected.Load() || !x.dialled.Load()) {
			err = fmt.Errorf("%w; %w", err, tool.ErrUnknownOutcome)
		}
		return result, 0, err
	}
	defer resp.Body.Close()
	result, err = x.result(ctx, resp)
	carried.keep(ctx, &result)
	if x.sawOther {
		return result, http.StatusSeeOther, err
	}
	return result, resp.StatusCode, err
}

func (x *exchange) httpRequest(ctx context.Context) (*http.Request, error) {
	r := x.request
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	u := *r.url
	u.RawQuery = x.credentials.query(u.RawQuery)
	req, err := http.NewRequestWithContext(ctx, r.method, u.String(), bytes.NewReader(r.body.data))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header = r.header
	for p, value := range x.credentials.values {
		switch p.in {
		case inHeader:
			req.Header.Set(p.name, value)
		case inCookie:
			addCookies(req.Header, pair{p.name, value})
		}
	}
	return req, checkHeader(req.Header)
}

var errNotResent = errors.New("the server dropped the request, and it was not sent again")

// trace learns whether the request may have left. It also keeps Go from sending
// a write again by itself, as it does when an HTTP/2 stream is reset, and when a
// kept-alive connection drops under a GET, HEAD, OPTIONS or idempotency key.
func (x *exchange) trace(cancel context.CancelCauseFunc) *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		GetConn:              func(string) { x.dialled.Store(true) },
		WroteHeaderField:     func(string, []string) { x.unanswered.Store(true) },
		GotFirstResponseByte: func() { x.unanswered.Store(false) },
		GotConn: func(info httptrace.GotConnInfo) {
			x.connected.Store(true)
			if x.repeatable || x.sawOther || !x.unanswered.Load() {
				return
			}
			cancel(errNotResent)
			// HTTP/1 writes before it looks at the context. Its connection serves no other call.
			if conn, secure := info.Conn.(*tls.Conn); !secure || conn.ConnectionState().NegotiatedProtocol != "h2" {
				_ = info.Conn.Close()
			}
		},
	}
}

func (x *exchange) checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer")
	home := func(r *http.Request) bool { return redact.SameOrigin(r.URL, x.request.url) }
	stayed := home(next) && !slices.ContainsFunc(via, func(r *http.Request) bool { return !home(r) })
	isRead := next.Method == http.MethodGet || next.Method == http.MethodHead
	switch {
	case x.write && next.Method == x.request.method:
		// This would be the write itself, at an address that nobody approved.
		return http.ErrUseLastResponse
	case next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther:
		// Go would turn the call into a GET, whose success would pass for the call's own.
		return http.ErrUseLastResponse
	case stayed:
		next.URL.RawQuery = x.credentials.query(next.URL.RawQuery)
		return checkRedirectCount(via)
	case !isRead || next.ContentLength != 0:
		return http.ErrUseLastResponse
	}
	next.Header = http.Header{"Accept": next.Header["Accept"], "User-Agent": next.Header["User-Agent"]}
	// Servers often copy the query, with its key, into the new address.
	holdsSecret := func(s string) bool { return x.credentials.secrets.String(s) != s }
	next.URL.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(next.URL.RawQuery, "&"), holdsSecret), "&")
	if holdsSecret(next.URL.String()) {
		return http.ErrUseLastResponse
	}
	return checkRedirectCount(via)
}

func checkRedirectCount(via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("stopped after 10 redirects")
	}
	return nil
}

// withoutURL drops the address, which may hold a secret, from a client's error.
func withoutURL(err error) error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		return u.Err
	}
	return err
}
