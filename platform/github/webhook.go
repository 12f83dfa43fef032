// Package github receives GitHub's webhooks, and has tools that act on issues
// and pull requests. Package payload, below it, gives payloads their Go types.
package github

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/internal/forge"
)

// Webhooks returns the handler for a webhook's URL. An event's category is the
// X-GitHub-Event header, and its action that of the payload. It answers 202 once
// the delivery is stored, and a redelivery counts once.
func Webhooks(rt *errand.Runtime, config platform.WebhookConfig) (http.Handler, error) {
	return forge.NewReceiver(rt, config, forge.Protocol{
		Name:   "github",
		Verify: func(h http.Header, body []byte) error { return verify(config.Secret, h, body) },
		Read:   read,
	})
}

func verify(secret string, h http.Header, body []byte) error {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	digits, ok := strings.CutPrefix(h.Get("X-Hub-Signature-256"), "sha256=")
	if signature, err := hex.DecodeString(digits); !ok || err != nil || !hmac.Equal(signature, mac.Sum(nil)) {
		return errors.New("X-Hub-Signature-256 is missing or wrong: give the webhook the same secret as errand")
	}
	return nil
}

func read(h http.Header, body []byte) ([]event.Webhook, error) {
	category := h.Get("X-GitHub-Event")
	if category == "" {
		return nil, errors.New("the header X-GitHub-Event is missing")
	}
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return nil, fmt.Errorf("read the form: %w", err)
		}
		body = []byte(form.Get("payload"))
	}
	hook, err := forge.NewWebhook("github", category, h.Get("X-GitHub-Delivery"), body)
	if pages := eachPage(hook); len(pages) > 0 {
		return pages, nil
	}
	return []event.Webhook{hook}, err
}

// eachPage divides a wiki's delivery, in which each page has an action of its own.
func eachPage(hook event.Webhook) (hooks []event.Webhook) {
	if hook.Category != "gollum" {
		return nil
	}
	pages, _ := jsonptr.Get(hook.Payload, "/pages")
	rest := jsonptr.Delete(hook.Payload, "/pages")
	for i, page := range jsonptr.Children(pages) {
		one := hook
		one.Action = forge.Text(page, "/action")
		one.Payload, _ = jsonptr.Set(rest, "/pages", slices.Concat([]byte("["), page, []byte("]"))) // rest is an object
		if one.Delivery != "" {
			one.Delivery += "/" + i
		}
		hooks = append(hooks, one)
	}
	return hooks
}
