package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/platform/internal/forge"
	"github.com/errand/errand/tool"
)

// API says where GitLab is and whom the tools act as.
type API struct {
	// Token is an access token with the scope "api".
	Token string
	// BaseURL defaults to https://gitlab.com. It may leave out /api/v4.
	BaseURL string
	// Client defaults to [http.DefaultClient].
	Client *http.Client
}

// Tools returns gitlab_open_issue, gitlab_get_issue, gitlab_comment_issue,
// gitlab_label_issue and gitlab_assign_issue. All but the first also work on
// merge requests, and all but the second wait for approval.
func Tools(config API) tool.Set {
	site := strings.TrimSuffix(strings.TrimSuffix(cmp.Or(config.BaseURL, "https://gitlab.com"), "/"), "/api/v4")
	api := &forge.API{Name: "gitlab", BaseURL: site + "/api/v4", Token: config.Token, Client: config.Client}
	return forge.Tracker{
		Title: "GitLab", MergeRequests: true, AssignNote: "The free tier keeps only one: see the result.",
		Open: forge.Action[forge.Opening]{
			Keep: []string{"iid", "web_url"},
			Request: func(_ context.Context, in forge.Opening) (forge.Request, error) {
				return toProject(in.Repository, http.MethodPost, "/issues", map[string]any{"title": in.Title, "description": inert(in.Body)})
			},
		},
		Get: forge.Action[forge.Issue]{
			Keep: []string{"iid", "title", "state", "description", "author.username", "labels", "assignees.username", "user_notes_count", "created_at", "web_url"},
			Request: func(_ context.Context, in forge.Issue) (forge.Request, error) {
				return toIssue(in, http.MethodGet, "", nil)
			},
		},
		Comment: forge.Action[forge.Comment]{
			Keep: []string{"id"},
			Request: func(_ context.Context, in forge.Comment) (forge.Request, error) {
				return toIssue(in.Issue, http.MethodPost, "/notes", map[string]any{"body": inert(in.Body)})
			},
		},
		Label: forge.Action[forge.Labels]{
			Keep: []string{"labels"},
			Request: func(_ context.Context, in forge.Labels) (forge.Request, error) {
				if slices.ContainsFunc(in.Labels, func(label string) bool { return strings.Contains(label, ",") }) {
					return forge.Request{}, errors.New("a label cannot hold a comma: give each as an item of its own")
				}
				return toIssue(in.Issue, http.MethodPut, "", map[string]any{"add_labels": strings.Join(in.Labels, ",")})
			},
		},
		Assign: forge.Action[forge.Assignment]{
			Keep:    []string{"assignees.username"},
			Request: func(ctx context.Context, in forge.Assignment) (forge.Request, error) { return assign(ctx, api, in) },
		},
	}.Tools(api)
}

func toProject(project, method, path string, body map[string]any) (forge.Request, error) {
	if strings.Trim(project, "./ ") == "" {
		return forge.Request{}, fmt.Errorf("the repository %q is not a project's path or id", project)
	}
	return forge.Request{Method: method, Path: "/projects/" + url.PathEscape(project) + path, Body: body}, nil
}

func toIssue(issue forge.Issue, method, path string, body map[string]any) (forge.Request, error) {
	kind := "issues"
	if issue.MergeRequest {
		kind = "merge_requests"
	}
	return toProject(issue.Repository, method, fmt.Sprintf("/%s/%d%s", kind, issue.Number, path), body)
}

// inert keeps text from acting: GitLab runs a line such as "/merge" as a command.
func inert(markdown string) string {
	return forge.Marked(regexp.MustCompile(`(?m)^[ \t\r]*/\w+(\s|$)`).ReplaceAllStringFunc(markdown, func(line string) string {
		return strings.Replace(line, "/", `\/`, 1)
	}))
}

// assign looks up ids, and those already assigned, since GitLab replaces the list.
func assign(ctx context.Context, api *forge.API, in forge.Assignment) (forge.Request, error) {
	type user struct {
		ID int64 `json:"id"`
	}
	var users []user
	for _, name := range in.Users {
		var found []user
		query := url.Values{"username": {strings.TrimPrefix(name, "@")}}
		if err := get(ctx, api, "/users?"+query.Encode(), &found); err != nil {
			return forge.Request{}, err
		}
		if len(found) != 1 {
			return forge.Request{}, fmt.Errorf("GitLab has no user named %q", name)
		}
		users = append(users, found[0])
	}
	var present struct {
		Assignees []user `json:"assignees"`
	}
	request, err := toIssue(in.Issue, http.MethodPut, "", nil)
	if err == nil {
		err = get(ctx, api, request.Path, &present)
	}
	ids := []int64{}
	for _, u := range append(users, present.Assignees...) {
		if !slices.Contains(ids, u.ID) {
			ids = append(ids, u.ID)
		}
	}
	request.Body = map[string]any{"assignee_ids": ids}
	return request, err
}

func get(ctx context.Context, api *forge.API, path string, into any) error {
	reply, err := api.Do(ctx, forge.Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, into)
}
