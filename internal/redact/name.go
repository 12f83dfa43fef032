package redact

import (
	"slices"
	"strings"
)

// SoundsSecret reports whether a header or a query parameter with this name may
// hold a credential. It errs towards yes.
func SoundsSecret(name string) bool {
	name = strings.ToLower(name)
	hints := []string{"auth", "key", "token", "secret", "pass", "sig", "cookie", "session", "credential", "jwt", "-code", "access_code"}
	return name == "code" || slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) })
}
