package oidc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/server"
)

// keysMaxAge is how long a key still counts after the provider has withdrawn it.
const keysMaxAge = 5 * time.Minute

// A keyring holds the provider's signing keys. The library's key set fetches them
// when it meets a new one, but would otherwise trust a withdrawn key for ever.
type keyring struct {
	newSet func() oidc.KeySet

	mu      sync.Mutex
	set     oidc.KeySet
	renewAt time.Time
}

func newKeyring(client *http.Client, address string) *keyring {
	newSet := func() oidc.KeySet {
		return oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), address)
	}
	return &keyring{newSet: newSet, set: newSet(), renewAt: time.Now().Add(keysMaxAge)}
}

// current returns the keys, and tells one caller when it is time to renew them.
func (k *keyring) current() (set oidc.KeySet, renew bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	renew = time.Now().After(k.renewAt)
	if renew {
		k.renewAt = time.Now().Add(keysMaxAge)
	}
	return k.set, renew
}

// verify returns the payload of a token that one of the keys has signed.
func (k *keyring) verify(ctx context.Context, token string) ([]byte, error) {
	set, renew := k.current()
	if renew {
		fresh := k.newSet()
		_, err := fresh.VerifySignature(context.WithoutCancel(ctx), token)
		if !errors.Is(err, server.ErrProviderDown) { // during an outage the known keys serve on
			set = fresh
			k.mu.Lock()
			k.set = fresh
			k.mu.Unlock()
		}
	}
	return set.VerifySignature(ctx, token)
}

// maxDocument is room for hundreds of keys with their certificates.
const maxDocument = 1 << 20

// A pacedTransport fetches the provider's documents. Anybody can cause a fetch with a
// made-up token, so it keeps to a rate. Requests that wait meanwhile share one fetch.
type pacedTransport struct {
	next http.RoundTripper
	pace *rate.Limiter
}

func paced(next http.RoundTripper) pacedTransport {
	return pacedTransport{next, rate.NewLimiter(2, 20)}
}

func (t pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.pace.Wait(r.Context()); err != nil {
		return nil, fmt.Errorf("%w: %w", server.ErrProviderDown, err)
	}
	resp, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", server.ErrProviderDown, err)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		_ = resp.Body.Close() // its status says enough
		return nil, fmt.Errorf("%w: it answered %s", server.ErrProviderDown, resp.Status)
	}
	defer resp.Body.Close()
	body, err := textfile.ReadAll(resp.Body, maxDocument) // the library would read without end
	if err != nil {
		return nil, fmt.Errorf("%w: reading its description or its keys: %w", server.ErrProviderDown, err)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
