package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// A catalogue holds every tool that a handler's agents can call.
type catalogue struct {
	agents []*errand.Agent
	tools  []*tool.Tool
	// builtIn holds the tools that are offered without being selected.
	builtIn map[string]*tool.Tool
	exact   map[string][]*tool.Tool
	loose   map[string][]*tool.Tool
}

func newCatalogue(ctx context.Context, handler errand.Handler) (*catalogue, error) {
	c := &catalogue{builtIn: map[string]*tool.Tool{}, exact: map[string][]*tool.Tool{}, loose: map[string][]*tool.Tool{}}
	if roster, ok := errand.HandlerAs[errand.Roster](handler); ok {
		c.agents = slices.Clone(roster.Agents())
	}
	for _, name := range []string{model.SearchTools, result.ReadName, "use_skill", "delegate", "undo", "wait"} {
		c.builtIn[name] = &tool.Tool{Name: name, ReadOnly: true}
	}
	for i := 0; i < len(c.agents); i++ {
		agent := c.agents[i]
		for _, other := range slices.Concat(agent.Team, agent.Handovers) {
			if !slices.Contains(c.agents, other) {
				c.agents = append(c.agents, other)
			}
		}
		for _, t := range agent.Builtins {
			c.builtIn[t.Name] = t
		}
		if agent.Tools != nil {
			tools, err := agent.Tools.Tools(ctx)
			if err != nil {
				return nil, fmt.Errorf("list the tools: %w", err)
			}
			c.tools = append(c.tools, tools...)
		}
	}
	for _, t := range c.tools {
		for _, key := range []string{t.Name, t.Operation} {
			if key != "" {
				c.exact[key], c.loose[loosely(key)] = append(c.exact[key], t), append(c.loose[loosely(key)], t)
			}
		}
	}
	return c, nil
}

// loosely drops the letter case and spacing of a name.
func loosely(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

func (c *catalogue) find(name string) []*tool.Tool {
	if tools := c.exact[name]; tools != nil {
		return tools
	}
	if t := c.builtIn[name]; t != nil {
		return []*tool.Tool{t}
	}
	if !strings.Contains(name, "*") {
		return c.loose[loosely(name)]
	}
	selector := tool.Selector{Name: tool.Patterns{name}}
	if method, path, ok := strings.Cut(loosely(name), " "); ok {
		selector = tool.Selector{Method: tool.Patterns{method}, Path: tool.Patterns{path}}
	}
	return slices.DeleteFunc(slices.Clone(c.tools), func(t *tool.Tool) bool { return !selector.Matches(t) })
}

// spellings lists what could have been meant by an unknown name.
func (c *catalogue) spellings(unknown string) []string {
	var names []string
	for _, t := range c.tools {
		if t.Operation != "" && strings.Contains(unknown, "/") {
			names = append(names, t.Operation)
		} else {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A resolver checks scenarios against a catalogue, and copies them with each
// expectation bound to its tools.
type resolver struct {
	*catalogue
	problems
	// at is the place of the scenario in hand.
	at place
}

func (r *resolver) scenarios(given []Scenario) []Scenario {
	all := slices.Clone(given)
	for i, name := range Names(all) {
		s := &all[i]
		s.tapeName = name
		if s.Name == "" {
			s.tapeName = fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
		}
		s.Name = name
		if s.source == nil {
			s.source = func() string { return fmt.Sprintf("scenario %d (%s)", i+1, name) }
		}
		r.at = s.source
		s.Checks, s.Deny, s.Turns = r.checks(s.Checks), r.each(s.Deny), slices.Clone(s.Turns)
		checked := !s.empty()
		for j := range s.Turns {
			turn := &s.Turns[j]
			turn.Checks = r.checks(turn.Checks)
			if turn.Text == "" {
				r.addf(r.at, "turn %d has no text", j+1)
			}
			checked = checked || !turn.empty()
		}
		if s.Text+s.Goal == "" && len(s.Turns) == 0 {
			r.addf(r.at, "the scenario says nothing to the agent: give it text (or query), turns or a goal")
		}
		if !checked {
			r.addf(r.at, "the scenario checks nothing: give it expect (or gold), forbid, answer or a limit")
		}
	}
	return all
}

func (r *resolver) checks(c Checks) Checks {
	if !c.Expect.IsZero() {
		c.Expect = r.expect(c.Expect)
	}
	c.Forbid = r.each(c.Forbid)
	if _, err := regexp.Compile(c.Answer.Matches); err != nil {
		r.addf(r.at, "the answer's pattern: %v", err)
	}
	if slices.Contains(c.Answer.Contains, "") || slices.Contains(c.Answer.Excludes, "") {
		r.addf(r.at, "a text to look for in the answer is empty")
	}
	return c
}

func (r *resolver) each(given []Expect) []Expect {
	var all []Expect
	for _, e := range given {
		all = append(all, r.expect(e))
	}
	return all
}

var statuses = []event.CallStatus{"", event.CallOK, event.CallFailed, event.CallDenied, AnyStatus}

func (r *resolver) expect(e Expect) Expect {
	at := e.source
	if at == nil {
		at = r.at
	}
	if kinds := min(len(e.Call), 1) + min(len(e.Ordered), 1) + min(len(e.Any), 1) + min(len(e.All), 1); kinds != 1 {
		r.addf(at, "an expectation takes exactly one of call, ordered, any and all")
	}
	if e.Call == "" {
		if e.Arguments != nil || e.Status != "" {
			r.addf(at, "arguments and status go with a call")
		}
		e.Ordered, e.Any, e.All = r.each(e.Ordered), r.each(e.Any), r.each(e.All)
		return e
	}
	if !slices.Contains(statuses, e.Status) {
		r.addf(at, "the status %q is not ok, failed, denied or any", e.Status)
	}
	tools := r.find(e.Call)
	if len(tools) == 0 {
		r.add(at, func() string {
			return fmt.Sprintf("there is no operation %q%s", e.Call, cmp.Or(didYouMean(e.Call, r.spellings(e.Call)), `: see "errand tools list"`))
		})
	}
	e.tools = map[string]bool{}
	for _, t := range tools {
		if own := r.builtIn[t.Name]; own != nil && own != t {
			e.tools[t.Name+"_api"] = true // as an agent renames it, if it has such a tool of its own
		}
		e.tools[t.Name] = true
	}
	if e.Arguments != nil {
		r.arguments(at, e, tools)
	}
	return e
}

func (r *resolver) arguments(at place, e Expect, tools []*tool.Tool) {
	if e.Arguments.Kind() != '{' || !e.Arguments.IsValid() {
		r.addf(at, "the arguments of %s must map names to values", e.Call)
		return
	}
	if err := checkOperators(e.Arguments); err != nil {
		r.addf(at, "the arguments of %s: %v", e.Call, err)
	}
	if len(tools) != 1 || tools[0].Schema == nil {
		return
	}
	schema, _ := tools[0].Schema() // a tool without a readable schema is never called
	properties, _ := jsonptr.Get(schema, "/properties")
	var names []string
	for name := range jsonptr.Children(properties) {
		names = append(names, name)
	}
	for name := range jsonptr.Children(e.Arguments) {
		if len(names) > 0 && !slices.Contains(names, name) && !isOperator(name) {
			r.addf(at, "%s has no argument %q: it takes %s", e.Call, name, strings.Join(names, ", "))
		}
	}
}

// neededWrite names a write without which e cannot hold, if there is one.
func (c *catalogue) neededWrite(e Expect) string {
	if e.Call != "" {
		if e.Status == event.CallDenied || e.Status == AnyStatus || slices.ContainsFunc(c.find(e.Call), func(t *tool.Tool) bool { return t.ReadOnly }) {
			return ""
		}
		return e.Call
	}
	var first string
	for _, member := range e.members() {
		write := c.neededWrite(member)
		if write == "" && len(e.Any) > 0 {
			return ""
		}
		first = cmp.Or(first, write)
	}
	return first
}
