package server

import (
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/server/internal/agui"
	"github.com/errand/errand/store"
)

// A readThread is a session's thread, up to a seq. It holds ids, and none of what was said.
type readThread struct {
	agui.Thread
	// An id can be used again, so owner and created tell the session from a later one.
	id, owner string
	created   time.Time
	seq       int64
}

const (
	// keptThreads bounds the threads that a server remembers.
	keptThreads = 64
	// longThread is how many events make one worth a place.
	longThread = 100
)

// threads remembers long AG-UI threads, so that their next run reads only what is
// new. Each is with one run at a time. The zero value is ready.
type threads struct {
	mu   sync.Mutex
	kept []*readThread // the latest last
}

// take returns what is known of a session's thread, which may be nothing.
func (ts *threads) take(info store.Info) *readThread {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.remove(info.ID); t != nil && t.created.Equal(info.Created) && t.owner == info.Owner && t.seq <= info.Seq {
		return t
	}
	return &readThread{id: info.ID, owner: info.Owner, created: info.Created}
}

func (ts *threads) keep(read []*readThread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range read {
		if t.seq >= longThread {
			ts.remove(t.id)
			ts.kept = append(ts.kept, t)
		}
	}
	ts.kept = slices.Delete(ts.kept, 0, max(0, len(ts.kept)-keptThreads))
}

func (ts *threads) remove(id string) (removed *readThread) {
	if i := slices.IndexFunc(ts.kept, func(t *readThread) bool { return t.id == id }); i >= 0 {
		removed = ts.kept[i]
		ts.kept = slices.Delete(ts.kept, i, i+1)
	}
	return removed
}
