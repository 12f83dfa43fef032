// Package modeltest provides a scripted model, so that an agent can be tested
// with no key, no network and the same result every time.
package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

const name = "modeltest:script"

// Step answers one request. The reply's Finish, Usage and Model, and the ids of
// its calls, are filled in where the step leaves them empty.
type Step func(*model.Request) (model.Reply, error)

// Say answers with text.
func Say(text string) Step {
	return func(*model.Request) (model.Reply, error) { return model.Reply{Text: text}, nil }
}

// Call calls one tool. The arguments go out untouched, so they may be invalid.
func Call(name, argumentsJSON string) Step {
	return Calls(model.Call{Name: name, Arguments: argumentsJSON})
}

// Calls calls several tools in one reply.
func Calls(calls ...model.Call) Step {
	return func(*model.Request) (model.Reply, error) { return model.Reply{Calls: calls}, nil }
}

// Fail ends the stream with err.
func Fail(err error) Step {
	return func(*model.Request) (model.Reply, error) { return model.Reply{}, err }
}

// Model is a scripted [model.Model]. Like a provider, it refuses a request that
// fails [Check]; such a request uses up no step. It is safe for concurrent use.
type Model struct {
	mu       sync.Mutex
	steps    []Step
	always   Step
	taken    int
	requests []*model.Request
}

// New returns a model that answers each request with the next step, and fails
// once there are none left.
func New(steps ...Step) *Model { return &Model{steps: slices.Clone(steps)} }

// Always returns a model that answers every request with step, which may be
// called concurrently.
func Always(step Step) *Model { return &Model{always: step} }

// Info names the model.
func (m *Model) Info() model.Info { return model.Info{Name: name, ParsesResults: true} }

// Requests returns copies of the requests so far, refused ones too, as they
// were when they arrived.
func (m *Model) Requests() []*model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return cloneEach(m.requests, cloneRequest)
}

// Stream sends the next step's thought and text a word at a time, then its reply.
func (m *Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		send := func(chunk model.Chunk) bool {
			if err := ctx.Err(); err != nil {
				yield(model.Chunk{}, err)
				return false
			}
			return yield(chunk, nil)
		}
		reply, err := m.answer(ctx, req)
		if err != nil {
			yield(model.Chunk{}, err)
			return
		}
		for word := range strings.SplitAfterSeq(reply.Thought, " ") {
			if word != "" && !send(model.Chunk{Thought: word}) {
				return
			}
		}
		for word := range strings.SplitAfterSeq(reply.Text, " ") {
			if word != "" && !send(model.Chunk{Text: word}) {
				return
			}
		}
		send(model.Chunk{Reply: reply})
	}
}

func (m *Model) answer(ctx context.Context, req *model.Request) (*model.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	step, number, err := m.take(req)
	if err != nil {
		return nil, &model.Error{Kind: model.KindInvalid, Model: name, Message: err.Error()}
	}
	reply, err := step(req)
	if err != nil {
		return nil, err
	}
	finish := model.FinishStop
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(reply.Calls[i].ID, fmt.Sprintf("call_%d_%d", number, i+1))
		finish = model.FinishCalls
	}
	reply.Finish = cmp.Or(reply.Finish, finish)
	reply.Usage = cmp.Or(reply.Usage, usage(req, &reply))
	reply.Model = cmp.Or(reply.Model, name)
	return &reply, nil
}

// take records req and returns the step that answers it, with its number.
func (m *Model) take(req *model.Request) (Step, int, error) {
	refusal, record := Check(req), cloneRequest(req)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, record)
	if refusal != nil {
		return nil, 0, refusal
	}
	m.taken++
	if m.always != nil {
		return m.always, m.taken, nil
	}
	if m.taken > len(m.steps) {
		last := req.Messages[len(req.Messages)-1]
		return nil, 0, fmt.Errorf("the script ran out: there is no step %d to answer the %s message %.200q", m.taken, last.Role, last.Text)
	}
	return m.steps[m.taken-1], m.taken, nil
}

// usage counts a token for every four bytes.
func usage(req *model.Request, reply *model.Reply) event.Usage {
	size := func(text, thought string, calls []model.Call) int {
		n := len(text) + len(thought)
		for _, c := range calls {
			n += len(c.Name) + len(c.Arguments)
		}
		return n
	}
	input := len(req.System)
	for _, m := range req.Messages {
		input += size(m.Text, m.Thought, m.Calls)
	}
	for _, t := range req.Tools {
		input += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	return event.Usage{Input: input/4 + 1, Output: size(reply.Text, reply.Thought, reply.Calls)/4 + 1}
}

func cloneRequest(req *model.Request) *model.Request {
	c := *req
	c.Memo, c.Sent = nil, nil
	c.Messages = cloneEach(req.Messages, func(m model.Message) model.Message {
		m.Calls, m.Loads, m.Opaque.Data = slices.Clone(m.Calls), slices.Clone(m.Loads), slices.Clone(m.Opaque.Data)
		m.Files = cloneEach(m.Files, func(f event.Attachment) event.Attachment {
			f.Data = slices.Clone(f.Data)
			return f
		})
		return m
	})
	c.Tools = cloneEach(req.Tools, func(t model.Tool) model.Tool {
		t.Parameters = slices.Clone(t.Parameters)
		return t
	})
	return &c
}

func cloneEach[T any](items []T, clone func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = clone(items[i])
	}
	return items
}
