package event

import "github.com/go-json-experiment/json/jsontext"

// Origin says where a message came from.
type Origin struct {
	// ID is chosen by the sender. A session takes each id once.
	ID string `json:"id,omitzero"`
	// Human is false for a message from a program or another agent.
	Human bool `json:"human"`
	// Sender names the person or program, where known.
	Sender string `json:"sender,omitzero"`
	// Request is the sender's id for the request that carried it, such as an AG-UI run's.
	Request string `json:"request,omitzero"`
	// Page is what the person's page says of itself. It holds until their next message.
	Page *Page `json:"page,omitzero"`
}

// Intent is what a classifier took a message to mean.
type Intent struct {
	Name       string            `json:"name"`
	Score      float64           `json:"score"`
	Example    string            `json:"example,omitzero"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// State is the flow's state among whose intents it was chosen. It is empty
	// if the choice was among all of them.
	State string `json:"state,omitzero"`
}

// Text is a text message to the session.
type Text struct {
	Header
	Origin
	Text   string  `json:"text"`
	Intent *Intent `json:"intent,omitzero"`
	// Schema asks for an answer in JSON that fits it.
	Schema jsontext.Value `json:"schema,omitzero"`
}

// JSON is a structured message to the session.
type JSON struct {
	Header
	Origin
	Value  jsontext.Value `json:"value,omitzero"`
	Intent *Intent        `json:"intent,omitzero"`
}

// File is an image, a sound or any other file sent to the session.
type File struct {
	Header
	Origin
	File Attachment `json:"file"`
}

// Webhook is a delivery from GitHub or GitLab. Its name is the platform, a dot,
// and the category in lower case with underscores, as in "github.issues" and
// "gitlab.merge_request_hook".
type Webhook struct {
	Header
	// Platform is "github" or "gitlab".
	Platform string         `json:"platform"`
	Category string         `json:"category"`
	Action   string         `json:"action"`
	Delivery string         `json:"delivery,omitzero"`
	Payload  jsontext.Value `json:"payload,omitzero"`
	// Quiet keeps the delivery from an agent: it starts no run of one, and the
	// model never reads it. A flow gets it all the same.
	Quiet bool `json:"quiet,omitzero"`
}

// Signal is an application's own event. Its name is "signal." and its topic,
// so it can never pass for one of errand's.
type Signal struct {
	Header
	Topic string         `json:"topic"`
	Data  jsontext.Value `json:"data,omitzero"`
}

// Unknown keeps an event that this version cannot read, and writes it back whole.
type Unknown struct {
	Header
	// Kind is the event's name.
	Kind string `json:"-"`
	// Fields is a JSON object of everything but the name and the header.
	Fields jsontext.Value `json:",embed"`
}
