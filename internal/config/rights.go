package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/condition"
	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/tool"
)

// Rights is the settings of who acts, and of what they may spend.
type Rights struct {
	Owner  string  `json:"owner" doc:"whose session it is; it runs with the claims of their latest request (default: the operator's)"`
	As     Claims  `json:"as" doc:"the operator's own claims, for the command line and the server's token"`
	Budget *Budget `json:"budget" doc:"what each caller may spend"`
}

// Budget is [errand.Budget].
type Budget struct {
	Tokens int      `json:"tokens" doc:"the most tokens, in and out, in one period"`
	Per    Duration `json:"per" doc:"how often it renews (default 1d, at midnight UTC)"`
}

// Check refuses a budget that would bound nothing.
func (b Budget) Check() error {
	if b.Tokens == 0 {
		return errors.New("needs tokens, as in {tokens: 2000000, per: 1d}")
	}
	return nil
}

// CallerBudget returns the budget, which is zero if there is none.
func (r Rights) CallerBudget() errand.Budget {
	b := cmp.Or(r.Budget, new(Budget))
	return errand.Budget{Tokens: b.Tokens, Per: time.Duration(b.Per)}
}

// Policy is [tool.Policy], with conditions in CEL.
type Policy struct {
	Include []tool.Selector `json:"include"`
	Exclude []tool.Selector `json:"exclude"`
	Rules   List[Rule]      `json:"rules"`
}

// Rule is [tool.Rule].
type Rule struct {
	tool.Rule
	Condition Condition `json:"when" doc:"a CEL expression over args, caller and changes; the rule applies only where it holds"`
}

// Condition is a compiled "when".
type Condition struct{ compiled *condition.Condition }

// UnmarshalJSONFrom reads and checks an expression. It refuses null, as when the
// expression's line is commented out, since the rule would then apply everywhere.
func (c *Condition) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var text string
	if kind := d.PeekKind(); kind != '"' && kind != 'n' {
		return errors.New("must be text: put the expression in quotes")
	}
	err := json.UnmarshalDecode(d, &text)
	if err == nil {
		c.compiled, err = condition.Compile(text)
	}
	return err
}

// Compiled returns the policy as the library takes it.
func (p Policy) Compiled() tool.Policy {
	compiled := tool.Policy{Include: p.Include, Exclude: p.Exclude}
	for _, r := range p.Rules {
		if c := r.Condition.compiled; c != nil {
			c.Restrict(&r.Rule)
		}
		compiled.Rules = append(compiled.Rules, r.Rule)
	}
	return compiled
}

// Apply is [tool.Policy.Apply].
func (p Policy) Apply(source tool.Source) tool.Source { return p.Compiled().Apply(source) }

// Check is [tool.Policy.Check].
func (p Policy) Check() error { return p.Compiled().Check() }

// Claims are those of somebody who makes no requests. Among them, "name" and
// "roles" are the caller's own.
type Claims map[string]jsontext.Value

// Check refuses a name or roles of the wrong kind.
func (c Claims) Check() error {
	_, err := c.caller()
	return err
}

func (c Claims) caller() (caller errand.Caller, err error) {
	caller.Claims = map[string]any{}
	for name, text := range c {
		var value any
		if len(text) > 0 {
			err = cmp.Or(err, claims.Unmarshal(text, &value))
		}
		caller.Claims[name] = value
	}
	if text := c["name"]; text != nil && json.Unmarshal(text, &caller.Name) != nil {
		return caller, errors.New("its name must be text")
	}
	if text := c["roles"]; text != nil && json.Unmarshal(text, (*List[string])(&caller.Roles)) != nil {
		return caller, errors.New("its roles must be a list of names")
	}
	return caller, err
}

// OwnerID names the owner of the schedule's sessions, if it has claims.
func (s Schedule) OwnerID() string {
	if s.As == nil {
		return ""
	}
	return "schedule:" + strings.ToLower(s.Name)
}

// OwnerID names the owner of the sessions of a platform's route, if it has claims.
// The name stays as it is when the other claims, or the order of the routes, change.
func (r Route) OwnerID(platform string) string {
	if r.As == nil {
		return ""
	}
	caller, _ := r.As.caller() // it was checked when it was read
	sub, ok := caller.Claim("sub")
	if !ok {
		sub = cmp.Or(caller.Name, "route")
	}
	return fmt.Sprintf("%s:as:%v", platform, sub)
}

// Callers returns, by owner, all the claims that the settings give under "as".
func (s *Settings) Callers() (map[string]errand.Caller, error) {
	operator, err := s.As.caller()
	operator.Name = cmp.Or(operator.Name, person.Operator)
	callers := map[string]errand.Caller{"": operator, person.Operator: operator}
	add := func(id string, given Claims) {
		caller, wrong := given.caller()
		if earlier, taken := callers[id]; taken && id != "" && !reflect.DeepEqual(earlier, caller) {
			wrong = fmt.Errorf(`two routes have different claims under "as", and both would be %s: give each a sub of its own`, id)
		}
		if err = cmp.Or(err, wrong); id != "" {
			callers[id] = caller
		}
	}
	for _, schedule := range s.Schedules {
		add(schedule.OwnerID(), schedule.As)
	}
	for platform, forge := range map[string]Forge{"github": s.GitHub, "gitlab": s.GitLab} {
		for _, route := range forge.Routes {
			add(route.OwnerID(platform), route.As)
		}
	}
	return callers, err
}
