package terminal

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// countedReads counts the events that are read from it.
type countedReads struct {
	store.Store
	events int
}

func (s *countedReads) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	events, err := s.Store.Read(ctx, session, after, limit)
	s.events += len(events)
	return events, err
}

func TestALongSessionIsOpenedFromItsLastTurn(t *testing.T) {
	const turns, rows = 100, 20
	var steps []modeltest.Step
	for range turns {
		steps = append(steps, modeltest.Say("Hello."))
	}
	var notes []model.Call
	for i := range rows {
		notes = append(notes, model.Call{ID: fmt.Sprint("c", i), Name: "note", Arguments: fmt.Sprintf(`{"n":%d}`, i)})
	}
	note := tool.New("note", "Write a note", func(context.Context, struct {
		N int `json:"n"`
	}) (bool, error) {
		return true, nil
	})
	rt := errand.New(&errand.Agent{Model: modeltest.New(append(steps, modeltest.Calls(notes...))...), Tools: tool.Set{note}}, errand.Config{})
	for i := range turns + 1 {
		if _, err := rt.Session("s").Ask(t.Context(), "Hello"); errors.Is(err, errand.ErrWaiting) != (i == turns) {
			t.Fatal(i, err)
		}
	}

	db := &countedReads{Store: rt.Store()}
	c := &Conversation{Session: errand.New(nil, errand.Config{Store: db}).Session("s")}
	past, err := c.Open(t.Context())
	if err != nil || !past.NeedsModel() || past.Model == "" || len(c.view.tally.sets) != rows {
		t.Errorf("got %+v with %d open rows (%v)", past, len(c.view.tally.sets), err)
	}
	if db.events > 2*turns {
		t.Errorf("%d events were read", db.events)
	}
}
