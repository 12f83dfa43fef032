package catalog

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// This file withdraws the guesses that have turned out wrong. That costs the
// provider's cached prefix, so it is done only when a tool has just joined the list,
// which moves all the messages anyway. A provider that defers tools keeps its cache
// then, and so keeps the guesses.

const (
	// leastSaving is the tokens that are worth starting a request afresh for.
	leastSaving = 400
	// matchesKept is how near the top a guess must still be, beside the tools that are wanted.
	matchesKept = 10
)

// withdrawAfterSearch takes the searches of the step that has just ended, if they
// found new tools, as news of what the request needs.
func (s *Selector) withdrawAfterSearch(ctx context.Context) {
	history := s.State.History()
	joined := false
	for i := len(history) - 1; i >= 0 && history[i].Role == model.RoleTool; i-- {
		joined = joined || len(history[i].Loads) > 0
	}
	if !joined {
		return
	}
	texts, found := []string{s.State.Kept().Request}, ""
	for i := len(history) - 1; i >= 0 && history[i].Role != model.RoleUser; i-- {
		if history[i].Tool == model.SearchTools {
			found += history[i].Text
		}
		for _, call := range history[i].Calls {
			if query, ok := jsonptr.Get([]byte(call.Arguments), "/query"); ok && call.Name == model.SearchTools {
				texts = append(texts, jsonptr.Text(query))
			}
		}
	}
	s.withdrawGuesses(ctx, texts, func(e *Entry) bool { return strings.Contains(found, strconv.Quote(e.definition.Name)) })
}

// withdrawGuesses withdraws the tools that were never called, are not wanted, and
// no longer rank for what has been asked, which is in texts.
func (s *Selector) withdrawGuesses(ctx context.Context, texts []string, wanted func(*Entry) bool) {
	if s.DefersTools || s.settings.All || s.settings.Eager || s.settings.Chooser != nil {
		return
	}
	var wrong []*Entry
	for o, e := range s.selected {
		if o.Untried && !e.Builtin && !wanted(e) {
			wrong = append(wrong, e)
		}
	}
	if totalTokens(wrong) < leastSaving {
		return
	}
	matches, err := s.index().Search(ctx, s.query(ctx, strings.Join(texts, "\n"), matchesPerMessage))
	matches = slices.DeleteFunc(matches, func(m index.Match) bool { return wanted(s.byName[m.Tool.Name]) })
	wrong = slices.DeleteFunc(wrong, func(e *Entry) bool { return includes(matches[:min(len(matches), matchesKept)], e) })
	if err != nil || totalTokens(wrong) < leastSaving {
		return
	}
	for _, e := range wrong {
		s.withdraw(e.Tool.Name, "it was a guess, and others now fit better")
	}
}

func totalTokens(entries []*Entry) (total int) {
	for _, e := range entries {
		total += e.tokens
	}
	return total
}
