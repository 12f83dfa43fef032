package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/tool"
)

// This file sends a task, and follows it to its end.

// A job is all that is needed to go on with a task. It is kept in the log.
type job struct {
	Way     a2a.AgentInterface `json:"way"`
	Task    a2a.TaskID         `json:"task"`
	Context string             `json:"context"`
	// Sent is when the agent was last sent a message, and Answered the status that this answered.
	Sent     time.Time `json:"sent"`
	Answered string    `json:"answered,omitzero"`
}

// An agent may show a question for a moment after it has been answered.
const answerLag = 30 * time.Second

// goesOn is the result of a task that has not ended.
func (j job) goesOn(note string) (tool.Result, error) {
	state, err := json.Marshal(j)
	return tool.Result{Job: string(state), Note: note}, err
}

func (p *peer) run(ctx context.Context, call tool.Call) (res tool.Result, err error) {
	var j job
	if call.Job != "" {
		err = json.Unmarshal([]byte(call.Job), &j)
	}
	switch {
	case err != nil:
	case call.Job == "":
		res, err = p.begin(ctx, call)
	case call.Reply != nil:
		res, err = p.answer(ctx, j, call)
	default:
		res, err = p.look(ctx, j)
	}
	res.Note, res.Value = p.secrets.String(res.Note), p.secrets.JSON(res.Value)
	if _, asks := errors.AsType[*tool.Question](err); err != nil && !asks {
		err = p.secrets.Error(err)
	}
	return res, err
}

func (p *peer) begin(ctx context.Context, call tool.Call) (tool.Result, error) {
	var in arguments
	if err := json.Unmarshal(call.Arguments, &in); err != nil {
		return tool.Result{}, err
	}
	way, err := p.discover(ctx)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the task was not sent to %s: %w", p.Name, err)
	}
	j := job{Way: way, Sent: time.Now().UTC()}
	// If a person has it sent again, the same id lets the agent count it once.
	reply, err := p.send(ctx, j, call.ID, a2a.NewTextPart(in.Task))
	switch reply := reply.(type) {
	case *a2a.Message:
		return p.result(ctx, reply.Parts), nil
	case *a2a.Task:
		j.Task, j.Context = reply.ID, reply.ContextID
		return j.goesOn(p.Name + " is working")
	}
	if hadNoEffect(err) {
		return tool.Result{}, fmt.Errorf("%s did not take the task: %w", p.Name, err)
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		err = p.errTooLarge()
	}
	return tool.Result{}, fmt.Errorf("%w: %w", tool.ErrUnknownOutcome, err)
}

func (p *peer) errTooLarge() error {
	return fmt.Errorf("the reply of %s is over %d MiB: ask it for less at a time", p.Name, largestReply>>20)
}

func (p *peer) send(ctx context.Context, j job, id string, part *a2a.Part) (a2a.SendMessageResult, error) {
	return p.at(j.Way).SendMessage(ctx, nil, &a2a.SendMessageRequest{
		Tenant:  j.Way.Tenant,
		Config:  &a2a.SendMessageConfig{ReturnImmediately: true},
		Message: &a2a.Message{ID: id, Role: a2a.MessageRoleUser, TaskID: j.Task, ContextID: j.Context, Parts: a2a.ContentParts{part}},
	})
}

// answer passes a person's reply on. Whatever comes of that, the next look tells
// the truth: if the reply was lost, the agent still asks, and so the person is asked again.
func (p *peer) answer(ctx context.Context, j job, call tool.Call) (tool.Result, error) {
	if call.Reply.Declined {
		note := "The user declined to answer " + p.Name + ", so its task was cancelled. Part of it may have been done."
		if err := p.cancel(ctx, call); err != nil {
			note = "The user declined to answer " + p.Name + ". Its task could not be cancelled: " + clip.Text(err.Error(), 500)
		}
		return tool.Result{Failed: true, Note: note}, nil
	}
	var q asked
	if err := json.Unmarshal([]byte(call.Reply.State), &q); err != nil {
		return tool.Result{}, err
	}
	j.Sent, j.Answered = time.Now().UTC(), q.Status
	reply, err := p.send(ctx, j, ids.New("msg_"), q.reply(call.Reply.Value))
	if message, ok := reply.(*a2a.Message); ok {
		return p.result(ctx, message.Parts), nil
	}
	if hadNoEffect(err) {
		j.Answered = ""
		return j.goesOn(p.Name + " did not take the answer: " + clip.Text(err.Error(), 500))
	}
	return j.goesOn(p.Name + " is working")
}

func (p *peer) look(ctx context.Context, j job) (tool.Result, error) {
	const lookTime = 30 * time.Second
	brief, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	task, err := p.at(j.Way).GetTask(brief, nil, &a2a.GetTaskRequest{Tenant: j.Way.Tenant, ID: j.Task, HistoryLength: new(1)})
	switch {
	case errors.Is(err, a2a.ErrTaskNotFound):
		return tool.Result{}, fmt.Errorf("%s no longer knows the task", p.Name)
	case errors.As(err, new(*http.MaxBytesError)):
		return tool.Result{}, p.errTooLarge()
	case err != nil:
		why := "cannot be reached"
		if refused, ok := errors.AsType[refusal](err); ok { // other errors may differ each time, and would fill the log
			why += " (" + refused.Error() + ")"
		}
		return p.keepWaiting(j, why+", so errand keeps trying")
	case task.Status.State.Terminal():
		return p.outcome(ctx, task), nil
	case task.Status.State != a2a.TaskStateInputRequired && task.Status.State != a2a.TaskStateAuthRequired:
		return p.keepWaiting(j, "is working")
	case identify(task.Status) == j.Answered && time.Since(j.Sent) < answerLag:
		return p.keepWaiting(j, "is working")
	}
	if question := p.question(task.Status); question != nil {
		return tool.Result{}, question
	}
	return p.keepWaiting(j, "waits for its own approvers")
}

func (p *peer) keepWaiting(j job, how string) (tool.Result, error) {
	if time.Since(j.Sent) > p.Patience {
		return tool.Result{}, fmt.Errorf("%s did not finish within %v, which its patience can raise", p.Name, p.Patience)
	}
	return j.goesOn(p.Name + " " + how)
}

func (p *peer) cancel(ctx context.Context, call tool.Call) error {
	var j job
	if err := json.Unmarshal([]byte(call.Job), &j); err != nil {
		return err
	}
	if _, err := p.at(j.Way).CancelTask(ctx, nil, &a2a.CancelTaskRequest{Tenant: j.Way.Tenant, ID: j.Task}); err != nil {
		return p.secrets.Error(err)
	}
	return nil
}
