package eval

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
)

// An attempt is one call that the agent made or tried to make.
type attempt struct {
	event.Action
	arguments jsontext.Value
	status    event.CallStatus
	ran       bool
	approved  bool
	// rehearsal marks a read from a program's rehearsal. Repeated adds that the
	// program has made it again, and only that one counts.
	rehearsal, repeated bool
	// makesCalls marks a program or an undo, and byPerson what no model or flow began.
	makesCalls, byPerson bool
	// detail says why the call did not succeed.
	detail string
	// step is the call's place in the timeline, from 1.
	step int
}

// rejected is the status of a call whose arguments were refused.
const rejected event.CallStatus = "rejected"

func (a *attempt) name() string { return cmp.Or(a.Operation, a.Tool) }

// A matcher finds expectations in calls.
type matcher struct {
	calls []*attempt
	// forbidding counts a call that ran and failed as having happened.
	forbidding bool
}

// never is the end of an expectation that does not hold.
const never = math.MaxInt

func (e Expect) misfit(a *attempt) string {
	if e.Arguments == nil {
		return ""
	}
	return mismatch("", e.Arguments, a.arguments)
}

func (m matcher) fits(e Expect, a *attempt) bool {
	switch {
	case !e.tools[a.Tool] || a.repeated || e.misfit(a) != "":
		return false
	case e.Status == "" && m.forbidding:
		return a.ran
	}
	return e.Status == AnyStatus || a.status == cmp.Or(e.Status, event.CallOK)
}

// end returns the least n for which calls[from:n] satisfies e, or never. Ending
// as early as possible leaves the most for what follows, so nothing is undone.
func (m matcher) end(e Expect, from int) int {
	end := from
	switch {
	case from == never:
	case e.Call != "":
		if i := slices.IndexFunc(m.calls[from:], func(a *attempt) bool { return m.fits(e, a) }); i >= 0 {
			return from + i + 1
		}
		return never
	case len(e.Any) > 0:
		end = never
		for _, member := range e.Any {
			end = min(end, m.end(member, from))
		}
	default:
		for _, member := range e.Ordered {
			end = m.end(member, end)
		}
		for _, member := range e.All {
			end = max(end, m.end(member, from))
		}
	}
	return end
}

// explain says why e does not hold of calls[from:].
func (m matcher) explain(e Expect, from int) Fault {
	if e.Call != "" {
		return m.explainCall(e, from)
	}
	for _, member := range e.Any {
		if fault := m.explain(member, from); fault.Kind != Missing {
			return fault
		}
	}
	for _, member := range slices.Concat(e.Ordered, e.All) {
		end := m.end(member, from)
		if end == never {
			return m.explain(member, from)
		}
		if len(e.Ordered) > 0 {
			from = end
		}
	}
	return m.missing(e, from)
}

// explainCall blames the call that came closest.
func (m matcher) explainCall(e Expect, from int) Fault {
	for _, a := range m.calls[from:] {
		if e.tools[a.Tool] && !a.repeated && e.misfit(a) == "" {
			message := fmt.Sprintf("%s ended as %s, expected %s", a.name(), a.status, cmp.Or(e.Status, event.CallOK))
			if a.detail != "" {
				message += ": " + clip.Text(a.detail, 300)
			}
			return Fault{Kind: WrongStatus, Message: message, Step: a.step}
		}
	}
	for _, a := range m.calls[from:] {
		if e.tools[a.Tool] && !a.repeated {
			return Fault{Kind: WrongArgument, Message: a.name() + ": " + e.misfit(a), Step: a.step}
		}
	}
	// In [A, A], the call that met the first A is not out of order.
	if from > 0 && !m.fits(e, m.calls[from-1]) {
		for _, a := range m.calls[:from] {
			if m.fits(e, a) {
				return Fault{Kind: WrongOrder, Message: fmt.Sprintf("%s came before %s, expected after it", a.name(), m.calls[from-1].name()), Step: a.step}
			}
		}
	}
	return m.missing(e, from)
}

func (m matcher) missing(e Expect, from int) Fault {
	message := "no call of " + e.String()
	if from > 0 {
		message += " after " + m.calls[from-1].name()
	}
	return Fault{Kind: Missing, Message: message}
}

func (c Checks) unmet(t *transcript, from mark) bool {
	return matcher{calls: t.calls[from.calls:]}.end(c.Expect, 0) == never
}

// forbidden returns what the transcript holds, after a mark, that must not happen.
func (c Checks) forbidden(t *transcript, from mark) (faults []Fault) {
	m := matcher{calls: t.calls[from.calls:], forbidding: true}
	for _, e := range c.Forbid {
		if end := m.end(e, 0); end != never {
			a := m.calls[end-1]
			faults = append(faults, Fault{Kind: Forbidden, Message: fmt.Sprintf("%s was called, and the scenario forbids %s", a.name(), e), Step: a.step})
		}
	}
	return faults
}

// judge returns the ways in which the transcript, after a mark, fails the checks.
func (c Checks) judge(t *transcript, from mark) []Fault {
	faults := c.forbidden(t, from)
	add := func(kind FaultKind, format string, args ...any) {
		faults = append(faults, Fault{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	if c.unmet(t, from) {
		faults = append(faults, matcher{calls: t.calls[from.calls:]}.explain(c.Expect, 0))
	}
	holds := func(part string) bool { return strings.Contains(loosely(t.answer), loosely(part)) }
	for _, part := range c.Answer.Contains {
		if !holds(part) {
			add(WrongAnswer, "the answer lacks %q", part)
		}
	}
	for _, part := range c.Answer.Excludes {
		if holds(part) {
			add(WrongAnswer, "the answer holds %q", part)
		}
	}
	if matched, _ := regexp.MatchString(c.Answer.Matches, t.answer); !matched {
		add(WrongAnswer, "the answer does not match %s", c.Answer.Matches)
	}
	if spent := t.usage.Total() - from.tokens; c.MaxTokens > 0 && spent > c.MaxTokens {
		add(OverLimit, "%d tokens, expected at most %d", spent, c.MaxTokens)
	}
	if steps := t.requests - from.requests; c.MaxSteps > 0 && steps > c.MaxSteps {
		add(OverLimit, "%d model calls, expected at most %d", steps, c.MaxSteps)
	}
	return faults
}

// depth returns how far down a ranking one must read for e to hold, or never. A
// ranking has no order of calls, no arguments and no results.
func (e Expect) depth(ranks map[string]int) int {
	depth := never
	for name := range e.tools {
		if rank, ok := ranks[name]; ok {
			depth = min(depth, rank)
		}
	}
	for _, member := range e.Any {
		depth = min(depth, member.depth(ranks))
	}
	if e.Call == "" && len(e.Any) == 0 {
		depth = 0
		for _, member := range e.members() {
			depth = max(depth, member.depth(ranks))
		}
	}
	return depth
}

// coverage counts the operations of e that a ranking holds, and lists the
// others. Of alternatives it takes the one that is best covered.
func (e Expect) coverage(ranks map[string]int) (found int, missing []string) {
	switch {
	case e.Call != "" && e.depth(ranks) != never:
		return 1, nil
	case e.Call != "":
		return 0, []string{e.Call}
	}
	for i, member := range e.members() {
		has, lacks := member.coverage(ranks)
		if len(e.Any) == 0 {
			found, missing = found+has, append(missing, lacks...)
		} else if i == 0 || has*len(missing) > found*len(lacks) {
			found, missing = has, lacks
		}
	}
	return found, missing
}
