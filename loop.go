package errand

import (
	"context"
	"fmt"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
)

// A fold is an agent's state when its work was last done. See [Turn.Keep].
type fold struct {
	agent *Agent
	state state
	memo  model.Memo
}

// Below keepAfterEvents, reading the log costs too little to spend memory on.
const keepAfterEvents = 100

// Handle runs the loop: select, ask the model, validate, approve, call, repeat.
func (a *Agent) Handle(ctx context.Context, t *Turn) (Rest, error) {
	if err := a.Check(); err != nil {
		return Rest{}, err
	}
	r := &run{rt: t.rt, turn: t, first: a}
	if known, ok := t.Kept().(*fold); ok && known.agent == a {
		r.state, r.memo = known.state, known.memo
	}
	t.Keep(nil)
	rest, err := r.work(ctx, (*run).loop)
	if err == nil && rest.For == "" && r.read >= keepAfterEvents && !r.holdsFiles() {
		t.Keep(&fold{a, r.state, r.memo})
	}
	return rest, err
}

// loop decides each step from the log alone, so it goes on the same way after a
// call, an approval given days later, or a crash.
func (r *run) loop(ctx context.Context) (Rest, error) {
	for {
		if err := r.refresh(ctx); err != nil {
			return Rest{}, err
		}

		// Every call gets its result before anything else happens.
		if len(r.calls) > 0 {
			if rest, err := r.perform(ctx); err != nil || rest.For != "" {
				return rest, err
			}
			continue
		}

		if !r.owes() {
			if rest, done, err := r.finish(); done || err != nil {
				return rest, err
			}
			continue
		}

		if err := r.checkProgress(); err != nil {
			return Rest{}, err
		}
		through, err := r.selectTools(ctx)
		if err != nil {
			return Rest{}, err
		}
		if err := r.keepWithinWindow(ctx); err != nil {
			return Rest{}, err
		}
		if err := r.askModel(ctx, through); err != nil {
			if err = r.mend(ctx, err); err != nil {
				return Rest{}, err
			}
		}
	}
}

// A repeated failure is pointed out to the model, and then ends the run.
const (
	warnAfterRepeats = 3
	failAfterRepeats = 5
)

// checkProgress fails a run that is over a limit or going round in circles.
func (r *run) checkProgress() error {
	if r.overtaken && r.within != nil {
		return ErrOvertaken
	}
	if r.newRequest() {
		return nil
	}
	switch spent := r.Spent; {
	case r.Steps >= r.limits.Steps:
		return overLimit("step", r.limits.Steps)
	case spent.Total() >= r.limits.Tokens:
		return overLimit("token", r.limits.Tokens)
	case r.limits.Cost > 0 && spent.Cost >= r.limits.Cost:
		return overLimit("cost", r.limits.Cost)
	}
	switch worst := r.repeated; {
	case worst.times >= failAfterRepeats:
		return &limitError{code: "repeating", message: fmt.Sprintf(
			"the model repeated the same failing call to %s %d times (%s): rephrase the request, or use a stronger model",
			worst.tool, worst.times, clip.Text(worst.result, 200))}
	case worst.times >= warnAfterRepeats:
		r.warn("repeating", fmt.Sprintf("the same call to %s has failed %d times", worst.tool, worst.times), r.prompts.Repeating)
	}
	return nil
}

// mend makes another attempt possible after a refused request, or returns err.
func (r *run) mend(ctx context.Context, err error) error {
	kind := model.KindOf(err)
	switch {
	case ctx.Err() != nil:
	case r.holdsFiles() && (kind == model.KindInvalid || kind == model.KindOverflow && (r.overflowed || r.size() < r.window()/2)):
		// A file that is meant for an API must not wedge a model that cannot read it.
		r.warn(codeFilesRefused, "the model refused a request with files, so it now gets only their names: "+err.Error(), filesWithheld)
		return nil
	case kind == model.KindOverflow && !r.overflowed:
		r.overflowed = true
		if freed, failure := r.compact(ctx, true); freed || failure != nil {
			return failure
		}
	}
	return err
}
