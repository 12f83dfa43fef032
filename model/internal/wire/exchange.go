package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
)

const (
	// MaxReply bounds a reply, and so each event of its stream.
	MaxReply = 64 << 20
	// maxErrorBody is as much of an error as is worth reading.
	maxErrorBody = 64 << 10
	// longestWait is the longest Retry-After that is waited for.
	longestWait = time.Minute
	// keepAliveFactor is how many idle time-outs keep-alives alone can bridge.
	keepAliveFactor = 4
)

var errIdle = errors.New("idle")

// response is a body whose reads time out. Only time spent waiting for the
// server counts, so a slow consumer is never taken for a silent server.
type response struct {
	body   io.ReadCloser
	header http.Header
	trace  *tracer

	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	idle    time.Duration
	stalled time.Duration // spent waiting since the reply last grew
}

// open sends a payload and returns a successful response, which must be closed.
func (c *Client) open(ctx context.Context, p *Payload, trace io.Writer) (*response, *Failure) {
	r := &response{idle: c.Config.IdleTimeout, body: http.NoBody}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.timer = time.AfterFunc(r.idle, func() { r.cancel(errIdle) })
	if trace != nil {
		r.trace = &tracer{to: trace, secrets: c.secrets}
	}
	resp, err := c.http.Do(c.newRequest(r.ctx, p)) //nolint:bodyclose // r.close closes it
	if err != nil {
		defer r.close()
		if r.timedOut() {
			return nil, c.brokenOff(r, err)
		}
		return nil, c.unreachable(err)
	}
	r.body, r.header = resp.Body, resp.Header
	// A server that is still loading its model has nothing to tell.
	if c.Meet != nil && resp.StatusCode != http.StatusServiceUnavailable && !c.met.Swap(true) {
		c.Meet(ctx, resp.Header)
	}
	if resp.StatusCode >= 300 {
		defer r.close()
		r.hurry(5 * time.Second)
		body, _ := io.ReadAll(io.LimitReader(r, maxErrorBody)) // the status says enough if this fails
		return nil, refusedResponse(resp, body)
	}
	return r, nil
}

func (r *response) Read(p []byte) (int, error) {
	patience := min(r.idle, keepAliveFactor*r.idle-r.stalled)
	if patience <= 0 {
		r.cancel(errIdle)
		return 0, errIdle
	}
	start := time.Now()
	r.timer.Reset(patience)
	n, err := r.body.Read(p)
	r.timer.Stop()
	r.stalled += time.Since(start)
	if r.trace != nil {
		r.trace.write(p[:n])
	}
	return n, err
}

func (r *response) timedOut() bool { return errors.Is(context.Cause(r.ctx), errIdle) }

// hurry shortens the time-out once nothing essential is left to read.
func (r *response) hurry(idle time.Duration) {
	if idle < r.idle {
		r.idle, r.stalled = idle, 0
	}
}

// drain reads to the end, if that comes promptly, so that the connection is reused.
func (r *response) drain() {
	r.hurry(50 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, r, maxErrorBody)
}

func (r *response) close() {
	r.timer.Stop()
	_ = r.body.Close()
	r.cancel(nil)
	if r.trace != nil {
		r.trace.flush(len(r.trace.pending))
	}
}

// brokenOff is the failure for a response that could not be read to its end.
func (c *Client) brokenOff(r *response, err error) *Failure {
	if r.timedOut() {
		return Fail(model.KindUnavailable, "timed out: the model wrote nothing for %v", max(r.idle, r.stalled).Round(time.Millisecond)).
			Hinted("raise the idle timeout if the model is merely slow")
	}
	return Fail(model.KindUnavailable, "the reply broke off: %v", c.secrets.Error(err))
}

func tooLarge() *Failure {
	return Fail(model.KindInvalid, "the reply is larger than the limit of %d MiB", MaxReply>>20)
}

func (c *Client) readAll(r *response, from io.Reader) ([]byte, *Failure) {
	body, err := io.ReadAll(io.LimitReader(from, MaxReply+1))
	switch {
	case err != nil:
		return nil, c.brokenOff(r, err)
	case len(body) > MaxReply:
		return nil, tooLarge()
	}
	return body, nil
}

// tracer passes on whole lines, so that a secret is not missed for lying across two reads.
type tracer struct {
	to      io.Writer
	secrets redact.Secrets
	pending []byte
}

func (t *tracer) write(p []byte) {
	t.pending = append(t.pending, p...)
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		t.flush(len(t.pending) - len(p) + i + 1)
	}
}

func (t *tracer) flush(n int) {
	if n > 0 {
		_, _ = t.to.Write(t.secrets.Bytes(t.pending[:n])) // a broken trace must not cost the reply
		t.pending = append(t.pending[:0], t.pending[n:]...)
	}
}

// backoff returns how long to wait after a failure that was retried so many
// times before, or false if it is time to give up.
func (c *Client) backoff(ctx context.Context, f *Failure, retries int) (time.Duration, bool) {
	if !f.passing() || retries >= c.Config.Retries || f.RetryAfter > longestWait {
		return 0, false
	}
	wait := f.RetryAfter
	if wait <= 0 {
		wait = time.Second / 2 << min(retries, 5)
		wait -= rand.N(wait / 4)
	}
	deadline, ok := ctx.Deadline()
	return wait, !ok || time.Until(deadline) > wait
}

// Get reads JSON from a path on the server, for what is merely good to know. It
// does not wait long, and leaves the target as it is after any failure.
func (c *Client) Get(ctx context.Context, path string, target any) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	address := c.Base
	address.Path, address.RawPath = path, ""
	req := http.Request{Method: http.MethodGet, URL: &address, Host: address.Host, Header: c.header.Clone()}
	resp, err := c.http.Do(req.WithContext(ctx))
	if err != nil {
		return
	}
	defer resp.Body.Close()
	if body, err := io.ReadAll(io.LimitReader(resp.Body, MaxReply)); err == nil && resp.StatusCode == http.StatusOK {
		Unmarshal(body, target)
	}
}

// Post sends a request whose reply is not a stream, with the same retries and
// errors, and hands the reply to read.
func (c *Client) Post(ctx context.Context, p *Payload, read func(header http.Header, body []byte) *Failure) error {
	if err := c.Check(); err != nil {
		return err
	}
	for retries := 0; ; retries++ {
		r, f := c.open(ctx, p, nil)
		if f == nil {
			var body []byte
			body, f = c.readAll(r, r)
			r.close()
			if f == nil {
				f = read(r.header, body)
			}
		}
		if f == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		wait, again := c.backoff(ctx, f, retries)
		if !again {
			return c.explain(f)
		}
		if !pause.For(ctx, wait) {
			return ctx.Err()
		}
	}
}
