package live

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// ErrLeft ends a watcher whose Yield wants no more.
var ErrLeft = errors.New("the watcher left")

// A Watcher pulls the events of a session and its running sub-agents at its own
// pace. It yields each stored event once and in order, and the deltas of a
// message add up to it. One goroutine uses it: writers only ever signal wake.
type Watcher struct {
	Hubs  *Hubs
	Yield func(event.Event) bool
	// Awaits says that the watcher waits for a run to end. See [Hubs.Poll] and [Hub.Broken].
	Awaits bool

	wake chan struct{}
	// cursors holds the watched session, then its running descendants.
	cursors []*cursor
	// flat leaves out descendants and broadcasts.
	flat bool
}

// A cursor is a watcher's place in one session.
type cursor struct {
	watcher *Watcher
	hub     *Hub
	target  Target
	// admitted is the session that the target has let the watcher see.
	admitted Identity
	path     string // of a sub-agent
	seq      int64  // of the last event passed
	// Messages stored after liveFrom are preceded by their deltas.
	liveFrom    int64
	lastMessage string
	begun       bool

	// Guarded by hub.mu.
	streams    []*streamPlace
	broadcasts []event.Event
	broken     error // the run could not write to the store
}

// A streamPlace is how much of a stream a watcher has had.
type streamPlace struct {
	*stream
	sent int
}

// Begin places the watcher after a seq, and describes the session, which need not
// exist yet. Messages that are stored after the seq liveFrom come as deltas first,
// and the sub-agents that begin after it are followed. Close must follow.
func (w *Watcher) Begin(ctx context.Context, session Target, after, liveFrom int64) (store.Info, error) {
	c, info, err := w.add(ctx, session, "", after)
	c.liveFrom = liveFrom
	return info, err
}

// add follows one more session. The cursor is in place even after an error, for Close.
func (w *Watcher) add(ctx context.Context, session Target, place string, after int64) (*cursor, store.Info, error) {
	h, info, err := w.Hubs.open(ctx, session.ID)
	c := w.join(h, session, after)
	c.path, c.admitted = place, IdentityOf(info)
	if err == nil {
		h.reached(c.admitted, info.Seq)
		err = session.admit(c.admitted)
	}
	return c, info, err
}

// join takes over a hold on the hub.
func (w *Watcher) join(h *Hub, session Target, after int64) *cursor {
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
	}
	c := &cursor{watcher: w, hub: h, target: session, seq: max(after, 0)}
	w.cursors = append(w.cursors, c)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cursors = append(h.cursors, c)
	for _, s := range h.streams {
		c.streams = append(c.streams, &streamPlace{stream: s})
	}
	return c
}

// Close gives up the watcher's places.
func (w *Watcher) Close() {
	for len(w.cursors) > 0 {
		w.remove(w.cursors[0])
	}
}

func (w *Watcher) remove(c *cursor) {
	is := func(other *cursor) bool { return other == c }
	w.cursors = slices.DeleteFunc(w.cursors, is)
	c.hub.mu.Lock()
	c.hub.cursors = slices.DeleteFunc(c.hub.cursors, is)
	c.hub.mu.Unlock()
	c.hub.Release()
}

// ErrClosed ends a watcher when the hubs' Life does.
var ErrClosed = errors.New("the runtime is closed")

// Run yields events until there is a reason to stop. It may be called again.
func (w *Watcher) Run(ctx context.Context) error {
	for {
		for i := 0; i < len(w.cursors); i++ {
			err := w.drain(ctx, w.cursors[i])
			if i > 0 && errors.Is(err, store.ErrNotFound) { // a deleted sub-agent does not end the watch
				w.remove(w.cursors[i])
				i--
			} else if err != nil {
				return err
			}
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return ctx.Err()
		case <-w.Hubs.Life.Done():
			return ErrClosed
		}
	}
}

// Cause returns the error of a failed run: the value itself if it ran in this process.
func (w *Watcher) Cause(ended event.RunEnded) error {
	h := w.cursors[0].hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failureRun == ended.RunID {
		return h.failure
	}
	return errors.New(ended.Error)
}

// drain yields all that the session has for now.
func (w *Watcher) drain(ctx context.Context, c *cursor) error {
	var few [2]event.Event
	c.begun = true
	for {
		events, behind, err := c.next(few[:0])
		if behind {
			events, _, err = Read(ctx, w.Hubs.Store, c.hub.id, c.admitted, c.seq)
			if err == nil && len(events) == 0 { // an older copy has taken its place
				err = Deleted(c.hub.id)
			}
		}
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			if err := w.deliver(ctx, c, e); err != nil {
				return err
			}
		}
	}
}

// next returns stored events from memory, or says that the store must be read,
// or once the cursor is at the head appends what is live to buf.
func (c *cursor) next(buf []event.Event) (events []event.Event, behind bool, err error) {
	h := c.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.deleted {
		return nil, false, Deleted(h.id)
	}
	if c.admitted != h.identity { // the session has been created since the watcher came
		if err := c.target.admit(h.identity); err != nil {
			return nil, false, err
		}
		c.admitted = h.identity
	}
	if c.seq < h.head {
		events = h.recentAfter(c.seq)
		return events, len(events) == 0, nil
	}
	// What is live comes only after all that is stored, so it is never out of order.
	if c.broken != nil {
		return nil, false, c.broken
	}
	buf = append(buf, c.broadcasts...)
	c.broadcasts = nil
	c.streams = slices.DeleteFunc(c.streams, func(p *streamPlace) bool {
		if p.closed || p.id == c.lastMessage {
			return true
		}
		if text := p.text.String(); len(text) > p.sent || p.final {
			d := event.Delta{MessageID: p.id, Offset: p.sent, Text: text[p.sent:], Final: p.final, Describes: p.describes}
			buf = append(buf, deltaEvent(p.header, d, p.thought))
			p.sent = len(text)
		}
		return p.final
	})
	return buf, false, nil
}

// deliver yields an event, after whatever must come before it.
func (w *Watcher) deliver(ctx context.Context, c *cursor, e event.Event) error {
	head := e.Head()
	if head.Seq == 0 || head.SessionID == "" { // a delta or a broadcast
		return w.emit(c, e)
	}
	var err error
	copied := false // the parent's log says the same
	switch e := e.(type) {
	case event.Message:
		err = w.finishMessage(c, e)
	case event.Withdrawn:
		c.lastMessage = e.MessageID
	case event.Hierarchy:
		copied = e.Child == "" && e.Phase != event.Handover
		err = w.track(ctx, c, e)
	case event.ChangesProposed:
		copied = len(e.Schemas) > 0 // which only a set that asks a person has
	case event.ApprovalRequested, event.InputRequested, event.Answered, event.Artifact, event.ChangesEnded:
		copied = true
	}
	if err != nil {
		return err
	}
	c.seq = head.Seq
	if copied && c.path != "" {
		return nil
	}
	return w.emit(c, e)
}

// emit yields an event, marked with its sub-agent's path if it has one.
func (w *Watcher) emit(c *cursor, e event.Event) error {
	if c.path != "" {
		head := e.Head()
		head.Path = c.path
		e = event.Stamp(e, head)
	}
	if !w.Yield(e) {
		return ErrLeft
	}
	return nil
}

// finishMessage yields the deltas that the watcher has not had, so that they
// add up to the message however slow it was.
func (w *Watcher) finishMessage(c *cursor, m event.Message) error {
	c.lastMessage = m.MessageID
	for _, part := range [...]struct {
		text    string
		thought bool
	}{{m.Thought, true}, {m.Text, false}} {
		if part.text == "" || m.Seq <= c.liveFrom {
			continue
		}
		sent := 0
		c.hub.mu.Lock()
		for _, p := range c.streams {
			if p.id == m.MessageID && p.thought == part.thought {
				sent = min(p.sent, len(part.text))
			}
		}
		c.hub.mu.Unlock()
		d := event.Delta{MessageID: m.MessageID, Offset: sent, Text: part.text[sent:], Final: true, Describes: m.Describes}
		if err := w.emit(c, deltaEvent(m.Header, d, part.thought)); err != nil {
			return err
		}
	}
	return nil
}

// track starts to follow a child that begins or goes on, and finishes with one
// that rests, so that its events come before the news of that.
func (w *Watcher) track(ctx context.Context, parent *cursor, e event.Hierarchy) error {
	if w.flat || e.Child == "" || e.Seq <= parent.liveFrom {
		return nil
	}
	running := e.Phase == event.ChildBegan || e.Phase == event.ChildResumed
	i := slices.IndexFunc(w.cursors, func(c *cursor) bool { return c.hub.id == e.Child })
	if i < 0 {
		if !running {
			return nil
		}
		child, err := w.addChild(ctx, parent, e.Child, e.Agent, e.After)
		child.begun = true
		return err
	}
	child := w.cursors[i]
	switch {
	case running && !child.begun: // it was found at work, but this watcher is to see it all
		child.seq, child.begun = e.After, true
		return nil
	case running:
		return nil
	case !child.begun && e.Phase != event.ChildEnded && child.seq > e.After: // it has moved on since this news
		return nil
	}
	defer w.remove(child)
	info, _, err := child.hub.describe(ctx)
	if err == nil {
		child.hub.reached(IdentityOf(info), info.Seq)
		err = w.drain(ctx, child)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// addChild follows a sub-agent's session. One with another owner than its parent
// is not the session that was meant, and counts as deleted when it is drained.
func (w *Watcher) addChild(ctx context.Context, parent *cursor, id, agent string, after int64) (*cursor, error) {
	sameOwner := func(child Identity) error {
		if child.Exists() && child.Owner != parent.admitted.Owner {
			return Deleted(id)
		}
		return nil
	}
	child, _, err := w.add(ctx, Target{id, sameOwner}, path.Join(parent.path, agent), after)
	if errors.Is(err, store.ErrNotFound) {
		child.admitted, err = Identity{}, nil
	}
	return child, err
}

// AddChildren follows, from now on, the descendants that were already at work.
func (w *Watcher) AddChildren(ctx context.Context) error {
	for i := 0; i < len(w.cursors); i++ {
		parent := w.cursors[i]
		if !parent.admitted.Exists() {
			continue
		}
		children, err := w.Hubs.Store.List(ctx, store.Query{Parent: parent.hub.id})
		if err != nil {
			return err
		}
		for _, child := range children {
			if !child.Due && child.Status != store.Running && child.Status != store.Sleeping {
				continue
			}
			if _, err := w.addChild(ctx, parent, child.ID, child.Title, child.Seq); err != nil {
				return err
			}
		}
	}
	return nil
}
