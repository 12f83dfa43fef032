package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// This file fits a session's requests for input to the forms that MCP has.

// outcomeForm has a plain enum, since older clients know no other kind of choice.
const outcomeForm = `{"type":"object","properties":{"outcome":{"type":"string",` +
	`"enum":["` + event.OutcomeHappened + `","` + event.OutcomeNotHappened + `","` + event.OutcomeRetry + `"],` +
	`"enumNames":["It happened","It did not happen","Try again"]}},"required":["outcome"]}`

func (t *task) inputPrompt(request event.InputRequested, mayAsk bool) (prompt, error) {
	q := prompt{message: request.Message, form: request.Schema, answer: approving(request.RequestID), takesValue: true}
	switch {
	case request.Kind == event.AskFields:
		return t.fieldsPrompt(q, request, mayAsk)
	case !mayAsk:
		return q, fmt.Errorf("this client cannot ask its user: %s", request.Message)
	case schema.Split(request.Schema, nil).Person != nil:
		return q, fmt.Errorf("%s asks for a secret or a file, which a person cannot supply over MCP", request.Tool)
	case request.Kind == event.AskOutcome:
		q.form = jsontext.Value(outcomeForm)
	case q.form == nil:
		q.form = jsontext.Value(emptyForm)
	}
	return q, nil
}

// fieldsPrompt divides the fields that are kept from a model: the operator's
// files fill some, the user may be asked for others, and nobody for a secret.
func (t *task) fieldsPrompt(q prompt, request event.InputRequested, mayAsk bool) (prompt, error) {
	kinds := map[string]schema.FieldKind{}
	for _, f := range schema.Split(request.Schema, nil).Person {
		kinds[f.Name] = f.Kind
	}
	var wanted struct {
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required"`
	}
	err := json.Unmarshal(request.Schema, &wanted)
	q.answer.Files = map[string][]event.Attachment{}
	var properties, required []string
	for name, field := range jsonptr.Children(wanted.Properties) {
		given := valueAt(t.arguments[request.CallID], name)
		needed := slices.Contains(wanted.Required, name)
		switch {
		case err != nil:
			return q, err
		case kinds[name] == "" && mayAsk && formField(field) != nil:
			key := string(jsonptr.Quote(name))
			properties = append(properties, key+":"+string(formField(field)))
			if needed {
				required = append(required, key)
			}
		case kinds[name] == schema.SecretField && needed: // the protocol forbids secrets in forms
			err = fmt.Errorf("%s needs a secret in %s, which a person cannot supply over MCP", request.Tool, name)
		case kinds[name] == schema.SecretField, given == nil && !needed:
		case kinds[name] == schema.FileField:
			q.answer.Files[name], err = t.server.namedFiles(given)
			if err != nil {
				err = fmt.Errorf("%s needs a file in %s: %w", request.Tool, name, err)
			}
		default:
			err = fmt.Errorf("%s was not run: only a person may fill %s, and this client cannot ask for it", request.Tool, name)
		}
	}
	q.message, q.form = request.Tool+" needs details that only you may give.", nil
	if properties != nil {
		q.form = fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
	}
	return q, err
}

// valueAt returns the part of a value at a dotted path, or nil. A key may hold dots itself.
func valueAt(value jsontext.Value, path string) jsontext.Value {
	for key, child := range jsonptr.Children(value) {
		if key == path && child.Kind() != 'n' {
			return child
		}
		if rest, below := strings.CutPrefix(path, key+"."); below {
			if found := valueAt(child, rest); found != nil {
				return found
			}
		}
	}
	return nil
}

// namedFiles returns the operator's files that a name, or a list of names, means.
func (s *Server) namedFiles(named jsontext.Value) (files []event.Attachment, err error) {
	var names []string
	if json.Unmarshal(named, &names) != nil {
		names = []string{jsonptr.Text(named)}
	}
	for _, name := range names {
		file, err := s.file(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// formField returns a field as a client's form shows it, or nil if no form can:
// the protocol allows only flat values, and few keywords.
func formField(field jsontext.Value) jsontext.Value {
	kind, _ := jsonptr.Get(field, "/type")
	for _, alternative := range jsonptr.Children(kind) {
		if jsonptr.Text(alternative) != "null" {
			kind = alternative
		}
	}
	if !slices.Contains([]string{"string", "number", "integer", "boolean"}, jsonptr.Text(kind)) {
		return nil
	}
	return jsonptr.Map(field, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		switch {
		case keyword == "type":
			return keyword, kind
		case keyword == "title", keyword == "description", keyword == "enum" && jsonptr.Text(kind) == "string":
			return keyword, v
		}
		return keyword, nil
	})
}
