package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

var jwt = lazy.Regexp(`eyJ[\w-]*\.[\w-]+\.[\w-]*`)

// targetOf says where a resolved endpoint's calls go. Any setting may choose the
// system behind a server, so the fingerprint covers them all. A token counts by
// its holder, so that an approval outlives its renewal.
func targetOf(name string, e Endpoint, secrets redact.Secrets) tool.Target {
	t := tool.Target{}
	keyOf := func(credential string) string {
		holder := account.Of(credential)
		t.Identity = cmp.Or(t.Identity, secrets.String(holder.Name))
		return holder.Key
	}
	lasting := func(setting string) string { return jwt().ReplaceAllStringFunc(setting, keyOf) }

	parts := []string{e.Command, e.Dir, lasting(e.URL)}
	for _, arg := range e.Args {
		parts = append(parts, "arg "+lasting(arg))
	}
	for _, key := range slices.Sorted(maps.Keys(e.Env)) {
		parts = append(parts, fmt.Sprintf("env %s=%s", key, lasting(e.Env[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(e.Headers)) {
		parts = append(parts, fmt.Sprintf("header %s=%s", key, keyOf(lasting(e.Headers[key]))))
	}
	t.Name, t.Fingerprint = name, account.Digest(parts...)

	var words []string
	for _, word := range slices.Concat([]string{cmp.Or(e.Command, e.URL)}, e.Args) {
		if strings.Contains(word, "://") {
			word = redact.URL(secrets.String(word))
		}
		words = append(words, secrets.String(jwt().ReplaceAllLiteralString(word, redact.Mask)))
	}
	t.Address = strings.Join(words, " ")
	return t
}
