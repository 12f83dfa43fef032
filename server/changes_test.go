package server_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

// A basket is served by an agent that adds three items in one step, which can be undone.
type basket struct {
	site
	mu   sync.Mutex
	sent []string
}

func serveBasket(t *testing.T) *basket {
	b := new(basket)
	write := func(name string) *tool.Tool {
		return tool.New(name, "Change the basket", func(_ context.Context, o order) (string, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.sent = append(b.sent, name+" "+o.Item)
			return "ok", nil
		})
	}
	add := write("add")
	add.Change = func(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
		_, _ = look(ctx, "peek", jsontext.Value("{}")) // it fails, and the row does without
		return tool.Change{Summary: "Add an item", Undo: func(*tool.Result) *tool.Inverse {
			return &tool.Inverse{Tool: "remove", Arguments: c.Arguments}
		}}, nil
	}
	peek := tool.Read("peek", "Read the basket", func(context.Context, struct{}) (string, error) { return "", errors.New(private) })
	var step model.Reply
	for _, item := range []string{"tea", "milk", "jam"} {
		step.Calls = append(step.Calls, model.Call{Name: "add", Arguments: `{"item":"` + item + `"}`})
	}
	m := modeltest.New(func(*model.Request) (model.Reply, error) { return step, nil }, modeltest.Say("Done."))
	agent := &errand.Agent{Model: m, Tools: tool.Set{add, write("remove"), peek}}
	b.site = serve(t, agent, server.Config{Authenticate: byName}).as("ada")
	return b
}

func (b *basket) expect(want ...string) {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.sent, want) {
		b.Errorf("sent %q, want %q", b.sent, want)
	}
}

// setIn returns the id of the one set in a reply.
func (b *basket) setIn(reply string) string {
	b.Helper()
	sets := parse[struct {
		Changes []struct {
			SetID string `json:"set_id"`
		} `json:"changes"`
	}](b, reply).Changes
	if len(sets) != 1 {
		b.Fatalf("%d sets in %s", len(sets), reply)
	}
	return sets[0].SetID
}

func (b *basket) approve(status int, set, fields string) string {
	b.Helper()
	return b.want(status, "POST /v1/sessions/a/answers?wait=true", fmt.Sprintf(`{"request_id":%q,"decision":"approve"%s}`, set, fields))
}

func TestASetIsAnsweredInPartAndUndone(t *testing.T) {
	b := serveBasket(t)
	set := b.setIn(b.ask("a", "Fill it"))
	for _, route := range []string{"GET /v1/sessions/a", "GET /v1/inbox"} {
		listed := b.want(200, route, "")
		b.has(listed, `"changes":[{"name":"changes.proposed"`, set, "Add an item")
		if n := strings.Count(listed, `"approval.requested"`); n != 3 {
			t.Errorf("%s lists %d requests", route, n)
		}
	}
	b.has(b.approve(200, set, `,"except":[1],"edits":{"3":{"item":"honey"}}`), `"done":[2,3]`, `"denied":[1]`)
	b.has(b.want(200, "GET /v1/sessions/a/changes", ""), `"rows":3,"done":2,"undoable":2`)

	reverse := b.setIn(b.want(200, "POST /v1/sessions/a/undo?wait=true", ""))
	b.has(b.want(409, "POST /v1/sessions/a/undo", `{"set_id":"`+set+`"}`), "waits for an answer")
	b.has(b.approve(200, reverse, `,"only":[1,2]`), `"text":"Changes done: 2`)
	b.expect("add milk", "add honey", "remove honey", "remove milk")
	b.has(b.want(400, "POST /v1/sessions/a/undo", `{"set_id":"`+set+`"}`), "undone already")
	b.has(b.want(200, "GET /v1/sessions/a/changes", ""), `"done":2,"undoable":0`, `"undoes":"`+set)

	overview := b.want(200, "GET /v1/overview", "")
	b.has(overview, `"name":"add","calls":2`, `"name":"remove","calls":2`, `"name":"undo","calls":1,"failed":0,"total_ms":0}`)
	b.lacks(overview, "peek")
}

func TestABadAnswerOrUndoSendsNothing(t *testing.T) {
	b := serveBasket(t)
	set := b.setIn(b.ask("a", "Fill it"))
	for fields, why := range map[string]string{
		`,"only":[99]`:             "no row 99",
		`,"only":[]`:               "every row",
		`,"only":"1-2"`:            "wrong type",
		`,"only":[1],"except":[2]`: "not both",
		`,"edits":{"4":{}}`:        "row 4",
		`,"edits":{"first":{}}`:    "edits/first",
	} {
		b.has(b.approve(400, set, fields), why)
	}
	b.has(b.want(400, "POST /v1/sessions/a/undo", "{}"), "nothing to undo")
	b.has(b.want(400, "POST /v1/sessions/a/undo", `{"set_id":"set_x"}`), "no change set")
	b.want(400, "POST /v1/sessions/a/undo", `{"set":"`+set+`"}`)
	b.as("bob").want(404, "POST /v1/sessions/a/undo", "")
	b.as("bob").want(404, "GET /v1/sessions/a/changes", "")
	b.ask("a", "Never mind")
	b.has(b.approve(409, set, ""), "has changed")
	b.expect()
}

func TestOnlyTheOperatorReadsWhyAPreviewFailed(t *testing.T) {
	b := serveBasket(t)
	b.lacks(b.ask("a", "Fill it")+b.want(200, "GET /v1/sessions/a/log", ""), private)
	b.has(b.as("root").want(200, "GET /v1/sessions/a/log", ""), private)
}

func TestAWaitingRequestSitsOutOnlyAShortTimer(t *testing.T) {
	t.Parallel()
	m := modeltest.New(modeltest.Call("wait", `{"seconds":5.2}`), modeltest.Say("Ready."), modeltest.Call("wait", `{"seconds":600}`))
	s := serve(t, &errand.Agent{Model: m, Tools: shopper(nil).Tools}, server.Config{})
	go s.rt.Work(t.Context())
	s.has(s.ask("a", "Soon"), `"status":"done"`, "Ready.")
	s.has(s.ask("a", "Later"), `"status":"waiting","waiting_for":"timer","wake_at":"`)
}
