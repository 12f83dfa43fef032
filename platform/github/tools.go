package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/errand/errand/platform/internal/forge"
	"github.com/errand/errand/tool"
)

// API says where GitHub is and whom the tools act as.
type API struct {
	// Token is a personal access token, or an installation's.
	Token string
	// App, if set, is whom they act as instead.
	App *App
	// BaseURL defaults to https://api.github.com. An Enterprise Server's ends in /api/v3.
	BaseURL string
	// Client defaults to [http.DefaultClient].
	Client *http.Client
}

// Tools returns github_open_issue, github_get_issue, github_comment_issue,
// github_label_issue and github_assign_issue. All but the first also work on
// pull requests, and all but the second wait for approval.
func Tools(config API) tool.Set {
	api := &forge.API{
		Name: "github", BaseURL: cmp.Or(config.BaseURL, "https://api.github.com"), Token: config.Token, Client: config.Client,
		Header: http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}},
	}
	if config.App != nil {
		api.Tokens = &installations{app: config.App, api: *api, byOwner: map[string]installationToken{}}
	}
	return forge.Tracker{
		Title: "GitHub", AssignNote: "One who lacks access is left out of the result.",
		Open: forge.Action[forge.Opening]{
			Keep: []string{"number", "html_url"},
			Request: func(_ context.Context, in forge.Opening) (forge.Request, error) {
				return toIssues(in.Repository, http.MethodPost, "", map[string]any{"title": in.Title, "body": forge.Marked(in.Body)})
			},
		},
		Get: forge.Action[forge.Issue]{
			Keep: []string{"number", "title", "state", "body", "user.login", "labels.name", "assignees.login", "comments", "created_at", "html_url"},
			Request: func(_ context.Context, in forge.Issue) (forge.Request, error) {
				return toIssue(in, http.MethodGet, "", nil)
			},
		},
		Comment: forge.Action[forge.Comment]{
			Keep: []string{"id", "html_url"},
			Request: func(_ context.Context, in forge.Comment) (forge.Request, error) {
				return toIssue(in.Issue, http.MethodPost, "/comments", map[string]any{"body": forge.Marked(in.Body)})
			},
		},
		Label: forge.Action[forge.Labels]{
			Keep: []string{"name"},
			Request: func(_ context.Context, in forge.Labels) (forge.Request, error) {
				return toIssue(in.Issue, http.MethodPost, "/labels", map[string]any{"labels": in.Labels})
			},
		},
		Assign: forge.Action[forge.Assignment]{
			Keep: []string{"assignees.login"},
			Request: func(_ context.Context, in forge.Assignment) (forge.Request, error) {
				return toIssue(in.Issue, http.MethodPost, "/assignees", map[string]any{"assignees": in.Users})
			},
		},
	}.Tools(api)
}

func toIssues(repository, method, path string, body map[string]any) (forge.Request, error) {
	_, name, _ := strings.Cut(repository, "/")
	if ok, _ := regexp.MatchString(`^[\w-]+/[\w.-]+$`, repository); !ok || name == "." || name == ".." {
		return forge.Request{}, fmt.Errorf("the repository %q is not of the form OWNER/NAME", repository)
	}
	return forge.Request{Method: method, Path: "/repos/" + repository + "/issues" + path, Body: body}, nil
}

func toIssue(issue forge.Issue, method, path string, body map[string]any) (forge.Request, error) {
	return toIssues(issue.Repository, method, fmt.Sprintf("/%d%s", issue.Number, path), body)
}
