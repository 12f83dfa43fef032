package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/errand/errand/tool/mcp"
)

// Servers gathers the MCP servers. One from errand.yaml starts in that file's folder.
func (a Agent) Servers() (mcp.Servers, error) {
	all := mcp.Servers{}
	add := func(servers mcp.Servers, dir string) {
		for _, base := range slices.Sorted(maps.Keys(servers)) {
			endpoint, name := servers[base], base
			if endpoint.Command != "" {
				endpoint.Dir = cmp.Or(resolve(dir, endpoint.Dir), dir)
			}
			for n := 2; all[name].Command+all[name].URL != ""; n++ {
				name = fmt.Sprint(base, "_", n)
			}
			all[name] = endpoint
		}
	}
	add(a.MCPServers, a.dir)
	for _, server := range a.MCP {
		value := server.Value
		if info, err := os.Stat(resolve(server.Dir, value)); err == nil && !info.IsDir() {
			value = resolve(server.Dir, value)
		}
		servers, err := mcp.ParseServers(value)
		if err != nil {
			return nil, fmt.Errorf("--mcp: %w", err)
		}
		add(servers, server.Dir)
	}
	return all, nil
}
