package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// This file turns what an agent has made into a call's result.

const (
	// Text beyond longestText is kept as a file.
	longestText = 256 << 10
	mostFiles   = 100
)

// outcome is the result of a task that has ended.
func (p *peer) outcome(ctx context.Context, task *a2a.Task) tool.Result {
	var parts []*a2a.Part
	for _, artifact := range task.Artifacts {
		if artifact != nil {
			parts = append(parts, joined(artifact)...)
		}
	}
	parts = append(parts, partsOf(task.Status.Message)...)
	if n := len(task.History); len(parts) == 0 && n > 0 && task.History[n-1] != nil && task.History[n-1].Role == a2a.MessageRoleAgent {
		parts = task.History[n-1].Parts
	}
	res := p.result(ctx, parts)
	if state := task.Status.State; state != a2a.TaskStateCompleted {
		word := strings.ToLower(strings.TrimPrefix(string(state), "TASK_STATE_"))
		res.Failed, res.Note = true, fmt.Sprintf("The task of %s ended as %s. Part of it may have been done.", p.Name, word)
	}
	return res
}

// joined returns an artifact's parts with its name on each file, and with the
// pieces in which a text was streamed as one.
func joined(artifact *a2a.Artifact) (parts []*a2a.Part) {
	var text strings.Builder
	for _, part := range present(artifact.Parts) {
		if part.Text() != "" && part.Filename == "" {
			text.WriteString(part.Text())
			continue
		}
		if part.Raw() != nil || part.URL() != "" {
			part.Filename = cmp.Or(part.Filename, artifact.Name)
		}
		parts = append(parts, part)
	}
	if text.Len() > 0 {
		parts = slices.Insert(parts, 0, a2a.NewTextPart(text.String()))
	}
	return parts
}

func (p *peer) result(ctx context.Context, parts []*a2a.Part) (res tool.Result) {
	var words []*a2a.Part
	files, size := 0, 0
	for _, part := range present(parts) {
		data, address := part.Raw(), string(part.URL())
		if data == nil && address == "" && (part.Filename == "" || part.Text() == "") {
			words = append(words, part)
			continue
		}
		// One that cannot be fetched counts too, since it costs a request.
		if files++; files > mostFiles {
			continue
		}
		var err error
		switch {
		case size > largestReply:
			err = fmt.Errorf("a task may bring %d MiB of files in all: ask for fewer at a time", largestReply>>20)
		case address == "" && data == nil:
			data = []byte(part.Text())
		case address != "" && !p.isOwn(address):
			err = fmt.Errorf("it is on another origin, at %s", address)
		case address != "":
			data, err = p.get(ctx, address)
		}
		if err != nil {
			words = append(words, a2a.NewTextPart(fmt.Sprintf("The file %q was not fetched: %v", part.Filename, err)))
			continue
		}
		size += len(data)
		name := cmp.Or(part.Filename, fmt.Sprint("file-", len(res.Files)+1))
		res.Files = append(res.Files, p.secrets.File(event.Attachment{Name: name, MediaType: part.MediaType, Data: data}))
	}
	if files > mostFiles {
		words = append(words, a2a.NewTextPart(fmt.Sprintf("Of its %d files only the first %d were taken: ask for the rest by themselves.", files, mostFiles)))
	}
	text := p.secrets.String(textOf(words))
	if len(text) > longestText {
		res.Files = append(res.Files, event.Attachment{Name: "answer.txt", MediaType: "text/plain", Data: []byte(text)})
	}
	res.Value = jsonptr.Quote(cmp.Or(clip.Text(text, longestText), p.Name+" gave no text."))
	return res
}

func partsOf(m *a2a.Message) []*a2a.Part {
	if m == nil {
		return nil
	}
	return present(m.Parts)
}

// present leaves out the nulls in a list of parts.
func present(parts []*a2a.Part) []*a2a.Part {
	return slices.DeleteFunc(parts, func(part *a2a.Part) bool { return part == nil })
}

// textOf returns the words and the data among some parts. Many agents say the same
// in an artifact and in their last status, which counts once.
func textOf(parts []*a2a.Part) string {
	var texts []string
	for _, part := range parts {
		text := part.Text()
		if part.Data() != nil {
			data, _ := json.Marshal(part.Data()) // it came as JSON
			text = string(data)
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(slices.Compact(texts), "\n")
}
