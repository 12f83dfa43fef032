package index_test

import (
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

func loadSet(t testing.TB, name string) *querysets.Set {
	t.Helper()
	set, err := querysets.Load(t.Context(), testenv.Data(t, "select", name))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func loadAPI(t testing.TB, path ...string) []*tool.Tool {
	t.Helper()
	tools, err := querysets.OpenAPI(t.Context(), testenv.Data(t, path...))
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func TestPublicSetsKeepTheirRecall(t *testing.T) {
	floors := map[string]float64{"restbench-tmdb": 72, "restbench-spotify": 86, "toole": 70.2, "bfcl-live": 96, "seal-tools": 93.4}
	for name, floor := range floors {
		t.Run(name, func(t *testing.T) {
			set := loadSet(t, name)
			x := index.New(set.Tools, index.Config{})
			complete := 0
			for _, q := range set.Queries {
				var found []*tool.Tool
				for _, m := range search(t, x, index.Query{Text: q.Text}) {
					found = append(found, m.Tool)
				}
				if q.Complete(found) {
					complete++
				}
			}
			if got := 100 * float64(complete) / float64(len(set.Queries)); got < floor {
				t.Errorf("%.1f%% of queries have all their tools in the top 10, want at least %v%%", got, floor)
			}
			checkSmallTalk(t, x)
		})
	}
}

func TestShopScenarios(t *testing.T) {
	x := index.New(loadAPI(t, "shop", "openapi.json"), index.Config{})
	checkSmallTalk(t, x)
	for _, text := range []string{"Order the most expensive laptop", "Order two Galaxy phones", "Buy the cheapest iPhone"} {
		if got := strong(search(t, x, index.Query{Text: text})); !slices.Contains(got, "PATCH /shoppings/customers/sales") || len(got) > 6 {
			t.Errorf("%q offers %q, want a few with the list of sales", text, got)
		}
	}
	for name, most := range map[string]int{"order.json": 9, "one-call.json": 3} {
		data, err := os.ReadFile(testenv.Data(t, "shop", "scenarios", name))
		if err != nil {
			t.Fatal(err)
		}
		var scenario struct {
			User  string
			Steps []struct{ Method, Path, Phrase string }
		}
		if err := json.Unmarshal(data, &scenario, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		offered := strong(search(t, x, index.Query{Text: scenario.User}))
		if len(offered) > most {
			t.Errorf("%s: %d strong matches, want at most %d: %q", name, len(offered), most, offered)
		}
		for _, step := range scenario.Steps {
			want := names(search(t, x, index.Query{Text: step.Method + " " + step.Path, Top: 1}))[0]
			if !slices.Contains(offered, want) {
				t.Errorf("%s: %s is not among %q", name, want, offered)
			}
			if got := names(search(t, x, index.Query{Text: step.Phrase})); got[0] != want {
				t.Errorf("%q finds %q, want %s first", step.Phrase, got, want)
			}
		}
	}
}

// The requests are model-written.
func TestEverydayRequests(t *testing.T) {
	const repo, namespace = "/repos/{owner}/{repo}", "/api/v1/namespaces/{namespace}"
	for document, requests := range map[string]map[string]string{
		"gitea.json": {
			"list the open issues in acme/widgets":  "GET " + repo + "/issues",
			"close issue 42 in acme/widgets":        "PATCH " + repo + "/issues/{index}",
			"comment on issue 7 saying it is fixed": "POST " + repo + "/issues/{index}/comments",
			"open an issue about the broken login":  "POST " + repo + "/issues",
			"open a pull request":                   "POST " + repo + "/pulls",
			"merge pull request 12":                 "POST " + repo + "/pulls/{index}/merge",
			"star the repo golang/go":               "PUT /user/starred/{owner}/{repo}",
			"Which repos have I starred?":           "GET /user/starred",
			"How many followers do I have?":         "GET /user/followers",
			"list my repos":                         "GET /user/repos",
		},
		"kubernetes.json": {
			"list the pods in namespace default": "GET " + namespace + "/pods",
			"show the logs of pod web-1":         "GET " + namespace + "/pods/{name}/log",
			"create a config map":                "POST " + namespace + "/configmaps",
		},
	} {
		x := index.New(loadAPI(t, "openapi", document), index.Config{})
		checkSmallTalk(t, x)
		for text, want := range requests {
			if got := strong(search(t, x, index.Query{Text: text})); !slices.Contains(got, want) || len(got) > 5 {
				t.Errorf("%q offers %q, want a few with %s", text, got, want)
			}
		}
	}
}
