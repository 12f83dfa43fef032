// Package guide keeps a small model at its work. Such a model makes one good
// call, and then stops or says that it has made the rest. It also guesses the ids
// for calls that should have waited for a result.
package guide

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/model"
)

func with(req *model.Request, more ...model.Message) *model.Request {
	longer := *req
	longer.Messages = slices.Concat(req.Messages, more)
	return &longer
}

// alike reports whether two sets of arguments agree wherever both have a value,
// so that spelling out a default does not make a call a new one.
func alike(a, b *jsontree.Node) bool {
	if !a.Is('{') || !b.Is('{') {
		return a == nil || b == nil || a.Equal(b)
	}
	return !slices.ContainsFunc(a.Members(), func(member *jsontree.Node) bool { return !alike(member, b.Get(member.Key)) })
}

func parse(c model.Call) *jsontree.Node {
	arguments, err := form.Parse(c.Arguments)
	if err != nil {
		return jsontree.Parse(jsontext.Value("{}"))
	}
	return jsontree.Parse(arguments)
}

// sinceAnswer returns the messages that follow the model's last answer.
func sinceAnswer(history []model.Message) []model.Message {
	for i, m := range slices.Backward(history) {
		if m.Role == model.RoleAssistant && len(m.Calls) == 0 {
			return history[i+1:]
		}
	}
	return history
}

// WithoutGuesses ends a batch of calls before the first, after the very first,
// that holds an id which the model cannot have read anywhere. The model comes to
// that call again once it has the results.
func WithoutGuesses(calls []model.Call, req *model.Request) []model.Call {
	if len(calls) < 2 {
		return calls
	}
	known := knownIn(req, req.Messages)
	guessesID := func(c model.Call) bool {
		// Text with spaces is the model's to compose.
		return slices.ContainsFunc(known.lacks(parse(c)), func(value *jsontree.Node) bool { return !strings.Contains(value.Text(), " ") })
	}
	if at := slices.IndexFunc(calls[1:], guessesID); at >= 0 {
		return calls[:1+at]
	}
	return calls
}

// known is what a model has been given to read, in lower case.
type known struct{ messages, schemas string }

func knownIn(req *model.Request, read []model.Message) known {
	var messages, schemas strings.Builder
	messages.WriteString(req.System)
	for _, m := range read {
		if m.Role != model.RoleAssistant {
			messages.WriteString("\n" + m.Text)
		}
	}
	for _, t := range req.Tools {
		schemas.Write(t.Parameters)
	}
	return known{strings.ToLower(messages.String()), strings.ToLower(schemas.String())}
}

// lacks returns the strings in a value that the model has made up. Of a schema
// only whole strings count, such as an enum's, and not an example in a description.
func (k known) lacks(value *jsontree.Node) (invented []*jsontree.Node) {
	text := strings.ToLower(value.Text())
	placeholder := text != "" && strings.EqualFold(text, value.Key)
	if placeholder || !strings.Contains(k.messages, text) && !strings.Contains(k.schemas, `"`+text+`"`) {
		return []*jsontree.Node{value}
	}
	for _, inner := range value.Children {
		invented = append(invented, k.lacks(inner)...)
	}
	return invented
}
