// Package gitlab receives GitLab's webhooks, and has tools that act on issues
// and merge requests. Package payload, below it, gives payloads their Go types.
package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/internal/forge"
)

// Webhooks returns the handler for a webhook's URL. The secret is the webhook's
// secret token, or its signing token, which begins with "whsec_".
//
// An event's category is the X-Gitlab-Event header, with what was commented on
// before "Note Hook", as in "IssueNote Hook". It answers 202 once the delivery is
// stored, and a redelivery counts once.
func Webhooks(rt *errand.Runtime, config platform.WebhookConfig) (http.Handler, error) {
	v := verifier{token: sha256.Sum256([]byte(config.Secret))}
	if strings.HasPrefix(config.Secret, "whsec_") {
		var err error
		v.signing, err = standard.NewWebhook(config.Secret)
		if err != nil || config.Secret == "whsec_" {
			return nil, errors.New("GitLab's signing token is not whsec_ and a key in base64: copy all of it")
		}
	}
	return forge.NewReceiver(rt, config, forge.Protocol{Name: "gitlab", Verify: v.verify, Read: read})
}

type verifier struct {
	token   [sha256.Size]byte // hashed, so that comparing does not give its length away
	signing *standard.Webhook
}

func (v verifier) verify(h http.Header, body []byte) error {
	if v.signing != nil && h.Get("Webhook-Signature") != "" {
		if err := v.signing.Verify(body, h); err != nil {
			return fmt.Errorf("webhook-signature was refused (%w): check the signing token and both clocks", err)
		}
		return nil
	}
	if token := sha256.Sum256([]byte(h.Get("X-Gitlab-Token"))); !hmac.Equal(token[:], v.token[:]) {
		return errors.New("X-Gitlab-Token or webhook-signature is missing or wrong: give the webhook the same token as errand")
	}
	return nil
}

func read(h http.Header, body []byte) ([]event.Webhook, error) {
	category := h.Get("X-Gitlab-Event")
	if category == "" {
		return nil, errors.New("the header X-Gitlab-Event is missing")
	}
	if category == "Note Hook" {
		category = forge.Text(body, "/object_attributes/noteable_type") + category //nolint:misspell // as GitLab spells it
	}
	hook, err := forge.NewWebhook("gitlab", category, deliveryID(h, body), body)
	// Releases and milestones have their action at the top.
	hook.Action = cmp.Or(forge.Text(body, "/object_attributes/action"), hook.Action)
	return []event.Webhook{hook}, err
}

func deliveryID(h http.Header, body []byte) string {
	id := cmp.Or(h.Get("Webhook-Id"), h.Get("Idempotency-Key"))
	if chain := h.Get("X-Gitlab-Event-UUID"); id == "" && chain != "" {
		// Old releases have only this id, which events that cause one another share.
		return fmt.Sprintf("%s/%.8x", chain, sha256.Sum256(body))
	}
	return id
}
