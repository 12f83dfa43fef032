package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
)

// NoteSource gives the model text to read after a message, such as what it should
// know of the person. The text is logged as an [event.Status], so every later
// request repeats it unchanged and the provider's cache holds.
type NoteSource struct {
	// Name is logged with each note.
	Name string
	// Write returns the note, or "" for none. It is called before the first request
	// with new input, and before one that starts afresh, as after a compaction.
	// An error fails the run.
	Write func(context.Context, Upcoming) (string, error)
}

// Upcoming is a request that is about to be made. Its History is read-only.
type Upcoming struct {
	Session store.Info
	// Text is the words of what the model is working on.
	Text string
	// History is what the request holds before any new input, with the earlier notes that
	// no compaction has dropped.
	History []model.Message
}

// addNotes logs the notes for the next request, which has the inputs up to a seq.
// It comes after any compaction, so that a source can restore what that has dropped.
func (r *run) addNotes(ctx context.Context, text string, through int64) error {
	sources := r.agent.Notes
	if text != "" && len(r.agent.Skills) > listedSkills {
		sources = append(slices.Clip(sources), NoteSource{Name: "skills", Write: r.suggestSkills})
	}
	// The offline model would take a note for the person's words.
	if len(sources) == 0 || through == 0 && !r.state.StartsAfresh() || model.InfoOf(r.model).AsksPerson {
		return nil
	}
	next := Upcoming{Session: r.turn.Info(), Text: cmp.Or(text, r.state.Kept().Request), History: r.state.History()}
	var notes []event.Event
	for _, source := range sources {
		if r.state.HasUnreadNote(source.Name) { // from a run that ended before its request
			continue
		}
		var note string
		err := fault.Guard(r.turn.rt.config.Logger, "the source", func() (err error) {
			note, err = source.Write(ctx, next)
			return err
		})
		if err != nil {
			return fmt.Errorf("the notes from %s: %w", source.Name, err)
		}
		if note != "" {
			notes = append(notes, event.Status{Text: strings.ToValidUTF8(note, "\uFFFD"), Note: true, From: source.Name})
		}
	}
	r.calls.Emit(notes...)
	return nil
}

// checkNotes refuses sources that the log could not tell apart.
func (a *Agent) checkNotes() error {
	for i, source := range a.Notes {
		taken := slices.ContainsFunc(a.Notes[:i], func(other NoteSource) bool { return other.Name == source.Name })
		if source.Name == "" || source.Name == "skills" || taken || source.Write == nil {
			return invalid("each source of notes needs Write and a name of its own, and %q lacks one", source.Name)
		}
	}
	return nil
}
