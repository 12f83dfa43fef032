package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Budget bounds what each owner's runs may spend together, on all nodes and with
// their sub-agents. The sessions that have no owner share one. A run that finds it
// spent fails with [ErrLimit] before it asks a model, and says when it renews.
type Budget struct {
	// Tokens counts input and output. Zero means no budget. A request is counted once
	// it is answered, so each run that is under way may exceed it by one.
	Tokens int
	// Per is how often it renews. Zero means a day, which begins at midnight UTC.
	Per time.Duration
}

// CodeBudget is the code of the [event.Error] with which a run finds its owner's [Budget] spent.
const CodeBudget = "budget_limit"

// spending is what the store keeps of an owner's budget.
type spending struct {
	Since  time.Time `json:"since"`
	Tokens int       `json:"tokens"`
}

// period returns the bounds of the present one.
func (b Budget) period() (start, end time.Time) {
	per := cmp.Or(max(b.Per, 0), 24*time.Hour)
	start = time.Now().UTC().Truncate(per)
	return start, start.Add(per)
}

// spend adds tokens to what an owner has spent in this period, and returns the sum.
func (rt *Runtime) spend(ctx context.Context, owner string, tokens int) (int, error) {
	start, _ := rt.config.Budget.period()
	spent, err := updateValue(ctx, rt.store, store.Key{Owner: owner, Name: "budget"}, func(s *spending) bool {
		if s.Since.Before(start) { // a node whose clock is behind counts toward the later period
			*s = spending{Since: start}
		}
		s.Tokens += tokens
		return tokens > 0
	})
	if err != nil {
		return 0, fmt.Errorf("keep the budget: %w", err)
	}
	return spent.Tokens, nil
}

// CheckBudget fails with [ErrLimit] if an owner's budget is spent, and says when it renews.
func (rt *Runtime) CheckBudget(ctx context.Context, owner string) (renews time.Time, err error) {
	budget := rt.config.Budget
	if budget.Tokens == 0 {
		return renews, nil
	}
	_, renews = budget.period()
	spent, err := rt.spend(ctx, owner, 0)
	if err == nil && spent >= budget.Tokens {
		err = &limitError{code: CodeBudget, message: fmt.Sprintf(
			"your budget of %d tokens is spent: it renews at %s, so ask again then", budget.Tokens, renews.Format("2006-01-02 15:04:05 UTC"))}
	}
	return renews, err
}

// checkBudget refuses a request to a model if the owner's budget is spent.
func (t *Turn) checkBudget(ctx context.Context) error {
	_, err := t.rt.CheckBudget(ctx, t.info.Owner)
	return err
}

// chargeUnreported adds what a request that was cut short has likely taken beyond its
// usage. A provider reports that last, so an answer would otherwise be free to whoever stops it.
func (rt *Runtime) chargeUnreported(ctx context.Context, owner string, usage event.Usage, bytes int) {
	if rt.config.Budget.Tokens == 0 {
		return
	}
	if !errors.Is(context.Cause(ctx), ErrStopped) { // the session may be gone, and its owner erased with it
		if _, version, _ := rt.store.Value(context.WithoutCancel(ctx), callerKey(owner)); version == 0 {
			return
		}
	}
	const bytesPerToken = 4
	rt.charge(ctx, owner, event.Usage{Input: max(bytes/bytesPerToken-usage.Total(), 0)})
}

// charge counts what a request took. Its reply is paid for, so it is kept even if
// the store fails here. If that lasts, the next check refuses.
func (rt *Runtime) charge(ctx context.Context, owner string, usage event.Usage) {
	if rt.config.Budget.Tokens == 0 {
		return
	}
	if _, err := rt.spend(context.WithoutCancel(ctx), owner, usage.Total()); err != nil {
		rt.config.Logger.Error("tokens went uncounted", "owner", owner, "error", err)
	}
}
