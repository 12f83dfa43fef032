package mcp

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// runtimeConfig is that of one call's runtime.
func (s *Server) runtimeConfig() errand.Config {
	return errand.Config{Logger: s.config.Logger, Callers: map[string]errand.Caller{"": s.config.Caller}, Store: &audited{keep: s.config.Audit}}
}

// audited is a memory store that has its audit records kept elsewhere before they count.
type audited struct {
	store.Memory
	keep func(context.Context, ...store.Record) error
}

func (a *audited) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	records := slices.DeleteFunc(slices.Clone(c.Records), func(r store.Record) bool { return r.List != ledger.AuditList })
	if len(records) > 0 && a.keep != nil {
		if err := a.keep(ctx, records...); err != nil {
			return store.Receipt{}, errand.Refuse("keep the audit record: %w", err)
		}
	}
	c.Records = nil
	return a.Memory.Append(ctx, c)
}

// forCaller is a source that is always asked for one caller, also in a search.
type forCaller struct {
	tool.Source
	caller tool.Caller
}

func (f forCaller) Tools(ctx context.Context) ([]*tool.Tool, error) {
	return f.Source.Tools(tool.WithCaller(ctx, f.caller))
}

// refuseApprovers ends a call that waits for approvers. The client's user is the
// person who asked, and nobody else can reach the call's session.
func refuseApprovers(pending []event.Event) error {
	for _, e := range pending {
		if request, _ := e.(event.ApprovalRequested); request.Approvers != nil {
			return fmt.Errorf("%s was not run: it needs the approval of %s, who can be asked only through errand serve", request.Tool, card.Roles(request.Approvers))
		}
	}
	return nil
}
