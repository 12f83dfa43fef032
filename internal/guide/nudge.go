package guide

import (
	"slices"
	"strings"
	"unicode"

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

	step  *model.Request
	reads func(tool string) bool
	tries int
}

// NewNudge holds the model to the choices, which are among the step's tools.
// Reads says whether a tool only reads.
func NewNudge(step, check *model.Request, choices []model.Tool, reads func(tool string) bool) *Nudge {
	n := &Nudge{step: step, reads: reads}
	n.Request = with(step, check.Messages[len(check.Messages)-1],
		model.Message{Role: model.RoleAssistant, Text: "No"},
		model.Message{Role: model.RoleUser, Text: "[Then make the next call that it needs.]"})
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
	call, choices := reply.Calls[0], n.Request.Choices
	at := slices.IndexFunc(choices, func(t model.Tool) bool { return t.Name == call.Name })
	switch result := n.earlierResult(call); {
	case at < 0, result != nil && !result.Failed: // the server does not constrain, or nothing is left to do
		n.Request = nil
	case result != nil && n.reads(call.Name) && len(choices) > 1:
		n.choose(withOtherIDs(choices[at], call, result.Text))
	case result != nil, !n.reads(call.Name) && knownIn(n.step).lacks(parse(call)) != nil:
		n.choose(slices.Delete(slices.Clone(choices), at, at+1))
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

// withOtherIDs returns a tool whose ids can only be other words of the error that
// the call got, since such an error often lists the right ones. It may return none.
func withOtherIDs(t model.Tool, failed model.Call, complaint string) []model.Tool {
	const mostWords = 200
	schema, narrowed := jsontree.Parse(t.Parameters), false
	words := strings.FieldsFunc(complaint, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
	for _, argument := range parse(failed).Members() {
		property, wrong := schema.Get("properties").Get(argument.Key), argument.Text()
		if !property.Is('{') || !slices.Contains(words, wrong) || len(words) > mostWords {
			continue
		}
		others := jsontree.Array()
		for _, word := range words {
			if word != wrong && alikeIDs(word, wrong) {
				others.Children = append(others.Children, jsontree.String(word))
			}
		}
		if len(others.Children) > 0 {
			property.Set("enum", others)
			narrowed = true
		}
	}
	if !narrowed {
		return nil
	}
	t.Parameters = schema.JSON()
	return []model.Tool{t}
}

// alikeIDs reports whether one id holds the other, as a guess from a name tends to.
func alikeIDs(a, b string) bool {
	const shortest = 3
	a, b = strings.ToLower(a), strings.ToLower(b)
	return min(len(a), len(b)) >= shortest && (strings.Contains(a, b) || strings.Contains(b, a))
}
