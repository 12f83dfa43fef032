package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/notify"
)

// Notices is the settings of outgoing events.
type Notices struct {
	Notify    Receivers `json:"notify" doc:"where stored events are posted, signed as Standard Webhooks"`
	PublicURL PublicURL `json:"public-url" doc:"the address at which people reach the server, for links in notices (default: where it listens)"`
}

// Receiver is a [notify.Subscriber] with a [notify.Webhook].
type Receiver struct {
	Events     List[EventPattern] `json:"events" doc:"names such as approval.requested, or patterns such as action.*"`
	URL        string             `json:"url" doc:"where notices are posted"`
	Secret     string             `json:"secret" doc:"the environment variable that holds the signing secret"`
	Content    bool               `json:"content" doc:"send the whole event, and not only its name, ids and a link"`
	Name       string             `json:"name" doc:"keeps the backlog when the url changes (default: made from the url)"`
	EveryRow   bool               `json:"every-row" doc:"announce the request and the answer of each row of a change set, and not one for the set"`
	GiveUp     Duration           `json:"give-up" doc:"drop a notice that has failed for this long (default 3d)"`
	MaxBacklog int                `json:"max-backlog" doc:"the most notices kept; the oldest beyond it are dropped (default 100000)"`
}

// madeOf reports whether text has only letters, digits and some other characters.
func madeOf(text, others string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(others, r)
	})
}

// Check reports what the receiver lacks. It quotes neither the URL nor the secret.
func (r Receiver) Check() error {
	switch err := notify.CheckURL(r.URL); {
	case len(r.Events) == 0:
		return errors.New("needs events, such as [approval.requested]")
	case err != nil:
		return fmt.Errorf("its url %w", err)
	case r.Secret == "" || !madeOf(r.Secret, "_") || strings.HasPrefix(r.Secret, "whsec_"):
		return errors.New("needs secret: the name of an environment variable, such as HOOK_SECRET, and not the secret itself")
	case len(r.Name) > 64 || !madeOf(r.Name, "._-"):
		return errors.New("its name must be up to 64 letters, digits, dots, hyphens and underscores")
	default:
		return nil
	}
}

// Receivers is a [List] in which no name comes twice.
type Receivers []Receiver

// UnmarshalJSONFrom reads a list or one item.
func (r *Receivers) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return (*List[Receiver])(r).UnmarshalJSONFrom(d)
}

// Check refuses a repeated name.
func (r Receivers) Check() error {
	taken := map[string]bool{}
	for _, receiver := range r {
		if taken[receiver.Name] && receiver.Name != "" {
			return fmt.Errorf("two receivers have the name %q", receiver.Name)
		}
		taken[receiver.Name] = true
	}
	return nil
}

// EventPattern is an event's name, or a pattern.
type EventPattern string

// Check refuses one that no stored event can match.
func (p EventPattern) Check() error { return notify.CheckEvent(string(p)) }

// PublicURL is a server's address as other machines write it.
type PublicURL string

// Check refuses what cannot begin a link, or would put a password in each.
func (p PublicURL) Check() error {
	if err := notify.CheckURL(string(p)); err != nil && p != "" {
		return err
	}
	if u, _ := url.Parse(string(p)); u.User != nil || strings.ContainsAny(string(p), "?#") {
		return errors.New("must have no user, query or fragment")
	}
	return nil
}

// Host is the URL's host name, or "".
func (p PublicURL) Host() string {
	u, _ := url.Parse(string(p))
	return cmp.Or(u, new(url.URL)).Hostname()
}
