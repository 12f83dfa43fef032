package catalog

import (
	"context"
	"path"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// A Selector offers and withdraws tools in one session. Each change costs the
// provider's cached prefix, so it makes few.
type Selector struct {
	*Catalog
	State *fold.State
	// Log takes the events, and applies them to State at once.
	Log interface{ Emit(...event.Event) }
	// Narrowed holds, for each agent whose active skills bind this one, the
	// patterns of the tools that they allow.
	Narrowed [][]string
	// Window is the model's, or less once its provider has refused a request.
	Window int
	// Page holds the tools of the person's page.
	Page []*Entry
	// DefersTools says that a tool can join without moving the request's prefix.
	DefersTools bool
	// Lessons, if set, gives the past requests that teach this session's ranking.
	Lessons func(context.Context) []index.Example
}

// Allows reports whether the active skills let the agent use a tool.
func (s *Selector) Allows(e *Entry) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, e.Tool.Name)
		return matched || pattern == e.Tool.Name || pattern == e.Tool.Operation
	}
	forbids := func(allowed []string) bool { return !slices.ContainsFunc(allowed, matches) }
	return e.Own || e.Tool.Display || e.Late || !slices.ContainsFunc(s.Narrowed, forbids)
}

// Select brings the offer up to date, and adds the tools for the text of new
// inputs, which may be empty. Models is needed only if a model chooses.
func (s *Selector) Select(ctx context.Context, text string, models Models) error {
	s.withdrawUnusable()
	if s.whole && len(s.entries)+len(s.settings.Builtins) > 0 {
		s.Initialize()
	}
	if s.whole {
		return nil
	}
	if text == "" {
		s.withdrawAfterSearch(ctx)
		return nil
	}
	if models.Cancel != nil || s.settings.Chooser != nil {
		models.conversation = s.State.RecentTranscript(conversationTokens) + "\n\n"
		if err := s.withdrawByModel(ctx, text, models); err != nil {
			return err
		}
	}
	matches, err := s.rank(ctx, s.query(ctx, text, matchesPerMessage), models)
	if err := s.tolerate(ctx, matches, err); err != nil {
		return err
	}
	matches = s.allowed(matches)
	first := !s.State.Kept().Initialized
	if first || slices.ContainsFunc(matches, func(m index.Match) bool { return !m.Weak && !s.State.IsOffered(m.Tool.Name) }) {
		matches = s.worthOffering(text, matches, first)
	} else { // weak matches alone are not worth a change
		matches = slices.DeleteFunc(matches, func(m index.Match) bool { return m.Weak })
	}
	if slices.ContainsFunc(matches, func(m index.Match) bool { return !s.State.IsOffered(m.Tool.Name) }) {
		// The message may only add to the last one, so that counts too.
		s.withdrawGuesses(ctx, []string{s.State.Kept().Request, text}, func(e *Entry) bool { return includes(matches, e) })
	}
	s.Offer(matches...)
	return nil
}

// Search offers the best tools for a model's query, and returns their names.
func (s *Selector) Search(ctx context.Context, query string) (found []string, err error) {
	matches, err := s.index().Search(ctx, s.query(ctx, query, matchesPerSearch*(1+3*s.searchSteps())))
	if err := s.tolerate(ctx, matches, err); err != nil {
		return nil, err
	}
	matches = s.allowed(matches)
	// A model that searches again for something else has not failed. One that would
	// get the same best match has seen it and wants another, so the list goes on.
	if len(matches) > matchesPerSearch && !s.State.IsOffered(matches[0].Tool.Name) {
		matches = matches[:matchesPerSearch]
	}
	matches = s.withinBudget(matches, budgetsSought)
	s.Offer(matches...)
	for _, m := range matches {
		found = append(found, names.Legal(m.Tool.Name))
	}
	return found, nil
}

// tolerate goes on with the ranking by words when only the embedder has failed.
func (s *Selector) tolerate(ctx context.Context, matches []index.Match, err error) error {
	if err == nil || len(matches) == 0 || ctx.Err() != nil {
		return err
	}
	s.Log.Emit(event.Error{Code: fault.Code(err), Message: "tools were ranked by their words alone: " + err.Error(), Recoverable: true})
	return nil
}

// searchSteps counts the latest steps in a row in which the model only searched.
func (s *Selector) searchSteps() (steps int) {
	searched := false
	for _, m := range slices.Backward(s.State.History()) {
		switch {
		case m.Role == model.RoleTool && m.Tool == model.SearchTools:
			searched = true
		case m.Role != model.RoleAssistant || len(m.Calls) == 0:
			return steps
		case searched:
			steps, searched = steps+1, false
		}
	}
	return steps
}

// query asks for top matches, in the light of the conversation and of past requests.
func (s *Selector) query(ctx context.Context, text string, top int) index.Query {
	kept := s.State.Kept()
	q := index.Query{Text: text, Earlier: kept.Earlier, Called: kept.Called, Top: top}
	if s.Lessons != nil {
		q.Experience = s.learn(s.Lessons(ctx))
	}
	if kept.Request != "" {
		q.Earlier = append(slices.Clip(q.Earlier), kept.Request)
	}
	return q
}

func (s *Selector) allowed(matches []index.Match) []index.Match {
	return slices.DeleteFunc(matches, func(m index.Match) bool { return !s.Allows(s.byName[m.Tool.Name]) })
}

// Initialize logs that tools are offered from now on, read_result among them.
func (s *Selector) Initialize() {
	if s.State.Kept().Initialized {
		return
	}
	first := event.ToolsInitialized{Catalogue: len(s.entries), Whole: s.whole}
	for _, e := range s.builtins {
		if e.Late {
			first.Builtins = append(first.Builtins, e.Tool.Name)
		}
	}
	s.Log.Emit(first)
}

// Offer adds tools to the model's list, making room if need be.
func (s *Selector) Offer(matches ...index.Match) {
	if len(matches) == 0 || s.whole {
		return
	}
	s.Initialize()
	if len(s.State.Calls()) > 0 && !s.State.IsOffered(matches[0].Tool.Name) {
		matches = slices.Concat(matches, s.likelyNext(matches))
	}
	for _, m := range matches {
		if !s.State.IsOffered(m.Tool.Name) {
			digest := s.Get(m.Tool.Name).digest
			s.Log.Emit(event.ToolSelected{Tool: m.Tool.Name, Operation: m.Tool.Operation, Reason: m.Reason, Score: m.Score, Digest: digest})
		}
	}
	s.makeRoom(matches)
}

// likelyNext returns the tools that tend to follow the best of those that the
// model has just asked for. The prefix is changing anyway, and each may save
// another search.
func (s *Selector) likelyNext(found []index.Match) (next []index.Match) {
	left := min(2*s.allowance(s.State.Kept().Request), s.budget())
	for _, e := range s.selected {
		left -= e.tokens
	}
	for _, m := range found {
		left -= s.Get(m.Tool.Name).tokens
	}
	room := s.room() - len(s.State.Offers()) - len(found)
	for _, m := range s.allowed(s.index().Next(found[0].Tool.Name, nextPerSearch)) {
		e := s.Get(m.Tool.Name)
		known := s.State.IsOffered(m.Tool.Name) || includes(found, e)
		if !known && e.Err == nil && e.tokens <= left && len(next) < room {
			next, left = append(next, m), left-e.tokens
		}
	}
	return next
}

// makeRoom withdraws the tools that were used longest ago, but none that is
// wanted now. It frees plenty, so that it is not needed again soon.
func (s *Selector) makeRoom(wanted []index.Match) {
	var spare []fold.Offer
	count, cost := 0, 0
	for o, e := range s.selected {
		if e.Builtin {
			continue
		}
		count, cost = count+1, cost+e.tokens
		if !includes(wanted, e) {
			spare = append(spare, o)
		}
	}
	room, budget := s.room(), budgetsKept*s.budget()
	if !s.settings.All {
		budget = min(budget, s.Window/2)
	}
	if count <= room && cost <= budget {
		return
	}
	slices.SortFunc(spare, func(a, b fold.Offer) int { return a.Used - b.Used })
	for _, o := range spare {
		if count <= room-room/4 && cost <= budget/2 {
			break
		}
		count, cost = count-1, cost-s.byName[o.Name].tokens
		s.withdraw(o.Name, "not used lately, and its room is needed")
	}
}

func (s *Selector) withdraw(name, reason string) {
	s.Log.Emit(event.ToolCancelled{Tool: name, Reason: reason})
}

// withdrawUnusable withdraws the tools that the agent no longer has or may use.
func (s *Selector) withdrawUnusable() {
	for _, o := range slices.Clone(s.State.Offers()) {
		e := s.Get(o.Name)
		switch {
		case e == nil || e.Err != nil:
			s.withdraw(o.Name, "it is no longer in the catalogue")
		case !s.Allows(e):
			s.withdraw(o.Name, "the active skills do not allow it")
		case e.Builtin:
		case s.whole:
			s.withdraw(o.Name, "the whole catalogue is offered instead")
		case e.digest != o.Digest:
			const reason = "its definition has changed"
			s.withdraw(o.Name, reason)
			s.Offer(index.Match{Tool: e.Tool, Reason: reason})
		}
	}
	if len(s.State.Offers()) > s.room() {
		s.makeRoom(nil)
	}
}
