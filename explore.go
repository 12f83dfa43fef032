package errand

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// Exploration asks what an agent's first request would hold. See [Runtime.Explore].
type Exploration struct {
	Agent *Agent
	// Above lists the agents that delegate or hand over to it, outermost first. Their policy binds it.
	Above []*Agent
	// Instructions are those of a handler's [Scope], if the agent works for one.
	Instructions string
	Caller       Caller
	// Text is the message, and Top bounds its ranking. Zero means ten.
	Text string
	Top  int
}

// Explored is what a model would be given.
type Explored struct {
	Matches []ExploredTool
	// Tools is the request's whole list, errand's own tools included, and Tokens estimates its size.
	Tools  []model.Tool
	Tokens int
}

// ExploredTool is a tool in the ranking.
type ExploredTool struct {
	index.Match
	Offered bool
	// Verdict is what a call would need. Conditional says that rules which look at the
	// call itself, or name approvers, may decide otherwise.
	Verdict     tool.Verdict
	Conditional bool
}

// Explore takes a new session's first steps, up to the choice of tools, in a session
// that is never stored. It calls no tool and no interceptor, and no model but one
// that selects, which counts toward the caller's budget.
func (rt *Runtime) Explore(ctx context.Context, x Exploration) (Explored, error) {
	if x.Agent.Selection.Model != nil {
		if _, err := rt.CheckBudget(ctx, x.Caller.ID); err != nil {
			return Explored{}, err
		}
	}
	e := &explorer{Exploration: x, real: rt}
	scratch := New(e, Config{Logger: rt.config.Logger, Callers: rt.config.Callers})
	scratch.lessons.Store = rt.store // it reads them, and teaches none
	defer scratch.Close(context.WithoutCancel(ctx))
	if _, err := scratch.Session("explorer").As(x.Caller).Ask(ctx, x.Text); err != nil {
		return Explored{}, err
	}
	return e.found, nil
}

// An explorer is the handler of [Runtime.Explore].
type explorer struct {
	Exploration
	real  *Runtime
	found Explored
}

func (e *explorer) Handle(ctx context.Context, t *Turn) (Rest, error) {
	var scope *Scope
	if e.Instructions != "" {
		scope = &Scope{Through: t.Info().Seq, Instructions: e.Instructions}
	}
	r := newRun(t, e.Agent, scope, nil)
	r.above = e.Above
	defer e.charge(ctx, t)
	return r.work(ctx, func(r *run, ctx context.Context) (Rest, error) { return Rest{}, e.explore(ctx, r) })
}

func (e *explorer) explore(ctx context.Context, r *run) error {
	if err := r.refresh(ctx); err != nil {
		return err
	}
	text, _, err := r.selectTools(ctx)
	if err != nil {
		return err
	}
	tools := r.selector()
	e.found = Explored{Tools: tools.Definitions(), Tokens: tools.Tokens()}
	matches, err := tools.Ranking(ctx, text, cmp.Or(e.Top, defaultTop), r.selected())
	for _, m := range matches {
		found := ExploredTool{Match: m}
		found.Offered = slices.ContainsFunc(e.found.Tools, func(t model.Tool) bool { return t.Name == names.Legal(m.Tool.Name) })
		verdict, views := r.verdict(ctx, r.agent, r.catalog.Get(m.Tool.Name))
		if verdict == tool.Refused || r.calls.AutoApprover == "" {
			found.Verdict = verdict
		}
		for _, view := range views {
			found.Conditional = found.Conditional || view.Tool.Conditional()
		}
		e.found.Matches = append(e.found.Matches, found)
	}
	return err
}

// selected returns the tools that have been selected, each with the reason.
func (r *run) selected() (matches []index.Match) {
	r.turn.Each(0, func(e event.Event) {
		if e, ok := e.(event.ToolSelected); ok {
			matches = append(matches, index.Match{Tool: r.catalog.Get(e.Tool).Tool, Score: e.Score, Reason: e.Reason})
		}
	})
	return matches
}

// charge counts what selecting by model has spent toward the real budget.
func (e *explorer) charge(ctx context.Context, t *Turn) {
	var spent Spending
	t.Each(0, spent.Add)
	e.real.charge(ctx, t.info.Owner, spent.Usage)
}
