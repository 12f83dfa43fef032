package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// This file has selection and cancellation by a model, the alternative to the index.

const chooseToolsName = "choose_tools"

var chooseTools = model.Tool{
	Name:        chooseToolsName,
	Description: "Name the chosen tools, each with the reason.",
	Parameters: []byte(`{"type":"object","properties":{"tools":{"type":"array","items":{"type":"object",` +
		`"properties":{"name":{"type":"string"},"reason":{"type":"string"}},"required":["name","reason"]}}},"required":["tools"]}`),
}

const parallelGroups = 8

type consultFunc func(context.Context, model.Model, *model.Request) (*model.Reply, error)

// match ranks the catalogue for a message.
func (a *Agent) match(ctx context.Context, c *catalog, q index.Query, consult consultFunc, conversation func() string) ([]index.Match, error) {
	if a.Selection.Model == nil {
		return c.index().Search(ctx, q)
	}
	ch := chooser{consult, a.Selection.Model, event.StageSelect, a.Prompts.filled().Select, conversation() + "User: " + q.Text}
	groups := slices.Collect(slices.Chunk(c.items, max(2, cmp.Or(a.Selection.Group, 100))))
	chosen, answered := make([][]index.Match, len(groups)), make([]bool, len(groups))
	work, groupCtx := errgroup.WithContext(ctx)
	work.SetLimit(parallelGroups)
	for i, group := range groups {
		work.Go(func() (err error) {
			chosen[i], answered[i], err = ch.choose(groupCtx, group)
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	if !slices.Contains(answered, true) {
		return c.index().Search(ctx, q) // no provider can be forced to call, and this one did not
	}
	matches := slices.Concat(chosen...)
	if len(groups) == 1 || len(matches) < 2 {
		return matches, nil
	}
	// Each group chose without seeing the others, so their choices meet in a final round.
	finalists := make([]*item, len(matches))
	for i, m := range matches {
		finalists[i] = c.byName[m.Tool.Name]
	}
	if final, answered, err := ch.choose(ctx, finalists); answered || err != nil {
		return final, err
	}
	return matches, nil
}

// cancelByModel withdraws the offered tools that a model finds no longer needed.
func (r *run) cancelByModel(ctx context.Context, text string) error {
	m := firstModel(r.agent.Selection.Cancel, r.agent.Selection.Model)
	var offered []*item
	for _, o := range r.Offered {
		if it := r.catalog.byName[o.Name]; !it.standing {
			offered = append(offered, it)
		}
	}
	if m == nil || len(offered) == 0 {
		return nil
	}
	ch := chooser{r.consult, m, event.StageCancel, r.prompts.Cancel, r.conversation() + "User: " + text}
	needless, _, err := ch.choose(ctx, offered)
	for _, match := range needless {
		r.emit(event.ToolCancelled{Tool: match.Tool.Name, Reason: match.Reason})
	}
	return err
}

func (r *run) conversation() string {
	const budget = 2000
	return r.recentTranscript(budget) + "\n\n"
}

// A chooser has a model pick from lists of tools.
type chooser struct {
	consult      consultFunc
	model        model.Model
	stage        event.Stage
	prompt       string
	conversation string
}

// choose also reports whether the reply held a list at all.
func (ch chooser) choose(ctx context.Context, items []*item) (chosen []index.Match, answered bool, err error) {
	var list strings.Builder
	unchosen := make(map[string]*tool.Tool, len(items))
	for _, it := range items {
		name := wireName(it.tool.Name)
		unchosen[name] = it.tool
		fmt.Fprintf(&list, "\n%s: %s", name, strings.Join(strings.Fields(clip.Text(it.tool.Description, 200)), " "))
	}
	req := plainRequest(ch.stage, ch.prompt+"\n"+list.String(), strings.TrimSpace(ch.conversation))
	req.Tools = []model.Tool{chooseTools}
	reply, err := ch.consult(ctx, ch.model, req)
	if err != nil {
		return nil, false, err
	}
	take := func(name, reason string) {
		if t := unchosen[name]; t != nil {
			chosen, answered = append(chosen, index.Match{Tool: t, Reason: cmp.Or(reason, "chosen by the model")}), true
			delete(unchosen, name)
		}
	}
	for _, c := range append(slices.Clip(reply.Calls), model.Call{Arguments: reply.Text}) {
		take(c.Name, "") // some models call the tool that they mean
		var choice struct {
			Tools *[]struct{ Name, Reason string }
		}
		args, _ := tool.ParseArguments(c.Arguments)
		if json.Unmarshal(args, &choice, json.MatchCaseInsensitiveNames(true)) == nil && choice.Tools != nil {
			answered = true
			for _, t := range *choice.Tools {
				take(t.Name, t.Reason)
			}
		}
	}
	return chosen, answered, nil
}

// consultInto asks models outside any session, and adds what they spend to usage.
func (a *Agent) consultInto(usage *event.Usage) consultFunc {
	var mu sync.Mutex
	return func(ctx context.Context, m model.Model, req *model.Request) (*model.Reply, error) {
		reply, err := model.Complete(ctx, m, req)
		mu.Lock()
		defer mu.Unlock()
		*usage = usage.Add(a.Prices.Spent(m, reply, err))
		return reply, err
	}
}
