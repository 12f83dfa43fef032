// Package eval measures whether an agent picks the right operations and calls
// them properly.
//
// [Select] runs selection alone and executes nothing. [Call] holds real
// conversations and judges their logs. Both take scenarios, written in Go or
// read by [Load]. Package report writes their [Result] to files, and package
// replay records the traffic so that a benchmark reruns free and offline.
package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
)

// Scenario is a conversation and what should come of it. The person sends Text,
// then each of Turns, and then a model pursues Goal. Any one of these is enough.
type Scenario struct {
	// Name defaults to the first message. Repeated names are numbered.
	Name string `json:"name,omitzero"`
	Text string `json:"text,omitzero"`
	// Checks apply to the whole conversation.
	Checks
	Turns []Turn `json:"turns,omitempty"`
	// Goal is what a model that plays the person wants to get done, in at most
	// MaxTurns messages. Zero means 8.
	Goal     string `json:"goal,omitzero"`
	MaxTurns int    `json:"max_turns,omitzero"`

	// Deny lists the calls that the person refuses. All others are approved.
	Deny []Expect `json:"deny,omitempty"`
	// Inputs and Files are what the person supplies when asked, by field name.
	// A request for none of them is declined.
	Inputs map[string]jsontext.Value   `json:"inputs,omitempty"`
	Files  map[string]event.Attachment `json:"-"`
	// Consent is the reply to an agent that asks before acting.
	Consent string `json:"consent,omitzero"`
	// Rubric is added to [Config.Rubric].
	Rubric string `json:"rubric,omitzero"`

	source place
	// tapeName is Name, unless that quotes a message, which may hold a secret.
	tapeName string
}

// Turn is one message from the person, with checks on what follows from it.
type Turn struct {
	Text string `json:"text"`
	Checks
}

// Checks says what must hold of a turn or a conversation.
type Checks struct {
	Expect Expect `json:"expect,omitzero"`
	// Forbid lists what must not happen.
	Forbid []Expect `json:"forbid,omitempty"`
	// Answer checks the agent's last words.
	Answer Answer `json:"answer,omitzero"`
	// MaxTokens and MaxSteps bound tokens and model calls, with those of sub-agents.
	MaxTokens int `json:"max_tokens,omitzero"`
	MaxSteps  int `json:"max_steps,omitzero"`
}

func (c Checks) empty() bool {
	return c.Expect.IsZero() && len(c.Forbid)+len(c.Answer.Contains)+len(c.Answer.Excludes) == 0 &&
		c.Answer.Matches == "" && c.MaxTokens == 0 && c.MaxSteps == 0
}

// Answer checks a text. Contains and Excludes ignore letter case.
type Answer struct {
	Contains []string `json:"contains,omitempty"`
	Excludes []string `json:"excludes,omitempty"`
	// Matches is a regular expression.
	Matches string `json:"matches,omitzero"`
}

// Expect is one operation, or a nest of them. Exactly one of Call, Ordered, Any
// and All is set. Calls that it does not mention are ignored.
type Expect struct {
	// Call is a tool's name or "METHOD /path". In it, "*" stands for any characters.
	Call string `json:"call,omitzero"`
	// Arguments is a JSON object that the call's arguments must contain. In the
	// place of a value, {"$matches": regexp}, {"$in": [values]} or
	// {"$absent": true} tests it.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Status is how the call must end. By default an expected call must succeed,
	// and a forbidden one counts if it ran at all.
	Status event.CallStatus `json:"status,omitzero"`

	// Ordered holds if each member's calls come after those of the one before.
	Ordered []Expect `json:"ordered,omitempty"`
	// Any holds if one member does.
	Any []Expect `json:"any,omitempty"`
	// All holds if every member does, in any order. Members may share a call.
	All []Expect `json:"all,omitempty"`

	source place
	// tools holds the names of the tools that Call stands for.
	tools map[string]bool
}

// AnyStatus as [Expect.Status] accepts every attempt at a call, even a refused one.
const AnyStatus event.CallStatus = "any"

// Op expects a successful call of one operation.
func Op(name string) Expect { return Expect{Call: name} }

// Ordered expects its members one after another.
func Ordered(members ...Expect) Expect { return Expect{Ordered: members} }

// Any expects one of its members.
func Any(members ...Expect) Expect { return Expect{Any: members} }

// All expects all of its members, in any order.
func All(members ...Expect) Expect { return Expect{All: members} }

// With returns e with a JSON object that the arguments must contain.
func (e Expect) With(argumentsJSON string) Expect {
	e.Arguments = jsontext.Value(argumentsJSON)
	return e
}

// IsZero reports whether e expects nothing.
func (e Expect) IsZero() bool {
	return e.Call == "" && e.Arguments == nil && e.Status == "" && len(e.Ordered)+len(e.Any)+len(e.All) == 0
}

func (e Expect) members() []Expect { return slices.Concat(e.Ordered, e.Any, e.All) }

// MarshalJSON writes the shortest form that [Load] reads.
func (e Expect) MarshalJSON() ([]byte, error) {
	if e.Call != "" && e.Arguments == nil && e.Status == "" {
		return json.Marshal(e.Call, lenient)
	}
	type plain Expect
	return json.Marshal(plain(e), lenient)
}

// lenient lets text from anywhere be written as JSON.
var lenient = jsontext.AllowInvalidUTF8(true)

// String writes e on one line, as in "A, then (B or C)".
func (e Expect) String() string {
	if e.Call != "" {
		return strings.Join(slices.DeleteFunc([]string{e.Call, string(e.Arguments), string(e.Status)}, func(s string) bool { return s == "" }), " ")
	}
	var parts []string
	for _, member := range e.members() {
		if len(member.members()) > 1 {
			parts = append(parts, "("+member.String()+")")
		} else {
			parts = append(parts, member.String())
		}
	}
	switch {
	case len(e.Any) > 0:
		return strings.Join(parts, " or ")
	case len(e.All) > 0:
		return strings.Join(parts, " and ")
	}
	return strings.Join(parts, ", then ")
}

// script returns the messages that the scenario spells out.
func (s *Scenario) script() []Turn {
	if s.Text == "" {
		return s.Turns
	}
	return append([]Turn{{Text: s.Text}}, s.Turns...)
}

// Prompt returns the first message, or else the goal.
func (s *Scenario) Prompt() string {
	if script := s.script(); len(script) > 0 {
		return script[0].Text
	}
	return s.Goal
}

// Expected returns all the calls that the conversation should make.
func (s *Scenario) Expected() Expect {
	var turns []Expect
	for _, turn := range s.Turns {
		if !turn.Expect.IsZero() {
			turns = append(turns, turn.Expect)
		}
	}
	switch {
	case len(turns) == 0:
		return s.Expect
	case s.Expect.IsZero():
		return Ordered(turns...)
	}
	return All(s.Expect, Ordered(turns...))
}

// Names returns the name under which each scenario is reported.
func Names(scenarios []Scenario) []string {
	names, taken, next := make([]string, len(scenarios)), map[string]bool{}, map[string]int{}
	for i := range scenarios {
		base := cmp.Or(scenarios[i].Name, clip.Text(strings.Join(strings.Fields(scenarios[i].Prompt()), " "), 100))
		for names[i] = base; taken[names[i]]; {
			next[base]++
			names[i] = fmt.Sprintf("%s (%d)", base, next[base]+1)
		}
		taken[names[i]] = true
	}
	return names
}
