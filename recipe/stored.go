package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/memory"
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
	key     store.Key
	data    []byte
	version int64
}

func (v value) decode() (own []saved, err error) {
	if v.version == 0 {
		return nil, nil
	}
	err = json.Unmarshal(v.data, &own)
	return own, err
}

// errShared refuses a recipe that others could then read, replace and run.
var errShared = errors.New("this conversation is not one person's, so no recipe can be saved in it")

// read returns the recipes of the person whose session it is. Its key is empty if there is none.
func (b *Book) read(ctx context.Context, owner, session string) (v value, err error) {
	person := memory.OwnerOf(store.Info{ID: session, Meta: store.Meta{Owner: owner}})
	switch {
	case b.rt == nil:
		return v, errors.New("the recipes have no store: call Book.Attach")
	case !b.config.Personal || person == "" && owner != "":
		return v, nil
	}
	// Agents that share a store have different tools, hence the queue.
	v.key = store.Key{Owner: cmp.Or(person, b.config.Unowned), Name: "recipes:" + b.rt.Queue()}
	v.data, v.version, err = b.rt.Store().Value(ctx, v.key)
	if err != nil {
		return v, fmt.Errorf("read the saved recipes: %w", err)
	}
	return v, nil
}

// readOnce reads once for a whole run, unless this process has written since.
func (b *Book) readOnce(ctx context.Context, run *visit.Visit) (value, error) {
	type reading struct {
		value
		changes int64
	}
	changes := b.changes.Load()
	if last, found := run.Memo.Load(b); found && last.(reading).changes == changes {
		return last.(reading).value, nil
	}
	v, err := b.read(ctx, run.Caller.ID, run.Session)
	if err == nil {
		run.Memo.Store(b, reading{v, changes})
	}
	return v, err
}

func (b *Book) own(ctx context.Context, owner, session string) ([]saved, error) {
	v, err := b.read(ctx, owner, session)
	if err != nil {
		return nil, err
	}
	return v.decode()
}

// update stores what change makes of a person's recipes, and tries again if another came first.
func (b *Book) update(ctx context.Context, owner, session string, change func([]saved) ([]saved, error)) error {
	defer b.changes.Add(1)
	for {
		v, err := b.read(ctx, owner, session)
		if err != nil {
			return err
		}
		own, err := v.changed(change)
		var data []byte
		if err == nil && len(own) > 0 {
			data, err = json.Marshal(own)
		}
		if err != nil {
			return err
		}
		if err := b.rt.Store().SetValue(ctx, v.key, data, v.version); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// changed returns what change makes of the recipes, if that may be stored.
func (v value) changed(change func([]saved) ([]saved, error)) ([]saved, error) {
	own, err := v.decode()
	if err == nil {
		own, err = change(own)
	}
	if err == nil && v.key.Name == "" {
		err = errShared
	}
	return own, err
}

func indexOf(own []saved, name string) int {
	return slices.IndexFunc(own, func(s saved) bool { return s.Name == name })
}

// Delete erases one of an owner's recipes, or fails with [store.ErrNotFound].
func (b *Book) Delete(ctx context.Context, owner, name string) error {
	return b.remove(ctx, owner, "", name)
}

func (b *Book) remove(ctx context.Context, owner, session, name string) error {
	return b.update(ctx, owner, session, func(own []saved) ([]saved, error) {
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
