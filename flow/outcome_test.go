package flow_test

import (
	"context"
	"errors"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
)

func TestATypedAnswerSurvivesASignalThatComesMeanwhile(t *testing.T) {
	var b *bot
	agent := &errand.Agent{Model: modeltest.Always(func(*model.Request) (model.Reply, error) {
		return model.Reply{Text: `{"n":2}`}, b.Publish(t.Context(), signal("tick", ""))
	})}
	b = start(t, ordering(agent, handOver(flow.Task{})))
	got, err := errand.AskFor[map[string]int](t.Context(), b.Session, "order 2 pizzas")
	if err != nil || got["n"] != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAStoppedTypedMessageDoesNotFailTheNextRun(t *testing.T) {
	agent, _ := scripted(new(shop), modeltest.Call("buy", `{"count":1}`))
	b := start(t, ordering(agent, handOver(flow.Task{})))
	text := errand.Text("order")
	text.Schema = []byte(`{"type":"object"}`)
	info, err := b.send(text).Info(t.Context())
	b.must(err)
	b.follow(info.Seq, b.Stop(t.Context()))
	b.send(signal("tick", ""))
	if b.ended.Status != event.Done {
		t.Errorf("the signal's run ended as %s: %s", b.ended.Status, b.ended.Error)
	}
}

func TestAFailureIsChargedOnlyToItsOwnMessage(t *testing.T) {
	entered, sent := make(chan struct{}), make(chan struct{})
	b := start(t, ordering(nil, func(c *flow.Context) error {
		_, _ = flow.Step(c, "slow", func(context.Context) (int, error) { close(entered); <-sent; return 1, nil })
		return errors.New("boom")
	}))
	failing, err := b.Send(t.Context(), errand.Text("order"))
	b.must(err)
	<-entered
	if answer, err := b.Ask(t.Context(), "hello", errand.On(func(event.Text) { close(sent) })); err != nil || answer == "" {
		t.Errorf("the later message got %q, %v", answer, err)
	}
	for _, err = range b.Follow(t.Context(), failing) { //nolint:revive // the error comes last
	}
	if errs := logged[event.Error](b); err == nil || len(errs) != 1 || errs[0].Code != "flow_body" {
		t.Errorf("the failing message got %v, and the log has %+v", err, errs)
	}
}
