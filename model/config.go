package model

import (
	"net/http"
	"time"

	"github.com/errand/errand/event"
)

// Config sets up any provider's adapter. The zero value talks to the provider
// itself, with the key in its usual environment variable.
type Config struct {
	// BaseURL names another server that speaks the protocol. Its query goes with
	// every request. The provider's usual key variable is never sent there.
	BaseURL string
	// APIKey is the key for the provider, or for BaseURL.
	APIKey string
	// Client sends the requests. Leave its Timeout zero, or it cuts long
	// replies. Redirects to another origin are never followed.
	Client *http.Client
	// Header goes with every request and wins over the adapter's own headers.
	Header http.Header

	// Retries is how often a failure that may pass is tried again. Zero means 3,
	// and a negative number never.
	Retries int
	// IdleTimeout ends an attempt after this much silence, or after four times
	// as long with nothing but keep-alives. Zero means five minutes.
	IdleTimeout time.Duration

	// ContextWindow is in tokens. Zero means that of the model's family, if known.
	ContextWindow int
	// Small sets [Info.Small] for a model behind Ollama's or OpenAI's API. If it is nil,
	// an Ollama model is small if it has under five billion parameters and does not reason.
	Small *bool
	// MaxTokens bounds replies to requests that set no bound of their own.
	MaxTokens int
	// Effort is how hard the model reasons: "none", "minimal", "low", "medium",
	// "high", or a further level that the provider has. Empty leaves it to the model.
	Effort string
	// Temperature is sent only if set, as in new(0.2).
	Temperature *float64
	// Extra is merged into each request's body, object by object. A nil value
	// removes a setting. It cannot replace the messages or the tools.
	Extra map[string]any

	// ReadDocument, if set, gives the text of a [PDF] or [Word] file that the model
	// cannot take as it is. Package document has one.
	ReadDocument func(file event.Attachment) (string, error)
}

// The media types of documents.
const (
	PDF  = "application/pdf"
	Word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
)

// Check reports what would fail every request to m, such as a missing key or a
// malformed URL, without sending one. It calls m's Check method, if it has one.
func Check(m Model) error {
	if m, ok := m.(interface{ Check() error }); ok {
		return m.Check()
	}
	return nil
}
