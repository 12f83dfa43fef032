package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/visit"
)

// Bounds on a server's list, which might never end.
const (
	maxTools = 100_000
	maxPages = 20_000
)

var (
	errClosed          = errors.New("the client is closed")
	errMessageTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessageSize>>20)
)

// remote is one connection to a server, across the sessions that it takes to keep it up.
type remote struct {
	*upstream
	// credentials add the person's tokens to the server's own.
	credentials
	// headers go with every request. Tokens has the one to present first,
	// and then the one before it, which a reply may still repeat.
	headers map[string]string
	tokens  atomic.Pointer[[2]string]

	life     context.Context
	end      context.CancelCauseFunc
	watchers sync.WaitGroup // the goroutines that watch sessions
	idle     *time.Timer    // retires a person's connection
	running  atomic.Int32

	dialing lock
	session *session
	// olderHTTP is set once the server has turned out to speak only the SSE transport.
	olderHTTP bool

	listing lock
	stale   atomic.Bool
	listed  *listing // nil until there is a list
	// listedAt is when it was last tried. It is read again after ttl, unless that is zero.
	listedAt time.Time
	ttl      time.Duration
	// remembered is the listing that the person's account has.
	remembered atomic.Pointer[listing]
}

// A listing is what a server says of itself and its tools. It is never changed.
type listing struct {
	Server, Instructions string
	Tools                []listed
}

func (a *listing) equal(b *listing) bool {
	return a == b || a != nil && b != nil && a.Server == b.Server && a.Instructions == b.Instructions && slices.EqualFunc(a.Tools, b.Tools, listed.equal)
}

// lock is a mutex for which one can stop waiting.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l lock) release() { <-l }

func (u *upstream) newRemote(callerHeaders map[string]string) *remote {
	r := &remote{upstream: u, credentials: u.credentials, headers: map[string]string{}, dialing: make(lock, 1), listing: make(lock, 1)}
	maps.Copy(r.headers, u.endpoint.Headers)
	maps.DeleteFunc(r.headers, func(name, _ string) bool { return u.claimHeaders[name] != "" })
	maps.Copy(r.headers, callerHeaders)
	r.tokens.Store(new([2]string))
	if u.shared != nil {
		find := func(text string) []string {
			tokens := *r.tokens.Load()
			return slices.DeleteFunc(tokens[:], func(token string) bool { return token == "" || !strings.Contains(text, token) })
		}
		r.credentials = credentials{u.secrets.WithFinder(find), u.suspects.WithFinder(find)}
	}
	r.life, r.end = context.WithCancelCause(u.life)
	return r
}

// present has later requests carry a token.
func (r *remote) present(token string) {
	if last := r.tokens.Load()[0]; last != token {
		r.tokens.Store(&[2]string{token, last})
	}
}

func (r *remote) close() {
	r.end(errClosed)
	r.dialing <- struct{}{} // so that no session is being added
	r.dialing.release()
	r.watchers.Wait()
}

// starting returns a context that also ends at the start timeout and on close.
func (r *remote) starting(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.config.StartTimeout, fmt.Errorf("no answer in %v", r.config.StartTimeout))
	stop := context.AfterFunc(r.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// connected returns a live session, and makes a new one if it must.
func (r *remote) connected(ctx context.Context) (*session, error) {
	if err := r.dialing.acquire(ctx); err != nil {
		return nil, err
	}
	defer r.dialing.release()
	if r.life.Err() != nil {
		return nil, errClosed
	}
	if r.session != nil && r.session.life.Err() == nil {
		return r.session, nil
	}
	ctx, done := r.starting(ctx)
	defer done()
	s, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	if r.session != nil {
		r.stale.Store(true) // it may have come back as another version
	}
	r.session = s
	return s, nil
}

// list reads the tools again here, not where a change is announced, since the
// reader cannot wait for a reply. If that fails, the last list is kept.
func (r *remote) list(ctx context.Context) (*listing, error) {
	if err := r.listing.acquire(ctx); err != nil {
		return nil, err
	}
	defer r.listing.release()
	expired := r.expired(ctx)
	if !r.stale.Swap(false) && !expired && r.listed != nil {
		return r.listed, nil
	}
	err := r.suspects.Error(r.refresh(ctx))
	r.listedAt = time.Now()
	if _, refused := errors.AsType[*challenge](err); err != nil && (ctx.Err() != nil || r.listed == nil || refused && r != r.shared) {
		r.stale.Store(true)
		return nil, err
	}
	if err != nil {
		r.ttl = retryTime
		r.config.Logger.Warn("keeping the last list of tools", "error", r.explain(err))
	}
	return r.listed, nil
}

// expired reports whether the list has outlived its time. A run keeps the one that it
// began with. Outside a run even one with no time lasts a second, as a command sets up.
func (r *remote) expired(ctx context.Context) bool {
	life := r.ttl
	if v := visit.From(ctx); v != nil && v.Session != "" {
		if _, looked := v.Memo.LoadOrStore(r, true); looked {
			return false
		}
	} else if life == noTime {
		life = time.Second
	}
	return life > 0 && time.Since(r.listedAt) >= life
}

// noTime is the life of a list that may be stale at once.
const noTime = time.Nanosecond

func (r *remote) refresh(ctx context.Context) error {
	s, err := r.connected(ctx)
	if err != nil {
		return err
	}
	ctx, done := r.starting(ctx)
	defer done()
	entries, ttl, err := s.list(ctx)
	if err != nil && s.life.Err() != nil && r.listed != nil { // the server had forgotten the session
		if s, err = r.connected(ctx); err == nil {
			entries, ttl, err = s.list(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("listing its tools: %w", err)
	}
	about := s.InitializeResult()
	list := &listing{Instructions: r.secrets.String(about.Instructions)}
	if about.ServerInfo != nil {
		list.Server = r.suspects.String(about.ServerInfo.Name)
	}
	for _, entry := range entries {
		if r.endpoint.uses(r.name, entry.Name) {
			list.Tools = append(list.Tools, listedOf(entry, r.secrets))
		}
	}
	if r.listed == nil && r == r.shared {
		r.warnOfAbsent(entries)
	}
	if !list.equal(r.listed) {
		r.listed = list
	}
	announces := about.Capabilities != nil && about.Capabilities.Tools != nil && about.Capabilities.Tools.ListChanged
	if r.ttl = ttl; ttl == 0 && !announces && about.ProtocolVersion > lastHandshakeVersion {
		r.ttl = noTime
	}
	return nil
}

// list reads every page. A tool that moved between pages meanwhile counts once.
// The list lasts as long as its shortest-lived page, or zero if none says.
func (s *session) list(ctx context.Context) (entries []*sdk.Tool, ttl time.Duration, _ error) {
	if offers := s.InitializeResult().Capabilities; offers != nil && offers.Tools == nil && (offers.Prompts != nil || offers.Resources != nil) {
		return nil, 0, nil
	}
	names, cursors := map[string]bool{"": true}, map[string]bool{}
	for cursor := ""; ; {
		cursors[cursor] = true
		page, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, 0, s.cause(ctx, err)
		}
		for _, entry := range page.Tools {
			if entry != nil && !names[entry.Name] {
				names[entry.Name], entries = true, append(entries, entry)
			}
		}
		if life := time.Duration(min(page.TTLMs, 1<<31-1)) * time.Millisecond; life > 0 && (ttl == 0 || life < ttl) {
			ttl = life
		}
		cursor = page.NextCursor
		switch {
		case len(entries) > maxTools:
			return nil, 0, fmt.Errorf("it has more than %d tools", maxTools)
		case cursor == "":
			return entries, ttl, nil
		case cursors[cursor]:
			return nil, 0, errors.New("its pages repeat")
		case len(cursors) == maxPages:
			return nil, 0, fmt.Errorf("its list has more than %d pages", maxPages)
		}
	}
}
