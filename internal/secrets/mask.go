package secrets

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// ownKeys hold what errand put in an event, where a secret can only be by chance.
var ownKeys = []string{"name", "time", "session_id", "run_id", "call_id"}

// MaskEvent masks the secrets in an event that a tool has made.
func MaskEvent(masker redact.Secrets, e event.Event) (event.Event, error) {
	if artifact, ok := e.(event.Artifact); ok {
		artifact.File = masker.File(artifact.File)
		return artifact, nil
	}
	line, err := event.Marshal(event.Stamp(e, event.Header{}))
	if err != nil {
		return nil, err
	}
	line = bytes.TrimSpace(line)
	clean := jsonptr.Map(line, func(key string, value jsontext.Value) (string, jsontext.Value) {
		if slices.Contains(ownKeys, key) || value.Kind() == '0' && key != "data" { // a count must stay a number
			return key, value
		}
		return key, masker.JSON(value)
	})
	if bytes.Equal(clean, line) {
		return e, nil
	}
	return event.Unmarshal(clean)
}

// MaskFile masks the secrets in a file that a tool has made.
func MaskFile(masker redact.Secrets, f event.Attachment) event.Attachment { return masker.File(f) }
