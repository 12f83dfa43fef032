package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// This file has each person call the API with a token of their own.

// personalFlow is what a scheme says of signing a person in.
type personalFlow struct {
	flow                       oauth.Flow
	authorizationURL, tokenURL string
	// discoveryURL is that of an OpenID provider's metadata, which has the other two.
	discoveryURL string
}

// readPersonalFlows returns a scheme's flows for people.
func readPersonalFlows(n node) (flows []personalFlow) {
	add := func(flow oauth.Flow, n node) {
		flows = append(flows, personalFlow{flow: flow, authorizationURL: n.get("authorizationUrl").text(), tokenURL: n.get("tokenUrl").text()})
	}
	if all := n.get("flows"); all.has("authorizationCode") {
		add(oauth.Code, all.get("authorizationCode"))
	}
	if all := n.get("flows"); all.has(passwordFlow) {
		add(oauth.Password, all.get(passwordFlow))
	}
	if flow := map[string]oauth.Flow{"accessCode": oauth.Code, "password": oauth.Password}[n.get("flow").text()]; flow != "" {
		add(flow, n)
	}
	if address := n.get("openIdConnectUrl").text(); address != "" {
		flows = append(flows, personalFlow{flow: oauth.Code, discoveryURL: address})
	}
	return flows
}

// people is how people sign in to an API.
type people struct {
	api *API
	// required says that the operator has asked for it. Otherwise a call goes out
	// bare until the API refuses one.
	required bool
	config   oauth.Config
	scheme   string
	personalFlow

	mu    sync.Mutex
	found *oauth.Provider
}

// newPeople returns nil if calls are not made with people's own tokens.
func newPeople(a *API) (*people, error) {
	c := a.config
	p := &people{api: a, required: c.OAuth != nil, config: *cmp.Or(c.OAuth, new(oauth.Config))}
	if p.config.Flow == "" && p.config.AuthorizationURL != "" {
		p.config.Flow = oauth.Code
	}
	wanted := []oauth.Flow{oauth.Code, oauth.Password}
	if p.config.Flow != "" {
		wanted = []oauth.Flow{p.config.Flow}
	} else if p.config.ClientID == "" { // a password needs no client
		slices.Reverse(wanted)
	}
	p.scheme, p.personalFlow = a.auth.findFlow(wanted)
	p.config.Flow = cmp.Or(p.config.Flow, p.flow, oauth.Code)
	switch {
	case p.required && c.Keyring == nil:
		return nil, errors.New("Config.OAuth needs a Config.Keyring, in which to keep people's tokens")
	case p.required:
		c.Keyring.Use(p.config)
		return p, p.config.Check()
	case c.Keyring == nil || a.auth.lends() || !slices.ContainsFunc(a.auth.declared, func(s scheme) bool { return s.personal != nil }):
		return nil, nil
	}
	return p, nil
}

// findFlow returns the first of some flows that the document has, and its scheme.
func (a *authorizer) findFlow(wanted []oauth.Flow) (scheme string, _ personalFlow) {
	for _, flow := range wanted {
		for _, s := range a.declared {
			if i := slices.IndexFunc(s.personal, func(f personalFlow) bool { return f.flow == flow }); i >= 0 {
				return s.id, s.personal[i]
			}
		}
	}
	return "", personalFlow{}
}

// lends reports whether the operator gives a credential for this document.
func (a *authorizer) lends() bool {
	for name := range a.config.Auth {
		if _, err := a.scheme(name); err == nil {
			return true
		}
	}
	return a.config.Credentials != nil || a.config.Header.Get("Authorization") != ""
}

// provider puts the operator's settings over the document's.
func (p *people) provider(ctx context.Context) (*oauth.Provider, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found != nil {
		return p.found, nil
	}
	found := &oauth.Provider{Config: p.config}
	op, flow := p.api.operations[0], p.personalFlow
	if flow.discoveryURL != "" && found.TokenURL == "" && found.Flow != oauth.Forward {
		if err := p.discover(ctx, found, &flow); err != nil {
			return nil, fmt.Errorf("reading the OpenID provider's metadata: %w", err)
		}
	}
	for given, written := range map[*string]string{&found.AuthorizationURL: flow.authorizationURL, &found.TokenURL: cmp.Or(p.api.config.TokenURL, flow.tokenURL)} {
		if *given == "" && written != "" {
			address, err := op.oauthURL(written)
			if err != nil {
				return nil, err
			}
			*given = address.String()
		}
	}
	if found.Scopes == nil {
		found.Scopes = p.scopes()
	}
	p.found = found
	return found, nil
}

func (p *people) discover(ctx context.Context, found *oauth.Provider, flow *personalFlow) error {
	ctx, cancel := p.api.config.withTimeout(ctx)
	defer cancel()
	address, err := p.api.operations[0].oauthURL(flow.discoveryURL)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	resp, err := p.api.config.Client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	var metadata struct {
		Issuer        string   `json:"issuer"`
		Authorization string   `json:"authorization_endpoint"`
		Token         string   `json:"token_endpoint"`
		AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
	}
	data, err := textfile.ReadAll(resp.Body, 1<<20)
	if err != nil || resp.StatusCode != http.StatusOK || json.Unmarshal(data, &metadata) != nil {
		return cmp.Or(err, fmt.Errorf("%s gave %s, and no metadata", address.Host, statusLine(resp)))
	}
	found.Issuer, found.AuthMethods = metadata.Issuer, metadata.AuthMethods
	flow.authorizationURL, flow.tokenURL = metadata.Authorization, metadata.Token
	return nil
}

// scopes returns all that the operations need, so that one sign-in serves them.
func (p *people) scopes() (all []string) {
	if p.api.config.Scopes != nil {
		return p.api.config.Scopes
	}
	for _, op := range p.api.operations {
		for alternative := range op.security().items() {
			if alternative.has(p.scheme) {
				all = append(all, alternative.get(p.scheme).texts()...)
				break
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// account returns the account of a call's owner at an operation's server.
func (p *people) account(ctx context.Context, op *operation, call tool.Call) (*oauth.Account, error) {
	server, err := op.server(p.api.auth.placeholders())
	if err != nil {
		return nil, err
	}
	service := oauth.Service{Name: joinSome(" at ", p.api.Title(), server.Host), Address: serviceAddress(server), Config: p.config}
	if p.required {
		service.Provider, err = p.provider(ctx)
	}
	return p.api.config.Keyring.Account(ctx, service, call), err
}

// ask has a person sign in.
func (p *people) ask(ctx context.Context, account *oauth.Account) error {
	provider, err := p.provider(ctx)
	if err != nil {
		return err
	}
	return account.Ask(ctx, *provider)
}

// ownAccount returns nil if a call is not made with its owner's token.
func (op *operation) ownAccount(ctx context.Context, call tool.Call) (*oauth.Account, error) {
	if op.api.people == nil || op.public() {
		return nil, nil
	}
	return op.api.people.account(ctx, op, call)
}

// signIn is the tool's SignIn.
func (op *operation) signIn(ctx context.Context, call tool.Call, answer jsontext.Value) error {
	account, err := op.ownAccount(ctx, call)
	if account == nil || err != nil {
		return err
	}
	return account.SignIn(ctx, answer)
}

// ErrNoSignIn says that people cannot sign in to an API.
var ErrNoSignIn = errors.New(`it declares no OAuth flow for people, or the operator's credential is given: describe the provider under "oauth" (Config.OAuth)`)

// Account returns an owner's account at the API, ready for [oauth.Account.Login].
func (a *API) Account(ctx context.Context, owner string) (*oauth.Account, error) {
	if a.people == nil {
		return nil, fmt.Errorf("%s: %w", a.Title(), ErrNoSignIn)
	}
	account, err := a.people.account(ctx, a.operations[0], tool.Call{Owner: owner})
	if err != nil {
		return nil, err
	}
	if err := a.people.ask(ctx, account); !isSignIn(err) {
		if known, _ := account.InUse(ctx); !known || a.people.required { // else an earlier login has left its client
			return nil, err
		}
	}
	return account, nil
}

func isSignIn(err error) bool {
	_, is := errors.AsType[*tool.SignIn](err)
	return is
}
