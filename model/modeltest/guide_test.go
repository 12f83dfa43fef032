package modeltest_test

// These are the tests of docs/testing.md.

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

type order struct {
	ID string `json:"id"`
}

// newDesk stands for the function that builds your agent.
func newDesk(t *testing.T, m model.Model, cancelled *[]string) *errand.Session {
	cancel := tool.New("cancel_order", "Cancel an order", func(_ context.Context, o order) (string, error) {
		*cancelled = append(*cancelled, o.ID)
		return "cancelled", nil
	})
	rt := errand.New(&errand.Agent{Model: m, Tools: tool.Set{cancel}}, errand.Config{})
	t.Cleanup(func() { _ = rt.Close(context.Background()) })
	return rt.Session("test")
}

func TestCancellingNeedsApproval(t *testing.T) {
	var cancelled []string
	scripted := modeltest.New(modeltest.Call("cancel_order", `{"id":"o7"}`), modeltest.Say("It is cancelled."))
	session := newDesk(t, scripted, &cancelled)

	if _, err := session.Ask(t.Context(), "Cancel o7"); !errors.Is(err, errand.ErrWaiting) || len(cancelled) > 0 {
		t.Fatalf("before approval: %v, with %v cancelled", err, cancelled)
	}
	after, err := session.Answer(t.Context(), errand.Answer{Decision: event.Approve, By: "test"})
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range session.Follow(t.Context(), after) {
		if err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(cancelled, []string{"o7"}) {
		t.Errorf("cancelled %v, want o7", cancelled)
	}
}

func TestTheModelIsToldOfItsMistake(t *testing.T) {
	scripted := modeltest.New(modeltest.Call("cancel_order", `{}`), modeltest.Say("Which order?"))
	if _, err := newDesk(t, scripted, new([]string)).Ask(t.Context(), "Cancel it"); err != nil {
		t.Fatal(err)
	}
	history := scripted.Requests()[1].Messages
	if told := history[len(history)-1]; !told.Failed || !strings.Contains(told.Text, "id: is required") {
		t.Errorf("the model was told %q", told.Text)
	}
}

func TestARunGoesOnAfterAnOutage(t *testing.T) {
	scripted := modeltest.New(modeltest.Fail(errors.New("the provider is down")), modeltest.Say("Hello."))
	session := newDesk(t, scripted, new([]string))
	if _, err := session.Ask(t.Context(), "Hi"); err == nil {
		t.Fatal("the run did not fail")
	}
	after, err := session.Resume(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	answer := ""
	for e, err := range session.Follow(t.Context(), after) {
		if err != nil {
			t.Fatal(err)
		}
		if message, ok := e.(event.Message); ok {
			answer = message.Text
		}
	}
	if answer != "Hello." {
		t.Errorf("the answer is %q", answer)
	}
}
