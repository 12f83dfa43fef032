package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/server/internal/agui"
	"github.com/errand/errand/store"
)

// runAGUI serves one AG-UI run. A thread is a session.
func (s *Server) runAGUI(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var input agui.Input
	if err := decode(r, &input, json.RejectUnknownMembers(false)); err != nil {
		return err
	}
	messages, err := input.NewMessages(caller.Name)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	setID, undoes, err := input.Undo()
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	session, err := s.openForInput(r.Context(), caller, input.ThreadID)
	if err != nil {
		return err
	}
	// Messages are stored before the stream begins, so that a refusal has its status.
	sends := len(input.Resume) == 0 && len(messages) > 0
	var after int64
	switch {
	case undoes && session.info.ID == "":
		err = errNoSession
	case undoes:
		_, after, err = session.Undo(r.Context(), setID, caller.Name)
	case sends:
		after, err = sendAll(r.Context(), session, messages)
	}
	if err != nil {
		return err
	}

	ctx, cancel := s.streamContext(r)
	defer cancel()
	out := startEventStream(w)
	defer out.end()
	run := agui.Start(input, func(e agui.Event) {
		if line, err := json.Marshal(e, encoding); err != nil || out.send("", line, true) != nil {
			cancel()
		}
	})
	thread := aguiThread{session, caller, run}
	switch {
	case sends || undoes:
		err = thread.relay(ctx, after)
	case len(input.Resume) > 0:
		err = thread.resume(ctx, input)
	case session.info.Status == store.Running || session.info.Status == store.Sleeping:
		err = thread.relay(ctx, session.info.Seq)
	default:
		err = thread.finish(ctx, event.RunEnded{Status: event.Waiting})
	}
	if err != nil {
		_, message := s.explain(r, err)
		run.Fail(message)
	}
	return nil
}

func sendAll(ctx context.Context, session opened, messages [][]event.Event) (after int64, err error) {
	for _, inputs := range messages {
		after, err = session.Send(ctx, inputs...)
		if err != nil {
			return 0, err
		}
	}
	// A message that the session already has is a retry. It is told what came of
	// it or, after a failure, tries again.
	if after < session.info.Seq && session.info.Status == store.Failed {
		return session.Resume(ctx)
	}
	return after, nil
}

// An aguiThread passes a session's work to one AG-UI run.
type aguiThread struct {
	session opened
	caller  Caller
	run     *agui.Run
}

// pending returns what waits for a person, with a change set as one request.
func (t aguiThread) pending(ctx context.Context) ([]event.Event, error) {
	sets, err := t.session.PendingChanges(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	requests, err := t.session.pending(ctx) // which confirms that both are this session's
	return agui.Together(requests, sets), err
}

func (t aguiThread) resume(ctx context.Context, input agui.Input) error {
	pending, err := t.pending(ctx)
	if err != nil {
		return err
	}
	answers, err := input.Answers(pending, t.caller.Name)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	var after int64
	for _, a := range answers {
		after, err = t.session.Answer(ctx, a)
		if err != nil {
			return err
		}
	}
	return t.relay(ctx, after)
}

func (t aguiThread) relay(ctx context.Context, after int64) error {
	events, err := t.session.watch(ctx, min(after, t.session.info.Seq))
	if err != nil {
		return err
	}
	v := view{caller: t.caller}
	for e, err := range events {
		if err != nil {
			return err
		}
		e = v.of(e)
		if end, ok := endOfWork(e, after); ok && end.WaitingFor != event.ForTimer {
			return t.finish(ctx, end)
		}
		t.run.Add(e)
	}
	return ctx.Err()
}

func (t aguiThread) finish(ctx context.Context, end event.RunEnded) error {
	if end.Status != event.Waiting {
		t.run.Finish(end, nil)
		return nil
	}
	pending, err := t.pending(ctx)
	if errors.Is(err, errNoSession) && t.session.info.ID == "" { // a thread that has not begun
		err = nil
	}
	if err == nil {
		t.run.Finish(end, pending)
	}
	return err
}
