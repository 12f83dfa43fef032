package errand

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/compact"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
)

// This file keeps requests within the model's context window.

// leastWindow keeps one odd refusal from making a session compact at every step.
const leastWindow = 2048

// window is the agent's, or less once the provider has refused a request.
func (r *run) window() int {
	return min(r.agent.window(r.model), cmp.Or(r.state.Kept().Refused, math.MaxInt))
}

// prefixTokens estimates what a request holds besides the history.
func (r *run) prefixTokens() int {
	return tokens.Estimate(r.system) + tokens.Estimate(r.catalog.About()) + r.selector().Tokens()
}

// keepWithinWindow compacts once the request would leave too little for the reply.
func (r *run) keepWithinWindow(ctx context.Context) error {
	limit, prefix := r.window()*3/4, r.prefixTokens()
	if r.state.MostSize(prefix) < limit || r.state.Size(prefix) < limit {
		return nil
	}
	_, err := r.compact(ctx, false)
	return err
}

// mendRequest makes another attempt possible after a refused request, or returns err.
func (r *run) mendRequest(ctx context.Context, err error) error {
	kind := model.KindOf(err)
	overflow := kind == model.KindOverflow
	// If compacting has not helped or cannot, it is the files that are too large.
	filesTooLarge := overflow && (r.overflowed || r.state.Size(r.prefixTokens()) < r.window()/2)
	switch {
	case ctx.Err() != nil:
	case r.state.HoldsFiles() && (kind == model.KindInvalid || filesTooLarge):
		// A file that is meant for an API must not wedge a model that cannot read it.
		r.warn(fold.CodeFilesRefused, "the model refused a request with files, so it now gets only their names: "+err.Error(),
			"[The attached files could not be sent to you. You have only their names.]")
		return nil
	case overflow && r.window() < r.calls.Window:
		return nil // the server has told its window only now
	case overflow && !r.overflowed:
		r.overflowed = true
		if freed, failure := r.compact(ctx, true); freed || failure != nil {
			return failure
		}
	}
	return err
}

// compact replaces old history by a summary, and reports whether there was any
// to replace. Refused says that the provider has just refused the request as
// too large, which makes its size the window from now on.
func (r *run) compact(ctx context.Context, refused bool) (bool, error) {
	if err := r.reread(); err != nil {
		return false, err
	}
	before, window := r.state.Size(r.prefixTokens()), r.window()
	if refused {
		window = min(window, before)
	}
	cut, keep := r.state.Cut(window / 4)
	dropped := r.state.Tokens(0, cut)
	if cut == 0 || !refused && dropped < window/8 {
		return false, nil
	}
	writer := compact.Writer{Model: r.agent.Compaction.Model, Prompt: r.prompts.Compact, Ask: r.consult}
	if writer.Model == nil {
		writer.Model = r.model
	}
	summary, err := writer.Summarise(ctx, r.state, cut, window)
	if err != nil {
		return false, fmt.Errorf("compact the history: %w", err)
	}
	r.state.Sync(r.turn)
	summary = compact.Complete(summary, r.state, cut)

	checkpoint := r.state.Kept()
	checkpoint.Files, err = fold.ReadFiles(ctx, r.turn, r.turn.Info().Base)
	if err != nil {
		return false, err
	}
	checkpoint.Files.Shrink(r.turn.KeepBlob)
	if refused && !r.state.HoldsFiles() { // a file's size in tokens is only a guess
		checkpoint.Refused = max(window, leastWindow)
	}
	stored, err := json.Marshal(checkpoint)
	if err != nil {
		return false, err
	}
	r.turn.Emit(event.Compacted{Summary: summary, Keep: keep, State: stored, Before: before, After: before - dropped + tokens.Estimate(summary)})
	if r.scope == nil { // another handler may still need the old events
		r.turn.Rebase(keep - 1)
	}
	return true, r.reread()
}

// reread reads the log again once all of it has its seqs.
func (r *run) reread() error {
	err := r.turn.Commit()
	r.state.Reread(r.turn)
	return err
}
