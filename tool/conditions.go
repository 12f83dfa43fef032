package tool

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
)

// This file is the part of a policy that differs by caller or by call.

// A fit says whether a rule is for a caller.
type fit byte

const (
	misses fit = iota
	fits
	mayFit // its function failed
)

// fitsFor returns how each rule fits a caller. Callers with the same fits share their tools.
func (p Policy) fitsFor(caller Caller) []fit {
	list := make([]fit, len(p.Rules))
	for i, r := range p.Rules {
		switch applies, err := evaluate(r.For, caller); {
		case err != nil:
			slog.Debug("a rule could not be evaluated, and applies in its stricter sense", "rule", i+1, "caller", caller.ID, "error", err)
			list[i] = mayFit
		case applies:
			list[i] = fits
		}
	}
	return list
}

// fitted returns the policy with only the rules that fit.
func (p Policy) fitted(list []fit) Policy {
	all := p.Rules
	p.Rules = nil
	for i, r := range all {
		if list[i] == mayFit {
			r = r.stricter()
		}
		if list[i] != misses {
			r.condition = &condition{when: r.When, permission: r.Permission, approvers: slices.Clone(r.Approvers)}
			p.Rules = append(p.Rules, r)
		}
	}
	return p
}

// stricter returns the rule without what might let more be done.
func (r Rule) stricter() Rule {
	if r.Permission == Allow {
		r.Permission = ""
	}
	if r.ReadOnly != nil && *r.ReadOnly {
		r.ReadOnly = nil
	}
	if r.Idempotent != nil && *r.Idempotent {
		r.Idempotent = nil
	}
	r.onlyRaises = true
	return r
}

// toward returns a rule that matches t as it applies to t. One that has only the
// tool's possible name holds it back, and lets nothing through.
func (r Rule) toward(t *Tool) Rule {
	if r.Match.names(t) {
		return r
	}
	if r.Permission == Allow {
		r.When = nil // its condition would allow too
	}
	return r.stricter()
}

// permit applies a rule's permission and approvers to the policy's own copy of a tool.
func (r Rule) permit(t *Tool) {
	if r.When == nil && r.Permission != "" && t.Permission != Deny {
		t.Permission = r.Permission
	}
	// A plain permission must also override the conditions before it.
	if r.When != nil || len(r.Approvers) > 0 || r.Permission != "" && t.Conditional() {
		t.conditions = append(slices.Clip(t.conditions), r.condition)
	}
}

func (r Rule) validateConditions() error {
	switch {
	case slices.ContainsFunc(r.Approvers, func(role string) bool { return strings.TrimSpace(role) == "" }):
		return errors.New("a role among its approvers has no name")
	case r.Approvers != nil && len(r.Approvers) == 0:
		return errors.New("its list of approvers is empty: name a role, or leave the list out")
	case len(r.Approvers) > 0 && (r.Permission == Deny || r.Permission == Allow):
		return errors.New("it has approvers, so its calls are neither denied nor allowed: leave out the permission")
	case r.When != nil && r.reshapes():
		return errors.New("a rule that looks at arguments can give only a permission or approvers: put the rest in a rule of its own")
	}
	return nil
}

// reshapes reports whether the rule changes more than who must agree to a call.
func (r Rule) reshapes() bool {
	return r.ReadOnly != nil || r.Idempotent != nil || r.Risk != "" || len(r.Fixed)+len(r.Redact) > 0 ||
		r.Before != nil || r.Undo != nil || r.NoUndo != "" || r.Paging != nil
}
