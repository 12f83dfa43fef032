package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// This file joins an agent to its tools: which are offered to the model, and
// which a call may use.

var catalogs catalog.Cache[Agent]

// loadCatalog returns the agent's catalogue. A field that any of the overseers
// leaves to a person is left to one here too.
func (a *Agent) loadCatalog(ctx context.Context, overseers []*Agent) (_ *catalog.Catalog, err error) {
	var tools []*tool.Tool
	if a.Tools != nil {
		tools, err = a.Tools.Tools(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list the tools: %w", err)
	}
	personal, variant := a.Personal, strconv.Itoa(a.window(a.Model)) // a server may tell its window late
	for _, above := range overseers {
		if inner, outer := personal, above.Personal; outer != nil {
			personal = func(t *tool.Tool, f tool.Field) bool { return outer(t, f) || inner != nil && inner(t, f) }
			variant += fmt.Sprintf("%p", above)
		}
	}
	return catalogs.Get(a, variant, tools, func() catalog.Settings {
		s := catalog.Settings{
			Builtins: a.Builtins, Own: a.ownTools(), Helpers: helpers, Helps: helps,
			Personal: personal, Window: a.window(a.Model), MaxTools: model.InfoOf(a.Model).MaxTools, ForPerson: model.InfoOf(a.Model).AsksPerson,
			Budget: a.Selection.Budget, All: a.Selection.All, Eager: a.Selection.Eager,
			Index: a.Selection.Index, Chooser: a.Selection.Model, Group: a.Selection.Group,
		}
		for _, skill := range forModel(a.Skills) {
			s.Skills = append(s.Skills, &tool.Tool{Name: skill.Name, Description: skill.Description})
		}
		return s
	})
}

// defaultTop is the length of a ranking, unless another is asked for.
const defaultTop = 10

// Offer is what an agent would offer its model for a first message.
type Offer struct {
	// Matches is the ranking, best first, whether or not a match is offered.
	Matches []index.Match
	// Tools are the catalogue's tools that are offered, as the model sees them.
	Tools []model.Tool
	// Tokens estimates their size.
	Tokens int
	// Usage is what selecting by model spent, also when it failed.
	Usage event.Usage
}

// Select runs selection alone: it has no session and calls no tool. Top bounds
// the index's ranking, and zero means ten.
func (a *Agent) Select(ctx context.Context, text string, top int) (Offer, error) {
	c, err := a.loadCatalog(ctx, nil)
	if err != nil {
		return Offer{}, err
	}
	var o Offer
	var counting sync.Mutex
	ask := func(ctx context.Context, m model.Model, req *model.Request) (*model.Reply, error) {
		reply, err := model.Complete(ctx, m, req)
		counting.Lock()
		defer counting.Unlock()
		o.Usage = o.Usage.Add(a.Prices.Spent(m, reply, err))
		return reply, err
	}
	o.Matches, o.Tools, o.Tokens, err = c.First(ctx, text, cmp.Or(top, defaultTop), catalog.Models{Ask: ask, SelectPrompt: a.Prompts.filled().Select})
	if err != nil {
		return o, fmt.Errorf("select tools: %w", err)
	}
	return o, nil
}

// Search returns the index's ranking, as [Agent.Select] does if no model selects.
// It costs less, since it works out no offer.
func (a *Agent) Search(ctx context.Context, text string, top int) ([]index.Match, error) {
	c, err := a.loadCatalog(ctx, nil)
	if err != nil {
		return nil, err
	}
	matches, err := c.Matches(ctx, text, cmp.Or(top, defaultTop))
	if err != nil {
		return nil, fmt.Errorf("search the tools: %w", err)
	}
	return matches, nil
}

// selector returns the catalogue as this session may use it now.
func (r *run) selector() *catalog.Selector {
	r.tools = catalog.Selector{
		Catalog: r.catalog, State: r.state, Log: &r.calls, Page: r.pageEntries(), Lessons: r.recallLessons,
		Window: r.window(), DefersTools: model.InfoOf(r.model).DefersTools,
	}
	if r.task != nil {
		r.tools.Narrowed = slices.Clip(r.task.Mandate.Narrowed)
	}
	if own := r.state.Kept().Narrowed; len(own) > 0 && !r.direct {
		r.tools.Narrowed = append(r.tools.Narrowed, own)
	}
	return &r.tools
}

// selectTools offers the skills and tools for the inputs that have arrived. It
// returns their words and the seq of the last, since more may arrive meanwhile.
func (r *run) selectTools(ctx context.Context) (text string, through int64, err error) {
	var asked []string
	payload := false
	for _, e := range r.state.Inbox() {
		through, payload = e.Head().Seq, payload || fold.HasPayload(e)
		if words := fold.Words(e); words != "" {
			asked = append(asked, words)
		}
	}
	if history := r.state.History(); r.scope != nil && (len(history) == 0 || history[len(history)-1].Role != model.RoleTool) {
		// The request joined the history when the handler took it.
		kept := r.state.Kept()
		asked, through, payload = append(asked, kept.Request, r.scope.Instructions), r.scope.Through, payload || kept.Payload
	}
	text = strings.TrimSpace(strings.Join(asked, "\n"))
	r.loadNamedSkills(ctx)
	if payload { // it may be shown shortened, so the model needs read_result
		r.selector().Initialize()
	}
	models := catalog.Models{Ask: r.consult, Cancel: r.agent.Selection.Cancel, SelectPrompt: r.prompts.Select, CancelPrompt: r.prompts.Cancel}
	err = r.selector().Select(ctx, text, models)
	r.selector().OfferPage()
	return text, through, err
}

// find returns the tool that a name means, or nil.
func (r *run) find(name string) *catalog.Entry {
	entry := r.catalog.Find(name)
	if entry != nil && entry.Own && entry.Tool.Name == model.AskPerson && !model.InfoOf(r.model).AsksPerson {
		return nil
	}
	return entry
}

// Tool returns the tool that a call names, and what it takes to run it.
func (r *run) Tool(ctx context.Context, c *fold.Call) calls.Tool {
	if t, ok := r.pageTool(ctx, c); ok {
		return t
	}
	return r.toolFor(ctx, c, c.Tool, c.Parent != nil)
}

// Related returns a tool that is used on behalf of a call.
func (r *run) Related(ctx context.Context, c *fold.Call, name string) calls.Tool {
	return r.toolFor(ctx, c, name, true)
}

// toolFor finds a tool for a call. Inner says that no model or person names it.
func (r *run) toolFor(ctx context.Context, c *fold.Call, name string, inner bool) calls.Tool {
	if r.catalog == nil && c.Job != nil { // only its tool can cancel it
		_ = r.refresh(context.WithoutCancel(ctx)) // without a catalogue, the call's result says that the job goes on
	}
	if r.catalog == nil { // the run was stopped before it began
		return calls.Tool{Refusal: "the run has ended."}
	}
	owner, tools, entry := r.agent, r.catalog, r.find(name)
	if c.Requested != nil && c.Requested.Undoes != nil && c.Requested.Undoes.Agent != owner.Name {
		// A sub-agent's write is reversed with the sub-agent's tools.
		var err error
		owner, err = findAgent(c.Requested.Undoes.Agent, r.first)
		if err == nil {
			tools, err = owner.loadCatalog(ctx, append(r.overseers(), r.agent))
		}
		if err != nil {
			return calls.Tool{Refusal: err.Error()}
		}
		entry = tools.Find(name)
	}
	if entry == nil {
		return calls.Tool{Refusal: tools.Missing(name), Missing: !tools.Denies(name)}
	}
	t := calls.Tool{Tool: entry.Tool, Form: entry.Form, Alone: entry.Late || entry.Tool.Script != nil}
	if entry.Own {
		t.Own, t.Await = r.own(entry.Tool.Name)
	} else {
		t.Verdict, t.Views = r.verdict(ctx, owner, entry)
	}
	if t.Script != nil {
		t.Own, t.Await = r.calls.ScriptResult, r.calls.AwaitScript
	}
	switch {
	case entry.Err != nil:
		t.Refusal = "this tool cannot be used: " + entry.Err.Error()
	case t.Verdict == tool.Refused:
		t.Refusal = "this agent may not use " + name + " now."
	case inner && entry.Own && !strings.HasSuffix(t.Name, calls.WaitName):
		t.Refusal = "a program cannot call " + name + "."
	}
	return t
}

// verdict is the strictest that a tool's owner, any agent above it, or an active skill
// gives. The views are the tool as each of those agents has it, for judging a call.
func (r *run) verdict(ctx context.Context, owner *Agent, entry *catalog.Entry) (verdict tool.Verdict, views []calls.View) {
	if !r.selector().Allows(entry) {
		return tool.Refused, nil
	}
	views = []calls.View{{Tool: entry.Tool, Autonomy: owner.Approval.Autonomy}}
	overseers := r.overseers()
	if owner != r.agent {
		overseers = append(overseers, r.agent)
	}
	for _, above := range overseers {
		theirs, err := above.loadCatalog(ctx, nil)
		if err != nil || theirs.Denies(entry.Tool.Name) {
			return tool.Refused, nil
		}
		views = append(views, calls.View{Tool: entry.Tool, Autonomy: above.Approval.Autonomy})
		if same := theirs.Get(entry.Tool.Name); same != nil {
			views = append(views, calls.View{Tool: same.Tool, Autonomy: above.Approval.Autonomy})
		}
	}
	for _, view := range views {
		verdict = max(verdict, tool.Decide(view.Tool, view.Autonomy))
	}
	return verdict, views
}

// Using offers a tool that the model has called without having been offered it.
func (r *run) Using(t calls.Tool) {
	if !t.ForPage && !r.catalog.Get(t.Name).Builtin && !r.state.IsOffered(t.Name) {
		r.selector().Offer(index.Match{Tool: t.Tool, Reason: "the model called it by name"})
	}
}
