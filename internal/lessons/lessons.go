// Package lessons keeps which tools served which requests, for the index to learn from.
//
// A session's lessons are a value of that session, so whatever erases the session
// erases them. Each person has a list of the sessions that have taught them, which
// holds none of their words.
package lessons

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/index"
)

// The limits for one person. The oldest give way.
const (
	maxLessons    = 500
	maxSessions   = 200
	maxPerSession = 100
	maxText       = 500 // bytes
)

// A Book reads and writes lessons. It is safe for concurrent use, also beside
// other processes on the same store.
type Book struct {
	Store   store.Store
	shelves recent.Cache[string, *shelf] // by person
}

// A source is a session that has taught, as it was when it last did.
type source struct {
	Session string `json:"session"`
	// Created tells it from a later session with its id.
	Created int64 `json:"created"`
	// Seq changes with each lesson, and Lessons counts them.
	Seq     int64 `json:"seq"`
	Lessons int   `json:"lessons"`
}

// A shelf is what this process holds for one person.
type shelf struct {
	// writing is held while the person's list is written.
	writing sync.Mutex

	mu sync.Mutex
	// read spares reading a session's lessons again. It is replaced, never changed.
	read map[source][]index.Example
	// unlisted wait to join the list, so that runs which end together share one write.
	unlisted []source
}

func (b *Book) shelf(person string) *shelf {
	s, _ := b.shelves.Get(person, func(a, b string) bool { return a == b }, func() (*shelf, error) { return new(shelf), nil })
	return s
}

func listKey(person string) store.Key { return store.Key{Owner: person, Name: "lessons"} }

func sessionKey(person, session string) store.Key {
	return store.Key{Session: session, Owner: person, Name: "lessons"}
}

// Recall returns a person's lessons, oldest first. It asks the store twice, and
// once more for each session that is new to this process or has taught since.
func (b *Book) Recall(ctx context.Context, person string) (all []index.Example, err error) {
	sources, _, err := b.sources(ctx, person)
	if err != nil {
		return nil, err
	}
	s := b.shelf(person)
	s.mu.Lock()
	before := s.read
	s.mu.Unlock()
	read := make(map[source][]index.Example, len(sources))
	for _, from := range sources {
		taught, known := before[from]
		if !known {
			taught, _, err = load[index.Example](ctx, b.Store, sessionKey(person, from.Session))
		}
		if err != nil {
			return nil, err
		}
		read[from], all = taught, append(all, taught...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read = read
	return all, nil
}

// sources returns those on a person's list that still exist, and the list's version.
func (b *Book) sources(ctx context.Context, person string) ([]source, int64, error) {
	listed, version, err := load[source](ctx, b.Store, listKey(person))
	if err != nil || len(listed) == 0 {
		return nil, version, err
	}
	ids := make([]string, len(listed))
	for i, from := range listed {
		ids[i] = from.Session
	}
	infos, err := b.Store.Infos(ctx, ids...)
	created := make(map[string]int64, len(infos))
	for _, info := range infos {
		created[info.ID] = info.Created.UnixMicro()
	}
	return slices.DeleteFunc(listed, func(from source) bool { return created[from.Session] != from.Created }), version, err
}

// Teach adds a lesson that a session has given at a seq. Only the session's run calls it.
func (b *Book) Teach(ctx context.Context, person string, session store.Info, seq int64, lesson index.Example) error {
	key := sessionKey(person, session.ID)
	taught, version, err := load[index.Example](ctx, b.Store, key)
	if err != nil {
		return err
	}
	lesson.Query = clip.Text(lesson.Query, maxText)
	taught = append(slices.DeleteFunc(taught, func(old index.Example) bool { return old.Query == lesson.Query }), lesson)
	taught = taught[max(len(taught)-maxPerSession, 0):]
	err = save(ctx, b.Store, key, taught, version)
	if errors.Is(err, store.ErrNotFound) {
		return nil // the session has just been erased
	} else if err != nil {
		return err
	}
	return b.list(ctx, person, source{session.ID, session.Created.UnixMicro(), seq, len(taught)})
}

// list puts a session last on a person's list.
func (b *Book) list(ctx context.Context, person string, latest source) error {
	s := b.shelf(person)
	s.mu.Lock()
	s.unlisted = append(s.unlisted, latest)
	s.mu.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	joining := s.unlisted
	s.unlisted = nil
	s.mu.Unlock()
	for len(joining) > 0 {
		sources, version, err := b.sources(ctx, person)
		if err == nil {
			err = save(ctx, b.Store, listKey(person), newest(append(sources, joining...)), version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return nil
}

// newest keeps the last entry of each session, as far back as the limits allow.
func newest(sources []source) (kept []source) {
	seen, lessons := map[string]bool{}, 0
	for _, from := range slices.Backward(sources) {
		if seen[from.Session] {
			continue
		}
		seen[from.Session], lessons = true, lessons+from.Lessons
		if lessons > maxLessons || len(kept) == maxSessions {
			break
		}
		kept = append(kept, from)
	}
	slices.Reverse(kept)
	return kept
}

func load[T any](ctx context.Context, from store.Values, key store.Key) (list []T, version int64, err error) {
	data, version, err := from.Value(ctx, key)
	if err == nil && version != 0 {
		err = json.Unmarshal(data, &list)
	}
	return list, version, err
}

func save[T any](ctx context.Context, to store.Values, key store.Key, list []T, version int64) error {
	data, err := json.Marshal(list)
	if err != nil {
		return err
	}
	return to.SetValue(ctx, key, data, version)
}
