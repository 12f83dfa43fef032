// Package wiring turns settings into what they describe: agents, flows, stores and
// platforms.
package wiring

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
	"github.com/errand/errand/tool/openapi"
)

// Setup opens what settings describe, each part only when it is asked for.
type Setup struct {
	*config.Settings
	// Logger gets warnings.
	Logger *slog.Logger
	// Thorough has every operation read as its document loads, to warn of faults.
	Thorough bool
	// ForProgram gives run_program even to an agent with no tools, for a person's program.
	ForProgram bool
	// APIs are the documents that have been loaded.
	APIs []*openapi.API
	// MCPClients are those that have been connected.
	MCPClients []*mcp.Client
	// Book is the recipes, once the tools are loaded. It is nil if there can be none.
	Book *recipe.Book
	// shopRecipes come with the demo shop, except in a benchmark.
	shopRecipes []*recipe.Recipe
	// savesRecipes gives the main agent save_recipe.
	savesRecipes bool

	// ungoverned is the main agent's tools before any policy, and own holds those
	// of the other agents that name some.
	ungoverned tool.Source
	own        map[string]tool.Source

	catalogue tool.Source
	store     store.Store
	keyring   *oauth.Keyring
	shop      *demo.Shop
	runtime   *errand.Runtime
	notifiers notifiers
	scheduler *schedule.Scheduler
	closers   []io.Closer

	notes *memory.Book
	// remembers says that an agent has the built-in memory.
	remembers bool
}

// Runtime opens the store as [Setup.Store] does, and runs handler on it.
func (s *Setup) Runtime(ctx context.Context, handler errand.Handler, create bool) (*errand.Runtime, error) {
	opened, err := s.Store(ctx, create)
	if err != nil {
		return nil, err
	}
	callers, err := s.Callers()
	if err != nil {
		return nil, err
	}
	s.Notes().Store = opened
	s.runtime = errand.New(handler, errand.Config{Store: opened, Queue: s.queue(), MaxAge: s.maxAge(), Callers: callers, Budget: s.CallerBudget(), Logger: s.Logger})
	s.Scheduler().Attach(s.runtime)
	if s.Book != nil {
		err = s.Book.Attach(s.runtime)
	}
	return s.runtime, err
}

// Close closes all that was opened. Actions in flight may finish until ctx ends.
func (s *Setup) Close(ctx context.Context) (err error) {
	if s.runtime != nil {
		err = s.runtime.Close(ctx)
	}
	s.notifiers.close(ctx)
	for _, c := range slices.Backward(s.closers) {
		err = errors.Join(err, c.Close())
	}
	return err
}
