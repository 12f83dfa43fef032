package wiring

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A lateStore lets something happen just before a session is erased.
type lateStore struct {
	store.Store
	meanwhile func()
}

func (s *lateStore) Delete(ctx context.Context, id string, conditions ...func(store.Info) error) error {
	s.meanwhile()
	return s.Store.Delete(ctx, id, conditions...)
}

func TestPruningSparesASessionThatGetsAMessageMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pay := tool.New("pay", "Pay.", func(context.Context, struct{}) (string, error) { return "", nil })
		late := &lateStore{Store: new(store.Memory)}
		rt := errand.New(&errand.Agent{
			Model: modeltest.New(modeltest.Call("pay", "{}"), modeltest.Say("Hello")),
			Tools: tool.Set{pay}, Approval: errand.Approval{Expiry: time.Minute},
		}, errand.Config{Store: late})
		defer func() { _ = rt.Close(t.Context()) }()
		session := rt.Session("s")
		_, _ = session.Ask(t.Context(), "Pay") // it waits
		time.Sleep(time.Hour)
		var answer string
		late.meanwhile = func() { answer, _ = session.Ask(t.Context(), "Still there?") }
		erased, err := PruneLapsed(t.Context(), rt, time.Now())
		if _, gone := session.Info(t.Context()); answer != "Hello" || erased != 0 || err != nil || gone != nil {
			t.Errorf("answered %q, erased %d: %v, %v", answer, erased, err, gone)
		}
	})
}
