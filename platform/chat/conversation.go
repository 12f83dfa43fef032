package chat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

const (
	heartbeat = 45 * time.Second
	// patience is how long a client may take to read a frame, or to answer a ping.
	patience = time.Minute
)

var errTooFast = errors.New("too many messages: wait a moment, and send it again")

// A conversation is one connection. Its request's goroutine reads, and another
// watches the session.
type conversation struct {
	*handler
	conn *websocket.Conn
	// caller has no ID for a guest.
	caller  errand.Caller
	address string

	// These change only while nothing watches.
	session *errand.Session
	fresh   bool // the session was empty
	// created tells the session from a later one with its id. It is zero for a new random id.
	created time.Time
	unwatch func()
	// cursor is where watching begins.
	cursor int64

	// asked is the request that the client has been shown, which words may answer.
	asked atomic.Pointer[event.Event]
	// lastAnswer is the digest of the frame before, if that was an answer which must not count twice. Only the reader uses it.
	lastAnswer [sha256.Size]byte
	// spoken says that the last message was. Only the watcher uses it.
	spoken bool
}

func (c *conversation) guest() bool { return c.caller.ID == "" }

// owner makes each guest a user of their own, for whom the session's id is the key.
func (c *conversation) owner(session string) string { return cmp.Or(c.caller.ID, "guest:"+session) }

// name is what the log shows of the caller.
func (c *conversation) name() string { return cmp.Or(c.caller.Name, c.caller.ID) }

// handle returns the caller's own session. A bare name must not replace the claims
// that the same person has shown elsewhere.
func (c *conversation) handle(id string) *errand.Session {
	if c.guest() || c.config.Authenticate != nil {
		return c.rt.Session(id).OwnedBy(c.owner(id))
	}
	return c.rt.Session(id).As(c.caller).OwnedBy(c.caller.ID)
}

func (c *conversation) withinRate() bool { return !c.guest() || c.guests.Allow(c.address) }

// newSession moves to a session with a random id, which its first message creates.
func (c *conversation) newSession() {
	id := errand.NewID("chat_")
	c.session, c.fresh, c.cursor = c.handle(id), true, 0
	c.created = time.Time{}
}

// confirm checks that the id still names this conversation's session, which may
// have been deleted and made again by anybody. What was read by id is sent only after it.
func (c *conversation) confirm(ctx context.Context) error {
	info, err := c.session.Info(ctx)
	if errors.Is(err, store.ErrNotFound) && c.created.IsZero() {
		return nil
	}
	if err == nil && (info.Owner != c.owner(info.ID) || !c.created.IsZero() && !info.Created.Equal(c.created)) {
		return store.ErrNotFound
	}
	return err
}

// replay sends the stored events after a seq, and returns the seq of the last.
func (c *conversation) replay(ctx context.Context, after int64, history bool) (int64, error) {
	for {
		page, err := c.rt.Store().Read(ctx, c.session.ID(), after, 0)
		err = cmp.Or(err, c.confirm(ctx))
		if err != nil || len(page) == 0 {
			return after, err
		}
		for _, e := range page {
			if err := c.sendEvent(ctx, e, history); err != nil {
				return after, err
			}
			after = e.Head().Seq
		}
	}
}

func (c *conversation) run(ctx context.Context) {
	defer func() { _ = c.conn.CloseNow() }()
	// Reading outlives ctx by a moment, to say why the connection closes.
	alive := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, c.goAway)()
	defer c.keepAlive(alive)()
	if !reply.IsAgent(c.rt) && c.fresh {
		_, err := c.session.Send(ctx, event.Signal{Topic: flow.StartSignal})
		c.complain(ctx, err)
	}
	c.watch(ctx)
	defer func() { c.unwatch() }()
	for {
		_, data, err := c.conn.Read(alive)
		if err != nil {
			return
		}
		c.complain(ctx, contained(func() error { return c.take(ctx, data) }))
	}
}

// contained turns a panic, as in a transcriber or a speaker, into an error.
func contained(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

func (c *conversation) goAway() {
	_ = c.conn.Close(websocket.StatusGoingAway, "connect again with session_id and after") // it is closed either way
}

// keepAlive pings, with no goroutine in between, to find a client that has vanished.
func (c *conversation) keepAlive(ctx context.Context) (stop func()) {
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(heartbeat, func() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if c.conn.Ping(ctx) != nil {
			_ = c.conn.CloseNow()
			return
		}
		timer.Load().Reset(heartbeat)
	}))
	return func() { timer.Load().Stop() }
}

// watch shows the session's replies until unwatch is called.
func (c *conversation) watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		switch err := contained(func() error { return c.show(ctx) }); {
		case ctx.Err() != nil:
		case errors.Is(err, store.ErrNotFound):
			_ = c.conn.Close(websocket.StatusNormalClosure, "the session was deleted") // it is closed either way
		default:
			c.logFailure("a chat's replies stopped", err)
			c.goAway()
		}
	})
	c.unwatch = func() {
		cancel()
		watching.Wait()
		c.asked.Store(nil)
	}
}

func (c *conversation) show(ctx context.Context) error {
	if !c.fresh {
		if err := c.catchUp(ctx); err != nil {
			return err
		}
	}
	events := c.session.Watch(ctx, c.cursor)
	if err := c.confirm(ctx); err != nil {
		return err
	}
	for e, err := range events {
		if err == nil && e.Head().SessionID == c.session.ID() && !event.IsLive(e) {
			err = c.showEvent(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp sends the replies that a returning client has missed, and then what
// waits for an answer.
func (c *conversation) catchUp(ctx context.Context) (err error) {
	c.cursor, err = c.replay(ctx, c.cursor, false)
	if err != nil {
		return err
	}
	return c.ask(ctx, c.cursor)
}

func (c *conversation) showEvent(ctx context.Context, e event.Event) error {
	if err := c.sendEvent(ctx, e, false); err != nil {
		return err
	}
	switch e := e.(type) {
	case event.RunEnded:
		if e.Status == event.Waiting {
			return c.ask(ctx, e.Seq)
		}
		c.asked.Store(nil)
	case event.Message:
		if c.config.Speaker != nil && c.spoken && e.Text != "" {
			return c.speak(ctx, e)
		}
	default:
		c.spoken = reply.Spoken(c.spoken, e)
	}
	return nil
}

// ask shows the oldest request that waits. They go one at a time, so that
// typed words can answer only one.
func (c *conversation) ask(ctx context.Context, seq int64) error {
	request, err := c.oldestRequest(ctx)
	err = cmp.Or(err, c.confirm(ctx))
	if err != nil || request == nil {
		c.asked.Store(nil)
		return err
	}
	if before := c.asked.Swap(&request); before != nil && (*before).Head().Seq == request.Head().Seq {
		return nil
	}
	shown := reply.Request(request)
	if shown.HasRows {
		shown.Text += fmt.Sprintf("\nTo approve a part, send “only 1,3-5%s” or “except 2%[1]s”.", tagOf(request))
	}
	if mustBeNamed(request) {
		for i := range shown.Choices {
			shown.Choices[i] += tagOf(request)
		}
	}
	if c.guest() && reply.NeedsApprover(request) {
		shown = reply.Reply{Text: "This needs somebody's approval. I will go on once it is given."}
	}
	return c.send(ctx, frame{Seq: seq, RequestID: requestID(request)}, framesOf(shown)...)
}

func (c *conversation) speak(ctx context.Context, m event.Message) error {
	audio, err := c.config.Speaker.Speak(ctx, m.Text)
	if err != nil {
		c.config.Logger.Warn("cannot speak a reply", "session", c.session.ID(), "error", err)
		return nil
	}
	return c.send(ctx, frame{Seq: m.Seq}, fileFrame(replyFile, audio))
}

// A refusal is an error that is worded for the client, with the status that HTTP would give it.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

// complain tells the client that its frame was not taken. Only errors that were
// worded for the client are quoted: any other may hold a credential.
func (c *conversation) complain(ctx context.Context, err error) {
	refused, ok := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return
	case ok:
	case errors.Is(err, errand.ErrNotPending), errors.Is(err, errand.ErrIDReused):
		refused = refusal{err, http.StatusConflict}
	case errors.Is(err, errand.ErrForbidden):
		refused = refusal{err, http.StatusForbidden}
	case errors.Is(err, errand.ErrInvalid):
		refused = refusal{err, http.StatusBadRequest}
	default:
		if ctx.Err() == nil {
			c.logFailure("a chat's frame was not taken", err)
		}
		refused = refusal{errors.New("the message was not taken: send it again"), http.StatusInternalServerError}
	}
	_ = c.send(ctx, frame{Error: true, Status: refused.status}, frame{Action: replyText, Message: refused.Error()}) // the next read fails too
}

func (c *conversation) logFailure(what string, err error) {
	if !errors.Is(err, net.ErrClosed) && !errors.Is(err, errand.ErrClosed) {
		c.config.Logger.Error(what, "session", c.session.ID(), "error", err)
	}
}
