package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/same"
)

// Policy is what an operator says about a catalogue. The zero value changes nothing.
type Policy struct {
	// Include, unless empty, keeps only the tools that one of its selectors picks.
	Include []Selector `json:"include,omitzero"`
	// Exclude drops tools, even included ones.
	Exclude []Selector `json:"exclude,omitzero"`
	// Rules apply in order. A later one overrides an earlier, but nothing
	// overrides a denial.
	Rules []Rule `json:"rules,omitzero"`
}

// Rule changes the tools that it matches.
type Rule struct {
	Match Selector `json:"match,omitzero"`
	// For, if set, keeps the rule to some callers. It is asked whenever tools are
	// listed, so a tool that it denies is not offered to them.
	For func(Caller) (bool, error) `json:"-"`
	// When, if set, keeps the rule's Permission and Approvers to some calls. It is
	// asked when a call is proposed, and again just before it is sent.
	//
	// If either function fails, the rule applies, except for what it would allow.
	When func(Attempt) (bool, error) `json:"-"`

	// ReadOnly, Idempotent and Risk are settled by all rules first, so a rule
	// that grants a permission by risk sees each tool's final risk.
	ReadOnly   *bool      `json:"read_only,omitzero"`
	Idempotent *bool      `json:"idempotent,omitzero"`
	Risk       event.Risk `json:"risk,omitzero"`

	Permission Permission `json:"permission,omitzero"`
	// Approvers are roles. A call runs only once somebody who holds one, and is not
	// the session's owner, has approved it. No later rule overrides that.
	Approvers []string `json:"approvers,omitzero"`
	// Fixed sets arguments, by dotted name, that the model neither sees nor can
	// change. A tool without such an argument is left alone. Text in a value may
	// name the caller's claims, as in "${caller.tenant}".
	Fixed map[string]jsontext.Value `json:"fixed,omitzero"`
	// Redact names fields whose values are masked in results and errors, at any
	// depth and inside text. "card.number" asks for a certain parent.
	Redact Patterns `json:"redact,omitzero"`

	// Before and Undo say what a tool cannot work out by itself: which read gives
	// a write's old values, and which call reverses it.
	Before *Before `json:"before,omitzero"`
	Undo   *Undo   `json:"undo,omitzero"`
	// NoUndo says why a write must not be offered for undo, as in "it sends an email".
	NoUndo string `json:"no_undo,omitzero"`

	// Paging says how a program gets every page of a list.
	Paging *Paging `json:"paging,omitzero"`

	// These are set once the rule is known to be for a caller. OnlyRaises keeps
	// Risk from lowering a tool's.
	condition  *condition
	onlyRaises bool
}

// Check reports the values in p that cannot be right.
func (p Policy) Check() error {
	var errs []error
	note := func(place string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("policy %s: %w", place, err))
		}
	}
	for place, s := range p.selectors {
		note(place, s.validate())
	}
	for i, r := range p.Rules {
		note(fmt.Sprint("rule ", i+1), r.validate())
	}
	return errors.Join(errs...)
}

func (r Rule) validate() error {
	if r.Risk != "" && !slices.Contains(risks, r.Risk) {
		return fmt.Errorf("the risk %q is not one of %v", r.Risk, risks)
	}
	if !slices.Contains([]Permission{"", Allow, Ask, Deny}, r.Permission) {
		return fmt.Errorf("the permission %q is not allow, ask or deny", r.Permission)
	}
	for name, v := range r.Fixed {
		if !v.IsValid() {
			return fmt.Errorf("the fixed value of %q is not JSON", name)
		}
		if err := claims.Check(string(v)); err != nil {
			return fmt.Errorf("the fixed value of %q: %w", name, err)
		}
	}
	if slices.Contains(r.Redact, "") {
		return errors.New("a field to redact has no name")
	}
	if r.Permission == "" && r.Approvers == nil && !r.reshapes() {
		return errors.New("it changes nothing")
	}
	return errors.Join(r.validateConditions(), r.validateChange(), r.Paging.validate())
}

// selectors yields every selector in p with its place.
func (p Policy) selectors(yield func(string, Selector) bool) {
	var rules []Selector
	for _, r := range p.Rules {
		rules = append(rules, r.Match)
	}
	for section, list := range [][]Selector{p.Include, p.Exclude, rules} {
		for i, s := range list {
			if !yield(fmt.Sprint([]string{"include", "exclude", "rule"}[section], " ", i+1), s) {
				return
			}
		}
	}
}

// Apply returns source as p would have it. If p is not valid, the result gives
// that error in place of tools. A denied tool stays in the list and refuses to run.
func (p Policy) Apply(source Source) Source {
	return &applied{policy: p, source: source}
}

// applied is a source under a policy. It keeps the tools of each kind of caller.
type applied struct {
	policy Policy
	source Source
	latest recent.Cache[audience, []*Tool]
}

// An audience is the callers who get the same tools, and whom the same rules fit.
type audience struct {
	tools []*Tool
	fits  []fit
}

func (a audience) equal(b audience) bool {
	return slices.Equal(a.fits, b.fits) && same.Items(a.tools, b.tools)
}

func (a *applied) Tools(ctx context.Context) ([]*Tool, error) {
	tools, err := a.source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	key := audience{tools, a.policy.fitsFor(CallerOf(ctx))}
	return a.latest.Get(key, audience.equal, func() ([]*Tool, error) {
		if err := a.policy.Check(); err != nil {
			return nil, err
		}
		return a.policy.fitted(key.fits).governAll(tools), nil
	})
}

func (p Policy) governAll(originals []*Tool) (tools []*Tool) {
	all := make(governed, len(originals))
	for _, t := range originals {
		t = p.classify(t)
		picks := func(s Selector) bool { return s.Matches(t) }
		surelyPicks := func(s Selector) bool { return s.Matches(t) && s.names(t) }
		outcome := treatment{withheld: true}
		if (len(p.Include) == 0 || slices.ContainsFunc(p.Include, surelyPicks)) && !slices.ContainsFunc(p.Exclude, picks) {
			outcome = p.govern(t, all)
			tools = append(tools, t)
		}
		all[t.Name], all[cmp.Or(t.ID, t.Name)] = outcome, outcome
	}
	return tools
}

// classify returns a copy of original that says how much harm it can do.
func (p Policy) classify(original *Tool) *Tool {
	t := *original
	var risk event.Risk
	var idempotent *bool
	for _, r := range p.Rules {
		if !r.Match.Matches(&t) {
			continue
		}
		r = r.toward(&t)
		if r.ReadOnly != nil && *r.ReadOnly != t.ReadOnly {
			// The source judged the risk, and what a repeat would do, on the other assumption.
			t.ReadOnly, t.Risk, t.Idempotent = *r.ReadOnly, "", false
		}
		idempotent = cmp.Or(r.Idempotent, idempotent)
		if idempotent != nil {
			t.Idempotent = *idempotent
		}
		if !r.onlyRaises || slices.Index(risks, r.Risk) > slices.Index(risks, t.RiskClass()) {
			risk = cmp.Or(r.Risk, risk)
		}
		t.Risk = cmp.Or(risk, t.Risk)
	}
	return &t
}

// govern applies the rest of the rules to the policy's own copy of a tool.
func (p Policy) govern(t *Tool, all governed) (outcome treatment) {
	fixed := map[string]jsontext.Value{}
	var hidden Patterns
	var change Rule
	for _, r := range p.Rules {
		if !r.Match.Matches(t) {
			continue
		}
		r.toward(t).permit(t)
		maps.Copy(fixed, r.Fixed)
		hidden = append(hidden, r.Redact...)
		t.Paging = cmp.Or(r.Paging, t.Paging)
		change.Before = cmp.Or(r.Before, change.Before)
		if r.Undo != nil || r.NoUndo != "" {
			change.Undo, change.NoUndo = r.Undo, r.NoUndo
		}
	}
	if change.Before != nil || change.Undo != nil || change.NoUndo != "" {
		overrideChange(t, change)
	}
	run := t.Run
	t.Run = func(ctx context.Context, call Call) (Result, error) {
		call.Tool = cmp.Or(call.Tool, t) // A source learns from it whether it may repeat the call.
		return run(ctx, call)
	}
	if len(fixed) > 0 {
		outcome.fixing = fixArguments(t, fixed)
	}
	if len(hidden) > 0 {
		redactTool(t, hidden)
	}
	all.constrain(t)
	if outcome.fixing != nil {
		hideFixedSecrets(t, outcome.fixing)
	}
	if t.Permission == Deny {
		t.Run = func(context.Context, Call) (Result, error) {
			return Result{}, fmt.Errorf("the policy denies %s", t.Name)
		}
	}
	outcome.withheld = t.Permission == Deny
	return outcome
}

// governed says what a policy did to each tool, by name and by ID. One tool's
// [Change] calls others, and must keep to their rules.
type governed map[string]treatment

// treatment is what a policy did to one tool.
type treatment struct {
	withheld bool
	fixing   fixer // nil if no argument is fixed
}

// admit returns the arguments of a call as a caller may give them.
func (g governed) admit(ctx context.Context, tool string, arguments jsontext.Value) (jsontext.Value, error) {
	switch outcome := g[tool]; {
	case outcome.withheld:
		return nil, fmt.Errorf("the policy does not allow %s", tool)
	case outcome.fixing == nil:
		return arguments, nil
	}
	f, err := g[tool].fixing(ctx)
	if err != nil {
		return nil, err
	}
	return f.leaveOut(arguments)
}

// constrain makes the reads and the inverse of t's Change ones that the policy allows.
func (g governed) constrain(t *Tool) {
	const why = "the policy does not allow the call that would undo it"
	inner := t.Change
	if inner == nil {
		return
	}
	t.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
		change, err := inner(ctx, call, look.through(func(ctx context.Context, tool string, arguments jsontext.Value) (Result, error) {
			arguments, err := g.admit(ctx, tool, arguments)
			if err != nil {
				return Result{}, err
			}
			return look(ctx, tool, arguments)
		}))
		if g[change.UndoTool].withheld && change.Undo != nil {
			change.withdrawUndo(why)
		}
		change.editUndo(why, func(inverse Inverse) *Inverse {
			arguments, err := g.admit(ctx, inverse.Tool, inverse.Arguments)
			if err != nil {
				return nil
			}
			inverse.Arguments = arguments
			return &inverse
		})
		return change, err
	}
}
