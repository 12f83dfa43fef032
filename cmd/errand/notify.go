package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
)

func (a *app) notify() *cobra.Command {
	c := &cobra.Command{
		Use:   "notify",
		Short: "Show the backlog of outgoing events, and what was dropped",
		Example: `  errand notify --json | jq .pending
  errand notify resume approvals`,
	}
	c.AddCommand(
		a.onSubscription("resume NAME", "Try a subscription's notices again now, and enable it after a 410",
			func(ctx context.Context, outbox store.Outbox, s store.Subscriber) (string, error) {
				return "Resumed %s. Notices that wait for its server: %d.", outbox.ResumeSubscriber(ctx, s.Name)
			}),
		a.onSubscription("remove NAME", "Remove a subscription with its backlog",
			func(ctx context.Context, outbox store.Outbox, s store.Subscriber) (string, error) {
				return "Removed %s. Notices dropped: %d. If errand.yaml still has it, it begins anew at the next start.", outbox.Unsubscribe(ctx, s.Name)
			}),
	)
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, _ []string) error {
		all, err := notify.Statuses(ctx, rt.Store())
		if err != nil {
			return err
		}
		return a.console.PrintSubscriptions(all)
	})
}

// onSubscription makes a command that changes one subscription. Change returns a
// format for its name and the number of its notices.
func (a *app) onSubscription(use, short string, change func(context.Context, store.Outbox, store.Subscriber) (string, error)) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		outbox, err := store.OutboxOf(rt.Store())
		if err != nil {
			return err
		}
		all, err := outbox.Subscribers(ctx)
		if err != nil {
			return err
		}
		s, err := findSubscriber(all, args[0])
		if err != nil {
			return terminal.BadInput(err)
		}
		done, err := change(ctx, outbox, s)
		if err == nil {
			a.console.Notef(done, s.Name, s.Pending)
		}
		return err
	})
}

// findSubscriber also takes a name without its queue, if only one agent has it.
func findSubscriber(all []store.Subscriber, name string) (store.Subscriber, error) {
	var found []store.Subscriber
	for _, s := range all {
		if s.Name == name {
			return s, nil
		}
		if strings.HasPrefix(s.Name, name+"@") {
			found = append(found, s)
		}
	}
	switch len(found) {
	case 0:
		return store.Subscriber{}, fmt.Errorf("there is no subscription %q: errand notify lists them", name)
	case 1:
		return found[0], nil
	}
	return store.Subscriber{}, fmt.Errorf("%d subscriptions have the name %q: give one as errand notify lists it", len(found), name)
}
