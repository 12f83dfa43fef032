package errand_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A takenOver store gives a session's id to another owner just before it is erased.
type takenOver struct{ store.Store }

func (s takenOver) Delete(ctx context.Context, id string, conditions ...func(store.Info) error) error {
	if err := s.Store.Delete(ctx, id); err != nil {
		return err
	}
	if _, err := s.Append(ctx, store.Commit{Session: id, Meta: store.Meta{Owner: "b"}}); err != nil {
		return err
	}
	return s.Store.Delete(ctx, id, conditions...)
}

func TestDeleteSparesTheNextSessionWithTheId(t *testing.T) {
	rt := newRuntime(t, tree(new(ledger)), errand.Config{Store: takenOver{new(store.Memory)}})
	first := rt.Session("s").OwnedBy("a")
	_, err := first.Create(t.Context())
	equal(t, err, nil)
	equal(t, errors.Is(first.Delete(t.Context()), store.ErrNotFound), true)
	_, err = rt.Session("s").OwnedBy("b").Info(t.Context())
	equal(t, err, nil)
}

func TestAChildDeletedByAProcessWithNoAgentDoesNotFailItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := errand.Config{Store: new(store.Memory)}
		server := newRuntime(t, tree(new(ledger)), config)
		go server.Work(t.Context())
		s := server.Session("s")
		run(t, s, "Go", event.Waiting)
		equal(t, newRuntime(t, nil, config).Session(firstChild(t, s)).Delete(t.Context()), nil)
		time.Sleep(time.Minute)
		equal(t, last[event.RunEnded](t, logOf(t, s)).Status, event.Done)
	})
}
