package tool_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
)

func namesOf(t *testing.T, s tool.Source) string {
	t.Helper()
	var names []string
	for _, each := range toolsOf(t, s) {
		names = append(names, each.Name)
	}
	return strings.Join(names, " ")
}

func toolsOf(t *testing.T, s tool.Source) []*tool.Tool {
	t.Helper()
	tools, err := s.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func TestJoin(t *testing.T) {
	second := &tool.Set{{Name: "a"}, {Name: "b"}}
	joined := tool.Join(tool.Set{{Name: "a"}}, nil, second, tool.Set{{Name: "a"}, {Name: "a_2"}})
	equal(t, namesOf(t, joined), "a a_3 b a_4 a_2")
	equal(t, namesOf(t, second), "a b")
	equal(t, same.Slice(toolsOf(t, joined), toolsOf(t, joined)), true)
	*second = tool.Set{{Name: "c"}}
	equal(t, namesOf(t, joined), "a c a_3 a_2")
	equal(t, namesOf(t, tool.Join()), "")
}

func run(t *testing.T, each *tool.Tool, call tool.Call) tool.Result {
	t.Helper()
	result, err := each.Run(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFunctionGetsExactNumbers(t *testing.T) {
	echo := tool.Read("echo", "", func(_ context.Context, in map[string]any) (any, error) { return in, nil })
	const args = `{"a":[9007199254740993],"b":31000000}`
	equal(t, string(run(t, echo, tool.Call{Arguments: jsontext.Value(args)}).Value), args)
	equal(t, echo.RiskClass(), event.RiskLow)
}

func TestResultNeverFailsAfterTheEffect(t *testing.T) {
	giving := func(v any) tool.Result {
		return run(t, tool.New("t", "", func(context.Context, struct{}) (any, error) { return v, nil }), tool.Call{})
	}
	equal(t, string(giving(struct {
		D time.Duration
		L []int
		S string
		N int `json:",omitempty"`
	}{D: time.Second, S: "<\xff>"}).Value), `{"D":1000000000,"L":null,"S":"<\ufffd>"}`)
	equal(t, string(giving(struct {
		T time.Time `json:"t,format:unix"` // an option that encoding/json ignores
	}{time.Unix(0, 0).UTC()}).Value), `{"t":"1970-01-01T00:00:00Z"}`)
	equal(t, string(giving(jsontext.Value(`{"id":9007199254740993}`)).Value), `{"id":9007199254740993}`)
	if r := giving(jsontext.Value(`{"id":`)); r.Failed || string(r.Value) != "null" || !strings.Contains(r.Note, "succeeded") {
		t.Errorf("%+v", r)
	}
	if r := giving(math.NaN()); r.Failed || !strings.Contains(r.Note, "succeeded") {
		t.Errorf("%+v", r)
	}
	equal(t, giving(tool.File{Name: "a.txt", Data: []byte("hi")}).Files[0].Size, 2)
}

func TestFunctionWithFileAndSecret(t *testing.T) {
	type input struct {
		Scans []tool.File `json:"scans"`
		PIN   tool.Secret `json:"pin,omitempty"`
	}
	upload := tool.New("upload", "", func(ctx context.Context, in input) ([]any, error) {
		call, _ := tool.CallFrom(ctx)
		return []any{call.ID, string(in.Scans[0].Data), string(in.PIN) == "1234", in.PIN, fmt.Sprint(in.PIN)}, nil
	})
	f, err := form.New(upload, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fieldsOf(f, "{}"), "/scans file true; /pin secret false")
	call := tool.Call{ID: "c1", Arguments: jsontext.Value(`{"scans":["k"],"pin":"1234"}`), Files: map[string]event.Attachment{"k": {Data: []byte("ink")}}}
	equal(t, string(run(t, upload, call).Value), `["c1","ink",true,"[redacted]","[redacted]"]`)
}

func TestFunctionMustTakeAnObject(t *testing.T) {
	_, err := form.New(tool.Read("t", "", func(context.Context, string) (int, error) { return 0, nil }), nil)
	if err == nil || !strings.Contains(err.Error(), "use a struct or a map") {
		t.Error(err)
	}
}

func withSchema(raw string) *tool.Tool {
	return &tool.Tool{Name: "t", Schema: func() (jsontext.Value, error) { return jsontext.Value(raw), nil }}
}

func keysAt(doc jsontext.Value, pointer string) string {
	v, _ := jsonptr.Get(doc, pointer)
	var keys []string
	for key := range jsonptr.Children(v) {
		keys = append(keys, key)
	}
	return strings.Join(keys, " ")
}

func fieldsOf(f *form.Form, args string) string {
	var out []string
	for _, field := range f.Fields(jsontext.Value(args)) {
		out = append(out, fmt.Sprint(field.Pointer, " ", field.Kind, " ", field.Required))
	}
	return strings.Join(out, "; ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}
