package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/oauth"
)

// Conversation drives one session from a console. Its methods return
// [errand.ErrWaiting] once they have said what the session waits for.
type Conversation struct {
	Console *Console
	Runtime *errand.Runtime
	Session *errand.Session
	Signals *Signals

	// Began is when the command was given. No later request can have been meant.
	Began time.Time
	// Ask puts requests to the person, where otherwise the command would end.
	Ask bool
	// Yes approves what already waits for approval.
	Yes bool
	// Outcome answers for one action that was cut short before this command began.
	Outcome string
	// By is recorded with the answers that are given at a prompt.
	By string
	// Schema, if set, is what the answer to each message must fit.
	Schema jsontext.Value
	// Out is the folder in which artifacts are saved.
	Out string
	// Check, if set, may refuse an approval before it is stored.
	Check func(ctx context.Context, call event.Action) error
	// Keyring lets the person sign in to a service on this machine.
	Keyring *oauth.Keyring
	// Command returns the command line that runs verb on this session.
	Command func(verb string, args ...string) string

	view view
	past Past
	// lapsed says that the last run waits for its owner's next request.
	lapsed bool
	// chatting says that the person can type /undo.
	chatting bool
}

// Past is what a command needs to know of a session's log.
type Past struct {
	// Model is the one that was last asked.
	Model string

	// unfinished says that work is left.
	unfinished bool
	call       ownCall
	typed      bool
	answer     event.Message
	output     jsontext.Value
}

// NeedsModel reports whether work is left that a model must do. A person's own
// program or undo needs none.
func (p Past) NeedsModel() bool { return p.unfinished && p.call.CallID == "" }

// Open reads what has happened in the session, which need not exist yet. It
// comes before every other method.
func (c *Conversation) Open(ctx context.Context) (Past, error) {
	info, _ := c.Session.Info(ctx) // an error comes up again in the log
	for after := range fold.Tails(0, info.Seq) {
		enough, err := c.readPast(ctx, after)
		if err != nil {
			return Past{}, err
		}
		if enough {
			break
		}
	}
	c.view.Console, c.view.typed, c.view.ownCall = c.Console, c.past.typed, c.past.call.CallID
	return c.past, nil
}

// readPast reads the log after a seq, and reports whether no earlier event matters:
// a turn was over, another began, and the model for any work that is left is known.
func (c *Conversation) readPast(ctx context.Context, after int64) (enough bool, err error) {
	c.past, c.view.tally = Past{}, tally{}
	over, beganAfresh := false, false
	for e, err := range c.Session.Log(ctx, after) {
		if err != nil {
			return false, err
		}
		c.past.call.track(e)
		c.view.tally.add(e)
		switch e := e.(type) {
		case event.Text:
			c.past.typed, c.past.output = e.Schema != nil, nil
			c.past.unfinished, beganAfresh = true, over
		case event.ModelRequested:
			c.past.Model = e.Model
		case event.RunStarted:
			c.past.unfinished = true
		case event.Message:
			c.past.answer = e
		case event.RunEnded:
			c.past.unfinished, over = e.Status != event.Done, over || e.Status == event.Done
			if e.Output != nil {
				c.past.output = e.Output
			}
		}
	}
	return beganAfresh && (c.past.Model != "" || !c.past.unfinished), nil
}

// Send gives the session a message with its files, and follows it to the end.
func (c *Conversation) Send(ctx context.Context, text string, files []event.Attachment) error {
	var inputs []event.Event
	for _, f := range files {
		inputs = append(inputs, errand.File(f.Name, f.Data))
	}
	message := errand.Text(text)
	message.Schema = c.Schema
	after, err := c.Session.Send(ctx, append(inputs, message)...)
	if err != nil {
		return err
	}
	return c.drive(ctx, after)
}

// Resume goes on with a session that failed, was stopped, lost its process or waits.
func (c *Conversation) Resume(ctx context.Context) error {
	info, err := c.Session.Info(ctx)
	if err != nil {
		return err
	}
	if info.Status == store.Idle && !info.Due {
		c.Console.Notef("Session %s is done, so there is nothing to resume.", info.ID)
		if c.Console.JSON || c.past.call.ended != nil {
			return c.finishCall(ctx)
		}
		return cmp.Or(c.view.show(c.past.answer), c.view.show(event.RunEnded{Output: c.past.output}))
	}
	pending, err := c.questions(ctx)
	if err != nil {
		return err
	}
	if len(pending) > 0 && !info.Due {
		return c.takeUp(ctx, pending)
	}
	if info.Status == store.Running && !info.Due {
		c.Console.Notef("Session %s is marked as running. If its process is gone, this one takes over in a few seconds.", info.ID)
	}
	after, err := c.Session.Resume(ctx)
	if err != nil {
		return err
	}
	return c.drive(ctx, after)
}

// Answer gives a request the answer that a command's flags spell, and follows
// the session to the end.
func (c *Conversation) Answer(ctx context.Context, a errand.Answer, files []string) error {
	pending, err := c.questions(ctx)
	if err != nil {
		return err
	}
	q, found := pick(pending, a.RequestID)
	switch {
	case !found && len(pending) > 1 && a.RequestID == "":
		c.listWaiting(pending)
		return BadInput(fmt.Errorf("%d requests wait: say which with --request", len(pending)))
	case !found && c.Outcome != "" && a.RequestID == "" && c.past.unfinished:
		return c.Resume(ctx) // after a crash, the question is not in the log yet
	case !found:
		return c.notPending(ctx, a)
	case a.RequestID == "" && q.requests[0].Head().Time.After(c.Began):
		c.listWaiting(pending)
		return BadInput(errors.New("this request came after the command was given, so it was not answered"))
	}
	switch input, wanted := q.input(); {
	case a.Decision == event.Deny:
	case input.Kind == event.AskOutcome && c.Outcome != "":
		a.Value, c.Outcome = outcomeValue(c.Outcome), ""
	case c.Outcome != "":
		return BadInput(errors.New("--outcome: the request is not about an unknown outcome"))
	case wanted && a.Value == nil && len(files) == 0 && (c.Ask || input.Kind == event.AskOutcome):
		return c.takeUp(ctx, []question{q})
	case len(files) > 0 && len(fileFields(input.Schema)) == 0:
		c.Console.Notef("--attach is not used, because this request asks for no file.")
	case len(files) > 0:
		if a.Files, err = fillFiles(input.Schema, files); err != nil {
			return BadInput(err)
		}
	}
	after, err := c.submit(ctx, q, a)
	if err == nil {
		err = c.drive(ctx, after)
	}
	if a.Decision == event.Deny && errors.Is(err, errDenied) { // which is what was asked for
		return nil
	}
	return err
}

// notPending has the session say why an answer finds no request. It names the
// latest request that was answered, so that the answer cannot meet a newer one.
func (c *Conversation) notPending(ctx context.Context, a errand.Answer) error {
	latest := "none"
	for e, err := range c.Session.Log(ctx, 0) {
		if err != nil {
			return err
		}
		if answered, ok := e.(event.Answered); ok {
			latest = answered.RequestID
		}
	}
	_, err := c.Session.Answer(ctx, errand.Answer{RequestID: cmp.Or(a.RequestID, latest), Decision: a.Decision})
	return cmp.Or(err, errand.ErrNotPending)
}

func outcomeValue(outcome string) jsontext.Value {
	return jsontext.Value(`{"outcome":` + strconv.Quote(outcome) + `}`)
}

// drive follows runs, and has their requests answered, until one ends otherwise.
func (c *Conversation) drive(ctx context.Context, after int64) error {
	for {
		ended, err := c.follow(ctx, after)
		switch {
		case err != nil:
			return err
		case ended.Status == event.Stopped:
			return c.unfinished(errand.ErrStopped)
		case ended.Status != event.Waiting:
			return c.finishCall(ctx)
		case ended.WaitingFor != event.ForPerson:
			c.Console.Notef("Session %s sleeps until %s. errand serve with the same settings wakes it, or after that time:\n  %s", c.Session.ID(), ended.WakeAt.Local().Format(time.DateTime), c.Command("resume"))
			return errand.ErrWaiting
		}
		pending, err := c.questions(ctx)
		switch {
		case err != nil:
		case c.lapsed: // resuming would change nothing
			return errand.ErrWaiting
		case len(pending) == 0: // it was answered elsewhere, or has expired
			after, err = c.Session.Resume(ctx)
		default:
			after, err = c.answerOne(ctx, pending)
		}
		if err != nil {
			return err
		}
	}
}

// takeUp is drive for a session that already waits.
func (c *Conversation) takeUp(ctx context.Context, pending []question) error {
	after, err := c.answerOne(ctx, pending)
	if errors.Is(err, errand.ErrWaiting) && c.Console.JSON {
		for _, q := range pending {
			if q.set != nil {
				err = cmp.Or(c.Console.printEvent(q.set.ChangesProposed), err)
			}
			for _, e := range q.requests {
				err = cmp.Or(c.Console.printEvent(e), err)
			}
		}
	}
	if err != nil {
		return err
	}
	return c.drive(ctx, after)
}

// errLeft says that the input ended at a prompt.
var errLeft = fmt.Errorf("the input ended: %w", errand.ErrWaiting)

// answerOne gets one of the requests answered, by a flag or by the person.
func (c *Conversation) answerOne(ctx context.Context, pending []question) (after int64, err error) {
	for _, q := range pending {
		switch input, wanted := q.input(); {
		case !wanted && c.Yes && !q.needsPerson():
			return c.submit(ctx, q, errand.Answer{Decision: event.Approve, By: "--yes"})
		case input.Kind == event.AskOutcome && c.Outcome != "":
			value := outcomeValue(c.Outcome)
			c.Outcome = ""
			return c.submit(ctx, q, errand.Answer{Decision: event.Approve, Value: value})
		}
	}
	for c.Ask {
		after, err = c.ask(ctx, pending[0])
		if errors.Is(err, errInterrupted) { // as during a run, Ctrl-C stops the request
			info, err := c.Session.Info(ctx)
			return info.Seq, cmp.Or(err, c.Session.Stop(ctx))
		}
		if errors.Is(err, io.EOF) {
			if c.kept() {
				c.Console.Notef("\nThe session is kept, and still waits for this answer. To go on:\n  %s", c.Command("resume"))
			}
			return 0, errLeft
		}
		if !errors.Is(err, errand.ErrInvalid) && !errors.Is(err, errand.ErrForbidden) || c.Console.lines.Err() != nil {
			return after, err
		}
		c.Console.Error(err) // the answer did not fit
	}
	c.listWaiting(pending)
	return 0, errand.ErrWaiting
}

// follow shows one run. Ctrl-C stops it; the end of ctx leaves it for later.
func (c *Conversation) follow(ctx context.Context, after int64) (ended event.RunEnded, err error) {
	run, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer c.Signals.catch(func() {
		c.Console.Notef("Stopping. Press Ctrl-C again to exit at once.")
		stop()
	})()
	defer context.AfterFunc(ctx, func() {
		grace, cancel := Grace(ctx)
		defer cancel()
		_ = c.Runtime.Close(grace) // the session's log says what was cut short
	})()
	defer c.view.spin()()
	var unsaved error
	c.lapsed = false
	var latest event.ChangesEnded
	for e, err := range c.Session.Follow(run, after) {
		switch {
		case ctx.Err() != nil && err != nil:
			return ended, c.unfinished(context.Cause(ctx))
		case run.Err() != nil && err != nil:
			return ended, c.unfinished(errand.ErrStopped)
		case err != nil && ended.Status == event.Failed && !c.runsAgent():
			return ended, errors.New(err.Error()) // a flow has moved on, so there is nothing to resume
		case err != nil:
			return ended, c.unfinished(err)
		}
		if err := c.view.show(e); err != nil {
			return ended, err
		}
		c.past.call.track(e)
		switch e := e.(type) {
		case event.ChangesEnded:
			latest = e
		case event.Error:
			c.lapsed = e.Code == errand.CodeLapsed
		case event.CallStarted:
			c.Outcome = "" // nobody can know in advance how this one ends
		case event.Artifact:
			unsaved = cmp.Or(unsaved, c.save(run, e))
		case event.RunEnded:
			ended = e
		}
	}
	if latest.Undoable > 0 && ended.Status == event.Done && !c.Console.JSON {
		c.offerUndo(latest.SetID)
	}
	return ended, unsaved
}

// offerUndo names the set, since a second undo of "the latest" would make the changes again.
func (c *Conversation) offerUndo(setID string) {
	if c.chatting {
		c.Console.say(c.Console.err.paint(dim, "/undo reverses the latest changes."))
	} else if c.kept() {
		c.Console.Notef("To undo:\n  %s", c.Command("undo", "--set", setID))
	}
}

func (c *Conversation) runsAgent() bool {
	_, is := errand.HandlerAs[*errand.Agent](c.Runtime.Handler())
	return is
}

// unfinished says how to go on after a run that ended early. Of a failure it keeps
// only the words, since whatever the cause, the input had been accepted.
func (c *Conversation) unfinished(cause error) error {
	deleted := errors.Is(cause, store.ErrNotFound)
	if !errors.Is(cause, errand.ErrStopped) {
		cause = errors.New(cause.Error())
	}
	if deleted || !c.kept() {
		return cause
	}
	return fmt.Errorf("%w\nThe session is kept. To go on:\n  %s", cause, c.Command("resume"))
}

// kept reports whether a later command will find the session.
func (c *Conversation) kept() bool {
	_, forgets := c.Runtime.Store().(*store.Memory)
	return !forgets
}
