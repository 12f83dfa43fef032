package agui

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/jsonptr"
)

// Together returns the pending requests, with each set in the place of its rows.
func Together(pending []event.Event, sets []errand.ChangeSet) (requests []event.Event) {
	placed := map[string]bool{}
	for _, request := range pending {
		row, _ := request.(event.ApprovalRequested)
		i := slices.IndexFunc(sets, func(set errand.ChangeSet) bool { return set.SetID == row.SetID })
		switch {
		case i < 0:
			requests = append(requests, request)
		case !placed[row.SetID]:
			placed[row.SetID], requests = true, append(requests, sets[i])
		}
	}
	return requests
}

// setInterrupt asks about a whole set. A client may know nothing of sets, so each
// part that it might show covers every row: the message and the preview do, and a
// tool call is named only if it is the one row.
func setInterrupt(set errand.ChangeSet) interrupt {
	i := interrupt{Reason: "confirmation", ExpiresAt: set.ExpiresAt}
	i.Metadata.Preview, i.Metadata.Reason = card.ExactRequests(set.ChangesProposed, set.Requests), set.Reason
	if len(set.Rows) == 1 {
		i = interruptOf(set.Requests[set.Rows[0].Number])
	}
	if set.Parent != "" { // the client was not told of a program's calls
		i.Reason, i.ToolCallID = "confirmation", ""
	}
	i.ID, i.ResponseSchema = set.SetID, setSchema(set)
	i.Message, _ = card.Waiting(set.ChangesProposed, set.Requests, card.Options{})
	i.Metadata.Rows, i.Metadata.Schemas = slices.Clone(set.Rows), set.Schemas
	i.Metadata.Undoes, i.Metadata.Skipped = set.Undoes, set.Skipped
	for n, row := range set.Rows {
		if request, waits := set.Requests[row.Number]; waits {
			i.Metadata.Rows[n].Arguments = request.Arguments
		}
	}
	return i
}

func setSchema(set errand.ChangeSet) jsontext.Value {
	const rows = `"only":{"type":"array","items":{"type":"integer"},"description":"Approves only these rows"},` +
		`"except":{"type":"array","items":{"type":"integer"},"description":"Approves all rows but these"},` +
		`"edits":{"type":"object","additionalProperties":{"type":"object"},"description":"Replaces rows' arguments, by number"}`
	offersAlways := false
	for _, request := range set.Requests {
		offersAlways = offersAlways || request.OffersAlways
	}
	if len(set.Rows) == 1 {
		return approvalSchema(editedArgs, offersAlways)
	}
	return approvalSchema(rows, offersAlways)
}

// Undo reports whether the client asks for an undo, and of which set. No id means the latest.
func (in Input) Undo() (setID string, wanted bool, err error) {
	value, _ := jsonptr.Get(in.ForwardedProps, "/errand/undo")
	switch kind := value.Kind(); {
	case value == nil || kind == 'n' || kind == 'f' || len(in.Resume) > 0:
		return "", false, nil
	case kind == 't':
		return "", true, nil
	case kind == '"' && jsonptr.Text(value) != "":
		return jsonptr.Text(value), true, nil
	}
	return "", false, errors.New("forwardedProps.errand.undo is the id of a change set, or true for the latest")
}
