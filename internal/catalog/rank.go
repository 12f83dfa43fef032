package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// This file ranks tools for a message: by the local index, or by a model.

// ChooseTools is the tool through which a model gives its choice.
const ChooseTools = "choose_tools"

var chooseTools = model.Tool{
	Name:        ChooseTools,
	Description: "Name the chosen tools, each with the reason.",
	Parameters: []byte(`{"type":"object","properties":{"tools":{"type":"array","items":{"type":"object",` +
		`"properties":{"name":{"type":"string"},"reason":{"type":"string"}},"required":["name","reason"]}}},"required":["tools"]}`),
}

const (
	defaultGroup   = 100
	parallelGroups = 8
	// conversationTokens is how much of the history a choosing model reads.
	conversationTokens = 2000
)

// Models is what it takes to have models choose and withdraw tools.
type Models struct {
	// Ask makes one request. It is called concurrently.
	Ask func(context.Context, model.Model, *model.Request) (*model.Reply, error)
	// Cancel withdraws tools. It defaults to the model that chooses them.
	Cancel                     model.Model
	SelectPrompt, CancelPrompt string

	conversation string
}

// First returns what a session's first message would get: the ranking, to top
// places if it is the index's, and the definitions that are offered, with their tokens.
func (c *Catalog) First(ctx context.Context, text string, top int, models Models) (ranking []index.Match, offered []model.Tool, size int, err error) {
	ranking, err = c.rank(ctx, firstQuery(text, top), models)
	if err != nil {
		return nil, nil, 0, err
	}
	candidates := slices.Clone(ranking)
	if c.settings.Chooser == nil {
		ranking, candidates = ranking[:min(len(ranking), top)], candidates[:min(len(candidates), matchesPerMessage)]
	}
	entries := c.entries
	if !c.whole {
		entries = nil
		for _, m := range c.worthOffering(text, candidates, true) {
			entries = append(entries, c.Get(m.Tool.Name))
		}
	}
	var shapes shapes
	for _, e := range entries {
		if e.Err == nil {
			offered = append(offered, shapes.define(e, false))
		}
	}
	return ranking, offered, shapes.tokens(), nil
}

// Matches returns the index's ranking for a first message, to top places.
func (c *Catalog) Matches(ctx context.Context, text string, top int) ([]index.Match, error) {
	ranking, err := c.index().Search(ctx, firstQuery(text, top))
	return ranking[:min(len(ranking), top)], err
}

// firstQuery looks no less deep than a session does, since the depth bears on the order.
func firstQuery(text string, top int) index.Query {
	return index.Query{Text: text, Top: max(top, matchesPerMessage)}
}

func (c *Catalog) rank(ctx context.Context, q index.Query, models Models) ([]index.Match, error) {
	if c.settings.Chooser == nil {
		return c.index().Search(ctx, q)
	}
	ch := chooser{models, c.settings.Chooser, event.StageSelect, models.SelectPrompt, q.Text}
	groups := slices.Collect(slices.Chunk(c.entries, max(2, cmp.Or(c.settings.Group, defaultGroup))))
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
	finalists := make([]*Entry, len(matches))
	for i, m := range matches {
		finalists[i] = c.byName[m.Tool.Name]
	}
	if final, answered, err := ch.choose(ctx, finalists); answered || err != nil {
		return final, err
	}
	return matches, nil
}

// learn sums up lessons once, however many searches and people have the same ones.
func (c *Catalog) learn(lessons []index.Example) *index.Experience {
	if len(lessons) == 0 {
		return nil
	}
	sameLesson := func(a, b index.Example) bool { return a.Query == b.Query && slices.Equal(a.Tools, b.Tools) }
	same := func(a, b []index.Example) bool { return slices.EqualFunc(a, b, sameLesson) }
	experience, _ := c.experience.Get(lessons, same, func() (*index.Experience, error) { return c.index().Learn(lessons), nil })
	return experience
}

// withdrawByModel withdraws the offered tools that a model finds no longer needed.
func (s *Selector) withdrawByModel(ctx context.Context, text string, models Models) error {
	var offered []*Entry
	for _, e := range s.selected {
		if !e.Builtin {
			offered = append(offered, e)
		}
	}
	if len(offered) == 0 {
		return nil
	}
	ch := chooser{models, models.Cancel, event.StageCancel, models.CancelPrompt, text}
	if ch.model == nil {
		ch.model = s.settings.Chooser
	}
	needless, _, err := ch.choose(ctx, offered)
	for _, m := range needless {
		s.withdraw(m.Tool.Name, m.Reason)
	}
	return err
}

// A chooser has a model pick from lists of tools, for the text of a message.
type chooser struct {
	Models
	model        model.Model
	stage        event.Stage
	prompt, text string
}

// choose also reports whether the reply held a list at all.
func (ch chooser) choose(ctx context.Context, entries []*Entry) (chosen []index.Match, answered bool, err error) {
	var list strings.Builder
	unchosen := make(map[string]*tool.Tool, len(entries))
	for _, e := range entries {
		name := names.Legal(e.Tool.Name)
		unchosen[name] = e.Tool
		fmt.Fprintf(&list, "\n%s: %s", name, strings.Join(strings.Fields(clip.Text(e.Tool.Description, 200)), " "))
	}
	req := fold.PlainRequest(ch.stage, ch.prompt+"\n"+list.String(), ch.conversation+"User: "+ch.text)
	req.Tools = []model.Tool{chooseTools}
	reply, err := ch.Ask(ctx, ch.model, req)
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
		args, _ := form.Parse(c.Arguments)
		if json.Unmarshal(args, &choice, json.MatchCaseInsensitiveNames(true)) == nil && choice.Tools != nil {
			answered = true
			for _, t := range *choice.Tools {
				take(t.Name, t.Reason)
			}
		}
	}
	return chosen, answered, nil
}
