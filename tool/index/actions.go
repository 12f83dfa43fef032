package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/words"
)

// action is what a tool does to its subject. Each is also a term, which every
// verb for that action matches.
type action = termID

// The terms that are no stems.
const (
	reads action = iota + 1
	lists
	searches
	creates
	updates
	deletes
	// personal is matched by "my", and marks an operation on the caller's own things.
	personal
	firstStem
)

func changes(a action) bool { return a >= creates }

// actionOf returns the action of a verb that APIs and their users share, or 0.
func actionOf(word string) action {
	switch word {
	case "get", "show", "view", "see", "read", "fetch", "retrieve", "display", "describe", "inspect", "details", "detail":
		return reads
	case "list", "browse", "enumerate":
		return lists
	case "search", "find", "lookup", "look", "query", "locate":
		return searches
	case "create", "add", "make", "insert", "append", "register", "submit", "post", "write", "put", "send", "invite":
		return creates
	case "update", "change", "edit", "modify", "set", "rename", "patch", "replace", "adjust", "close", "reopen", "move":
		return updates
	case "delete", "remove", "erase", "cancel", "destroy", "drop", "clear", "revoke", "discard":
		return deletes
	}
	return 0
}

func actionOfMethod(method string) action {
	switch method {
	case "GET", "HEAD":
		return reads
	case "QUERY":
		return searches
	case "POST":
		return creates
	case "PUT", "PATCH":
		return updates
	case "DELETE":
		return deletes
	}
	return 0
}

// actionOfTool trusts words before the method, since APIs list by POST and even
// by PATCH.
func actionOfTool(name, summary, lead, method, path string) action {
	const wordsInName = 8
	a := cmp.Or(firstAction(summary, 1), firstAction(name, 1), firstAction(lead, 1), actionOfMethod(method), firstAction(name, wordsInName))
	switch {
	case method == "DELETE":
		return deletes
	case method == "GET" && a == reads && strings.HasSuffix(strings.TrimSuffix(path, ".json"), "s"):
		return lists
	}
	return a
}

// firstAction returns the action of the first verb among so many words of text.
func firstAction(text string, limit int) action {
	for word := range words.Split(text) {
		if a := cmp.Or(actionOf(string(word)), actionOf(strings.TrimSuffix(string(word), "s"))); a != 0 {
			return a
		}
		limit--
		if limit == 0 {
			break
		}
	}
	return 0
}

// saysUpdate reports whether any word of a title is a verb for updating.
func saysUpdate(title string) bool {
	for word := range words.Split(title) {
		if actionOf(string(word)) == updates {
			return true
		}
	}
	return false
}

// actionAt returns the action of the verb that begins a request's words, or 0.
func actionAt(rest []string) action {
	if len(rest) > 1 && (rest[1] == "a" || rest[1] == "an") && (rest[0] == "open" || rest[0] == "file" || rest[0] == "start") {
		return creates
	}
	return actionOf(rest[0])
}

// impliedAction goes by the form of a clause that has no common verb.
func impliedAction(all []string, hasID bool) action {
	for len(all) > 1 && (all[0] == "and" || all[0] == "then" || all[0] == "now" || all[0] == "please") {
		all = all[1:]
	}
	switch first := all[0]; {
	case isQuestion(first):
		return reads
	case len(all) > 1 && !words.IsStop(first) && !isCourtesy(first) && (words.IsStop(all[1]) || isCount(all[1]) || hasID):
		return updates // an order with a verb of the API's own: "star the repository"
	}
	return 0
}

// isPersonal knows the ways in which APIs speak of their caller.
func isPersonal(path []string, summary string) bool {
	summary = strings.ToLower(summary)
	return slices.ContainsFunc(path, func(s string) bool { return s == "me" || s == "@me" || s == "my" || s == "self" }) ||
		strings.Contains(summary, "current user") || strings.Contains(summary, "authenticated user")
}

// isIdentifier reports whether a stem at the end of an argument's name marks it
// as one that another call must supply.
func isIdentifier(stem string) bool {
	switch stem {
	case "id", "uuid", "guid", "uid", "sid", "uri", "urn", "arn", "identifi", "slug", "sha":
		return true
	}
	return false
}
