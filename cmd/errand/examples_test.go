package main

import (
	"strings"
	"testing"

	"github.com/errand/errand/event"
)

func TestExamplesTeachASearch(t *testing.T) {
	w := newWorld(t)
	w.write("desk.yaml", `openapi: 3.1.0
paths:
  /issues: {get: {operationId: listIssues}}
  /users: {get: {operationId: listUsers}}`)
	search := func(examples string) *process {
		w.write("examples.jsonl", examples)
		return w.errand("tools", "search", "--json", "--top", "1", "--api", "desk.yaml", "--examples", "examples.jsonl", "my tickets")
	}
	const clean, found = `{"query": "any new tickets?", "gold": ["GET /issues"]}`, `{"query":"my tickets","tools":["listIssues"]}` + "\n"
	for _, examples := range []string{clean, "\ufeff\r\n" + clean + "\r\n\r\n", strings.ToUpper(clean), `{"query": "tickets", "gold": " listIssues "}`} {
		search(examples).exits(0).prints(found)
	}
	search(clean+"\n"+`{"query": "who", "gold": ["listUser"]}`).exits(0, `there is no "listUser"; did you mean "listUsers"?`).prints(found)
	search(`{"query": "who", "gold": ["listUser"]}`).exits(2, "names none of the agent's tools")
	search(clean+"\n"+`{"query": null, "gold": "listUsers"}`).exits(2, "examples.jsonl:2")

	w.write("examples.jsonl", clean)
	w.write("queries.jsonl", `{"query": "my tickets", "gold": ["listIssues"]}`)
	bench := w.errand("bench", "select", "--json", "--top", "1", "--api", "desk.yaml", "--examples", "examples.jsonl", "queries.jsonl").exits(0)
	if !strings.Contains(bench.stdout.String(), `"trials":1,"passed":1`) {
		t.Errorf("bench select printed %s", &bench.stdout)
	}
}

func TestARequestTeachesTheNextCommand(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`), says("Done."))
	w.write("small.yaml", "selection: {budget: 1}") // so that the few tools are ranked
	offers := func(session string) bool {
		p := w.errand(w.with("run", "--json", "--config", "small.yaml", "--session", session, "Fetch me a paperback")...).exits(3)
		return !strings.Contains(only[event.ToolSelected](p.events())[0].Reason, "by name")
	}
	if offers("first") || offers("unapproved") {
		t.Fatal("the tool is offered before any call of it has succeeded")
	}
	w.errand(w.with("approve", "--config", "small.yaml", "first")...).exits(0)
	if !offers("second") {
		t.Error("the first session has taught nothing")
	}
	w.errand("sessions", "delete", "first").exits(0)
	if offers("third") {
		t.Error("a deleted session still teaches")
	}
}
