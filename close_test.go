package errand_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
)

// closingStore calls closing just after its nth commit.
type closingStore struct {
	store.Store
	left    atomic.Int64
	closing func()
}

func (s *closingStore) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	receipt, err := s.Store.Append(ctx, c)
	if s.left.Add(-1) == 0 {
		s.closing()
	}
	return receipt, err
}

func TestClosingAtAnyCommitLeavesNoLeaseBehind(t *testing.T) {
	lead := func() *errand.Agent {
		clerk := &errand.Agent{Name: "clerk", Model: modeltest.Always(say("Done."))}
		return &errand.Agent{Team: []*errand.Agent{clerk}, Model: modeltest.Always(func(r *model.Request) (model.Reply, error) {
			if r.Messages[len(r.Messages)-1].Role == model.RoleUser {
				return modeltest.Call("delegate", `{"agent":"clerk","task":"Go"}`)(r)
			}
			return model.Reply{Text: "Done."}, nil
		})}
	}
	for commit := range int64(12) {
		synctest.Test(t, func(t *testing.T) {
			s := &closingStore{Store: new(store.Memory)}
			first := errand.New(lead(), errand.Config{Store: s})
			var closed sync.WaitGroup
			s.left.Store(commit + 1)
			s.closing = func() {
				closed.Go(func() { _ = first.Close(t.Context()) })
				time.Sleep(time.Millisecond) // for Close to begin
			}
			_, err := first.Session("s").Send(t.Context(), errand.Text("Go"))
			equal(t, err, nil)
			time.Sleep(10 * time.Millisecond)
			closed.Wait()

			next := newRuntime(t, lead(), errand.Config{Store: s.Store})
			go next.Work(t.Context())
			time.Sleep(time.Second) // far less than a lease
			info, err := next.Session("s").Info(t.Context())
			equal(t, fmt.Sprint(commit, " ", info.Status, err), fmt.Sprint(commit, " idle<nil>"))
		})
	}
}
