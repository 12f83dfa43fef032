package catalog

import "slices"

// Knows reports whether a name or a pattern of a skill's allowed tools means any of
// the agent's. A skill that was written for another product names that one's tools.
func (c *Catalog) Knows(pattern string) bool {
	named, unnamed := Selector{Narrowed: [][]string{{pattern}}}, Selector{Narrowed: [][]string{{}}}
	isNamed := func(e *Entry) bool { return named.Allows(e) && !unnamed.Allows(e) }
	return c.Denies(pattern) || slices.ContainsFunc(c.entries, isNamed) || slices.ContainsFunc(c.builtins, isNamed)
}
