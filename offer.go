package errand

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// Sizes in tokens, and counts of tools.
const (
	defaultToolBudget = 6000
	matchesPerMessage = 24
	matchesPerSearch  = 5
	nextPerSearch     = 4
	// A weak match needs this share of the best one's score.
	leastShare = 0.35
	defaultTop = 10
	// Old tools are withdrawn once all together cost this many budgets.
	budgetsKept     = 2
	defaultMaxTools = 128
	// descriptionBytes is how much of an operation's description is kept.
	descriptionBytes = 220
)

func (a *Agent) toolBudget() int {
	if a.Selection.All {
		return math.MaxInt / (2 * budgetsKept)
	}
	return min(cmp.Or(a.Selection.Budget, defaultToolBudget), a.window()/3)
}

// room is how many tools of the catalogue one request can hold.
func (c *catalog) room(a *Agent) int {
	limit := model.InfoOf(a.Model).MaxTools
	if limit == 0 && a.Selection.All {
		return math.MaxInt
	}
	// ask_person is never offered, and search_tools only beside a part of the catalogue.
	return max(1, cmp.Or(limit, defaultMaxTools)-len(c.builtins)+1)
}

func (c *catalog) fitsWhole(a *Agent) bool {
	if len(c.items) > c.room(a) || a.Selection.Model != nil && len(c.items) > 0 {
		return false
	}
	left := a.toolBudget()
	for _, it := range c.items {
		if left -= it.prepare(a).tokens; left < 0 {
			return false
		}
	}
	return true
}

// describeTool is a tool's description as the model sees it.
func describeTool(it *item) string {
	text := it.tool.Description
	if !it.standing && it.tool.Operation != "" {
		// The line after the operation is its summary, a sentence without a full stop.
		rest := strings.TrimSpace(strings.TrimPrefix(text, it.tool.Operation))
		if summary, more, _ := strings.Cut(rest, "\n"); startsUpper(strings.TrimSpace(more)) {
			rest = summary + "\n\n" + more
		}
		text = strings.TrimSpace(it.tool.Operation + " " + brief.Join(brief.Sentences(rest), descriptionBytes))
	}
	if fields := it.form.Personal(); len(fields) > 0 {
		text += "\nThe user is asked for: " + strings.Join(fields, ", ")
	}
	return text
}

func startsUpper(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsUpper(first)
}

// A standing is the tools that every request begins with.
type standing struct {
	tools  []model.Tool
	digest uint64
	tokens int
	// latest is the last request's tools, which the next is likely to have too.
	latest atomic.Pointer[[]model.Tool]
}

// standing is the same for all of an agent's sessions, unless skills narrow it.
func (r *run) standing() *standing {
	known := r.catalog.standing.Load()
	if known != nil && !r.narrowed() {
		return known
	}
	c, s := r.catalog, new(standing)
	add := func(it *item) {
		if it.prepare(r.agent).err == nil {
			s.tools, s.tokens = append(s.tools, it.shown), s.tokens+it.tokens
		}
	}
	if c.whole {
		for _, it := range c.items {
			if r.skillsAllow(it) {
				add(it)
			}
		}
	}
	for _, it := range c.builtins {
		switch it.tool.Name {
		case model.AskPerson, readResultName:
		case model.SearchTools:
			if !c.whole {
				add(it)
			}
		default:
			add(it)
		}
	}
	d := xxhash.New()
	hashTools(d, s.tools)
	if s.digest = d.Sum64(); !r.narrowed() {
		c.standing.Store(s)
	}
	return s
}

// offeredTools are the standing tools, then the selected ones in the order in
// which they joined, so that a new one never moves another.
func (r *run) offeredTools() []model.Tool {
	s, selected := r.standing(), make([]model.Tool, 0, 4)
	for o, it := range r.selected {
		selected = append(selected, it.shown)
		selected[len(selected)-1].Late = o.late
	}
	same := func(a, b model.Tool) bool { return a.Name == b.Name && a.Late == b.Late }
	if latest := s.latest.Load(); latest != nil && slices.EqualFunc((*latest)[len(s.tools):], selected, same) {
		return *latest
	}
	tools := slices.Clip(slices.Concat(s.tools, selected))
	s.latest.Store(&tools)
	return tools
}

// selected yields the offers that the catalogue can still make good.
func (r *run) selected(yield func(offer, *item) bool) {
	for _, o := range r.Offered {
		if it := r.catalog.byName[o.Name]; it != nil && it.prepare(r.agent).err == nil && (it.standing || !r.catalog.whole) && !yield(o, it) {
			return
		}
	}
}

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

// worthOffering keeps the matches for a message that are worth their tokens
// before the model has asked for any.
func (a *Agent) worthOffering(c *catalog, text string, matches []index.Match, first bool) []index.Match {
	eager := first && (a.Selection.Eager || a.Selection.All)
	if eager {
		for _, it := range c.items[:min(len(c.items), c.room(a))] {
			if !slices.ContainsFunc(matches, func(m index.Match) bool { return m.Tool == it.tool }) {
				matches = append(matches, index.Match{Tool: it.tool, Reason: "offered from the start"})
			}
		}
	}
	switch {
	case a.Selection.Model != nil:
		return matches[:min(len(matches), c.room(a))]
	case eager:
		return a.withinBudget(c, matches)
	case !slices.ContainsFunc(matches, func(m index.Match) bool { return !m.Weak }):
		return nil // small talk, or words that the catalogue does not know
	}
	// A weak match costs its definition, and a missing tool a whole round trip. So
	// weak ones are offered too, as far as a request of this size warrants.
	spent, allowed, least := 0, c.allowance(text), matches[0].Score*leastShare/c.crowding()
	return slices.DeleteFunc(a.withinBudget(c, matches), func(m index.Match) bool {
		spent += c.byName[m.Tool.Name].tokens
		return m.Weak && (spent > allowed || m.Score < least)
	})
}

// crowding is 1 for a catalogue of usual size, and more for a larger one, where
// look-alikes push the right tool down the ranking.
func (c *catalog) crowding() float64 {
	const usual = 250
	return math.Sqrt(max(float64(len(c.items))/usual, 1))
}

// allowance is the tokens of tools that a request warrants: the more words it
// has, the more things it asks for.
func (c *catalog) allowance(text string) int {
	const base, perWord, most = 450, 250, 3500
	return min(int(c.crowding()*float64(base+perWord*len(words.Terms(clip.Text(text, 1000))))), most)
}

// withinBudget keeps the best matches that fit, and always the very best.
func (a *Agent) withinBudget(c *catalog, matches []index.Match) []index.Match {
	var kept []index.Match
	left := a.toolBudget()
	for _, m := range matches {
		it := c.byName[m.Tool.Name].prepare(a)
		if it.err == nil && len(kept) < c.room(a) && (it.tokens <= left || len(kept) == 0) {
			kept, left = append(kept, m), left-it.tokens
		}
	}
	return kept
}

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
