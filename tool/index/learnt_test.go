package index_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

const repo = "/repos/{owner}/{repo}"

// The requests are model-written. No tool that is asked for has been taught.
func TestPeoplesOwnWordsCarryOverToOtherTools(t *testing.T) {
	x := index.New(loadAPI(t, "openapi", "gitea.json"), index.Config{})
	experience := x.Learn([]index.Example{
		{Query: "Show the tickets of acme/widgets", Tools: []string{"GET " + repo + "/issues"}},
		{Query: "Close ticket 12 in octo/site", Tools: []string{"PATCH " + repo + "/issues/{index}"}},
		{Query: "Which sprints does acme/widgets have?", Tools: []string{"GET " + repo + "/milestones"}},
		{Query: "Show the MRs of octo/site", Tools: []string{"GET " + repo + "/pulls"}},
	})
	requests := map[string]string{
		"Open a ticket in nord/app about the broken login": "POST " + repo + "/issues",
		"What does ticket 5 of nord/app say?":              "GET " + repo + "/issues/{index}",
		"Delete ticket 9 from nord/app":                    "DELETE " + repo + "/issues/{index}",
		"Comment on ticket 7 of nord/app that it is fixed": "POST " + repo + "/issues/{index}/comments",
		"Label ticket 3 of nord/app as a bug":              "POST " + repo + "/issues/{index}/labels",
		"Create a sprint called June in nord/app":          "POST " + repo + "/milestones",
		"Delete sprint 4 of nord/app":                      "DELETE " + repo + "/milestones/{id}",
		"Update MRs 2 and 3 of nord/app":                   "PATCH " + repo + "/pulls/{index}",
	}
	found := func(e *index.Experience) (n int) {
		for text, want := range requests {
			if got := names(search(t, x, index.Query{Text: text, Experience: e, Top: 3})); slices.Contains(got, want) {
				n++
			} else if e != nil {
				t.Errorf("%q finds %q, want %s among them", text, got, want)
			}
		}
		return n
	}
	cold, taught := found(nil), found(experience)
	t.Logf("of %d requests, %d have their tool in the top 3 before learning, and %d after", len(requests), cold, taught)
	if cold >= taught {
		t.Error("learning has not helped")
	}
}

func TestLearningHelpsOnPublicSets(t *testing.T) {
	floors := map[string]float64{"restbench-tmdb": 84, "restbench-spotify": 78, "toole": 84, "bfcl-live": 96, "seal-tools": 94}
	for name, floor := range floors {
		set := loadSet(t, name)
		var examples []index.Example
		for i := 0; i < len(set.Queries); i += 2 {
			examples = append(examples, index.Example{Query: set.Queries[i].Text, Tools: set.Queries[i].Gold})
		}
		x, complete := index.New(set.Tools, index.Config{Examples: examples}), 0
		for i := 1; i < len(set.Queries); i += 2 {
			var found []*tool.Tool
			for _, m := range search(t, x, index.Query{Text: set.Queries[i].Text}) {
				found = append(found, m.Tool)
			}
			if set.Queries[i].Complete(found) {
				complete++
			}
		}
		if got := 100 * float64(complete) / float64(len(set.Queries)/2); got < floor {
			t.Errorf("%s: after learning from half, %.1f%% of the rest have all their tools in the top 10, want at least %v%%", name, got, floor)
		}
		checkSmallTalk(t, x)
	}
}

func TestExamplesOfOtherToolsTeachNothing(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	if e := x.Learn([]index.Example{{Query: "my parcels", Tools: []string{"listParcels"}}, {Query: "the", Tools: []string{hotel()[0].Name}}}); e != nil {
		t.Errorf("got %+v", e)
	}
}

func TestAGivenIDIsNotLookedUp(t *testing.T) {
	x := index.New(loadAPI(t, "openapi", "gitea.json"), index.Config{})
	looksUp := func(text, argument string) bool {
		return slices.ContainsFunc(search(t, x, index.Query{Text: text, Top: 5}), func(m index.Match) bool {
			return strings.HasPrefix(m.Reason, "produces the "+argument)
		})
	}
	if !looksUp("Pin the issue about the roadmap", "owner") || looksUp("Pin issue 12 of acme/widgets", "") {
		t.Error("only the request that names no repository should get a way to find one")
	}
	if got := strong(search(t, x, index.Query{Text: "Close the issues labelled wontfix in acme/widgets"})); !slices.Contains(got, "PATCH "+repo+"/issues/{index}") {
		t.Errorf("got %q, want the operation on the issues themselves", got)
	}
}
