package errand_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
)

// endless writes a long answer, and never comes to report its usage.
var endless = model.Func(func(ctx context.Context, _ *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		if yield(model.Chunk{Text: strings.Repeat("word ", 8000)}, nil) {
			<-ctx.Done()
			yield(model.Chunk{}, ctx.Err())
		}
	}
})

func TestAnAnswerThatIsCutShortCountsTowardTheBudget(t *testing.T) {
	for _, cut := range []func(*errand.Session, context.Context) error{(*errand.Session).Stop, (*errand.Session).Delete} {
		atDesk(t, nil, func(t *testing.T, d *desk) {
			d.agent.Model, d.config.Budget = endless, errand.Budget{Tokens: 5000}
			d.ask()
			d.ok(cut(d.s, t.Context()))
			_, err := d.rt.CheckBudget(t.Context(), asker.ID)
			equal(t, errors.Is(err, errand.ErrLimit), true)
		})
	}
}

func TestErasureInMidAnswerLeavesNoBudget(t *testing.T) {
	atDesk(t, nil, func(t *testing.T, d *desk) {
		d.agent.Model, d.config.Budget = endless, errand.Budget{Tokens: 5000}
		d.ask()
		_, err := d.rt.Erase(t.Context(), asker.ID)
		d.ok(err)
		data, _, err := d.rt.Store().Value(t.Context(), store.Key{Owner: asker.ID, Name: "budget"})
		d.ok(err)
		equal(t, string(data), "")
	})
}

func TestABudgetEndsAtItsLastTokenAndRenewsAtMidnight(t *testing.T) {
	const tokens = 100
	costly := model.Func(func(context.Context, *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			yield(model.Chunk{Reply: &model.Reply{Text: "Hi", Usage: event.Usage{Input: tokens - 1, Output: 1}}}, nil)
		}
	})
	for budget, answers := range map[int]int{tokens: 1, tokens + 1: 2} {
		synctest.Test(t, func(t *testing.T) {
			s := start(t, &errand.Agent{Model: costly}, errand.Config{Budget: errand.Budget{Tokens: budget}})
			for range answers {
				run(t, s, "Hi", event.Done)
			}
			time.Sleep(24*time.Hour - time.Nanosecond) // on the fake clock, which began at midnight
			_, err := s.Ask(t.Context(), "Once more")
			is(t, err, errand.ErrLimit)
			time.Sleep(time.Nanosecond)
			equal(t, last[event.Message](t, resume(t, s, event.Done)).Text, "Hi")
		})
	}
}
