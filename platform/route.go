// Package platform holds what the webhooks of GitHub and GitLab share: what a
// delivery is about, and the routes that say where it goes. Packages github,
// gitlab, telegram and chat connect a runtime to each platform.
package platform

import (
	"cmp"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/event"
)

// WebhookConfig is the settings of a receiver. Only Secret is required.
type WebhookConfig struct {
	// Secret is the webhook's secret, as the platform has it.
	Secret string
	// Routes are tried in order. A delivery that fits none is stored in its
	// subject's session, and starts no agent.
	Routes []Route
	// Self is the login of an account that only errand uses. What it causes is
	// ignored. What errand's own tools write is recognised without it.
	Self string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Destination is where a route sends a delivery.
type Destination string

// The destinations.
const (
	ToSession   Destination = "session"
	ToBroadcast Destination = "broadcast"
	ToNowhere   Destination = "nowhere"
)

// Route picks deliveries and says where they go. A delivery must fit every
// condition that is set. Letter case does not matter.
type Route struct {
	// Event is a name such as "github.issues" or "gitlab.issue_hook".
	Event   string
	Actions []string
	// Repositories are full paths, and Senders are logins.
	Repositories, Senders []string
	// Mention is a word that [Subject.Text] must have.
	Mention string

	// To defaults to [ToSession], and Session to [Subject.Session].
	To      Destination
	Session string
	// Agent lets the delivery start an agent. A flow gets it either way.
	Agent bool
}

// Check reports what is wrong with a route of the named platform.
func (r Route) Check(platform string) error {
	to := cmp.Or(r.To, ToSession)
	name, named := strings.CutPrefix(strings.ToLower(r.Event), platform+".")
	switch {
	case r.Event != "" && r.Event != "*" && (!named || name == "" || name != "*" && strings.ContainsAny(name, ".* ")):
		return fmt.Errorf("the event %q can never match: write %s. and the category with underscores, and put an action under actions", r.Event, platform)
	case !slices.Contains([]Destination{ToSession, ToBroadcast, ToNowhere}, to):
		return fmt.Errorf("the destination %q is not one of session, broadcast and nowhere", r.To)
	case r.Session != "" && to != ToSession:
		return fmt.Errorf("a route to %s takes no session", to)
	case r.Agent && to == ToNowhere:
		return fmt.Errorf("a route to %s cannot start an agent", to)
	}
	return nil
}

// Fits reports whether a delivery meets the route's conditions.
func (r Route) Fits(hook event.Webhook, about Subject) bool {
	return event.Match(strings.ToLower(cmp.Or(r.Event, "*")), hook.Name()) &&
		among(r.Actions, hook.Action) && among(r.Repositories, about.Repository) && among(r.Senders, about.Sender) &&
		(r.Mention == "" || hasWord(about.Text, r.Mention))
}

func among(allowed []string, name string) bool {
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, name) })
}

// hasWord tells "@errand" from "@errand-two" and "me@errand".
func hasWord(text, word string) bool {
	const edge = `[^\pL\pN_-]`
	found, _ := regexp.MatchString(`(?i)(^|`+edge+`)`+regexp.QuoteMeta(word)+`($|`+edge+`)`, text)
	return found
}
