package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/store"
)

// This file keeps people's own recipes. All of one owner's are one value, so one
// read tells whether any has changed.

// saved is a recipe as its owner gave it. These are also the arguments of save_recipe.
type saved struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Input       jsontext.Value `json:"input,omitzero"`
	Code        string         `json:"code"`
}

func (s saved) text() string { return Compose(s.Description, s.Input, s.Code) }

func (s saved) recipe() *Recipe {
	r := &Recipe{Name: s.Name, Text: s.text()}
	_ = r.readComment() // it was checked when it was saved
	return r
}

// value is an owner's recipes as they are stored. Version 0 means none.
type value struct {
	data    []byte
	version int64
}

func (v value) decode() (own []saved, err error) {
	if v.version == 0 {
		return nil, nil
	}
	return own, json.Unmarshal(v.data, &own)
}

// key has the queue, since agents that share a store have different tools.
func (b *Book) key(owner string) store.Key {
	return store.Key{Owner: owner, Name: "recipes:" + b.rt.Queue()}
}

func (b *Book) read(ctx context.Context, owner string) (v value, err error) {
	if b.rt == nil {
		return v, errors.New("the recipes have no store: call Book.Attach")
	}
	v.data, v.version, err = b.rt.Store().Value(ctx, b.key(owner))
	if err != nil {
		return v, fmt.Errorf("read the saved recipes: %w", err)
	}
	return v, nil
}

// readOnce reads once for a whole run, unless this process has written since.
func (b *Book) readOnce(ctx context.Context) (value, error) {
	type reading struct {
		value
		changes int64
	}
	run, changes := visit.From(ctx), b.changes.Load()
	if last, found := run.Memo.Load(b); found && last.(reading).changes == changes {
		return last.(reading).value, nil
	}
	v, err := b.read(ctx, run.Owner)
	if err == nil {
		run.Memo.Store(b, reading{v, changes})
	}
	return v, err
}

// own returns an owner's recipes, and their version.
func (b *Book) own(ctx context.Context, owner string) ([]saved, int64, error) {
	if !b.config.Personal {
		return nil, 0, nil
	}
	v, err := b.read(ctx, owner)
	if err != nil {
		return nil, 0, err
	}
	own, err := v.decode()
	return own, v.version, err
}

// update stores what change makes of an owner's recipes, and tries again if another came first.
func (b *Book) update(ctx context.Context, owner string, change func([]saved) ([]saved, error)) error {
	defer b.changes.Add(1)
	for {
		own, version, err := b.own(ctx, owner)
		if err != nil {
			return err
		}
		own, err = change(own)
		var data []byte
		if err == nil && len(own) > 0 {
			data, err = json.Marshal(own)
		}
		if err != nil || data == nil && version == 0 {
			return err
		}
		if err := b.rt.Store().SetValue(ctx, b.key(owner), data, version); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func indexOf(own []saved, name string) int {
	return slices.IndexFunc(own, func(s saved) bool { return s.Name == name })
}

// Delete erases one of an owner's recipes, or fails with [store.ErrNotFound].
func (b *Book) Delete(ctx context.Context, owner, name string) error {
	return b.update(ctx, owner, func(own []saved) ([]saved, error) {
		i := indexOf(own, name)
		if i < 0 {
			return nil, notOwn(name)
		}
		return slices.Delete(own, i, i+1), nil
	})
}

func notOwn(name string) error {
	return fmt.Errorf("%.64q is %w among the recipes that were saved in chat", name, store.ErrNotFound)
}
