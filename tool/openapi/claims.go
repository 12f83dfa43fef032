package openapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/tool"
)

// This file fills the caller's claims into the operator's headers. A model's
// arguments are never read for them.

func namesClaims(_ string, values []string) bool { return slices.ContainsFunc(values, claims.In) }

// claimed returns the configured headers that name claims, filled in.
func (c Config) claimed(ctx context.Context) (header http.Header, err error) {
	header = http.Header{}
	for name, values := range c.Header {
		if !namesClaims(name, values) {
			continue
		}
		for _, value := range values {
			filled, err := claims.Header(value, tool.CallerOf(ctx))
			if err != nil {
				return nil, fmt.Errorf("the header %s: %w", name, err)
			}
			header.Add(name, filled)
		}
	}
	return header, nil
}

// requestFor is request with the claims of the context's caller.
func (op *operation) requestFor(ctx context.Context, call tool.Call, secrets map[place]string) (*request, error) {
	claimed, err := op.api.config.claimed(ctx)
	if err != nil {
		return nil, err
	}
	r, err := op.request(call, secrets)
	if err != nil {
		return nil, err
	}
	for name, values := range claimed {
		r.header[name] = values
	}
	return r, nil
}

// addClaimed counts each header with claims as part of whom a call is made as.
func (c Config) addClaimed(ctx context.Context, accounts map[string]account.Account) error {
	claimed, err := c.claimed(ctx)
	for name, values := range claimed {
		accounts["extra header "+name] = account.OfHeader(name, strings.Join(values, ", "))
	}
	return err
}
