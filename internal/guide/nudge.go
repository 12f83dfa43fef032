package guide

import (
	"slices"

	"github.com/errand/errand/model"
)

// mostTries bounds the requests of one nudge.
const mostTries = 4

// A Nudge asks for the next call, after a check that found work undone. A model
// that is made to call will call something, so each reply is judged before it counts.
type Nudge struct {
	// Request is the one to send next. It is nil once the model is to answer instead.
	Request *model.Request

	step    *model.Request
	choices []model.Tool
	reads   func(tool string) bool
	tries   int
}

// Nudge holds the model to the choices, which are among the step's tools.
// Reads says whether a tool only reads.
func (c *Check) Nudge(choices []model.Tool, reads func(tool string) bool) *Nudge {
	n := &Nudge{step: c.step, choices: choices, reads: reads, Request: with(c.step)}
	n.Request.Messages = slices.Concat(c.Request.Messages, []model.Message{
		{Role: model.RoleAssistant, Text: c.undone},
		{Role: model.RoleUser, Text: c.then},
	})
	if corrected, ok := n.withLikelyIDs(); ok {
		choices = []model.Tool{corrected}
	}
	n.choose(choices)
	return n
}

func (n *Nudge) choose(choices []model.Tool) {
	n.tries++
	if len(choices) == 0 || n.tries > mostTries {
		n.Request = nil
		return
	}
	n.Request = with(n.Request)
	n.Request.Choices = choices
}

// Accept reports whether a reply stands, of whose calls it keeps the first. If
// it does not, Request is what to try next.
func (n *Nudge) Accept(reply *model.Reply) bool {
	if len(reply.Calls) == 0 {
		return true
	}
	reply.Calls = reply.Calls[:1]
	call := reply.Calls[0]
	chosen := slices.ContainsFunc(n.Request.Choices, func(t model.Tool) bool { return t.Name == call.Name })
	switch result := n.earlierResult(call); {
	case !chosen, result != nil && !result.Failed: // the server does not constrain, or nothing is left to do
		n.Request = nil
	case result != nil, !n.reads(call.Name) && knownIn(n.step, n.step.Messages).lacks(parse(call)) != nil:
		// It may look up what it lacks. Offered other writes, it would make one that nobody asked for.
		n.choices = slices.DeleteFunc(slices.Clone(n.choices), func(t model.Tool) bool { return t.Name == call.Name || !n.reads(t.Name) })
		n.choose(n.choices)
	default:
		return true
	}
	return false
}

// earlierResult returns the result of the same call for this request, or nil.
// A failure no longer counts once a write has succeeded, which may have mended it.
func (n *Nudge) earlierResult(call model.Call) (result *model.Message) {
	same := map[string]bool{}
	for _, m := range sinceAnswer(n.step.Messages) {
		for _, made := range m.Calls {
			same[made.ID] = made.Name == call.Name && alike(parse(call), parse(made))
		}
		switch {
		case m.Role != model.RoleTool:
		case same[m.CallID] && !m.Failed:
			return &m
		case same[m.CallID]:
			result = &m
		case !m.Failed && !n.reads(m.Tool):
			result = nil
		}
	}
	return result
}
