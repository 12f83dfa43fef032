package openapi

import (
	"cmp"
	"strings"

	"github.com/errand/errand/internal/lazy"
)

// Some documents declare a credential twice: as a security scheme, and again as a
// parameter of each operation. A model has no credential to put there.

func isCredentialName(name string) bool {
	return oneOf(strings.TrimPrefix(bareName(name), "x"), "token", "accesstoken", "authtoken", "apitoken", "bearertoken", "oauthtoken",
		"privatetoken", "apikey", "authkey")
}

// tokenRoles tell the caller's own token from one that the operation is about.
var (
	ownToken   = lazy.Regexp(`(?i)^\W*((your|the|an?|user|bot)\s+)*(authentication|auth|authori[sz]ation)\s+(token|key)|^\W*your\s+(\w+\s+){0,2}(token|key)`)
	otherToken = lazy.Regexp(`(?i)\b(pag(e|ing|ination)|cursor|next|continu\w+|reset|invit\w+|confirm\w*|device)\b|\b(token|key) to (be )?(revoke|delete|check|verify|validate|introspect)`)
)

// repeatsCredential reports whether a parameter, or a field of the body, asks for
// the credential that the operator has given in another place.
func (op *operation) repeatsCredential(where place, about node) bool {
	if !isCredentialName(where.name) || where.in == inPath || op.api.doc.strict || !op.api.hasCredential() {
		return false
	}
	sentence, _, _ := strings.Cut(about.text(), ". ")
	switch {
	case op.node.has("security") && op.node.get("security").empty(), otherToken().MatchString(sentence):
		return false
	case ownToken().MatchString(sentence), where.in == inHeader, where.in == inQuery && bareName(where.name) != "token":
		return true
	}
	return op.api.commonTokens()[bareName(where.name)]
}

func (a *API) hasCredential() bool {
	for name := range a.config.Auth {
		if a.HasScheme(name) {
			return true
		}
	}
	return a.config.Credentials != nil || a.config.OAuth != nil || a.config.Header.Get("Authorization") != ""
}

// findCommonTokens returns the names of the credentials that most operations take as a parameter.
func (a *API) findCommonTokens() map[string]bool {
	counts, common := map[string]int{}, map[string]bool{}
	for _, op := range a.operations {
		for _, p := range op.declaredParameters(&inputs{}) {
			if name := bareName(p.name); isCredentialName(name) && p.in != inPath {
				counts[name]++
				common[name] = counts[name] > 1 && 2*counts[name] > len(a.operations)
			}
		}
	}
	return common
}

// repeatedAdvice is for a server that wants the credential in such a parameter after all.
func (in *inputs) repeatedAdvice() string {
	if p := cmp.Or(in.repeated...); p != nil && p.in != inForm {
		return "the parameter " + p.name + " was not sent; if the API needs it, the operator can give it with --api-auth " + p.in + ":" + p.name + "=ENV"
	}
	return ""
}
