// Package compact replaces the old part of a conversation by a summary, when the
// whole would no longer fit the model's window.
package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
)

// A Writer writes summaries.
type Writer struct {
	Model  model.Model
	Prompt string
	// Ask makes one logged request with a system prompt and one text.
	Ask func(ctx context.Context, m model.Model, req *model.Request) (*model.Reply, error)
}

// Summarise sums up the first cut messages, in as many requests as it takes for
// each to fit the window.
func (w Writer) Summarise(ctx context.Context, s *fold.State, cut, window int) (string, error) {
	window = min(window, cmp.Or(model.InfoOf(w.Model).ContextWindow, window))
	budget, longest := max(window*5/8, 256), min(max(window/10, 100), 4000)
	system := fmt.Sprintf("%s Use at most %d words.", w.Prompt, longest/2)
	summary := ""
	for from, refusals := 0, 0; from < cut; {
		lines, to := []string{summary}, from
		for left := budget - tokens.Estimate(summary); to < cut && (to == from || s.Tokens(to, to+1) <= left); to++ {
			lines = append(lines, clipTokens(fold.Transcript(&s.History()[to]), max(left, 50)))
			left -= s.Tokens(to, to+1)
		}
		reply, err := w.Ask(ctx, w.Model, fold.PlainRequest(event.StageCompact, system, strings.Join(lines, "\n\n")))
		if model.KindOf(err) == model.KindOverflow && refusals < 4 {
			budget, refusals = budget/2, refusals+1
			continue
		}
		if err != nil {
			return "", err
		}
		summary, from = "Summary of the conversation so far:\n"+clipTokens(reply.Text, 2*longest), to
	}
	return summary, nil
}

func clipTokens(text string, limit int) string {
	for n := tokens.Estimate(text); n > limit; n = tokens.Estimate(text) {
		text = clip.Text(text, len(text)*limit/n*9/10)
	}
	return text
}

// Complete adds to a summary what must survive word for word: the active skills,
// the plan, and the request if no message after the cut holds it.
func Complete(summary string, s *fold.State, cut int) string {
	parts, kept := []string{summary}, s.Kept()
	for _, skill := range kept.Skills {
		parts = append(parts, fold.SkillText(skill))
	}
	if kept.Plan != nil {
		parts = append(parts, fold.PlanText(*kept.Plan))
	}
	stillAsked := slices.ContainsFunc(s.History()[cut:], func(m model.Message) bool { return m.Role == model.RoleUser })
	if !stillAsked && !s.NewRequest() && kept.Request != "" {
		parts = append(parts, "The request that you are working on:\n"+kept.Request)
		if kept.Schema != nil {
			parts = append(parts, fold.AnswerInJSON+"\n"+string(kept.Schema))
		}
	}
	return strings.Join(parts, "\n\n")
}
