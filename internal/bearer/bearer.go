// Package bearer checks the token in a request's Authorization header.
package bearer

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Token returns the request's bearer token, and whether it uses that scheme.
func Token(r *http.Request) (string, bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

// Matches reports whether the request has this token. An empty one matches nothing.
func Matches(r *http.Request, token string) bool {
	given, ok := Token(r)
	// Digests are compared, so that the time taken does not even tell the length.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return ok && token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
