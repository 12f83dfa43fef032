package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// Person is somebody at this machine, who can sign in without a server.
type Person interface {
	// Open shows them the provider's page. It need not wait.
	Open(ctx context.Context, url string) error
	// Password asks for their user name and password.
	Password(ctx context.Context, service string) (username, password string, err error)
}

// Login signs a person in, once the account has asked for that. The provider sends
// their browser back to a port on this machine (RFC 8252).
func (a *Account) Login(ctx context.Context, person Person) error {
	r, _, err := read[record](ctx, a.keyring, a.key)
	switch {
	case err != nil || r.Provider == nil:
		return cmp.Or(err, errStale)
	case r.Provider.Flow == Forward:
		return fmt.Errorf("%s is sent the token of a server's caller, so it can be used only through errand serve", r.Name)
	case r.Provider.Flow == Password:
		username, password, err := person.Password(ctx, r.Name)
		if err != nil {
			return err
		}
		return a.tradePassword(ctx, username, password)
	}
	redirect, err := url.Parse(cmp.Or(r.Provider.RedirectURI, "http://127.0.0.1:0"+callbackPath))
	if err != nil || redirect.Scheme != "http" || !isLoopback(redirect) {
		return errors.New("redirect-uri must be an http address on localhost")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(redirect.Hostname(), cmp.Or(redirect.Port(), "80")))
	if err != nil {
		return fmt.Errorf("%w: free the port, or %s another redirect-uri", err, underOAuth)
	}
	if redirect.Port() == "0" {
		redirect.Host = listener.Addr().String()
	}
	return a.loginAt(ctx, listener, redirect.String(), person)
}

func isLoopback(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

func (a *Account) loginAt(ctx context.Context, listener net.Listener, redirect string, person Person) error {
	ctx, cancel := context.WithTimeoutCause(ctx, attemptTime, fmt.Errorf("nobody signed in within %v", attemptTime))
	defer cancel()
	proof, done := rand.Text(), make(chan error, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		o, err := a.keyring.finish(ctx, r.URL.Query(), proof)
		page{Service: o.service, Owner: o.key.Owner, Code: o.code, Error: err}.write(w)
		if errors.Is(err, errStale) || o.code != "" { // it was not this sign-in, which may still come
			return
		}
		_ = http.NewResponseController(w).Flush() // before the server closes
		select {
		case done <- err:
		default:
		}
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // it ends with the sign-in
	defer func() {
		// Browsers keep spare connections open, so there is no waiting for them all.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
		defer cancel()
		_, _ = web.Shutdown(grace), web.Close()
	}()

	provider, err := a.begin(ctx, redirect, proof)
	if err == nil {
		err = person.Open(ctx, provider)
	}
	if err != nil {
		return err
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
