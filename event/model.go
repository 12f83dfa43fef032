package event

import "github.com/go-json-experiment/json/jsontext"

// ToolsInitialized says that the catalogue's tools were first offered.
type ToolsInitialized struct {
	Header
	// Catalogue is the number of tools that the agent has.
	Catalogue int `json:"catalogue"`
	// Whole is true when all of them are offered at once.
	Whole bool `json:"whole"`
	// Builtins are offered from now on too, as read_result is.
	Builtins []string `json:"builtins,omitempty"`
}

// ToolSelected says that a tool is offered to the model from now on.
type ToolSelected struct {
	Header
	Tool      string  `json:"tool"`
	Operation string  `json:"operation,omitzero"`
	Reason    string  `json:"reason"`
	Score     float64 `json:"score,omitzero"`
	// Digest identifies the definition that is offered.
	Digest string `json:"digest,omitzero"`
}

// ToolCancelled says that a tool is no longer offered.
type ToolCancelled struct {
	Header
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// ModelRequested says that a model call began.
type ModelRequested struct {
	Header
	Stage Stage  `json:"stage"`
	Model string `json:"model,omitzero"`
	// Body names the blob from which the operator can read the request.
	Body string `json:"body,omitzero"`
	// Digest identifies the request's content, as the interceptors left it.
	Digest   string `json:"digest"`
	Messages int    `json:"messages"`
	Tools    int    `json:"tools"`
	Bytes    int    `json:"bytes"`
	// Through is the seq of the last input that the request holds.
	Through int64 `json:"through,omitzero"`
	// Prefix identifies the model, instructions and tools. Reset says why a
	// request does not extend the one before it.
	Prefix string `json:"prefix,omitzero"`
	Reset  string `json:"reset,omitzero"`
}

// ModelResponded says that a model call ended, well or not.
type ModelResponded struct {
	Header
	Stage Stage  `json:"stage"`
	Model string `json:"model,omitzero"`
	Usage Usage  `json:"usage"`
	// Finish is the reply's model.Finish, or "error".
	Finish   string   `json:"finish"`
	Duration Duration `json:"duration_ms"`
}

// Delta is a piece of a message that is still being written.
type Delta struct {
	MessageID string `json:"message_id"`
	// Offset is the number of UTF-8 bytes that came before Text.
	Offset int    `json:"offset"`
	Text   string `json:"text"`
	Final  bool   `json:"final,omitzero"`
	// Describes lists the calls whose results the message follows from.
	Describes []string `json:"describes,omitempty"`
}

// TextDelta is a piece of the model's answer. It is live only.
type TextDelta struct {
	Header
	Delta
}

// ThoughtDelta is a piece of the model's reasoning. It is live only.
type ThoughtDelta struct {
	Header
	Delta
}

// Call is a call as the model wrote it.
type Call struct {
	// ID is errand's own, and unique.
	ID string `json:"id"`
	// ProviderID is the id that the provider gave, which may be empty or repeated.
	ProviderID string `json:"provider_id,omitzero"`
	// Ref is the id that requests show: the provider's if every provider
	// accepts it and the session has not used it, and otherwise ID.
	Ref  string `json:"ref"`
	Tool string `json:"tool"`
	// Arguments is always a JSON object. If the model wrote anything else,
	// Arguments is empty, Malformed says what was wrong, and the call never runs.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Malformed string         `json:"malformed,omitzero"`
}

// Message is a whole message from the model, or a flow's reply.
type Message struct {
	Header
	MessageID string   `json:"message_id"`
	Stage     Stage    `json:"stage,omitzero"`
	Text      string   `json:"text"`
	Thought   string   `json:"thought,omitzero"`
	Calls     []Call   `json:"calls,omitempty"`
	Describes []string `json:"describes,omitempty"`
	// Sources lists the documents that the message's calls consulted.
	Sources []string `json:"sources,omitempty"`
	Opaque  Opaque   `json:"opaque,omitzero"`
	// Stopped says that it is only what had been written when the run was stopped.
	Stopped bool `json:"stopped,omitzero"`
}

// Withdrawn says that the pieces of a failed attempt no longer count.
type Withdrawn struct {
	Header
	MessageID string `json:"message_id"`
	Reason    string `json:"reason"`
}
