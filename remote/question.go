package remote

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// This file puts an agent's question to a person, and words their reply.

const (
	wordsForm    = `{"type":"object","properties":{"answer":{"type":"string","minLength":1}},"required":["answer"]}`
	decisionForm = `{"type":"object","properties":{"decision":{"type":"string","enum":["approve","deny"]},"reason":{"type":"string"}},"required":["decision"]}`
	denialForm   = `{"type":"object","properties":{"decision":{"type":"string","enum":["deny"]}},"required":["decision"]}`
	// largestForm bounds the parts of a schema from outside, with its references expanded.
	largestForm = 2000
)

// asked is what is kept of a question until it has its reply.
type asked struct {
	Status string `json:"status"`
	// Request is set if the agent is an errand, and Approval if that wants a decision.
	Request  string `json:"request,omitzero"`
	Approval bool   `json:"approval,omitzero"`
}

// A request is the data part with which another errand asks. Package a2a writes it.
type request struct {
	ID        string          `json:"request_id"`
	Kind      string          `json:"kind"`
	Text      string          `json:"text"`
	Schema    json.RawMessage `json:"schema"`
	Approvers []string        `json:"approvers"`
}

// identify tells one status from the next.
func identify(status a2a.TaskStatus) string {
	encoded, _ := json.Marshal(status) // it came as JSON
	return ids.Of(encoded)[:16]
}

// question returns what to ask, or nil if only the agent's own approvers can answer.
func (p *peer) question(status a2a.TaskStatus) *tool.Question {
	parts := partsOf(status.Message)
	q, text, form := asked{Status: identify(status)}, cmp.Or(textOf(parts), "It did not say what it needs."), jsontext.Value(wordsForm)
	if requests := requestsIn(parts); len(requests) > 0 {
		// One is asked at a time, so an answer covers only the text that was shown.
		i := slices.IndexFunc(requests, func(r request) bool { return r.Approvers == nil })
		if i < 0 {
			return nil
		}
		r := requests[i]
		q.Request, q.Approval, text, form = r.ID, r.Kind == "approval", r.Text, usable(r.Schema)
		if q.Approval {
			form = jsontext.Value(decisionForm)
		}
		if q.Approval && len(text) > longestText { // approving would cover more than is shown
			text, form = "This is too long to show whole, so it can only be denied here.\n"+text, jsontext.Value(denialForm)
		}
	}
	heading := "The remote agent " + p.Name + " asks:\n"
	if status.State == a2a.TaskStateAuthRequired {
		heading = "The remote agent " + p.Name + " wants you to sign in. Answer once you have:\n"
	}
	state, _ := json.Marshal(q) // it has only plain values
	return &tool.Question{Message: heading + p.secrets.String(clip.Text(text, longestText)), Schema: p.secrets.JSON(form), State: string(state)}
}

func requestsIn(parts []*a2a.Part) (requests []request) {
	for _, part := range parts {
		var r request
		data, _ := json.Marshal(part.Data()) // it came as JSON
		if json.Unmarshal(data, &r) == nil && r.ID != "" && r.Text != "" {
			requests = append(requests, r)
		}
	}
	return requests
}

// usable returns a schema from outside, or one that takes any object if it is not safe to use.
func usable(form []byte) jsontext.Value {
	if _, err := schema.Expanded(form, largestForm); err != nil || schema.Verify(form) != nil {
		return jsontext.Value(`{"type":"object"}`)
	}
	return form
}

func (q asked) reply(value jsontext.Value) *a2a.Part {
	field := func(name string) string {
		text, _ := jsonptr.Get(value, "/"+name)
		return jsonptr.Text(text)
	}
	switch {
	case q.Request == "":
		return a2a.NewTextPart(field("answer"))
	case q.Approval:
		return a2a.NewDataPart(map[string]any{"request_id": q.Request, "decision": field("decision"), "reason": field("reason")})
	}
	return a2a.NewDataPart(map[string]any{"request_id": q.Request, "value": json.RawMessage(value)})
}
