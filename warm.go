package errand

import (
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A runtime remembers where its last few long conversations stood, so that their
// next turn need not read, fold and encode the history again. It is only ever a
// shortcut: the same state follows from the log.
const (
	warmSessions = 16
)

// A warmLog is a session's events up to a seq, and an agent's fold over them.
type warmLog struct {
	info store.Info
	log  []event.Event
	fold any
}

// keepWarm remembers a turn whose events are all stored. The caller holds t.mu.
func (t *Turn) keepWarm() {
	if t.fold == nil {
		return
	}
	w := warmLog{info: t.info, log: t.log, fold: t.fold}
	w.info.Seq, t.log = t.seq, nil
	t.rt.mu.Lock()
	defer t.rt.mu.Unlock()
	t.rt.warm = appendBounded(t.rt.warm, w, warmSessions)
}

// startWarm gives a new turn what is remembered of its session, if that still holds.
func (t *Turn) startWarm() {
	if w := t.rt.takeWarm(t.info.ID); w.fold != nil && w.info.Created.Equal(t.info.Created) && w.info.Base == t.info.Base && w.info.Seq <= t.info.Seq {
		t.log, t.seq, t.fold = w.log, w.info.Seq, w.fold
	}
}

func (rt *Runtime) takeWarm(id string) (w warmLog) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if i := slices.IndexFunc(rt.warm, func(w warmLog) bool { return w.info.ID == id }); i >= 0 {
		w = rt.warm[i]
		rt.warm = slices.Delete(rt.warm, i, i+1)
	}
	return w
}
