package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/errand/errand/store"
)

// This file has the authorization code flow.
//
// A link can be forwarded, so coming back from the provider does not prove that
// the account is the owner's. The tokens count only once the same browser or
// machine has also been seen as the owner, or the owner gives the code that the
// last page shows.

// attemptTime is how long a person has, from opening the link.
const attemptTime = 15 * time.Minute

var errStale = errors.New("this sign-in is not known, has expired or was used already: ask for it again")

// An attempt is one visit to the provider's page.
type attempt struct {
	ID       string
	Until    time.Time
	Provider Provider
	Client   client
	Redirect string
	// Verifier is PKCE's. The callback takes it, and so counts once.
	Verifier string
	// Proof is held by the browser or the process that began as the owner, if one did.
	Proof string
	// Grant waits for Code, where there was no proof.
	Grant *grant
	Code  string
}

// begin returns the address of the provider's page.
func (a *Account) begin(ctx context.Context, redirect, proof string) (string, error) {
	k := a.keyring
	r, _, err := read[record](ctx, k, a.key)
	if err != nil || r.Provider == nil || cmp.Or(r.Provider.Flow, Code) != Code {
		return "", cmp.Or(err, errStale)
	}
	try := attempt{ID: rand.Text(), Until: time.Now().Add(attemptTime), Provider: *r.Provider, Redirect: redirect, Verifier: oauth2.GenerateVerifier(), Proof: proof}
	try.Client, err = k.clientFor(ctx, try.Provider, redirect)
	if err != nil {
		return "", err
	}
	_, err = update(ctx, k, a.key, func(r *record) error {
		if r.Provider == nil {
			return errStale
		}
		r.Attempts = slices.DeleteFunc(r.Attempts, func(old attempt) bool { return time.Now().After(old.Until) })
		r.Attempts = last(append(r.Attempts, try), maxAttempts)
		return nil
	})
	if err != nil {
		return "", err
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(try.Verifier)}
	if try.Client.Resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", try.Client.Resource))
	}
	page := oauth2.Config{ClientID: try.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: try.Provider.AuthorizationURL}, RedirectURL: redirect, Scopes: try.Provider.Scopes}
	state, err := k.writeTicket(a.key, try.ID)
	return page.AuthCodeURL(state, options...), err
}

// find returns an attempt that has not expired, or nil.
func (r *record) find(is func(attempt) bool) *attempt {
	i := slices.IndexFunc(r.Attempts, func(try attempt) bool { return time.Now().Before(try.Until) && is(try) })
	if i < 0 {
		return nil
	}
	return &r.Attempts[i]
}

func same(secret, given string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(secret), []byte(given)) == 1
}

// An outcome is what a callback has led to.
type outcome struct {
	key     store.Key
	service string
	// code is what the owner must still give. Without it they are signed in, and
	// the waiting sessions can go on.
	code    string
	waiting []string
}

// finish takes the query with which a provider has sent a person back.
func (k *Keyring) finish(ctx context.Context, query url.Values, proof string) (outcome, error) {
	key, id, err := k.readTicket(query.Get("state"))
	if err != nil {
		return outcome{}, err
	}
	named := func(try attempt) bool { return try.ID == id }
	var try attempt
	_, err = update(ctx, k, key, func(r *record) error {
		found := r.find(named)
		if found == nil || found.Verifier == "" {
			return errStale
		}
		try, found.Verifier = *found, ""
		return nil
	})
	if err != nil {
		return outcome{}, err
	}
	g, err := k.redeem(ctx, try, query)
	if err != nil {
		return outcome{}, err
	}
	var o outcome
	_, err = update(ctx, k, key, func(r *record) error {
		o = outcome{key: key, service: r.Name}
		switch found := r.find(named); {
		case found == nil:
			return errStale
		case same(found.Proof, proof):
			o.waiting = r.Waiting
			r.accept(g)
		default:
			o.code = rand.Text()[:10]
			found.Grant, found.Code = g, o.code
		}
		return nil
	})
	return o, err
}

// redeem checks a callback, and trades its code for tokens.
func (k *Keyring) redeem(ctx context.Context, try attempt, query url.Values) (*grant, error) {
	p, issuer := try.Provider, query.Get("iss")
	switch {
	case p.Issuer != "" && issuer != p.Issuer && (issuer != "" || p.NamesIssuer):
		return nil, fmt.Errorf("the reply does not come from %s, where the sign-in began", p.Issuer)
	case query.Get("code") == "":
		return nil, fmt.Errorf("%w (%.300s)", errRefused, strings.TrimSpace(cmp.Or(query.Get("error"), "no code")+" "+query.Get("error_description")))
	}
	return k.trade(ctx, try.Client, p.Scopes, url.Values{
		"grant_type": {"authorization_code"}, "code": {query.Get("code")}, "code_verifier": {try.Verifier}, "redirect_uri": {try.Redirect},
	})
}

// confirm takes the code that the last page showed, however it was typed.
func (a *Account) confirm(ctx context.Context, code string) error {
	code = strings.ToUpper(strings.NewReplacer(" ", "", "-", "", "0", "O", "1", "I").Replace(strings.TrimSpace(code)))
	_, err := update(ctx, a.keyring, a.key, func(r *record) error {
		found := r.find(func(try attempt) bool { return same(try.Code, code) })
		if found == nil {
			return errors.New("the code is wrong or has expired")
		}
		r.accept(found.Grant)
		return nil
	})
	return err
}
