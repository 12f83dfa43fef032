package openapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// This file carries a session's cookies, and the token that a login operation
// returns, on to its later calls. The model sees neither.

// As many cookies, and as large, as a browser must keep (RFC 6265).
const (
	maxCookies    = 50
	maxCookieSize = 4096
)

// carried is what one exchange takes from its session, and brings back. It is an
// [http.CookieJar] for the API's own origin.
type carried struct {
	x      *exchange
	pocket *oauth.Pocket
	origin *url.URL
	held   oauth.Contents
	// bare says that the call has no other credential, so a login's token serves.
	bare     bool
	received []*http.Cookie
}

// carry adds the session's token to the credentials. It returns nil if nothing is carried.
func (x *exchange) carry(ctx context.Context, call tool.Call) (*carried, error) {
	a := x.op.api
	if a.config.Keyring == nil || call.Session == "" {
		return nil, nil
	}
	server, err := x.op.server(a.auth.placeholders())
	if err != nil {
		return nil, err
	}
	c := &carried{x: x, origin: server, pocket: a.config.Keyring.Pocket(ctx, serviceAddress(server), call)}
	c.bare = len(x.credentials.values) == 0 && !a.auth.lends() && (a.people == nil || !a.people.required)
	c.held, err = c.pocket.Read(ctx)
	if as := x.credentials.holders(); c.held.As != as { // one account's cookies must not speak for another
		c.held = oauth.Contents{As: as}
	}
	x.credentials.mask(c.held.Token)
	c.hide(parseCookies(c.held.Cookies))
	if c.bare && c.held.Token != "" && !x.op.public() && !x.op.logsIn() {
		s := a.auth.loginScheme()
		x.credentials.values[s.folded()], x.credentials.fromLogin = s.present(c.held.Token), true
	}
	return c, err
}

// holders is the same for as long as the credentials are the same accounts'.
func (c *credentials) holders() string {
	var keys []string
	for value := range maps.Values(c.values) {
		keys = append(keys, account.Of(value).Key)
	}
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

// serviceAddress is a server's address without what may be secret.
func serviceAddress(server *url.URL) string {
	return strings.TrimRight(server.Scheme+"://"+strings.ToLower(server.Host)+server.Path, "/")
}

func parseCookies(lines []string) (cookies []*http.Cookie) {
	for _, line := range lines {
		if cookie, err := http.ParseSetCookie(line); err == nil {
			cookies = append(cookies, cookie)
		}
	}
	return cookies
}

// hide spares a setting such as a language, whose value may well be in a result.
func (c *carried) hide(cookies []*http.Cookie) {
	for _, cookie := range cookies {
		if len(cookie.Value) >= 16 || len(cookie.Value) >= 8 && (cookie.HttpOnly || redact.SoundsSecret(cookie.Name)) {
			c.x.credentials.mask(cookie.Value)
		}
	}
}

// Cookies leaves out those that the request has from a credential or a parameter.
func (c *carried) Cookies(u *url.URL) []*http.Cookie {
	if !redact.SameOrigin(u, c.origin) {
		return nil
	}
	jar, _ := cookiejar.New(nil) // it never fails
	jar.SetCookies(u, slices.Concat(parseCookies(c.held.Cookies), c.received))
	return slices.DeleteFunc(jar.Cookies(u), func(cookie *http.Cookie) bool {
		_, given := c.x.credentials.values[place{inCookie, cookie.Name}]
		return given
	})
}

// SetCookies spells out each cookie's path and end, since it is read back later.
func (c *carried) SetCookies(u *url.URL, cookies []*http.Cookie) {
	if !redact.SameOrigin(u, c.origin) {
		return
	}
	c.hide(cookies)
	for _, cookie := range cookies {
		if cookie.MaxAge > 0 {
			cookie.Expires, cookie.MaxAge = time.Now().Add(time.Duration(min(cookie.MaxAge, 1<<30))*time.Second), 0
		}
		cookie.Domain = ""
		if !strings.HasPrefix(cookie.Path, "/") {
			cookie.Path = path.Dir(cmp.Or(u.Path, "/"))
		}
		if len(cookie.Name)+len(cookie.Value) <= maxCookieSize {
			c.received = append(c.received, cookie)
		}
	}
}

// attach has a request send the cookies. It also repeats a CSRF cookie in the
// header that Django, or Laravel and Spring, look for.
func (c *carried) attach(client *http.Client, req *http.Request) {
	if c == nil || client.Jar != nil {
		return
	}
	client.Jar = c
	for _, cookie := range c.Cookies(req.URL) {
		header := map[string]string{"csrftoken": "X-CSRFToken", "XSRF-TOKEN": "X-XSRF-TOKEN"}[cookie.Name]
		if value, err := url.PathUnescape(cookie.Value); header != "" && err == nil {
			req.Header.Set(header, value)
		}
	}
}

// keep stores what the reply has brought, and takes a login's tokens out of the result.
func (c *carried) keep(ctx context.Context, result *tool.Result) {
	if c == nil {
		return
	}
	var token string
	if c.bare && !result.Failed && c.x.op.logsIn() {
		var all []string
		token, all = findTokens(result.Value, 2)
		result.Value = redact.New(all...).JSON(result.Value)
	}
	logsOut := !result.Failed && c.held.Token != "" && c.x.op.logsOut()
	if token == "" && !logsOut && len(c.received) == 0 {
		return
	}
	err := c.pocket.Change(context.WithoutCancel(ctx), func(held *oauth.Contents) {
		if held.As != c.held.As {
			*held = oauth.Contents{As: c.held.As}
		}
		if token != "" || logsOut {
			held.Token = token
		}
		held.Cookies = withCookies(held.Cookies, c.received)
	})
	switch {
	case err != nil:
		result.Note = joinSome("; ", result.Note, "its cookies or token could not be kept: "+err.Error())
	case token != "":
		result.Note = joinSome("; ", result.Note, "the token is kept, and goes with later calls by itself")
	}
}

func withCookies(lines []string, received []*http.Cookie) (kept []string) {
	cookies := parseCookies(lines)
	for _, cookie := range received {
		cookies = append(slices.DeleteFunc(cookies, func(old *http.Cookie) bool { return old.Name == cookie.Name && old.Path == cookie.Path }), cookie)
	}
	for _, cookie := range cookies {
		if cookie.MaxAge >= 0 && (cookie.Expires.IsZero() || time.Now().Before(cookie.Expires)) {
			kept = append(kept, cookie.String())
		}
	}
	return kept[max(0, len(kept)-maxCookies):]
}

// letters is a name without what people vary in writing it.
func letters(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
}

func (op *operation) namedAnyOf(words ...string) bool {
	name := letters(op.path + "/" + op.node.get("operationId").text())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// logsIn errs towards yes, since the reply must also hold a token. A path that
// ends in "tokens" makes keys for the person to take away, and is no login.
func (op *operation) logsIn() bool {
	end := letters(path.Base(op.path))
	return !op.logsOut() && (op.namedAnyOf("login", "signin", "logon", "authenticat") ||
		op.method == http.MethodPost && (strings.HasSuffix(end, "token") || strings.Contains(end, "auth") || strings.HasPrefix(end, "session") || strings.Contains(op.path, "jwt")))
}

func (op *operation) logsOut() bool { return op.namedAnyOf("logout", "signout", "logoff") }

// findTokens returns a reply's access token, and it again with the others beside it.
func findTokens(v jsontext.Value, depth int) (access string, all []string) {
	if text := jsonptr.Text(v); depth == 2 && v.Kind() == '"' && strings.HasPrefix(text, "eyJ") { // the reply is a bare JWT
		return text, []string{text}
	}
	accessNames := []string{"accesstoken", "token", "jwt", "authtoken", "bearertoken", "sessiontoken", "accessjwt", "access", "idtoken", "key"}
	best, deeper := len(accessNames), ""
	for name, member := range jsonptr.Children(v) {
		name, text := letters(name), jsonptr.Text(member)
		rank := slices.Index(accessNames, name)
		switch {
		case member.Kind() == '{' && depth > 0:
			inner, more := findTokens(member, depth-1)
			deeper, all = cmp.Or(deeper, inner), append(all, more...)
		case member.Kind() != '"' || len(text) < 8:
		case rank >= 0 || strings.HasPrefix(name, "refresh"):
			all = append(all, text)
			if rank >= 0 && rank < best {
				best, access = rank, text
			}
		}
	}
	return cmp.Or(access, deeper), all
}

// loginScheme is the way in which the document most likely takes a login's token.
func (a *authorizer) loginScheme() scheme {
	bearer, _ := generalScheme("bearer")
	key := slices.IndexFunc(a.declared, func(s scheme) bool { return s.word == "" && s.in != inCookie })
	if key < 0 || slices.ContainsFunc(a.declared, func(s scheme) bool { return s.word == bearer.word }) {
		return bearer
	}
	s := a.declared[key]
	if s.folded() == authorization.folded() { // only its description has the word
		s.word = bearer.word
		if !strings.Contains(s.description, "Bearer") && (strings.Contains(s.description, "Token ") || strings.Contains(s.description, `"Token"`)) {
			s.word = "Token"
		}
	}
	return s
}
