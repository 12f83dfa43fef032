package eval

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/redact"
)

// stepBytes is how much of each text a timeline keeps.
const stepBytes = 2000

// A transcript is a fold over the logs of a session and its sub-agents.
type transcript struct {
	runtime *errand.Runtime
	// logs has the session's own log first.
	logs   []*cursor
	events []event.Event
	began  time.Time

	// calls are in the order in which they began, or ended without beginning. A
	// change set asks about writes long before that.
	calls []*attempt
	byID  map[string]*attempt
	// rehearsed holds the reads from rehearsals that have not been made again.
	rehearsed map[sameRead][]*attempt

	steps    []Step
	answer   string
	usage    event.Usage
	requests int
	// offered holds the tools that were selected, and whole says that all were.
	offered map[string]int
	whole   bool
}

// sameRead is what a program's read shares with the one in its rehearsal.
type sameRead struct{ parent, tool, arguments string }

// A cursor is how far a session's log has been read.
type cursor struct {
	session, agent string
	after          int64
}

// A mark is a point in a transcript.
type mark struct{ calls, tokens, requests int }

func newTranscript(rt *errand.Runtime, session string) *transcript {
	return &transcript{
		runtime: rt, logs: []*cursor{{session: session}},
		byID: map[string]*attempt{}, rehearsed: map[sameRead][]*attempt{}, offered: map[string]int{},
	}
}

func (t *transcript) mark() mark { return mark{len(t.calls), t.usage.Total(), t.requests} }

// catchUp reads what is new, also from sub-agents that never reported back.
func (t *transcript) catchUp(ctx context.Context) error {
	for i := 0; i < len(t.logs); i++ {
		if err := t.read(ctx, t.logs[i], never); err != nil {
			return err
		}
	}
	return nil
}

// read takes a log up to a seq. A child's events go where it reports to its parent.
func (t *transcript) read(ctx context.Context, log *cursor, through int64) error {
	for e, err := range t.runtime.Session(log.session).Log(ctx, log.after) {
		if err != nil || e.Head().Seq > through {
			return err
		}
		head := e.Head()
		log.after = head.Seq
		if head.Path != "" {
			continue // a copy of a child's event
		}
		if h, ok := e.(event.Hierarchy); ok && h.Child != "" {
			i := slices.IndexFunc(t.logs, func(c *cursor) bool { return c.session == h.Child })
			if i < 0 {
				t.logs = append(t.logs, &cursor{session: h.Child, agent: path.Join(log.agent, h.Agent)})
			} else if err := t.read(ctx, t.logs[i], h.After); err != nil {
				return err
			}
		}
		head.Path = log.agent
		if t.began.IsZero() {
			t.began = head.Time
		}
		t.add(event.Stamp(e, head))
	}
	return nil
}

func (t *transcript) add(e event.Event) {
	t.events = append(t.events, e)
	switch head := e.Head(); e := e.(type) {
	case event.Text:
		if head.Path == "" {
			t.answer = ""
			t.step(head, Step{Kind: "person", Title: cmp.Or(e.Sender, "message"), Text: e.Text})
		}
	case event.Answered:
		if e.Value != nil {
			t.step(head, Step{Kind: "person", Title: "input"})
		} else if a := t.byID[e.CallID]; a != nil {
			a.approved = e.Decision == event.Approve
		}
	case event.ToolsInitialized:
		t.whole = t.whole || e.Whole
	case event.ToolSelected:
		t.offered[e.Tool] = 0
	case event.ModelResponded:
		t.usage, t.requests = t.usage.Add(e.Usage), t.requests+1
		t.step(head, Step{Kind: "model", Title: strings.TrimSuffix("model: "+string(e.Stage), ": call"), Tokens: e.Usage.Total(), Duration: e.Duration})
	case event.Message:
		t.message(e)
	case event.Error:
		t.step(head, Step{Kind: "error", Title: cmp.Or(e.Code, "error"), Text: e.Message})
	case event.ApprovalRequested:
		t.attempt(e.Action).arguments = e.Arguments
	case event.CallRequested:
		t.requested(e)
	case event.ChangesProposed:
		for _, row := range e.Rows {
			if row.RequestID == "" {
				t.attempt(row.Action).arguments = row.Arguments
			}
		}
	case event.CallStarted:
		t.call(head, e.Action, func(a *attempt, _ *Step) { a.arguments, a.ran = e.Arguments, true })
	case event.CallRejected:
		t.call(head, e.Action, func(a *attempt, s *Step) {
			a.arguments, a.status, a.detail = e.Arguments, rejected, e.Reason
			for _, p := range e.Problems {
				a.detail += " " + strings.TrimSpace(p.Path+" "+p.Message)
			}
			s.Result = a.detail
		})
	case event.CallEnded:
		t.call(head, e.Action, func(a *attempt, s *Step) {
			a.status, a.detail = e.Status, e.Error
			s.Result, s.Duration = cmp.Or(e.Shown, string(e.Result), e.Error), e.Duration
		})
	}
}

func (t *transcript) message(e event.Message) {
	if e.Text == "" {
		return
	}
	if e.Path == "" {
		t.answer = e.Text
	}
	if last := len(t.steps) - 1; last >= 0 && t.steps[last].Kind == "model" && t.steps[last].Text == "" {
		t.steps[last].Text = e.Text
	} else {
		t.step(e.Header, Step{Kind: "model", Title: "reply", Text: e.Text})
	}
}

// step adds a step that ended when its event was stamped.
func (t *transcript) step(head event.Header, s Step) {
	s.Agent, s.Start = head.Path, max(0, event.Duration(head.Time.Sub(t.began))-s.Duration)
	t.steps = append(t.steps, s)
}

// attempt returns a call, which is made when it is first heard of.
func (t *transcript) attempt(action event.Action) *attempt {
	if t.byID[action.CallID] == nil {
		t.byID[action.CallID] = &attempt{Action: action, status: "unfinished"}
	}
	return t.byID[action.CallID]
}

// requested notes a call that no model wrote. A read that repeats one from a
// rehearsal takes its place, so that the two count once.
func (t *transcript) requested(e event.CallRequested) {
	a := t.attempt(e.Action)
	if e.Arguments != nil {
		a.arguments = e.Arguments
	}
	if parent := t.byID[e.Parent]; parent != nil {
		parent.makesCalls, a.byPerson = true, parent.byPerson
	} else {
		a.byPerson = true
	}
	read := sameRead{e.Parent, e.Tool, string(e.Arguments)}
	switch earlier := t.rehearsed[read]; {
	case e.Rehearsal && e.Number == 0:
		a.rehearsal, t.rehearsed[read] = true, append(earlier, a)
	case len(earlier) > 0:
		earlier[0].repeated, t.rehearsed[read] = true, earlier[1:]
	}
}

// call updates a call that has begun or ended, and its step.
func (t *transcript) call(head event.Header, action event.Action, update func(*attempt, *Step)) {
	a := t.attempt(action)
	a.Operation = cmp.Or(action.Operation, a.Operation)
	if a.step == 0 {
		title := a.name()
		if a.rehearsal {
			title += " (rehearsal)"
		}
		t.step(head, Step{Kind: "call", Title: title})
		a.step, t.calls = len(t.steps), append(t.calls, a)
	}
	s := &t.steps[a.step-1]
	update(a, s)
	s.Text, s.Status, s.Approved = string(a.arguments), string(a.status), a.approved
}

// timeline returns a copy of the steps with their texts masked and then cut, so
// that no cut leaves half of a secret.
func (t *transcript) timeline(hidden redact.Secrets) []Step {
	steps := slices.Clone(t.steps)
	for i, s := range steps {
		steps[i].Text = strings.Clone(clip.Text(hidden.String(s.Text), stepBytes))
		steps[i].Result = strings.Clone(clip.Text(hidden.String(s.Result), stepBytes))
	}
	return steps
}

// narrate writes steps for a model to read. It has no times or ids, so that the
// same conversation always reads the same.
func narrate(steps []Step) string {
	var b strings.Builder
	for _, s := range steps {
		switch {
		case s.Kind == "call":
			fmt.Fprintf(&b, "Call: %s %s\n", s.Title, s.Text)
			if s.Approved {
				b.WriteString("The user approved it.\n")
			}
			fmt.Fprintf(&b, "Result (%s): %s\n", s.Status, s.Result)
		case s.Kind == "model" && s.Text != "":
			fmt.Fprintf(&b, "%s: %s\n", cmp.Or(s.Agent, "Assistant"), s.Text)
		case s.Kind == "person":
			fmt.Fprintf(&b, "User (%s): %s\n", s.Title, s.Text)
		}
	}
	return b.String()
}
