package calls

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/script"
)

// A rehearsal is a script's run from its first held write on. Its reads are real,
// so they do not show the held writes. Where that would mislead it into a loop,
// the rehearsal ends, and the rest of the script gets a set of its own.
type rehearsal struct {
	held []event.CallRequested
	// numbers gives each held write's row, by call.
	numbers map[string]int
	// reads counts the reads that the script has been told of, and readsAt how many
	// there had been when a write was last wanted.
	reads   int
	readsAt map[string]int
	// slept says that a sleep is among the skipped calls.
	slept   bool
	skipped int
}

func newRehearsal() *rehearsal {
	return &rehearsal{numbers: map[string]int{}, readsAt: map[string]int{}}
}

// rehearse returns the reply to a script's next request in a rehearsal. If there is
// none yet, it has logged a read or ended the rehearsal.
func (r *Runner) rehearse(ctx context.Context, c *fold.Call, p *player) (*script.Reply, error) {
	call, kind := r.request(ctx, c, p.step.Requests[len(p.replies)])
	h, logged := p.rehearsal, cmp.Or(c.Inner, new(fold.Inner)).Rehearsed.All()
	room := mostCalls - p.made - h.reads - len(h.held)
	switch {
	case room <= 0:
		r.end(ctx, c, event.CallFailed, tooManyCalls)
	case kind == aSleep || kind == aDisplay:
		h.slept = h.slept || kind == aSleep
		h.skipped++
		if h.skipped <= mostCalls {
			return &script.Reply{}, nil
		}
		r.end(ctx, c, event.CallFailed, tooManyCalls)
	case kind == aWrite && h.hold(&call):
		return &script.Reply{Placeholder: call.CallID}, nil
	case kind != aRead || call.Uses != nil || h.slept: // a read after a sleep waits for what a write began
		r.endRehearsal(c, p)
	case h.reads < len(logged):
		h.reads++
		return r.replay(ctx, c, logged[h.reads-1], call)
	default:
		r.logReads(ctx, c, p, room)
	}
	return nil, nil
}

// hold adds a write to the rehearsal, unless that should end here.
func (h *rehearsal) hold(call *event.CallRequested) bool {
	// The same write again, after a read, is a loop that waits for the first to show.
	key := fmt.Sprint(call.Tool, string(call.Arguments), call.Uses)
	if reads, again := h.readsAt[key]; again && reads < h.reads {
		return false
	}
	h.readsAt[key] = h.reads
	for _, use := range call.Uses {
		call.Arguments, _ = jsonptr.Set(call.Arguments, use.Pointer, idToken(use, h.numbers[use.CallID]))
	}
	call.CallID, call.Rehearsal, call.Number = ids.New("call_"), true, len(h.held)+1
	h.held, h.numbers[call.CallID] = append(h.held, *call), call.Number
	return true
}

// endRehearsal logs the held writes. The script has seen placeholders, so it cannot go on.
func (r *Runner) endRehearsal(c *fold.Call, p *player) {
	last := &p.rehearsal.held[len(p.rehearsal.held)-1]
	switch {
	case len(p.step.Requests) > 0 || p.step.Stuck:
		last.Warning = "The program goes on after these changes, and may ask for more."
	case p.step.Failure != "":
		last.Warning = "In its rehearsal the program failed after these changes: " + clip.Text(p.step.Failure, 300)
	}
	events := make([]event.Event, len(p.rehearsal.held))
	for i, call := range p.rehearsal.held {
		events[i] = call
	}
	r.Emit(events...)
	r.closePlayer(c.ID)
}

// idToken stands in a held write's arguments for an id that an earlier row will
// give. It needs no escaping in an address, so that previews stay readable.
func idToken(use event.Use, number int) jsontext.Value {
	name := strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return '_'
		}
		return c
	}, jsonptr.Dotted(use.Path))
	return jsonptr.Quote(fmt.Sprintf("~%s-from-%d~", name, number))
}

var idTokens = lazy.Regexp(`~(\w+)-from-(\d+)~`)

// nameIDs puts a row's tokens into words.
func nameIDs(row *event.Row) {
	const words = "the $1 from $2"
	row.Subject, row.Place = idTokens().ReplaceAllString(row.Subject, words), idTokens().ReplaceAllString(row.Place, words)
	for i, f := range row.Fields {
		if idTokens().Match(f.New) {
			row.Fields[i].NewLabel = idTokens().ReplaceAllString(jsonptr.Text(f.New), words)
		}
	}
	if idTokens().MatchString(row.Thing) { // it does not exist yet
		row.Thing, row.Before, row.After = "", nil, nil
	}
}

// waitsForIDs reports whether a call's arguments still hold tokens.
func waitsForIDs(c *fold.Call) bool { return c.Held && c.Requested.Uses != nil }

// withoutTokenProblems leaves out the faults of tokens, which are checked once they are ids.
func withoutTokenProblems(problems []event.Problem, arguments jsontext.Value) []event.Problem {
	problems = slices.DeleteFunc(problems, func(p event.Problem) bool {
		value, _ := jsonptr.Get(arguments, p.Path)
		return value.Kind() == '"' && idTokens().Match(value)
	})
	if len(problems) == 0 {
		return nil
	}
	return problems
}

// release makes the next held write a real call, if it is the one that the script wants.
func (r *Runner) release(ctx context.Context, c *fold.Call, want event.CallRequested) (released bool, err error) {
	var next *fold.Call
	if c.Inner != nil && len(c.Inner.Held()) > 0 {
		next = c.Inner.Held()[0]
	}
	// The ids are filled into what the script wrote, to compare, and into what was approved, to send.
	var written, approved jsontext.Value
	if next != nil && next.Tool == want.Tool {
		written, approved, err = r.fillIDs(ctx, next)
	}
	action := want.Action
	switch same := written != nil && jsonptr.Equal(written, want.Arguments); {
	case err != nil:
		return false, err
	case want.Uses != nil: // it needs an id that no write has given
		action.CallID = ids.New("call_")
		call := event.CallRequested{Action: action, Arguments: want.Arguments, Uses: want.Uses}
		if same {
			call = event.CallRequested{Action: next.Action()}
		}
		r.Emit(call, event.CallEnded{Action: call.Action, Status: event.CallDenied, Error: "Left out, since it needs the id from a change that has no result."})
	case !same || next.Requested.Uses != nil && idTokens().Match(approved):
		return false, nil
	default:
		action.CallID = next.ID
		r.Emit(event.CallRequested{Action: action, Arguments: approved})
	}
	return true, nil
}

// fillIDs returns a held write's arguments with the ids that earlier rows gave: as
// its script wrote them, and as they were approved. The second is nil if it uses none.
// An id that was not given becomes null, as in a script's request.
func (r *Runner) fillIDs(ctx context.Context, held *fold.Call) (written, approved jsontext.Value, err error) {
	if held.Requested.Uses == nil {
		return held.Arguments, nil, nil
	}
	written, approved = held.Arguments, held.Final
	if held.Edit != nil {
		approved = held.Edit
	}
	for _, use := range held.Requested.Uses {
		var id jsontext.Value
		if from := held.Set.Find(use.CallID); from != nil && from.Ended() {
			value, err := r.valueOf(ctx, from.Result)
			if err != nil {
				return nil, nil, err
			}
			id, _ = jsonptr.Get(value, use.Path)
		}
		if kind := id.Kind(); kind != '0' && kind != '"' || len(id) > longestID {
			id = jsontext.Value("null")
		}
		token, _ := jsonptr.Get(held.Arguments, use.Pointer)
		written, _ = jsonptr.Set(written, use.Pointer, id)
		approved = bytes.ReplaceAll(approved, token, id)
	}
	return written, r.Agent.Tool(ctx, held).Form.Repair(approved), nil
}

// longestID keeps text that nobody has seen from passing for an id.
const longestID = 200
