package errand

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// ErrInvalid marks an error that is the caller's to mend, such as a malformed
// id, input or answer. Nothing was stored.
var ErrInvalid = fault.ErrInvalid

// ErrNotOwner is the refusal of a handle from [Session.OwnedBy]. It also matches
// [store.ErrNotFound], since that owner has no such session.
var ErrNotOwner = fmt.Errorf("%w among the owner's sessions", store.ErrNotFound)

var invalid = fault.Invalid

// Session is a handle on one conversation. It holds no state, and the first
// message creates the session.
type Session struct {
	rt   *Runtime
	id   string
	meta store.Meta // recorded if the handle creates the session
	// owned confines the handle to sessions of meta.Owner.
	owned bool
	// visitor is set by [Session.As].
	visitor *visitor
	// only, if it exists, confines the handle to that session: not its successor.
	only live.Identity
	// rested is set by [Timer.Start], and called once the run that it began is over.
	rested func()
}

// Session returns the session with an id of up to 256 printable bytes.
func (rt *Runtime) Session(id string) *Session {
	return &Session{rt: rt, id: id, meta: store.Meta{Queue: rt.config.Queue}}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// OwnedBy returns a handle for one owner, whom tools see in each call. It records
// owner if it creates the session. On a session that has any other owner, or none,
// its methods fail with [ErrNotOwner] and its listeners hear nothing.
func (s *Session) OwnedBy(owner string) *Session {
	owned := *s
	owned.meta.Owner, owned.owned, owned.visitor = owner, true, nil
	return &owned
}

// confined returns a handle that refuses whichever session has the id after this one.
func (s *Session) confined(to live.Identity) *Session {
	confined := *s
	confined.only = to
	return &confined
}

// admit is the one check of whether the handle may touch the session that has
// its id. Every read and write passes it.
func (s *Session) admit(found live.Identity) error {
	switch {
	case s.only.Exists() && found != s.only:
		return live.Deleted(s.id)
	case s.owned && found.Exists() && found.Owner != s.meta.Owner:
		return fmt.Errorf("session %q: %w", s.id, ErrNotOwner)
	}
	return nil
}

func (s *Session) target() live.Target { return live.Target{ID: s.id, Admit: s.admit} }

// Create makes the session if there is none, and describes it. Of several owners
// who create one at once, on any nodes, all but one get [ErrNotOwner].
func (s *Session) Create(ctx context.Context) (store.Info, error) {
	if _, err := s.commit(ctx, store.Commit{}); err != nil {
		return store.Info{}, err
	}
	return s.Info(ctx)
}

const maxSessionID = 256

// checkID allows for a sub-agent's id, which is longer than that of its root.
func checkID(id string) error {
	limit := maxSessionID
	if i := len(id) - childSuffix; i > 0 && strings.HasPrefix(id[i:], childMark) {
		limit += childSuffix
	}
	if id == "" || len(id) > limit || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return errBadID(id)
	}
	if strings.HasPrefix(id, timerPrefix) {
		return invalid("the session id %.100q is reserved: choose one that does not begin with %q", id, timerPrefix)
	}
	return nil
}

func errBadID(id string) error {
	return invalid("the session id %.40q is not valid: use 1 to %d bytes of printable text", id, maxSessionID)
}

// describe is Info, with a zero result for a session that is yet to be created.
func (s *Session) describe(ctx context.Context) (store.Info, error) {
	if err := checkID(s.id); err != nil {
		return store.Info{}, err
	}
	if err := s.admitCaller(ctx); err != nil {
		return store.Info{}, err
	}
	info, err := live.Describe(ctx, s.rt.store, s.id)
	if err != nil {
		return store.Info{}, err
	}
	if err := s.admit(live.IdentityOf(info)); err != nil {
		return store.Info{}, err
	}
	return info, nil
}

// Info describes the session, or fails with [store.ErrNotFound].
func (s *Session) Info(ctx context.Context) (store.Info, error) {
	info, err := s.describe(ctx)
	if err == nil && info.ID == "" {
		err = fmt.Errorf("session %q: %w", s.id, store.ErrNotFound)
	}
	return info, err
}

// Log yields the events stored after a seq, and ends at the last one.
func (s *Session) Log(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		info, err := s.describe(ctx)
		for cursor, end := max(after, 0), info.Seq; cursor < end; {
			var events []event.Event
			events, end, err = live.Read(ctx, s.rt.store, s.id, live.IdentityOf(info), cursor)
			if len(events) == 0 {
				break
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
			cursor = events[len(events)-1].Head().Seq
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Plan returns the session's latest beliefs, desires and intentions. To set
// them, publish an [event.Plan]: the model reads it with the next message.
func (s *Session) Plan(ctx context.Context) (event.Plan, error) {
	var latest event.Plan
	for e, err := range s.Log(ctx, 0) {
		if err != nil {
			return event.Plan{}, err
		}
		if plan, ok := e.(event.Plan); ok {
			latest = plan
		}
	}
	return latest, nil
}

// ReadFile returns the bytes of a file in one of the session's events.
func (s *Session) ReadFile(ctx context.Context, file event.Attachment) (data []byte, err error) {
	data = file.Data
	if file.Blob != "" {
		data, err = s.rt.store.Blob(ctx, s.id, file.Blob)
	}
	if s.owned { // asked last, so that the bytes cannot be a later owner's
		if _, err := s.Info(ctx); err != nil {
			return nil, err
		}
	}
	return data, err
}

// load returns a file with its bytes in place of a blob's id.
func (s *Session) load(ctx context.Context, f event.Attachment) (_ event.Attachment, err error) {
	f.Data, err = s.ReadFile(ctx, f)
	if err != nil {
		return f, fmt.Errorf("read the file %q: %w", f.Name, err)
	}
	f.Blob = ""
	return f, nil
}

// Resume starts a session that failed, was stopped or lost its process, from
// where its log ends. It returns the cursor to follow from.
func (s *Session) Resume(ctx context.Context) (after int64, err error) {
	info, err := s.Info(ctx)
	if err != nil {
		return 0, err
	}
	return s.confined(live.IdentityOf(info)).commit(ctx, store.Commit{Wake: true})
}

// Stop ends the session's run, on whichever node it is, and withdraws what waits
// for a person. An action in flight gets a moment to finish. The session is kept.
func (s *Session) Stop(ctx context.Context) error {
	_, _, err := s.stop(ctx, "")
	return err
}

// stop also returns the cursor from which to see the run out, if there was one.
func (s *Session) stop(ctx context.Context, by string) (after int64, stopped bool, err error) {
	info, err := s.Info(ctx)
	retries := info.Status == store.Failed && !info.WakeAt.IsZero()
	ended := info.Status == store.Idle || info.Status == store.Stopped || info.Status == store.Failed
	if err != nil || ended && !info.Due && !retries {
		return 0, false, err
	}
	after, err = s.confined(live.IdentityOf(info)).commit(ctx, store.Commit{Events: []event.Event{event.StopRequested{By: by}}, Wake: true})
	return after, err == nil, err
}

// Delete erases the session with its files and its sub-agents' sessions, and
// abandons its run. Deleting a sub-agent's session fails the call that began it.
func (s *Session) Delete(ctx context.Context) error {
	info, err := s.Info(ctx)
	if err == nil {
		// The parent hears first, so that a crash cannot leave it waiting.
		err = s.rt.endChild(ctx, info, event.Stopped, "its session was deleted")
	}
	if err != nil {
		return err
	}
	// Another node may have deleted it meanwhile, and somebody else taken its id.
	same := s.confined(live.IdentityOf(info)).mayWrite
	if err := s.rt.store.Delete(ctx, s.id, same); err != nil {
		return fmt.Errorf("session %q: %w", s.id, err)
	}
	s.rt.abandon(ctx, info)
	return nil
}

// commit appends from outside a run, which needs no lease, and starts a run if
// the commit wakes the session. It returns the seq before the commit's events.
func (s *Session) commit(ctx context.Context, c store.Commit) (after int64, err error) {
	_, after, err = s.write(ctx, c)
	return after, err
}

// write is commit with the store's receipt.
func (s *Session) write(ctx context.Context, c store.Commit) (receipt store.Receipt, after int64, err error) {
	if err := checkID(s.id); err != nil {
		return receipt, 0, err
	}
	if s.rt.closed() {
		return receipt, 0, ErrClosed
	}
	if err := s.admitCaller(ctx); err != nil {
		return receipt, 0, err
	}
	c.Session, c.Meta = s.id, s.meta
	if c.If == nil && (s.owned || s.only.Exists() || len(s.id) > maxSessionID || s.checkNotScheduled() != nil) {
		c.If = s.mayWrite
	}
	runsHere := c.Wake && s.rt.handler != nil // otherwise it stays due for a process that can run it
	if runsHere {
		c.Claim = s.rt.config.Lease // which spares the run a commit of its own
	}
	for i, e := range c.Events {
		// Having no run id is what marks an event as coming from outside the run.
		c.Events[i] = event.Stamp(withBlobs(e, &c.Blobs), event.Header{SessionID: s.id, Time: time.Now().UTC(), Path: e.Head().Path})
		if text, ok := e.(event.Text); ok && c.Meta.Title == "" {
			c.Meta.Title = clip.Title(text.Text)
		}
	}
	hub := s.rt.hubs.Enter(ctx, s.id)
	defer func() { hub.Leave() }()
	asked := time.Now()
	receipt, err = s.rt.append(ctx, c)
	if err != nil {
		return receipt, 0, err
	}
	after = max(0, receipt.Seq-int64(len(c.Events)))
	if !receipt.Duplicate {
		var current bool
		hub, current = hub.For(s.rt.life, live.WrittenTo(receipt), after)
		if current {
			hub.Stored(receipt.Events)
		}
	}
	if runsHere {
		s.rt.start(s.id, s.rt.newLease(receipt.Claimed, asked), s.rested)
	}
	return receipt, after, nil
}

// mayWrite runs inside the store's commit, so nobody can create the session
// between the check and the write.
func (s *Session) mayWrite(found store.Info) error {
	if found.ID == "" && s.meta.Parent == "" && len(s.id) > maxSessionID {
		return errBadID(s.id)
	}
	if err := s.checkNotScheduled(); err != nil && found.ID == "" {
		return err
	}
	return s.admit(live.IdentityOf(found))
}

// append marks as invalid a commit that no store would ever take.
func (rt *Runtime) append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	receipt, err := rt.store.Append(ctx, c)
	if err != nil && driver.CheckCommit(c) != nil {
		err = invalid("%w", err)
	}
	return receipt, err
}

// takeTurn lets this process's callers go one at a time on the session.
func (s *Session) takeTurn() (done func()) {
	hub := s.rt.hubs.Hold(s.id)
	next := hub.TakeTurn()
	return func() { next(); hub.Release() }
}

// parent returns the session that delegated to this one, and not its successor.
func (s *Session) parent(ctx context.Context) (*Session, error) {
	child, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	parent := s.rt.Session(child.Parent).OwnedBy(child.Owner)
	info, err := parent.Info(ctx)
	return parent.confined(live.IdentityOf(info)), err
}

// child returns a handle that creates a sub-agent's session below the turn's.
func (t *Turn) child(began event.Hierarchy) *Session {
	return &Session{rt: t.rt, id: began.Child, owned: true, meta: store.Meta{Title: began.Agent, Owner: t.info.Owner, Parent: t.info.ID, Queue: t.info.Queue}}
}

// withBlobs moves the large parts of an event into blobs.
func withBlobs(e event.Event, blobs *map[string][]byte) event.Event {
	file := func(f event.Attachment) event.Attachment {
		if f.Data != nil {
			f.Size = int64(len(f.Data))
		}
		if len(f.Data) > event.InlineLimit {
			f.Blob, f.Data = keepBlob(blobs, f.Data), nil
		}
		f.Data = slices.Clone(f.Data) // a store copies a blob, but may keep an event as it is
		f.Name = strings.ToValidUTF8(f.Name, "\uFFFD")
		return f
	}
	files := func(list []event.Attachment) []event.Attachment {
		list = slices.Clone(list)
		for i := range list {
			list[i] = file(list[i])
		}
		return list
	}
	switch v := e.(type) {
	case event.CallEnded:
		if len(v.Result) > event.InlineLimit {
			v.Size, v.Blob, v.Result = len(v.Result), keepBlob(blobs, v.Result), nil
			return v
		}
	case event.File:
		v.File = file(v.File)
		return v
	case event.Artifact:
		v.File = file(v.File)
		return v
	case event.Answered:
		v.Files = files(v.Files)
		return v
	case event.CallRequested:
		v.Files = files(v.Files)
		return v
	}
	return e
}

// keepBlob adds data to a commit's blobs, under an id that its bytes determine.
func keepBlob(blobs *map[string][]byte, data []byte) (id string) {
	if *blobs == nil {
		*blobs = map[string][]byte{}
	}
	id = ids.Of(data)
	(*blobs)[id] = data
	return id
}
