package openapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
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

// grants picks the operation's first alternative for which there are secrets,
// or else the one for which there are most.
func (op *operation) grants(auth map[string]string) ([]grant, error) {
	a := op.api.auth
	security := cmp.Or(op.node.get("security"), op.api.doc.root.get("security"))
	public := op.node.has("security") && security.empty()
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

// credentials returns what is known even with an error, to scrub that error.
func (op *operation) credentials(ctx context.Context, auth map[string]string) (*credentials, error) {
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
	if len(c.values) > 0 {
		return "the API refused the credential; the operator can give another with --api-auth SCHEME=ENV"
	}
	return "no credential was sent; the operator can give one with --api-auth SCHEME=ENV (" + op.api.auth.choices() + ")"
}
