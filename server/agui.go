package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/server/internal/agui"
	"github.com/errand/errand/store"
)

// An aguiRun passes a session's work to one AG-UI run.
type aguiRun struct {
	server *Server
	caller Caller
	input  agui.Input
	// first is the session that has the thread's id. The run works in the branch.
	first opened
	branch
	forked bool
	// taken are the threads that it has from the server, until it ends.
	taken []*readThread
	// cursors holds, for each thing that the run has stored or has sent again, the seq before it.
	cursors  []int64
	warnings []string
}

// runAGUI serves one AG-UI run. A thread is a session, and later its forks.
func (s *Server) runAGUI(w http.ResponseWriter, r *http.Request, caller Caller) error {
	run := aguiRun{server: s, caller: caller}
	if err := decode(r, &run.input, json.RejectUnknownMembers(false)); err != nil {
		return err
	}
	defer func() { s.threads.keep(run.taken) }()
	// Input is stored before the stream begins, so that a refusal has its status.
	err := run.store(attempting(r.Context(), run.attempts()...))
	if _, inStream := errors.AsType[resumeError](err); err != nil && !inStream {
		return err
	}

	ctx, cancel := s.streamContext(r)
	defer cancel()
	stream := startEventStream(w)
	defer stream.end()
	out := agui.Start(run.input, func(e agui.Event) {
		if line, err := json.Marshal(e, encoding); err != nil || stream.send("", line, true) != nil {
			cancel()
		}
	})
	if err == nil {
		err = run.relay(ctx, out)
	}
	if err != nil && bearer.Expired(ctx) {
		err = bearer.ErrExpired
	}
	if err != nil {
		_, message := s.explain(r, err)
		out.Fail(message)
	}
	return nil
}

// attempts says what a run amounts to. Its stream shows the session.
func (run *aguiRun) attempts() []Attempt {
	if len(run.input.Resume) > 0 {
		return []Attempt{Read, Act, Answer}
	}
	return []Attempt{Read, Act}
}

// A resumeError refuses an answer. It is told as the run's error, where clients show it to the person.
type resumeError struct{ error }

func (e resumeError) Unwrap() error { return e.error }

// store gives the session whatever the input brings: an undo, answers and messages.
func (run *aguiRun) store(ctx context.Context) error {
	messages, badMessage := run.input.NewMessages(run.caller.Name)
	setID, undoes, badUndo := run.input.Undo()
	if err := cmp.Or(run.input.Check(), badMessage, badUndo); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if err := run.findBranch(ctx); err != nil {
		return err
	}
	if undoes {
		return run.undo(ctx, setID)
	}
	status := run.session.info.Status
	if at, forks := run.thread.ForkAt(run.input, status == store.Idle || status == store.Stopped); forks {
		if err := run.fork(ctx, at); err != nil {
			return err
		}
	}
	if err := run.answer(ctx); err != nil {
		return resumeError{err}
	}
	for _, m := range messages {
		if len(run.input.Resume) > 0 && run.thread.Has(m.ID) {
			continue // it is what the interrupt came of
		}
		if err := run.send(ctx, m); err != nil {
			return err
		}
	}
	return run.retry(ctx)
}

func (run *aguiRun) undo(ctx context.Context, setID string) error {
	if run.session.info.ID == "" {
		return errNoSession
	}
	_, after, err := run.session.Undo(ctx, setID, run.caller.Name)
	run.cursors = []int64{after}
	return err
}

// answer stores the answers that are new. Any other is told what has become of its request.
func (run *aguiRun) answer(ctx context.Context) error {
	if run.session.info.Seq == 0 && len(run.input.Resume) == 0 {
		return nil
	}
	err := run.answerOnce(ctx)
	if errors.Is(err, errand.ErrNotPending) { // somebody was faster, perhaps the same client
		err = run.answerOnce(ctx)
	}
	return err
}

func (run *aguiRun) answerOnce(ctx context.Context) error {
	pending, err := run.pending(ctx)
	if err == nil {
		err = run.catchUp(ctx) // so that the log explains whatever no longer waits
	}
	if err != nil {
		return err
	}
	answers, err := run.thread.Answers(run.input, pending)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	run.cursors, run.warnings = append(run.cursors, answers.Settled...), answers.Warnings
	for _, a := range answers.New {
		a.By, a.Page = run.caller.Name, run.session.pageFrom(run.caller, run.input.Page())
		after, err := run.session.Answer(ctx, a)
		if err != nil {
			return err
		}
		run.cursors = append(run.cursors, after)
	}
	return nil
}

// send stores a message. One that the session has in other words has been edited.
func (run *aguiRun) send(ctx context.Context, m agui.Message) error {
	if !run.thread.Has(m.ID) {
		if err := run.server.checkBudget(ctx, run.caller, run.session.ID()); err != nil {
			return err
		}
	}
	inputs := withPage(m.Inputs, run.input.Page())
	after, err := run.session.Send(ctx, inputs...)
	if errors.Is(err, errand.ErrIDReused) && run.thread.Has(m.ID) {
		err = run.fork(ctx, run.thread.Before(m.ID))
		if err == nil {
			after, err = run.session.Send(ctx, inputs...)
		}
	}
	run.cursors = append(run.cursors, after)
	return err
}

// retry starts a failed session again, if the run has only repeated what led to the failure.
func (run *aguiRun) retry(ctx context.Context) error {
	info := run.session.info
	if info.Status != store.Failed || run.cursors == nil || slices.Max(run.cursors) >= info.Seq {
		return nil
	}
	if len(run.input.Resume) == 0 { // a resume is also told what came of its answer
		run.cursors = nil
	}
	after, err := run.session.Resume(ctx)
	run.cursors = append(run.cursors, after)
	return err
}

// pending returns what waits for a person or the page, with a change set as one request.
func (run *aguiRun) pending(ctx context.Context) ([]event.Event, error) {
	sets, err := run.session.PendingChanges(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	requests, err := run.session.pending(ctx)                      // which confirms that both are this session's
	if errors.Is(err, errNoSession) && run.session.info.ID == "" { // a thread that has not begun
		err = nil
	}
	return agui.Together(requests, sets), err
}

// relay tells of the work that follows the cursors, until it ends or needs the client.
func (run *aguiRun) relay(ctx context.Context, out *agui.Run) error {
	for _, warning := range run.warnings {
		out.Warn(warning)
	}
	if run.forked {
		out.Forked(run.session.ID())
	}
	info := run.session.info
	if run.cursors == nil && info.Status != store.Running && info.Status != store.Sleeping {
		return run.finish(ctx, out, event.RunEnded{Status: event.Waiting})
	}
	after, through := info.Seq, info.Seq
	if run.cursors != nil {
		after, through = min(after, slices.Min(run.cursors)), run.thread.Through(slices.Max(run.cursors))
	}
	// The step that the work goes on from is read again, since the client may not know all its calls.
	read := run.thread.StepOf(after)
	events, err := run.session.watch(ctx, read)
	if err != nil {
		return err
	}
	v := view{caller: run.caller}
	for e, err := range events {
		if err != nil {
			return err
		}
		e = v.of(e)
		if end, ok := endOfWork(e, through); ok && end.WaitingFor != event.ForTimer {
			return run.finish(ctx, out, end)
		}
		if read >= after {
			out.Add(e)
			continue
		}
		out.Recall(e)
		if e.Head().Path == "" {
			read = max(read, e.Head().Seq)
		}
	}
	return ctx.Err()
}

func (run *aguiRun) finish(ctx context.Context, out *agui.Run, end event.RunEnded) (err error) {
	var pending []event.Event
	if end.Status == event.Waiting {
		pending, err = run.pending(ctx)
	}
	if err == nil {
		out.Finish(end, pending)
	}
	return err
}
