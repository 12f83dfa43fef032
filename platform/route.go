// Package platform holds what the webhooks of GitHub and GitLab share: what a
// delivery is about, and the routes that say where it goes. Packages github,
// gitlab, telegram and chat connect a runtime to each platform.
package platform

import (
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"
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

	// As owns the route's sessions, and so gives it the claims that errand.Config.Callers
	// has for that ID. Its default session is apart from that of other owners.
	As string

	// Recipe names a tool that each delivery runs, with no model, in a session of its own.
	Recipe string
	// Input is its arguments. In their strings "{{event.payload.issue.number}}" stands for
	// that part of the payload, and may be missing only if it ends in a question mark.
	Input map[string]jsontext.Value
}
