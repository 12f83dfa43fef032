package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

// beside connects to the server "prod", which works, and to "test", which first passes
// each request by a gate. Each has the tool "print".
func beside(t *testing.T, gate func(http.ResponseWriter) bool) *mcp.Client {
	t.Helper()
	gated := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gate(w) {
			rawHandler("")(w, r)
		}
	}))
	c, err := mcp.Connect(t.Context(), mcp.Servers{"prod": {URL: listen(t, rawHandler("")).URL}, "test": {URL: gated.URL}}, mcp.Impatient())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func broken(w http.ResponseWriter) bool {
	w.WriteHeader(http.StatusNotFound)
	return false
}

func TestABrokenServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	c := beside(t, func(w http.ResponseWriter) bool { return mended.Load() || broken(w) })
	eventually(t, "it has failed", func() bool { return strings.Contains(fmt.Sprint(c.Problems()), "test: HTTP 404") })
	equal(t, len(toolsOf(t, c)), 1)

	mended.Store(true)
	eventually(t, "its tools are there", func() bool { return len(toolsOf(t, c)) == 2 })
	named(t, c, "test_print")
	equal(t, len(c.Problems()), 0)
}

func TestASlowServerDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	defer start()
	c := beside(t, func(http.ResponseWriter) bool {
		<-started
		return true
	})
	contains(t, c.Problems(), "test: it is still starting")
	equal(t, printed(t, c, fineReply), `"fine" 0 <nil>`)

	start()
	eventually(t, "its tools are there", func() bool { return len(toolsOf(t, c)) == 2 })
}

func TestGuardsHoldWhileTheServerWithTheSameToolIsDown(t *testing.T) {
	t.Parallel()
	c := beside(t, broken)
	for _, name := range []string{"prod_print", "prod_*"} {
		match := tool.Selector{Name: tool.Patterns{name}}
		under := func(r tool.Rule) *tool.Tool {
			r.Match = match
			return named(t, tool.Policy{Rules: []tool.Rule{r}}.Apply(c), "print")
		}
		equal(t, len(toolsOf(t, tool.Policy{Exclude: []tool.Selector{match}}.Apply(c))), 0)
		equal(t, under(tool.Rule{Permission: tool.Deny}).Permission, tool.Deny)
		equal(t, under(tool.Rule{Approvers: []string{"manager"}}).Conditional(), true)

		// The name is only a guess, so it grants nothing.
		equal(t, len(toolsOf(t, tool.Policy{Include: []tool.Selector{match}}.Apply(c))), 0)
		equal(t, under(tool.Rule{Permission: tool.Allow}).Permission, "")
		equal(t, under(tool.Rule{Permission: tool.Allow, When: func(tool.Attempt) (bool, error) { return true, nil }}).Conditional(), false)
		equal(t, under(tool.Rule{ReadOnly: new(true)}).ReadOnly, false)
	}
}
