package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const readPage = 512

// Watch yields the session's events after a seq and then follows it until ctx
// ends. A slow watcher holds nothing up and misses no stored event; it gets
// longer deltas instead. One that joins mid-message gets the text so far. The
// events of running sub-agents are mixed in, marked by their Path. What happens
// once Watch has returned counts as live, however late the loop begins.
func (s *Session) Watch(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	now, _, failure := s.rt.info(ctx, s.id)
	return func(yield func(event.Event, error) bool) {
		w := &watcher{rt: s.rt, yield: func(e event.Event) bool { return yield(e, nil) }}
		defer w.close()
		err := w.begin(ctx, s.id, after, now.Seq)
		if err = cmp.Or(err, failure); err == nil {
			err = w.run(ctx)
		}
		if !errors.Is(err, errLeft) {
			yield(nil, err)
		}
	}
}

// errLeft unwinds a watcher whose consumer wants no more.
var errLeft = errors.New("the watcher left")

// A watcher pulls events at its own pace. Writers only ever signal it.
type watcher struct {
	rt    *Runtime
	yield func(event.Event) bool
	wake  chan struct{}
	// follows holds the watched session, then its running descendants.
	follows []*follow
	// drives makes this process take over the runs if their owner has died.
	drives bool
	// flat leaves out descendants and broadcasts.
	flat bool
}

// A follow is a watcher's place in one session.
type follow struct {
	hub    *hub
	wake   chan struct{}
	drives bool
	path   string
	cursor int64
	// Messages stored after liveFrom are preceded by their deltas.
	liveFrom    int64
	lastMessage string
	begun       bool

	// Guarded by hub.mu.
	streams    []*streamCursor
	broadcasts []event.Event
	broken     error // the run could not write to the store
}

type streamCursor struct {
	*stream
	sent int
}

// begin follows the session. Messages that are stored after the seq liveFrom
// come as deltas first, and the sub-agents that begin after it are followed.
func (w *watcher) begin(ctx context.Context, id string, after, liveFrom int64) error {
	if err := checkID(id); err != nil {
		return err
	}
	f, info, err := w.add(ctx, id, "", after)
	if err != nil {
		return err
	}
	if f.liveFrom = liveFrom; info.Status != store.Sleeping && !w.rt.hasTeams.Load() {
		return nil
	}
	return w.addChildren(ctx, f)
}

func (w *watcher) add(ctx context.Context, id, place string, after int64) (*follow, store.Info, error) {
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
	}
	h := w.rt.hold(id)
	f := &follow{hub: h, wake: w.wake, drives: w.drives, path: place, cursor: max(after, 0)}
	w.follows = append(w.follows, f)
	h.mu.Lock()
	h.follows = append(h.follows, f)
	for _, s := range h.streams {
		f.streams = append(f.streams, &streamCursor{stream: s})
	}
	h.mu.Unlock()
	info, _, err := w.rt.info(ctx, id)
	h.reached(info.Seq)
	return f, info, err
}

func (w *watcher) close() {
	for len(w.follows) > 0 {
		w.remove(w.follows[0])
	}
}

func (w *watcher) remove(f *follow) {
	w.follows = slices.DeleteFunc(w.follows, func(g *follow) bool { return g == f })
	f.hub.mu.Lock()
	f.hub.follows = slices.DeleteFunc(f.hub.follows, func(g *follow) bool { return g == f })
	f.hub.mu.Unlock()
	w.rt.drop(f.hub)
}

func (w *watcher) run(ctx context.Context) error {
	for {
		for i := 0; i < len(w.follows); i++ {
			if err := w.drain(ctx, w.follows[i]); err != nil && (i == 0 || !errors.Is(err, store.ErrNotFound)) {
				return err
			}
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return ctx.Err()
		case <-w.rt.life.Done():
			return ErrClosed
		}
	}
}

// drain yields all that the session has for now.
func (w *watcher) drain(ctx context.Context, f *follow) error {
	var few [2]event.Event
	f.begun = true
	for {
		events, behind, err := f.next(few[:0], w.flat)
		if behind {
			if events, err = w.rt.store.Read(ctx, f.hub.id, f.cursor, readPage); err == nil && len(events) == 0 {
				err = errDeleted(f.hub.id)
			}
		}
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			if err := w.deliver(ctx, f, e); err != nil {
				return err
			}
		}
	}
}

func errDeleted(id string) error {
	return fmt.Errorf("session %q was deleted: %w", id, store.ErrNotFound)
}

// next returns stored events from memory, or says that the store must be read,
// or once the cursor is at the head appends what is live to buf.
func (f *follow) next(buf []event.Event, flat bool) (events []event.Event, behind bool, err error) {
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.deleted {
		return nil, false, errDeleted(h.id)
	}
	if f.cursor < h.head {
		if len(h.recent) > 0 {
			if i := f.cursor + 1 - h.recent[0].Head().Seq; i >= 0 && i < int64(len(h.recent)) {
				return h.recent[i:], false, nil
			}
		}
		return nil, true, nil
	}
	if f.broken != nil {
		return nil, false, f.broken
	}
	if !flat {
		buf = append(buf, f.broadcasts...)
	}
	f.broadcasts = nil
	f.streams = slices.DeleteFunc(f.streams, func(c *streamCursor) bool {
		if c.closed || c.id == f.lastMessage {
			return true
		}
		if text := c.text.String(); len(text) > c.sent || c.final {
			d := event.Delta{MessageID: c.id, Offset: c.sent, Text: text[c.sent:], Final: c.final, Describes: c.describes}
			buf = append(buf, deltaEvent(c.header, d, c.thought))
			c.sent = len(text)
		}
		return c.final
	})
	return buf, false, nil
}

func (w *watcher) deliver(ctx context.Context, f *follow, e event.Event) error {
	head := e.Head()
	if head.Seq == 0 || head.SessionID == "" {
		return w.emit(f, e)
	}
	var err error
	switch e := e.(type) {
	case event.Message:
		err = w.finishMessage(f, e)
	case event.Withdrawn:
		f.lastMessage = e.MessageID
	case event.Hierarchy:
		if e.Child == "" && e.Phase != event.Handover && f.path != "" { // the parent has its own account
			f.cursor = head.Seq
			return nil
		}
		err = w.track(ctx, f, e)
	case event.ApprovalRequested, event.InputRequested, event.Answered, event.Artifact:
		if f.path != "" { // the watched session has its own copy
			f.cursor = head.Seq
			return nil
		}
	default:
	}
	if err != nil {
		return err
	}
	f.cursor = head.Seq
	return w.emit(f, e)
}

func (w *watcher) emit(f *follow, e event.Event) error {
	if f.path != "" {
		head := e.Head()
		head.Path = f.path
		e = event.Stamp(e, head)
	}
	if !w.yield(e) {
		return errLeft
	}
	return nil
}

// finishMessage yields the deltas that the watcher has not had, so that they
// add up to the message however slow it was.
func (w *watcher) finishMessage(f *follow, m event.Message) error {
	f.lastMessage = m.MessageID
	for _, part := range [...]struct {
		text    string
		thought bool
	}{{m.Thought, true}, {m.Text, false}} {
		sent := 0
		f.hub.mu.Lock()
		for _, c := range f.streams {
			if c.id == m.MessageID && c.thought == part.thought {
				sent = min(c.sent, len(part.text))
			}
		}
		f.hub.mu.Unlock()
		if part.text == "" || m.Seq <= f.liveFrom {
			continue
		}
		d := event.Delta{MessageID: m.MessageID, Offset: sent, Text: part.text[sent:], Final: true, Describes: m.Describes}
		if err := w.emit(f, deltaEvent(m.Header, d, part.thought)); err != nil {
			return err
		}
	}
	return nil
}

// track starts to follow a child that begins or goes on, and finishes with one
// that rests, so that its events come before the news of that.
func (w *watcher) track(ctx context.Context, parent *follow, e event.Hierarchy) error {
	if w.flat || e.Child == "" {
		return nil
	}
	i := slices.IndexFunc(w.follows, func(f *follow) bool { return f.hub.id == e.Child })
	switch running := e.Phase == event.ChildBegan || e.Phase == event.ChildResumed; {
	case running && i < 0 && e.Seq > parent.liveFrom:
		child, _, err := w.add(ctx, e.Child, path.Join(parent.path, e.Agent), e.After)
		child.begun = true
		return err
	case running && i >= 0 && e.Seq > parent.liveFrom && !w.follows[i].begun:
		w.follows[i].cursor, w.follows[i].begun = e.After, true // it was found at work, but this watcher is to see it all
	case !running && i >= 0 && e.Seq > parent.liveFrom:
		child := w.follows[i]
		if !child.begun && e.Phase != event.ChildEnded && child.cursor > e.After {
			return nil // it has moved on since this news
		}
		defer w.remove(child)
		info, _, err := w.rt.info(ctx, e.Child)
		if err != nil {
			return err
		}
		child.hub.reached(info.Seq)
		if err := w.drain(ctx, child); !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// addChildren follows, from now on, the descendants that were already at work.
func (w *watcher) addChildren(ctx context.Context, parent *follow) error {
	children, err := w.rt.store.List(ctx, store.Query{Parent: parent.hub.id})
	if err != nil {
		return err
	}
	for _, child := range children {
		if !child.Due && child.Status != store.Running && child.Status != store.Sleeping {
			continue
		}
		f, _, err := w.add(ctx, child.ID, path.Join(parent.path, child.Title), child.Seq)
		if err == nil {
			err = w.addChildren(ctx, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
