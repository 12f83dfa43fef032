package event

import "github.com/go-json-experiment/json/jsontext"

// Status reports progress.
type Status struct {
	Header
	Text   string `json:"text"`
	CallID string `json:"call_id,omitzero"`
	// Progress counts towards Total, which is zero when unknown.
	Progress float64 `json:"progress,omitzero"`
	Total    float64 `json:"total,omitzero"`
	// Note says that the model reads Text too. Only the agent itself can set it.
	Note bool `json:"note,omitzero"`
	// From names the source of a note, such as "memory" or "skills".
	From string `json:"from,omitzero"`
}

// Plan replaces the agent's beliefs, desires and intentions.
type Plan struct {
	Header
	Beliefs    []string `json:"beliefs,omitempty"`
	Desires    []string `json:"desires,omitempty"`
	Intentions []string `json:"intentions,omitempty"`
}

// Artifact is a file that the model, a tool or an API made.
type Artifact struct {
	Header
	File Attachment `json:"file"`
	// Version counts the artifacts of the same name in the session, from 1.
	Version int    `json:"version"`
	CallID  string `json:"call_id,omitzero"`
}

// Component is a rich reply, such as options, a table or a chart.
type Component struct {
	Header
	ID        string         `json:"id,omitzero"`
	Component string         `json:"component"`
	Props     jsontext.Value `json:"props,omitzero"`
	CallID    string         `json:"call_id,omitzero"`
}
