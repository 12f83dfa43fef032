package forge

import (
	"context"
	"fmt"

	"github.com/errand/errand/tool"
)

// describe makes each write say what it changes. All of them only add, so none has
// an old value to lose, and no action can undo one. get is the name of the tool
// that reads an issue.
func describe(get string, open, comment, label, assign *tool.Tool) {
	tool.WithChange(open, func(_ context.Context, in Opening, _ tool.Look) (tool.Change, error) {
		change := tool.Change{Summary: "Open an issue", Subject: in.Repository + ": " + in.Title, NoUndo: "no action deletes an issue"}
		change.Fields = []tool.FieldChange{tool.Edit("title", nil, in.Title)}
		if in.Body != "" {
			change.Fields = append(change.Fields, tool.Edit("body", nil, in.Body))
		}
		return change, nil
	})
	adds(comment, get, "Add a comment", "no action deletes a comment", func(in Comment) (Issue, tool.FieldChange) {
		return in.Issue, tool.Edit("body", nil, in.Body)
	})
	adds(label, get, "Add labels", "no action removes a label", func(in Labels) (Issue, tool.FieldChange) {
		return in.Issue, tool.Edit("labels", nil, in.Labels)
	})
	adds(assign, get, "Add assignees", "no action removes an assignee", func(in Assignment) (Issue, tool.FieldChange) {
		return in.Issue, tool.Edit("assignees", nil, in.Users)
	})
}

// adds describes a write that adds to an issue. The issue is read only for its
// title, and so only when a person is asked.
func adds[In any](t *tool.Tool, get, summary, noUndo string, what func(In) (Issue, tool.FieldChange)) {
	tool.WithChange(t, func(ctx context.Context, in In, look tool.Look) (tool.Change, error) {
		issue, added := what(in)
		sign := "#"
		if issue.MergeRequest {
			sign = "!"
		}
		added.Old = nil
		change := tool.Change{Summary: summary, Subject: fmt.Sprint(issue.Repository, sign, issue.Number), Fields: []tool.FieldChange{added}, NoUndo: noUndo}
		type titled struct {
			Title string `json:"title"`
		}
		if now, err := tool.LookUp[titled](ctx, look, get, issue); err == nil {
			change.Subject += " " + now.Title
		}
		return change, nil
	})
	described := t.Change
	t.Change = func(ctx context.Context, call tool.Call, look tool.Look) (tool.Change, error) {
		if !call.Asks {
			look = nil
		}
		return described(ctx, call, look)
	}
}
