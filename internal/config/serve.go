package config

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/errand/errand"
)

// ServerRuntime is [Setup.Runtime] for a server. Every command shares the default
// store, each with its own model, tools and policy, so there a server has a queue.
func (s *Setup) ServerRuntime(ctx context.Context, handler errand.Handler) (*errand.Runtime, error) {
	if s.Settings.Store == "" {
		s.queue = fmt.Sprintf("serve-%.6x", sha256.Sum256([]byte(s.identity())))
	}
	return s.Runtime(ctx, handler, true)
}

// identity tells agents apart, and outlasts the edits that people make between
// restarts. It is the settings' file, and the flags that say where calls go.
func (s *Settings) identity() string {
	return strings.Join(append(slices.Sorted(slices.Values(s.targets)), s.file), "\n")
}

// noteTargets remembers a flag's values if they are part of the [Settings.identity].
func (s *Settings) noteTargets(flag string, values []string) {
	here, _ := os.Getwd() // without it, paths stay as they were written
	for _, value := range values {
		switch flag {
		case "api":
			s.targets = append(s.targets, resolve(here, value))
		case "api-url", "mcp":
			s.targets = append(s.targets, value)
		}
	}
}
