package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
)

// Fork makes a new session, of the same owner, with this one's log up to a seq. The
// fork rests: send it a message, or resume it to have the last one answered again.
//
// It has no open calls, no "always" and nothing to undo. Its last event is an
// [event.Forked], which tells the person and the model of the writes that came after
// that point. If the id is taken, the error matches [store.ErrExists].
func (s *Session) Fork(ctx context.Context, id string, at int64) (*Session, error) {
	return s.ForkWithModel(ctx, id, at, "")
}

// ForkWithModel is [Session.Fork] for one of the [Agent.OtherModels], by its name.
func (s *Session) ForkWithModel(ctx context.Context, id string, at int64, modelName string) (*Session, error) {
	fork := *s
	fork.id, fork.only = id, live.Identity{}
	if err := cmp.Or(checkID(id), fork.checkNotScheduled(), s.rt.checkOtherModel(modelName)); err != nil {
		return nil, err
	}
	if len(id) > maxSessionID {
		return nil, errBadID(id)
	}
	archiver, err := s.rt.forkArchiver()
	if err != nil {
		return nil, err
	}
	source, later, err := s.forkPoint(ctx, archiver, at)
	if err != nil {
		return nil, err
	}
	forked := event.Forked{From: s.id, At: at, Later: later, Model: modelName}
	copied, err := copyOf(source, id, forked)
	if err == nil {
		err = archiver.Restore(ctx, func(yield func(store.Snapshot, error) bool) { yield(copied, nil) })
	}
	if errors.Is(err, store.ErrExists) {
		return nil, fmt.Errorf("the id %q: %w, so give the fork another", id, store.ErrExists)
	}
	return &fork, err
}

// WritesAfter sums up the writes that a fork at that seq would be told of. It returns nil for none.
func (s *Session) WritesAfter(ctx context.Context, at int64) (*event.Receipt, error) {
	archiver, err := s.rt.forkArchiver()
	if err != nil {
		return nil, err
	}
	_, later, err := s.forkPoint(ctx, archiver, at)
	return later, err
}

func (rt *Runtime) forkArchiver() (store.Archiver, error) {
	archiver, ok := rt.store.(store.Archiver)
	if !ok {
		return nil, fmt.Errorf("%w: a fork needs a store.Archiver, and %T is none", errors.ErrUnsupported, rt.store)
	}
	return archiver, nil
}

// forkPoint reads a session that can be forked at a seq, and the writes after that.
func (s *Session) forkPoint(ctx context.Context, from store.Archiver, at int64) (store.Snapshot, *event.Receipt, error) {
	source, descendants, err := s.snapshot(ctx, from)
	switch {
	case err != nil:
		return source, nil, err
	case source.Parent != "":
		return source, nil, invalid("session %q belongs to a sub-agent: fork session %q", s.id, rootOf(source.Info))
	case at < 0 || at > source.Seq:
		return source, nil, invalid("session %q has no event %d: its last is %d", s.id, at, source.Seq)
	}
	return source, writesAfter(source.Events, at, descendants), nil
}

// snapshot reads the session, and its sub-agents' logs by id, as they were at one moment.
func (s *Session) snapshot(ctx context.Context, from store.Archiver) (own store.Snapshot, descendants map[string][]event.Event, err error) {
	if _, err := s.Info(ctx); err != nil {
		return own, nil, err
	}
	descendants = map[string][]event.Event{}
	for snapshot, err := range from.Snapshots(ctx, s.id) {
		if err != nil {
			return own, nil, err
		}
		if snapshot.ID == s.id {
			own = snapshot
		} else {
			descendants[snapshot.ID] = snapshot.Events
		}
	}
	return own, descendants, s.admit(live.IdentityOf(own.Info))
}

// writesAfter sums up the writes whose results a fork does not have, or returns nil for none.
func writesAfter(log []event.Event, at int64, descendants map[string][]event.Event) *event.Receipt {
	var writes fold.Writes
	var children []string
	for _, e := range log {
		later := e.Head().Seq > at
		switch e := e.(type) {
		case event.Hierarchy:
			if e.Phase == event.ChildBegan {
				children = append(children, e.Child)
			} else if e.Phase == event.ChildEnded && !later {
				children = slices.DeleteFunc(children, func(id string) bool { return id == e.Child })
			}
		case event.Forked: // a fork of a fork misses what that one missed
			if later {
				writes.Add(e.Later)
			}
		case event.CallEnded:
			if !later {
				e.Status = event.CallCancelled // the fork has its result, so it is no news
			}
			writes.Apply(e)
		default:
			writes.Apply(e)
		}
	}
	for i := 0; i < len(children); i++ {
		for _, e := range descendants[children[i]] {
			if began, ok := e.(event.Hierarchy); ok && began.Phase == event.ChildBegan {
				children = append(children, began.Child)
			}
			writes.Apply(e)
		}
	}
	writes.EndOpen()
	var made fold.Writes
	made.Add(&event.Receipt{Changes: writes.Receipt().Changes})
	if !made.Any() {
		return nil
	}
	return made.Receipt()
}

// copyOf returns the fork as it is stored.
func copyOf(source store.Snapshot, id string, forked event.Forked) (_ store.Snapshot, err error) {
	now := time.Now().UTC()
	log := slices.Clone(source.Events[:forked.At])
	fork := store.Snapshot{Info: store.Info{ID: id, Meta: source.Meta, Status: store.Idle, Created: now, Updated: now}, Keys: maps.Clone(source.Keys)}
	maps.DeleteFunc(fork.Keys, func(_ string, seq int64) bool { return seq > forked.At })
	fork.Title = clip.Title("Fork: " + strings.TrimPrefix(cmp.Or(source.Title, source.ID), "Fork: "))
	fork.Blobs, err = blobsOf(log, source.Blobs)

	ending := fold.Settle(log)
	if runID, open := openRun(log); open || len(ending) > 0 {
		if !open {
			runID, ending = NewID("run_"), slices.Insert(ending, 0, event.Event(event.RunStarted{}))
		}
		ending = append(ending, event.RunEnded{Status: event.Stopped, Through: forked.At + int64(len(ending)) + 1})
		for _, e := range ending {
			log = append(log, event.Stamp(e, event.Header{RunID: runID, Time: now}))
		}
	}
	if unfinished(log) {
		fork.Status = store.Stopped
	}
	log = append(log, event.Stamp(forked, event.Header{Time: now}))
	for i, e := range log {
		head := e.Head()
		head.SessionID, head.Seq = id, int64(i+1)
		log[i] = event.Stamp(e, head)
	}
	fork.Events, fork.Seq = log, int64(len(log))
	return fork, err
}

// openRun returns the run that a log ends in, if any.
func openRun(log []event.Event) (id string, open bool) {
	for _, e := range slices.Backward(log) {
		switch e.(type) {
		case event.RunStarted:
			return e.Head().RunID, true
		case event.RunEnded:
			return "", false
		}
	}
	return "", false
}

// unfinished reports whether a log ends with a request that has not been done.
func unfinished(log []event.Event) bool {
	for _, e := range slices.Backward(log) {
		if ended, ok := e.(event.RunEnded); ok {
			return ended.Status != event.Done
		}
		if event.IsInput(e) {
			return true
		}
	}
	return false
}

// blobsOf picks the blobs that a log names. It goes by the events' text, since a
// handler may keep an id anywhere in its own state.
func blobsOf(log []event.Event, all map[string][]byte) (named map[string][]byte, err error) {
	named, blobID := map[string][]byte{}, regexp.MustCompile(`[0-9a-f]{64}|`+bodyPrefix+`\w+`)
	var line []byte
	for i := 0; i < len(log) && err == nil && len(named) < len(all); i++ {
		line, err = event.Append(line[:0], log[i])
		for _, id := range blobID.FindAll(line, -1) {
			if data, ok := all[string(id)]; ok {
				named[string(id)] = data
			}
		}
	}
	return named, err
}

// OtherModels names the models that [Session.ForkWithModel] takes.
func (rt *Runtime) OtherModels() (names []string) {
	if agent, ok := HandlerAs[*Agent](rt.handler); ok {
		for _, m := range agent.OtherModels {
			if name := model.InfoOf(m).Name; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (rt *Runtime) checkOtherModel(name string) error {
	if names := rt.OtherModels(); name != "" && !slices.Contains(names, name) {
		return invalid("a fork cannot ask the model %.80q: the agent's other models are %q", name, names)
	}
	return nil
}

// chosenModel returns the model that the session was forked for, or else the agent's own.
func (r *run) chosenModel(a *Agent) model.Model {
	name := r.state.Kept().Model
	if i := slices.IndexFunc(a.OtherModels, func(m model.Model) bool { return model.InfoOf(m).Name == name }); i >= 0 && name != "" {
		return a.OtherModels[i]
	}
	return a.Model
}
