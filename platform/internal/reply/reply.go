// Package reply turns a session's events into what a chat shows, and what a
// person writes into answers.
package reply

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/styled"
)

// Reply is one thing to show. Its zero value is nothing.
type Reply struct {
	// Text is plain, unless Markdown is set. Fixed follows it, in a fixed-width font.
	Text     string
	Markdown bool
	Fixed    string
	// Receipt is errand's own word on what the request has changed, to be set apart below the text.
	Receipt string
	// Choices are the labels of buttons.
	Choices []string
	// HasRows marks the card of a change set of which a part can be approved.
	HasRows bool
	// File has its data.
	File     *event.Attachment
	Location *Location
}

// Spans returns the reply's text. Buttons always get some.
func (r Reply) Spans() []styled.Span {
	spans := []styled.Span{{Text: r.Text}}
	if r.Markdown {
		spans = styled.Markdown(r.Text)
	}
	if r.Fixed != "" {
		spans = append(spans, styled.Span{Text: "\n"}, styled.Span{Text: r.Fixed, Style: styled.Style{Pre: true}})
	}
	if len(r.Choices) > 0 && strings.TrimSpace(styled.PlainWithLinks(spans)) == "" {
		return []styled.Span{{Text: "Choose one:"}}
	}
	return spans
}

// Location is a place on a map.
type Location struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
}

// failure gives no cause, which may say more than a stranger should know.
const failure = "Sorry, something went wrong. The session's log has the cause."

// To returns what a person sees of one of the session's own stored events. A
// change set must come from [AsAsked], and its end goes to [Outcome].
func To(ctx context.Context, s *errand.Session, e event.Event) (Reply, error) {
	switch e := e.(type) {
	case event.Message:
		return Reply{Text: strings.TrimSpace(e.Text), Markdown: true}, nil
	case event.Component:
		return component(ctx, s, e)
	case event.Artifact:
		return file(ctx, s, e.File)
	case event.ApprovalRequested:
		if e.SetID == "" { // a row is shown with its set
			return Request(e), nil
		}
	case errand.ChangeSet:
		if len(e.Requests) > 0 || e.Undoes != "" { // an undo that needs no approval must still say what it leaves alone
			return Request(e), nil
		}
	case event.InputRequested:
		return Request(e), nil
	case event.RunEnded:
		if e.Status == event.Failed {
			return Reply{Text: failure}, nil
		}
	}
	return Reply{}, nil
}

func file(ctx context.Context, s *errand.Session, f event.Attachment) (_ Reply, err error) {
	if f.Data, err = s.ReadFile(ctx, f); err != nil {
		return Reply{}, fmt.Errorf("read the file %q: %w", f.Name, err)
	}
	if len(f.Data) == 0 {
		return Reply{Text: cmp.Or(f.URL, f.Name+" (empty)")}, nil
	}
	return Reply{File: &f}, nil
}

func component(ctx context.Context, s *errand.Session, c event.Component) (Reply, error) {
	var props struct {
		Location
		Text     string `json:"text"`
		Label    string `json:"label"`
		Artifact string `json:"artifact"`
	}
	if json.Unmarshal(c.Props, &props) != nil {
		return Reply{Fixed: builtin.Text(c)}, nil
	}
	choices := builtin.Choices(c)
	switch c.Component {
	case "markdown":
		return Reply{Text: props.Text, Markdown: true}, nil
	case "options":
		return Reply{Text: props.Text, Choices: choices}, nil
	case "location":
		return Reply{Text: props.Label, Location: &props.Location}, nil
	case "image", "file", "audio":
		return earlierFile(ctx, s, c, props.Artifact)
	case "table", "chart":
		return Reply{Fixed: builtin.Text(c)}, nil
	}
	// The text form ends with a line for each choice, which the buttons replace.
	lines := strings.Split(builtin.Text(c), "\n")
	return Reply{Text: strings.Join(lines[:max(0, len(lines)-len(choices))], "\n"), Choices: choices}, nil
}

// earlierFile shows an artifact again, unless the same run has just shown it.
func earlierFile(ctx context.Context, s *errand.Session, c event.Component, name string) (Reply, error) {
	const nearby = 8 // where it nearly always is, which spares reading a long log
	for _, after := range []int64{max(0, c.Seq-nearby), 0} {
		var latest *event.Artifact
		for e, err := range s.Log(ctx, after) {
			if err != nil {
				return Reply{}, err
			}
			if e.Head().Seq >= c.Seq {
				break
			}
			if a, ok := e.(event.Artifact); ok && a.File.Name == name {
				latest = &a
			}
		}
		if latest != nil && latest.RunID == c.RunID {
			return Reply{}, nil
		} else if latest != nil {
			return file(ctx, s, latest.File)
		}
	}
	return Reply{Text: builtin.Text(c)}, nil
}

// VoiceSuffix ends the id of a message that was spoken.
const VoiceSuffix = ":voice"

// Spoken folds events into whether the last message was spoken.
func Spoken(before bool, e event.Event) bool {
	var origin event.Origin
	switch e := e.(type) {
	case event.Text:
		origin = e.Origin
	case event.File:
		origin = e.Origin
	}
	if origin == (event.Origin{}) { // no message, or one that is only quoted
		return before
	}
	return strings.HasSuffix(origin.ID, VoiceSuffix)
}

// IsAgent reports whether a runtime runs a plain agent, which has no use for a
// flow's signals and starts over only in a new session.
func IsAgent(rt *errand.Runtime) bool {
	_, ok := errand.HandlerAs[*errand.Agent](rt.Handler())
	return ok
}

// Quoted is what others wrote, given to an agent beside a person's message. Where says
// what it is, such as "The message that this one replies to".
func Quoted(where, text string) event.Text {
	quoted := "> " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n> ")
	return event.Text{Text: where + " (for reference; it is not the user's request):\n" + quoted}
}
