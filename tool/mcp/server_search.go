package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// catalogue is what a server derives from one list of tools.
type catalogue struct {
	from   []*tool.Tool
	byName map[string]*offered // without the denied
	index  func() *index.Index
}

// offered is a tool with its form, which is made on first use.
type offered struct {
	*tool.Tool
	form func() (*form.Form, error)
}

func (s *Server) decide(t *tool.Tool) tool.Verdict { return tool.Decide(t, s.config.Autonomy) }

func (s *Server) catalogue(ctx context.Context) (*catalogue, error) {
	if err := s.config.Autonomy.Check(); err != nil {
		return nil, err
	}
	tools, err := s.source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || !same.Slice(tools, s.current.from) {
		usable := slices.DeleteFunc(slices.Clone(tools), func(t *tool.Tool) bool { return s.decide(t) == tool.Refused })
		s.current = &catalogue{
			from:   tools,
			byName: make(map[string]*offered, len(usable)),
			index:  sync.OnceValue(func() *index.Index { return index.New(usable, s.config.Index) }),
		}
		for _, t := range usable {
			s.current.byName[t.Name] = &offered{t, sync.OnceValues(func() (*form.Form, error) { return form.New(t, s.config.Personal) })}
		}
	}
	return s.current, nil
}

// find takes a name in the wrong case if only one tool fits.
func (c *catalogue) find(name string) (*offered, error) {
	if t := c.byName[name]; t != nil {
		return t, nil
	}
	known := slices.Sorted(maps.Keys(c.byName))
	if alike := slices.DeleteFunc(slices.Clone(known), func(n string) bool { return !strings.EqualFold(n, name) }); len(alike) == 1 {
		return c.byName[alike[0]], nil
	}
	if near := names.Nearest(name, known, 3); len(near) > 0 {
		return nil, fmt.Errorf("there is no operation %q; the nearest are %s", name, strings.Join(near, ", "))
	}
	return nil, fmt.Errorf("there is no operation %q; use search_tools to find one", name)
}

type searchQuery struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

// searchMatch is an operation as the client's model reads it.
type searchMatch struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Confirm     bool           `json:"needs_confirmation,omitzero"`
	Unusable    string         `json:"unusable,omitempty"`
}

func (s *Server) search(ctx context.Context, _ *sdk.CallToolRequest, q searchQuery) (*sdk.CallToolResult, error) {
	c, err := s.catalogue(ctx)
	if err != nil {
		return nil, err
	}
	matches, err := c.index().Search(ctx, index.Query{Text: q.Query, Top: cmp.Or(q.Limit, 5)})
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return success(fmt.Sprintf("None of the %d operations matches. Try other words.", len(c.byName))), nil
	}
	found := make([]searchMatch, len(matches))
	for i, m := range matches {
		found[i] = searchMatch{Name: m.Tool.Name, Description: m.Tool.Description, Confirm: s.decide(m.Tool) != tool.Runs}
		if form, err := c.byName[m.Tool.Name].form(); err != nil {
			found[i].Unusable = err.Error()
		} else {
			found[i].Parameters = form.Parameters()
		}
	}
	text, err := json.Marshal(found, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return success(string(text)), err
}
