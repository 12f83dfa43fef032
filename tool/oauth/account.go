package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A record is all that is stored for one person at one service.
type record struct {
	Name string
	// Provider is where the person was last asked to sign in.
	Provider *Provider
	Grant    *grant
	// RenewingUntil is set while one process renews the grant, since a refresh token
	// may work only once.
	RenewingUntil time.Time
	// Attempts are the sign-ins under way.
	Attempts []attempt
	// Waiting has the sessions that asked for one, so that they can go on.
	Waiting []string
}

const (
	// maxAttempts bounds a record, since anybody with a link can add an attempt to it.
	maxAttempts = 10
	// maxWaiting bounds it for a person who never signs in, and whose schedule keeps asking.
	maxWaiting = 10_000
)

func last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// Account is one person's standing with one service. It holds no state itself.
type Account struct {
	keyring *Keyring
	service Service
	key     store.Key
	session string
	// shared is set in a conversation that several people can write to.
	shared bool
}

// Account returns the account of a call's owner. Only the call's Owner and Session are read.
func (k *Keyring) Account(ctx context.Context, service Service, call tool.Call) *Account {
	a := k.accountOf(call.Owner, rootOf(ctx, call), "oauth:"+account.Digest(service.Address)[:20])
	a.service = service
	if service.Config.Flow == Forward {
		a.key.Name = forwardedName
	}
	return a
}

// AccountFor returns the account that a request to sign in is about.
func (k *Keyring) AccountFor(session store.Info, request event.InputRequested) *Account {
	return k.accountOf(session.Owner, session.ID, request.State)
}

func (k *Keyring) accountOf(owner, session, name string) *Account {
	a := &Account{keyring: k, session: session, key: store.Key{Owner: person.Of(owner, session), Name: name}}
	switch {
	case a.key.Owner != "" || owner == "":
	case strings.HasPrefix(owner, "guest:"): // one person, who is known only by the conversation
		a.key.Session, a.key.Owner = session, owner
	default:
		a.key.Owner, a.shared = owner, true
	}
	return a
}

// rootOf returns the session in which a call's person is asked.
func rootOf(ctx context.Context, call tool.Call) string {
	if v := visit.From(ctx); v != nil && v.Session != "" {
		return v.Session
	}
	return call.Session
}

// Service returns the name of what the account is with.
func (a *Account) Service() string { return a.service.Name }

// Holder tells people apart. It is empty for the sessions that have no owner.
func (a *Account) Holder() string { return strings.TrimSpace(a.key.Owner + " " + a.key.Session) }

// Identity says as whom calls are made, for a request for approval.
func (a *Account) Identity() string { return cmp.Or(a.key.Owner, "yourself") }

// InUse reports whether the person's calls need their token, even if it has lapsed.
func (a *Account) InUse(ctx context.Context) (bool, error) {
	if a.service.Provider != nil {
		return true, nil
	}
	r, _, err := read[record](ctx, a.keyring, a.key)
	return r.Provider != nil, err
}

// Token returns the person's access token, renewed if it is about to expire. It
// returns a [tool.SignIn] if they have none, or "" if the service has not asked for one.
func (a *Account) Token(ctx context.Context) (string, error) { return a.token(ctx, "") }

// Held returns the token that the person has, even if it has expired, or "".
func (a *Account) Held(ctx context.Context) (string, error) {
	r, _, err := read[record](ctx, a.keyring, a.key)
	if r.Grant == nil || a.shared {
		return "", err
	}
	return r.Grant.Access, err
}

// Remember keeps what a service has told the person, such as their tools, for
// when their token has lapsed. It goes when their tokens do.
func (a *Account) Remember(ctx context.Context, data []byte) error {
	_, err := update(ctx, a.keyring, a.memoKey(), func(kept *[]byte) error {
		if bytes.Equal(*kept, data) {
			return errUnchanged
		}
		*kept = data
		return nil
	})
	return err
}

// Recall returns what [Account.Remember] was last given, or nil.
func (a *Account) Recall(ctx context.Context) ([]byte, error) {
	data, _, err := read[[]byte](ctx, a.keyring, a.memoKey())
	return data, err
}

func (a *Account) memoKey() store.Key {
	key := a.key
	key.Name = "oauth-memo:" + account.Digest(a.service.Address)[:20]
	return key
}

// Renew is [Account.Token] after the service has refused a token.
func (a *Account) Renew(ctx context.Context, refused string) (string, error) {
	return a.token(ctx, refused)
}

// SignIn does the work of [tool.Tool.SignIn]. It takes in a person's answer to a
// request to sign in, if there is one, and then returns what [Account.Token] would.
func (a *Account) SignIn(ctx context.Context, answer jsontext.Value) error {
	var given struct {
		Code     string `json:"code"`
		Username string `json:"username"`
		Password string `json:"password"`
	}
	_ = json.Unmarshal(answer, &given) // what does not fit is no answer
	var mistake error
	switch {
	case given.Username != "":
		mistake = a.tradePassword(ctx, given.Username, given.Password)
	case given.Code != "":
		mistake = a.confirm(ctx, given.Code)
	}
	_, err := a.Token(ctx)
	if need, ok := errors.AsType[*tool.SignIn](err); ok && mistake != nil {
		need.Message = fmt.Sprintf("That did not work: %v. %s", mistake, need.Message)
	}
	return err
}

// Ask notes that the service needs a token from a provider, or one with more
// scopes, and returns the [tool.SignIn] that says so. Earlier scopes are asked for again.
func (a *Account) Ask(ctx context.Context, p Provider) error {
	if a.shared {
		return fmt.Errorf("%s needs a person's own account, and this conversation is not one person's: ask in a private one", a.service.Name)
	}
	if err := p.Check(); err != nil {
		return fmt.Errorf("nobody can sign in to %s, because %w", a.service.Name, err)
	}
	_, err := update(ctx, a.keyring, a.key, func(r *record) error {
		r.Name, r.Provider = a.service.Name, new(p)
		if r.Grant != nil && r.Grant.Client.TokenURL == p.TokenURL && a.service.Config.Scopes == nil {
			r.Provider.Scopes = union(r.Grant.Scopes, p.Scopes)
		}
		if a.session != "" && !slices.Contains(r.Waiting, a.session) {
			r.Waiting = last(append(r.Waiting, a.session), maxWaiting)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.request(p.Flow)
}

// Has reports whether the person has already been asked for all these scopes.
func (a *Account) Has(ctx context.Context, scopes []string) (bool, error) {
	r, _, err := read[record](ctx, a.keyring, a.key)
	return r.Grant != nil && len(union(r.Grant.Scopes, scopes)) == len(r.Grant.Scopes), err
}

func union(a, b []string) (all []string) {
	for _, s := range slices.Concat(a, b) {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

const (
	codeSchema     = `{"type":"object","properties":{"code":{"type":"string","title":"Code","description":"The code that the last page shows, if it shows one"}}}`
	passwordSchema = `{"type":"object","properties":{"username":{"type":"string","title":"User name"},` +
		`"password":{"type":"string","format":"password","title":"Password"}},"required":["username","password"]}`
)

func (a *Account) request(flow Flow) error {
	need := &tool.SignIn{Service: a.key.Name, Message: "Sign in to " + a.service.Name}
	switch {
	case flow == Forward:
		need.Message = a.service.Name + " is called with your own token, and errand has none that works. Sign in to errand's server again, and go on from there."
	case flow == Password:
		need.Message, need.Schema = need.Message+" with your user name and password.", jsontext.Value(passwordSchema)
	case a.keyring.URL == "":
		need.Message += " to go on. On the command line, errand login does that."
	default:
		ticket, err := a.keyring.writeTicket(a.key, "")
		if err != nil {
			return err
		}
		need.URL, need.Schema = a.keyring.address(startPath)+"?"+url.Values{"ticket": {ticket}}.Encode(), jsontext.Value(codeSchema)
		need.Message += " to go on: " + need.URL + "\nIf the last page shows a code, answer with it."
	}
	return need
}

func (a *Account) tradePassword(ctx context.Context, username, password string) error {
	r, _, err := read[record](ctx, a.keyring, a.key)
	if err != nil || r.Provider == nil || r.Provider.Flow != Password {
		return cmp.Or(err, errors.New("no password was asked for"))
	}
	values := url.Values{"grant_type": {"password"}, "username": {username}, "password": {password}}
	if len(r.Provider.Scopes) > 0 {
		values.Set("scope", strings.Join(r.Provider.Scopes, " "))
	}
	g, err := a.keyring.trade(ctx, r.Provider.client(), r.Provider.Scopes, values)
	if err != nil {
		return err
	}
	_, err = update(ctx, a.keyring, a.key, func(r *record) error {
		if r.Provider == nil { // the person was erased meanwhile
			return errStale
		}
		r.accept(g)
		return nil
	})
	return err
}

// accept ends all sign-ins under way with a grant.
func (r *record) accept(g *grant) {
	r.Grant, r.RenewingUntil, r.Attempts, r.Waiting = g, time.Time{}, nil, nil
}

// Forget erases the person's tokens, and reports whether there were any. It does
// not tell the provider.
func (a *Account) Forget(ctx context.Context) (had bool, err error) {
	token, err := a.Held(ctx)
	return token != "", cmp.Or(err, a.keyring.erase(ctx, a.key), a.keyring.erase(ctx, a.memoKey()))
}

const forwardedName = "oauth:caller"

// Use tells the keyring of a service. Only once one has the flow [Forward] does
// [Keyring.KeepCallerToken] keep anything.
func (k *Keyring) Use(c Config) {
	if c.Flow == Forward {
		k.forwards.Store(true)
	}
}

// KeepCallerToken keeps the token with which an owner has called, for the services
// to which it is forwarded. Package server calls it.
func (k *Keyring) KeepCallerToken(ctx context.Context, owner, token string) error {
	if !k.forwards.Load() || token == "" {
		return nil
	}
	_, err := update(ctx, k, store.Key{Owner: owner, Name: forwardedName}, func(r *record) error {
		if r.Grant != nil && r.Grant.Access == token {
			return errUnchanged
		}
		r.accept(&grant{Access: token})
		return nil
	})
	return err
}
