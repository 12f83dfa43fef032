package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func TestEachCallCarriesItsOwnCallersClaims(t *testing.T) {
	echo := func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return saying(req.Extra.Header.Get("X-Acting-For")), nil
	}
	for _, stateless := range []bool{false, true} {
		server := listen(t, streamable(t, sdkServer(echo, "who"), stateless))
		who := named(t, connect(t, mcp.Endpoint{URL: server.URL, Headers: map[string]string{"X-Acting-For": "${caller.sub}"}}), "who")
		for _, id := range []string{"ada", "bob"} {
			ctx := tool.WithCaller(t.Context(), tool.Caller{ID: id})
			result, err := who.Run(ctx, tool.Call{})
			equal(t, fmt.Sprint(string(result.Value), err), `"`+id+`"<nil>`)
			target, err := who.Target(ctx, tool.Call{})
			equal(t, fmt.Sprint(target.Identity, err), "X-Acting-For: "+id+"<nil>")
		}
		_, err := who.Run(t.Context(), tool.Call{})
		contains(t, err, "needs a caller")
	}
}

func TestAClientCannotGetRoundARuleOrTheAuditRecord(t *testing.T) {
	dear := func(a tool.Attempt) (bool, error) {
		item, err := a.Number("item")
		return item > 100 || !a.Caller.Holds("buyer"), err
	}
	s, kept := newShop(), new(store.Memory)
	tools := tool.Policy{Rules: []tool.Rule{{When: dear, Approvers: []string{"manager"}}}}.Apply(s.source())
	agrees := &sdk.ClientOptions{ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		return &sdk.ElicitResult{Action: "accept"}, nil
	}}
	config := mcp.ServerConfig{Caller: tool.Caller{Roles: []string{"buyer", "manager"}}, Audit: kept.PutRecords}
	a := joined(t, tools, config, "2026-07-28", agrees)
	contains(t, a.use("call_tool", `{"name":"placeOrder","arguments":{"item":500}}`), "needs the approval of manager")
	contains(t, a.use("call_tool", `{"name":"placeOrder","arguments":{"item":5}}`), "order 1")
	var outcomes []string
	for record, err := range errand.New(nil, errand.Config{Store: kept}).Audit(t.Context(), errand.AuditQuery{}) {
		outcomes = append(outcomes, fmt.Sprint(record.Outcome, err))
	}
	equal(t, fmt.Sprint(outcomes), "[cancelled<nil> ok<nil>]")

	config.Audit = func(context.Context, ...store.Record) error { return errors.New("the disk is full") }
	contains(t, joined(t, tools, config, "2026-07-28", agrees).use("call_tool", `{"name":"placeOrder","arguments":{"item":5}}`), "the disk is full")
	equal(t, s.orders.Load(), 1)
}
