package terminal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// A review is a person's work on one approval. Nothing of it counts until they say yes.
type review struct {
	*Console
	question
	// rows is the question's set. For a single request it is a set of that one.
	rows *errand.ChangeSet
	// unticked holds the rows to leave out, and edits their new arguments, by number.
	unticked map[int]bool
	edits    map[int]jsontext.Value
	// browsable says that the rows can be paged through, and partly that the card left some out.
	browsable, partly bool
}

// askApproval shows a set or a single request, and returns the person's answer.
func (c *Conversation) askApproval(ctx context.Context, q question) (errand.Answer, error) {
	r := &review{Console: c.Console, question: q, rows: q.set, unticked: map[int]bool{}, edits: map[int]jsontext.Value{}}
	if q.set != nil {
		r.browsable = r.Interactive() && r.err.terminal
		r.partly = !r.showSet(q.set, r.browsable)
	} else {
		request := q.requests[0].(event.ApprovalRequested)
		r.showRequest(request)
		r.rows = &errand.ChangeSet{Requests: map[int]event.ApprovalRequested{1: request}}
		r.rows.Rows = []event.Row{{Number: 1, Action: request.Action}}
	}
	text := ""
	if !r.many() && r.refused() {
		text = "e" // the person goes on with their own text
	}
	for {
		var err error
		if text == "" {
			text, err = r.prompt(ctx, r.ask(), false)
		}
		var a errand.Answer
		if err == nil && !c.alwaysCommand(ctx, text) {
			a, err = r.take(ctx, strings.TrimSpace(text))
		}
		if _, mendable := errors.AsType[slip](err); mendable {
			r.warn(err.Error())
		} else if err != nil || a.Decision != "" {
			return a, err
		}
		text = ""
	}
}

// A slip is a mistake at the prompt, after which the person is asked again.
type slip struct{ error }

func (r *review) many() bool { return len(r.rows.Rows) > 1 }

// refused reports whether a ticked row holds an edit that must be mended first.
func (r *review) refused() bool {
	for number, request := range r.rows.Requests {
		if wasRefused(request) && !r.unticked[number] && r.edits[number] == nil {
			return true
		}
	}
	return false
}

func (r *review) approvable() bool { return len(r.unticked) < len(r.rows.Rows) && !r.refused() }

// ask returns the prompt, which says how much a yes would approve.
func (r *review) ask() string {
	question, keys := "Approve?", []string{"[y]es", "[n]o"}
	switch all := len(r.rows.Rows); {
	case r.refused():
		question, keys = "It cannot be approved as it is.", keys[1:]
	case !r.approvable():
		question, keys = "No row is ticked.", keys[1:]
	case len(r.unticked) > 0:
		question = fmt.Sprintf("Approve %d of %d?", all-len(r.unticked), all)
	case r.many():
		question = fmt.Sprintf("Approve all %d?", all)
	}
	if r.browsable && (r.many() || r.partly) {
		keys = append(keys, "[r]eview")
	}
	if r.set != nil {
		keys = append(keys, "[v]iew request")
	}
	keys = append(keys, "[e]dit")
	if r.offersAlways() && r.approvable() {
		keys = append(keys, "[a]lways")
	}
	text := question + " " + strings.Join(keys, ", ") + ": "
	if width(text) >= r.err.columns()-2 { // which leaves no room to type
		r.say(wrap(strings.Join(keys, ", "), r.err.columns()-1))
		return question + " "
	}
	return text
}

// take carries out a typed line. The answer has no decision unless the line gave one.
func (r *review) take(ctx context.Context, text string) (a errand.Answer, err error) {
	word, rest, _ := strings.Cut(text, " ")
	namesRows := strings.Trim(rest, "0123456789,- ") == ""
	switch {
	case isOneOf(text, "y", "yes", "approve") && r.approvable():
		return r.approval(false), nil
	case isOneOf(text, "a", "always") && r.approvable() && r.offersAlways():
		return r.approval(true), nil
	case isOneOf(strings.TrimRight(word, ",.:"), "n", "no", "deny", "/cancel"):
		return errand.Answer{Decision: event.Deny, Reason: rest}, nil
	case isOneOf(text, "r", "review") && r.browsable:
		err = r.browse(ctx)
	case isOneOf(word, "v", "view") && namesRows:
		err = r.viewRows(ctx, rest)
	case isOneOf(word, "only", "except") && namesRows:
		err = r.tick(ctx, rest, isOneOf(word, "only"))
	case isOneOf(word, "e", "edit") && namesRows:
		return r.editRows(ctx, rest)
	case rest != "":
		return a, newMessage(text)
	default:
		r.Notef("Type one of the letters in brackets. After n you may give a reason. Other words go to the agent instead of an answer.")
		if r.many() {
			r.Notef(`To approve a part, first type "only 1,3-5" or "except 2".`)
		}
	}
	return a, err
}

func (r *review) approval(always bool) errand.Answer {
	a := errand.Answer{Decision: event.Approve, Always: always, Except: slices.Sorted(maps.Keys(r.unticked))}
	if !r.many() {
		a.Arguments = r.edits[r.rows.Rows[0].Number]
	} else if len(r.edits) > 0 {
		a.Edits = r.edits
	}
	return a
}

// named returns the rows of a list, and asks for one if none was given.
func (r *review) named(ctx context.Context, list string) (rows []event.Row, err error) {
	if list == "" && !r.many() {
		return r.rows.Rows, nil
	}
	if list == "" {
		list, err = r.prompt(ctx, "Which rows (as in 1,3-5)? ", false)
	}
	if err != nil {
		return nil, err
	}
	numbers, err := card.ParseRows(list)
	if err == nil {
		rows, err = findRows(r.rows.ChangesProposed, numbers)
	}
	if err != nil {
		return nil, slip{err}
	}
	return rows, nil
}

func (r *review) viewRows(ctx context.Context, list string) error {
	rows, err := r.named(ctx, list)
	for _, row := range rows {
		if r.many() {
			r.say(r.err.paint(bold, fmt.Sprint("Row ", row.Number)))
		}
		r.quote(r.requestOf(row))
	}
	return err
}

// requestOf returns what a row would send now.
func (r *review) requestOf(row event.Row) string {
	request := r.rows.Requests[row.Number]
	if edit := r.edits[row.Number]; edit != nil {
		request.Preview, request.Arguments = "", withoutSecrets(request, edit)
	}
	return exactRequest(row, request)
}

// tick leaves just the listed rows ticked, or all but those.
func (r *review) tick(ctx context.Context, list string, only bool) error {
	rows, err := r.named(ctx, list)
	if err != nil {
		return err
	}
	clear(r.unticked)
	for _, row := range r.rows.Rows {
		r.setTicked(row.Number, !only)
	}
	for _, row := range rows {
		r.setTicked(row.Number, only)
	}
	r.sumUp()
	return nil
}

func (r *review) setTicked(number int, ticked bool) {
	if ticked {
		delete(r.unticked, number)
	} else {
		r.unticked[number] = true
	}
}

// sumUp says how a yes would now differ from the card.
func (r *review) sumUp() {
	if len(r.unticked) > 0 {
		r.Notef("Left out: %s", card.FormatRows(slices.Collect(maps.Keys(r.unticked))))
	}
	for _, number := range slices.Sorted(maps.Keys(r.edits)) {
		r.say(fmt.Sprintf("Row %d as edited: %s", number, exact(string(withoutSecrets(r.rows.Requests[number], r.edits[number])))))
	}
}

// editRows has the person edit rows. The edit of the only row may be approved at once.
func (r *review) editRows(ctx context.Context, list string) (a errand.Answer, err error) {
	rows, err := r.named(ctx, list)
	for _, row := range rows {
		if err := r.editRow(ctx, row); err != nil {
			return a, err
		}
	}
	if err != nil || len(r.edits) == 0 {
		return a, err
	}
	if r.many() {
		r.sumUp()
		return a, nil
	}
	sure, err := r.Confirm(ctx, "Approve the call with these arguments?")
	if sure {
		clear(r.unticked)
		return r.approval(false), nil
	}
	clear(r.edits)
	return a, err
}

func (r *review) editRow(ctx context.Context, row event.Row) error {
	request, waits := r.rows.Requests[row.Number]
	if !waits {
		return slip{fmt.Errorf("row %d does not wait for an answer, so it cannot be edited", row.Number)}
	}
	if earlier := r.edits[row.Number]; earlier != nil {
		request.Arguments = earlier
	}
	if r.many() {
		r.say(r.err.paint(bold, line(fmt.Sprintf("Row %d: %s %s", row.Number, row.Summary, row.Subject), 200)))
	}
	edited, err := r.editArguments(ctx, request, r.rows.Schemas[row.Tool])
	if edited != nil {
		r.edits[row.Number] = edited
	}
	return err
}
