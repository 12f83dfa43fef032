package openapi_test

import (
	"net/http"
	"testing"

	"github.com/errand/errand/tool"
)

func TestOnlyTheOperatorsHeadersTakeClaims(t *testing.T) {
	m := serve(t, nil)
	config := m.config()
	config.Header = http.Header{"x-tenant": {"t-${caller.tenant}"}}
	list := first(t, v31+`paths: {/a: {get: {parameters: [{name: X-Note, in: header, schema: {type: string}}]}}}`, config)
	call := callOf(list, `{"X-Note":"${caller.tenant}"}`)
	as := func(tenant any) error {
		_, err := list.Run(tool.WithCaller(t.Context(), tool.Caller{ID: "ada", Claims: map[string]any{"tenant": tenant}}), call)
		return err
	}
	equal(t, as("acme"), nil)
	equal(t, m.last(t).Header.Get("X-Tenant")+" "+m.last(t).Header.Get("X-Note"), "t-acme ${caller.tenant}")
	wantError(t, as(nil), `no claim "tenant"`)
	wantError(t, as("acme\r\nX-Admin: yes"), "cannot be sent in a header")
	equal(t, m.count(), 1)
}
