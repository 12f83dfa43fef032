package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/tool"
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

// remote is one server, across the sessions that it takes to keep it in reach.
type remote struct {
	name     string
	endpoint Endpoint
	config   ClientConfig
	target   tool.Target
	credentials

	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup // the goroutines that watch sessions

	dialing lock
	session *session

	listing lock
	stale   atomic.Bool
	tools   []*tool.Tool
	listed  []listed // what the tools were made from; nil until there is a list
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

func newRemote(name string, e Endpoint, config ClientConfig) (*remote, error) {
	e, variables, err := e.resolved()
	if err != nil {
		return nil, err
	}
	config.Logger = config.Logger.With("server", name)
	r := &remote{name: name, endpoint: e, config: config, dialing: make(lock, 1), listing: make(lock, 1)}
	r.credentials = credentialsOf(e, variables)
	r.target = targetOf(name, e, r.suspects)
	r.life, r.end = context.WithCancelCause(context.Background())
	return r, nil
}

func (r *remote) close() {
	r.end(errClosed)
	r.dialing <- struct{}{} // so that no session is being added
	r.dialing.release()
	r.work.Wait()
}

// explain names the server in err, and keeps credentials out of it.
func (r *remote) explain(err error) error {
	return r.suspects.Error(fmt.Errorf("MCP server %s: %w", r.name, err))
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

// Tools lists the tools again here, not where the announcement is read, since
// the reader cannot wait for a reply. If that fails, the last list is kept.
func (r *remote) Tools(ctx context.Context) ([]*tool.Tool, error) {
	if err := r.listing.acquire(ctx); err != nil {
		return nil, err
	}
	defer r.listing.release()
	if !r.stale.Swap(false) && r.listed != nil {
		return r.tools, nil
	}
	if err := r.refresh(ctx); err != nil {
		if ctx.Err() != nil || r.listed == nil {
			r.stale.Store(true)
			return nil, r.explain(err)
		}
		r.config.Logger.Warn("keeping the last list of tools", "error", r.explain(err))
	}
	return r.tools, nil
}

// warnOfAbsent names the disabled tools that the server does not have. It cannot
// refuse them, since clients keep the names of tools that a server has dropped.
func (r *remote) warnOfAbsent(entries []*sdk.Tool) {
	for _, pattern := range r.endpoint.DisabledTools {
		alone := Endpoint{DisabledTools: tool.Patterns{pattern}}
		if !slices.ContainsFunc(entries, func(t *sdk.Tool) bool { return !alone.uses(r.name, t.Name) }) {
			r.config.Logger.Warn(fmt.Sprintf("MCP server %s has no tool %q to disable: check the spelling", r.name, pattern))
		}
	}
}

func (r *remote) refresh(ctx context.Context) error {
	s, err := r.connected(ctx)
	if err != nil {
		return err
	}
	ctx, done := r.starting(ctx)
	defer done()
	entries, err := s.list(ctx)
	if err != nil {
		return fmt.Errorf("listing its tools: %w", err)
	}
	list := make([]listed, 0, len(entries))
	for _, entry := range entries {
		if r.endpoint.uses(r.name, entry.Name) {
			list = append(list, listedOf(entry, r.secrets))
		}
	}
	if r.listed == nil {
		r.warnOfAbsent(entries)
	}
	if r.listed != nil && slices.EqualFunc(list, r.listed, listed.equal) {
		return nil
	}
	tools := make([]*tool.Tool, len(list))
	for i := range list {
		name := list[i].Name // a wrapper may rename the tool
		tools[i] = list[i].tool(r.endpoint.TrustHints)
		tools[i].Tags = []string{r.name}
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) { return r.run(ctx, name, call) }
		tools[i].Target = func(context.Context, tool.Call) (tool.Target, error) { return r.target, nil }
		tools[i].Preview = func(_ context.Context, call tool.Call) (string, error) {
			return fmt.Sprintf("%s on MCP server %s\n\n%s", name, r.name, call.Arguments), nil
		}
	}
	r.tools, r.listed = tools, list
	return nil
}

// list reads every page. A tool that moved between pages meanwhile counts once.
func (s *session) list(ctx context.Context) ([]*sdk.Tool, error) {
	if offers := s.InitializeResult().Capabilities; offers != nil && offers.Tools == nil && (offers.Prompts != nil || offers.Resources != nil) {
		return nil, nil
	}
	var entries []*sdk.Tool
	names, cursors := map[string]bool{"": true}, map[string]bool{}
	for cursor := ""; ; {
		cursors[cursor] = true
		page, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, s.cause(ctx, err)
		}
		for _, entry := range page.Tools {
			if entry != nil && !names[entry.Name] {
				names[entry.Name], entries = true, append(entries, entry)
			}
		}
		cursor = page.NextCursor
		switch {
		case len(entries) > maxTools:
			return nil, fmt.Errorf("it has more than %d tools", maxTools)
		case cursor == "":
			return entries, nil
		case cursors[cursor]:
			return nil, errors.New("its pages repeat")
		case len(cursors) == maxPages:
			return nil, fmt.Errorf("its list has more than %d pages", maxPages)
		}
	}
}
