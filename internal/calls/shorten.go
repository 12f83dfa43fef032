package calls

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/result"
)

// smallStep is the bytes of results below which a table would save nothing worth an event.
const smallStep = 1000

// ShortenStep has the results of the step that has just ended share one budget.
// Each was logged with a text of its own, which serves if this never happens.
func (r *Runner) ShortenStep(ctx context.Context) error {
	step, size := r.State.LastStep(), 0
	for _, c := range step {
		size += len(cmp.Or(c.Result.Shown, c.Result.Error)) + len(c.Result.Result)
	}
	if len(step) < 2 || size < smallStep {
		return nil
	}
	var results []result.StepResult
	var callIDs []string
	for _, c := range step {
		t, ended := r.Agent.Tool(ctx, c), c.Result
		if t.Own != nil { // errand's own tools bound their results themselves
			continue
		}
		value, err := r.valueOf(ctx, ended)
		if err != nil {
			return err
		}
		personal := personalValues(t, c.Final)
		note, value := personal.String(ended.Note), personal.JSON(value)
		if value == nil {
			note = fold.ResultText(*ended)
		}
		callIDs = append(callIDs, c.ID)
		results = append(results, result.StepResult{
			Call: c.Ref, Tool: c.Tool, Note: note, Value: value, Failed: ended.Status != event.CallOK, Write: t.writes(), Arguments: personal.JSON(c.Final),
		})
	}
	shown := event.ResultsShown{Texts: map[string]string{}}
	if len(results) > 1 {
		for i, text := range result.ShortenStep(results, r.view(r.State.Kept().Request)) {
			shown.Texts[callIDs[i]] = strings.ToValidUTF8(text, "\uFFFD")
		}
		r.Emit(shown)
	}
	return nil
}

func (s Settings) view(request string) result.View {
	return result.View{Request: request, Budget: s.ResultBudget(), Plain: s.PlainResults}
}

// valueOf returns a call's whole result.
func (r *Runner) valueOf(ctx context.Context, ended *event.CallEnded) (jsontext.Value, error) {
	if ended.Blob == "" {
		return ended.Result, nil
	}
	file, err := r.Session.Load(ctx, event.Attachment{Blob: ended.Blob})
	return file.Data, err
}
