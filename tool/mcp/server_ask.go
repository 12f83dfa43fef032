package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// answerKey names the one input request in a result that asks the user.
const answerKey = "answer"

// waitingCall is a call for which the client's user is being asked: to fill its
// fields if it has any, else to answer its question, else to confirm it.
type waitingCall struct {
	call      tool.Call
	requested jsontext.Value // the client's arguments, without the user's fields
	expires   time.Time

	fields   []tool.Field
	question *tool.Question

	// shown is set once the call has been put to the user or has begun. It goes on
	// only while its description is the same.
	shown     *description
	confirmed bool
}

// description is all that a confirmation covers besides the arguments.
type description struct {
	operation, preview string
	risk               event.Risk
	target             tool.Target
}

func describe(ctx context.Context, call tool.Call) (d description, err error) {
	t := call.Tool
	d = description{operation: t.Operation, preview: string(call.Arguments), risk: t.RiskClass()}
	call.Reply = nil
	if t.Preview != nil {
		d.preview, err = t.Preview(ctx, call)
	}
	if t.Target != nil && err == nil {
		d.target, err = t.Target(ctx, call)
	}
	return d, err
}

func (d description) prompt(name string) string {
	text := fmt.Sprintf("Allow %s? The risk is %s.", name, d.risk)
	if place := cmp.Or(d.target.Address, d.target.Name); place != "" {
		text += "\nTo: " + place
	}
	if d.target.Identity != "" {
		text += "\nAs: " + d.target.Identity
	}
	return text + "\n\n" + d.preview
}

func canAsk(req *sdk.CallToolRequest) bool {
	c := req.ClientCapabilities()
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// ask returns a result that has the client ask its user and repeat the request.
// For an older client, the SDK does both.
func (s *Server) ask(w waitingCall, message string, wanted jsontext.Value) *sdk.CallToolResult {
	if wanted == nil {
		wanted = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	state := rand.Text()
	w.expires = time.Now().Add(s.config.Patience)
	s.waiting.put(state, w, len(w.call.Arguments))
	return &sdk.CallToolResult{
		RequestState:  state,
		InputRequests: sdk.InputRequestMap{answerKey: &sdk.ElicitParams{Mode: "form", Message: message, RequestedSchema: stdjson.RawMessage(wanted)}},
	}
}

// formField returns a field as a client's form shows it, or nil if no form can:
// the protocol allows only flat values, and few keywords.
func formField(f tool.Field) jsontext.Value {
	kind, _ := jsonptr.Get(f.Schema, "/type")
	for _, alternative := range jsonptr.Children(kind) {
		if jsonptr.Text(alternative) != "null" {
			kind = alternative
		}
	}
	if !slices.Contains([]string{"string", "number", "integer", "boolean"}, jsonptr.Text(kind)) {
		return nil
	}
	return jsonptr.Map(f.Schema, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		switch {
		case keyword == "type":
			return keyword, kind
		case keyword == "title", keyword == "description", keyword == "enum" && jsonptr.Text(kind) == "string":
			return keyword, v
		}
		return keyword, nil
	})
}

// formKey has the indexes of arrays, which the field's name lacks.
func formKey(f tool.Field) string { return jsonptr.Dotted(f.Pointer) }

func (s *Server) askForFields(w waitingCall) *sdk.CallToolResult {
	var properties, required []string
	for _, f := range w.fields {
		key := string(jsonptr.Quote(formKey(f)))
		properties = append(properties, key+":"+string(formField(f)))
		if f.Required {
			required = append(required, key)
		}
	}
	form := fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
	return s.ask(w, w.call.Tool.Name+" needs details that only you may give.", form)
}

// answered uses up an answer, and returns the waiting call with that answer in
// it. An answer counts only for the request that it was asked for.
func (s *Server) answered(params *sdk.CallToolParamsRaw, call tool.Call) (waitingCall, error) {
	w, ok := s.waiting.take(params.RequestState)
	if !ok || time.Now().After(w.expires) {
		return w, errors.New("nothing was run now: this confirmation has expired or was used already")
	}
	if w.call.Tool.Name != call.Tool.Name || !jsonptr.Equal(w.requested, call.Arguments) {
		return w, errors.New("nothing was run: the confirmation was for another call")
	}
	w.call.Tool = call.Tool // the catalogue may have changed
	answer, _ := params.InputResponses[answerKey].(*sdk.ElicitResult)
	accepted := answer != nil && answer.Action == "accept"
	if !accepted && w.question == nil {
		return w, fmt.Errorf("%s was not run: the user did not allow it", call.Tool.Name)
	}
	var err error
	switch {
	case len(w.fields) > 0:
		w.call.Arguments, err = fill(w.call.Arguments, w.fields, answer)
		w.fields = nil
	case w.question == nil:
		w.confirmed = true
	default:
		w.call.Reply = &tool.Reply{Declined: !accepted, State: w.question.State}
		if accepted {
			w.call.Reply.Value, err = checked(answer.Content, w.question.Schema)
		}
	}
	return w, err
}

// fill puts the user's values in the arguments. An error names a field but not
// its value, since the model reads it.
func fill(args jsontext.Value, fields []tool.Field, answer *sdk.ElicitResult) (jsontext.Value, error) {
	for _, f := range fields {
		given, ok := answer.Content[formKey(f)]
		if !ok && !f.Required {
			continue
		}
		value, err := checked(given, f.Schema)
		if err == nil && ok {
			args, err = jsonptr.Set(args, f.Pointer, value)
		}
		if err != nil || !ok {
			return nil, fmt.Errorf("nothing was run: the user gave no valid value for %s", f.Name)
		}
	}
	return args, nil
}

// checked returns a user's answer as JSON, if it fits the schema, which may be nil.
func checked(answer any, wanted jsontext.Value) (jsontext.Value, error) {
	if mayBeRounded(answer) {
		return nil, errors.New("the answer has a number too large to arrive with all its digits")
	}
	v, err := stdjson.Marshal(answer)
	if object, ok := answer.(map[string]any); ok && object == nil {
		v = []byte("{}")
	}
	if err != nil || wanted == nil {
		return v, err
	}
	validator, err := schema.Compile(wanted)
	if err != nil {
		return nil, err
	}
	return v, refusal(validator.Validate(v))
}

// mayBeRounded looks for numbers past what the SDK, which decodes answers into float64, keeps.
func mayBeRounded(answer any) bool {
	object, _ := answer.(map[string]any)
	for _, v := range object {
		if mayBeRounded(v) {
			return true
		}
	}
	n, _ := answer.(float64)
	return math.Abs(n) >= 1<<53
}
