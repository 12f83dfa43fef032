package fold

import (
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
)

const (
	maxLessonText  = 1000 // bytes
	maxLessonTools = 16
)

// A Lesson is a person's request, and the tools that have served it so far.
// Its Text is empty if the request is not a person's alone.
type Lesson struct {
	Text   string   `json:"text,omitzero"`
	Sender string   `json:"sender,omitzero"`
	Tools  []string `json:"tools,omitempty"`
}

// beginLesson takes note of an input that is about to join the history.
func (s *State) beginLesson(e event.Event) {
	if file, ok := e.(event.File); ok && file.Human {
		return // it goes with their words
	}
	before := s.kept.Lesson
	s.kept.Lesson = Lesson{}
	text, ok := e.(event.Text)
	if !ok || !text.Human {
		return
	}
	words := text.Text
	if before.Text != "" && before.Tools == nil && before.Sender == text.Sender && s.requestIsOpen() {
		words = before.Text + "\n" + words
	}
	s.kept.Lesson = Lesson{Text: clip.Text(words, maxLessonText), Sender: text.Sender}
}

// requestIsOpen reports whether the next words add to the last ones: the model has
// not replied yet, or has replied with a question.
func (s *State) requestIsOpen() bool {
	if len(s.history) == 0 {
		return false
	}
	last := s.history[len(s.history)-1]
	return last.Role == model.RoleUser || last.Role == model.RoleAssistant && strings.ContainsAny(last.Text, "?？")
}

// addToLesson counts a call that succeeded, if the model or its program made it.
func (s *State) addToLesson(c *Call) {
	lesson := &s.kept.Lesson
	if c.Result.Status != event.CallOK || lesson.Text == "" || len(lesson.Tools) == maxLessonTools || slices.Contains(lesson.Tools, c.Tool) {
		return
	}
	for at := c; at.Requested != nil; at = at.Parent {
		if at.Parent == nil || at.Requested.Undoes != nil {
			return
		}
	}
	lesson.Tools = append(lesson.Tools, c.Tool)
}
