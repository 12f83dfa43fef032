package fold

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
)

// step is what the state keeps of the last message's calls.
type step struct {
	// calls are kept until all have results, which then join the history together.
	calls Group
	// requested holds the calls that a person has asked for, until their turn.
	requested []*Call
	// last holds the calls of the step that has just ended, whose results begin at
	// lastAt in the history. They are forgotten once the model has read them.
	last   []*Call
	lastAt int
	// sets holds the change sets that have not been reported as ended, oldest first.
	sets []*Set
	open map[string]*Call // those without a result, by id
	// runs counts the runs that have begun.
	runs int
	// answers are those given to children's requests, by request.
	answers map[string]event.Answered
	// nextAgent takes over once the calls have their results.
	nextAgent string

	// undescribed and sources come from the results since the model last wrote text.
	undescribed []string
	sources     []string
	failures    map[string]Repeat
	repeated    Repeat
}

// A Group is calls that are made in order: those of one message, or of one parent.
type Group struct {
	list  []*Call
	ended int // how many at the front have results
}

// All returns every call of the group.
func (g *Group) All() []*Call { return g.list }

// Open returns the calls from the first that has no result.
func (g *Group) Open() []*Call {
	for g.ended < len(g.list) && g.list[g.ended].Ended() {
		g.ended++
	}
	return g.list[g.ended:]
}

// A Call is one call on its way to a result, as far as the log tells.
type Call struct {
	// Call is the call as it was written.
	event.Call
	// Seq is that of its message, or zero before that is committed.
	Seq int64
	run int
	// pictures are among the artifacts that it has made.
	pictures []event.Attachment
	// Requested is set unless a model made the call. Parent is then the call that did, if any.
	Requested *event.CallRequested
	Parent    *Call
	// after is the seq after which a person's words are news to the call.
	after int64

	// Final are the arguments as last logged, after repairs and interceptors.
	Final jsontext.Value
	// Shown is the latest request for approval. Approved are the arguments that
	// were approved since, if any.
	Shown    *event.ApprovalRequested
	Approved jsontext.Value
	// Edit holds a person's arguments until they have been checked. Edited stays set.
	Edit   jsontext.Value
	Edited bool

	// Asked is the open or last answered request for input, unless an approval came later.
	Asked *event.InputRequested
	// Waiting says that a request is open. Answer is the reply once there is one.
	Waiting bool
	Answer  *event.Answered
	// PageAnswer is what a page has said of a call to its tool. Unlike Answer, it outlasts the next start.
	PageAnswer *event.Answered
	// FieldsGiven says that the person has been through its form once.
	FieldsGiven bool

	// Running means that it started and nothing has been heard since.
	Running bool
	Started time.Time
	// Uncertain means that it may have happened, though it now waits for something else.
	Uncertain bool
	// OutcomeAsked means that a person was asked whether it happened.
	OutcomeAsked bool

	// Until is when a service wants it sent again. Delays counts such replies.
	Until  time.Time
	Delays int
	// Job is the latest word on the work that it has begun elsewhere, if any.
	Job *event.CallDelayed

	// Set and Row are where a write was last shown, and Number is its row in the first set.
	Set    *Set
	Row    *event.Row
	Number int
	// Undo is the inverse that was known when it started.
	Undo *event.Inverse
	// Held marks a write from a rehearsal that its program has not reached for real.
	Held bool

	// Child is the session of the sub-agent that it began.
	Child *Child
	// Inner is set once it has made calls of its own.
	Inner *Inner
	// Result is how it ended. A rejection counts as a failure.
	Result *event.CallEnded
}

// Ended reports whether the call has its result.
func (c *Call) Ended() bool { return c.Result != nil }

// Action names the call in an event.
func (c *Call) Action() event.Action {
	action := event.Action{CallID: c.ID, Tool: c.Tool}
	if c.Parent != nil {
		action.Parent = c.Parent.ID
	}
	return action
}

// MayHaveHappened reports whether it would be wrong to say that the call did not run.
func (c *Call) MayHaveHappened() bool {
	return c.Running && c.Child == nil && c.Inner == nil || c.Uncertain || c.OutcomeAsked || c.Job != nil
}

// A Child is a delegated call's session, as far as the parent's log knows it.
type Child struct {
	Began event.Hierarchy
	// Report is the child's latest word, and Resumed whether that has been acted on.
	Report  *event.Hierarchy
	Resumed bool
}

// Ended reports whether the child has given its last word.
func (c *Child) Ended() bool { return c.Report != nil && c.Report.Phase == event.ChildEnded }

// A Repeat is a call that keeps failing in the same way.
type Repeat struct {
	Tool, Result string
	Times        int
}

// Calls returns the last message's calls from the first that has no result.
func (s *State) Calls() []*Call { return s.calls.Open() }

// Siblings returns c and the calls that were made with it, ended or not.
func (s *State) Siblings(c *Call) []*Call {
	if c.Parent != nil {
		return slices.Concat(c.Parent.Inner.Made.All(), c.Parent.Inner.Rehearsed.All())
	}
	return s.calls.All()
}

// Call returns the call with an id, if it has no result yet.
func (s *State) Call(id string) *Call { return s.open[id] }

// HeldUp reports whether the run that made a call has ended since.
func (s *State) HeldUp(c *Call) bool { return c.run != s.runs }

// Interrupts reports whether a person has asked for another call, or has written
// after the seq since, and whoever made this call has not read that.
func (s *State) Interrupts(c *Call, since int64) bool {
	return len(s.requested) > 0 || s.Interrupted(max(c.after, since))
}

// LastStep returns the calls whose results the model is about to read, unless
// those have been shortened together.
func (s *State) LastStep() []*Call { return s.last }

// ChildAnswer returns a person's answer to a request that a child has made.
func (s *State) ChildAnswer(requestID string) (event.Answered, bool) {
	answer, ok := s.answers[requestID]
	return answer, ok
}

// Undescribed returns the calls that have ended since the model last wrote text.
func (s *State) Undescribed() []string { return s.undescribed }

// Sources returns the documents that calls have consulted since the last answer.
func (s *State) Sources() []string { return s.sources }

// Repeated returns the most repeated failure of the last step.
func (s *State) Repeated() Repeat { return s.repeated }

func (s *State) openCall(c event.Call, seq int64) *Call {
	if s.open == nil {
		s.open = map[string]*Call{}
	}
	s.open[c.ID] = &Call{Call: c, Seq: seq, run: s.runs}
	return s.open[c.ID]
}

func (s *State) applyToCall(e event.Event) {
	switch e := e.(type) {
	case event.CallStarted:
		if c := s.open[e.CallID]; c != nil {
			c.moveOn(e.Arguments)
			c.Approved, c.Running, c.Started, c.OutcomeAsked = e.Arguments, true, e.Time, false
			c.Undo = e.Undo
			if c.Requested == nil {
				s.kept.Called = appendBounded(s.kept.Called, e.Tool, 8)
				s.touch(e.Tool)
			}
		}
	case event.ApprovalRequested:
		if c := s.open[e.CallID]; c != nil {
			c.Uncertain = c.MayHaveHappened()
			c.moveOn(e.Arguments)
			c.Shown, c.Approved, c.Waiting = &e, nil, true
			c.Set.asks()
		}
	case event.InputRequested:
		if c := s.open[e.CallID]; c != nil {
			// A tool that asks a question has told how it ended, and a person settles an outcome.
			c.Uncertain = e.Kind != event.AskOutcome && (c.Uncertain || c.Running && e.Kind != event.AskQuestion && e.Kind != event.AskSignIn)
			c.OutcomeAsked = c.OutcomeAsked || e.Kind == event.AskOutcome
			c.moveOn(e.Arguments)
			c.Asked, c.Waiting = &e, true
		}
	case event.Artifact:
		s.applyArtifact(e)
	case event.Answered:
		s.applyAnswer(e)
	case event.Hierarchy:
		s.applyHierarchy(e)
	case event.CallDelayed:
		if c := s.open[e.CallID]; c != nil {
			c.Running, c.Uncertain, c.Until = false, c.Uncertain || e.Uncertain, e.Until
			c.Delays++
			if e.Job != "" {
				c.Job = &e
			}
		}
	case event.CallRequested:
		s.applyRequested(e)
	case event.ChangesProposed:
		s.applyProposal(e)
	case event.ChangesEnded:
		s.sets = slices.DeleteFunc(s.sets, func(set *Set) bool { return set.SetID == e.SetID })
	case event.ResultsShown:
		s.applyShown(e)
	case event.CallRejected:
		s.settle(&event.CallEnded{Action: e.Action, Status: event.CallFailed, Error: RejectionText(e)})
	case event.CallEnded:
		s.settle(&e)
	}
}

// moveOn forgets what the call was doing or waiting for.
func (c *Call) moveOn(arguments jsontext.Value) {
	c.Final, c.Edit = arguments, nil
	c.Running, c.Waiting, c.Asked, c.Answer = false, false, nil, nil
}

func (s *State) applyAnswer(e event.Answered) {
	c := s.open[e.CallID]
	switch {
	case c == nil:
		s.applySetAnswer(e)
		if s.answers == nil {
			s.answers = map[string]event.Answered{}
		}
		s.answers[e.RequestID] = e
	case !c.Waiting:
	case c.Asked != nil && c.Asked.RequestID == e.RequestID:
		c.Waiting, c.Answer = false, &e
		c.FieldsGiven = c.FieldsGiven || c.Asked.Kind == event.AskFields
	case c.Asked == nil && c.Shown.RequestID == e.RequestID:
		c.Waiting, c.Answer = false, &e
		c.Set.answered(e.Decision)
		if e.Decision != event.Approve {
			return
		}
		c.Approved = c.Final
		if e.Arguments != nil && (c.Shown.Problems != nil || !bytes.Equal(e.Arguments, c.Final)) {
			c.Approved, c.Edit, c.Edited = e.Arguments, e.Arguments, true
		}
	}
}

func (s *State) applyHierarchy(e event.Hierarchy) {
	s.kept.Spent = s.kept.Spent.Add(e.Usage)
	c := s.open[e.CallID]
	switch {
	case e.Phase == event.Handover:
		s.nextAgent = e.Agent
	case c == nil:
	case e.Phase == event.ChildBegan:
		c.Child = &Child{Began: e}
		s.kept.Children++
	case c.Child == nil || c.Child.Ended():
	case e.Phase == event.ChildResumed:
		c.Child.Resumed = true
	case c.Child.Report == nil || e.Phase == event.ChildEnded || e.After > c.Child.Report.After: // a frozen node may report late
		c.Child.Report, c.Child.Resumed = &e, false
	}
}

// settle gives a call its result. With the last result of a message's calls, all
// join the history in their order.
func (s *State) settle(e *event.CallEnded) {
	c := s.open[e.CallID]
	if c == nil {
		return
	}
	delete(s.open, e.CallID)
	c.Result = e
	c.Set.settle(c)
	s.addToLesson(c)
	s.tried(c.Tool)
	c.Waiting = false
	for _, source := range e.Sources {
		if !slices.Contains(s.sources, source) {
			s.sources = append(s.sources, source)
		}
	}
	if c.Requested == nil {
		s.undescribed = append(s.undescribed, c.ID)
		s.countFailure(c)
	}
	if c.Parent == nil && len(s.calls.Open()) == 0 {
		s.endStep()
	}
}

func (s *State) endStep() {
	if c := s.calls.list[0]; c.Requested != nil { // a person's call, which the model hears of with the next input
		text := fmt.Sprintf("The user ran %s. %s", c.Tool, clip.Text(ResultText(*c.Result), 1000))
		s.notes = append(s.notes, note{c.Seq, text})
	} else {
		s.last, s.lastAt = s.calls.list, len(s.history)
		for _, c := range s.last {
			s.add(c.Seq, s.resultMessage(c))
		}
	}
	s.kept.Agent = cmp.Or(s.nextAgent, s.kept.Agent)
	s.calls, s.answers, s.nextAgent = Group{}, nil, ""
	s.takeRequested()
}

func (s *State) resultMessage(c *Call) model.Message {
	m := model.Message{Role: model.RoleTool, CallID: c.Ref, Tool: names.Legal(c.Tool), Text: ResultText(*c.Result), Failed: c.Result.Status != event.CallOK}
	if c.Result.ShowsImages {
		m.Files = slices.Clone(c.pictures)
	}
	if c.Tool == model.SearchTools && !m.Failed {
		m.Loads, s.loads = s.loads, nil
	}
	return m
}

func (s *State) applyShown(e event.ResultsShown) {
	for i, c := range s.last {
		if text, ok := e.Texts[c.ID]; ok {
			s.history[s.lastAt+i].Text, s.entries[s.lastAt+i] = text, entry{seq: c.Seq}
		}
	}
	s.last = nil
}

// countFailure notices a call that fails again with the same arguments and the
// same result. Polling whose result changes is left alone.
func (s *State) countFailure(c *Call) {
	failure := ""
	if e := c.Result; e.Status != event.CallOK {
		failure = e.Error + " " + string(e.Result) + e.Blob
	}
	if failure == "" && len(s.failures) == 0 {
		return
	}
	sorted, _ := jsontext.AppendFormat(nil, c.Arguments, jsontext.ReorderRawObjects(true)) // empty for a malformed call
	key := c.Tool + string(sorted)
	if failure == "" {
		delete(s.failures, key)
		return
	}
	seen := s.failures[key]
	if seen.Result != failure {
		seen = Repeat{Tool: c.Tool, Result: failure}
	}
	seen.Times++
	if seen.Times > s.repeated.Times {
		s.repeated = seen
	}
	if s.failures == nil {
		s.failures = map[string]Repeat{}
	}
	s.failures[key] = seen
}
