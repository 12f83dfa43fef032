package mcp

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/redact"
)

const (
	// lastHandshakeVersion is the newest protocol that begins with "initialize".
	lastHandshakeVersion = "2025-11-25"
	// probeTimeout is how long a server may ignore "server/discover" before it is
	// taken for an older one.
	probeTimeout     = 3 * time.Second
	httpProbeTimeout = 20 * time.Second
)

// session is one connection to a server, and the calls that are open on it.
type session struct {
	*sdk.ClientSession
	// life ends when the session can no longer be used, and its cause says why.
	life     context.Context
	end      context.CancelCauseFunc
	patience time.Duration
	secrets  redact.Secrets

	mu      sync.Mutex
	calls   map[string]*openCall // by progress token
	asking  int                  // questions that belong to no call yet
	changed chan struct{}        // closed and replaced when calls change
}

// dial opens a session. Older servers on stdio may ignore the opening probe of
// the newer protocol, or die of it.
func (r *remote) dial(ctx context.Context) (*session, error) {
	if r.endpoint.Command == "" {
		return r.dialHTTP(ctx)
	}
	began := time.Now()
	s, err := r.open(ctx, "", probeTimeout)
	if _, died := errors.AsType[*exitError](err); died {
		return r.open(ctx, lastHandshakeVersion, 0)
	}
	if err != nil && ctx.Err() == nil && time.Since(began) > probeTimeout { // a newer server that was just slow to start
		return r.open(ctx, "", r.config.StartTimeout)
	}
	return s, err
}

// dialHTTP also tries the older SSE transport, at a server that turns the newer away.
func (r *remote) dialHTTP(ctx context.Context) (*session, error) {
	s, err := r.open(ctx, "", httpProbeTimeout)
	turnedAway, ok := errors.AsType[*notStreamableError](err)
	if !ok {
		return s, err
	}
	r.olderHTTP = true
	handshake, cancel := context.WithTimeout(ctx, httpProbeTimeout)
	defer cancel()
	s, older := r.open(handshake, "", httpProbeTimeout)
	if _, refused := errors.AsType[*challenge](older); older == nil || refused {
		return s, older
	}
	r.olderHTTP = false
	return nil, turnedAway
}

func (r *remote) open(ctx context.Context, version string, probe time.Duration) (*session, error) {
	s := &session{patience: r.config.Patience, secrets: r.secrets, calls: map[string]*openCall{}, changed: make(chan struct{})}
	s.life, s.end = context.WithCancelCause(r.life)
	client := sdk.NewClient(implementation(), &sdk.ClientOptions{
		Capabilities:                &sdk.ClientCapabilities{},
		MultiRoundTrip:              &sdk.MultiRoundTripOptions{Disabled: true}, // a person may take days
		ElicitationHandler:          s.elicit,
		ProgressNotificationHandler: s.progress,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { r.stale.Store(true) },
	})
	var refusal *challenge // of the probe, after which the SDK takes the server for an older one
	client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method != "server/discover" {
				result, err := next(ctx, method, req)
				hideSchemas(result)
				return result, err
			}
			ctx, cancel := context.WithTimeout(ctx, probe)
			defer cancel()
			result, err := next(ctx, method, req)
			refusal, _ = errors.AsType[*challenge](err)
			return result, err
		}
	})
	if r.olderHTTP || r.endpoint.Type == "sse" { // that transport is older than the probe
		version = lastHandshakeVersion
	}
	transport, release, err := r.transport(s)
	if err != nil {
		s.end(err)
		return nil, err
	}
	// A transport may keep the context that it connects with, so that is the session's.
	stop := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
	s.ClientSession, err = client.Connect(s.life, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	stop()
	if err != nil {
		if refusal != nil {
			err = refusal
		}
		err = s.cause(ctx, err)
		s.end(err)
		release()
		return nil, err
	}
	r.watchers.Go(func() { s.end(cmp.Or(s.Wait(), sdk.ErrConnectionClosed)) })
	r.watchers.Go(func() {
		<-s.life.Done()
		if r.endpoint.Command != "" {
			release() // first, or a child that has stopped reading would hold up the rest
		}
		_ = s.Close() // the session is over either way
		release()
	})
	return s, nil
}

// transport returns the way to the server, and a function that frees it.
func (r *remote) transport(s *session) (sdk.Transport, func(), error) {
	if r.endpoint.Command == "" {
		transport, release := r.httpTransport(s)
		return transport, release, nil
	}
	c, err := startChild(r, s.end)
	if err != nil {
		return nil, nil, err
	}
	return c, c.stop, nil
}

// cause prefers why the session or the wait ended to how the SDK noticed.
func (s *session) cause(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(s.life), context.Cause(ctx), err)
}
