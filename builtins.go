package errand

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// This file has errand's own tools, which work on the session and need no approval.
// use_skill is in skills.go, and delegate and hand_over are in team.go.

const (
	searchDescription = "Find more tools: many exist beyond those listed. " +
		"Search whenever the user wants something looked up or done that no listed tool covers, before saying that you cannot."
	searchSchema = `{"type":"object","properties":{"query":{"type":"string",` +
		`"description":"One action, in a few words, in the language of the tools (usually English)"}},"required":["query"]}`
)

// ownTools describes the tools. All sessions share the descriptions, and
// [run.own] supplies the work for one.
func (a *Agent) ownTools() tool.Set {
	tools := tool.Set{
		ownTool(model.SearchTools, searchDescription, searchSchema),
		ownTool(result.ReadName, result.ReadDescription, result.ReadSchema),
		ownTool(model.AskPerson, "", `{"type":"object"}`),
	}
	if len(a.Skills) > 0 {
		tools = append(tools, a.skillTool())
	}
	return append(tools, a.teamTools()...)
}

const undoName = "undo"

// helpers are offered only beside tools that they can be of use with.
var helpers = tool.Set{
	ownTool(undoName, "Reverse the latest set of changes.", `{"type":"object"}`),
	ownTool(calls.WaitName, "Rest before checking on a job again.",
		`{"type":"object","properties":{"seconds":{"type":"number","minimum":0,"maximum":2592000}},"required":["seconds"]}`),
}

// helps reports whether a helper is of use with a tool: a write that can be
// undone, or one that may begin a job on a server.
func helps(helper, t *tool.Tool) bool {
	if helper.Name == undoName {
		return !t.ReadOnly && t.Change != nil
	}
	return !t.ReadOnly && t.Target != nil
}

func ownTool(name, description, parameters string) *tool.Tool {
	return &tool.Tool{
		Name: name, Description: description, ReadOnly: true,
		Schema: func() (jsontext.Value, error) { return jsontext.Value(parameters), nil },
	}
}

// own returns what runs one of the tools and, for one that rests, what it waits on.
func (r *run) own(name string) (tool.Func, calls.Await) {
	switch strings.TrimPrefix(name, catalog.OwnName("")) {
	case undoName:
		return r.calls.UndoResult, r.calls.AwaitUndo
	case calls.WaitName:
		return func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, nil }, r.calls.AwaitTime
	case model.SearchTools:
		return decoded(r.searchTools), nil
	case result.ReadName:
		return decoded(r.readResult), nil
	case model.AskPerson:
		return decoded(askPerson), nil
	case useSkillName:
		return decoded(r.useSkill), nil
	case handOverName:
		return decoded(r.handOver), nil
	case delegateName:
		return r.childResult, r.awaitChild
	}
	return nil, nil
}

// decoded gives a function its call's arguments as a Go value.
func decoded[In any](f func(context.Context, tool.Call, In) (tool.Result, error)) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		var in In
		if err := json.Unmarshal(call.Arguments, &in); err != nil {
			return tool.Result{}, err
		}
		return f(ctx, call, in)
	}
}

func textResult(text string) tool.Result { return tool.Result{Value: jsonptr.Quote(text)} }

type searchArguments struct {
	Query string `json:"query"`
}

func (r *run) searchTools(ctx context.Context, _ tool.Call, in searchArguments) (res tool.Result, err error) {
	var found struct {
		Tools []string `json:"tools"`
		Note  string   `json:"note,omitzero"`
	}
	found.Tools, err = r.selector().Search(ctx, in.Query)
	if err != nil {
		return res, err
	}
	if len(found.Tools) == 0 {
		found.Note = "Nothing matched. Try other words, in the language of the tools."
	}
	res.Value, err = json.Marshal(found)
	return res, err
}

func (r *run) readResult(ctx context.Context, _ tool.Call, q result.Query) (tool.Result, error) {
	value, err := r.calls.Session.Result(ctx, q.Call)
	if err != nil {
		return tool.Result{}, err
	}
	page, err := result.Read(value, q, r.calls.ResultBudget())
	return textResult(page), err
}

type question struct {
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"schema"`
}

// askPerson is how the offline model gets a tool and its arguments from a person.
func askPerson(_ context.Context, call tool.Call, q question) (tool.Result, error) {
	switch {
	case call.Reply == nil:
		return tool.Result{}, &tool.Question{Message: q.Message, Schema: q.Schema}
	case call.Reply.Declined:
		return tool.Result{Failed: true, Note: "The user declined to answer."}, nil
	default:
		return tool.Result{Value: call.Reply.Value}, nil
	}
}
