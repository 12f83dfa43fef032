package mcp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/store"
)

// A task is one call by a client, from its first request to its result. After
// each question to its user, the client repeats the request with the answer. Only
// one request has the task at a time.
//
// Each call has a session of its own, in a runtime and a memory store of its own.
// So calls run side by side and cost the same however many came before, and since
// a runtime at rest has no goroutines, to forget a session is to free it.
type task struct {
	writes
	server *Server
	// request is the client's first, which it must repeat.
	request *sdk.CallToolParamsRaw
	callID  string
	// cursor is the seq up to which the session's events have been taken in.
	cursor int64

	// arguments holds those of each open call as its caller wrote them, by call id.
	arguments map[string]jsontext.Value
	// setOf holds the id of each row's set, by call id.
	setOf map[string]string
	// undoable lists the sets in which this task made a write that has an inverse.
	undoable []string
	// sent counts the rows that a program or an undo has made.
	sent int
	// progress is the last figure that the client was given.
	progress float64

	// asked is the latest question to the user, and questions counts them.
	asked     prompt
	questions int

	files []event.Attachment
	ended *event.CallEnded
}

func (s *Server) newTask(req *sdk.CallToolRequest) *task {
	return &task{
		writes: writes{client: clientOf(req)}, server: s, request: req.Params,
		arguments: map[string]jsontext.Value{}, setOf: map[string]string{},
	}
}

type taskKey struct{}

// Handle carries out the session's calls, and never asks a model.
func (t *task) Handle(ctx context.Context, turn *errand.Turn) (errand.Rest, error) {
	return t.server.agent.Perform(context.WithValue(ctx, taskKey{}, t), turn, errand.Scope{})
}

// proceed follows the call until it has its result or needs the client's user.
func (t *task) proceed(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	for {
		if err := t.follow(ctx, req); err != nil {
			return nil, err
		}
		if t.ended != nil {
			return t.reply(ctx, "")
		}
		q, err := t.nextPrompt(ctx, canAsk(req))
		switch {
		case err != nil:
			return t.giveUp(ctx, req, err)
		case q.form != nil:
			return t.ask(ctx, req, q)
		}
		t.cursor, err = t.session.Answer(ctx, q.answer)
		if err != nil {
			return t.giveUp(ctx, req, err)
		}
	}
}

// follow takes in the session's events until it rests. If ctx ends first, as when
// the client cancels, the call is stopped.
func (t *task) follow(ctx context.Context, req *sdk.CallToolRequest) error {
	defer func(sent int) {
		if t.sent > sent { // the session has grown since its last write
			t.keep()
		}
	}(t.sent)
	for e, err := range t.session.Follow(ctx, t.cursor) {
		if err != nil {
			return err
		}
		t.cursor = max(t.cursor, e.Head().Seq)
		t.size += sizeOf(e)
		if status := t.apply(e); status.Text != "" || status.Progress > 0 {
			t.report(ctx, req, status)
		}
	}
	return nil
}

// apply takes in an event, and returns the progress that it stands for, if any.
func (t *task) apply(e event.Event) (status event.Status) {
	switch e := e.(type) {
	case event.Status:
		return e
	case event.CallDelayed:
		status.Text = fmt.Sprintf("%s is tried again at %s: %s", e.Tool, e.Until.Format("15:04:05 MST"), e.Reason)
		if e.Job != "" {
			status.Text = e.Tool + ": " + e.Reason
		}
	case event.CallRequested:
		if t.arguments[e.CallID] == nil { // a held write is requested twice
			t.arguments[e.CallID] = e.Arguments
		}
	case event.ChangesProposed:
		for _, row := range e.Rows {
			t.setOf[row.CallID] = cmp.Or(e.Continues, e.SetID)
		}
	case event.Artifact:
		t.files = append(t.files, e.File)
	case event.InputRequested:
		if e.Kind == event.AskOutcome {
			t.noteWrite(e.CallID)
		}
	case event.CallRejected:
		if e.CallID == t.callID {
			t.ended = &event.CallEnded{Status: event.CallFailed, Error: fold.RejectionText(e)}
		}
	case event.CallEnded:
		delete(t.arguments, e.CallID)
		if e.Status == event.CallOK || e.Status == event.CallUnknown {
			t.noteWrite(e.CallID)
		}
		if set := t.setOf[e.CallID]; e.Undo != nil && !slices.Contains(t.undoable, set) {
			t.undoable = append(t.undoable, set)
		}
		if e.CallID == t.callID {
			t.ended = &e
		} else if t.setOf[e.CallID] != "" && e.Status == event.CallOK {
			t.sent++
			return event.Status{Text: fmt.Sprintf("%d of %d changes made", t.sent, len(t.setOf)), Progress: float64(t.sent), Total: float64(len(t.setOf))}
		}
	}
	return status
}

// noteWrite keeps the session for undo, if the call is a row of a change set.
func (t *task) noteWrite(callID string) {
	set := t.setOf[callID]
	if set == "" {
		return
	}
	if !slices.Contains(t.sets, set) {
		t.sets = append(slices.Clip(t.sets), set) // other tasks read the kept list
	}
	t.keep()
}

func (t *task) keep() { t.server.written.put(t.session.ID(), t.writes, t.size) }

// sizeOf estimates the memory that an event takes in its session.
func sizeOf(e event.Event) int {
	size := 1024
	switch e := e.(type) {
	case event.CallRequested:
		size += 4 * len(e.Arguments) // the row, the request and the start repeat them
	case event.CallEnded:
		size += len(e.Result) + e.Size + len(e.Shown)
	case event.Artifact:
		size += int(e.File.Size)
	case event.Answered:
		for _, f := range e.Files {
			size += int(f.Size)
		}
	}
	return size
}

// report passes progress on to a client that wants it.
func (t *task) report(ctx context.Context, req *sdk.CallToolRequest, status event.Status) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return
	}
	if status.Progress > t.progress {
		t.progress = status.Progress
	} else { // the protocol wants each report to count higher
		t.progress, status.Total = math.Nextafter(t.progress, math.Inf(1)), 0
	}
	// A client that has gone cancels the call.
	_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Message: status.Text, Progress: t.progress, Total: status.Total})
}

// giveUp ends a call that waits for an answer which it cannot get.
func (t *task) giveUp(ctx context.Context, req *sdk.CallToolRequest, why error) (*sdk.CallToolResult, error) {
	if t.session.Stop(ctx) != nil || t.follow(ctx, req) != nil || t.ended == nil {
		return nil, why
	}
	return t.reply(ctx, why.Error()+"\n")
}

// withdrawQuestion ends an earlier call of the session, if its question was never answered.
func (t *task) withdrawQuestion(ctx context.Context) error {
	info, err := t.session.Info(ctx)
	if err != nil || info.Status != store.Waiting {
		return err
	}
	if err := t.session.Stop(ctx); err != nil {
		return err
	}
	for _, err = range t.session.Follow(ctx, info.Seq) { //nolint:revive // only the end matters
	}
	return err
}

// reply returns the call's result as an agent's model would read it, and keeps the whole.
func (t *task) reply(ctx context.Context, preface string) (*sdk.CallToolResult, error) {
	value, err := t.session.ReadFile(ctx, event.Attachment{Data: t.ended.Result, Blob: t.ended.Blob})
	if err != nil {
		return nil, err
	}
	if len(value) > 0 {
		t.server.results.put(t.callID, keptResult{t.client, value}, len(value))
	}
	out := success(preface + fold.ResultText(*t.ended))
	out.IsError = t.ended.Status != event.CallOK
	if t.undoable != nil { // apart, so that a result which is JSON stays so
		out.Content = append(out.Content, &sdk.TextContent{Text: "Can be reversed with undo, as the set " + strings.Join(t.undoable, " and the set ")})
	}
	for _, file := range t.files {
		file.Data, err = t.session.ReadFile(ctx, file)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, fileContent(file))
	}
	return out, nil
}
