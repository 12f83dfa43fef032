// Package model is the seam between errand and language models. Adapters for
// providers live in its subpackages.
package model

import (
	"context"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// Model answers a request as a stream. The stream ends with either a chunk
// that holds the Reply or an error. Leaving the loop early cancels the call.
type Model interface {
	Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error]
}

// Func makes a function a [Model].
type Func func(ctx context.Context, req *Request) iter.Seq2[Chunk, error]

// Stream calls f.
func (f Func) Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error] { return f(ctx, req) }

// Info is what a model knows about itself. Zero means unknown.
type Info struct {
	// Name is "provider:model".
	Name string
	// Others names the models that may answer in this one's place.
	Others []string
	// ContextWindow is in tokens.
	ContextWindow int
	// MaxTools is the most tools that one request may hold.
	MaxTools int
	// DefersTools says that a [Tool] which is Late leaves the cached prefix as it is.
	DefersTools bool
	// Small marks a model of a few billion parameters, which an agent guides from
	// one call to the next.
	Small bool
	// AsksPerson lets the model call [AskPerson].
	AsksPerson bool
	// ParsesResults says that code reads the results, so one that fits stays JSON
	// instead of being written as rows.
	ParsesResults bool
}

// InfoOf returns what m's Info method says, if it has one.
func InfoOf(m Model) Info {
	if m, ok := m.(interface{ Info() Info }); ok {
		return m.Info()
	}
	return Info{}
}

// The names of built-in tools that adapters need to recognise.
const (
	// SearchTools takes {query}. Its result is a JSON object whose "tools" lists
	// names, best first. Those tools are in the next request.
	SearchTools = "search_tools"
	// AskPerson takes {message, schema}. Its result is the object that the
	// person supplied, or a failure if they declined.
	AskPerson = "ask_person"
)

// Request is one model call. An adapter must not change it.
type Request struct {
	Stage    event.Stage
	System   string
	Messages []Message
	Tools    []Tool
	// MaxTokens bounds the reply. Zero leaves it to the adapter.
	MaxTokens int
	// Choices, if any, asks for a call to one of these, as far as the server can
	// constrain its model. They are among Tools, perhaps with narrower schemas.
	// The reply may still be another call, or an answer.
	Choices []Tool
	// EditBody, if set, amends the provider's raw request body before it is sent.
	EditBody func(body []byte) ([]byte, error) `json:"-"`
	// Sent, if set, is given each raw body as it is sent, in pieces that it must not keep.
	Sent func(body ...[]byte) `json:"-"`
	// Trace, if set, is given the provider's raw response as it arrives.
	Trace io.Writer `json:"-"`
	// Memo, if set, is shared by consecutive requests of one conversation, never
	// at the same time, so that an adapter need not encode history again.
	Memo *Memo `json:"-"`
}

// Memo holds whatever an adapter wants to keep between requests. The adapter
// must check that Value is its own and still fits the request.
type Memo struct{ Value any }

// Role says who wrote a message.
type Role string

// The roles. Each call of an assistant message has exactly one RoleTool
// message, in order, directly after it.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of the history.
type Message struct {
	Role Role
	Text string
	// Files go with a user's message, or are pictures in a tool's result. They have
	// Data, URL or ProviderID, never Blob.
	Files []event.Attachment

	// Thought, Calls and Opaque belong to an assistant's message.
	Thought string
	Calls   []Call
	Opaque  event.Opaque

	// CallID, Tool and Failed belong to a tool's result.
	CallID string
	Tool   string
	Failed bool

	// Loads names the late tools that are available from this user or tool
	// message on. Every late tool is named by exactly one message.
	Loads []string
}

// Call is a request to run a tool.
type Call struct {
	// ID is as the provider gave it in a reply, even if empty or repeated. In a
	// request it is unique and matches ^[a-zA-Z0-9_-]{1,40}$.
	ID   string
	Name string
	// Arguments is the model's text, untouched, in a reply. In a request it is
	// always a JSON object.
	Arguments string
}

// Tool is a tool as the model sees it. Its name and top-level property names
// are legal for every provider.
type Tool struct {
	Name        string
	Description string
	// Parameters is a self-contained JSON Schema of an object.
	Parameters jsontext.Value
	// Late is true for a tool that joined after the conversation's first
	// request. Late tools come last, in the order in which they joined.
	Late bool
}

// Chunk is one step of a stream. Exactly one field is set.
type Chunk struct {
	Text    string
	Thought string
	// Retry says that the attempt failed for this reason and another follows.
	// The text and thoughts so far no longer count.
	Retry error
	// Warning is something that the operator should know, such as a cut prompt.
	Warning string
	// Reply is the whole message, and comes last.
	Reply *Reply
}

// Finish is why a model stopped writing.
type Finish string

// The reasons for which a reply ends.
const (
	FinishStop    Finish = "stop"
	FinishCalls   Finish = "tool_calls"
	FinishLength  Finish = "length"
	FinishRefusal Finish = "refusal"
)

// Reply is a model's whole answer. Text and Thought begin with the pieces that
// were streamed since the last retry.
type Reply struct {
	Text    string
	Thought string
	Calls   []Call
	Opaque  event.Opaque
	Finish  Finish
	// Usage includes failed attempts, where the provider reported theirs.
	Usage event.Usage
	// Failed lists those attempts.
	Failed []Attempt
	// Model is "provider:model" of the model that answered.
	Model string
}

// Complete runs a request to its end.
func Complete(ctx context.Context, m Model, req *Request) (*Reply, error) {
	for chunk, err := range m.Stream(ctx, req) {
		if err != nil || chunk.Reply != nil {
			return chunk.Reply, err
		}
	}
	return nil, ErrNoReply
}
