package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
)

// manySessions has the command line list and prune a store that this process goes on writing to.
func manySessions(ctx context.Context, dir string) error {
	const all, old = 100_000, 57_000
	path := filepath.Join(dir, "many.db")
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Restore(ctx, func(yield func(store.Snapshot, error) bool) {
		for i := range all {
			if !yield(finished(i, i < old), nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	cost, err := command(ctx, dir, "sessions", "--store", path)
	if err != nil {
		return err
	}
	fmt.Printf("List %d sessions: %s\n", all, cost)

	began, pruned := time.Now(), make(chan error, 1)
	go func() {
		var err error
		cost, err = command(ctx, dir, "sessions", "prune", "--older-than", "30d", "--store", path)
		pruned <- err
	}()
	var longest time.Duration
	for {
		asked := time.Now()
		_, failure := db.Append(ctx, store.Commit{Session: "writer", Events: []event.Event{event.Text{Text: "hello"}}})
		longest = max(longest, time.Since(asked))
		select {
		case err := <-pruned:
			fmt.Printf("Prune %d of them: %v, %s; the longest wait of a writer: %v\n", old, time.Since(began).Round(100*time.Millisecond), cost, longest.Round(time.Millisecond))
			return cmp.Or(err, failure)
		case <-time.After(5 * time.Millisecond):
		}
		if failure != nil {
			return failure
		}
	}
}

func finished(i int, old bool) store.Snapshot {
	at := time.Now().Add(-time.Duration(i) * time.Second)
	if old {
		at = at.AddDate(0, -2, 0)
	}
	id := fmt.Sprintf("s_%016x", uint64(i)*0x9E3779B97F4A7C15) // in no order, as random ids are
	s := store.Snapshot{Info: store.Info{ID: id, Meta: store.Meta{Title: fmt.Sprint("Where is order ", i, "?")}, Status: store.Idle, Created: at, Updated: at}}
	for _, e := range []event.Event{event.Text{Text: s.Title}, event.RunStarted{}, event.Message{Text: strings.Repeat("It is on its way. ", 40)}, event.RunEnded{Status: event.Done}} {
		s.Seq++
		s.Events = append(s.Events, event.Stamp(e, event.Header{SessionID: id, Seq: s.Seq, Time: at}))
	}
	return s
}
