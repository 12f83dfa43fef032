package oidc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/errand/errand/server"
)

// Verify checks a token's signature, issuer, audience and times. The caller's ID
// is the claim "sub", since a person can often choose or change the others.
func (p *Provider) Verify(ctx context.Context, token string) (server.Caller, error) {
	caller, _, err := p.verify(ctx, token)
	return caller, err
}

func (p *Provider) verify(ctx context.Context, token string) (caller server.Caller, expiry time.Time, err error) {
	signature := &signatureCheck{provider: p}
	verified, err := oidc.NewVerifier(p.config.Issuer, signature, &oidc.Config{
		SkipClientIDCheck: true, // it takes only one audience
		SupportedSigningAlgs: []string{
			oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
		},
	}).Verify(ctx, token)
	if err != nil {
		return caller, expiry, cmp.Or(signature.err, err)
	}
	if !slices.ContainsFunc(verified.Audience, func(name string) bool { return slices.Contains(p.config.Audience, name) }) {
		return caller, expiry, fmt.Errorf("the token is addressed to %q, and the audience is %q", verified.Audience, p.config.Audience)
	}
	if verified.Subject == "" {
		return caller, expiry, errors.New(`the token has no "sub"`)
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return caller, expiry, err
	}
	text := func(claim string) string {
		value, _ := claims[claim].(string)
		return value
	}
	return server.Caller{
		ID:     verified.Subject,
		Name:   cmp.Or(text("name"), text("preferred_username"), text("email"), verified.Subject),
		Roles:  rolesIn(claims, p.config.Roles),
		Claims: claims,
	}, verified.Expiry, nil
}

// A signatureCheck is the key set for one token. The verifier calls it only for a
// well-formed token, and passes on just the text of its error.
type signatureCheck struct {
	provider *Provider
	err      error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, token string) (payload []byte, err error) {
	found, err := c.provider.discover(ctx)
	if err == nil {
		payload, err = found.keys.verify(ctx, token)
	}
	c.err = err
	return payload, err
}

// rolesIn reads a list of roles, one role, or an object with a key for each.
func rolesIn(claims map[string]any, path string) (roles []string) {
	claim, _ := server.Caller{Claims: claims}.Claim(path)
	switch value := claim.(type) {
	case string:
		if path == "scope" || path == "scp" { // OAuth's own lists. Elsewhere a role may have a space
			return strings.Fields(value)
		}
		return []string{value}
	case []any:
		for _, item := range value {
			if role, ok := item.(string); ok {
				roles = append(roles, role)
			}
		}
	case map[string]any:
		for _, role := range slices.Sorted(maps.Keys(value)) {
			if value[role] != false && value[role] != nil {
				roles = append(roles, role)
			}
		}
	}
	return roles
}
