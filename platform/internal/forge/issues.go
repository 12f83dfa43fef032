package forge

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// The arguments of the tools, which are the same on both platforms.
type (
	// Opening is a new issue.
	Opening struct {
		Repository string `json:"repository" jsonschema:"Its full path, as in OWNER/NAME"`
		Title      string `json:"title"`
		Body       string `json:"body,omitempty" jsonschema:"Markdown"`
	}
	// Issue names an issue, or a pull or merge request.
	Issue struct {
		Repository   string `json:"repository" jsonschema:"Its full path, as in OWNER/NAME"`
		Number       int64  `json:"number" jsonschema:"As in its URL"`
		MergeRequest bool   `json:"merge_request,omitempty" jsonschema:"The number is a merge request's"`
	}
	// Comment is one to add to an issue.
	Comment struct {
		Issue
		Body string `json:"body" jsonschema:"Markdown"`
	}
	// Labels are those to add to an issue.
	Labels struct {
		Issue
		Labels []string `json:"labels"`
	}
	// Assignment names the users to add to an issue.
	Assignment struct {
		Issue
		Users []string `json:"users" jsonschema:"Logins"`
	}
)

// Tracker is how one platform does each thing with an issue.
type Tracker struct {
	// Title is the platform's name, as people write it.
	Title string
	// MergeRequests says that it has those, with numbers of their own, and not pull requests.
	MergeRequests bool
	// AssignNote says when a user is not assigned after all.
	AssignNote string

	Open    Action[Opening]
	Get     Action[Issue]
	Comment Action[Comment]
	Label   Action[Labels]
	Assign  Action[Assignment]
}

// Tools returns the actions as tools that call api.
func (t Tracker) Tools(api *API) tool.Set {
	either := "an issue or pull request on " + t.Title + "."
	if t.MergeRequests {
		either = "an issue or merge request on " + t.Title + "."
	}
	open := t.Open.tool(api, "open_issue", "Open an issue on "+t.Title+".")
	get := t.Get.tool(api, "get_issue", "Read "+either)
	comment := t.Comment.tool(api, "comment_issue", "Comment on "+either)
	label := t.Label.tool(api, "label_issue", "Add labels to "+either)
	assign := t.Assign.tool(api, "assign_issue", "Add assignees to "+either+" "+t.AssignNote)
	get.ReadOnly, label.Idempotent, assign.Idempotent = true, true, true
	describe(get.Name, open, comment, label, assign)
	tools := tool.Set{open, get, comment, label, assign}
	for _, each := range tools {
		each.Target = func(context.Context, tool.Call) (tool.Target, error) { return api.target(t.Title), nil }
	}
	if !t.MergeRequests {
		for _, each := range tools {
			shared := each.Schema
			each.Schema = func() (jsontext.Value, error) {
				schema, err := shared()
				return jsonptr.Delete(schema, "/properties/merge_request"), err
			}
		}
	}
	return tools
}
