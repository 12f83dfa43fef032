package terminal

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// Whoever types at a prompt is the person who asked, so what a rule keeps for
// approvers is never put to them. Only a command of its own speaks as the operator.

// forApprovers reports whether the question has nothing left that the asker may answer.
func (q question) forApprovers() bool {
	return !slices.ContainsFunc(q.requests, func(request event.Event) bool {
		approval, _ := request.(event.ApprovalRequested)
		return approval.Approvers == nil
	})
}

// approvers names the roles that the question waits for, if any.
func (q question) approvers() string {
	var roles []string
	for _, request := range q.requests {
		approval, _ := request.(event.ApprovalRequested)
		roles = append(roles, approval.Approvers...)
	}
	slices.Sort(roles)
	return card.Roles(slices.Compact(roles))
}

// awaitApprovers lets the person wait at a prompt for others to answer, or write
// something else, which withdraws the request.
func (c *Conversation) awaitApprovers(ctx context.Context, q question) (after int64, err error) {
	before, err := c.Session.Info(ctx)
	if err != nil {
		return 0, err
	}
	c.listWaiting([]question{q})
	for {
		words, err := c.Console.prompt(ctx, "Press Enter to look again, or write a message to withdraw it: ", false)
		if err != nil {
			return 0, err
		}
		if strings.TrimSpace(words) != "" {
			return c.Session.Send(ctx, errand.Text(words))
		}
		if now, err := c.Session.Info(ctx); err != nil || now.Seq > before.Seq {
			return before.Seq, err
		}
	}
}
