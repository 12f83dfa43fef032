package openapi

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
)

// sample makes up a value from a schema. With all, an object has its optional fields too.
func (d *document) sample(schema node, all bool, depth int) jsontext.Value {
	s := d.shape(schema)
	for value := range s.enum.items() {
		return literal(value)
	}
	switch {
	case s.enum.exists() && s.enum.kind() != '[':
		return literal(s.enum)
	case s.isArray() && depth <= 0:
		return jsontext.Value("[]")
	case s.isArray():
		return array(d.sample(s.items, all, depth-1))
	case s.structured():
		var o object
		for _, f := range s.fields {
			if depth > 0 && all || depth > -4 && s.required[f.name] {
				o.set(f.name, d.sample(f.schema, all, depth-1))
			}
		}
		return o.json()
	case slices.Contains(s.types, "boolean"):
		return jsontext.Value("true")
	case slices.Contains(s.types, "integer"), slices.Contains(s.types, "number"):
		return jsontext.Value("1")
	}
	return jsonptr.Quote("1")
}

// sampleReply is the operation's first success, with every field that the document gives it.
func (op *operation) sampleReply() tool.Result {
	result := tool.Result{Status: http.StatusOK, Value: null}
	if op.declares(http.StatusCreated) {
		result.Status = http.StatusCreated
	}
	for _, reply := range op.replies() {
		if reply.schema.exists() {
			result.Value = op.api.doc.sample(reply.schema, true, 3)
			break
		}
	}
	return result
}

// sampleCalls returns the required arguments alone, and with each other field of the body.
func (op *operation) sampleCalls() (calls []jsontext.Value) {
	d, b := op.api.doc, op.inputs().body
	var args, body object
	for _, p := range op.inputs().parameters {
		if p.required {
			args.set(p.argument, d.sample(p.schema, false, 2))
		}
	}
	if b == nil {
		return []jsontext.Value{args.json()}
	}
	add := func(body jsontext.Value) {
		calls = append(calls, append(slices.Clone(args), member{inBody, body}).json())
	}
	fields := slices.DeleteFunc(d.bodyFields(b), func(f field) bool { return d.shape(f.schema).readOnly })
	switch {
	case strings.Contains(b.mediaType, "merge-patch") && len(fields) == 0:
		add(jsontext.Value(`{"metadata":{"labels":{"a":"b"}}}`))
	case len(fields) == 0:
		add(d.sample(b.schema, false, 3))
	}
	for _, f := range fields {
		if d.shape(b.schema).required[f.name] || slices.ContainsFunc(b.form, func(p *parameter) bool { return p.name == f.name && p.required }) {
			body.set(f.name, d.sample(f.schema, false, 2))
		}
	}
	for _, f := range fields {
		one := slices.Clone(body)
		one.set(f.name, d.sample(f.schema, false, 2))
		add(one.json())
	}
	return calls
}

// withoutBounds compiles an operation's schema without the keywords that a made-up value cannot meet.
func withoutBounds(t *testing.T, op *operation) *schema.Schema {
	raw, _ := op.schema()
	compiled, err := schema.Compile(bounds.ReplaceAll(raw, []byte(`"x-$1":$2`)))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

var bounds = regexp.MustCompile(`"(pattern|minLength|minimum|minItems)":(["\d])`)

// reach counts write operations.
type reach struct{ writes, creations, old, inverse int }

// TestReachOverTheCorpus gives the figures in docs/openapi.md. With -v it lists each inverse.
func TestReachOverTheCorpus(t *testing.T) {
	table, err := os.ReadFile(testenv.Data(t, "openapi", "operations.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	totals := map[string]*reach{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		file, _, _ := strings.Cut(row, "\t")
		api, err := Load(t.Context(), testenv.Data(t, "openapi", file), Config{})
		if err != nil {
			t.Fatal(err)
		}
		for _, op := range api.operations {
			if !slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, op.method) {
				continue
			}
			got := measure(t, op)
			groups := []string{"all", op.method, file}
			if file != "kubernetes.json" {
				groups = append(groups, "all but Kubernetes")
			}
			for _, group := range groups {
				sum := cmp.Or(totals[group], &reach{})
				totals[group] = &reach{sum.writes + 1, sum.creations + got.creations, sum.old + got.old, sum.inverse + got.inverse}
			}
		}
	}
	for group, sum := range totals {
		t.Logf("total %-40s %+v", group, *sum)
	}
	for group, floor := range map[string]reach{"all": {old: 770, inverse: 555}, "all but Kubernetes": {old: 338, inverse: 212}} {
		if got := totals[group]; got.old < floor.old || got.inverse < floor.inverse {
			t.Errorf("%s: got %+v, want at least %+v", group, *got, floor)
		}
	}
}

func measure(t *testing.T, op *operation) (got reach) {
	byID := func(id string) *operation {
		return op.api.operations[slices.IndexFunc(op.api.operations, func(other *operation) bool { return other.id() == id })]
	}
	replies := map[string]tool.Result{}
	exists := func(_ context.Context, id string, _ jsontext.Value) (tool.Result, error) {
		if _, made := replies[id]; !made {
			replies[id] = byID(id).sampleReply()
		}
		return replies[id], nil
	}
	missing := func(context.Context, string, jsontext.Value) (tool.Result, error) {
		return tool.Result{Status: http.StatusNotFound, Failed: true}, nil
	}
	for _, other := range []*operation{op, op.sibling(http.MethodDelete), op.member(http.MethodDelete)} {
		if other != nil {
			op.api.validators.get(other, func() *schema.Schema { return withoutBounds(t, other) })
		}
	}
	looks := []tool.Look{exists}
	if op.method == http.MethodPost { // It may make the thing at its own path.
		looks = append(looks, missing)
	}
	reply := op.sampleReply()
	for _, arguments := range op.sampleCalls() {
		for i, look := range looks {
			change, err := op.change(t.Context(), tool.Call{Arguments: arguments}, look)
			if err != nil {
				t.Fatalf("%s with %s: %v", op.title(), arguments, err)
			}
			unknown := slices.ContainsFunc(change.Fields, func(f tool.FieldChange) bool { return f.Old == nil })
			switch {
			case change.Thing == "":
				got.creations = 1
			case i == 0 && (len(change.Fields) > 0 && !unknown || op.method == http.MethodDelete && len(change.Current) > 0):
				got.old = 1
			}
			if change.Undo == nil || change.NoUndo != "" || got.inverse > 0 {
				continue
			}
			if inverse := change.Undo(&reply); inverse != nil {
				got.inverse = 1
				t.Logf("inverse %s %q => %s %.150s", op.title(), op.headline(), byID(inverse.Tool).title(), inverse.Arguments)
			}
		}
		if got.inverse > 0 && got.old+got.creations > 0 {
			break
		}
	}
	return got
}
