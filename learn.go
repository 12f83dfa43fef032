package errand

import (
	"context"
	"slices"

	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/internal/reserved"
	"github.com/errand/errand/tool/index"
)

// This file has the ranking of tools learn from use. A person's sessions teach
// their own ranking, and the operator's teach everybody's. Lessons only improve a
// guess, so a run goes on when the store fails to give or take them.

// learns reports whether there is a ranking to teach.
func (r *run) learns() bool { return !r.agent.Selection.NoLearning && r.catalog.Ranks() }

// pupil names whose ranking the session teaches, or is "" for nobody's.
func (r *run) pupil() string {
	info := r.turn.Info()
	if info.Owner == "" && reserved.Check(info.ID) == nil {
		return person.Operator
	}
	return person.Of(info.Owner, info.ID)
}

// recallLessons returns what the operator and the session's person have taught.
// The store is asked once in a run, and only if something is ranked.
func (r *run) recallLessons(ctx context.Context) []index.Example {
	if r.recalled || !r.learns() {
		return r.lessons
	}
	r.recalled = true
	for _, who := range slices.Compact([]string{person.Operator, r.pupil()}) {
		if who == "" {
			continue
		}
		taught, err := r.turn.rt.lessons.Recall(ctx, who)
		if err != nil && ctx.Err() == nil {
			r.turn.rt.config.Logger.Warn("tools are ranked without what past requests have taught", "error", err)
		}
		r.lessons = append(r.lessons, taught...)
	}
	return r.lessons
}

// teach keeps which tools served the request that has just been answered.
func (r *run) teach(ctx context.Context) {
	lesson, who := r.state.Kept().Lesson, r.pupil()
	// Somebody who may write in another's session does not teach that one's ranking.
	// A platform has its own names for senders, and lets nobody else into a private chat.
	ownWords := []string{"", who, person.Operator, CallerOf(ctx).Name}
	outsider := !slices.Contains(ownWords, lesson.Sender) && reserved.Check(r.turn.Info().ID) == nil
	if !r.answered || !r.learns() || who == "" || outsider || person.Overheard(r.turn.Info().ID) {
		return
	}
	served := slices.DeleteFunc(slices.Clone(lesson.Tools), func(name string) bool {
		entry := r.catalog.Get(name)
		return entry == nil || entry.Builtin
	})
	if len(served) == 0 {
		return
	}
	err := r.turn.rt.lessons.Teach(ctx, who, r.turn.Info(), r.state.LastSeq(), index.Example{Query: lesson.Text, Tools: served})
	if err != nil && ctx.Err() == nil {
		r.turn.rt.config.Logger.Warn("the ranking of tools has not learnt from this request", "session", r.turn.Info().ID, "error", err)
	}
}
