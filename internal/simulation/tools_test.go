package simulation

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// settings are what an operator can change between a request and its answer.
type settings struct {
	// These count versions. The key is one that no person is shown, as with an API
	// key or the environment of an MCP server.
	server, identity, key, operation, preview int
	// strict is a document whose schema allows no state.
	strict bool
	// permissions is the policy for edit and pay, and gone takes those tools away.
	permission tool.Permission
	gone       bool
	// auto approves every request.
	auto string
	// rules keep some writes for approvers.
	rules bool
}

// otherSettings returns the node's settings with one thing changed.
func (n *node) otherSettings() settings {
	s := n.settings
	switch versions, pick := []*int{&s.server, &s.identity, &s.key, &s.operation, &s.preview}, n.roll(9); pick {
	case 5:
		s.strict = !s.strict
	case 6:
		s.gone = !s.gone
	case 7, 8:
		s.permission = []tool.Permission{"", tool.Allow, tool.Allow, tool.Ask, tool.Deny}[n.roll(5)]
	default:
		*versions[pick] ^= 1
	}
	return s
}

func (s settings) address() string { return fmt.Sprint("server ", s.server) }

func (s settings) route(name string) crosscheck.Route {
	return crosscheck.Route{
		Tool: name, Operation: fmt.Sprintf("POST /v%d/%s", s.operation, name), Address: s.address(),
		Identity: fmt.Sprint("user ", s.identity), Key: fmt.Sprint("key ", s.key), Line: fmt.Sprint("format ", s.preview),
	}
}

// routeOf returns what a request shows. The target's name gives the key away to the
// audit, and to nothing else, since no approval is bound to that name.
func routeOf(asked event.ApprovalRequested) crosscheck.Route {
	line, _, _ := strings.Cut(asked.Preview, "\n")
	return crosscheck.Route{
		Tool: asked.Tool, Operation: asked.Operation, Address: asked.Target.Address,
		Identity: asked.Target.Identity, Key: asked.Target.Name, Line: line,
	}
}

// The schema refuses a title with refused in it, and an interceptor rewrites one with loud.
const refused, loud = "!", "LOUD"

func lowerCase(_ context.Context, c tool.Call) (jsontext.Value, error) {
	return bytes.ReplaceAll(c.Arguments, []byte(loud), []byte("quiet")), nil
}

func (s settings) schema() (jsontext.Value, error) {
	state := `{"type":"string"}`
	if s.strict {
		state = `{"const":"open"}`
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{"id":{"type":"string"},"title":{"type":"string","pattern":"^[^%s]*$"},"state":%s}}`, refused, state), nil
}

// forbids says why these settings allow no such write, if they do not.
func (s settings) forbids(t *tool.Tool, given fields) string {
	switch {
	case t.Permission == tool.Deny:
		return "the policy denies it"
	case strings.Contains(given["title"], refused), s.strict && given["state"] != "" && given["state"] != "open":
		return "the schema refuses it"
	case strings.Contains(given["title"], loud):
		return "it did not pass the interceptor"
	}
	return ""
}

func fieldsOf(object jsontext.Value) (f fields) {
	_ = json.Unmarshal(object, &f) // what is not such an object has no fields
	return f
}

// A watched set fails the test if a node asks for it without end. A run that spins
// would otherwise stop the fake clock, and hang.
type watched struct {
	tool.Set
	node *node
}

func (w watched) Tools(context.Context) ([]*tool.Tool, error) {
	if w.node.listings.Add(1) > 20_000 {
		w.node.broken.Store(new("stuck: a run goes round without end"))
		return nil, errDead
	}
	return w.Set, nil
}

// tools are a read, three writes to things, a payment, and a booking that the API keys by the call's id.
func (n *node) tools() tool.Source {
	get := &tool.Tool{Name: "get", ReadOnly: true, Schema: n.schema, Run: func(_ context.Context, c tool.Call) (tool.Result, error) {
		return n.get(fieldsOf(c.Arguments)["id"])
	}}
	edit, create, remove, pay, book := n.writer("edit"), n.writer("create"), n.writer("remove"), n.writer("pay"), n.writer("book")
	edit.Change, create.Change, remove.Change = describeEdit, describeCreation, describeRemoval
	edit.Permission, pay.Permission, book.Idempotent = n.permission, n.permission, true
	if n.gone {
		return watched{tool.Set{get, create, remove, book}, n}
	}
	return n.withRules(watched{tool.Set{get, edit, create, remove, pay, book}, n})
}

func (n *node) writer(name string) *tool.Tool {
	route := n.route(name)
	return &tool.Tool{
		Name: name, Operation: route.Operation, Schema: n.schema,
		Preview: func(_ context.Context, c tool.Call) (string, error) {
			return route.Line + "\n" + string(c.Arguments), nil
		},
		Target: func(_ context.Context, c tool.Call) (tool.Target, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.checked[c.ID] = n.tick()
			return tool.Target{Target: event.Target{Name: route.Key, Address: route.Address, Identity: route.Identity}, Fingerprint: route.Key}, nil
		},
		Run: func(_ context.Context, c tool.Call) (tool.Result, error) {
			given := fieldsOf(c.Arguments)
			kept := n.needsApprovers(name, given)
			return n.write(crosscheck.Write{
				Call: c.ID, Route: route, Arguments: string(c.Arguments), Forbidden: n.forbids(c.Tool, given),
				Free: !kept && (n.auto != "" || c.Tool.Permission == tool.Allow), EveryTime: kept || c.Tool.Permission == tool.Ask,
			}, given)
		},
	}
}

// readThing begins the description of a write to a thing. The fields are nil if they could not be read.
func readThing(ctx context.Context, id string, look tool.Look) (tool.Change, fields) {
	res, err := look(ctx, "get", fmt.Appendf(nil, `{"id":%q}`, id))
	change := tool.Change{Subject: id, Thing: id, Missing: res.Missing()}
	if err != nil || res.Failed {
		return change, nil
	}
	return change, fieldsOf(res.Value)
}

func quoted(f fields) map[string]jsontext.Value {
	values := map[string]jsontext.Value{}
	for name, value := range f {
		if name != "id" {
			values[name] = jsonptr.Quote(value)
		}
	}
	return values
}

func describeEdit(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
	given := fieldsOf(c.Arguments)
	change, thing := readThing(ctx, given["id"], look)
	old, written := quoted(thing), quoted(given)
	back := &tool.Inverse{Tool: "edit", Arguments: c.Arguments, Expect: written}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		change.Fields = append(change.Fields, tool.FieldChange{Name: name, Old: old[name], New: written[name]})
		back.Arguments, _ = jsonptr.Set(back.Arguments, "/"+name, jsonptr.Quote(thing[name]))
	}
	if thing != nil {
		change.Undo = func(*tool.Result) *tool.Inverse { return back }
	}
	return change, nil
}

func describeCreation(_ context.Context, c tool.Call, _ tool.Look) (tool.Change, error) {
	return tool.Change{Subject: fieldsOf(c.Arguments)["title"], Undo: func(res *tool.Result) *tool.Inverse {
		if res == nil {
			return nil
		}
		made := fieldsOf(res.Value)
		return &tool.Inverse{Tool: "remove", Arguments: fmt.Appendf(nil, `{"id":%q}`, made["id"]), Expect: quoted(made)}
	}}, nil
}

func describeRemoval(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
	change, thing := readThing(ctx, fieldsOf(c.Arguments)["id"], look)
	change.Current = quoted(thing)
	return change, nil
}
