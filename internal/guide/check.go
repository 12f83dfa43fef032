package guide

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
)

// mostFailures is how many steps may fail before the checks end, since a model that is lost stays lost.
const mostFailures = 3

// A Check is a question of yes or no about the person's request.
type Check struct {
	// Request extends the step's, so that a server's cache holds all but the question.
	Request *model.Request

	step  *model.Request
	asked string
	// alarm is the answer which says that something is wrong.
	alarm string
}

func newCheck(step *model.Request, asked, question, alarm string, before ...model.Message) *Check {
	question = fmt.Sprintf(`[My request was: "%s" %s Answer yes or no.]`, clip.Text(asked, 1000), question)
	req := with(with(step, before...), model.Message{Role: model.RoleUser, Text: question})
	req.Stage, req.MaxTokens = event.StageCheck, 2
	return &Check{Request: req, step: step, asked: asked, alarm: alarm}
}

// AfterResults returns the check for a step that follows results, or else nil.
func AfterResults(step *model.Request, asked string) *Check {
	var made []string
	replies, failed := 0, map[int]bool{}
	for _, m := range sinceAnswer(step.Messages) {
		switch {
		case m.Role != model.RoleTool:
			replies++
		case m.Failed:
			made, failed[replies] = append(made, m.Tool+" (failed)"), true
		default:
			made = append(made, m.Tool)
		}
	}
	if lastOf(step).Role != model.RoleTool || len(failed) > mostFailures {
		return nil
	}
	return newCheck(step, asked, "So far you have called: "+strings.Join(made, ", ")+". Is all of my request done?", "No")
}

// AfterAnswer returns the check for an answer with no call before it, which may only claim a change, or else nil.
func AfterAnswer(step *model.Request, asked, answer string) *Check {
	asksBack := strings.ContainsAny(answer, "?？؟")
	if lastOf(step).Role != model.RoleUser || asksBack || len(step.Tools) == 0 {
		return nil
	}
	return newCheck(step, asked, "Does it ask you to change any data?", "Yes", model.Message{Role: model.RoleAssistant, Text: answer})
}

// Alarms reports whether the reply says that something is wrong. Only a clear word counts.
func (c *Check) Alarms(reply *model.Reply) bool {
	words := strings.FieldsFunc(reply.Text, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) > 0 && strings.EqualFold(words[0], c.alarm)
}

func lastOf(req *model.Request) model.Message { return req.Messages[len(req.Messages)-1] }
