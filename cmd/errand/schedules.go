package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/schedule"
)

func (a *app) schedules() *cobra.Command {
	c := a.listSchedules("schedules", "List, pause, resume and delete schedules")
	c.Example = `  errand schedules
  errand schedules pause tidy`
	c.AddCommand(
		a.listSchedules("list", "List schedules, with their next and last runs"),
		a.onSchedule("pause", "Pause a schedule", func(ctx context.Context, id string) error { return a.setup.Scheduler().SetPaused(ctx, id, true) }),
		a.onSchedule("resume", "Resume a schedule, from its next time", func(ctx context.Context, id string) error { return a.setup.Scheduler().SetPaused(ctx, id, false) }),
		a.onSchedule("delete", "Delete a schedule that a person made", func(ctx context.Context, id string) error { return a.setup.Scheduler().Delete(ctx, id) }),
	)
	return c
}

func (a *app) storedSchedules(ctx context.Context) (entries []schedule.Entry, err error) {
	for entry, err := range a.setup.Scheduler().List(ctx, schedule.Query{}) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (a *app) listSchedules(use, short string) *cobra.Command {
	return a.storeCommand(&cobra.Command{Use: use, Short: short}, false, func(ctx context.Context, _ *errand.Runtime, _ []string) error {
		entries, err := a.storedSchedules(ctx)
		if err != nil {
			return err
		}
		var stored []schedule.Schedule
		for _, entry := range entries {
			if entry.Declared {
				stored = append(stored, entry.Schedule)
			}
		}
		if !slices.EqualFunc(byName(stored), byName(a.setup.DeclaredSchedules()), schedule.Schedule.Equal) {
			defer a.console.Notef("The schedules in the settings differ from these, and take effect when errand serve next starts.")
		}
		return a.console.PrintSchedules(entries)
	})
}

func byName(schedules []schedule.Schedule) []schedule.Schedule {
	slices.SortFunc(schedules, func(a, b schedule.Schedule) int { return strings.Compare(a.Name, b.Name) })
	return schedules
}

// onSchedule is a command that does something to the schedule with a name or an id.
func (a *app) onSchedule(verb, short string, do func(ctx context.Context, id string) error) *cobra.Command {
	c := &cobra.Command{Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1)}
	return a.storeCommand(c, false, func(ctx context.Context, _ *errand.Runtime, args []string) error {
		entries, err := a.storedSchedules(ctx)
		var ids []string
		for _, entry := range entries {
			if entry.ID == args[0] || strings.EqualFold(entry.Name, args[0]) {
				ids = append(ids, entry.ID)
			}
		}
		switch {
		case err != nil:
			return err
		case len(ids) == 0:
			return terminal.BadInput(fmt.Errorf("there is no schedule %q: errand schedules lists them", args[0]))
		case len(ids) > 1:
			return terminal.BadInput(fmt.Errorf("%d schedules have the name %q: give an id from errand schedules --json", len(ids), args[0]))
		}
		return do(ctx, ids[0])
	})
}
