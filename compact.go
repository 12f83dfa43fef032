package errand

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
)

const defaultWindow = 128_000

func (a *Agent) window() int {
	return cmp.Or(a.Compaction.Window, model.InfoOf(a.Model).ContextWindow, defaultWindow)
}

// window is the agent's, or less once the provider has refused a request.
func (r *run) window() int { return min(r.agent.window(), cmp.Or(r.Refused, math.MaxInt)) }

// size estimates the next request in tokens, from the provider's count of the
// last one where that is larger.
func (r *run) size() int {
	waiting := 0
	for _, e := range r.inbox {
		waiting += messageTokens(new(inputMessage(e)))
	}
	n := len(r.history)
	return waiting + max(r.prefixTokens()+r.tokensOf(0, n), r.reported+r.tokensOf(min(r.measured, n), n))
}

func (r *run) prefixTokens() int {
	total := tokens.Estimate(r.system) + r.standing().tokens
	for _, it := range r.selected {
		total += it.tokens
	}
	return total
}

// keepWithinWindow compacts once the request would leave too little for the reply.
func (r *run) keepWithinWindow(ctx context.Context) error {
	limit := r.window() * 3 / 4
	if r.mostTokens() < limit || r.size() < limit {
		return nil
	}
	_, err := r.compact(ctx, false)
	return err
}

// mostTokens is a bound on size that is cheaper to find.
func (r *run) mostTokens() int {
	most := r.reported + r.prefixTokens()
	for i := range r.history[min(r.measured, len(r.history)):] {
		m := &r.history[r.measured+i]
		r.entries[r.measured+i].measure(m)
		if most += r.entries[r.measured+i].bytes; len(m.Files) > 0 {
			return math.MaxInt
		}
	}
	for _, e := range r.inbox {
		text, ok := e.(event.Text)
		if !ok {
			return math.MaxInt
		}
		most += len(text.Text) + len(text.Schema)
	}
	return most
}

// compact replaces old history by a summary, and reports whether there was any
// to replace. Refused says that the provider has just refused the request as
// too large, which makes its size the window from now on.
func (r *run) compact(ctx context.Context, refused bool) (bool, error) {
	if err := r.refold(); err != nil {
		return false, err
	}
	before, window := r.size(), r.window()
	if refused {
		window = min(window, before)
	}
	cut, keep := r.chooseCut(window / 4)
	if cut == 0 || !refused && r.tokensOf(0, cut) < window/8 || cut == 1 && r.entries[0].summary {
		return false, nil
	}
	summary, err := r.summarise(ctx, cut, window)
	if err != nil {
		return false, fmt.Errorf("compact the history: %w", err)
	}
	r.sync()
	summary = r.withStanding(summary, cut)
	if r.Files, err = r.turn.storeShelf(ctx); err != nil {
		return false, err
	}
	if refused && !r.holdsFiles() { // a file's size in tokens is only a guess
		r.Refused = max(window, leastWindow)
	}
	stored, err := json.Marshal(r.carried)
	if err != nil {
		return false, err
	}
	r.turn.Emit(event.Compacted{
		Summary: summary, Keep: keep, State: stored,
		Before: before, After: before - r.tokensOf(0, cut) + tokens.Estimate(summary),
	})
	if r.within == nil { // another handler may still need the old events
		r.turn.Rebase(keep - 1)
	}
	return true, r.refold()
}

// leastWindow keeps one odd refusal from making a session compact at every step.
const leastWindow = 2048

// refold reads the log again once all of it has its seqs.
func (r *run) refold() error {
	err := r.turn.Commit()
	r.state = state{}
	r.sync()
	return err
}

// chooseCut returns how many messages to drop so that about budget tokens stay,
// and the seq from which the log still gives the rest. A cut never parts a call
// from its results, and never drops a message that awaits its reply.
func (s *state) chooseCut(budget int) (cut int, keep int64) {
	n := len(s.history)
	lowest := make([]int64, n+1) // the lowest seq that stays after a cut at i
	lowest[n] = s.lastSeq + 1
	if len(s.inbox) > 0 {
		lowest[n] = s.inbox[0].Head().Seq
	}
	for i := n - 1; i >= 0; i-- {
		lowest[i] = min(lowest[i+1], s.entries[i].seq)
	}
	highest, left := int64(0), s.tokensOf(0, n)
	for i := 1; i <= n; i++ {
		highest, left = max(highest, s.entries[i-1].seq), left-s.tokensOf(i-1, i)
		if highest >= lowest[i] || i == n && s.history[n-1].Role == model.RoleUser && len(s.inbox) == 0 {
			continue
		}
		if cut, keep = i, lowest[i]; left <= budget && !s.entries[i-1].summary {
			break
		}
	}
	return cut, keep
}

// summarise sums up the first messages, in as many requests as it takes for
// each to fit the window.
func (r *run) summarise(ctx context.Context, cut, window int) (string, error) {
	m := firstModel(r.agent.Compaction.Model, r.agent.Model)
	window = min(window, cmp.Or(model.InfoOf(m).ContextWindow, window))
	budget, longest := max(window*5/8, 256), min(max(window/10, 100), 4000)
	system := fmt.Sprintf("%s Use at most %d words.", r.prompts.Compact, longest/2)
	summary := ""
	for from, refusals := 0, 0; from < cut; {
		lines, to := []string{summary}, from
		for left := budget - tokens.Estimate(summary); to < cut && (to == from || r.tokensOf(to, to+1) <= left); to++ {
			lines, left = append(lines, clipTokens(transcript(&r.history[to]), max(left, 50))), left-r.tokensOf(to, to+1)
		}
		reply, err := r.consult(ctx, m, plainRequest(event.StageCompact, system, strings.TrimSpace(strings.Join(lines, "\n\n"))))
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

// withStanding adds to a summary what must survive word for word.
func (s *state) withStanding(summary string, cut int) string {
	parts := []string{summary}
	for _, skill := range s.Skills {
		parts = append(parts, skillText(skill))
	}
	if p := s.Plan; p != nil {
		parts = append(parts, planText(*p))
	}
	stillAsked := slices.ContainsFunc(s.history[cut:], func(m model.Message) bool { return m.Role == model.RoleUser })
	if !stillAsked && !s.newRequest() && s.Request != "" {
		parts = append(parts, "The request that you are working on:\n"+s.Request)
		if s.Schema != nil {
			parts = append(parts, answerInJSON+"\n"+string(s.Schema))
		}
	}
	return strings.Join(parts, "\n\n")
}
