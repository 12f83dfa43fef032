package openapi_test

import (
	"net/http"
	"testing"

	"github.com/errand/errand/internal/jsonptr"
)

func TestAWriteBelowAThingIsNamedAfterIt(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/repos/o/r/issues/172" {
			w.WriteHeader(http.StatusForbidden)
		}
		reply(w, http.StatusOK, "application/json", `{"number":172,"title":"Slow search"}`)
	})
	c := newCatalogue(t, parse(t, v30+`paths:
  /repos/{owner}/{repo}: {get: {}}
  /repos/{owner}/{repo}/issues/{index}: {get: {}}
  /repos/{owner}/{repo}/issues/{n}/comments: {post: {operationId: comment, responses: {201: {}}}}
  /repos/{owner}/{repo}/issues/{n}/labels/{id}: {delete: {operationId: unlabel}}`, m.config()))
	for _, row := range []struct {
		name, arguments string
		asks            bool
		want            string
		reads           int
	}{
		{"comment", `"n":"172"`, true, "#172 Slow search in repos/o/r", 1},
		{"unlabel", `"n":"172","id":"3"`, true, "#172 Slow search: labels/3 in repos/o/r", 1},
		{"comment", `"n":"9"`, true, "o/r/issues/9/comments in ", 1},
		{"comment", `"n":"172"`, false, "o/r/issues/172/comments in ", 0},
	} {
		before, call := m.count(), callOf(c.find(row.name), `{"owner":"o","repo":"r",`+row.arguments+`}`)
		call.Asks = row.asks
		change, err := call.Tool.Change(t.Context(), call, c.look)
		equal(t, err, nil)
		equal(t, change.Subject+" in "+change.Place, row.want)
		equal(t, m.count()-before, row.reads)
	}
}

func TestAFreeFormEnvelope(t *testing.T) {
	const (
		declared = "{properties: {data: {type: object, additionalProperties: {}}, permissions: {type: object}}}"
		record   = `{"permissions":{"read":["ada"]},"data":{"id":"7","title":"A","done":false,"last_modified":1}}`
	)
	for _, row := range []struct{ schema, thing, body, shown, undo string }{
		{declared, record, `{"data":{"done":true}}`, `A: done false → true`, `{"data":{"done":false}}`},
		{"{type: object}", record, `{"data":{"done":true}}`, `A: done false → true`, `{"data":{"done":false}}`},
		{declared, record, `{"data":{"note":"x"}}`, `A: note null → "x"`, `{"data":{"note":null}}`},
		{declared, record, `{"permissions":{"read":[]}}`, `A: permissions {"read":["ada"]} → {"read":[]}`, `{"permissions":{"read":["ada"]}}`},
		{
			declared, record, `{"data":{"done":true},"permissions":{"read":[]}}`,
			`A: done false → true, permissions {"read":["ada"]} → {"read":[]}`, `{"data":{"done":false},"permissions":{"read":["ada"]}}`,
		},
		// Here data is one field among others.
		{"{type: object}", `{"id":7,"name":"A","data":{"a":1}}`, `{"data":{"a":2}}`, `A: data {"a":1} → {"a":2}`, `{"data":{"a":1}}`},
		{"{type: object}", `{"data":{"id":7,"name":"A","data":{"a":1}}}`, `{"data":{"a":2}}`, `A: data {"a":1} → {"a":2}`, `{"data":{"a":1}}`},
	} {
		c := newCatalogue(t, parse(t, things("PATCH /things/{id}", "application/json", row.schema), holding(t, row.thing, `{}`).config()))
		change, inverse := c.write("write", `{"id":"7","body":`+row.body+`}`)
		equal(t, show(change), row.shown)
		if inverse == nil {
			t.Fatalf("%s has no undo: %s", row.body, change.NoUndo)
		}
		body, _ := jsonptr.Get(inverse.Arguments, "/body")
		equal(t, string(body), row.undo)
	}
}

func TestACreationInAFreeFormEnvelopeIsUndone(t *testing.T) {
	const content = "{content: {application/json: {schema: {properties: {data: {type: object}, permissions: {type: object}}}}}}"
	document := v30 + "paths: {/records: {post: {requestBody: " + content + ", responses: {201: " + content + "}}}, '/records/{id}': {delete: {}}}"
	c := newCatalogue(t, parse(t, document, holding(t, "", `{"data":{"id":"r1","title":"A"},"permissions":{}}`).config()))
	change, inverse := c.write("POST /records", `{"body":{"data":{"title":"A"}}}`)
	equal(t, change.NoUndo, "")
	equal(t, string(inverse.Arguments), `{"id":"r1"}`)
}

func TestWritesThatFrameworksHaveNamed(t *testing.T) {
	equal(t, newCatalogue(t, parse(t, nest, serve(t, nil).config())).change("POST /tasks", `{}`).Summary, "create tasks")
	c := newCatalogue(t, parse(t, v30+`paths: {'/books/{id}': {get: {}, put: {operationId: replace, requestBody: {content: {application/json: {schema:
  {properties: {extra: {type: object, additionalProperties: {type: object}}}}}}}}}}`, holding(t, `{"title":"A","extra":{"a":1}}`, `{}`).config()))
	change, inverse := c.write("replace", `{"id":"1","body":{}}`)
	equal(t, change.Summary, "replace books")
	equal(t, string(inverse.Arguments), `{"id":"1","body":{"extra":{"a":1}}}`)
}

func TestAWriteToTheOneRowThatAFilterPicks(t *testing.T) {
	const row = `{"serial":1,"title":"A","done":false,"due":null}`
	c := newCatalogue(t, parse(t, table, holding(t, "["+row+"]", "").config()))
	change, inverse := c.write("PATCH /todos", `{"id":"eq.1","body":{"due":"2027-01-01"}}`)
	equal(t, show(change), `A: due null → "2027-01-01"`)
	equal(t, string(inverse.Arguments), `{"id":"eq.1","body":{"due":null}}`)
	equal(t, c.change("DELETE /todos", `{"id":"eq.1"}`).Subject, "A")
	contains(t, c.change("PATCH /todos", `{"done":"is.false","body":{"done":true}}`).NoUndo, "no longer find it")

	c = newCatalogue(t, parse(t, table, holding(t, "["+row+","+row+"]", "").config()))
	equal(t, show(c.change("PATCH /todos", `{"id":"gt.0","body":{"done":true}}`)), `: done ? → true`)
}
