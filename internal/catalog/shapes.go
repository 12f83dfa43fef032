package catalog

import (
	"strings"

	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
)

// This file tells a model that can write programs what the tools return.

const (
	// Shapes may cost shapeCredit tokens, and one more for every shapeShare tokens
	// of definitions. The best matches come first, so they are the ones to get one.
	shapeCredit = 120
	shapeShare  = 7
	// listReserve is the credit that other reads leave for a list that may follow.
	listReserve = 60
)

// shapes ends descriptions with the shapes of results, as far as a request can
// afford. What a tool gets depends only on the tools before it, so one that joins
// changes no other, and the provider's cached prefix holds.
type shapes struct {
	// defined and spent are the tokens of the definitions so far, and of their shapes.
	defined, spent int
	// saved is the tokens of what was not explained again.
	saved     int
	told      []toldShape
	explained explained
}

type toldShape struct{ tool, shape string }

// define returns the next tool's definition. A late one joined after a request had gone out.
func (s *shapes) define(e *Entry, late bool) model.Tool {
	definition := e.definition
	definition.Late = late
	s.defined += e.tokens
	if e.sharesArguments {
		var saved int
		definition.Parameters, saved = s.explained.omit(definition.Parameters)
		s.saved += saved
	}
	if e.returns == nil || e.returns() == "" {
		return definition
	}
	text := s.shorten(e.returns())
	line := "\nReturns " + text
	cost := tokens.Estimate(line)
	left := shapeCredit + s.defined/shapeShare - s.spent
	list := shape.IsList(e.returns())
	if !list {
		left -= listReserve
	}
	// A list that the model has searched for must not go without, though it comes last.
	if cost > left && s.spent > 0 && (!late || !list) {
		return definition
	}
	s.spent += cost
	if e.Tool.ReadOnly && text == e.returns() {
		s.told = append(s.told, toldShape{definition.Name, text})
	}
	definition.Description += line
	return definition
}

// tokens estimates the size of the definitions so far.
func (s *shapes) tokens() int { return s.defined + s.spent - s.saved }

// shorten refers to an earlier tool in place of what its shape has said.
func (s *shapes) shorten(text string) string {
	const worthReference = 50 // bytes
	for _, earlier := range s.told {
		switch {
		case min(len(text), len(earlier.shape)) < worthReference:
		case text == earlier.shape:
			return "the same as " + earlier.tool
		case strings.Contains(earlier.shape, "["+text+"]"):
			return "one item as in " + earlier.tool
		case strings.Contains(text, earlier.shape):
			return strings.Replace(text, earlier.shape, "<as "+earlier.tool+">", 1)
		}
	}
	return text
}

// shapeOf returns as much of a tool's shape as a program is likely to need.
func shapeOf(e *Entry) string {
	if e.Own || e.Tool.Returns == nil {
		return ""
	}
	text := e.Tool.Returns()
	switch {
	case !strings.ContainsAny(text, "{["):
		return ""
	case e.Tool.ReadOnly:
		return text
	case e.Tool.Operation == "" && shape.IsList(text): // An MCP server's reads count as writes unless it is trusted.
		return text
	}
	return shape.IDs(text)
}
