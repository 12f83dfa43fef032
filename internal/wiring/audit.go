package wiring

import (
	"context"
	"sync"

	"github.com/errand/errand/store"
)

// Auditor returns what keeps audit records for a command that stores no sessions.
// It opens the store at the first write, so a command that only reads makes none.
// It is nil if there is no place for a store.
func (s *Setup) Auditor() func(context.Context, ...store.Record) error {
	if _, err := s.location(); err != nil { // many MCP clients start a server with no HOME
		s.Logger.Warn("writes get no audit record: " + err.Error())
		return nil
	}
	var opening sync.Mutex
	return func(ctx context.Context, records ...store.Record) error {
		opening.Lock()
		opened, err := s.Store(ctx, true)
		opening.Unlock()
		if err != nil {
			return err
		}
		return opened.(store.Recorder).PutRecords(ctx, records...)
	}
}
