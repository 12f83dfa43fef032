package wiring

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand/errand/tool/oauth"
)

// Accounts returns an owner's account at each API and MCP server that people sign in to.
func (s *Setup) Accounts(ctx context.Context, owner string) (accounts []*oauth.Account, err error) {
	if _, err := s.Catalogue(ctx); err != nil {
		return nil, err
	}
	var reasons []error
	for _, api := range s.APIs {
		account, err := api.Account(ctx, owner)
		if err == nil {
			accounts = append(accounts, account)
		}
		reasons = append(reasons, err)
	}
	for _, client := range s.MCPClients {
		more, err := client.Accounts(ctx, owner)
		accounts, reasons = append(accounts, more...), append(reasons, err)
	}
	if len(accounts) == 0 {
		return nil, cmp.Or(errors.Join(reasons...), errors.New("there is nothing to sign in to: give --api or --mcp"))
	}
	if err := errors.Join(reasons...); err != nil {
		s.Logger.Warn(err.Error())
	}
	return accounts, nil
}
