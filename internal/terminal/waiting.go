package terminal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// A question is what one answer settles: a change set, or a single request.
type question struct {
	id string
	// set is nil for a single request, even one that is a row of a set.
	set *errand.ChangeSet
	// requests are those that the answer is for, in order. There is at least one.
	requests []event.Event
}

// questions returns what waits for a person, oldest first.
func (c *Conversation) questions(ctx context.Context) (list []question, err error) {
	pending, err := c.Session.Pending(ctx)
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	sets, err := c.Session.PendingChanges(ctx)
	for _, request := range pending {
		approval, _ := request.(event.ApprovalRequested)
		i := slices.IndexFunc(sets, func(set errand.ChangeSet) bool { return set.SetID == approval.SetID })
		switch {
		case approval.SetID == "":
			list = append(list, single(request))
		case i >= 0 && !slices.ContainsFunc(list, func(q question) bool { return q.id == approval.SetID }):
			list = append(list, wholeSet(&sets[i]))
		}
	}
	return list, err
}

func single(request event.Event) question {
	id, _ := identify(request)
	return question{id: id, requests: []event.Event{request}}
}

func wholeSet(set *errand.ChangeSet) question {
	q := question{id: set.SetID, set: set}
	for _, number := range slices.Sorted(maps.Keys(set.Requests)) {
		q.requests = append(q.requests, set.Requests[number])
	}
	return q
}

// pick returns the question with an id, which may be that of one row of a set.
// With no id it returns the only question.
func pick(list []question, id string) (picked question, found bool) {
	for _, q := range list {
		if id == q.id || id == "" && len(list) == 1 {
			return q, true
		}
		for _, request := range q.requests {
			if row := single(request); row.id == id {
				return row, true
			}
		}
	}
	return picked, false
}

func identify(request event.Event) (id string, action event.Action) {
	if input, ok := request.(event.InputRequested); ok {
		return input.RequestID, input.Action
	}
	approval, _ := request.(event.ApprovalRequested)
	return approval.RequestID, approval.Action
}

// input returns the request, if the question asks for values and not for approval.
func (q question) input() (event.InputRequested, bool) {
	input, ok := q.requests[0].(event.InputRequested)
	return input, ok
}

// needsPerson reports whether --yes must leave an approval alone: somebody has
// changed a row's thing meanwhile, an edit was refused, or it is for approvers.
func (q question) needsPerson() bool {
	held := func(row event.Row) bool {
		_, waits := q.set.Requests[row.Number]
		return waits && row.Held
	}
	return q.forApprovers() || slices.ContainsFunc(q.requests, wasRefused) || q.set != nil && slices.ContainsFunc(q.set.Rows, held)
}

// wasRefused reports whether a request holds an edit that cannot be approved as it is.
func wasRefused(request event.Event) bool {
	approval, _ := request.(event.ApprovalRequested)
	return len(approval.Problems) > 0
}

func (q question) offersAlways() bool {
	return !slices.ContainsFunc(q.requests, func(request event.Event) bool {
		approval, _ := request.(event.ApprovalRequested)
		return !approval.OffersAlways
	})
}

// submit hands the session an answer, which can then meet no other question.
func (c *Conversation) submit(ctx context.Context, q question, a errand.Answer) (after int64, err error) {
	if input, _ := q.input(); a.Decision == event.Approve && input.Kind != event.AskSignIn { // a sign-in may be what brings the tool
		var actions []event.Action
		for _, request := range q.requests {
			_, action := identify(request)
			actions = append(actions, action)
		}
		if err := c.checkTools(ctx, actions); err != nil {
			return 0, err
		}
	}
	a.RequestID, a.By = q.id, cmp.Or(a.By, c.By)
	after, err = c.Session.Answer(ctx, a)
	if err == nil && a.Always && !q.offersAlways() {
		c.Console.Notef(`Approved once, where the request does not offer "always".`)
	}
	return after, err
}

// checkTools runs [Conversation.Check] once for each tool.
func (c *Conversation) checkTools(ctx context.Context, actions []event.Action) error {
	checked := map[string]bool{}
	for _, action := range actions {
		if c.Check == nil || checked[action.Tool] {
			continue
		}
		checked[action.Tool] = true
		if err := c.Check(ctx, action); err != nil {
			return err
		}
	}
	return nil
}
