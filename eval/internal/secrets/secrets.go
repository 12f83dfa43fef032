// Package secrets finds the values that recordings and reports must not show.
package secrets

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// The patterns for names are held against a field's name in lower case, without punctuation.
var (
	passwordName = lazy.Regexp(`(password|passwd|passphrase|passcode|secret)$`)
	tokenName    = lazy.Regexp(`((api|access|private|secret)keys?|authorization|cookies?|credentials?|jwt|tokens?)$`)
	// pageToken leaves out the tokens that only say where a list goes on.
	pageToken   = lazy.Regexp(`(page|next|continuation|sync|cursor)token$`)
	secretInURL = lazy.Regexp(`(?i)://[^/\s:@"]+:([^/\s@"]+)@|[?&][\w-]*(?:key|token|secret|password|signature|sig)=([^&\s"#]+)`)
)

// shortestToken is longer than words such as "Bearer" and "none", which also
// stand under the names of tokens.
const shortestToken = 8

// In returns the strings in value that are named like secrets or lie
// within an object that is, and the credentials in its addresses.
func In(value jsontext.Value) []string { return appendSecrets(nil, value, 0) }

// appendSecrets takes every string of at least so many bytes, or with zero none.
func appendSecrets(secrets []string, value jsontext.Value, shortest int) []string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		if shortest > 0 && len(text) >= shortest && !strings.HasPrefix(string(text), "secret:") { // a reference is no secret
			return append(secrets, string(text))
		}
		for _, found := range secretInURL().FindAllSubmatch(text, -1) {
			if secret := string(found[1]) + string(found[2]); len(secret) >= shortestToken {
				secrets = append(secrets, secret)
			}
		}
		value = text // tools often answer with JSON inside a string
	}
	for key, child := range jsonptr.Children(value) {
		within := shortest
		key = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "_", ""), "-", "")
		switch {
		case passwordName().MatchString(key):
			within = 1
		case tokenName().MatchString(key) && !pageToken().MatchString(key):
			within = shortestToken
		}
		secrets = appendSecrets(secrets, child, within)
	}
	return secrets
}
