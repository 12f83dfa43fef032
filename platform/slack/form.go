package slack

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/slack-go/slack"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/styled"
)

// This file asks in a modal, which only the person who opens it sees. That is
// where secrets and links to sign in belong.

// Slack's limits for a modal, which has up to 100 blocks.
const (
	maxTitle      = 24
	maxFields     = 99
	maxFieldLabel = 2000
	maxFormFiles  = 10
)

// needsForm reports whether buttons alone cannot answer a request.
func needsForm(asked event.InputRequested) bool {
	fields := reply.Fields(asked)
	return asked.URL != "" || len(fields) > 1 || len(fields) == 1 && len(fields[0].Options()) == 0
}

func (p press) openForm(ctx context.Context, trigger string) error {
	var title string
	var blocks []api.Block
	switch e := p.shown.(type) {
	case event.InputRequested:
		fields := reply.Fields(e)
		if len(fields) > maxFields {
			return refusal{text: "This question has more fields than a form in Slack can hold. Answer it in the console."}
		}
		title, blocks = "Answer", []api.Block{richText(introOf(e))}
		if e.Kind == event.AskSignIn {
			title = "Sign in"
		}
		for i, f := range fields {
			blocks = append(blocks, inputFor(strconv.Itoa(i), f))
		}
	case errand.ChangeSet:
		rows := reply.Field{Title: "Rows to approve", Description: "Such as “only 1,3-5” or “except 2”. The others are denied.", Required: true}
		title, blocks = "Approve a part", []api.Block{inputFor("0", rows)}
	default:
		return refusal{text: reply.Stale}
	}
	_, err := p.api.OpenViewContext(ctx, trigger, api.ModalViewRequest{
		Type: api.VTModal, Title: label(title, maxTitle), Submit: label("Send", maxTitle), Close: label("Close", maxTitle),
		Blocks: api.Blocks{BlockSet: blocks}, PrivateMetadata: p.String(),
	})
	return err
}

// introOf has a link only to sign in, whose address is errand's own.
func introOf(asked event.InputRequested) []styled.Span {
	if before, after, found := strings.Cut(asked.Message, asked.URL); found && asked.URL != "" {
		return []styled.Span{{Text: before}, {Text: "this link", Style: styled.Style{Link: asked.URL}}, {Text: after}}
	}
	return []styled.Span{{Text: clip.Text(asked.Message, 3000) + " "}}
}

// optionsOf lists a field's fixed choices, if a menu can hold them.
func optionsOf(f reply.Field) []reply.Field {
	if options := f.Options(); len(options) <= maxChoices {
		return options
	}
	return nil
}

// inputFor gives the block and its element one id.
func inputFor(id string, f reply.Field) *api.InputBlock {
	var element api.BlockElement = api.NewPlainTextInputBlockElement(nil, id)
	var labels []string
	for _, o := range optionsOf(f) {
		labels = append(labels, o.Label())
	}
	switch {
	case labels != nil:
		element = api.NewOptionsSelectBlockElement(api.OptTypeStatic, nil, id, numbered(labels)...)
	case f.TakesFile() && f.Items != nil:
		element = api.NewFileInputBlockElement(id).WithMaxFiles(maxFormFiles)
	case f.TakesFile():
		element = api.NewFileInputBlockElement(id).WithMaxFiles(1)
	}
	input := api.NewInputBlock(id, label(f.Label(), maxFieldLabel), nil, element)
	input.Optional = !f.Required
	if f.Description != "" {
		input.Hint = label(f.Description, maxFieldLabel)
	}
	return input
}

// takeForm keeps a form open, with the reason, if its answer is refused.
func (a *app) takeForm(ctx context.Context, d *delivery, in *api.InteractionCallback) error {
	p, err := a.pressOn(ctx, in.View.PrivateMetadata, in.User.ID)
	if err == nil {
		err = p.submit(ctx, in.View.State)
	}
	if err == nil {
		d.ack(nil)
		return nil
	}
	why := clip.Text(a.explain(err), 1000)
	if !d.ack(api.NewErrorsViewSubmissionResponse(map[string]string{"0": why})) && p.shown != nil {
		a.whisper(ctx, seat{p.owner.place, in.User.ID}, why)
	}
	return nil
}

func (p press) submit(ctx context.Context, state *api.ViewState) (err error) {
	given := func(i int) (input api.BlockAction) {
		if id := strconv.Itoa(i); state != nil {
			return state.Values[id][id]
		}
		return input
	}
	var answer errand.Answer
	switch e := p.shown.(type) {
	case event.InputRequested:
		answer, err = p.filledIn(ctx, e, given)
	case errand.ChangeSet:
		answer, err = picked(e, given(0).Value)
	default:
		err = refusal{text: reply.Stale}
	}
	if err != nil {
		return err
	}
	if answer.Caller, err = p.answerer(ctx, answer.Decision); err != nil {
		return err
	}
	defer p.box.Nudge(p.Session)
	_, err = p.rt.Session(p.Session).Answer(ctx, answer)
	return err
}

func picked(set errand.ChangeSet, words string) (errand.Answer, error) {
	for _, words := range []string{words, "only " + words} {
		if reply.PicksRows(words) {
			answer, err := reply.Pick(set.SetID, words)
			if err != nil && !errors.Is(err, errand.ErrInvalid) {
				err = refusal{text: err.Error()}
			}
			return answer, err
		}
	}
	return errand.Answer{}, refusal{text: "Give the rows by number, as in “only 1,3-5” or “except 2”."}
}

// filledIn gives typed values as strings, which the session turns into what the schema wants.
func (p press) filledIn(ctx context.Context, asked event.InputRequested, given func(int) api.BlockAction) (answer errand.Answer, err error) {
	answer = errand.Answer{RequestID: asked.RequestID, Decision: event.Approve, Files: map[string][]event.Attachment{}}
	values := map[string]jsontext.Value{}
	for i, f := range reply.Fields(asked) {
		input, options := given(i), optionsOf(f)
		chosen, notChosen := strconv.Atoi(input.SelectedOption.Value)
		switch {
		case notChosen == nil && chosen >= 0 && chosen < len(options):
			values[f.Name] = options[chosen].Const
		case len(input.Files) > 0:
			if answer.Files[f.Name], err = p.download(ctx, input.Files); err != nil {
				return answer, err
			}
		case strings.TrimSpace(input.Value) != "":
			values[f.Name] = jsonptr.Quote(strings.TrimSpace(input.Value))
		}
	}
	answer.Value, err = json.Marshal(values, json.Deterministic(true))
	return answer, err
}
