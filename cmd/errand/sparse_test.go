package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// sparse declares no reply, no status and no parameter for paging.
const sparse = `openapi: 3.1.0
info: {title: Notes, version: "1"}
servers: [{url: "%s"}]
paths:
  /v1/books/{book}/notes:
    get: {operationId: list}
    post: {operationId: create, requestBody: &any {content: {application/json: {schema: {type: object}}}}}
  /v1/books/{book}/notes/{id}:
    get: {operationId: get}
    put: {operationId: replace, requestBody: *any}
    patch: {operationId: edit, requestBody: *any, parameters: [{name: Sudo, in: header, schema: {type: string}}]}
    delete: {operationId: remove, parameters: [{name: force, in: query, schema: {type: boolean}}]}
  /v1/books/{book}/files/{path}:
    put:
      operationId: commit
      requestBody: {content: {application/json: {schema: {properties: {content: {}, message: {}, branch: {}}}}}}
  /v1/pay:
    post: {operationId: pay, requestBody: *any}
`

// notes is a world whose API has one note. Its ledger has "METHOD PATH" for each write.
type notes struct {
	*world
	note string
}

func newNotes(t *testing.T, code string) *notes {
	w := &notes{newWorld(t), `{"id":1,"title":"Plan"}`}
	api := httptest.NewServer(http.HandlerFunc(w.serveNote))
	t.Cleanup(api.Close)
	w.write("api.yaml", fmt.Sprintf(sparse, api.URL))
	w.write("p.js", code)
	return w
}

func (w *notes) serveNote(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	out.Header().Set("Content-Type", "application/json")
	reply := w.note
	switch from := r.URL.Query().Get("from"); {
	case r.Method != http.MethodGet:
		w.ledger = append(w.ledger, r.Method+" "+r.URL.Path)
		if r.Method == http.MethodPost {
			out.WriteHeader(http.StatusCreated)
		}
	case strings.HasSuffix(r.URL.Path, "/notes"):
		if len(from) < 2 {
			out.Header().Set("Link", "<"+r.URL.Path+"?from="+from+`x>; rel="next"`)
		}
		reply = fmt.Sprintf(`[{"id":%d}]`, len(from))
	}
	_, _ = io.WriteString(out, reply)
}

func (w *notes) do(args ...string) *process {
	return w.errand(append(args, "--api", "api.yaml")...)
}

func (w *notes) start(flags ...string) *process {
	return w.do(append([]string{"run", "-s", "s", "--program", "p.js"}, flags...)...)
}

func TestACardHidesNothingThatDecidesWhatAWriteDoes(t *testing.T) {
	newNotes(t, `
		await tools.edit({book: "work", id: "1", Sudo: "boss", body: {title: "Plot"}});
		await tools.remove({book: "home", id: "1", force: true});
		await tools.commit({book: "code", path: "a.txt", body: {content: "x", message: "Mend it", branch: "dev"}});
		await tools.pay({body: {amount: 5}});`,
	).start().exits(3, "in books/work", "Sudo  boss", "in books/home", "force  true", "code/files/a.txt on dev", "message  Mend it", "amount  5")
}

func TestAFieldThatSomebodyAddedHoldsARowThatWouldOverwriteIt(t *testing.T) {
	for method, code := range map[string]string{
		"PUT":   `await tools.replace({book: "b", id: "1", body: {title: "Plot"}})`,
		"PATCH": `await tools.edit({book: "b", id: "1", body: {due: "May"}})`,
	} {
		t.Run(method, func(t *testing.T) {
			w := newNotes(t, code)
			w.start().exits(3)
			w.mu.Lock()
			w.note = `{"id":1,"title":"Plan","due":"June"}`
			w.mu.Unlock()
			w.do("approve", "s").exits(3, "Somebody has changed due")
			w.wantWrites()
			w.do("approve", "s").exits(0)
			w.wantWrites(method + " /v1/books/b/notes/1")
		})
	}
}

func TestA201ThatTheDocumentLeavesOutIsUndone(t *testing.T) {
	w := newNotes(t, `await tools.create({book: "b", body: {title: "Plan"}})`)
	w.start("--yes").exits(0)
	w.do("undo", "s", "--yes").exits(0)
	w.wantWrites("POST /v1/books/b/notes", "DELETE /v1/books/b/notes/1")
}

func TestAllFollowsALinkWithAParameterThatTheDocumentLeavesOut(t *testing.T) {
	newNotes(t, `return (await all(tools.list, {book: "b"})).map(n => n.id).join()`).start().exits(0).prints(`"0,1,2"` + "\n")
}

func TestAProgramReadsAnAttachmentAlsoAfterAWait(t *testing.T) {
	w := newNotes(t, `await tools.pay({body: {amount: file("rows.csv").length}}); return file("rows.csv").length`)
	w.write("rows.csv", strings.Repeat("a,b\n", 50_000))
	w.start("--attach", "rows.csv").exits(3, "amount  200000")
	w.do("approve", "s").exits(0).prints("200000\n")
}
