// Package forge is what GitHub and GitLab have in common: receiving a webhook,
// and calling the REST API from a tool.
package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/reserved"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/throttle"
	"github.com/errand/errand/store"
)

// maxBody is the most that either platform sends.
const maxBody = 25 << 20

// Protocol is how one platform signs and describes its deliveries.
type Protocol struct {
	Name string
	// Verify checks the body as it arrived.
	Verify func(h http.Header, body []byte) error
	// Read returns a verified delivery's events, at least one.
	Read func(h http.Header, body []byte) ([]event.Webhook, error)
}

type receiver struct {
	Protocol
	rt     *errand.Runtime
	config platform.WebhookConfig
	// These end an exchange with a program that answers every answer. One that
	// uses an ordinary account looks like a person, and gets a person's allowance.
	bots, people throttle.Limit
}

// NewReceiver returns a handler that verifies a delivery, stores it, and answers
// while the work goes on.
func NewReceiver(rt *errand.Runtime, config platform.WebhookConfig, p Protocol) (http.Handler, error) {
	if config.Secret == "" {
		return nil, fmt.Errorf("%s webhooks need a secret, or anybody could send them", p.Name)
	}
	for i, route := range config.Routes {
		if err := checkRoute(route, p.Name); err != nil {
			return nil, fmt.Errorf("%s route %d: %w", p.Name, i+1, err)
		}
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &receiver{
		Protocol: p, rt: rt, config: config,
		bots:   throttle.Limit{Rate: rate.Every(24 * time.Hour), Burst: 10},
		people: throttle.Limit{Rate: rate.Every(10 * time.Minute), Burst: 100},
	}, nil
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hook, status, err := rc.receive(w, r)
	answer := map[string]string{"name": hook.Name(), "category": hook.Category, "action": hook.Action}
	if err != nil {
		answer = map[string]string{"error": err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, answer, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the sender may have left
}

func (rc *receiver) receive(w http.ResponseWriter, r *http.Request) (first event.Webhook, status int, err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return first, http.StatusMethodNotAllowed, errors.New("a webhook is a POST")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return first, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %d bytes", tooLarge.Limit)
	} else if err != nil {
		return first, http.StatusBadRequest, fmt.Errorf("read the body: %w", err)
	}
	if err := rc.Verify(r.Header, body); err != nil {
		return first, http.StatusUnauthorized, err
	}
	hooks, err := rc.Read(r.Header, body)
	if err != nil {
		return first, http.StatusBadRequest, err
	}
	for _, hook := range hooks {
		// A sender that has stopped waiting may never try again.
		switch err := rc.deliver(context.WithoutCancel(r.Context()), hook); {
		case errors.Is(err, errand.ErrIDReused):
			return first, http.StatusConflict, err
		case errors.Is(err, errand.ErrInvalid):
			return first, http.StatusBadRequest, err
		case err != nil:
			rc.config.Logger.Error("a webhook was not stored", "event", hook.Name(), "delivery", hook.Delivery, "error", err)
			return first, http.StatusServiceUnavailable, errors.New("the delivery was not stored: send it again")
		}
	}
	return hooks[0], http.StatusAccepted, nil
}

func (rc *receiver) deliver(ctx context.Context, hook event.Webhook) error {
	about := platform.SubjectOf(hook)
	var route platform.Route
	if i := slices.IndexFunc(rc.config.Routes, func(r platform.Route) bool { return fits(r, hook, about) }); i >= 0 {
		route = rc.config.Routes[i]
	}
	if route.To == platform.ToNowhere || rc.own(hook, about) {
		return nil
	}
	if route.Recipe != "" {
		return rc.runRecipe(ctx, route, hook, about)
	}
	hook.Quiet = !route.Agent
	forAgent := reply.IsAgent(rc.rt)
	if startsWork := route.Agent || !forAgent; startsWork && rc.goesOnTooLong(hook, about) {
		hook.Quiet = true
		if !forAgent {
			return nil
		}
	}
	if route.To == platform.ToBroadcast {
		return rc.rt.Broadcast(ctx, hook)
	}
	id := about.Session()
	if route.As != "" { // what other routes let in must not reach a run with these claims
		id = fmt.Sprintf("%.200s:as:%.5x", id, sha256.Sum256([]byte(route.As)))
	}
	session, err := rc.open(ctx, cmp.Or(route.Session, id), route.As)
	if err != nil {
		return err
	}
	return session.Publish(ctx, hook)
}

// open returns a delivery's session. It refuses one that a caller created first,
// who could otherwise read the deliveries and approve what they start.
func (rc *receiver) open(ctx context.Context, id, as string) (*errand.Session, error) {
	session := rc.rt.Session(id)
	if as != "" {
		return session.OwnedBy(as), nil
	}
	info, err := session.Info(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return session.OwnedBy(rc.Name + ":webhooks"), nil
	}
	// The command line makes sessions with no owner, and the server's token those of "operator".
	trusted := slices.Contains([]string{"github:webhooks", "gitlab:webhooks", "operator", ""}, info.Owner)
	if !trusted && (reserved.Check(id) == nil || rc.actsAs(info.Owner)) {
		return nil, fmt.Errorf("session %q belongs to %q: begin the route's session with %q, which no caller can take", id, info.Owner, rc.Name+":")
	}
	return session.OwnedBy(info.Owner), err
}

// actsAs reports whether any route acts as an owner.
func (rc *receiver) actsAs(owner string) bool {
	return slices.ContainsFunc(rc.config.Routes, func(r platform.Route) bool { return r.As == owner })
}

// own reports whether errand itself caused the delivery. An issue keeps its mark
// for good, so there the mark counts only when the issue is opened.
func (rc *receiver) own(hook event.Webhook, about platform.Subject) bool {
	written := about.Comment || hook.Action == "opened" || hook.Action == "open"
	return written && strings.HasSuffix(strings.TrimSpace(about.Text), mark) ||
		rc.config.Self != "" && strings.EqualFold(about.Sender, rc.config.Self)
}

func (rc *receiver) goesOnTooLong(hook event.Webhook, about platform.Subject) bool {
	limit := &rc.people
	if about.Bot {
		limit = &rc.bots
	}
	if !about.Comment || hook.Action == "deleted" || limit.Allow(about.Session()+" "+about.Sender) {
		return false
	}
	rc.config.Logger.Warn("a comment starts nothing, because its sender may be a bot in a loop",
		"sender", about.Sender, "subject", about.Session(), "delivery", hook.Delivery)
	return true
}

// mark ends what errand writes. Neither platform shows it.
const mark = "<!-- errand -->"

// Marked returns Markdown that a receiver will know for errand's own.
func Marked(text string) string { return text + "\n\n" + mark }

// NewWebhook returns the event for a payload, which must be a JSON object.
func NewWebhook(platform, category, delivery string, payload jsontext.Value) (event.Webhook, error) {
	if payload.Kind() != '{' || !payload.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return event.Webhook{}, errors.New("the payload is not a JSON object")
	}
	if len(category) > 200 || len(delivery) > 200 {
		return event.Webhook{}, errors.New("the event's name or the delivery's id is over 200 bytes")
	}
	return event.Webhook{Platform: platform, Category: category, Action: Text(payload, "/action"), Delivery: delivery, Payload: payload}, nil
}

// Text returns the string at a JSON Pointer, or "" if there is none.
func Text(doc jsontext.Value, pointer string) string {
	value, _ := jsonptr.Get(doc, pointer)
	text, _ := jsontext.AppendUnquote(nil, value)
	return string(text)
}
