package telegram

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A record is one of the store's values, decoded. Saving it never overwrites
// what another process has saved since it was read.
type record[T any] struct {
	value T

	values  store.Values
	key     store.Key
	version int64
}

// readRecord reads a record by its name. With a session, it is erased with that.
func readRecord[T any](ctx context.Context, b *Bot, session, name string) (*record[T], error) {
	r := &record[T]{values: b.values, key: store.Key{Session: session, Owner: b.name, Name: name}}
	data, version, err := b.values.Value(ctx, r.key)
	if err == nil && version == 0 {
		if err := b.migrate(ctx, r.key); err != nil {
			return nil, fmt.Errorf("move the bot's record %q: %w", name, err)
		}
		data, version, err = b.values.Value(ctx, r.key)
	}
	if err != nil || version == 0 {
		return r, err
	}
	r.version = version
	return r, json.Unmarshal(data, &r.value)
}

// save fails with [store.ErrConflict] if somebody else has saved meanwhile.
func (r *record[T]) save(ctx context.Context) error {
	data, err := json.Marshal(r.value)
	if err != nil {
		return err
	}
	err = r.values.SetValue(ctx, r.key, data, r.version)
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return err
	}
	// Reading gives the new version. It also finds that an earlier try, which
	// seemed to fail, has saved the same.
	stored, version, err := r.values.Value(ctx, r.key)
	if err != nil || !bytes.Equal(stored, data) {
		return cmp.Or(err, store.ErrConflict)
	}
	r.version = version
	return nil
}

// migrate moves a record from where release 0.1.0 kept it, if it is there: the
// last event of a session that existed only for that.
func (b *Bot) migrate(ctx context.Context, key store.Key) error {
	s, id := b.rt.Store(), cmp.Or(key.Session, b.name)+":"+key.Name
	infos, err := s.Infos(ctx, id)
	if err != nil || len(infos) == 0 || infos[0].Parent != cmp.Or(key.Session, "telegram:records") {
		return err
	}
	last, err := s.Read(ctx, id, infos[0].Seq-1, 1)
	if err != nil || len(last) == 0 {
		return err
	}
	saved, _ := last[0].(event.Signal)
	err = b.values.SetValue(ctx, key, saved.Data, 0)
	if err == nil {
		err = s.Delete(ctx, id)
	}
	if errors.Is(err, store.ErrConflict) { // another process was first
		return nil
	}
	return err
}
