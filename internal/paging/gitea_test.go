package paging_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// Gitea gives at most 50 items, whatever is asked for.
func TestGitea(t *testing.T) {
	gitea := giteatest.Start(t)
	shop := gitea.AddRepository("shop")
	for i := range 53 {
		gitea.AddIssue(shop, fmt.Sprint("Issue ", i))
		gitea.AddLabel(shop, fmt.Sprint("label ", i))
	}
	for i := range 50 {
		gitea.AddMilestone(shop, fmt.Sprint("v", i))
	}
	for range 3 {
		gitea.Do("POST /repos/"+shop+"/issues/1/comments", `{"body":"Same here"}`)
	}
	api, err := openapi.Load(t.Context(), gitea.Document, openapi.Config{Auth: map[string]string{"bearer": gitea.Token}})
	if err != nil {
		t.Fatal(err)
	}
	tools, _ := api.Tools(t.Context())
	const repo = `{"owner":"tester","repo":"shop"`
	for _, c := range []struct {
		name, arguments string
		want            int
	}{
		{"issueListIssues", repo + `}`, 53},
		{"issueListIssues", repo + `,"limit":7,"state":"open"}`, 53},
		{"issueListIssues", repo + `,"state":"closed"}`, 0},
		{"issueSearchIssues", `{}`, 53},
		{"issueListLabels", repo + `}`, 53},
		{"issueGetMilestonesList", repo + `}`, 50},
		{"issueGetComments", repo + `,"index":1}`, 3},
		{"issueGetCommentsAndTimeline", repo + `,"index":1}`, 3},
		{"issueGetRepoComments", repo + `,"limit":2}`, 3},
		{"repoSearch", `{}`, 1},
		{"userSearch", `{}`, 1},
		{"repoListBranches", repo + `}`, 1},
		{"repoGetAllCommits", repo + `}`, 1},
		{"repoGetContentsList", repo + `}`, 1},
		{"GetTree", repo + `,"sha":"main"}`, 1},
	} {
		list := tools[slices.IndexFunc(tools, func(each *tool.Tool) bool { return each.Name == c.name })]
		if items, err := readAll(t, list, c.arguments); err != nil || len(items) != c.want {
			t.Errorf("%s %s: got %d items, want %d: %v", c.name, c.arguments, len(items), c.want, err)
		}
	}
}
