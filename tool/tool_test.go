package tool_test

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

func TestA1_A2_S8_ParseArguments(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  `{}`,
		" \n":                               `{}`,
		`{ "b": 9007199254740993, "a":1.0}`: `{"b":9007199254740993,"a":1.0}`,
		"```json\n{\"id\":7}\n```":          `{"id":7}`,
		"```{\"id\":\"```\"}```":            "{\"id\":\"```\"}",
		`"{\"id\":7}"`:                      `{"id":7}`,
	} {
		if got, err := tool.ParseArguments(text); string(got) != want || err != nil {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		`{"title":"Du`:        "cut off",
		`{"a":1`:              "cut off",
		`"{\"id\":7"`:         "cut off",
		`{"a":{"b":1,"b":2}}`: "/a/b twice",
		`{"a":1}{"a":2}`:      "not valid JSON",
		`{'a':1}`:             "not valid JSON",
		"```json\n{}":         "one JSON object",
		"``````":              "one JSON object",
		`[1]`:                 "one JSON object",
		`null`:                "one JSON object",
		`"hello"`:             "one JSON object",
	} {
		if got, err := tool.ParseArguments(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
}

func FuzzParseArguments(f *testing.F) {
	f.Add("```json\n{\"id\":7}\n```")
	f.Add(`"{\"id\":[7,\"x\"]}"`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := tool.ParseArguments(text)
		if err != nil {
			return
		}
		if !v.IsValid() || v.Kind() != '{' {
			t.Fatalf("got %s", v)
		}
		if cut, err := tool.ParseArguments(string(v[:len(v)-1])); err == nil {
			t.Fatalf("cut-off text became %s", cut)
		}
	})
}

func TestP1_LegalName(t *testing.T) {
	equal(t, tool.LegalName("get-Book_2"), "get-Book_2")
	equal(t, tool.LegalName("books/list.v2"), "books_list_v2_ae9704cf")
	legal := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	rapid.Check(t, func(t *rapid.T) {
		prefix := strings.Repeat("x", rapid.IntRange(0, 80).Draw(t, "length"))
		a, b := prefix+rapid.String().Draw(t, "a"), prefix+rapid.String().Draw(t, "b")
		if x, y := tool.LegalName(a), tool.LegalName(b); !legal.MatchString(x) || (x == y) != (a == b) {
			t.Fatalf("%q and %q", x, y)
		}
	})
}

func TestA6_Nearest(t *testing.T) {
	names := []string{"listBooks", "getBook", "getNovel", "deleteAuthor"}
	equal(t, fmt.Sprint(tool.Nearest("Get_Book", names, 1)), "[getBook]")
	equal(t, fmt.Sprint(tool.Nearest("fetchNovel", names, 3)), "[getNovel]")
	equal(t, fmt.Sprint(tool.Nearest("books_list", names, 1)), "[listBooks]")
	equal(t, len(tool.Nearest("zzz", names, 3)), 0)
}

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
	equal(t, tool.Same(toolsOf(t, joined), toolsOf(t, joined)), true)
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

func TestA5_FunctionGetsExactNumbers(t *testing.T) {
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
	f, err := tool.NewForm(upload, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fieldsOf(f, "{}"), "/scans file true; /pin secret false")
	call := tool.Call{ID: "c1", Arguments: jsontext.Value(`{"scans":["k"],"pin":"1234"}`), Files: map[string]event.Attachment{"k": {Data: []byte("ink")}}}
	equal(t, string(run(t, upload, call).Value), `["c1","ink",true,"[redacted]","[redacted]"]`)
}

func TestFunctionMustTakeAnObject(t *testing.T) {
	_, err := tool.NewForm(tool.Read("t", "", func(context.Context, string) (int, error) { return 0, nil }), nil)
	if err == nil || !strings.Contains(err.Error(), "use a struct or a map") {
		t.Error(err)
	}
}
