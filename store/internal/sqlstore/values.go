package sqlstore

import (
	"context"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

const (
	byKey       = " FROM errand_values WHERE session = $1 AND owner = $2 AND name = $3"
	selectValue = "SELECT data, version" + byKey
)

// Value implements [store.Values].
func (s *Store) Value(ctx context.Context, key store.Key) (data []byte, version int64, err error) {
	err = s.db.Do(ctx, Read, func(c Conn) error {
		c.Query(Into(&data, &version), selectValue, key.Session, key.Owner, key.Name)
		return nil
	})
	if version != 0 {
		data = notNull(data)
	}
	return data, version, err
}

// SetValue implements [store.Values].
func (s *Store) SetValue(ctx context.Context, key store.Key, data []byte, ifVersion int64) error {
	if err := driver.CheckValue(key, data); err != nil {
		return err
	}
	err := s.transact(ctx, func(t *txn) error {
		if key.Session != "" {
			t.lock(key.Session) // so that the value cannot outlast it
		}
		var version int64
		t.Query(Into(&version), "SELECT version"+byKey+t.dialect.Lock, key.Session, key.Owner, key.Name)
		switch err := t.Flush(); {
		case err != nil:
			return err
		case t.session(key.Session).ID != key.Session:
			return notFound(key.Session)
		case version != ifVersion:
			return store.ErrConflict
		case version == 0 && data != nil:
			t.addValue(key, data)
		case version != 0 && data == nil:
			t.Exec("DELETE"+byKey, key.Session, key.Owner, key.Name)
		case version != 0:
			t.Exec("UPDATE errand_values SET version = $4, data = $5 WHERE session = $1 AND owner = $2 AND name = $3",
				key.Session, key.Owner, key.Name, unique(), data)
		}
		return nil
	})
	if err != nil || data != nil {
		return err
	}
	return s.scrub(ctx, false)
}

// addValue adds a value that was not found. A missing row cannot be locked, so if
// two add it at once, one starts again and finds it.
func (t *txn) addValue(key store.Key, data []byte) {
	t.Exec("INSERT INTO errand_values VALUES ($1, $2, $3, $4, $5)", key.Session, key.Owner, key.Name, unique(), notNull(data))
}
