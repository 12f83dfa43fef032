package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

const tracker = `openapi: 3.1.0
info: {title: Tracker, version: "1"}
servers: [{url: "%s"}]
paths:
  /issues/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: getIssue
      responses: {"200": {description: ok, content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}}}
    patch:
      operationId: editIssue
      summary: Edit an issue
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}}
components:
  schemas:
    Issue: {type: object, properties: {title: {type: string}, state: {type: string, enum: [open, closed, parked]}}}
`

// issues is a world whose API is a tracker. Its ledger has "ID=STATE" for each write.
type issues struct {
	*world
	states map[string]string
}

func newIssues(t *testing.T, script ...string) *issues {
	w := &issues{newWorld(t, script...), map[string]string{}}
	api := httptest.NewServer(http.HandlerFunc(w.serveIssue))
	t.Cleanup(api.Close)
	w.apiURL = api.URL
	w.write("api.yaml", fmt.Sprintf(tracker, api.URL))
	w.write("close.js", "\ufefffor (let id = 1; id <= input.n; id++)\r\n  await tools.editIssue({id, body: {state: 'closed'}});\r\nreturn {closed: input.n};\r\n")
	return w
}

func (w *issues) serveIssue(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := strings.TrimPrefix(r.URL.Path, "/issues/")
	issue := map[string]string{"title": "Issue " + id + ".", "state": "open"}
	if state := w.states[id]; state != "" {
		issue["state"] = state
	}
	if r.Method == http.MethodPatch {
		_ = json.UnmarshalRead(r.Body, &issue)
		w.states[id], w.ledger = issue["state"], append(w.ledger, id+"="+issue["state"])
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(out, issue)
}

// park is a change by somebody else.
func (w *issues) park(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.states[id] = "parked"
}

// bare runs errand with the API and no model.
func (w *issues) bare(args ...string) *process {
	return w.errand(append(args, "--api", "api.yaml")...)
}

func closes(ids ...int) string {
	var pairs []string
	for _, id := range ids {
		pairs = append(pairs, "editIssue", fmt.Sprintf(`{"id":%d,"body":{"state":"closed"}}`, id))
	}
	return calls(pairs...)
}

func TestASetIsApprovedInPartAndUndoneWithNoModel(t *testing.T) {
	w := newIssues(t, closes(7, 8, 9), says("Done."))
	w.errand(w.with("run", "-s", "s", "Close them")...).exits(3, "3 changes to Tracker", "can be undone", "Issue 8.", "state  open → closed", "--request set_")
	for _, wrong := range [][]string{{"--only", "99"}, {"--only", "3-1"}, {"--except", "1-3"}, {"--only", "1", "--except", "2"}, {"--edit", "4={}"}, {"--arguments", "{}"}} {
		w.errand(w.with(append([]string{"approve", "s"}, wrong...)...)...).exits(2)
	}
	w.bare("undo", "s").exits(2)
	w.wantWrites()

	done := w.errand(w.with("approve", "s", "--except", "2", "--edit", `3={"id":9,"body":{"state":"parked"}}`)...)
	done.exits(0, "2 changes made, 1 not approved (row 2)").prints("Done.\n")
	w.wantWrites("7=closed", "9=parked")
	w.errand("undo", "s").exits(2, "add the --api")
	w.bare("undo", "s").exits(3, "Undo: 2 changes", "parked → open")
	w.bare("approve", "s").exits(0).prints("")
	w.errand(done.suggests("undo")...).exits(2, "undone already")
	w.wantWrites("7=closed", "9=parked", "9=open", "7=open")
	if listed := w.errand("changes", "s", "--json").exits(0).stdout.String(); strings.Count(listed, `"done":2`) != 2 {
		t.Errorf("changes printed %s", listed)
	}
	if log := w.errand("log", "s").exits(0).stdout.String(); !strings.Contains(log, "except 2") || !strings.Contains(log, "open → closed") {
		t.Errorf("log printed %s", log)
	}
}

func TestAnAnswerToOneRowSettlesOnlyThatRow(t *testing.T) {
	w := newIssues(t, closes(7, 8, 9), says("Done."))
	w.errand(w.with("run", "-s", "s", "Close them")...).exits(3)
	w.errand("changes", "s", "--rows", "4").exits(2, "no row 4")
	exact := w.errand("changes", "s", "--rows", "2").exits(0).stdout.String()
	if !strings.Contains(exact, "PATCH "+w.apiURL+"/issues/8") {
		t.Fatalf("changes printed %s", exact)
	}
	w.errand(w.with("deny", "s", "--request", strings.Fields(exact)[2])...).exits(3, "already answered")
	w.wantWrites()
	w.errand(w.with("resume", "s", "--yes")...).exits(0)
	w.wantWrites("7=closed", "9=closed")
}

func TestOnlyAPersonAnswersAHeldRow(t *testing.T) {
	w := newIssues(t, closes(7, 8), says("Done."))
	stale := w.errand(w.with("run", "-s", "s", "Close them")...).exits(3).suggests("approve")
	w.park("7")
	w.errand(append(stale, "--yes")...).exits(3, "Somebody has changed state", "parked → closed")
	w.errand(w.with("resume", "s", "--yes")...).exits(3, "Somebody has changed state")
	w.errand(stale...).exits(2)
	w.wantWrites()
	w.errand(w.with("approve", "s")...).exits(0)
	w.wantWrites("7=closed", "8=closed")
	w.park("7")
	w.park("8")
	w.bare("undo", "s", "--yes").exits(2, "has changed since")
}

func TestUndoNeedsNoModelAfterTheModelHasFailed(t *testing.T) {
	w := newIssues(t, closes(7, 8))
	w.errand(w.with("run", "-s", "s", "--yes", "--max-steps", "1", "Close them")...).exits(1)
	w.bare("undo", "s", "--yes").exits(0)
	w.wantWrites("7=closed", "8=closed", "8=open", "7=open")
}

func TestAProgramWaitsAndALaterProcessPrintsItsValue(t *testing.T) {
	w := newIssues(t)
	w.bare("run", "-s", "s", "--program", "close.js", "--input", `{"n":30}`).exits(3, "30 changes", "Issue 30.").prints("")
	done := w.bare("approve", "s").exits(0, "30 changes made", "30 × PATCH /issues/{id}")
	done.prints(`{"closed":30}` + "\n")
	if lines := strings.Count(done.stderr.String(), "\n"); lines > 15 || len(w.writes()) != 30 {
		t.Errorf("%d writes, and this progress:\n%s", len(w.writes()), &done.stderr)
	}
	w.bare("run", "-s", "s", "--program", "close.js", "--input", `{"n":2}`).exits(3)
	w.bare("deny", "s").exits(0, "No change made").prints("")
}

func TestAProgramEndsWithItsValueOrItsFailure(t *testing.T) {
	w := newIssues(t)
	w.start("await sleep(0.1)", "run", "--program", "-").exits(0).prints("null\n")
	w.start("return 'x'.repeat(70000)", "run", "--program", "-").exits(0).prints(`"` + strings.Repeat("x", 70000) + "\"\n")
	w.start("1;\r\nnull.x", "run", "--program", "-").exits(1, "line 2").prints("")
	w.write("off.yaml", "programs: false")
	for _, wrong := range [][]string{{"--program", "missing.js"}, {"--program", "-"}, {"--input", "{}", "hi"}, {"--program", "close.js", "--input", "{"}, {"--program", "close.js", "--config", "off.yaml"}} {
		w.errand(append([]string{"run"}, wrong...)...).exits(2)
	}
}

func TestAProgramAndItsUndoRunBesideAFlow(t *testing.T) {
	w := newIssues(t)
	w.write("flow.yaml", "flow: {states: [{name: idle}]}")
	w.bare("run", "-s", "s", "--config", "flow.yaml", "--yes", "--program", "close.js", "--input", `{"n":1}`).exits(0).prints(`{"closed":1}` + "\n")
	w.bare("undo", "s", "--config", "flow.yaml", "--yes").exits(0)
	w.wantWrites("1=closed", "1=open")
}

func TestAModelsProgramIsShownAndItsCallsAreFolded(t *testing.T) {
	w := newIssues(t, calls("run_program", `{"code":"for (const id of [1, 2]) await tools.getIssue({id})"}`), says("Read."))
	w.errand(w.with("run", "Read the issues")...).exits(0, "│ for (const id of [1, 2])", "2 × GET /issues/{id}").prints("Read.\n")
}

func TestProgramsAndPreviewsCanBeTurnedOff(t *testing.T) {
	w := newIssues(t, closes(7))
	w.write("off.yaml", "programs: false\napproval: {preview: false}")
	w.errand(w.with("run", "Close it")...).exits(3, "open → closed")
	w.errand(w.with("run", "--config", "off.yaml", "Close it")...).exits(3, "(unknown) → closed")
	w.errand("run", "--model", "openai:test", "--model-url", w.modelURL, "--max-steps", "1", "Hello").exits(1)
	var offered []bool
	for _, prompt := range w.asked() {
		offered = append(offered, strings.Contains(prompt, `"run_program"`))
	}
	if !slices.Equal(offered, []bool{true, false, false}) {
		t.Errorf("by default, turned off and with no tools, run_program was offered: %v", offered)
	}
}

func TestLikeWritesToOnePathAreEachShownWhole(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Dune","n":5}}`, "placeOrder", `{"body":{"title":"Emma","n":5}}`))
	shown := w.errand(w.with("run", "Order two")...).exits(3).stderr.String()
	if strings.Count(shown, " 5\n") != 2 || strings.Contains(shown, "Dune →") {
		t.Errorf("got\n%s", shown)
	}
}

func TestASubAgentsUnaskedSetIsFoldedToo(t *testing.T) {
	w := newWorld(t, calls("delegate", `{"agent":"closer","task":"Close the issues"}`), says("Done."))
	t.Run("child", func(t *testing.T) {
		child := newIssues(t, closes(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11), says("Closed."))
		child.write("team.yaml", "agents: {closer: {api: api.yaml, model-url: \""+child.modelURL+"\"}}")
		p := child.errand("run", "Close", "--yes", "--config", "team.yaml", "--model", "openai:test", "--model-url", w.modelURL)
		if shown := p.exits(0, "closer: 11 changes", "11 changes made").stderr.String(); strings.Contains(shown, "✓ PATCH") {
			t.Errorf("got\n%s", shown)
		}
	})
}
