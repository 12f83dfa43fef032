package tool

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/errand/errand/internal/names"
)

// Unmatched describes the parts of p that have no effect on tools, which are
// those of the source before p is applied. Such a part is usually a typo.
func (p Policy) Unmatched(tools []*Tool) (notes []string) {
	for _, part := range p.idleParts(tools) {
		notes = append(notes, part.note)
	}
	return notes
}

// CheckGuards returns those of the [Policy.Unmatched] parts as an error that were
// meant to restrict a tool, since the tool that they misname would run unguarded.
func (p Policy) CheckGuards(tools []*Tool) error {
	var errs []error
	for _, part := range p.idleParts(tools) {
		if part.guards {
			errs = append(errs, errors.New(part.note))
		}
	}
	if errs == nil {
		return nil
	}
	return fmt.Errorf("%w\nthat would guard nothing: mend it, remove it, or add \"optional: true\" to its selector if the tool may be absent", errors.Join(errs...))
}

// An idlePart is a pattern, a selector or a fixed argument that fits no tool.
type idlePart struct {
	note   string
	guards bool
}

func (p Policy) idleParts(tools []*Tool) (parts []idlePart) {
	classified := make([]*Tool, len(tools))
	for i, t := range tools {
		classified[i] = p.classify(t)
	}
	check := func(section string, i int, s Selector, guards bool) {
		// Methods and risks come from fixed lists, so they cannot be misspelt.
		guards = guards && len(s.Name)+len(s.Tag)+len(s.Path) > 0
		for _, note := range s.unmatched(tools, classified) {
			parts = append(parts, idlePart{fmt.Sprintf("policy %s %d: %s", section, i+1, note), guards})
		}
	}
	for i, s := range p.Include {
		check("include", i, s, false)
	}
	for i, s := range p.Exclude {
		check("exclude", i, s, true)
	}
	for i, r := range p.Rules {
		check("rule", i, r.Match, r.restricts())
		for _, name := range []string{cmp.Or(r.Before, &Before{}).Tool, cmp.Or(r.Undo, &Undo{}).Tool} {
			if name != "" && !slices.ContainsFunc(tools, func(t *Tool) bool { return t.Name == name }) {
				parts = append(parts, idlePart{note: fmt.Sprintf("policy rule %d: there is no tool %q", i+1, name)})
			}
		}
		matched := slices.DeleteFunc(slices.Clone(classified), func(t *Tool) bool { return !r.Match.Matches(t) })
		if r.Match.Optional && len(matched) == 0 {
			continue
		}
		for _, name := range append(slices.Sorted(maps.Keys(r.Fixed)), r.Paging.arguments()...) {
			if !slices.ContainsFunc(matched, func(t *Tool) bool { return hasArgument(t, name) }) {
				note := fmt.Sprintf("policy rule %d: no tool that it matches has the argument %q", i+1, name)
				parts = append(parts, idlePart{note, !r.Match.Optional && r.Fixed[name] != nil})
			}
		}
	}
	return parts
}

// restricts reports whether a tool could do more without the rule than with it.
func (r Rule) restricts() bool {
	isFalse := func(b *bool) bool { return b != nil && !*b }
	return r.Permission == Ask || r.Permission == Deny || len(r.Fixed)+len(r.Redact)+len(r.Approvers) > 0 ||
		isFalse(r.ReadOnly) || isFalse(r.Idempotent) || slices.Index(risks, r.Risk) > 0
}

// unmatched describes each pattern that fits no tool, or else the whole selector if it picks none.
func (s Selector) unmatched(tools, classified []*Tool) (notes []string) {
	if s.Optional {
		return nil
	}
	for what, single := range s.each {
		if slices.ContainsFunc(tools, single.Matches) {
			continue
		}
		note := what + " matches no tool"
		if len(single.Name) > 0 {
			note += suggestName(single.Name[0], tools)
		}
		notes = append(notes, note)
	}
	if notes == nil && !slices.ContainsFunc(tools, s.Matches) && !slices.ContainsFunc(classified, s.Matches) {
		return []string{"it matches no tool"}
	}
	return notes
}

func suggestName(name string, tools []*Tool) string {
	var known []string
	for _, t := range tools {
		known = append(known, t.Name)
	}
	if nearest := names.Nearest(name, known, 1); len(nearest) > 0 {
		return fmt.Sprintf("; did you mean %q?", nearest[0])
	}
	return ""
}
