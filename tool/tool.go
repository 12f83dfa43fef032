// Package tool describes what a model can call, checks the arguments that it
// sends, and applies the operator's policy. Tools come from Go functions
// ([New]), OpenAPI documents (package openapi) and MCP servers (package mcp).
package tool

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/report"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/script"
)

// Tool is one operation. It is not changed once it is in a [Source]; a wrapper
// copies it. All of its functions may be called concurrently.
type Tool struct {
	// ID is optional. It is unique across sources, the same in every process, and
	// stays as it is when [Join] or the catalogue renames the tool.
	ID string
	// Name is unique in its source. It need not be legal for a provider.
	Name        string
	Description string
	// Operation is "METHOD /path" for a tool from OpenAPI. Its Description then
	// begins with the same words.
	Operation string
	Tags      []string
	// SourceName is set if the tool was renamed because another has its name. A
	// [Selector] matches either.
	SourceName string
	// PossibleName is what the tool would be called if a source that cannot be asked
	// now had its name too. A [Selector] matches it, so that guards do not depend on
	// which sources are up, but a [Policy] grants nothing by it.
	PossibleName string
	// Instructions join the system prompt, once for all the tools that have the same.
	Instructions string
	// API, if set, is the one that the operation belongs to. The model is told of it.
	API *API

	// Schema returns the self-contained JSON Schema (2020-12) of the arguments,
	// an object. It is a function so that a large catalogue pays only for the
	// tools in use. Nil means that the tool takes no arguments.
	Schema func() (jsontext.Value, error)
	// Hints helps an index to rank the tool. If nil, the index reads Schema.
	Hints func() Hints
	// Returns, if set, gives the shape of a successful result in a few tokens, as in
	// "[{id,title,user?:{id,login},…}]", or "" if it is unknown. Programs rely on it.
	Returns func() string
	// Paging, if set, says what cannot be worked out about the pages of a list.
	Paging *Paging
	// Follow, if set, reads a link to another page of a call's result. It returns
	// the link's values by the names of the arguments, and refuses a link that leads
	// away from the operation. It sends nothing. A read with Follow must send [Call.Query].
	Follow func(link string) (url.Values, error)

	// Run does the work. Its error goes to the model as a failed result; see
	// also [ErrUnknownOutcome] and [Question].
	Run Func
	// Script replaces Run in a tool that makes calls of its own. Package program sets it.
	Script script.Starter
	// Preview, if set, shows the exact request that Run would send, without
	// credentials. An error refuses the arguments before anyone is asked.
	Preview func(ctx context.Context, call Call) (string, error)
	// Target, if set, says where Run would send the call, and as whom. An approval
	// is void once that changes. An error refuses the call.
	Target func(ctx context.Context, call Call) (Target, error)
	// SignIn, if set, is asked before a call is shown or run. It returns a [SignIn]
	// while the call's owner lacks a credential. Answer is what they gave to the last one.
	SignIn func(ctx context.Context, call Call, answer jsontext.Value) error
	// Change, if set, says what Run would change and how that is undone. It is
	// called when the write is proposed and again just before it is sent, so it
	// must change nothing itself. It reads through look.
	Change func(ctx context.Context, call Call, look Look) (Change, error)
	// Cancel, if set, calls off the [Call.Job] of a call that ends early, as after a stop.
	Cancel func(ctx context.Context, call Call) error

	// ReadOnly says that the tool changes nothing: it runs without approval,
	// beside other reads, and again after a crash.
	ReadOnly bool
	// Idempotent says that repeating a call with the same id does no harm.
	Idempotent bool
	// Display says that the tool only shows something in the session. Its calls
	// take effect in the order in which they were made, and no skill withholds it.
	Display bool
	// Risk defaults to low for a read-only tool and medium for any other.
	Risk event.Risk
	// Permission overrides the default, which is to ask unless ReadOnly.
	Permission Permission
	// Fixed returns the paths of the arguments that a [Policy] sets, where "*" is
	// every item. Neither a model nor a person's edit can give them.
	Fixed func() [][]string
	// NullIsAbsent says that Run cannot tell a null field from one that is left out.
	NullIsAbsent bool

	// conditions and complete come from a [Policy]: the rules that look at each call,
	// and what adds the fixed arguments for them to see.
	conditions []*condition
	complete   func(context.Context, jsontext.Value) jsontext.Value
}

// API is how a document introduces itself.
type API struct{ Title, Description string }

// RiskClass returns Risk, or its default.
func (t *Tool) RiskClass() event.Risk {
	switch {
	case t.Risk != "":
		return t.Risk
	case t.ReadOnly:
		return event.RiskLow
	}
	return event.RiskMedium
}

// Target is where a call goes, and as whom.
type Target struct {
	event.Target
	// Fingerprint tells apart what cannot be shown, such as two API keys. It is the
	// same in every process, and is never stored or shown as it is.
	Fingerprint string
}

// Permission says whether a tool runs freely, after approval, or never.
type Permission string

// The permissions. A denied tool is not offered to the model.
const (
	Allow Permission = "allow"
	Ask   Permission = "ask"
	Deny  Permission = "deny"
)

// Field is one of a tool's arguments, at any depth.
type Field = schema.Field

// FieldKind says what a [Field] holds.
type FieldKind = schema.FieldKind

// The kinds of field. A person always fills files and secrets.
const (
	PlainField  = schema.PlainField
	FileField   = schema.FileField
	SecretField = schema.SecretField
)

// Hints is what an index wants to know beyond a tool's name and description.
type Hints struct {
	// Summary is the short title, if the source has one.
	Summary string
	// Parameters are the arguments, with the top level of any body.
	Parameters []Parameter
	// Returns lists the names of the fields of a successful result, a few levels
	// deep, as dotted paths that pass through arrays.
	Returns []string
	// Entities lists the names of the schemas that a successful result is made of.
	Entities []string
}

// Parameter is one argument, as an index sees it.
type Parameter struct {
	// Name is dotted for a nested argument, as in "body.goods.commodity_id".
	Name        string
	Description string
	Enum        []string
	Required    bool
}

// Parameters returns the tool's schema, checked to be a JSON object.
func (t *Tool) Parameters() (jsontext.Value, error) {
	if t.Schema == nil {
		return jsontext.Value(`{"type":"object"}`), nil
	}
	raw, err := t.Schema()
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", t.Name, err)
	}
	if raw.Kind() != '{' || !raw.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, fmt.Errorf("the schema of %s is not a JSON object", t.Name)
	}
	return raw, nil
}

// Func runs a call.
type Func func(ctx context.Context, call Call) (Result, error)

// Call is one use of a tool.
type Call struct {
	// ID is errand's own, and stays the same if the call is repeated.
	ID      string
	Session string
	// Owner is the user to whom the session belongs, if it has one.
	Owner string
	Tool  *Tool
	// Arguments is a validated JSON object. A file field (format "binary") holds
	// a key of Files.
	Arguments jsontext.Value
	// Query holds the values in a link to a next page that no argument takes. They
	// come from [Tool.Follow], never from a model or a program's code.
	Query url.Values
	// Files have their Data, except in a preview.
	Files map[string]event.Attachment
	// Reply is set when the call goes on after a [Question].
	Reply *Reply
	// Job is the latest [Result.Job]. Run must then do no more than look how that
	// work stands, and pass on any Reply.
	Job string
	// Stored returns the whole result of an earlier call in the session, by the id
	// that the model sees. It is nil outside a session.
	Stored func(ctx context.Context, call string) (jsontext.Value, error)
	// Preview marks a read that is made through a [Look].
	Preview bool
	// Asks tells [Tool.Change] that a person is about to be asked. Otherwise a
	// read that would only find the thing's name can be left out.
	Asks bool
	// Version is [Change.Version]. The write should fail if the thing has another
	// version by now. It is no part of the text of [Tool.Preview].
	Version string
	// Before is the reply of the read that a [Rule] names for the old values.
	// [Tool.Change] uses it in place of a read of its own.
	Before *Result
}

// Result is what a call gave.
type Result struct {
	// Value is any JSON. Text is a JSON string.
	Value jsontext.Value
	// Failed marks Value as the tool's own report of a failure, such as an API's
	// error body.
	Failed bool
	// Note is a short line that the model always sees whole before the value,
	// such as "HTTP 404 Not Found" or where the next page is.
	Note string
	// Files become artifacts. The model is told their names, types and sizes.
	Files []event.Attachment
	// ShowImages has the model also see the pictures among the Files.
	ShowImages bool
	// Sources names the documents that Value was drawn from.
	Sources []string
	// Status is the HTTP status, for a tool that has one.
	Status int
	// Header holds ETag, Location, Link, Retry-After and headers about paging or
	// totals. Names are in lower case, and secrets are masked.
	Header map[string]string
	// Again says that nothing was done, or that a repeat does no harm, so the call
	// should be sent again after a wait: RetryAfter, if the service named one.
	Again      bool
	RetryAfter time.Duration
	// Job, if set, says that a write has begun work that goes on elsewhere, and Note
	// how that stands. The session rests, and Run is called with [Call.Job] at growing
	// intervals, perhaps by another process, until it gives no Job. It is logged.
	Job string
}

// Missing reports whether the result says that there is no such thing.
func (r Result) Missing() bool { return r.Status == 404 || r.Status == 410 }

// ErrUnknownOutcome marks an error after which the action may or may not have
// happened, such as a connection lost once the request was sent. Unless the
// tool is read-only or idempotent, a person is asked.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// Question is returned as Run's error when the tool needs a person. The run
// waits at no cost, and the tool is then run again, perhaps by another process,
// with [Call.Reply] set.
type Question struct {
	Message string
	// Schema describes the object that is wanted.
	Schema jsontext.Value
	// State is stored in the log and comes back in the reply.
	State string
}

// Error gives the question.
func (q *Question) Error() string { return "the tool asks: " + q.Message }

// Reply is a person's answer to a [Question].
type Reply struct {
	Value    jsontext.Value
	Declined bool
	State    string
}

// Source supplies tools. It returns the very same Tool values until they change,
// and never alters a slice that it has returned, so that what was derived from them
// can be kept. They may differ from one caller to another: see [CallerOf].
type Source interface {
	Tools(ctx context.Context) ([]*Tool, error)
}

// Set is a fixed [Source].
type Set []*Tool

// Tools returns s.
func (s Set) Tools(context.Context) ([]*Tool, error) { return s, nil }

// Report publishes a display event or a signal from a running tool to the
// call's session. Outside a session it does nothing.
func Report(ctx context.Context, e event.Event) error { return report.Send(ctx, e) }
