package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
)

func (a *app) audit() *cobra.Command {
	c := &cobra.Command{
		Use:   "audit",
		Short: "Export who asked for each write, who approved it, as whom it was sent and what came of it",
		Long: `Export who asked for each write, who approved it, as whom it was sent and what came of it,
oldest first, as JSON Lines or CSV.

The record outlives a deleted session. errand sessions erase and prune remove it.`,
		Example: `  errand audit --since 30d --format csv > audit.csv
  errand audit --owner ada | jq 'select(.outcome != "ok")'`,
	}
	var q errand.AuditQuery
	format := c.Flags().String("format", "json", "json or csv, as the `FORMAT`")
	c.Flags().StringVar(&q.Owner, "owner", "", "only the writes in the sessions of this `NAME`")
	c.Flags().StringVar(&q.Session, "session", "", "only the writes of the session with this `ID`")
	c.Flags().Var((*moment)(&q.Since), "since", "only from then on: a date, a time with its zone, or an age such as 30d")
	c.Flags().Var((*moment)(&q.Until), "until", "only before then")
	return a.wholeStoreCommand(c, func(ctx context.Context, rt *errand.Runtime, _ []string) error {
		return errand.WriteAudit(os.Stdout, *format, rt.Audit(ctx, q))
	})
}

// moment is the value of a flag that names a point in time.
type moment time.Time

func (*moment) Type() string { return "WHEN" }

func (m *moment) String() string {
	if time.Time(*m).IsZero() {
		return ""
	}
	return fmt.Sprint(time.Time(*m))
}

func (m *moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			*m = moment(at)
			return nil
		}
	}
	age, err := config.ParseDuration(text)
	if err != nil || text[len(text)-1] <= '9' { // a bare 2026 would be seconds
		return errors.New("it is a date in UTC such as 2026-03-01, a time such as 2026-03-01T09:00:00+01:00, or an age such as 30d")
	}
	*m = moment(time.Now().Add(-age))
	return nil
}
