package errand

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// This file is the part of the fold that follows open calls.

// A call is one of the model's calls on its way to a result.
type call struct {
	event.Call
	seq int64 // of its message
	// args are the final arguments, once an event has them.
	args jsontext.Value
	// approved are the arguments that may run.
	approved jsontext.Value
	// edit holds a person's arguments until they have been checked.
	edit   jsontext.Value
	edited bool
	// delayed says that the run which made the call is over, and retried that a
	// person has had it sent again without knowing its outcome.
	delayed, retried bool
	// request is the latest question to a person, and answer its reply.
	request     event.Event
	answer      *event.Answered
	fieldsGiven bool
	// running means that it started and nothing has been heard since.
	running bool
	// uncertain means that it may have happened, though it now waits for something else.
	uncertain bool
	// shown is the request whose approval covers it.
	shown  *event.ApprovalRequested
	child  *child
	result *model.Message
}

// A repeat is a call that keeps failing in the same way.
type repeat struct {
	tool, result string
	times        int
}

func (s *state) applyToCall(e event.Event) {
	switch e := e.(type) {
	case event.CallStarted:
		if c := s.call(e.CallID); c != nil {
			c.args, c.approved, c.running, c.request, c.answer = e.Arguments, e.Arguments, true, nil, nil
			c.edit, c.retried = nil, false
			s.Called = appendBounded(s.Called, e.Tool, 8)
			s.touch(e.Tool)
		}
	case event.ApprovalRequested:
		if c := s.call(e.CallID); c != nil {
			c.uncertain, c.shown, c.edit = c.uncertain || c.running || c.retried, &e, nil
			c.args, c.approved, c.running, c.request, c.answer = e.Arguments, nil, false, e, nil
		}
	case event.InputRequested:
		if c := s.call(e.CallID); c != nil {
			c.uncertain = e.Kind != event.AskOutcome && (c.uncertain || c.running && e.Kind != event.AskQuestion)
			c.args, c.running, c.request, c.answer, c.edit = e.Arguments, false, e, nil, nil
			c.retried = c.retried || e.Kind == event.AskOutcome
		}
	case event.Answered:
		s.applyAnswer(e)
	case event.CallRejected:
		s.settle(e.CallID, rejectionText(e), true, e.Reason+listProblems(e.Problems))
	case event.CallEnded:
		s.undescribed = append(s.undescribed, e.CallID)
		for _, source := range e.Sources {
			if !slices.Contains(s.sources, source) {
				s.sources = append(s.sources, source)
			}
		}
		failure := ""
		if e.Status != event.CallOK {
			failure = e.Error + " " + string(e.Result) + e.Blob
		}
		s.settle(e.CallID, resultText(e), e.Status != event.CallOK, failure)
	default:
	}
}

func (s *state) applyAnswer(e event.Answered) {
	c := s.call(e.CallID)
	if c == nil {
		if s.answers == nil {
			s.answers = map[string]event.Answered{}
		}
		s.answers[e.RequestID] = e
		return
	}
	if c.request == nil || requestOf(c.request).id != e.RequestID {
		return
	}
	c.answer = &e
	switch request := c.request.(type) {
	case event.InputRequested:
		c.fieldsGiven = c.fieldsGiven || request.Kind == event.AskFields
	default:
		if e.Decision == event.Approve {
			c.approved = c.args
			if e.Arguments != nil && (c.shown.Problems != nil || !bytes.Equal(e.Arguments, c.args)) {
				c.approved, c.edit, c.edited = e.Arguments, e.Arguments, true
			}
		}
	}
}

// call returns the open call with an id, if it has no result yet.
func (s *state) call(id string) *call { return s.open[id] }

// settle gives a call its result. With the last one, all join the history in
// the order of the calls.
func (s *state) settle(id, text string, failed bool, failure string) {
	c := s.call(id)
	if c == nil {
		return
	}
	c.result = &model.Message{Role: model.RoleTool, CallID: c.Ref, Tool: wireName(c.Tool), Text: text, Failed: failed}
	s.countFailure(c, failure)
	if delete(s.open, id); len(s.open) > 0 {
		return
	}
	for _, c := range s.calls {
		if c.Tool == model.SearchTools && !c.result.Failed {
			c.result.Loads, s.loads = s.loads, nil
		}
		s.add(c.seq, *c.result)
	}
	s.calls, s.answers, s.Agent, s.nextAgent = nil, nil, cmp.Or(s.nextAgent, s.Agent), ""
}

// countFailure notices a call that fails again with the same arguments and the
// same result. Polling whose result changes is left alone.
func (s *state) countFailure(c *call, failure string) {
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
	if seen.result != failure {
		seen = repeat{tool: c.Tool, result: failure}
	}
	if seen.times++; seen.times > s.repeated.times {
		s.repeated = seen
	}
	if s.failures == nil {
		s.failures = map[string]repeat{}
	}
	s.failures[key] = seen
}
