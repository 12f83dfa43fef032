package slack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/reply"
)

// This file asks approvers in their channels. They see who asks, the requests that are
// theirs and the outcome, and nothing of the chat.

// waitsFor is a card's footer in the thread.
func waitsFor(e event.Event) string {
	if roles := reply.Approvers(e); len(roles) > 0 {
		return "Waits for: " + escape(strings.Join(roles, ", ")) + ". Whoever asked can only withdraw it, with Deny."
	}
	return ""
}

// askedIn returns those of some roles whose holders are asked in a channel.
func (b *Bot) askedIn(channel string, roles []string) []string {
	return slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return b.config.Approvals[role] != channel })
}

// partFor returns what a channel is asked of a request or a set, or nil.
func (b *Bot) partFor(channel string, e event.Event) event.Event {
	if len(b.askedIn(channel, reply.Approvers(e))) == 0 {
		return nil
	}
	set, ok := e.(errand.ChangeSet)
	if !ok {
		return e
	}
	part := errand.ChangeSet{
		ChangesProposed: event.ChangesProposed{Header: set.Header, SetID: set.SetID, Continues: set.Continues, Undoes: set.Undoes, ExpiresAt: set.ExpiresAt},
		Requests:        map[int]event.ApprovalRequested{},
	}
	for _, row := range set.Rows {
		if request := set.Requests[row.Number]; len(b.askedIn(channel, request.Approvers)) > 0 {
			part.Rows, part.Requests[row.Number] = append(part.Rows, row), request
		}
	}
	return part
}

// askApprovers returns the steps that put a request in the channels of its approvers.
func (s *sender) askApprovers(e event.Event) (steps []outbox.Step) {
	for _, channel := range slices.Compact(slices.Sorted(maps.Values(s.config.Approvals))) {
		part := s.partFor(channel, e)
		if part == nil {
			continue
		}
		r, c, at := reply.Request(part), cardOf(part), refTo(s.session.ID(), e)
		c.Asker, at.Channel = s.to.User, channel
		end := content{Footer: c.askedBy(), buttons: choiceButtons(at, r)}
		steps = append(steps, s.asOne(s.show(place{Channel: channel}, r, new(string), end, c), s.askedIn(channel, reply.Approvers(e))))
	}
	return steps
}

// asOne joins a channel's steps, so that a refusal leaves out the rest of them, with the
// buttons, and nothing else.
func (s *sender) asOne(steps []outbox.Step, roles []string) outbox.Step {
	return func(ctx context.Context) error {
		for _, step := range steps {
			err := step(ctx)
			// A 429 is waited out here, since the outbox would begin again with the first step.
			for retryAfter(err) > 0 && pause.For(ctx, retryAfter(err)) {
				err = step(ctx)
			}
			if final(err) {
				s.log.Warn("cannot ask approvers: invite the Slack app to their channel", "roles", roles, "error", err)
				s.Notify(ctx, "I could not ask "+strings.Join(roles, " or ")+" in their channel, so please tell them. They can also answer in the console.")
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	}
}
