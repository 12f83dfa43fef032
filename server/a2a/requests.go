package a2a

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// A request is the data part that asks for one answer. Package remote reads it.
type request struct {
	// ID is that of a request, or of a whole change set.
	ID string `json:"request_id"`
	// Kind is "approval", or an [event.InputKind].
	Kind string `json:"kind"`
	// Text is all that an answer would cover.
	Text   string          `json:"text"`
	Schema json.RawMessage `json:"schema,omitempty"`
	URL    string          `json:"url,omitempty"`
	// Approvers is set if only somebody with one of those roles can approve.
	Approvers []string `json:"approvers,omitempty"`
	// Events are the change set and its requests, or the one request.
	Events []json.RawMessage `json:"events"`
}

// questions returns a text and a data part for each thing that waits.
func (t *task) questions() (parts []*sdk.Part) {
	for _, group := range t.requests.Together() {
		r := requestOf(group)
		for _, e := range group {
			r.Events = append(r.Events, encode(e))
		}
		parts = append(parts, sdk.NewTextPart(r.Text+"\n\n"+r.howToAnswer()), sdk.NewDataPart(r))
	}
	if last, ok := t.said[len(t.said)-1].(event.Message); ok && parts == nil { // a flow asks in plain words
		parts = append(parts, sdk.NewTextPart(last.Text))
	}
	return parts
}

func requestOf(group []event.Event) request {
	switch e := group[0].(type) {
	case event.ChangesProposed:
		return setRequest(e, group[1:])
	case event.ApprovalRequested:
		lines := []string{"Call " + card.Escape(e.Tool) + " " + card.Target(e.Target), card.Escape(string(e.Arguments)), e.Reason}
		return request{ID: e.RequestID, Kind: "approval", Text: strings.TrimSpace(strings.Join(lines, "\n")), Approvers: e.Approvers}
	default:
		asked, _ := e.(event.InputRequested)
		return request{ID: asked.RequestID, Kind: string(asked.Kind), Text: asked.Message, Schema: json.RawMessage(asked.Schema), URL: asked.URL}
	}
}

func setRequest(set event.ChangesProposed, open []event.Event) request {
	r, rows, ownRows := request{ID: set.SetID, Kind: "approval"}, map[int]event.ApprovalRequested{}, false
	numbers := map[string]int{}
	for _, row := range set.Rows {
		numbers[row.RequestID] = row.Number
	}
	for _, e := range open {
		asked, _ := e.(event.ApprovalRequested)
		rows[numbers[asked.RequestID]], ownRows = asked, ownRows || asked.Approvers == nil
	}
	r.Text, _ = card.Waiting(set, rows, card.Options{})
	if !ownRows {
		r.Approvers = slices.Clone(set.Approvers)
	}
	return r
}

func (r request) howToAnswer() string {
	const words = " Words do not answer it: they withdraw it."
	switch {
	case r.Approvers != nil:
		return "This waits for " + card.Roles(r.Approvers) + ", who answers in errand's inbox."
	case r.Kind == "approval":
		return fmt.Sprintf(`To answer, send the data part {"request_id":%q,"decision":"approve"}, or "deny".`, r.ID) + words
	}
	return fmt.Sprintf(`To answer, send the data part {"request_id":%q,"value":{…}}, with a value that fits the schema.`, r.ID) + words
}
