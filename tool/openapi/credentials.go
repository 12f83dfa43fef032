package openapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/tool"
)

// grant is a scheme to be used in one call.
type grant struct {
	scheme
	secret string
	scopes []string
}

// buysToken reports whether the secret is "name:secret", which only a token
// endpoint may see, and not a token already.
func (g grant) buysToken(config Config) bool {
	return g.oauth && (g.flow != "" || config.TokenURL != "") && strings.Contains(g.secret, ":")
}

func (op *operation) security() node {
	return cmp.Or(op.node.get("security"), op.api.doc.root.get("security"))
}

// public reports whether the operation says that it takes no credential.
func (op *operation) public() bool { return op.node.has("security") && op.security().empty() }

// grants picks the operation's first alternative for which there are secrets,
// or else the one for which there are most.
func (op *operation) grants(auth map[string]string) ([]grant, error) {
	a := op.api.auth
	security, public := op.security(), op.public()
	var general, declared, best []grant
	for _, name := range slices.Sorted(maps.Keys(auth)) {
		s, err := a.scheme(name)
		switch g := (grant{scheme: s, secret: strings.TrimSpace(auth[name])}); {
		case err != nil && !a.config.SharedAuth:
			return nil, err
		case err != nil, g.secret == "", public && (s.declared || s.word != ""):
		case s.declared:
			declared = append(declared, g)
		default:
			general = append(general, g)
		}
	}
	stated := false
	for alternative := range security.items() {
		var found []grant
		whole := true
		for name, scopes := range alternative.members() {
			stated = stated || slices.ContainsFunc(a.declared, func(s scheme) bool { return s.id == name })
			i := slices.IndexFunc(declared, func(g grant) bool { return g.id == name })
			whole = whole && i >= 0
			if i >= 0 {
				found = append(found, grant{declared[i].scheme, declared[i].secret, scopes.texts()})
			}
		}
		if whole && len(found) > 0 {
			return append(general, found...), nil
		}
		if len(found) > len(best) {
			best = found
		}
	}
	if !stated { // Many documents declare a scheme and never say where it applies.
		best = declared
	}
	return append(general, best...), nil
}

// credentials is what one call presents.
type credentials struct {
	values map[place]string
	tokens []*token // the OAuth2 tokens among them
	// own says that one is the person's own token, and fromLogin that a login operation gave it.
	own, fromLogin bool
	masks
}

var errNoCredentials = errors.New("there are no credentials for this user; the operator can give them (Config.Credentials)")

// secretsFor returns a call's secrets by scheme. It never lends the operator's
// own to a user whom Config.Credentials does not know.
func (a *authorizer) secretsFor(ctx context.Context, call tool.Call) (map[string]string, error) {
	if a.config.Credentials == nil {
		return a.config.Auth, nil
	}
	auth, err := a.config.Credentials(ctx, call)
	switch {
	case err != nil:
		return nil, a.withheld(ctx, call, err)
	case auth == nil:
		return nil, errNoCredentials
	}
	return auth, nil
}

// withheld logs an error of the operator's code, and returns one that is safe to show.
func (a *authorizer) withheld(ctx context.Context, call tool.Call, cause error) error {
	slog.ErrorContext(ctx, "getting credentials", "session", call.Session, "call", call.ID, "error", a.suspects.Error(cause))
	return credentialsError{cause}
}

// credentialsError answers errors.Is like its cause, but keeps back the cause's
// text, which may hold a vault's address, a query or a secret.
type credentialsError struct{ cause error }

func (credentialsError) Error() string {
	return "the credentials for this call could not be found; the cause is in the operator's log"
}

func (e credentialsError) Is(target error) bool { return errors.Is(e.cause, target) }

// sendAs sends a call, and once more with new tokens if the API refuses them. A 401
// says that nothing was done, so even a write may go again.
func (op *operation) sendAs(ctx context.Context, call tool.Call, auth map[string]string) (tool.Result, error) {
	account, err := op.ownAccount(ctx, call)
	var own string
	if account != nil && err == nil {
		own, err = account.Token(ctx)
	}
	for retried := false; err == nil; retried = true {
		x := op.newExchange(call.Tool)
		result, status, failure := x.do(ctx, call, auth, own)
		switch c := x.credentials; {
		case failure != nil:
			return tool.Result{}, c.suspects.Error(failure)
		case status != http.StatusUnauthorized || retried:
			return result, nil
		case own != "":
			own, err = account.Renew(ctx, own)
		case len(c.tokens) > 0:
			for _, t := range c.tokens {
				t.refused.Store(true)
			}
		case account == nil || c.fromLogin || op.logsIn():
			return result, nil
		default:
			if err := op.api.people.ask(ctx, account); isSignIn(err) {
				return tool.Result{}, err
			}
			return result, nil // nobody can sign in, and the result says what the operator can do
		}
	}
	return tool.Result{}, err
}

// credentials returns what is known even with an error, to scrub that error.
func (op *operation) credentials(ctx context.Context, auth map[string]string, own string) (*credentials, error) {
	a := op.api.auth
	c := &credentials{values: map[place]string{}, masks: a.masks}
	if a.config.Credentials != nil { // Those of Config.Auth are masked already.
		for name, secret := range auth {
			s, _ := a.scheme(name)
			c.mask(s.spellings(secret)...)
		}
	}
	grants, err := op.grants(auth)
	for _, g := range grants {
		if g.buysToken(a.config) {
			t, err := op.token(ctx, g)
			if err != nil {
				return c, err
			}
			c.mask(t.AccessToken)
			g.secret, c.tokens = t.AccessToken, append(c.tokens, t)
		}
		c.values[g.folded()] = g.present(g.secret)
	}
	if own != "" {
		c.mask(own)
		c.values[authorization.folded()], c.own = "Bearer "+own, true
	}
	return c, err
}

// query returns a raw query with the credentials that it lacks.
func (c *credentials) query(raw string) string {
	present, _ := url.ParseQuery(raw) // What does not parse is kept as it is.
	for p, value := range c.values {
		if p.in == inQuery && !present.Has(p.name) {
			raw = joinSome("&", raw, escapeAll(p.name)+"="+escapeAll(value))
		}
	}
	return raw
}

// advice says what to do about a 401.
func (op *operation) advice(c *credentials) string {
	switch {
	case c.own:
		return "the API refused the person's own token, although it was just renewed"
	case c.fromLogin:
		return "the API refused the token from this session's login; log in again"
	case len(c.values) > 0:
		return "the API refused the credential; the operator can give another with --api-auth SCHEME=ENV"
	}
	return "no credential was sent; the operator can give one with --api-auth SCHEME=ENV (" + op.api.auth.choices() + ")"
}
