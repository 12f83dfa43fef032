// Package account tells whose a credential is, so that an approval outlives the
// renewal of a token but never passes to another account.
package account

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
)

// Account is what a credential says of its holder. No field holds the secret.
type Account struct {
	// Name is for a person to read. It is empty if the credential gives none.
	Name string
	// Key differs between any two accounts. If the credential names nobody, it also
	// changes at a renewal.
	Key string
}

// Of reads a key, a token or the value of a header, with or without a word such
// as "Bearer" before it.
func Of(credential string) Account {
	credential = strings.TrimSpace(credential)
	word, rest, _ := strings.Cut(credential, " ")
	if pair, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(word, "Basic") {
		user, password, _ := strings.Cut(string(pair), ":")
		return OfUser(user, password)
	}
	if a, ok := ofJWT(cmp.Or(rest, word)); ok {
		return a
	}
	return Account{Key: Digest(credential)}
}

// OfHeader reads a header that says for whom a call is made. Unless it sounds like
// a credential, it is shown as it is.
func OfHeader(name, value string) Account {
	if redact.SoundsSecret(name) {
		return Of(value)
	}
	return Account{Name: name + ": " + value, Key: Digest(name, value)}
}

// OfUser reads a user name and its password. Many APIs put a key in one of the
// two and a constant in the other, as in "api:KEY" and "KEY:x".
func OfUser(user, password string) Account {
	constantUser := slices.Contains([]string{"", "x", "api"}, strings.ToLower(user)) || redact.SoundsSecret(user)
	if constantUser {
		a := Of(password)
		a.Key = Digest(user, a.Key)
		return a
	}
	mayBeKey := len(password) < 2 || len(user) >= 16 && !strings.Contains(user, "@")
	if mayBeKey {
		return Account{Key: Digest(user, password)}
	}
	return Account{Name: user, Key: Digest("user", user)}
}

// renewed matches the claims that describe one token rather than its holder. Any
// other claim may name a tenant, so a change in it counts as another account.
var renewed = lazy.Regexp(`(?i)^(exp|iat|nbf|jti|nonce|sid|uti|rh|aio|amr|acr|cnf|ipaddr|expires|expiry|timestamp|token_?id|session_?(id|state))$|_(at|time|hash|jti|exp|iat)$|^(issued|expires|created)at$`)

// ofJWT does not check the signature. That is for the API, which refuses a forged token.
func ofJWT(token string) (Account, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Account{}, false
	}
	var claims map[string]jsontext.Value
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return Account{}, false
	}
	text := func(name string) string { return jsonptr.Text(claims[name]) }
	var stable []string
	namesHolder := false
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		// What a token may do can change at a renewal, and says nothing of whose it is.
		if renewed().MatchString(name) || name == "scope" || name == "scp" {
			continue
		}
		stable = append(stable, name, text(name))
		namesHolder = namesHolder || name != "iss" && name != "aud"
	}
	name := cmp.Or(text("email"), text("preferred_username"), text("sub"), text("client_id"))
	return Account{Name: name, Key: Digest(stable...)}, namesHolder
}

// Digest hashes a list of texts, the same way in every process.
func Digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
