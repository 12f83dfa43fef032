package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/openapi"
)

// ErrNoTools says that the settings name no source of tools.
var ErrNoTools = errors.New("there are no tools: give --api, --mcp or --tools")

func (a Agent) hasTools() bool { return len(a.API)+len(a.MCP)+len(a.MCPServers)+len(a.Tools) > 0 }

// Catalogue returns the main agent's tools under its policy. It needs no model.
func (s *Setup) Catalogue(ctx context.Context) (tool.Source, error) {
	forges := s.forgeTools()
	if !s.hasTools() && len(forges) == 0 {
		return nil, ErrNoTools
	}
	if s.catalogue == nil {
		source, err := s.load(ctx, s.Agent)
		if err != nil {
			return nil, err
		}
		if len(forges) > 0 {
			source = tool.Join(source, forges)
		}
		if s.catalogue, err = s.govern(ctx, source, s.Policy); err != nil {
			return nil, err
		}
	}
	return s.catalogue, nil
}

// govern applies a policy, and warns of the parts that do nothing.
func (s *Setup) govern(ctx context.Context, source tool.Source, policy tool.Policy) (tool.Source, error) {
	tools, err := source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	for _, idle := range policy.Unmatched(tools) {
		s.Logger.Warn("policy: " + idle)
	}
	return policy.Apply(source), nil
}

// load reads an agent's own sources. Programs are started last, once all else is good.
func (s *Setup) load(ctx context.Context, a Agent) (tool.Source, error) {
	var sources []tool.Source
	var apis []*openapi.API
	for _, entry := range a.API {
		api, err := entry.load(ctx, a)
		if err != nil {
			return nil, err
		}
		s.reportProblems(api)
		sources, apis = append(sources, api), append(apis, api)
	}
	s.APIs = append(s.APIs, apis...)
	if err := checkSchemes(a.APIAuth, apis); err != nil {
		return nil, err
	}
	for _, path := range a.Tools {
		saved, err := mcp.LoadFile(string(path))
		if err != nil {
			return nil, err
		}
		sources = append(sources, saved)
	}
	servers, err := a.servers()
	if err != nil || len(servers) == 0 {
		return tool.Join(sources...), err
	}
	client, err := mcp.Connect(ctx, servers, mcp.ClientConfig{Logger: s.Logger})
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, client)
	return tool.Join(append(sources, client)...), nil
}

func checkSchemes(auth Auth, apis []*openapi.API) error {
	for _, scheme := range slices.Sorted(maps.Keys(auth)) {
		if !slices.ContainsFunc(apis, func(api *openapi.API) bool { return api.HasScheme(scheme) }) {
			return fmt.Errorf("--api-auth: no document given with --api has the security scheme %q", scheme)
		}
	}
	return nil
}

// reportProblems warns of a document's faults. Finding them means reading every
// operation, so unless asked it does that only if a part is plainly missing.
func (s *Setup) reportProblems(api *openapi.API) {
	const few = 5
	if !s.Thorough && !api.Partial() {
		return
	}
	problems := api.Problems()
	for i, problem := range problems {
		if i == few && !s.Thorough {
			s.Logger.Warn(fmt.Sprintf("the document has %d more faults: errand tools lint lists them", len(problems)-few))
			return
		}
		s.Logger.Warn(problem.String())
	}
}

func (api API) load(ctx context.Context, a Agent) (_ *openapi.API, err error) {
	config := openapi.Config{
		BaseURL: cmp.Or(api.URL, a.APIURL), Prefix: api.Prefix, ServerVariables: api.ServerVariables, TokenURL: api.TokenURL,
		Scopes: api.Scopes, AllowRefs: texts(api.AllowRefs), Timeout: time.Duration(a.CallTimeout), Auth: map[string]string{},
		Charset: htmlindex.Get,
	}
	if api.Auth == nil {
		api.Auth, config.SharedAuth = a.APIAuth, len(a.API) > 1
	}
	for _, scheme := range slices.Sorted(maps.Keys(api.Auth)) {
		if config.Auth[scheme], err = secret("--api-auth "+scheme, api.Auth[scheme]); err != nil {
			return nil, err
		}
	}
	if config.Header, err = expandHeaders(api.Headers); err != nil {
		return nil, err
	}
	if api.Data != nil {
		return openapi.Parse(ctx, api.Data, config)
	}
	return openapi.Load(ctx, string(api.Document), config)
}

// servers gathers the MCP servers. One from errand.yaml starts in that file's folder.
func (a Agent) servers() (mcp.Servers, error) {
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

// CheckServers reports an API that has no address. Its tools can be listed but not run.
func (s *Setup) CheckServers() error {
	for _, api := range s.APIs {
		if err := api.CheckServers(); err != nil {
			return err
		}
	}
	return nil
}

// Index returns the settings of the main agent's index.
func (s *Setup) Index() (index.Config, error) { return s.Selection.index(s.mainModel()) }

func (s Selection) index(main Model) (config index.Config, err error) {
	if s.EmbeddingModel.Name == "" {
		return config, nil
	}
	if config.Embedder, err = s.EmbeddingModel.beside(main).openEmbedder(); err != nil {
		return config, err
	}
	config.CacheDir, err = MakeDataPath("vectors")
	return config, err
}

func texts(paths []Path) []string {
	var list []string
	for _, path := range paths {
		list = append(list, string(path))
	}
	return list
}
