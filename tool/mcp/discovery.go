package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool/oauth"
)

// This file finds where people sign in to a server, as MCP's authorization chapter says.

// A challenge is a server's refusal of a request that a token might mend.
type challenge struct {
	// wantsScope says that the token was good, but does not allow enough.
	wantsScope  bool
	scopes      []string
	metadataURL string
}

func (c *challenge) Error() string {
	if c.wantsScope {
		return fmt.Sprintf("HTTP 403 Forbidden: it wants the scopes %q", c.scopes)
	}
	return `HTTP 401 Unauthorized: give the server's credentials under "headers", or leave them out to sign in`
}

// challengeOf returns nil for any other reply.
func challengeOf(resp *http.Response) *challenge {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return nil
	}
	c := new(challenge)
	all, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // there are other ways to find out
	for _, one := range all {
		c.metadataURL = cmp.Or(c.metadataURL, one.Params["resource_metadata"])
		if one.Scheme == "bearer" {
			c.scopes = strings.Fields(one.Params["scope"])
			c.wantsScope = resp.StatusCode == http.StatusForbidden && one.Params["error"] == "insufficient_scope"
		}
	}
	if resp.StatusCode == http.StatusForbidden && !c.wantsScope {
		return nil
	}
	return c
}

const discoveryTime = 30 * time.Second

var errNoSignIn = errors.New("it does not ask anybody to sign in")

// discover returns a server's provider. The challenge is nil if it has refused nothing.
func discover(ctx context.Context, address string, config oauth.Config, refusal *challenge) (oauth.Provider, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTime)
	defer cancel()
	server, _ := url.Parse(address) // checked with the endpoint
	client := discoveryClient(ctx, server)
	defer client.CloseIdleConnections()
	c := cmp.Or(refusal, new(challenge))

	origin := server.Scheme + "://" + server.Host
	resource, err := findResource(ctx, client, server, c.metadataURL)
	described := resource != nil
	switch {
	case err != nil:
		return oauth.Provider{}, err
	case !described && refusal == nil && config.TokenURL == "":
		return oauth.Provider{}, errNoSignIn
	case !described: // in the protocol of 2025-03-26 a server is its own provider
		resource = &oauthex.ProtectedResourceMetadata{Resource: origin + strings.TrimSuffix(server.EscapedPath(), "/"), AuthorizationServers: []string{origin}}
	}
	p := oauth.Provider{Config: config, Resource: resource.Resource}
	if p.Scopes == nil {
		p.Scopes = c.scopes
	}
	if len(p.Scopes) == 0 && config.Scopes == nil {
		p.Scopes = resource.ScopesSupported
	}
	if config.TokenURL != "" && (config.AuthorizationURL != "" || config.Flow == oauth.Password) {
		return p, nil
	}

	issuer := resource.AuthorizationServers[0]
	metadata, err := auth.GetAuthServerMetadata(ctx, issuer, client)
	switch {
	case err != nil:
		return p, fmt.Errorf("the metadata of %s: %w", issuer, err)
	case metadata == nil && described:
		return p, fmt.Errorf("%s has no metadata", issuer)
	case metadata == nil:
		metadata = &oauthex.AuthServerMeta{AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token", RegistrationEndpoint: origin + "/register"}
	case !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256"):
		return p, fmt.Errorf("%s does not say that it supports PKCE", issuer)
	}
	return withMetadata(p, metadata), nil
}

func withMetadata(p oauth.Provider, m *oauthex.AuthServerMeta) oauth.Provider {
	p.AuthorizationURL, p.TokenURL = cmp.Or(p.AuthorizationURL, m.AuthorizationEndpoint), cmp.Or(p.TokenURL, m.TokenEndpoint)
	p.Issuer, p.NamesIssuer = m.Issuer, m.AuthorizationResponseIssParameterSupported
	p.RegistrationURL, p.AuthMethods = m.RegistrationEndpoint, m.TokenEndpointAuthMethodsSupported
	if !m.ClientIDMetadataDocumentSupported {
		p.ClientMetadataURL = ""
	}
	const refreshScope = "offline_access" // alone, it would replace the provider's default scopes
	if len(p.Scopes) > 0 && slices.Contains(m.ScopesSupported, refreshScope) && !slices.Contains(p.Scopes, refreshScope) {
		p.Scopes = append(slices.Clip(p.Scopes), refreshScope)
	}
	return p
}

// findResource reads a server's own metadata (RFC 9728), and returns nil if it has
// none. The SDK's reader would refuse a server whose URL has a query or another last slash.
func findResource(ctx context.Context, client *http.Client, server *url.URL, named string) (*oauthex.ProtectedResourceMetadata, error) {
	known := server.Scheme + "://" + server.Host + "/.well-known/oauth-protected-resource"
	for _, address := range slices.Compact([]string{named, known + strings.TrimSuffix(server.EscapedPath(), "/"), known}) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if address == "" || err != nil {
			continue
		}
		resp, err := client.Do(req)
		if err != nil {
			return nil, fmt.Errorf("its metadata: %w", err)
		}
		body, err := textfile.ReadAll(resp.Body, 1<<20)
		_ = resp.Body.Close()
		var m oauthex.ProtectedResourceMetadata
		switch {
		case resp.StatusCode >= 500:
			return nil, fmt.Errorf("its metadata: HTTP %d", resp.StatusCode)
		case err != nil || resp.StatusCode != http.StatusOK || json.Unmarshal(body, &m) != nil || m.Resource == "":
			continue
		case !covers(m.Resource, server): // it would be given a token that is meant for another
			return nil, fmt.Errorf("its metadata is that of another server, %.200q", m.Resource)
		case len(m.AuthorizationServers) == 0:
			return nil, errors.New("its metadata names no authorization server")
		}
		return &m, nil
	}
	return nil, nil
}

// covers reports whether a resource is a server's address, or one above it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && redact.SameOrigin(u, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// discoveryClient keeps a public server from pointing errand at a private network.
// Behind a proxy, that is for the proxy to do.
func discoveryClient(ctx context.Context, server *url.URL) *http.Client {
	private := func(ip netip.Addr) bool { return !ip.Unmap().IsGlobalUnicast() || ip.Unmap().IsPrivate() }
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", server.Hostname()) // with none, it counts as public
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: server})
	dialer := new(net.Dialer)
	if proxy == nil && !slices.ContainsFunc(addresses, private) {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(address); err != nil || private(to.Addr()) {
				return errors.New("a public server may not name a private address")
			}
			return nil
		}
	}
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= 10 || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
				return errors.New("it redirects without end, or to plain HTTP")
			}
			return nil
		},
	}
}
