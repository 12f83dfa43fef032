// Package builtin has optional tools for an agent's Builtins: a plan, artifacts
// and rich replies. They touch nothing outside the session, so they run freely.
package builtin

import (
	"context"
	"errors"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

// Plan returns update_plan, with which the model keeps its beliefs, desires and
// intentions. Each call is an [event.Plan].
func Plan() *tool.Tool {
	type plan struct {
		Beliefs    []string `json:"beliefs,omitempty" jsonschema:"What you know"`
		Desires    []string `json:"desires,omitempty" jsonschema:"The goals"`
		Intentions []string `json:"intentions,omitempty" jsonschema:"The steps, in order. Begin one that is done with [x]"`
	}
	return display(tool.Read("update_plan", "Replace your whole plan, which the user sees. Use it for work of several steps.",
		func(ctx context.Context, p plan) (string, error) {
			return "The plan is updated.", tool.Report(ctx, event.Plan{Beliefs: p.Beliefs, Desires: p.Desires, Intentions: p.Intentions})
		}))
}

// Artifacts returns create_artifact, with which the model writes a file for the
// person. Using a name again makes the next version.
func Artifacts() *tool.Tool {
	type artifact struct {
		Name      string `json:"name" jsonschema:"A file name, as in report.md"`
		MediaType string `json:"media_type,omitempty"`
		Content   string `json:"content"`
	}
	return display(tool.Read("create_artifact", "Save text as a file for the user. The same name makes a new version.",
		func(_ context.Context, a artifact) (tool.File, error) {
			if strings.Trim(a.Name, ". ") == "" || len(a.Name) > 200 || strings.ContainsAny(a.Name, "/\\\x00\n\r") {
				return tool.File{}, errors.New("the name must be a file's name of up to 200 bytes, with no folder")
			}
			return tool.File{Name: a.Name, MediaType: a.MediaType, Data: []byte(a.Content)}, nil
		}))
}

// display makes a tool's calls take effect in the order in which the model made them.
func display(t *tool.Tool) *tool.Tool {
	t.Display = true
	return t
}
