package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
	"github.com/errand/errand/tool/openapi"
)

// ErrNoTools says that the settings name no source of tools.
var ErrNoTools = errors.New("there are no tools: give --api, --mcp or --tools")

func hasTools(a config.Agent) bool { return len(a.API)+len(a.MCP)+len(a.MCPServers)+len(a.Tools) > 0 }

// Catalogue returns the main agent's tools under its policy. It needs no model.
func (s *Setup) Catalogue(ctx context.Context) (tool.Source, error) {
	if !s.hasCatalogue() {
		return nil, ErrNoTools
	}
	if s.catalogue != nil {
		return s.catalogue, nil
	}
	var sources []tool.Source
	if s.Demo {
		shop, err := s.shopTools(ctx)
		if err != nil {
			return nil, err
		}
		sources = append(sources, shop)
	}
	own, err := s.load(ctx, s.Agent)
	if err != nil {
		return nil, err
	}
	sources = append(sources, own...)
	forges, err := s.forgeTools()
	if err != nil {
		return nil, err
	}
	if len(forges) > 0 {
		sources = append(sources, forges)
	}
	s.ungoverned, err = s.withRecipes(ctx, tool.Join(sources...))
	if err != nil {
		return nil, err
	}
	if err := s.checkTopPolicy(ctx); err != nil {
		return nil, err
	}
	s.catalogue = s.Policy.Apply(s.ungoverned)
	return s.catalogue, nil
}

func (s *Setup) hasCatalogue() bool { return s.HasOtherTools() || s.Recipes != "" || s.savesRecipes }

// HasOtherTools reports whether the main agent has a source of tools besides recipes.
func (s *Setup) HasOtherTools() bool { return s.Demo || hasTools(s.Agent) || hasForgeTools() }

// load reads an agent's own sources. Programs are started last, once all else is good.
func (s *Setup) load(ctx context.Context, a config.Agent) ([]tool.Source, error) {
	if err := checkGivenURLs(a); err != nil {
		return nil, err
	}
	var sources []tool.Source
	var apis, sharing []*openapi.API
	for _, entry := range a.API {
		api, err := s.loadAPI(ctx, entry, a)
		if err != nil {
			return nil, err
		}
		s.reportProblems(api)
		sources, apis = append(sources, api), append(apis, api)
		if entry.Auth == nil && entry.OAuth == nil {
			sharing = append(sharing, api)
		}
	}
	s.APIs = append(s.APIs, apis...)
	if err := cmp.Or(checkSchemes(a.APIAuth, apis), checkOneOriginEach(a.APIAuth, sharing)); err != nil {
		return nil, err
	}
	for _, path := range a.Tools {
		saved, err := mcp.LoadFile(string(path))
		if err != nil {
			return nil, err
		}
		sources = append(sources, saved)
	}
	servers, err := a.Servers()
	if err != nil || len(servers) == 0 {
		return sources, err
	}
	client, err := mcp.Connect(ctx, servers, mcp.ClientConfig{Logger: s.Logger, Keyring: s.Keyring(), Optional: len(sources) > 0 || s.Demo})
	if err != nil {
		return nil, err
	}
	s.closers, s.MCPClients = append(s.closers, client), append(s.MCPClients, client)
	return append(sources, client), nil
}

func checkSchemes(auth config.Auth, apis []*openapi.API) error {
	for _, scheme := range slices.Sorted(maps.Keys(auth)) {
		if !slices.ContainsFunc(apis, func(api *openapi.API) bool { return api.HasScheme(scheme) }) {
			return fmt.Errorf("--api-auth: no document given with --api has the security scheme %q", scheme)
		}
	}
	return nil
}

// checkOneOriginEach keeps one API's secret from another that happens to have a
// scheme of the same name. Such APIs must all be served from the same origins.
func checkOneOriginEach(auth config.Auth, apis []*openapi.API) error {
	for _, scheme := range slices.Sorted(maps.Keys(auth)) {
		var origins [][]*url.URL
		for _, api := range apis {
			if api.HasScheme(scheme) {
				origins = append(origins, api.Origins())
			}
		}
		if err := checkSameOrigins(scheme, origins); err != nil {
			return err
		}
	}
	return nil
}

// checkGivenURLs is the same check before any document is loaded, since one that
// is on its API's origin is fetched with the secrets that suit any document.
func checkGivenURLs(a config.Agent) error {
	var origins [][]*url.URL
	for _, entry := range a.API {
		address, err := url.Parse(cmp.Or(entry.URL, a.APIURL))
		if err == nil && address.Host != "" && entry.Auth == nil {
			origins = append(origins, []*url.URL{{Scheme: address.Scheme, Host: address.Host}})
		}
	}
	for _, scheme := range slices.Sorted(maps.Keys(a.APIAuth)) {
		if scheme == "bearer" || scheme == "basic" || strings.Contains(scheme, ":") {
			return checkSameOrigins(scheme, origins)
		}
	}
	return nil
}

// checkSameOrigins takes the origins of each API that would get a secret.
func checkSameOrigins(scheme string, origins [][]*url.URL) error {
	for _, one := range origins {
		for _, other := range slices.Concat(origins...) {
			if len(one) > 0 && !slices.ContainsFunc(one, func(u *url.URL) bool { return redact.SameOrigin(u, other) }) {
				return fmt.Errorf("--api-auth: the secret for %q would go to both %s and %s: give each API its own auth in %s", scheme, one[0], other, config.FileName)
			}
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

func (s *Setup) loadAPI(ctx context.Context, api config.API, a config.Agent) (_ *openapi.API, err error) {
	options, err := documentOptions(api, a)
	if err != nil {
		return nil, err
	}
	if api.OAuth == nil && api.Auth == nil && a.APIClientID != "" {
		api.OAuth = &oauth.Config{ClientID: a.APIClientID}
	}
	options.Keyring = s.Keyring()
	if options.OAuth, err = resolveOAuth(api.OAuth); err != nil {
		return nil, err
	}
	if api.Auth == nil && api.OAuth == nil { // the operator's secret must not go with a person's call
		api.Auth, options.SharedAuth = a.APIAuth, len(a.API) > 1
	}
	for _, scheme := range slices.Sorted(maps.Keys(api.Auth)) {
		if options.Auth[scheme], err = secret("--api-auth "+scheme, api.Auth[scheme]); err != nil {
			return nil, err
		}
	}
	if options.Header, err = expandHeaders(api.Headers); err != nil {
		return nil, err
	}
	return openapi.Load(ctx, string(api.Document), options)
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
func (s *Setup) Index() (index.Config, error) {
	return indexConfig(s.Selection.EmbeddingModel, s.MainModel())
}

func indexConfig(embedding, main config.Model) (options index.Config, err error) {
	if embedding.Name == "" {
		return options, nil
	}
	if options.Embedder, err = openEmbedder(embedding.Beside(main)); err != nil {
		return options, err
	}
	options.CacheDir, err = config.MakeDataPath("vectors")
	return options, err
}

// FirstScheme checks the documents of new settings, whose secrets need not be set
// yet, and returns the first security scheme that they declare.
func FirstScheme(ctx context.Context, s *config.Settings) (scheme string, err error) {
	var apis []*openapi.API
	for _, entry := range s.API {
		options, err := documentOptions(entry, s.Agent)
		if err != nil {
			return "", err
		}
		api, err := openapi.Load(ctx, string(entry.Document), options)
		if err != nil {
			return "", err
		}
		apis = append(apis, api)
		scheme = cmp.Or(scheme, cmp.Or(api.Schemes()...))
	}
	return scheme, checkSchemes(s.APIAuth, apis)
}
