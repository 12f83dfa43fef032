package event

import (
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// InlineLimit is the size in bytes above which a file or a result is stored as
// a blob beside the log and its event holds only a reference.
const InlineLimit = 64 << 10

// Attachment is a file: an upload, an image or sound for the model, or an
// artifact. Exactly one of Data, Blob, URL and ProviderID locates its bytes.
type Attachment struct {
	Name      string `json:"name,omitzero"`
	MediaType string `json:"media_type,omitzero"`
	Size      int64  `json:"size,omitzero"`
	Data      []byte `json:"data,omitempty"`
	// Blob is the id of a blob in the event's session.
	Blob string `json:"blob,omitzero"`
	// URL is handed to the model's provider. errand never fetches it.
	URL string `json:"url,omitzero"`
	// ProviderID names a file already uploaded to the model's provider.
	ProviderID string `json:"provider_id,omitzero"`
	// Detail is "auto", "high" or "low", for images.
	Detail string `json:"detail,omitzero"`
}

// Usage counts tokens and money. Input includes Cached and CacheWrite, and
// Output includes Reasoning.
type Usage struct {
	Input      int `json:"input"`
	Cached     int `json:"cached,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`
	Output     int `json:"output"`
	Reasoning  int `json:"reasoning,omitzero"`
	// Cost is in the currency of the configured prices, and zero without them.
	Cost float64 `json:"cost,omitzero"`
}

// Total is the number of tokens read and written.
func (u Usage) Total() int { return u.Input + u.Output }

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input: u.Input + v.Input, Cached: u.Cached + v.Cached, CacheWrite: u.CacheWrite + v.CacheWrite,
		Output: u.Output + v.Output, Reasoning: u.Reasoning + v.Reasoning, Cost: u.Cost + v.Cost,
	}
}

// Stage says what a model call was for.
type Stage string

// The stages of the loop. StageDelegate sums up what sub-agents spent.
const (
	StageSelect   Stage = "select"
	StageCancel   Stage = "cancel"
	StageCall     Stage = "call"
	StageCheck    Stage = "check"
	StageDescribe Stage = "describe"
	StageCompact  Stage = "compact"
	StageDelegate Stage = "delegate"
	// StageFlow marks a message that a flow wrote, with no model.
	StageFlow Stage = "flow"
)

// Opaque is data that a provider wants back unchanged, such as signed reasoning.
type Opaque struct {
	// Provider names the wire format. Other adapters ignore the data.
	Provider string         `json:"provider"`
	Data     jsontext.Value `json:"data"`
	// Lasting data stays valid when the instructions, tools or earlier messages change.
	Lasting bool `json:"lasting,omitzero"`
}

// Risk is how much harm a call can do.
type Risk string

// The risk classes, from least to most harmful.
const (
	RiskLow      Risk = "low"
	RiskMedium   Risk = "medium"
	RiskHigh     Risk = "high"
	RiskCritical Risk = "critical"
)

// Problem is one reason why a value does not fit its schema.
type Problem struct {
	// Path is a JSON Pointer into the value.
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Duration is a [time.Duration] whose JSON is a number of milliseconds.
type Duration time.Duration

// String writes it as [time.Duration] does.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalJSON writes milliseconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(d)/float64(time.Millisecond), 'f', -1, 64), nil
}

// UnmarshalJSON reads milliseconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	ms, err := strconv.ParseFloat(string(data), 64)
	*d = Duration(math.Round(ms * float64(time.Millisecond)))
	return err
}
