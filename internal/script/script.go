// Package script is the contract between the core and a tool that makes calls of
// its own, as a program does.
//
// A script only computes. It says which calls it wants, and is told their
// results. The core does the rest: validation, approval, sending and the log.
// Given the same setup and replies, a script must want the same calls, because
// the core starts it afresh and feeds it the logged results whenever it has had to
// wait, and once more after each rehearsal.
package script

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// Starter begins a script for a call.
type Starter func(ctx context.Context, setup Setup) (Script, error)

// Setup is all that a script may depend on, besides its replies.
type Setup struct {
	// Arguments are those of the script's own call.
	Arguments jsontext.Value
	// Seed is the source of its random numbers.
	Seed string
	// Began is what its clock shows until it sleeps.
	Began time.Time
	Host  Host
}

// Host is what a script can read without making a call.
type Host interface {
	// Tool returns the *tool.Tool with a name, or nil.
	Tool(name string) any
	// Result returns the whole result of an earlier call, by the id that the model sees.
	Result(ctx context.Context, ref string) (jsontext.Value, error)
	// File returns one of the session's files, with its bytes.
	File(ctx context.Context, name string) (event.Attachment, error)
}

// Script is one run of a program, from its start. It is used by one goroutine.
type Script interface {
	// Next takes a reply for each request of the last step, in their order, and runs
	// until the script can do nothing but wait. An error means only that ctx ended.
	Next(ctx context.Context, replies []Reply) (Step, error)
	// Close frees what the script holds. It may be called at any step.
	Close()
}

// Step is what a script wants next. With no requests, the script is over.
type Step struct {
	Requests []Request

	// Value is what a script that is over returned. Failure, if set, says why it
	// failed instead, and on which line.
	Value   jsontext.Value
	Failure string
	// Stuck adds that it failed only because it needed a placeholder's value.
	Stuck bool
	// Printed is its console's text, and Files are what it made for the person.
	Printed string
	Files   []event.Attachment
}

// Request is one call, or one sleep.
type Request struct {
	Tool string
	// Arguments is an object. It holds null at the pointer of each of Uses.
	Arguments jsontext.Value
	// Query holds the values in a link to a next page that no argument takes.
	Query map[string][]string
	// Uses lists the placeholders' ids that the arguments pass on.
	Uses []event.Use
	// Sleep, if positive, is a wait in place of a call.
	Sleep time.Duration
}

// Reply is what came of a request. The zero value is a success without a value.
type Reply struct {
	Value jsontext.Value
	// Status and Header are those of an HTTP reply.
	Status int
	Header map[string]string
	// Error, if set, says why the call failed. Value is then the error's body, if any.
	Error string
	// Placeholder, if set, is the id of a write that has no result: it is held, was
	// left out, or lost its reply.
	Placeholder string
}
