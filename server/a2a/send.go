package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/server"
)

// This file stores a client's message: as words for the agent, or as an answer.

const mostParts = 100

func invalid(format string, args ...any) error {
	return sdk.NewError(sdk.ErrInvalidParams, fmt.Sprintf(format, args...))
}

func (c *call) SendMessage(ctx context.Context, req *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	return serve(c, func() (sdk.SendMessageResult, error) {
		log, t, err := c.send(ctx, req)
		if err == nil && !req.Config.ReturnImmediately {
			err = log.follow(ctx, t.rests, nil)
		}
		if err != nil {
			return nil, err
		}
		return log.show(ctx, t, req.Config.HistoryLength, true)
	})
}

// send stores a message, and returns the task that it belongs to.
func (c *call) send(ctx context.Context, req *sdk.SendMessageRequest) (*contextLog, *task, error) {
	req.Config = cmp.Or(req.Config, new(sdk.SendMessageConfig))
	if err := check(req); err != nil {
		return nil, nil, err
	}
	m := req.Message
	if slices.ContainsFunc(m.Parts, isAnswer) {
		return c.answer(ctx, m)
	}
	inputs, err := c.inputsOf(m)
	if err != nil {
		return nil, nil, err
	}
	log, err := c.openFor(ctx, m)
	if err != nil {
		return nil, nil, err
	}
	after, err := log.session.Send(ctx, inputs...)
	if err := cmp.Or(err, log.catchUp(ctx)); err != nil {
		return nil, nil, err
	}
	if after < log.start { // it repeats the message of an earlier task
		if log, err = c.read(ctx, log.context, after, server.Act); err != nil {
			return nil, nil, err
		}
	}
	t, err := log.at(after + 1)
	return log, t, err
}

func check(req *sdk.SendMessageRequest) error {
	switch m := req.Message; {
	case req.Config.PushConfig != nil:
		return sdk.NewError(sdk.ErrPushNotificationNotSupported, "this agent sends no push notifications: stream the task, or get it")
	case m == nil || m.ID == "" || m.Role != sdk.MessageRoleUser:
		return invalid(`send a message with a "messageId" and the role ROLE_USER`)
	case len(m.Parts) == 0 || len(m.Parts) > mostParts || slices.Contains(m.Parts, nil):
		return invalid("a message has from 1 to %d parts", mostParts)
	case slices.ContainsFunc(m.Parts, func(part *sdk.Part) bool { return isRounded(part.Data()) }):
		return invalid("a data part has a number above 2^53, whose digits would change: send it as a string")
	case m.ContextID != "" && !isContextID(m.ContextID):
		return invalid("a contextId is up to 128 letters, digits and any of - _ . :")
	case m.ContextID != "" && m.TaskID != "" && m.ContextID != contextOf(m.TaskID):
		return invalid("the task is not in that context: leave the contextId out")
	}
	return checkHistoryLength(req.Config.HistoryLength)
}

// isRounded reports whether data may have lost digits, since the SDK reads each number as a float.
func isRounded(data any) bool {
	switch data := data.(type) {
	case float64:
		return math.Abs(data) >= 1<<53
	case []any:
		return slices.ContainsFunc(data, isRounded)
	case map[string]any:
		return isRounded(slices.Collect(maps.Values(data)))
	}
	return false
}

// openFor returns the context that a message is for, and makes it if it is new.
func (c *call) openFor(ctx context.Context, m *sdk.Message) (*contextLog, error) {
	if m.TaskID != "" {
		log, t, err := c.find(ctx, m.TaskID, server.Act)
		if err != nil || t.has(m.ID) {
			return log, err
		}
		if t.state.Terminal() {
			return nil, errEnded()
		}
		return log, c.visit.CheckBudget(ctx, log.session.ID())
	}
	// The id follows from the message's, so that a first message too counts once.
	id := cmp.Or(m.ContextID, ids.Of([]byte(m.ID))[:32])
	spent := c.visit.CheckBudget(ctx, c.prefix()+id)
	if spent == nil {
		if _, err := c.rt.Session(c.prefix() + id).As(c.visit.Caller).Create(ctx); err != nil {
			return nil, err
		}
		return c.read(ctx, id, latest, server.Act)
	}
	// A message that was taken before costs nothing.
	log, err := c.read(ctx, id, 0, server.Act)
	if err == nil && slices.ContainsFunc(log.list, func(t *task) bool { return t.has(m.ID) }) {
		return log, nil
	}
	return nil, spent
}

func errEnded() error {
	return sdk.NewError(sdk.ErrUnsupportedOperation, "the task has ended: send a message with its contextId and no taskId")
}

func (c *call) inputsOf(m *sdk.Message) (inputs []event.Event, err error) {
	origin := event.Origin{ID: m.ID, Human: true, Sender: c.visit.Caller.Name, Request: string(m.TaskID)}
	for _, part := range m.Parts {
		file := event.Attachment{Name: part.Filename, MediaType: part.MediaType, Data: part.Raw(), URL: string(part.URL())}
		switch content := part.Content.(type) {
		case sdk.Text:
			if strings.TrimSpace(string(content)) != "" {
				inputs = append(inputs, event.Text{Origin: origin, Text: string(content)})
			}
		case sdk.Data:
			value, _ := json.Marshal(content.Value) // it came as JSON
			inputs = append(inputs, event.JSON{Origin: origin, Value: value})
		default:
			if file.URL != "" && !strings.HasPrefix(file.URL, "https://") && !strings.HasPrefix(file.URL, "http://") {
				return nil, invalid("a file's URL must begin with https:// or http://: send its bytes instead")
			}
			inputs = append(inputs, event.File{Origin: origin, File: file})
		}
	}
	if len(inputs) == 0 {
		return nil, invalid("the message is empty")
	}
	return inputs, nil
}

// isAnswer reports whether a part is data that names a request or a change set, with a
// decision or a value. Nothing else can approve anything.
func isAnswer(part *sdk.Part) bool {
	data, _ := part.Data().(map[string]any)
	id, _ := data["request_id"].(string)
	return id != "" && (data["decision"] != nil || data["value"] != nil || data["files"] != nil)
}

// answer stores an answer. One that was already given in the same way counts once.
func (c *call) answer(ctx context.Context, m *sdk.Message) (*contextLog, *task, error) {
	if len(m.Parts) > 1 || m.TaskID == "" {
		return nil, nil, invalid("an answer is a message with the taskId and one data part: send each by itself")
	}
	data, _ := json.Marshal(m.Parts[0].Data()) // it came as JSON
	answer, attempts, err := c.visit.ReadAnswer(data)
	if err != nil {
		return nil, nil, err
	}
	log, t, err := c.find(ctx, m.TaskID, attempts...)
	if err != nil {
		return nil, nil, err
	}
	err = errEnded()
	if !t.state.Terminal() {
		_, err = log.session.Answer(ctx, answer)
	}
	if err := log.catchUp(ctx); err != nil {
		return nil, nil, err
	}
	if err != nil && (t.state.Terminal() || errors.Is(err, errand.ErrNotPending)) {
		whole, unread := c.read(ctx, log.context, 0) // it may have been given in an earlier task
		if unread != nil || whole.repeats(answer, c.visit.Caller) {
			err = unread
		}
	}
	return log, t, err
}

// repeats reports whether a caller has already given that decision on that request.
func (log *contextLog) repeats(answer errand.Answer, caller server.Caller) bool {
	given, ok := log.answers[answer.RequestID]
	return ok && given.Decision == answer.Decision && given.Caller == caller.ID
}
