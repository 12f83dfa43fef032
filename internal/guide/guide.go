// Package guide keeps a small model at its work. Such a model makes one good
// call, and then stops or says that it has made the rest. It also guesses the ids
// for calls that should have waited for a result.
package guide

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/model"
)

// Check returns a request that asks whether the work is done. It extends req, so
// that a server's cache holds all but the question.
func Check(req *model.Request, asked string) *model.Request {
	var made []string
	for _, m := range sinceAnswer(req.Messages) {
		switch {
		case m.Role == model.RoleTool && m.Failed:
			made = append(made, m.Tool+" (failed)")
		case m.Role == model.RoleTool:
			made = append(made, m.Tool)
		}
	}
	question := fmt.Sprintf(`[My request was: "%s" So far you have called: %s. Is all of my request done? Answer yes or no.]`,
		clip.Text(asked, 1000), strings.Join(made, ", "))
	check := with(req, model.Message{Role: model.RoleUser, Text: question})
	check.Stage, check.MaxTokens = event.StageCheck, 2
	return check
}

// Undone reads the reply to a check. Only a clear no counts.
func Undone(reply *model.Reply) bool {
	words := strings.FieldsFunc(reply.Text, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) > 0 && strings.EqualFold(words[0], "no")
}

// Nudge returns the request for the next call, after a check that found work undone.
func Nudge(req, check *model.Request) *model.Request {
	nudge := with(req, check.Messages[len(check.Messages)-1],
		model.Message{Role: model.RoleAssistant, Text: "No"},
		model.Message{Role: model.RoleUser, Text: "[Then make the next call that it needs.]"})
	nudge.MustCall = true
	return nudge
}

func with(req *model.Request, more ...model.Message) *model.Request {
	longer := *req
	longer.Messages = slices.Concat(req.Messages, more)
	return &longer
}

// Repeats reports whether a reply holds a call that was already made for this
// request. A nudged model does that when nothing is left to do.
func Repeats(reply *model.Reply, history []model.Message) bool {
	for _, m := range sinceAnswer(history) {
		for _, made := range m.Calls {
			if slices.ContainsFunc(reply.Calls, func(c model.Call) bool { return c.Name == made.Name && alike(parse(c), parse(made)) }) {
				return true
			}
		}
	}
	return false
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
	var read strings.Builder
	read.WriteString(req.System)
	for _, m := range req.Messages {
		if m.Role != model.RoleAssistant {
			read.WriteString(m.Text)
		}
	}
	for _, t := range req.Tools {
		read.Write(t.Parameters)
	}
	known := strings.ToLower(read.String())
	if at := slices.IndexFunc(calls[1:], func(c model.Call) bool { return guessed(parse(c), known) }); at >= 0 {
		return calls[:1+at]
	}
	return calls
}

// guessed looks for a word that is not known. Text with spaces is the model's to compose.
func guessed(value *jsontree.Node, known string) bool {
	if word := value.Text(); word != "" {
		return !strings.Contains(word, " ") && !strings.Contains(known, strings.ToLower(word))
	}
	return slices.ContainsFunc(value.Children, func(inner *jsontree.Node) bool { return guessed(inner, known) })
}
