package a2a

import (
	"context"
	"errors"
	"iter"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/event"
)

func (c *call) SendStreamingMessage(ctx context.Context, req *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	return c.streaming(func(out *stream) error {
		log, t, err := c.send(ctx, req)
		if err != nil {
			return err
		}
		return out.run(ctx, log, t, req.Config.HistoryLength, t.rests)
	})
}

func (c *call) SubscribeToTask(ctx context.Context, req *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	return c.streaming(func(out *stream) error {
		log, t, err := c.find(ctx, req.ID)
		if err != nil {
			return err
		}
		if t.state.Terminal() {
			return sdk.NewError(sdk.ErrUnsupportedOperation, "the task has ended: get it instead")
		}
		// Whoever subscribes to a task that waits, as for an approver, wants to see it go on.
		began := t.changedAt
		return out.run(ctx, log, t, nil, func() bool { return t.rests() && t.changedAt > began })
	})
}

// A stream tells one client how a task goes on.
type stream struct {
	yield func(sdk.Event, error) bool
	// draft is the id of the message whose pieces the client has.
	draft string
}

var errLeft = errors.New("the client has left")

func (c *call) streaming(tell func(*stream) error) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		left, err := serve(c, func() (bool, error) {
			err := tell(&stream{yield: yield})
			if errors.Is(err, errLeft) {
				return true, nil
			}
			return false, err
		})
		if !left && err != nil {
			yield(nil, err)
		}
	}
}

func (s *stream) send(e sdk.Event) error {
	if !s.yield(e, nil) {
		return errLeft
	}
	return nil
}

// run sends the task as it stands, and then each change until done.
func (s *stream) run(ctx context.Context, log *contextLog, t *task, history *int, done func() bool) error {
	whole, err := log.show(ctx, t, history, true)
	if err != nil {
		return err
	}
	if err := s.send(whole); err != nil {
		return err
	}
	return log.follow(ctx, done, func(e event.Event, m *made) error {
		if m != nil {
			artifact, err := log.artifact(ctx, *m)
			if err != nil {
				return err
			}
			if err := s.send(&sdk.TaskArtifactUpdateEvent{TaskID: t.TaskID, ContextID: t.ContextID, Artifact: artifact, LastChunk: true}); err != nil {
				return err
			}
		}
		if update := s.update(t, e); update != nil {
			return s.send(update)
		}
		return nil
	})
}

// update returns what an event changes besides whole artifacts, or nil.
func (s *stream) update(t *task, e event.Event) sdk.Event {
	status := &sdk.TaskStatusUpdateEvent{TaskID: t.TaskID, ContextID: t.ContextID}
	switch e := e.(type) {
	case event.TextDelta:
		if e.Text != "" {
			return s.piece(t, e.MessageID, e.Text)
		}
	case event.Withdrawn:
		if e.MessageID == s.draft {
			return s.piece(t, "", "")
		}
	case event.Status:
		if !e.Note && !t.rests() { // a note is for the model
			status.Status = t.status()
			status.Status.Message = t.message(e.Seq, sdk.NewTextPart(e.Text))
			return status
		}
	default:
		if t.changedAt == e.Head().Seq {
			status.Status = t.status()
			return status
		}
	}
	return nil
}

// piece adds to the text that is being written. Another message's starts it afresh.
func (s *stream) piece(t *task, messageID, text string) sdk.Event {
	update := &sdk.TaskArtifactUpdateEvent{
		TaskID: t.TaskID, ContextID: t.ContextID, Append: messageID == s.draft,
		Artifact: &sdk.Artifact{ID: t.answerID(), Name: answerName, Parts: sdk.ContentParts{sdk.NewTextPart(text)}},
	}
	s.draft = messageID
	return update
}
