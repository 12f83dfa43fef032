package openapi

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/redact"
)

// scheme is a way to present a secret.
type scheme struct {
	id string // its name in the document, or in Config.Auth
	place
	// word goes before the secret in an Authorization header, as "Bearer" does.
	word  string
	oauth bool
	// flow is the OAuth2 flow, if any, that trades "name:secret" for a token at tokenURL.
	flow, tokenURL string
	declared       bool
	description    string
	// personal has the flows by which a person signs in.
	personal []personalFlow
	// unsupported names a kind that takes more than a secret.
	unsupported string
}

// The flows, by their names in OpenAPI 3.
const (
	clientFlow   = "clientCredentials"
	passwordFlow = "password"
)

var authorization = place{inHeader, "Authorization"}

// authorizer knows a document's security schemes and the operator's secrets.
type authorizer struct {
	config   Config
	declared []scheme
	filled   map[place]bool // what credentials and Config.Header fill
	tokens   tokenCache
	masks
}

// masks holds what must not be shown. secrets apply everywhere. suspects add what
// may or may not be secret, and spare good results, where they could garble data.
type masks struct{ secrets, suspects redact.Secrets }

func (m *masks) suspect(values ...string) { m.suspects = m.suspects.With(values...) }

func (m *masks) mask(values ...string) {
	m.secrets = m.secrets.With(values...)
	m.suspect(values...)
}

func newAuthorizer(d *document, config Config) (*authorizer, error) {
	a := &authorizer{config: config, filled: map[place]bool{}}
	schemes := cmp.Or(d.deref(d.root.get("components")).get("securitySchemes"), d.root.get("securityDefinitions"))
	for name, n := range d.deref(schemes).members() {
		s := readScheme(name, d.deref(n))
		a.declared, a.filled[s.folded()] = append(a.declared, s), true
	}
	for _, name := range slices.Sorted(maps.Keys(config.Auth)) {
		s, err := a.scheme(name)
		if err != nil && !config.SharedAuth {
			return nil, err
		}
		a.filled[s.folded()] = true
		a.mask(s.spellings(config.Auth[name])...)
	}
	for name, values := range config.Header {
		if isIdempotencyKey(name) {
			return nil, fmt.Errorf("the header %s cannot be fixed: the API would take every call for a repeat of the first", name)
		}
		a.filled[place{inHeader, name}.folded()] = true
		if err := claims.Check(strings.Join(values, " ")); err != nil {
			return nil, fmt.Errorf("the header %s: %w", name, err)
		}
		a.guess(name, values...)
	}
	for name, value := range config.ServerVariables {
		a.guess(name, value)
	}
	if u, err := parseServer(config.BaseURL); err == nil {
		a.readBaseURL(u)
	}
	if u, err := url.Parse(config.TokenURL); err == nil {
		a.maskUser(u.User)
	}
	return a, checkHeader(config.Header)
}

// guess masks settings whose name sounds secret. A short value may as well be a
// word, as in "X-Partition-Key: prod", so it is only a suspect.
func (a *authorizer) guess(name string, values ...string) {
	for _, value := range values {
		switch {
		case !redact.SoundsSecret(name):
		case len(value) < 8:
			a.suspect(value)
		default:
			a.mask(scheme{}.spellings(value)...)
		}
	}
}

func (a *authorizer) maskUser(user *url.Userinfo) {
	if password, _ := user.Password(); user != nil {
		a.mask(user.Username()+":"+password, cmp.Or(password, user.Username()))
	}
}

// readBaseURL finds the secrets that an operator may have put in the address.
func (a *authorizer) readBaseURL(u *url.URL) {
	a.maskUser(u.User)
	for name, values := range u.Query() {
		a.filled[place{inQuery, name}] = true
		if redact.SoundsSecret(name) {
			a.mask(values...)
		}
	}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if _, token, ok := strings.Cut(segment, ":"); ok {
			a.mask(segment)
			a.suspect(token)
		} else if len(segment) >= 20 && strings.ContainsAny(segment, "0123456789") {
			a.suspect(segment)
		}
	}
}

func readScheme(name string, n node) scheme {
	s := scheme{id: name, place: authorization, word: "Bearer", declared: true, description: n.get("description").text()}
	kind := strings.ToLower(n.get("type").text())
	if kind == "http" {
		kind = strings.ToLower(cmp.Or(n.get("scheme").text(), "bearer"))
	}
	switch kind {
	case "apikey":
		s.place, s.word = place{strings.ToLower(cmp.Or(n.get("in").text(), inHeader)), cmp.Or(n.get("name").text(), s.name)}, ""
	case "basic":
		s.word = "Basic"
	case "oauth2", "openidconnect":
		s.oauth, s.personal = true, readPersonalFlows(n)
		s.flow, s.tokenURL = readFlow(n)
	case "mutualtls", "digest", "negotiate", "ntlm":
		s.unsupported = kind
	default:
		if word := n.get("scheme").text(); kind != "bearer" && word != "" {
			s.word = word
		}
	}
	return s
}

// readFlow prefers client credentials where a scheme has both flows.
func readFlow(n node) (flow, tokenURL string) {
	for _, name := range []string{clientFlow, passwordFlow} {
		if flows := n.get("flows"); flows.has(name) {
			return name, flows.get(name).get("tokenUrl").text()
		}
	}
	swaggerFlows := map[string]string{"application": clientFlow, "password": passwordFlow}
	return swaggerFlows[n.get("flow").text()], n.get("tokenUrl").text()
}

// scheme finds what a key of Config.Auth means.
func (a *authorizer) scheme(name string) (scheme, error) {
	i := slices.IndexFunc(a.declared, func(s scheme) bool { return s.id == name })
	if i < 0 {
		i = slices.IndexFunc(a.declared, func(s scheme) bool { return strings.EqualFold(s.id, name) })
	}
	switch general, ok := generalScheme(name); {
	case i >= 0 && a.declared[i].unsupported != "":
		return scheme{}, fmt.Errorf("the scheme %q is %s, which needs an HTTP client of your own (Config.Client)", name, a.declared[i].unsupported)
	case i >= 0:
		return a.declared[i], nil
	case ok:
		return general, nil
	}
	return scheme{}, fmt.Errorf("there is no security scheme %q: %s", name, a.choices())
}

// generalScheme reads the names that work with any document.
func generalScheme(name string) (scheme, bool) {
	switch strings.ToLower(name) {
	case "bearer":
		return scheme{id: name, place: authorization, word: "Bearer"}, true
	case "basic":
		return scheme{id: name, place: authorization, word: "Basic"}, true
	}
	in, field, _ := strings.Cut(name, ":")
	return scheme{id: name, place: place{in, field}}, field != "" && slices.Contains([]string{inHeader, inQuery, inCookie, inPath}, in)
}

func (a *authorizer) choices() string {
	const general = "bearer, basic, header:NAME, query:NAME, cookie:NAME or path:NAME"
	if len(a.declared) == 0 {
		return "the document declares none, so use " + general
	}
	var names []string
	for _, s := range a.declared {
		names = append(names, s.id)
	}
	return "the document declares " + strings.Join(names, ", ") + "; any document takes " + general
}

func (a *authorizer) fills(p place) bool { return a.filled[p.folded()] }

// placeholders stands in for the secrets that go in a path.
func (a *authorizer) placeholders() map[place]string {
	values := map[place]string{}
	for p := range a.filled {
		if p.in == inPath {
			values[p] = redact.Mask
		}
	}
	return values
}

// spellings returns a secret and the part of it that is secret by itself.
func (s scheme) spellings(secret string) []string {
	secret = strings.TrimSpace(secret)
	_, core, _ := strings.Cut(secret, " ") // as in "token abc"
	if s.word == "Basic" || s.oauth {
		user, password, _ := strings.Cut(secret, ":")
		if len(password) == 1 { // as in "KEY:x"
			password = user
		}
		core = cmp.Or(password, core, user)
	}
	return []string{secret, core}
}

// present returns the value that goes in the scheme's place.
func (s scheme) present(secret string) string {
	switch {
	case s.word == "" || strings.HasPrefix(strings.ToLower(secret), strings.ToLower(s.word)+" ") && !strings.Contains(secret, ":"):
		return secret
	case s.word != "Basic":
		return s.word + " " + secret
	case !strings.Contains(secret, ":"): // a key as the user name
		secret += ":"
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(secret))
}
