package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// whenInCharge runs work whenever this process holds the lease of the bot's own
// session, until ctx ends or work fails. That session never has input, so a
// runtime that claims it after a crash finds nothing to do, and lets it go.
func (o *Outbox) whenInCharge(ctx context.Context, work func(context.Context) error) error {
	for {
		info, ours, err := o.claim(ctx)
		if err != nil && ctx.Err() == nil {
			o.Log.Warn("cannot learn which process is in charge of the bot", "error", err)
		}
		if ours {
			if err := o.hold(ctx, info.Epoch, work); err != nil {
				return err
			}
		}
		if !pause.For(ctx, o.Lease/10) {
			return nil
		}
	}
}

func (o *Outbox) claim(ctx context.Context) (store.Info, bool, error) {
	s := o.Runtime.Store()
	infos, err := s.Infos(ctx, o.Name)
	if err == nil && (len(infos) == 0 || infos[0].Epoch == 0) {
		_, err = s.Append(ctx, store.Commit{Session: o.Name, Meta: store.Meta{Title: o.Platform + " bot"}, Wake: true})
	}
	if err != nil {
		return store.Info{}, false, err
	}
	return s.Claim(ctx, o.Name, o.Lease)
}

// hold runs work for as long as the lease is certainly ours.
func (o *Outbox) hold(ctx context.Context, epoch int64, work func(context.Context) error) error {
	s, ttl := o.Runtime.Store(), o.Lease
	working, stop := context.WithCancel(ctx)
	defer stop()
	lapse := time.AfterFunc(ttl*3/4, stop)
	defer lapse.Stop()
	done := make(chan error, 1)
	go func() { done <- work(working) }()
	for {
		// The lease is kept while work winds down, since a reply may be on its way.
		select {
		case failure := <-done:
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ttl)
			defer cancel()
			_, err := s.Append(ctx, store.Commit{Session: o.Name, Epoch: epoch, Release: &store.Release{}})
			if err != nil && !errors.Is(err, store.ErrLeaseLost) {
				o.Log.Warn("the next process must wait for the bot's lease to end", "error", err)
			}
			return failure
		case <-time.After(ttl / 4):
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ttl/4)
		lost, err := s.Renew(ctx, map[string]int64{o.Name: epoch}, ttl)
		cancel()
		if len(lost) > 0 {
			stop()
		} else if err == nil {
			lapse.Reset(ttl * 3 / 4)
		}
	}
}
