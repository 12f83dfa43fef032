package slack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	api "github.com/slack-go/slack"

	"github.com/errand/errand"
)

// keepFor is how long it may take until a change of a user group or a profile counts.
const keepFor = time.Minute

// A directory is what Slack has lately said of people.
type directory struct {
	users  cache[*api.User]
	groups cache[[]api.UserGroup]
}

type cache[T any] struct {
	mu     sync.Mutex
	values map[string]T
	since  time.Time
}

func (c *cache[T]) get(key string, fetch func() (T, error)) (T, error) {
	c.mu.Lock()
	if time.Since(c.since) > keepFor {
		c.values, c.since = map[string]T{}, time.Now()
	}
	values := c.values
	value, found := values[key]
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := fetch()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		values[key] = value
	}
	return value, err
}

func (b *Bot) profile(ctx context.Context, user string) (*api.User, error) {
	return b.people.users.get(user, func() (*api.User, error) { return b.api.GetUserInfoContext(ctx, user) })
}

// nameOf falls back on the id, since a name is only for reading.
func (b *Bot) nameOf(ctx context.Context, user string) string {
	profile, err := b.profile(ctx, user)
	if err != nil {
		return user
	}
	return cmp.Or(profile.RealName, profile.Name, user)
}

// idsOf returns a user's id, and those of their user groups.
func (b *Bot) idsOf(ctx context.Context, user string) ([]string, error) {
	ids := []string{user}
	if !slices.ContainsFunc(b.config.listed(), func(id string) bool { return strings.HasPrefix(id, "S") }) {
		return ids, nil
	}
	groups, err := b.people.groups.get("", func() ([]api.UserGroup, error) {
		return b.api.GetUserGroupsContext(ctx, api.GetUserGroupsOptionIncludeUsers(true))
	})
	for _, group := range groups {
		if slices.Contains(group.Users, user) {
			ids = append(ids, group.ID)
		}
	}
	return ids, err
}

// callerFor returns a user as a caller, or a [refusal] if they may not use the bot.
// If Slack does not say who they are, they are not let in with fewer roles: a rule
// may be stricter for a role's holders.
func (a *app) callerFor(ctx context.Context, user string) (caller errand.Caller, err error) {
	profile, err := a.profile(ctx, user)
	if err != nil {
		return caller, fmt.Errorf("look up the Slack user %s, which takes the scope users:read: %w", user, err)
	}
	ids, err := a.idsOf(ctx, user)
	if err != nil {
		return caller, fmt.Errorf("list Slack's user groups, which takes the scope usergroups:read: %w", err)
	}
	isTheirs := func(id string) bool { return slices.Contains(ids, id) }
	ours := profile.TeamID == a.team && !profile.IsStranger
	member := ours && !profile.IsRestricted && !profile.IsUltraRestricted
	allowed := a.config.Everyone && member || slices.ContainsFunc(a.config.listed(), isTheirs)
	if !allowed || profile.Deleted || profile.IsBot {
		a.log.Warn("refused a Slack user who is not allowed", "user", user)
		return caller, refusal{text: "You are not allowed to use this app. Whoever runs it can add your id, " + user + "."}
	}
	caller = errand.Caller{ID: prefix + user, Name: a.nameOf(ctx, user), Claims: map[string]any{"slack_user": user}}
	if ours && profile.Profile.Email != "" { // another workspace could claim any address
		caller.Claims["email"] = profile.Profile.Email
	}
	for _, role := range slices.Sorted(maps.Keys(a.config.Roles)) {
		if slices.ContainsFunc(a.config.Roles[role], isTheirs) {
			caller.Roles = append(caller.Roles, role)
		}
	}
	return caller, nil
}

// admit records a user's claims as they are now, for their runs that go on without a new message.
func (a *app) admit(ctx context.Context, user string) error {
	caller, err := a.callerFor(ctx, user)
	if err != nil {
		return err
	}
	return a.rt.Admit(ctx, caller)
}
