package model_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

func TestFallbackAsksEachModelInTurn(t *testing.T) {
	first, second := fixture.Anthropic, fixture.Chat
	run(t, "withdraws partial text", func(t *testing.T) {
		s := fixture.Serve(t, fixture.Stream(append(begun(first, "The tot"), first.Invalid)...), second.Say("Four."))
		req := fixture.Ask("Hi")
		req.Memo = &model.Memo{}
		o := collect(t, model.Fallback(first.New(s.Config()), second.New(s.Config())), req).says(t, "Four.")
		equal(t, "the model", o.Model, "openai:qwen3")
		equal(t, "the input of both", o.Usage.Input, 2*fixture.Usage.Input)
	})
	run(t, "tells of every failure", func(t *testing.T) {
		s := fixture.Serve(t, refusal("prompt is too long"), fixture.Status(401, "Who?"))
		collect(t, model.Fallback(first.New(s.Config()), second.New(s.Config())), fixture.Ask("Hi")).fails(t, model.KindOverflow, "too long", "Who?")
	})
	run(t, "is not used after a stop", func(t *testing.T) {
		s := fixture.Serve(t, hang)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for chunk, err := range model.Fallback(first.New(s.Config()), second.New(s.Config())).Stream(ctx, fixture.Ask("Hi")) {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %+v and %v", chunk, err)
			}
		}
	})
	run(t, "fits all its models", func(t *testing.T) {
		m := model.Fallback(first.New(model.Config{APIKey: "test-key"}), second.New(model.Config{BaseURL: "nowhere", ContextWindow: 9000}))
		equal(t, "the info", model.InfoOf(m), model.Info{Name: "anthropic:" + first.Model, Others: []string{model.InfoOf(second.New(model.Config{})).Name}, ContextWindow: 9000, MaxTools: 128, DefersTools: true})
		equal(t, "the fault", model.KindOf(model.Check(m)), model.KindInvalid)
	})
}

func TestLimitBoundsRequestsAtOnce(t *testing.T) {
	p := fixture.Chat
	run(t, "queues requests", func(t *testing.T) {
		s := fixture.Serve(t, paced(": wait\n\n", p.Text(fixture.Answer{Text: []string{"Four."}})))
		m, start := model.Limit(p.New(s.Config()), 2), time.Now()
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() {
				if _, err := model.Complete(t.Context(), m, fixture.Ask("Hi")); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		equal(t, "three rounds", time.Since(start).Truncate(time.Second), 3*time.Second)
	})
	run(t, "frees its slot", func(t *testing.T) {
		m := model.Limit(p.New(fixture.Serve(t, p.Say("Four.")).Config()), 1)
		for _, err := range m.Stream(t.Context(), fixture.Ask("Hi")) {
			equal(t, "the error", err, nil)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err = model.Complete(ctx, m, fixture.Ask("Hi"))
			cancel()
			equal(t, "a wait that was given up", err, context.DeadlineExceeded)
			break
		}
		for chunk, err := range m.Stream(t.Context(), fixture.Ask("Hi")) {
			equal(t, "the error", err, nil)
			if chunk.Reply != nil {
				collect(t, m, fixture.Ask("Hi")).says(t, "Four.")
			}
		}
	})
}
