package notify

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/outward"
)

// A body is what a webhook posts.
type body struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Link      string    `json:"link,omitzero"`
	Waits     bool      `json:"waits,omitzero"`
	Rows      int       `json:"rows,omitzero"`
	// Data is the event as JSON, or its identifiers.
	Data any `json:"data"`
}

// identifiers are the only members of an event that go out without Content. Errand
// makes each of them, except the session's id, so none holds words of the conversation.
type identifiers struct {
	Name      string `json:"name"`
	SessionID string `json:"session_id"`
	Seq       int64  `json:"seq"`
	RunID     string `json:"run_id"`
	RequestID string `json:"request_id,omitzero"`
	SetID     string `json:"set_id,omitzero"`
	CallID    string `json:"call_id,omitzero"`
}

// Text is kept even when it is not well formed, as in events.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (h Webhook) body(n Notice) ([]byte, error) {
	whole, err := event.Marshal(outward.Event(n.Event))
	if err != nil {
		return nil, err
	}
	var named identifiers
	if err := json.Unmarshal(whole, &named, lenient); err != nil {
		return nil, err
	}
	if event.IsDisplay(n.Event) { // anybody may publish one, with any call id
		named.CallID = ""
	}
	b := body{Type: named.Name, Timestamp: n.Event.Head().Time, Link: h.link(named, n.Waits), Waits: n.Waits, Rows: n.Rows, Data: named}
	if h.Content {
		b.Data = jsontext.Value(whole)
	}
	return json.Marshal(b, lenient)
}

// link leads to the session in the console, and within it to a request that waits.
func (h Webhook) link(e identifiers, waits bool) string {
	if h.Console == "" {
		return ""
	}
	link := strings.TrimRight(h.Console, "/") + "/#/"
	if e.SessionID != "" {
		link += "s/" + url.PathEscape(e.SessionID)
	}
	if waits {
		link += "/request/" + url.PathEscape(cmp.Or(e.SetID, e.RequestID))
	}
	return link
}
