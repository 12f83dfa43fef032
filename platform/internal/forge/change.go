package forge

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/tool"
)

// issueNow is what the tool that reads an issue gives on both platforms.
type issueNow struct {
	Title     string   `json:"title"`
	Labels    []string `json:"labels"`
	Assignees []string `json:"assignees"`
}

// describe makes each write say what it changes. None has an undo, since no action
// removes anything. get is the name of the tool that reads an issue.
func describe(get string, open, comment, label, assign *tool.Tool) {
	// about starts a change to an issue, and returns the issue if it could be read.
	about := func(ctx context.Context, look tool.Look, issue Issue, summary, noUndo string) (tool.Change, *issueNow) {
		sign := "#"
		if issue.MergeRequest {
			sign = "!"
		}
		name := fmt.Sprint(issue.Repository, sign, issue.Number)
		change := tool.Change{Summary: summary, Subject: name, Thing: get + " " + name, NoUndo: noUndo}
		now, err := tool.LookUp[issueNow](ctx, look, get, issue)
		if err != nil {
			return change, nil
		}
		change.Subject += " " + now.Title
		return change, &now
	}
	tool.WithChange(open, func(_ context.Context, in Opening, _ tool.Look) (tool.Change, error) {
		change := tool.Change{Summary: "Open an issue", Subject: in.Repository + ": " + in.Title, NoUndo: "no action deletes an issue"}
		change.Fields = []tool.FieldChange{tool.Edit("title", nil, in.Title)}
		if in.Body != "" {
			change.Fields = append(change.Fields, tool.Edit("body", nil, in.Body))
		}
		return change, nil
	})
	tool.WithChange(comment, func(ctx context.Context, in Comment, look tool.Look) (tool.Change, error) {
		change, _ := about(ctx, look, in.Issue, "Add a comment", "no action deletes a comment")
		change.Thing, change.Fields = "", []tool.FieldChange{tool.Edit("body", nil, in.Body)}
		return change, nil
	})
	tool.WithChange(label, func(ctx context.Context, in Labels, look tool.Look) (tool.Change, error) {
		change, now := about(ctx, look, in.Issue, "Add labels", "no action removes a label")
		change.Fields = added("labels", now, func(now *issueNow) []string { return now.Labels }, in.Labels)
		return change, nil
	})
	tool.WithChange(assign, func(ctx context.Context, in Assignment, look tool.Look) (tool.Change, error) {
		change, now := about(ctx, look, in.Issue, "Add assignees", "no action removes an assignee")
		change.Fields = added("assignees", now, func(now *issueNow) []string { return now.Assignees }, in.Users)
		return change, nil
	})
}

// added describes a list that gains names. It is sorted, as the platforms keep no fixed order.
func added(field string, now *issueNow, list func(*issueNow) []string, names []string) []tool.FieldChange {
	sorted := func(names ...[]string) []string {
		all := append([]string{}, slices.Concat(names...)...)
		slices.Sort(all)
		return slices.Compact(all)
	}
	if now == nil {
		unknown := tool.Edit(field, nil, sorted(names))
		unknown.Old = nil
		return []tool.FieldChange{unknown}
	}
	return []tool.FieldChange{tool.Edit(field, sorted(list(now)), sorted(list(now), names))}
}
