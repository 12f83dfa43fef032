package mcp

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/tool"
)

// join puts the servers' tools in one list. Where several have a tool of one name,
// each gets its server's name before it.
func (c *Client) join(views []view) (all []*tool.Tool) {
	lists, count, taken := make([][]*tool.Tool, len(views)), map[string]int{}, map[string]bool{}
	for i, u := range c.upstreams {
		lists[i] = u.tools(views[i])
		for _, t := range lists[i] {
			count[t.Name]++
			taken[t.Name] = true
		}
	}
	// A server that has listed nothing yet may have any name too.
	partial := len(c.unusable) > 0 || slices.ContainsFunc(views, func(v view) bool { return v.listing == nil })
	for i, list := range lists {
		prefix := names.Legal(c.label(i, views)) + "_"
		for _, t := range list {
			switch renamed := *t; {
			case count[t.Name] > 1:
				renamed.Name, renamed.SourceName = prefix+t.Name, t.Name
				if taken[renamed.Name] {
					renamed.Name = names.Unused(renamed.Name, 2, taken)
				}
				taken[renamed.Name], t = true, &renamed
			case partial:
				renamed.PossibleName, t = prefix+t.Name, &renamed
			}
			all = append(all, t)
		}
	}
	return all
}

// label is a server's name. If that only repeats a launcher or an address, such as
// "npx_2", the server's own name says more, as long as no other goes by it.
func (c *Client) label(i int, views []view) string {
	u := c.upstreams[i]
	address, _ := url.Parse(u.endpoint.URL) // checked with the endpoint
	base := strings.TrimSuffix(strings.TrimRight(u.name, "0123456789"), "_")
	unnamed := u.name == address.Host || base == address.Host || base == strings.TrimRight(filepath.Base(u.endpoint.Command), "0123456789")
	if !unnamed || views[i].listing == nil || views[i].Server == "" {
		return u.name
	}
	for j, other := range views {
		if j != i && (c.upstreams[j].name == views[i].Server || other.listing != nil && other.Server == views[i].Server) {
			return u.name
		}
	}
	return views[i].Server
}
