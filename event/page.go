package event

import "github.com/go-json-experiment/json/jsontext"

// Page is what the application in front of a person says of itself. It is the
// sender's word, like the message that it comes with, and grants nothing.
type Page struct {
	// Context is told to the model, whenever it differs from what that last read.
	Context []PageContext `json:"context,omitempty"`
	// State is told likewise, and the model may change it with [UpdateState].
	State jsontext.Value `json:"state,omitzero"`
	// Tools are run by the page. A call to one is an [InputRequested] with ForPage.
	Tools []PageTool `json:"tools,omitempty"`
}

// PageContext is one thing that a page knows, such as the order that is open.
type PageContext struct {
	Description string `json:"description"`
	Value       string `json:"value"`
}

// PageTool describes one of a page's tools.
type PageTool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	// Parameters is the JSON Schema of its arguments, if it takes any.
	Parameters jsontext.Value `json:"parameters,omitzero"`
}

// UpdateState names the tool with which a model changes a page's state. Its
// result is the whole new state.
const UpdateState = "errand_update_state"
