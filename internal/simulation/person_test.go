package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
)

const session = "s"

// attend answers until the session has rested for longer than any freeze.
func (w *world) attend() {
	for quiet, rounds := 0, 0; quiet < 2 && rounds < 300 && w.broken.Load() == nil; rounds++ {
		synctest.Wait()
		infos, _ := w.store.Infos(w.ctx, session)
		quiet++
		switch info := infos[0]; {
		case info.Due || info.Status == store.Running || info.Status == store.Sleeping:
			quiet = 0
			time.Sleep(lease / 2)
		case info.Status == store.Waiting:
			w.passTime()
			go w.act(w.anyRuntime())
			quiet = 0
			time.Sleep(time.Second)
		case info.Status == store.Failed:
			w.mend()
			quiet = 0
			time.Sleep(time.Second)
		default:
			time.Sleep(2 * lease)
		}
	}
}

// passTime changes the world while a request waits.
func (w *world) passTime() {
	if n := w.anyNode(); w.chance(4) {
		n.replace(n.otherSettings())
	}
	if w.chance(4) {
		w.tamper()
	}
	if w.chance(10) {
		w.balk()
	}
}

// mend brings back the tools for want of which a run has failed. The person then
// goes on with it, or has thought better of it.
func (w *world) mend() {
	for _, n := range w.living() {
		if s := n.settings; s.gone {
			s.gone = false
			n.replace(s)
		}
	}
	if w.roll(2) == 0 {
		w.send(w.anyRuntime, "never mind")
	} else {
		_, _ = w.anyRuntime().Session(session).Resume(w.ctx) // tried again if it fails
	}
}

// act is what the person does about a session that waits.
func (w *world) act(rt *errand.Runtime) {
	if w.chance(3) {
		w.revoke(rt)
	}
	if w.chance(15) {
		w.send(w.anyRuntime, "never mind")
	} else {
		w.answer(rt)
	}
}

// meddle acts through a process of its own, which dies before it can run anything.
func (w *world) meddle() {
	rt := errand.New(nil, errand.Config{Store: unclaiming{w.store}})
	this := func() *errand.Runtime { return rt }
	switch w.roll(7) {
	case 0:
		_ = rt.Session(session).Stop(w.ctx)
	case 1:
		w.answer(rt)
	case 2:
		w.answer(rt)
		w.send(this, "never mind")
	case 3:
		w.revoke(rt)
		w.undo(rt)
	case 4:
		w.send(this, "never mind")
	default:
		w.send(this, "job")
	}
}

type unclaiming struct{ store.Store }

func (u unclaiming) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	c.Claim = 0
	return u.Store.Append(ctx, c)
}

func (unclaiming) Claim(context.Context, string, time.Duration) (store.Info, bool, error) {
	return store.Info{}, false, nil
}

// send writes a message, and tries again with the same id until it is acknowledged.
func (w *world) send(runtime func() *errand.Runtime, words string) {
	text := errand.Text(fmt.Sprint(words, " ", w.now()))
	text.ID = text.Text
	for {
		if _, err := runtime().Session(session).Send(w.ctx, text); err == nil {
			break
		}
	}
	infos, _ := w.store.Infos(w.ctx, session)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record.Inputs = append(w.record.Inputs, crosscheck.Input{Session: session, ID: text.ID, At: w.tick(), Unleased: infos[0].Epoch == 0})
}

// undo asks for the reverse of the latest set, or of any. It may well be refused.
func (w *world) undo(rt *errand.Runtime) {
	var setID string
	if sets, _ := rt.Session(session).Changes(w.ctx); len(sets) > 0 && w.chance(4) {
		setID = sets[w.roll(len(sets))].SetID
	}
	_, _, _ = rt.Session(session).Undo(w.ctx, setID, "")
}

// revoke withdraws every "always".
func (w *world) revoke(rt *errand.Runtime) {
	allowed, _ := rt.Session(session).Allowed(w.ctx)
	for _, a := range allowed {
		by := fmt.Sprint("revocation ", w.now())
		// A sub-agent's tool has a path, and may be allowed for another agent too.
		if rt.Session(session).Revoke(w.ctx, a.Tool, by) == nil && !strings.Contains(a.Tool, "/") {
			w.mu.Lock()
			w.record.Revocations = append(w.record.Revocations, crosscheck.Revocation{By: by, Tool: a.Tool, At: w.tick()})
			w.mu.Unlock()
		}
	}
}

// answer replies to one of the things that wait. An answer that is lost is given anew later.
func (w *world) answer(rt *errand.Runtime) {
	s := rt.Session(session)
	pending, _ := s.Pending(w.ctx)
	sets, _ := s.PendingChanges(w.ctx)
	if len(pending) == 0 {
		return
	}
	switch asked := pending[w.roll(len(pending))].(type) {
	case event.ApprovalRequested:
		if i := slices.IndexFunc(sets, func(set errand.ChangeSet) bool { return set.SetID == asked.SetID }); i >= 0 {
			w.answerSet(s, sets[i])
		}
	case event.InputRequested:
		outcome := []string{event.OutcomeRetry, event.OutcomeRetry, event.OutcomeNotHappened}[w.roll(3)]
		happened, sure := w.happened(asked.CallID)
		if happened {
			outcome = event.OutcomeHappened
		}
		if sure {
			_, _ = s.Answer(w.ctx, errand.Answer{RequestID: asked.RequestID, Decision: event.Approve, Value: fmt.Appendf(nil, `{"outcome":%q}`, outcome)})
		}
	}
}

// answerSet answers a whole set, a part or one row, and notes what that means for each row.
func (w *world) answerSet(s *errand.Session, set errand.ChangeSet) {
	at := w.now()
	a, rows := w.decide(set)
	a.By = fmt.Sprint("answer ", at)
	if set.Approvers != nil {
		a.Caller = &operator
	}
	var meant []crosscheck.Answer
	for _, row := range rows {
		asked, waits := set.Requests[row.Number]
		leftOut := slices.Contains(a.Except, row.Number) || a.Only != nil && !slices.Contains(a.Only, row.Number)
		approve := a.Decision == event.Approve && !leftOut
		if !waits && approve { // it needs no answer, or has had one
			continue
		}
		arguments := asked.Arguments
		if edit := a.Edits[row.Number]; edit != nil {
			arguments = edit
		}
		meant = append(meant, crosscheck.Answer{
			By: a.By, At: at, Call: row.CallID, TakesBack: !waits && row.RequestID != "",
			Approve: approve, Always: approve && a.Always && asked.OffersAlways,
			Route: routeOf(asked), Arguments: string(arguments), Saw: crosscheck.OldValues(set.Rows), Blind: crosscheck.Blind(row),
		})
	}
	if a.RequestID != set.SetID {
		a.Arguments, a.Edits = a.Edits[rows[0].Number], nil
	}

	w.mu.Lock()
	first := len(w.record.Answers)
	w.record.Answers = append(w.record.Answers, meant...)
	w.mu.Unlock()
	_, err := s.Answer(w.ctx, a)
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range meant {
		w.record.Answers[first+i].Acknowledged = err == nil
	}
}

// decide returns an answer, and the rows that it is about.
func (w *world) decide(set errand.ChangeSet) (errand.Answer, []event.Row) {
	a, rows := errand.Answer{RequestID: set.SetID, Decision: event.Approve, Always: w.chance(5)}, set.Rows
	open := slices.Sorted(maps.Keys(set.Requests))
	some := func() (numbers []int) {
		for range 1 + w.roll(3) {
			numbers = append(numbers, set.Rows[w.roll(len(set.Rows))].Number)
		}
		return numbers
	}
	switch {
	case w.chance(4):
		number := open[w.roll(len(open))]
		i := slices.IndexFunc(rows, func(row event.Row) bool { return row.Number == number })
		a.RequestID, rows, open = rows[i].RequestID, rows[i:i+1], []int{number}
	case w.chance(5):
		a.Except = some()
	case w.chance(8):
		a.Only = some()
	}
	if w.chance(10) {
		a.Decision, a.Only, a.Except = event.Deny, nil, nil
		return a, rows
	}
	for _, number := range open {
		asked := set.Requests[number]
		mends := asked.Problems != nil && !w.chance(4)
		// An undo that was edited would restore nothing.
		if set.Undoes == "" && (mends || w.chance(10)) {
			title := fmt.Sprint([]string{"mended ", "mended ", refused, loud}[w.roll(4)], w.now())
			edit, _ := jsonptr.Set(asked.Arguments, "/title", jsonptr.Quote(title))
			if a.Edits == nil {
				a.Edits = map[int]jsontext.Value{}
			}
			a.Edits[number] = edit
		}
	}
	return a, rows
}
