package guide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsontree"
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
	asked   string
	choices []model.Tool
	reads   func(tool string) bool
	tries   int
}

// Nudge holds the model to the choices, which are among the step's tools.
// Reads says whether a tool only reads.
func (c *Check) Nudge(choices []model.Tool, reads func(tool string) bool) *Nudge {
	n := &Nudge{step: c.step, asked: c.asked, choices: choices, reads: reads, Request: with(c.step)}
	then := "[Then make the next call that it needs.]"
	if lastOf(c.step).Role != model.RoleTool {
		then = "[You called no tool, so nothing has changed. Make the call that it needs.]"
	}
	n.Request.Messages = slices.Concat(c.Request.Messages, []model.Message{
		{Role: model.RoleAssistant, Text: c.alarm},
		{Role: model.RoleUser, Text: then},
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
	madeUp := knownIn(n.step, n.step.Messages).lacks(parse(call))
	switch result := n.earlierResult(call); {
	case !chosen, result != nil && !result.Failed: // the server does not constrain, or nothing is left to do
		n.Request = nil
	case result != nil, !n.reads(call.Name) && madeUp != nil:
		// It may look up what it lacks. Offered other writes, it would make one that nobody asked for.
		n.choices = slices.DeleteFunc(slices.Clone(n.choices), func(t model.Tool) bool { return t.Name == call.Name || !n.reads(t.Name) })
		n.choose(listing(madeUp, n.choices))
	default:
		return true
	}
	return false
}

// listing returns the tools that tell of a value's name without taking it, or else all.
func listing(values []*jsontree.Node, tools []model.Tool) []model.Tool {
	found := slices.DeleteFunc(slices.Clone(tools), func(t model.Tool) bool {
		return !slices.ContainsFunc(values, func(v *jsontree.Node) bool {
			return slices.Contains(wordsOf(t.Description), v.Key) && !slices.Contains(wordsOf(string(t.Parameters)), v.Key)
		})
	})
	if len(found) == 0 {
		return tools
	}
	return found
}

// Doubt returns a check of whether the person wants an accepted reply's write, or nil
// if the write is the request's first call, or its tool was called before.
func (n *Nudge) Doubt(reply *model.Reply) *Check {
	if len(reply.Calls) == 0 || n.reads(reply.Calls[0].Name) || lastOf(n.step).Role != model.RoleTool {
		return nil
	}
	name := reply.Calls[0].Name
	if slices.ContainsFunc(sinceAnswer(n.step.Messages), func(m model.Message) bool { return m.Tool == name }) {
		return nil
	}
	t := n.choices[slices.IndexFunc(n.choices, func(t model.Tool) bool { return t.Name == name })]
	purpose, _, _ := strings.Cut(t.Description, "\n")
	return newCheck(n.step, n.asked, fmt.Sprintf("Does it ask for %s (%s)?", name, clip.Text(purpose, 200)), "No")
}

// earlierResult returns the result of the same call for this request, or nil.
// A failure no longer counts once a write has succeeded, which may have mended it.
func (n *Nudge) earlierResult(call model.Call) (result *model.Message) {
	same, mends, arguments := map[string]bool{}, map[string]bool{}, parse(call)
	for _, m := range sinceAnswer(n.step.Messages) {
		for _, made := range m.Calls {
			same[made.ID] = made.Name == call.Name && alike(arguments, parse(made))
			// A call that mends a refused one has other arguments.
			mends[made.ID] = slices.ContainsFunc(arguments.Members(), func(a *jsontree.Node) bool { return parse(made).Get(a.Key) == nil })
		}
		switch {
		case m.Role != model.RoleTool:
		case same[m.CallID] && !m.Failed:
			return &m
		case same[m.CallID] && !mends[m.CallID]:
			result = &m
		case !m.Failed && !n.reads(m.Tool):
			result = nil
		}
	}
	return result
}
