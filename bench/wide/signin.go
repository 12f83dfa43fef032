package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/errand/errand/internal/oauthtest"
)

// provider gives people's own tokens, which the API under /own demands.
var provider = oauthtest.New(lasting{})

// lasting keeps a mock until the program ends.
type lasting struct{}

func (lasting) Cleanup(func()) {}

func signedInOnly(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if provider.Holder(r.Header).User == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	})
}

// signedIn runs a program whose every call carries a person's own token.
func signedIn(name, method, call string) feature {
	f := programmed(feature{name: name, unit: "calls", size: 200, sends: method}, repeating(call, ""))
	f.library, f.console = nil, nil // they would add nothing to the rows without a sign-in
	withProgram := f.prepare
	f.prepare = func(j job) error {
		return cmp.Or(withProgram(j), j.configure(`model: offline
recipes: recipes
yes: true
store: %s
api: [{document: api.json, url: "%s/own/api/1", oauth: {flow: password, token-url: "%s/token"}}]`, storeFile, j.mock, provider.URL),
			j.login(""), j.login("operator")) // who own the sessions of the command line, and of the server's token
	}
	return f
}

// login stores an owner's tokens. The password flow needs no browser, and its tokens are used like any others.
func (j job) login(owner string) error {
	cmd := j.process(context.Background(), *binary, "login", "--owner", owner, "--config", "errand.yaml")
	cmd.Stdin = strings.NewReader("ada\n" + oauthtest.Password + "\n")
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, cmd.Stderr)
	}
	return nil
}
