package a2a

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

// This file finds a context's session, and reads and follows its log.

// prefix begins the ids of the caller's sessions. It gives each caller contexts of
// their own, so that no id can name somebody else's.
func (c *call) prefix() string { return "a2a:" + ids.Of([]byte(c.visit.Caller.ID))[:16] + ":" }

func taskID(contextID string, seq int64) sdk.TaskID {
	return sdk.TaskID(fmt.Sprint(contextID, ".", seq))
}

func contextOf(id sdk.TaskID) string { return string(id[:max(0, strings.LastIndex(string(id), "."))]) }

// firstOf returns the seq of the message that began a task, as its id has it.
func firstOf(id sdk.TaskID) int64 {
	seq, _ := strconv.ParseInt(strings.TrimPrefix(string(id), contextOf(id)+"."), 10, 64) // no task has any other id
	return seq
}

func isContextID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"
	return id != "" && len(id) <= 128 && strings.Trim(id, allowed) == ""
}

// A contextLog is a context as far as its log has been read.
type contextLog struct {
	tasks
	session *errand.Session
	// base is the server's address, for links to files.
	base string
	view func(event.Event) event.Event
	// It has the events after start, up to seq.
	start, seq int64
	// answers holds the decision on each request and change set.
	answers map[string]event.Answered
}

// latest stands for the end of a log.
const latest = math.MaxInt64

// read returns one of the caller's contexts, with every task that had not ended by a seq.
func (c *call) read(ctx context.Context, contextID string, since int64, attempts ...server.Attempt) (*contextLog, error) {
	if !isContextID(contextID) {
		return nil, store.ErrNotFound
	}
	session, err := c.visit.OpenOwn(ctx, c.prefix()+contextID, attempts...)
	if err != nil {
		return nil, err
	}
	start, err := pauseBefore(ctx, session, since)
	if err != nil {
		return nil, err
	}
	log := &contextLog{
		tasks: tasks{context: contextID}, session: session, base: c.base, view: c.visit.View(),
		start: start, seq: start, answers: map[string]event.Answered{},
	}
	return log, log.catchUp(ctx)
}

// pauseBefore returns a seq, no later than end, at which no task was open. The tasks
// after it do not depend on what came before, so a long context need not be read whole.
func pauseBefore(ctx context.Context, session *errand.Session, end int64) (pause int64, err error) {
	if end <= 0 {
		return 0, nil
	}
	info, err := session.Info(ctx)
	if err != nil {
		return 0, err
	}
	end = min(end, info.Seq)
	for after := range fold.Tails(0, end) {
		if after == 0 { // the log is read whole in any case
			break
		}
		last := after // any event that is not read may have been work for a run
		for e, err := range session.Log(ctx, after) {
			if err != nil {
				return 0, err
			}
			if e.Head().Seq > end {
				break
			}
			if isWork(e) {
				last = e.Head().Seq
			}
			if run, ok := e.(event.RunEnded); ok && run.Path == "" && run.Status == event.Done && run.Through >= last {
				pause = run.Seq
			}
		}
		if pause > 0 {
			break
		}
	}
	return pause, nil
}

func (c *call) find(ctx context.Context, id sdk.TaskID, attempts ...server.Attempt) (*contextLog, *task, error) {
	log, err := c.read(ctx, contextOf(id), firstOf(id), attempts...)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(log.list, func(t *task) bool { return t.TaskID == id })
	if i < 0 {
		return nil, nil, store.ErrNotFound
	}
	return log, log.list[i], nil
}

func (log *contextLog) catchUp(ctx context.Context) error {
	for e, err := range log.session.Log(ctx, log.seq) {
		if err != nil {
			return err
		}
		log.take(log.view(e))
	}
	return nil
}

func (log *contextLog) take(e event.Event) *made {
	log.seq = e.Head().Seq
	if answer, ok := e.(event.Answered); ok {
		log.answers[answer.RequestID] = answer
	}
	return log.apply(e)
}

// at returns the task that an event belongs to.
func (log *contextLog) at(seq int64) (*task, error) {
	for _, t := range slices.Backward(log.list) {
		if t.first <= seq {
			return t, nil
		}
	}
	return nil, store.ErrNotFound
}

// follow reads on until done. It passes each of the session's own events to tell,
// if there is one, with the artifact that the event makes.
func (log *contextLog) follow(ctx context.Context, done func() bool, tell func(event.Event, *made) error) error {
	if done() {
		return nil
	}
	for e, err := range log.session.Watch(ctx, log.seq) {
		if err != nil {
			return err
		}
		head := e.Head()
		if head.SessionID != log.session.ID() {
			continue
		}
		e = log.view(e)
		var artifact *made
		if head.Seq > 0 {
			artifact = log.take(e)
		}
		if tell != nil {
			err = tell(e, artifact)
		}
		if err != nil || done() {
			return err
		}
	}
	return ctx.Err()
}

// stop ends a task's run, and waits a while to see it end.
func (log *contextLog) stop(ctx context.Context, t *task) error {
	const patience = 10 * time.Second
	if err := log.session.Stop(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := log.follow(ctx, func() bool { return t.state.Terminal() }, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil // the stop is stored, and the task says how far it has come
	}
	return err
}
