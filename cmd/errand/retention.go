package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/store"
)

// age is the value of a flag that says how old something must be to be erased.
type age time.Duration

func (a *age) String() string { return strings.TrimPrefix(time.Duration(*a).String(), "0s") }
func (*age) Type() string     { return "TIME" }

func (a *age) Set(text string) error {
	d, err := config.ParseDuration(text)
	if err != nil || d == 0 || strings.Trim(text, "0123456789.") == "" { // a bare 30 would be seconds
		return errors.New("it needs a time above zero with its unit, such as 30d or 12h")
	}
	*a = age(d)
	return nil
}

// retain prunes the store in the background, unless keep is zero.
func (a *app) retain(ctx context.Context, rt *errand.Runtime, keep age) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var pruning sync.WaitGroup
	if keep > 0 {
		pruning.Go(func() {
			store.Retain(ctx, rt.Store(), time.Duration(keep), func(erased int, err error) {
				lapsed, failure := wiring.PruneLapsed(ctx, rt, time.Now().Add(-time.Duration(keep)))
				erased, err = erased+lapsed, cmp.Or(err, failure)
				if err != nil && ctx.Err() == nil {
					a.setup.Logger.Warn("pruning failed and will be tried again", "erased", erased, "error", err)
				} else if erased > 0 {
					a.setup.Logger.Info("pruned old sessions", "erased", erased)
				}
			})
		})
	}
	return func() { cancel(); pruning.Wait() }
}
