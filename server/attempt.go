package server

import (
	"context"
	"net/http"
)

// An Attempt is what a caller is about to do with a session. [Config.Guard] learns
// it from [AttemptOf], and is asked once for each that a request amounts to.
type Attempt string

// The attempts.
const (
	// Read is seeing anything of the session: its title, events or files.
	Read Attempt = "read"
	// Answer is approving or denying a request as it stands.
	Answer Attempt = "answer"
	// Act is setting the agent to work with the owner's claims and credentials: a message,
	// an edit, input, "always", an undo, a recipe, a signal or a resumption.
	Act Attempt = "act"
	// Stop is ending the run, or making an allowed tool ask again.
	Stop Attempt = "stop"
	// Delete is erasing the session.
	Delete Attempt = "delete"
)

type attemptsKey struct{}

// AttemptOf returns what [Config.Guard] is being asked about.
func AttemptOf(ctx context.Context) Attempt { return attemptsIn(ctx)[0] }

// attempting says what sessions are opened for under the context that it returns.
func attempting(ctx context.Context, attempts ...Attempt) context.Context {
	return context.WithValue(ctx, attemptsKey{}, attempts)
}

func attemptsIn(ctx context.Context) []Attempt {
	if attempts, ok := ctx.Value(attemptsKey{}).([]Attempt); ok {
		return attempts
	}
	return []Attempt{Act}
}

// attemptOf says what a route attempts. One that is not listed counts as acting
// unless it only reads, so that a new route is closed to a narrower guard.
func attemptOf(r *http.Request) Attempt {
	switch r.Pattern {
	case "POST /v1/sessions/{id}/answers":
		return Answer
	case "POST /v1/sessions/{id}/stop", "DELETE /v1/sessions/{id}/allowed/{tool}":
		return Stop
	case "DELETE /v1/sessions/{id}":
		return Delete
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return Read
	}
	return Act
}
