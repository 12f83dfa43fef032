package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// This file is the tools with which people keep recipes by asking.

// The names of the tools.
const (
	SaveName   = "save_recipe"
	deleteName = "delete_recipe"
)

// The limits of one owner. A card shows the whole of a recipe of this size.
const (
	maxOwn     = 50
	maxOwnSize = 24 << 10
)

const saveSchema = `{"type":"object","properties":{"name":{"type":"string"},"description":{"type":"string"},` +
	`"input":{"type":"object","description":"JSON Schema"},"code":{"type":"string"}},"required":["name","description","code"],"additionalProperties":false}`

type nameArgument struct {
	Name string `json:"name"`
}

// chatTools returns the tools for all, and one that is of use only once something is saved.
func (b *Book) chatTools() (forAll tool.Set, list *tool.Tool) {
	saveTool := &tool.Tool{
		Name:        SaveName,
		Description: "Save a program as the user's own tool, to reuse later. code is as for run_program, and reads its parameters from `input`.",
		Schema:      func() (jsontext.Value, error) { return jsontext.Value(saveSchema), nil },
		// The code and its description outlast the session, so no autonomy spares the card.
		Permission: tool.Ask, Risk: event.RiskLow, Idempotent: true, NullIsAbsent: true,
		Run: b.save, Preview: b.previewSave, Change: b.describeSave,
	}
	list = tool.Read("list_recipes", "List the user's saved recipes, with their code.", func(ctx context.Context, _ struct{}) ([]saved, error) {
		call, _ := tool.CallFrom(ctx)
		return b.own(ctx, call.Owner, call.Session)
	})
	list.Returns = nil
	remove := tool.New(deleteName, "Delete a saved recipe.", func(ctx context.Context, in nameArgument) (string, error) {
		call, _ := tool.CallFrom(ctx)
		if err := b.remove(ctx, call.Owner, call.Session, in.Name); !errors.Is(err, store.ErrNotFound) {
			return "Deleted.", err
		}
		return "There is no such recipe.", nil
	})
	remove.Idempotent, remove.Change, remove.Returns = true, b.describeDeletion, nil
	remove.Preview = func(ctx context.Context, call tool.Call) (string, error) {
		change, err := b.describeDeletion(ctx, call, nil)
		return "Delete the recipe " + change.Subject, err
	}
	saveTool.Tags, list.Tags, remove.Tags = []string{Tag}, []string{Tag}, []string{Tag}
	return tool.Set{saveTool, remove}, list
}

// proposed returns the recipe that a call would save, and the one that it would replace, if any.
func (b *Book) proposed(ctx context.Context, call tool.Call) (s saved, old *saved, err error) {
	if len(call.Arguments) > maxOwnSize {
		return s, nil, fmt.Errorf("a saved recipe may have %d KiB: move its data to the input, or split it", maxOwnSize>>10)
	}
	if err := json.Unmarshal(call.Arguments, &s); err != nil {
		return s, nil, err
	}
	if s.Input.Kind() == 'n' {
		s.Input = nil
	}
	r, err := Parse(s.Name, s.text())
	if bad, ok := errors.AsType[*Error](err); ok { // the model has not seen the comment, so a number would mislead
		lines := strings.Split(r.Text, "\n")
		return s, nil, fmt.Errorf("%s\n  %.200s", bad.Message, strings.TrimSpace(lines[min(bad.Line, len(lines))-1]))
	}
	shared, err := b.folder.Load().shared.Tools(ctx)
	if err != nil {
		return s, nil, err
	}
	stored, err := b.read(ctx, call.Owner, call.Session)
	if err != nil {
		return s, nil, err
	}
	if other := namesOf(slices.Concat(shared, b.agent().Builtins))[names.Loose(s.Name)]; other != "" {
		return s, nil, fmt.Errorf("there is already a tool named %s: choose another name", other)
	}
	_, err = stored.changed(func(own []saved) ([]saved, error) {
		if i := indexOf(own, s.Name); i >= 0 {
			old = new(own[i])
		}
		return with(own, s)
	})
	return s, old, err
}

// with adds a recipe to an owner's, or replaces the one of its name.
func with(own []saved, s saved) ([]saved, error) {
	i := slices.IndexFunc(own, func(other saved) bool { return names.Loose(other.Name) == names.Loose(s.Name) })
	switch {
	case i < 0 && len(own) >= maxOwn:
		return nil, fmt.Errorf("the user has %d recipes, which is the limit: delete one first", maxOwn)
	case i < 0:
		return append(own, s), nil
	case own[i].Name != s.Name:
		return nil, fmt.Errorf("the user has a recipe named %s: give that name to replace it, or one that differs more", own[i].Name)
	}
	own[i] = s
	return own, nil
}

func (b *Book) save(ctx context.Context, call tool.Call) (tool.Result, error) {
	s, _, err := b.proposed(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	err = b.update(ctx, call.Owner, call.Session, func(own []saved) ([]saved, error) { return with(own, s) })
	return tool.Result{Value: jsonptr.Quote("Saved as the tool " + s.Name + ".")}, err
}

func (b *Book) previewSave(ctx context.Context, call tool.Call) (string, error) {
	s, _, err := b.proposed(ctx, call)
	return "Save the recipe " + s.Name + "\n\n" + s.text(), err
}

// shown is a recipe as the one field of a card. Having several lines, it shows as a diff.
func shown(s *saved) jsontext.Value {
	if s == nil {
		return jsontext.Value("null")
	}
	return jsonptr.Quote(s.text())
}

// change describes the step from one recipe to another, either of which may be nil.
func change(summary, name string, from, to *saved) tool.Change {
	inverse := tool.Inverse{Tool: deleteName, Expect: map[string]jsontext.Value{"code": shown(to)}}
	var arguments any = nameArgument{name}
	if from != nil {
		inverse.Tool, arguments = SaveName, from
	}
	inverse.Arguments, _ = json.Marshal(arguments) // they have been JSON before
	return tool.Change{
		Summary: summary, Subject: name, Thing: "recipe " + name,
		Fields: []tool.FieldChange{{Name: "code", Old: shown(from), New: shown(to)}},
		Undo:   func(*tool.Result) *tool.Inverse { return &inverse }, UndoTool: inverse.Tool,
	}
}

func (b *Book) describeSave(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	s, old, err := b.proposed(ctx, call)
	if old != nil {
		return change("Replace a recipe", s.Name, old, &s), err
	}
	return change("Save a recipe", s.Name, nil, &s), err
}

func (b *Book) describeDeletion(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	name, _ := jsonptr.Get(call.Arguments, "/name")
	own, err := b.own(ctx, call.Owner, call.Session)
	if err != nil {
		return tool.Change{}, err
	}
	i := indexOf(own, jsonptr.Text(name))
	if i < 0 {
		return tool.Change{}, notOwn(jsonptr.Text(name))
	}
	return change("Delete a recipe", own[i].Name, &own[i], nil), nil
}
