package terminal

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/store"
)

// PrintAllowed lists the tools that a person has approved "always" in a session.
func (c *Console) PrintAllowed(ctx context.Context, session *errand.Session) error {
	allowed, err := session.Allowed(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"TOOL", "OPERATION", "BY", "SINCE", "TARGET"}}
	for _, a := range allowed {
		rows = append(rows, []string{a.Tool, a.Operation, a.By, a.Since.Local().Format(time.DateTime), describeTarget(a.Target)})
	}
	return printList(c, allowed, rows, `No tool has been approved "always".`)
}

// Revoke makes a tool that was approved "always" ask again.
func (c *Console) Revoke(ctx context.Context, session *errand.Session, tool, by string) error {
	err := session.Revoke(ctx, tool, by)
	if err == nil {
		c.Notef("%s needs approval again.", tool)
	}
	return err
}

// alwaysCommand carries out /allowed or /revoke, and reports whether text was one of them.
func (c *Conversation) alwaysCommand(ctx context.Context, text string) bool {
	var err error
	switch command, tool, _ := strings.Cut(strings.TrimSpace(text), " "); {
	case command != "/allowed" && command != "/revoke":
		return false
	case command == "/revoke" && tool != "":
		err = c.Console.Revoke(ctx, c.Session, strings.TrimSpace(tool), c.By)
	default:
		err = c.Console.PrintAllowed(ctx, c.Session)
	}
	if errors.Is(err, store.ErrNotFound) { // a session is stored with its first message
		c.Console.Notef("Nothing has been approved yet.")
	} else if err != nil {
		c.Console.Error(err)
	}
	return true
}
