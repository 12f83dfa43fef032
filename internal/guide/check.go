package guide

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
)

// mostFailures ends the checks of a request, since a model that is lost stays lost.
const mostFailures = 3

// A Check is a question of yes or no that finds out whether work is undone.
type Check struct {
	// Request extends the step's, so that a server's cache holds all but the question.
	Request *model.Request

	step *model.Request
	// undone is the answer that calls for a nudge, and then is what the model is told.
	undone, then string
}

func newCheck(step *model.Request, undone, then string, more ...model.Message) *Check {
	req := with(step, more...)
	req.Stage, req.MaxTokens = event.StageCheck, 2
	return &Check{Request: req, step: step, undone: undone, then: then}
}

func question(asked, about string) model.Message {
	return model.Message{Role: model.RoleUser, Text: fmt.Sprintf(`[My request was: "%s" %s Answer yes or no.]`, clip.Text(asked, 1000), about)}
}

// AfterResults returns the check for a step that follows results, or else nil.
func AfterResults(step *model.Request, asked string) *Check {
	var made []string
	failures := 0
	for _, m := range sinceAnswer(step.Messages) {
		switch {
		case m.Role == model.RoleTool && m.Failed:
			made, failures = append(made, m.Tool+" (failed)"), failures+1
		case m.Role == model.RoleTool:
			made = append(made, m.Tool)
		}
	}
	if lastOf(step).Role != model.RoleTool || failures > mostFailures {
		return nil
	}
	about := "So far you have called: " + strings.Join(made, ", ") + ". Is all of my request done?"
	return newCheck(step, "No", "[Then make the next call that it needs.]", question(asked, about))
}

// AfterAnswer returns the check for a first reply that may only claim a change, or else nil.
func AfterAnswer(step *model.Request, asked string, reply *model.Reply) *Check {
	asksBack := strings.ContainsAny(reply.Text, "?？؟")
	if lastOf(step).Role != model.RoleUser || len(reply.Calls) > 0 || asksBack || len(step.Tools) == 0 {
		return nil
	}
	return newCheck(step, "Yes", "[You called no tool, so nothing has changed. Make the call that it needs.]",
		model.Message{Role: model.RoleAssistant, Text: reply.Text}, question(asked, "Does it ask you to change any data?"))
}

// Undone reads the reply to a check. Only a clear word counts.
func (c *Check) Undone(reply *model.Reply) bool {
	words := strings.FieldsFunc(reply.Text, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) > 0 && strings.EqualFold(words[0], c.undone)
}

func lastOf(req *model.Request) model.Message { return req.Messages[len(req.Messages)-1] }
