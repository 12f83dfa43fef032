package openapi

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/internal/words"
)

// Probes names the tools that suit a check of the address and the credential, best
// first. They are the reads whose words tell of no effect and of no stream or download.
func (a *API) Probes() (names []string) {
	costs := map[*operation]int{}
	var probes []*operation
	for _, op := range a.operations {
		if op.safe() && op.inputs().err == nil && !op.mayAct() {
			costs[op], probes = op.probeCost(), append(probes, op)
		}
	}
	slices.SortStableFunc(probes, func(a, b *operation) int { return costs[a] - costs[b] })
	for _, op := range probes {
		names = append(names, op.name)
	}
	return names
}

// effects are words for what some APIs do on a GET.
var effects = []string{
	"logout", "logoff", "signout", "out", "login", "authorize", "callback", "revoke", "delete", "remove", "reset", "clear", "flush", "purge",
	"create", "add", "new", "generate", "refresh", "sync", "run", "stop", "restart", "reboot", "shutdown", "cancel", "enable", "disable",
	"toggle", "subscribe", "unsubscribe", "uninstall", "export", "download", "backup", "stream", "watch", "consume", "pop", "next",
}

// mayAct reports whether a read may do more than read, or may take long.
func (op *operation) mayAct() bool {
	for word := range words.Split(op.route()) {
		if text := strings.ToLower(string(word)); slices.Contains(effects, text) || slices.Contains(actions, text) {
			return true
		}
	}
	return op.says(effects...) || op.says(editWords...) || op.acts() ||
		slices.ContainsFunc(op.replies(), func(o offer) bool { return isStream(mediaType(o.mediaType)) })
}

// probeCost is low for a read that checks the credential and is sure to be allowed.
func (op *operation) probeCost() int {
	cost := strings.Count(op.pattern(), "/")
	security := cmp.Or(op.node.get("security"), op.api.doc.root.get("security"))
	isOpen := security.empty()
	for alternative := range security.items() {
		isOpen = isOpen || alternative.empty()
	}
	if isOpen {
		cost += 100
	}
	switch last := bareName(path.Base(op.pattern())); {
	case oneOf(last, "me", "user", "whoami", "self", "myself", "account", "profile", "userinfo", "authtest"):
		cost -= 10
	case oneOf(last, "", "health", "healthz", "ping", "version", "status", "info", "metrics", "docs", "openapijson", "swaggerjson"):
		cost += 50 // These answer anybody.
	}
	if strings.Contains(op.pattern(), "admin") || op.node.get("deprecated").isTrue() {
		cost += 20
	}
	return cost
}
