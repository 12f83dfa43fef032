package tool_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func TestNullIsRemovedOnlyWhereItCannotMeanClear(t *testing.T) {
	const task = `{"type":"object","properties":{"due":{"type":"string"},"owner":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"note":{"type":"string"}}}}}`
	operation := func(method, mediaType string) *tool.Tool {
		path := filepath.Join(t.TempDir(), "api.json")
		doc := fmt.Sprintf(`{"openapi":"3.0.3","servers":[{"url":"http://127.0.0.1"}],"paths":{"/task":{%q:{
			"parameters":[{"name":"notify","in":"query","schema":{"type":"boolean"}}],"requestBody":{"content":{%q:{"schema":%s}}}}}}}`, method, mediaType, task)
		if err := os.WriteFile(path, []byte(doc), 0o600); err != nil {
			t.Fatal(err)
		}
		api, err := openapi.Load(t.Context(), path, openapi.Config{})
		if err != nil {
			t.Fatal(err)
		}
		tools, err := api.Tools(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return tools[0]
	}
	described := func() (jsontext.Value, error) { return jsontext.Value(task), nil }
	type update struct {
		Due *string `json:"due,omitempty"`
	}
	merge := operation("patch", "application/merge-patch+json")
	for name, c := range map[string]struct {
		tool                *tool.Tool
		sent, want, problem string
	}{
		"a merge patch":    {merge, `{"notify":null,"body":{"due":null,"owner":{"id":"1","note":null}}}`, `{"body":{"due":null,"owner":{"id":1,"note":null}}}`, ""},
		"its other fields": {merge, `{"body":{"due":null,"owner":3}}`, `{"body":{"due":null,"owner":3}}`, "/body/owner must be object"},
		"a plain patch":    {operation("patch", "application/json"), `{"body":{"due":null}}`, `{"body":{"due":null}}`, "leave out"},
		"a post":           {operation("post", "application/json"), `{"notify":null,"body":{"due":null}}`, `{"body":{"due":null}}`, "leave out"},
		"any other write":  {&tool.Tool{Schema: described}, `{"due":null}`, `{"due":null}`, "leave out"},
		"a read":           {&tool.Tool{Schema: described, ReadOnly: true}, `{"due":null,"owner":{"id":1,"note":null}}`, `{"owner":{"id":1}}`, ""},
		"a Go function":    {tool.New("f", "", func(context.Context, update) (int, error) { return 0, nil }), `{"due":null}`, `{}`, ""},
	} {
		fields, err := form.New(c.tool, nil)
		if err != nil {
			t.Fatal(err)
		}
		args := fields.FromModel(jsontext.Value(c.sent))
		problems := fields.Check(args)
		if string(args) != c.want || (problems == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(problems), c.problem) {
			t.Errorf("%s: got %s with %v", name, args, problems)
		}
	}
}
