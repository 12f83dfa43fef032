package errand

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

const readResultName = result.ReadName

// A builtinFunc runs in the loop's own goroutine, so it may use the state.
type builtinFunc func(r *run, ctx context.Context, call tool.Call) (tool.Result, error)

func builtin[In any](name, description, schema string, f func(*run, context.Context, tool.Call, In) (tool.Result, error)) *item {
	return &item{
		standing: true,
		tool: &tool.Tool{
			Name: name, Description: description, ReadOnly: true,
			Schema: func() (jsontext.Value, error) { return jsontext.Value(schema), nil },
		},
		builtin: func(r *run, ctx context.Context, call tool.Call) (tool.Result, error) {
			var in In
			if err := json.Unmarshal(call.Arguments, &in); err != nil {
				return tool.Result{}, err
			}
			return f(r, ctx, call, in)
		},
	}
}

func (a *Agent) builtinItems() []*item {
	items := []*item{
		builtin(model.SearchTools, searchToolsDescription, searchToolsSchema, (*run).searchTools),
		builtin(readResultName, result.ReadDescription, result.ReadSchema, (*run).readResult),
		builtin(model.AskPerson, "", `{"type":"object"}`, (*run).askPerson),
	}
	for _, t := range a.Builtins {
		items = append(items, &item{tool: t, standing: true})
	}
	return slices.Concat(items, a.skillItems(), a.teamItems())
}

func textResult(text string) (tool.Result, error) {
	return tool.Result{Value: jsonptr.Quote(text)}, nil
}

type searchArguments struct {
	Query string `json:"query"`
}

func (r *run) searchTools(ctx context.Context, _ tool.Call, in searchArguments) (tool.Result, error) {
	matches, err := r.catalog.index().Search(ctx, r.query(in.Query, matchesPerSearch))
	if err = r.tolerate(ctx, matches, err); err != nil {
		return tool.Result{}, err
	}
	matches = r.agent.withinBudget(r.catalog, r.allowedMatches(matches))
	r.offerMatches(matches)
	found := struct {
		Tools []string `json:"tools"`
		Note  string   `json:"note,omitzero"`
	}{}
	for _, m := range matches {
		found.Tools = append(found.Tools, wireName(m.Tool.Name))
	}
	if len(matches) == 0 {
		found.Note = "Nothing matched. Try other words, in the language of the tools."
	}
	value, err := json.Marshal(found)
	return tool.Result{Value: value}, err
}

func (r *run) readResult(ctx context.Context, _ tool.Call, q result.Query) (tool.Result, error) {
	value, err := r.turn.storedResult(ctx, q.Call)
	if err != nil {
		return tool.Result{}, err
	}
	page, err := result.Read(value, q, r.resultBudget())
	return tool.Result{Value: jsonptr.Quote(page)}, err
}

// storedResult returns the whole value behind an id that a request has shown.
func (t *Turn) storedResult(ctx context.Context, ref string) (jsontext.Value, error) {
	base := t.Info().Base
	value, err := t.resultAfter(ctx, base, ref)
	if err != nil && base > 0 { // it may be from before a compaction
		return t.resultAfter(ctx, 0, ref)
	}
	return value, err
}

func (t *Turn) resultAfter(ctx context.Context, after int64, ref string) (jsontext.Value, error) {
	id := ref
	var ended *event.CallEnded
	var known []string
	refs := map[string]string{}
	for e, err := range t.Log(ctx, after) {
		if err != nil {
			return nil, err
		}
		switch e := e.(type) {
		case event.Message:
			for _, c := range e.Calls {
				if refs[c.ID] = c.Ref; c.Ref == ref {
					id = c.ID
				}
			}
		case event.CallEnded:
			if e.CallID == id {
				ended = &e
			} else if e.Tool != readResultName && e.Tool != model.SearchTools {
				known = appendBounded(known, refs[e.CallID]+" ("+e.Tool+")", 5)
			}
		case event.Webhook:
			if inputRef(e) == ref {
				return e.Payload, nil
			}
		case event.Signal:
			if inputRef(e) == ref {
				return e.Data, nil
			}
		default:
		}
	}
	switch {
	case ended == nil:
		return nil, fmt.Errorf("no finished call has the id %q; the latest are %q", clip.Text(ref, 80), known)
	case ended.Blob != "":
		return t.Session().ReadFile(ctx, event.Attachment{Blob: ended.Blob})
	case ended.Result == nil:
		return jsonptr.Quote(resultText(*ended)), nil
	default:
		return ended.Result, nil
	}
}

type question struct {
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"schema"`
}

func (*run) askPerson(_ context.Context, call tool.Call, q question) (tool.Result, error) {
	switch {
	case call.Reply == nil:
		return tool.Result{}, &tool.Question{Message: q.Message, Schema: q.Schema}
	case call.Reply.Declined:
		return tool.Result{Failed: true, Note: "The user declined to answer."}, nil
	default:
		return tool.Result{Value: call.Reply.Value}, nil
	}
}
