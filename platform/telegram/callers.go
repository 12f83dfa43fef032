package telegram

import (
	"context"
	"maps"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/reply"
)

// This file is what [Config.Callers] adds: who a user is, and whose requests they may answer.

// sharedOwner is that of all the bot's sessions, if they have the same.
func (b *Bot) sharedOwner() string {
	if b.config.Callers {
		return ""
	}
	return b.name
}

func (b *Bot) rolesOf(user int64) (roles []string) {
	for _, role := range slices.Sorted(maps.Keys(b.config.Roles)) {
		if slices.Contains(b.config.Roles[role], user) {
			roles = append(roles, role)
		}
	}
	return roles
}

func (b *Bot) callerFor(u user) errand.Caller {
	return errand.Caller{ID: u.String(), Name: u.name(), Roles: b.rolesOf(u.ID)}
}

// owns reports whether an event is of the user's present session.
func (c *chat) owns(shown event.Event) bool { return shown.Head().SessionID == c.session().ID() }

// sessionOf returns the user's handle on the session that has an event. On somebody
// else's, it can do nothing but answer for a role.
func (c *chat) sessionOf(shown event.Event) *errand.Session {
	if c.owns(shown) {
		return c.session()
	}
	return c.bot.rt.Session(shown.Head().SessionID).As(c.bot.callerFor(c.user))
}

// mayAnswer reports whether the user may put an approval or a denial to the session,
// which has the last word where a rule names approvers.
func (c *chat) mayAnswer(request event.Event) bool {
	if !c.owns(request) {
		return c.bot.callerFor(c.user).Holds(reply.Approvers(request)...)
	}
	return c.bot.mayApprove(c.user.ID)
}

// stillWaits reports whether a set has rows left for somebody else to answer.
func (b *Bot) stillWaits(ctx context.Context, shown event.Event) bool {
	set, ok := shown.(errand.ChangeSet)
	if !ok || len(reply.Approvers(set)) == 0 {
		return false
	}
	waiting, err := b.rt.Session(set.SessionID).PendingChanges(ctx)
	return err != nil || slices.ContainsFunc(waiting, func(w errand.ChangeSet) bool { return w.SetID == set.SetID })
}
