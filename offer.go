package errand

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// selectTools offers the tools for the inputs that have arrived. It returns the
// seq of the last of those, since more may arrive meanwhile.
func (r *run) selectTools(ctx context.Context) (through int64, err error) {
	var asked []string
	for _, e := range r.inbox {
		through = e.Head().Seq
		if text := wordsOf(e); text != "" {
			asked = append(asked, text)
		}
	}
	payload := slices.ContainsFunc(r.inbox, hasPayload)
	if last := len(r.history) - 1; r.within != nil && (last < 0 || r.history[last].Role != model.RoleTool) {
		// The request joined the history when the handler took it.
		asked, through, payload = append(asked, r.Request, r.within.Instructions), r.within.Through, payload || r.Payload
	}
	text := strings.TrimSpace(strings.Join(asked, "\n"))
	if err := r.offerSkills(ctx, text); err != nil {
		return 0, err
	}
	r.cancelUnusable()
	if c := r.catalog; c.whole && len(c.items)+len(r.agent.Builtins) > 0 || payload {
		r.initialize()
	}
	if r.catalog.whole || text == "" {
		return through, nil
	}
	if err := r.cancelByModel(ctx, text); err != nil {
		return 0, err
	}
	matches, err := r.agent.match(ctx, r.catalog, r.query(text, matchesPerMessage), r.consult, r.conversation)
	if err = r.tolerate(ctx, matches, err); err != nil {
		return 0, err
	}
	matches = r.allowedMatches(matches)
	// A change of tools costs the cached prefix, which weak matches are not worth.
	if !r.Initialized || slices.ContainsFunc(matches, func(m index.Match) bool { return !m.Weak && !r.isOffered(m.Tool.Name) }) {
		matches = r.agent.worthOffering(r.catalog, text, matches, !r.Initialized)
	} else {
		matches = slices.DeleteFunc(matches, isWeak)
	}
	r.offerMatches(matches)
	return through, nil
}

// tolerate goes on with the ranking by words when only the embedder has failed.
func (r *run) tolerate(ctx context.Context, matches []index.Match, err error) error {
	if err == nil || len(matches) == 0 || ctx.Err() != nil {
		return err
	}
	r.warn(codeOf(err), "tools were ranked by their words alone: "+err.Error(), "")
	return nil
}

// hasPayload reports whether an input may be shown shortened, so that the model
// needs read_result.
func hasPayload(e event.Event) bool {
	_, spoken := originOf(e)
	return !spoken && wordsOf(e) != ""
}

// query asks for top matches, and more for each search that has just failed to
// find what the model wants.
func (r *run) query(text string, top int) index.Query {
	q := index.Query{Text: text, Earlier: r.Earlier, Called: r.Called, Top: top}
	for _, m := range slices.Backward(r.history) {
		if m.Role == model.RoleTool && m.Tool == model.SearchTools {
			q.Top += 3 * matchesPerSearch
		} else if m.Role != model.RoleAssistant || len(m.Calls) == 0 {
			break
		}
	}
	if r.Request != "" {
		q.Earlier = append(slices.Clip(q.Earlier), r.Request)
	}
	return q
}

func (r *run) allowedMatches(matches []index.Match) []index.Match {
	return slices.DeleteFunc(matches, func(m index.Match) bool { return !r.skillsAllow(r.catalog.byName[m.Tool.Name]) })
}

func isWeak(m index.Match) bool { return m.Weak }

func (r *run) initialize() {
	if !r.Initialized {
		r.emit(event.ToolsInitialized{Catalogue: len(r.catalog.items), Whole: r.catalog.whole})
	}
}

// offerMatches adds tools to the model's list, making room if need be.
func (r *run) offerMatches(matches []index.Match) {
	if len(matches) == 0 || r.catalog.whole {
		return
	}
	r.initialize()
	if len(r.calls) > 0 && !r.isOffered(matches[0].Tool.Name) {
		matches = slices.Concat(matches, r.likelyNext(matches))
	}
	for _, m := range matches {
		if !r.isOffered(m.Tool.Name) {
			r.emit(event.ToolSelected{Tool: m.Tool.Name, Operation: m.Tool.Operation, Reason: m.Reason, Score: m.Score, Digest: r.catalog.byName[m.Tool.Name].prepare(r.agent).digest})
		}
	}
	r.makeRoom(matches)
}

// likelyNext returns the tools that tend to follow the best of those that the
// model has just asked for. The prefix is changing anyway, and each may save
// another search.
func (r *run) likelyNext(found []index.Match) (next []index.Match) {
	count, left := len(r.Offered)+len(found), min(2*r.catalog.allowance(r.Request), r.agent.toolBudget())
	for _, o := range r.Offered {
		if it := r.catalog.byName[o.Name]; it != nil {
			left -= it.prepare(r.agent).tokens
		}
	}
	for _, m := range found {
		left -= r.catalog.byName[m.Tool.Name].prepare(r.agent).tokens
	}
	for _, m := range r.allowedMatches(r.catalog.index().Next(found[0].Tool.Name, nextPerSearch)) {
		known := r.isOffered(m.Tool.Name) || slices.ContainsFunc(found, func(f index.Match) bool { return f.Tool == m.Tool })
		if it := r.catalog.byName[m.Tool.Name].prepare(r.agent); !known && it.err == nil && it.tokens <= left && count < r.catalog.room(r.agent) {
			next, left, count = append(next, m), left-it.tokens, count+1
		}
	}
	return next
}

// makeRoom withdraws the tools that were used longest ago, but none that is
// wanted now. Each withdrawal costs the cached prefix, so it frees plenty.
func (r *run) makeRoom(wanted []index.Match) {
	var old []offer
	count, cost := 0, 0
	for _, o := range r.Offered {
		if it := r.catalog.byName[o.Name]; it != nil && !it.standing {
			count, cost = count+1, cost+it.prepare(r.agent).tokens
			if !slices.ContainsFunc(wanted, func(m index.Match) bool { return m.Tool == it.tool }) {
				old = append(old, o)
			}
		}
	}
	room, budget := r.catalog.room(r.agent), budgetsKept*r.agent.toolBudget()
	if !r.agent.Selection.All {
		budget = min(budget, r.window()/2)
	}
	if count <= room && cost <= budget {
		return
	}
	slices.SortFunc(old, func(a, b offer) int { return a.Used - b.Used })
	for _, o := range old {
		if count <= room-room/4 && cost <= budget/2 {
			break
		}
		count, cost = count-1, cost-r.catalog.byName[o.Name].tokens
		r.emit(event.ToolCancelled{Tool: o.Name, Reason: "not used lately, and its room is needed"})
	}
}

// cancelUnusable withdraws the tools that the agent no longer has or may use.
func (r *run) cancelUnusable() {
	for _, o := range slices.Clone(r.Offered) {
		switch it := r.catalog.byName[o.Name]; {
		case it == nil || it.prepare(r.agent).err != nil:
			r.emit(event.ToolCancelled{Tool: o.Name, Reason: "it is no longer in the catalogue"})
		case !r.skillsAllow(it):
			r.emit(event.ToolCancelled{Tool: o.Name, Reason: "the active skills do not allow it"})
		case !r.catalog.whole && !it.standing && it.digest != o.Digest:
			const reason = "its definition has changed"
			r.emit(event.ToolCancelled{Tool: o.Name, Reason: reason})
			r.offerMatches([]index.Match{{Tool: it.tool, Reason: reason}})
		case r.catalog.whole && !it.standing:
			r.emit(event.ToolCancelled{Tool: o.Name, Reason: "the whole catalogue is offered instead"})
		}
	}
	if len(r.Offered) > r.catalog.room(r.agent)+1 {
		r.makeRoom(nil)
	}
}
