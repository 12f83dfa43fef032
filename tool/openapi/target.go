package openapi

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

// target says where a call would go, and as whom. It sends nothing.
func (op *operation) target(ctx context.Context, call tool.Call) (tool.Target, error) {
	a := op.api.auth
	server, err := op.server(a.placeholders())
	if err != nil {
		return tool.Target{}, err
	}
	accounts, err := op.callers(ctx, call)
	if err != nil {
		return tool.Target{}, err
	}
	if err := op.addOwn(ctx, call, accounts); err != nil {
		return tool.Target{}, err
	}
	a.addConfigured(accounts, server)
	if err := op.api.config.addClaimed(ctx, accounts); err != nil {
		return tool.Target{}, err
	}

	address := strings.TrimRight(redact.URL(server.String()), "/")
	keys := []string{address} // unmasked, since a secret in it may name an account
	var names []string
	for _, where := range slices.Sorted(maps.Keys(accounts)) {
		keys = append(keys, where, accounts[where].Key)
		if name := accounts[where].Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	shown := event.Target{Name: op.api.Title(), Address: a.suspects.String(address), Identity: joinSome(", ", names...)}
	return tool.Target{Target: shown, Fingerprint: account.Digest(keys...)}, nil
}

// addOwn counts a person's own token as that person, so that an approval outlives it.
func (op *operation) addOwn(ctx context.Context, call tool.Call, accounts map[string]account.Account) error {
	own, err := op.ownAccount(ctx, call)
	if own == nil || err != nil {
		return err
	}
	inUse, err := own.InUse(ctx)
	if inUse {
		accounts[inHeader+" "+authorization.folded().name] = account.Account{Name: own.Identity(), Key: "own " + own.Holder()}
	}
	return err
}

// callers returns the accounts of a call's credentials, by where each is sent.
func (op *operation) callers(ctx context.Context, call tool.Call) (map[string]account.Account, error) {
	config := op.api.config
	accounts, err := op.accounts(ctx, call)
	if err != nil {
		return nil, err
	}
	var name string
	if config.Identity != nil {
		name, err = config.Identity(ctx, call)
		if err != nil {
			return nil, op.api.auth.withheld(ctx, call, err)
		}
	}
	// A token that is made anew for each call would void every approval. Only the
	// person for whom it is made says whose it is.
	again := accounts
	if name == "" && config.Credentials != nil && len(accounts) > 0 {
		again, err = op.accounts(ctx, call)
		if err != nil {
			return nil, err
		}
	}
	for where, a := range accounts {
		if name != "" || a.Key != again[where].Key {
			accounts[where] = account.Account{Name: a.Name}
		}
	}
	if name != "" {
		accounts["identity"] = account.Account{Name: name, Key: name}
	}
	if config.Credentials != nil {
		accounts["owner"] = account.Account{Key: call.Owner}
	}
	return accounts, nil
}

// accounts asks for a call's secrets once, and says whose each is.
func (op *operation) accounts(ctx context.Context, call tool.Call) (map[string]account.Account, error) {
	auth, err := op.api.auth.secretsFor(ctx, call)
	if err != nil {
		return nil, err
	}
	grants, err := op.grants(auth)
	if err != nil {
		return nil, err
	}
	accounts := map[string]account.Account{}
	for _, g := range grants {
		a := account.Of(g.present(g.secret))
		if g.buysToken(op.api.config) {
			address, err := op.tokenURL(g)
			if err != nil {
				return nil, err
			}
			id, _, _ := strings.Cut(g.secret, ":")
			a = account.Account{Name: id, Key: account.Digest(redact.URL(address.String()), address.RawQuery, id)}
		}
		accounts[g.in+" "+g.folded().name] = a
	}
	return accounts, nil
}

// tracingHeaders may differ in each process, and never choose an account.
var tracingHeaders = []string{"User-Agent", "Traceparent", "Tracestate", "X-Request-Id", "X-Correlation-Id"}

// addConfigured adds what the operator sends with every call. Any header or
// parameter may choose a tenant, as Stripe-Account does, whatever its name.
func (a *authorizer) addConfigured(accounts map[string]account.Account, server *url.URL) {
	for name, values := range a.config.Header {
		name = http.CanonicalHeaderKey(name)
		if !slices.Contains(tracingHeaders, name) {
			accounts["extra header "+name] = account.Of(strings.Join(values, ", "))
		}
	}
	for name, values := range server.Query() {
		accounts["extra query "+name] = account.Of(strings.Join(values, ", "))
	}
	if server.User != nil {
		password, _ := server.User.Password()
		accounts["user"] = account.OfUser(server.User.Username(), password)
	}
}
