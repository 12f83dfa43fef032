package store

import (
	"context"
	"fmt"

	"github.com/errand/errand/store/driver"
)

type value struct {
	data    []byte
	version int64
}

// Value implements [Values].
func (m *Memory) Value(ctx context.Context, key Key) ([]byte, int64, error) {
	if err := m.lock(ctx); err != nil {
		return nil, 0, err
	}
	defer m.mu.Unlock()
	v := m.log(key.Session).values[key]
	return v.data, v.version, nil
}

// SetValue implements [Values].
func (m *Memory) SetValue(ctx context.Context, key Key, data []byte, ifVersion int64) error {
	if err := driver.CheckValue(key, data); err != nil {
		return err
	}
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	s := m.log(key.Session)
	if s.ID != key.Session {
		return fmt.Errorf("session %q: %w", key.Session, ErrNotFound)
	}
	if s.values[key].version != ifVersion {
		return ErrConflict
	}
	delete(s.values, key)
	if data != nil {
		m.addValue(s, key, data)
	}
	return nil
}

func (m *Memory) addValue(s *session, key Key, data []byte) {
	m.serial++
	putNew(&s.values, key, value{append([]byte{}, data...), m.serial})
}
