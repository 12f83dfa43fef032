package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/errand/errand/internal/retryafter"
)

// Webhook posts notices as https://www.standardwebhooks.com describes.
type Webhook struct {
	URL string
	// Secret is "whsec_" and the base64 of at least 24 random bytes. While one is being
	// replaced, give both with a space between them: each signs.
	Secret string
	// Console is the address at which people reach errand's server. Without it a
	// notice has no link.
	Console string
	// Content adds the whole event. Otherwise a notice has only its name and ids.
	Content bool
	// Transport defaults to [http.DefaultTransport].
	Transport http.RoundTripper
}

const minSecret = 24

// CheckURL reports why an address is no HTTP URL. It does not quote it, since it may hold a secret.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("must be a URL that begins with https:// or http://")
	}
	return nil
}

// Receiver returns the function for [Subscriber.Receive]. Any status but 2xx is a
// failure, a redirect too. A 410 is [ErrGone], and Retry-After is [Later].
func (h Webhook) Receiver() (func(context.Context, Notice) error, error) {
	if err := CheckURL(h.URL); err != nil {
		return nil, fmt.Errorf("the receiver's address %w", err)
	}
	if err := CheckURL(h.Console); err != nil && h.Console != "" {
		return nil, fmt.Errorf("the console's address %w", err)
	}
	signers, err := signersOf(h.Secret)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: h.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, n Notice) error {
		req, err := h.request(ctx, n, signers)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if failure, ok := errors.AsType[*url.Error](err); ok { // which quotes the URL
			return Later(fmt.Errorf("the receiver did not answer: %w", failure.Err), firstRetry)
		}
		defer resp.Body.Close()
		_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection can be used again
		return verdict(resp)
	}, nil
}

func signersOf(secrets string) (signers []*standard.Webhook, err error) {
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecret {
			return nil, errSecret
		}
		signer, _ := standard.NewWebhookRaw(key) // it never fails
		signers = append(signers, signer)
	}
	if signers == nil {
		return nil, errSecret
	}
	return signers, nil
}

var errSecret = fmt.Errorf(`the secret must be the base64 of at least %d random bytes: make one with echo "whsec_$(openssl rand -base64 32)"`, minSecret)

func (h Webhook) request(ctx context.Context, n Notice, signers []*standard.Webhook) (*http.Request, error) {
	body, err := h.body(n)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signatures := make([]string, len(signers))
	for i, signer := range signers {
		signatures[i], _ = signer.Sign(n.ID, now, body) // it never fails
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "errand")
	req.Header.Set(standard.HeaderWebhookID, n.ID)
	req.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standard.HeaderWebhookSignature, strings.Join(signatures, " "))
	return req, nil
}

// verdict keeps none of the receiver's own words, which may repeat the notice.
func verdict(resp *http.Response) error {
	status := resp.StatusCode
	if status/100 == 2 {
		return nil
	}
	err := fmt.Errorf("the receiver answered %d %s", status, cmp.Or(http.StatusText(status), "(unknown)"))
	wait, named := retryafter.In(resp.Header)
	switch {
	case status == http.StatusGone:
		return fmt.Errorf("%w: %w", err, ErrGone)
	case status/100 == 3:
		return fmt.Errorf("%w, and redirects are not followed: give the final URL", err)
	case named:
		return Later(err, wait)
	case status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return Later(err, firstRetry)
	default:
		return err
	}
}
