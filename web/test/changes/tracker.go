package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

type fields = map[string]jsontext.Value

// A tracker has an issue under every number. The title that an edit gives can make
// it misbehave: "slow" waits for /test/continue, "limited" asks for a rest, and "broken" fails.
type tracker struct {
	mu     sync.Mutex
	issues map[int]fields
	sent   []jsontext.Value
	gate   chan struct{}
}

type edit struct {
	ID   int    `json:"id"`
	Body fields `json:"body"`
}

const editSchema = `{"type":"object","required":["id","body"],"properties":{"id":{"type":"integer"},"body":{"type":"object","properties":{
	"state":{"enum":["open","closed"]},"title":{"type":"string"},"text":{"type":"string"},"votes":{"type":"integer","minimum":0},
	"content":{"type":"string","format":"byte"}}}}}`

var titles = []string{"Cart total flickers", "Typo on the checkout page", "Search ignores accents", "Export times out", "Avatar is blurred"}

func encode(value any) jsontext.Value {
	data, _ := json.Marshal(value, json.Deterministic(true)) // only plain values are given
	return data
}

// write sets an issue's fields, and returns them all.
func (k *tracker) write(e edit) fields {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.issues == nil {
		k.issues = map[int]fields{}
	}
	if k.issues[e.ID] == nil {
		k.issues[e.ID] = fields{"state": encode("open"), "title": encode(titles[e.ID%len(titles)])}
	}
	maps.Copy(k.issues[e.ID], e.Body)
	return maps.Clone(k.issues[e.ID])
}

// serveEdit is somebody else's edit.
func (k *tracker) serveEdit(w http.ResponseWriter, r *http.Request) {
	var e edit
	if err := json.UnmarshalRead(r.Body, &e); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	k.write(e)
}

// serveSent replies with the edits that were sent since it was last asked.
func (k *tracker) serveSent(w http.ResponseWriter, _ *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, _ = w.Write(encode(k.sent))
	k.sent = nil
}

func (k *tracker) runEdit(ctx context.Context, c tool.Call) (tool.Result, error) {
	var e edit
	if err := json.Unmarshal(c.Arguments, &e); err != nil {
		return tool.Result{}, err
	}
	switch string(e.Body["title"]) {
	case `"slow"`:
		select {
		case <-k.gate:
		case <-ctx.Done():
		}
	case `"limited"`:
		return tool.Result{Failed: true, Again: true, RetryAfter: 10 * time.Minute, Note: "HTTP 429"}, nil
	case `"broken"`:
		return tool.Result{}, errors.New("the issue is locked")
	}
	issue := k.write(e)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sent = append(k.sent, c.Arguments)
	return tool.Result{Value: encode(issue)}, nil
}

func (k *tracker) describeEdit(_ context.Context, c tool.Call, _ tool.Look) (tool.Change, error) {
	var e edit
	err := json.Unmarshal(c.Arguments, &e)
	now, back := k.write(edit{ID: e.ID}), edit{e.ID, fields{}}
	var title string
	_ = json.Unmarshal(now["title"], &title) // it is a string
	change := tool.Change{Summary: "Edit an issue", Subject: fmt.Sprintf("#%d %s", e.ID, title), Thing: fmt.Sprint(e.ID)}
	for _, name := range slices.Sorted(maps.Keys(e.Body)) {
		change.Fields = append(change.Fields, tool.FieldChange{Name: name, Old: now[name], New: e.Body[name]})
		if now[name] != nil {
			back.Body[name] = now[name]
		}
	}
	if len(back.Body) == len(e.Body) {
		change.Undo = func(*tool.Result) *tool.Inverse {
			return &tool.Inverse{Tool: "edit_issue", Arguments: encode(back), Expect: e.Body}
		}
	}
	return change, err
}

func (k *tracker) tools() tool.Set {
	type named struct {
		Name string `json:"name"`
	}
	editIssue := &tool.Tool{
		Name: "edit_issue", Description: "Edit an issue", Run: k.runEdit, Change: k.describeEdit,
		Schema: func() (jsontext.Value, error) { return jsontext.Value(editSchema), nil },
	}
	deleteLabel := tool.New("delete_label", "Delete a label", func(context.Context, named) (string, error) { return "deleted", nil })
	watch := tool.New("watch", "Watch a label", func(context.Context, named) (string, error) { return "watching", nil })
	watch.Permission = tool.Allow
	secret := tool.Read("read_audit", "Read the audit trail", func(context.Context, named) (string, error) { return "quiet", nil })
	secret.Permission = tool.Ask
	all := tool.Set{editIssue, deleteLabel, watch, secret, tool.Read("ping", "Ping", func(context.Context, struct{}) (int, error) { return 1, nil })}
	for _, t := range all {
		t.Target = func(context.Context, tool.Call) (tool.Target, error) {
			return tool.Target{Target: event.Target{Name: "Tracker", Address: "https://issues.example.com", Identity: "release-bot"}}, nil
		}
	}
	return all
}
