package catalog

import "strings"

// instructions returns what the sources say of their tools, each text once.
func (c *Catalog) instructions() string {
	var all strings.Builder
	seen := map[string]bool{"": true}
	for _, e := range c.entries {
		if text := e.Tool.Instructions; !seen[text] {
			seen[text] = true
			all.WriteString("\n\n" + text)
		}
	}
	return all.String()
}
