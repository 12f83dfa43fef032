package outbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/store"
)

// A Record is one of the store's values, decoded. Saving it never overwrites
// what another process has saved since it was read.
type Record[T any] struct {
	Value T

	values  store.Values
	key     store.Key
	version int64
}

// Read reads a record. One that does not exist has the zero value.
func Read[T any](ctx context.Context, o *Outbox, key store.Key) (*Record[T], error) {
	r := &Record[T]{values: o.Runtime.Store(), key: key}
	data, version, err := r.values.Value(ctx, key)
	if err == nil && version == 0 && o.Migrate != nil {
		if err := o.Migrate(ctx, key); err != nil {
			return nil, fmt.Errorf("move the bot's record %q: %w", key.Name, err)
		}
		data, version, err = r.values.Value(ctx, key)
	}
	if err != nil || version == 0 {
		return r, err
	}
	r.version = version
	return r, json.Unmarshal(data, &r.Value)
}

// Save fails with [store.ErrConflict] if somebody else has saved meanwhile.
func (r *Record[T]) Save(ctx context.Context) error {
	data, err := json.Marshal(r.Value)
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
