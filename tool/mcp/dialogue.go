package mcp

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

// dialogue is what a call remembers while a person is asked. It travels in
// [tool.Question.State], so that another process can go on.
type dialogue struct {
	// RequestState and Pending come from an "input_required" result, and Answers
	// go back with the repeated request.
	RequestState string     `json:"request_state,omitempty"`
	Pending      []exchange `json:"pending,omitempty"`
	Answers      []exchange `json:"answers,omitempty"`

	// Token names the call that an older server holds open. Earlier is what that
	// call has asked, in order, for when it has to be made again.
	Token    string     `json:"token,omitempty"`
	Earlier  []exchange `json:"earlier,omitempty"`
	replayed int
}

// exchange is a question and, in time, its answer.
type exchange struct {
	Key     string            `json:"key"`
	Request *sdk.ElicitParams `json:"request,omitempty"`
	Answer  *sdk.ElicitResult `json:"answer,omitempty"`
}

// interim starts a dialogue from an "input_required" result.
func interim(result *sdk.CallToolResult, secrets redact.Secrets) (*dialogue, error) {
	d := &dialogue{RequestState: result.RequestState}
	for _, key := range slices.Sorted(maps.Keys(result.InputRequests)) {
		request, ok := result.InputRequests[key].(*sdk.ElicitParams)
		if !ok || request.URL != "" {
			return nil, errors.New("it asks for sampling, roots or a visit to a URL, which errand does not offer")
		}
		d.Pending = append(d.Pending, exchange{Key: key, Request: maskQuestion(request, secrets)})
	}
	return d, nil
}

// maskQuestion returns what may be stored of a server's question.
func maskQuestion(request *sdk.ElicitParams, secrets redact.Secrets) *sdk.ElicitParams {
	clean := &sdk.ElicitParams{Message: secrets.String(request.Message)}
	if schema := exactSchema(request.RequestedSchema); schema != nil {
		clean.RequestedSchema = stdjson.RawMessage(maskSchema(schema, secrets))
	}
	return clean
}

// ask returns the question for a person.
func (d *dialogue) ask(request *sdk.ElicitParams) error {
	if d.Token != "" {
		d.Earlier = append(d.Earlier[:d.replayed], exchange{Key: request.Message})
	}
	state, err := stdjson.Marshal(d)
	if err != nil {
		return err
	}
	schema := []byte(`{"type":"object","properties":{}}`)
	if request.RequestedSchema != nil {
		schema, err = stdjson.Marshal(request.RequestedSchema)
		if err != nil {
			return err
		}
	}
	return &tool.Question{Message: request.Message, Schema: schema, State: string(state)}
}

// resume returns the dialogue that a reply continues, with the reply in it.
func resume(reply *tool.Reply) (*dialogue, error) {
	d := new(dialogue)
	if reply == nil {
		return d, nil
	}
	answer := &sdk.ElicitResult{Action: "decline"}
	if !reply.Declined {
		answer = &sdk.ElicitResult{Action: "accept", Content: map[string]any{}}
		if len(reply.Value) > 0 {
			if err := decodeExact(string(reply.Value), &answer.Content); err != nil {
				return nil, fmt.Errorf("the answer must be a JSON object: %w", err)
			}
		}
	}
	switch err := decodeExact(reply.State, d); {
	case err == nil && d.Token != "" && len(d.Earlier) > 0:
		d.Earlier[len(d.Earlier)-1].Answer = answer
	case err == nil && d.Token == "" && len(d.Pending) > 0:
		d.Answers = append(d.Answers, exchange{Key: d.Pending[0].Key, Answer: answer})
		d.Pending = d.Pending[1:]
	default:
		return nil, errors.New("the reply belongs to no question of this tool")
	}
	return d, nil
}

// decodeExact decodes for the SDK, whose encoder keeps a json.Number's digits.
func decodeExact(text string, into any) error {
	decoder := stdjson.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (d *dialogue) responses() sdk.InputResponseMap {
	if len(d.Answers) == 0 {
		return nil
	}
	responses := sdk.InputResponseMap{}
	for _, e := range d.Answers {
		responses[e.Key] = e.Answer
	}
	return responses
}

// replay returns the person's answer if a repeated call asks the same again.
func (d *dialogue) replay(request *sdk.ElicitParams) *sdk.ElicitResult {
	if d.replayed == len(d.Earlier) || d.Earlier[d.replayed].Key != request.Message {
		return nil
	}
	d.replayed++
	return d.Earlier[d.replayed-1].Answer
}
