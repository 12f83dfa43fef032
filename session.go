package errand

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/store"
)

// ErrInvalid marks an error that is the caller's to mend, such as a malformed
// id, input or answer. Nothing was stored.
var ErrInvalid = errors.New("invalid request")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error      { return e.error }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// Session is a handle on one conversation. It holds no state, and the first
// message creates the session.
type Session struct {
	rt   *Runtime
	id   string
	meta store.Meta
}

// Session returns the session with an id of up to 256 printable bytes.
func (rt *Runtime) Session(id string) *Session {
	return &Session{rt: rt, id: id, meta: store.Meta{Queue: rt.config.Queue}}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// OwnedBy returns a handle that records owner if it creates the session. Tools
// see the owner in each call. Checking who may use a session is up to the caller.
func (s *Session) OwnedBy(owner string) *Session {
	owned := *s
	owned.meta.Owner = owner
	return &owned
}

// Create makes the session if there is none, and describes it. Of several who
// create one at once, on any nodes, all learn the same owner.
func (s *Session) Create(ctx context.Context) (store.Info, error) {
	if _, err := s.commit(ctx, store.Commit{}); err != nil {
		return store.Info{}, err
	}
	return s.Info(ctx)
}

func checkID(id string) error {
	root := id
	if i := len(id) - childSuffix; i > 0 && strings.HasPrefix(id[i:], childMark) {
		root = id[:i] // a sub-agent's id is longer than that of its root
	}
	if id == "" || len(root) > 256 || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return invalid("the session id %.40q is not valid: use 1 to 256 bytes of printable text", id)
	}
	return nil
}

func (rt *Runtime) info(ctx context.Context, id string) (store.Info, bool, error) {
	infos, err := rt.store.Infos(ctx, id)
	if err != nil || len(infos) == 0 {
		return store.Info{}, false, err
	}
	return infos[0], true, nil
}

// Info describes the session, or fails with [store.ErrNotFound].
func (s *Session) Info(ctx context.Context) (store.Info, error) {
	if err := checkID(s.id); err != nil {
		return store.Info{}, err
	}
	info, exists, err := s.rt.info(ctx, s.id)
	if err == nil && !exists {
		err = fmt.Errorf("session %q: %w", s.id, store.ErrNotFound)
	}
	return info, err
}

// Log yields the events stored after a seq, and ends at the last one.
func (s *Session) Log(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for cursor := after; ; {
			events, err := s.rt.store.Read(ctx, s.id, cursor, readPage)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(events) == 0 {
				return
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
			cursor = events[len(events)-1].Head().Seq
		}
	}
}

// ReadFile returns the bytes of a file in one of the session's events.
func (s *Session) ReadFile(ctx context.Context, file event.Attachment) ([]byte, error) {
	if file.Blob == "" {
		return file.Data, nil
	}
	return s.rt.store.Blob(ctx, s.id, file.Blob)
}

// load returns a file with its bytes in place of a blob's id.
func (s *Session) load(ctx context.Context, f event.Attachment) (_ event.Attachment, err error) {
	if f.Data, err = s.ReadFile(ctx, f); err != nil {
		return f, fmt.Errorf("read the file %q: %w", f.Name, err)
	}
	f.Blob = ""
	return f, nil
}

// Resume starts a session that failed, was stopped or lost its process, from
// where its log ends. It returns the cursor to follow from.
func (s *Session) Resume(ctx context.Context) (after int64, err error) {
	if _, err := s.Info(ctx); err != nil {
		return 0, err
	}
	return s.commit(ctx, store.Commit{Wake: true})
}

// Stop ends the session's run, on whichever node it is, and withdraws what waits
// for a person. An action in flight gets a moment to finish. The session is kept.
func (s *Session) Stop(ctx context.Context) error {
	_, _, err := s.stop(ctx, "")
	return err
}

func (s *Session) stop(ctx context.Context, by string) (after int64, stopped bool, err error) {
	info, err := s.Info(ctx)
	if err != nil || !info.Due && (info.Status == store.Idle || info.Status == store.Stopped || info.Status == store.Failed) {
		return 0, false, err
	}
	after, err = s.commit(ctx, store.Commit{Events: []event.Event{event.StopRequested{By: by}}, Wake: true})
	return after, err == nil, err
}

// Delete erases the session with its files and its sub-agents' sessions, and
// abandons its run.
func (s *Session) Delete(ctx context.Context) error {
	info, err := s.Info(ctx)
	if err == nil {
		// The parent hears first, so that a crash cannot leave it waiting.
		err = s.rt.endChild(ctx, info, event.Stopped, "its session was deleted")
	}
	if err != nil {
		return err
	}
	if err := s.rt.store.Delete(ctx, s.id); err != nil {
		return fmt.Errorf("session %q: %w", s.id, err)
	}
	s.rt.secrets.forget(s.id)
	s.rt.takeWarm(s.id)
	if h := s.rt.findHub(s.id); h != nil {
		s.rt.forget(h)
	}
	return nil
}

// commit appends from outside a run, which needs no lease, and starts a run if
// the commit wakes the session. It returns the seq before the commit's events.
func (s *Session) commit(ctx context.Context, c store.Commit) (after int64, err error) {
	if err := checkID(s.id); err != nil {
		return 0, err
	}
	if s.rt.closed() {
		return 0, ErrClosed
	}
	h := s.rt.enter(ctx, s.id)
	defer s.rt.leave(h)
	if c.Session, c.Meta = s.id, s.meta; c.Wake {
		c.Claim = s.rt.config.Lease // which spares the run a commit of its own
	}
	for i, e := range c.Events {
		// Having no run id is what marks an event as coming from outside the run.
		c.Events[i] = event.Stamp(withBlobs(e, &c.Blobs), event.Header{SessionID: s.id, Time: time.Now().UTC(), Path: e.Head().Path})
		if text, ok := e.(event.Text); ok && c.Meta.Title == "" {
			c.Meta.Title = clip.Title(text.Text)
		}
	}
	receipt, err := s.rt.store.Append(ctx, c)
	if err != nil {
		return 0, err
	}
	h.stored(receipt.Events)
	if c.Wake {
		s.rt.kick(s.id, receipt.Claimed, nil)
	}
	return max(0, receipt.Seq-int64(len(c.Events))), nil
}

// parent returns the session that delegated to this one.
func (s *Session) parent(ctx context.Context) (*Session, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	parent := s.rt.Session(info.Parent)
	_, err = parent.Info(ctx)
	return parent, err
}

// child returns a handle that creates a sub-agent's session below the turn's.
func (t *Turn) child(id, title string) *Session {
	return &Session{rt: t.rt, id: id, meta: store.Meta{Title: title, Owner: t.info.Owner, Parent: t.info.ID, Queue: t.info.Queue}}
}
