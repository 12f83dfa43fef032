// Package tokenhttp has what every request to an OAuth2 token endpoint needs.
package tokenhttp

import (
	"context"
	"errors"
	"net/http"

	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/redact"
)

// Context has package oauth2 use a client, and keeps the secrets in its requests
// at the origin to which they were first sent.
func Context(ctx context.Context, client *http.Client) context.Context {
	confined := *client
	confined.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		switch {
		case !redact.SameOrigin(next.URL, via[0].URL):
			return errors.New("the token endpoint redirects to another origin")
		case len(via) >= 10:
			return errors.New("stopped after 10 redirects")
		}
		return nil
	}
	return context.WithValue(ctx, oauth2.HTTPClient, &confined)
}
