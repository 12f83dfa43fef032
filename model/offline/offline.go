// Package offline stands in for a language model. It is a command palette for
// any API: it searches for the person's words, lets them pick an operation and
// fill in its arguments, calls it, and shows the result.
package offline

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
)

const name = "offline"

// Model is the stand-in. It keeps no state: each reply follows from the request.
type Model struct{}

// New returns the stand-in.
func New() *Model { return &Model{} }

// Info says that the model asks the person.
func (*Model) Info() model.Info { return model.Info{Name: name, AsksPerson: true, ParsesResults: true} }

// Stream gives the palette's next step. It uses no tokens.
func (*Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		reply, err := answer(req)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			yield(model.Chunk{}, err)
			return
		}
		reply.Model, reply.Finish = name, model.FinishStop
		if len(reply.Calls) > 0 {
			reply.Finish = model.FinishCalls
		}
		if reply.Text == "" || yield(model.Chunk{Text: reply.Text}, nil) {
			yield(model.Chunk{Reply: &reply}, nil)
		}
	}
}

func answer(req *model.Request) (model.Reply, error) {
	switch req.Stage {
	case event.StageCompact:
		return say(extract(req.Messages))
	case event.StageSelect:
		return say("The person will choose an operation.")
	case event.StageDescribe:
		return say(describe(req.Messages))
	default:
		return readTurn(req).next()
	}
}

func say(text string) (model.Reply, error) { return model.Reply{Text: text}, nil }

// describe shows the latest result of an operation.
func describe(messages []model.Message) string {
	for i := len(messages) - 1; i >= 0; i-- {
		if m := messages[i]; m.Role == model.RoleTool && m.Tool != model.AskPerson && m.Tool != model.SearchTools {
			return markdown(m.Text)
		}
	}
	return "There is no result to show."
}

// extract stands in for a summary: the start of each of the latest messages.
func extract(messages []model.Message) string {
	const mostLines, lineLength = 30, 200
	var lines []string
	for _, m := range messages {
		if m.Text != "" && m.Tool != model.AskPerson && m.Tool != model.SearchTools {
			lines = append(lines, "- "+cmp.Or(m.Tool, string(m.Role))+": "+clip.Text(oneLine(m.Text), lineLength))
		}
	}
	return "An extract of the conversation so far:\n" + strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
}
