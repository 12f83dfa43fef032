package platform_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/tool"
)

func TestAddingALabelNamesTheIssue(t *testing.T) {
	for issue, actions := range map[string]func(address string) tool.Set{
		`{"title":"Typo","labels":[{"name":"ui"}]}`: func(address string) tool.Set { return github.Tools(github.API{BaseURL: address}) },
		`{"title":"Typo","labels":["ui"]}`:          func(address string) tool.Set { return gitlab.Tools(gitlab.API{BaseURL: address}) },
	} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, issue) }))
		t.Cleanup(api.Close)
		tools := actions(api.URL)
		get, label := tools[1], tools[3]
		call := tool.Call{Asks: true, Arguments: jsontext.Value(`{"repository":"acme/shop","number":7,"labels":["bug"]}`)}
		change, err := label.Change(t.Context(), call, func(ctx context.Context, name string, arguments jsontext.Value) (tool.Result, error) {
			if name != get.Name {
				t.Errorf("read with %s", name)
			}
			return get.Run(ctx, tool.Call{Arguments: arguments})
		})
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%s: %s", change.Subject, change.Fields[0].New)
		if want := `acme/shop#7 Typo: ["bug"]`; got != want {
			t.Errorf("%s: got %s, want %s", label.Name, got, want)
		}
	}
}
