// Package trackertest is a small issue tracker for tests of change sets. Its writes
// have old values and can be undone.
package trackertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// Locked is the id of an issue that no write succeeds on.
const Locked = 9999

// Tracker has an open issue for every id. Its zero value is ready.
type Tracker struct {
	// Pace is how long a write takes.
	Pace time.Duration

	mu     sync.Mutex
	states map[int]string
}

type issue struct {
	ID    int    `json:"id"`
	State string `json:"state,omitempty"`
}

// Tools returns get {id} and edit {id, state}.
func (k *Tracker) Tools() tool.Set {
	edit := tool.WithChange(tool.New("edit", "Edit an issue", k.edit), func(ctx context.Context, in issue, look tool.Look) (tool.Change, error) {
		now, err := tool.LookUp[issue](ctx, look, "get", issue{ID: in.ID})
		return tool.Change{
			Summary: "Edit an issue", Subject: fmt.Sprint("#", in.ID), Thing: fmt.Sprint(in.ID),
			Fields: []tool.FieldChange{tool.Edit("state", now.State, in.State)}, Undo: tool.UndoBy("edit", now),
		}, err
	})
	return tool.Set{tool.Read("get", "Read an issue", k.get), edit}
}

func (k *Tracker) get(_ context.Context, in issue) (issue, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return issue{in.ID, cmp.Or(k.states[in.ID], "open")}, nil
}

func (k *Tracker) edit(_ context.Context, in issue) (issue, error) {
	if in.ID == Locked {
		return in, errors.New("the issue is locked")
	}
	time.Sleep(k.Pace)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.states == nil {
		k.states = map[int]string{}
	}
	k.states[in.ID] = in.State
	return in, nil
}

// Closed returns the ids of the closed issues, in order.
func (k *Tracker) Closed() (ids []int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, state := range k.states {
		if state == "closed" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Closing is a model's step that closes the issues from 1 to n.
func Closing(n int) modeltest.Step {
	var calls []model.Call
	for id := 1; id <= n; id++ {
		calls = append(calls, model.Call{Name: "edit", Arguments: fmt.Sprintf(`{"id":%d,"state":"closed"}`, id)})
	}
	return modeltest.Calls(calls...)
}

// Program is the arguments of a run_program that reads and closes the issues from 1 to n, and returns n.
func Program(n int) string {
	return fmt.Sprintf(`{"code":"for (let id = 1; id <= %d; id++) { await tools.get({id}); await tools.edit({id, state: 'closed'}) } return %[1]d"}`, n)
}
