package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bulk"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/secrets"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/tool"
)

// Every call gets exactly one result. This file has each way to give it one.

const outcomeUnknown = "It is not known whether this action happened. Check before doing it again."

// PartlyDone follows the news that a sub-agent did not finish.
const PartlyDone = "Part of the task may have been done"

// logOutcome logs what came of running a job.
func (r *Runner) logOutcome(ctx context.Context, j *job, res tool.Result, err error) {
	ended := event.CallEnded{Action: j.action(), Status: event.CallFailed, Duration: event.Duration(time.Since(j.began))}
	cause := context.Cause(ctx)
	closing := errors.Is(cause, fault.ErrClosing)
	unknown := errors.Is(err, tool.ErrUnknownOutcome) && j.tool.writes()
	question, asks := errors.AsType[*tool.Question](err)
	need, signsIn := errors.AsType[*tool.SignIn](err)
	var outcome event.Event
	switch {
	case err == nil:
		ended = r.withResult(ctx, j, ended, res)
		bulk.Release(len(ended.Result)) // a store makes copies of its own
	case asks && (question.Schema == nil || schema.Verify(question.Schema) == nil):
		outcome = event.InputRequested{
			RequestID: ids.New("req_"), Action: j.action(), Kind: event.AskQuestion, ForPage: j.tool.ForPage, Arguments: j.call.Arguments,
			Message: j.masker.String(question.Message), Schema: j.masker.JSON(jsonptr.From(question.Schema)), State: question.State,
		}
	case signsIn && !unknown:
		outcome = askSignIn(j, need)
	case closing && (j.tool.ReadOnly || j.tool.Idempotent):
		return // the next owner repeats it
	case unknown && (cause == nil || closing):
		outcome = askOutcome(j, j.masker.String(err.Error()))
	case unknown:
		ended.Status, ended.Error = event.CallUnknown, fmt.Sprintf("The call was interrupted: %v. %s", cause, outcomeUnknown)
	case cause != nil && errors.Is(err, cause):
		ended.Status, ended.Error = event.CallCancelled, fmt.Sprintf("The call was cancelled: %v.", cause)
	default:
		ended.Error = clip.Text(j.masker.String(err.Error()), 4000)
	}
	if outcome == nil {
		outcome = withEditNote(ended, j.editNote)
	}
	r.Log.Emit(outcome)
}

// withResult adds a tool's result, and the text that the model will read of it.
// That text is logged so that later requests repeat it, whatever becomes of the shortener.
func (r *Runner) withResult(ctx context.Context, j *job, ended event.CallEnded, res tool.Result) event.CallEnded {
	bulk.Release(len(res.Value))
	ended.Status, ended.Result = event.CallOK, j.masker.JSON(jsonptr.From(res.Value))
	res.Value = ended.Result
	bulk.Release(len(res.Value))
	for _, source := range res.Sources {
		ended.Sources = append(ended.Sources, j.masker.String(source))
	}
	var lines []string
	note := j.masker.String(res.Note)
	if res.Failed {
		ended.Status, ended.Error, note = event.CallFailed, cmp.Or(note, "the tool reported a failure"), cmp.Or(note, "Failed:")
	}
	if note != "" {
		lines = append(lines, note)
	}
	for _, file := range res.Files {
		lines = append(lines, r.saveFile(ctx, j, file))
	}
	if !res.Failed {
		ended.Undo = r.inverse(ctx, j, &res)
	}
	ended.HTTPStatus = res.Status
	if j.parent != "" { // no model reads it
		ended.HTTPHeader = res.Header
		return ended
	}
	ended.ShowsImages = res.ShowImages && len(res.Files) > 0
	ended.Note = strings.ToValidUTF8(strings.Join(lines, "\n"), "\uFFFD")
	shown := personalValues(j.tool, j.call.Arguments).String(r.show(j, ended))
	if shown != string(ended.Result) || len(shown) > event.InlineLimit {
		ended.Shown = strings.ToValidUTF8(shown, "\uFFFD")
	}
	return ended
}

// show returns what the model reads of a result that is alone in its step.
func (r *Runner) show(j *job, ended event.CallEnded) string {
	switch {
	case ended.Result == nil || ended.Note != "" && ended.Result.Kind() == 'n':
		return ended.Note
	case (j.tool.Own != nil && j.tool.Script == nil || j.tool.Cancel != nil) && r.FitsWhole(ended.Result): // a job's result is all news
		return strings.TrimPrefix(ended.Note+"\n"+jsonptr.Text(ended.Result), "\n")
	}
	// What a lone POST returns is mostly news, such as a price, and to hold it back
	// would cost a round trip. Any other write's reply mostly repeats the thing.
	alone := result.StepResult{
		Call: j.ref, Tool: j.tool.Name, Note: ended.Note, Value: ended.Result, Failed: ended.Status != event.CallOK, Arguments: j.call.Arguments,
		Write: j.tool.writes(), Makes: strings.HasPrefix(j.tool.Operation, "POST "),
	}
	return result.ShortenStep([]result.StepResult{alone}, r.view(j.request))[0]
}

// saveFile logs a tool's file as an artifact, and returns what the model is told of it.
func (r *Runner) saveFile(ctx context.Context, j *job, file event.Attachment) string {
	saved, err := r.Session.Attach(ctx, j.call.ID, secrets.MaskFile(j.masker, file))
	if err != nil {
		return "A file was lost: " + err.Error()
	}
	return fmt.Sprintf("Saved for the user as the artifact %s, version %d. To send it in a call's file field, set that field to its name.",
		fold.DescribeFile(saved.File), saved.Version)
}

// FitsWhole reports whether the model can read a result of errand's own, such as
// a skill's file, without shortening.
func (s Settings) FitsWhole(value jsontext.Value) bool { return tokens.Estimate(value) <= s.Window/3 }

// ResultBudget is the tokens for one result. Zero means the shortener's default.
func (s Settings) ResultBudget() int {
	if s.Window < 48_000 {
		return s.Window / 8
	}
	return 0
}

// reject ends a call that cannot be made.
func (r *Runner) reject(ctx context.Context, c *fold.Call, reason string, problems ...event.Problem) {
	if c.MayHaveHappened() {
		r.end(ctx, c, event.CallUnknown, outcomeUnknown+" It could not be tried again: "+reason)
		return
	}
	r.Emit(event.CallRejected{Action: actionOf(c, r.Agent.Tool(ctx, c)), Arguments: c.Arguments, Reason: reason, Problems: problems})
}

// Withdraw ends a call that will not go on.
func (r *Runner) Withdraw(ctx context.Context, c *fold.Call, why string) {
	if c.Ended() {
		return
	}
	r.Overtaken = r.Overtaken || r.State.Interrupts(c, 0)
	if c.Child != nil {
		why += ". " + PartlyDone
	}
	r.endUnsent(ctx, c, event.CallCancelled, "The call was cancelled: "+why+".")
}

// endUnsent ends a call as one that did not run, unless it may have.
func (r *Runner) endUnsent(ctx context.Context, c *fold.Call, status event.CallStatus, why string) {
	if c.MayHaveHappened() && r.Agent.Tool(ctx, c).Await == nil {
		status, why = event.CallUnknown, outcomeUnknown
	}
	r.end(ctx, c, status, why)
}

// end gives a call a result that no tool produced.
func (r *Runner) end(ctx context.Context, c *fold.Call, status event.CallStatus, why string) {
	if c.Inner != nil {
		for _, inner := range slices.Concat(c.Inner.Made.Open(), c.Inner.Rehearsed.Open(), c.Inner.Held()) {
			r.Withdraw(ctx, inner, "the call that made it ended")
		}
		why = strings.TrimSpace(why + "\n" + summary(c))
	}
	r.closePlayer(c.ID)
	t := r.Agent.Tool(ctx, c)
	if c.Job != nil && status != event.CallOK {
		why += " " + r.cancelJob(ctx, c, t)
	}
	ended := event.CallEnded{Action: actionOf(c, t), Status: status, Error: why}
	if status == event.CallOK {
		ended.Error, ended.Shown, ended.Undo = "", why, c.Undo
	}
	if c.MayHaveHappened() {
		ended = withEditNote(ended, editNote(c, t, c.Final))
	}
	r.Emit(ended)
}

func actionOf(c *fold.Call, t Tool) event.Action {
	action := c.Action()
	if t.Tool != nil {
		action.Tool, action.Operation = t.Name, t.Operation
	}
	return action
}

// editNote tells the model of a person's edit, without the fields that are the person's own.
func editNote(c *fold.Call, t Tool, args jsontext.Value) string {
	if !c.Edited {
		return ""
	}
	if t.Form == nil {
		return "The user changed the arguments."
	}
	for _, field := range slices.Backward(t.Form.Fields(args)) {
		args = jsonptr.Delete(args, field.Pointer)
	}
	return "The user changed the arguments to " + string(args)
}

// personalValues masks what a person has filled in, for APIs that send a request back.
// A short value, such as an id that they picked, is no secret and may be needed.
func personalValues(t Tool, args jsontext.Value) (masker redact.Secrets) {
	const shortest = 8
	if t.Form == nil {
		return masker
	}
	for _, field := range t.Form.Fields(args) {
		if value, _ := jsonptr.Get(args, field.Pointer); field.Kind == tool.PlainField && value.Kind() == '"' && len(value) >= shortest+len(`""`) {
			masker = masker.With(jsonptr.Text(value))
		}
	}
	return masker
}

// withEditNote makes sure that the model does not take the outcome for that of its own arguments.
func withEditNote(ended event.CallEnded, note string) event.CallEnded {
	if note != "" {
		ended.Shown, ended.Note = note+"\n"+fold.ResultText(ended), strings.TrimSpace(note+"\n"+ended.Note)
	}
	return ended
}
