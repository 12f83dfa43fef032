package wiring

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/errand/errand/server"
	"github.com/errand/errand/server/oidc"
)

// Provider returns the OpenID provider under auth, or nil if there is none. One
// that cannot be reached is only a warning, since it may be starting too.
func (s *Setup) Provider(ctx context.Context) (server.Provider, error) {
	if s.Auth == nil {
		return nil, nil
	}
	var unset error
	clientSecret := reference.ReplaceAllStringFunc(s.Auth.ClientSecret, func(ref string) string {
		text, err := secret("client-secret", ref[2:len(ref)-1])
		unset = cmp.Or(unset, err)
		return text
	})
	provider, err := oidc.New(oidc.Config{
		Issuer: s.Auth.Issuer, Audience: s.Auth.Audience, Roles: s.Auth.Roles,
		ClientID: s.Auth.ClientID, ClientSecret: clientSecret, Scopes: s.Auth.Scopes,
	})
	if err := cmp.Or(unset, err); err != nil {
		return nil, fmt.Errorf("auth: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := provider.Check(ctx); err != nil {
		s.Logger.Warn("only the operator's token works until the provider answers", "issuer", s.Auth.Issuer, "error", err)
	}
	return provider, nil
}

// maxAge is [errand.Config.MaxAge].
func (s *Setup) maxAge() time.Duration {
	if s.Auth == nil {
		return 0
	}
	return time.Duration(s.Auth.MaxAge)
}
