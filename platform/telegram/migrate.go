package telegram

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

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
	err = s.SetValue(ctx, key, saved.Data, 0)
	if err == nil {
		err = s.Delete(ctx, id)
	}
	if errors.Is(err, store.ErrConflict) { // another process was first
		return nil
	}
	return err
}
