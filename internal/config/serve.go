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

// identity tells agents apart, and outlasts the changes that people make between
// restarts. It is the settings' file or, without one, where the tools come from.
func (s *Settings) identity() string {
	if s.file != "" {
		return s.file
	}
	here, _ := os.Getwd() // without it, paths stay as they were written
	var sources []string
	for _, api := range s.API {
		sources = append(sources, resolve(here, string(api.Document)))
	}
	for _, server := range s.MCP {
		sources = append(sources, server.Value)
	}
	slices.Sort(sources)
	return strings.Join(sources, "\n")
}
