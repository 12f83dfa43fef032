package model

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/event"
)

// ErrNoReply means that a stream ended with neither a reply nor an error.
var ErrNoReply = errors.New("the model's stream ended without a reply")

// Kind classifies a failure by what can be done about it.
type Kind string

// The kinds of failure.
const (
	KindAuth        Kind = "auth"             // the key is missing, wrong or not allowed
	KindNotFound    Kind = "not_found"        // no such model or endpoint
	KindQuota       Kind = "quota"            // money or allowance has run out
	KindInvalid     Kind = "invalid_request"  // sending it again cannot help
	KindOverflow    Kind = "context_overflow" // the request does not fit the context
	KindRateLimit   Kind = "rate_limit"       // too many requests for now
	KindUnavailable Kind = "unavailable"      // overloaded, unreachable, silent or cut off
)

// Error is a failed model call. It never holds a credential.
type Error struct {
	Kind Kind
	// Model is "provider:model".
	Model string
	// Status is the HTTP status, if there was one.
	Status int
	// Message is the provider's own.
	Message string
	// Hint says what to change.
	Hint       string
	RetryAfter time.Duration
	// Usage is what the failed attempts cost, where the provider reported it.
	Usage event.Usage
	// Failed lists those attempts. Usage that it leaves out is Model's.
	Failed []Attempt
}

// Error gives the model, the status, the message and the hint.
func (e *Error) Error() string {
	var b strings.Builder
	if e.Model != "" {
		b.WriteString(e.Model + ": ")
	}
	if e.Status != 0 {
		fmt.Fprintf(&b, "HTTP %d: ", e.Status)
	}
	b.WriteString(e.Message)
	if e.Hint != "" {
		b.WriteString(" (" + e.Hint + ")")
	}
	return b.String()
}

// KindOf returns the kind of the [Error] in err's chain, or "".
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
