package reply

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// Choice is an answer that a button gives.
type Choice struct {
	Label string
	errand.Answer
	// ShowsRequests marks the choice that is no answer, but asks for [ExactRequests].
	ShowsRequests bool
}

// Request shows an [errand.ChangeSet], an [event.ApprovalRequested] or an [event.InputRequested].
func Request(request event.Event) (r Reply) {
	switch e := request.(type) {
	case errand.ChangeSet:
		r = setCard(e)
	case event.ApprovalRequested:
		r.Text, r.Fixed = "Approve "+cmp.Or(e.Operation, e.Tool)+"?", cmp.Or(e.Preview, string(e.Arguments))
		r.Text += particulars(e)
	case event.InputRequested:
		r.Text = e.Message
		if fields := Fields(e); len(fields) > 1 {
			r.Text += "\nAnswer with a line for each:"
			for _, f := range fields {
				r.Text += "\n" + f.Name + ": " + cmp.Or(f.Description, f.Title, "…")
			}
		}
	}
	for _, c := range Choices(request) {
		r.Choices = append(r.Choices, c.Label)
	}
	if NeedsApprover(request) {
		r.Text, r.Fixed = visible(r.Text), visible(r.Fixed)
	}
	return r
}

// particulars says, a line each, where a call goes and why it is asked about again.
func particulars(e event.ApprovalRequested) (lines string) {
	add := func(label, text string) {
		text = strings.Join(strings.Fields(text), " ")
		if text != "" {
			lines += "\n" + label + ": " + text
		}
	}
	add("Goes to", e.Target.Name+" "+e.Target.Address)
	add("As", e.Target.Identity)
	add("Asked again", e.Reason)
	for _, p := range e.Problems {
		add("Problem", p.Path+" "+p.Message)
	}
	return lines
}

// NeedsApprover reports whether answering a request can make an action run.
func NeedsApprover(request event.Event) bool {
	input, ok := request.(event.InputRequested)
	return !ok || input.Kind == event.AskOutcome
}

// Approvers returns the roles that a request or a set waits for.
func Approvers(e event.Event) (roles []string) {
	switch e := e.(type) {
	case errand.ChangeSet:
		for _, request := range e.Requests {
			roles = append(roles, request.Approvers...)
		}
	case event.ApprovalRequested:
		if e.SetID == "" { // a row goes with its set
			roles = slices.Clone(e.Approvers)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// AsksSecret reports whether an answer to a request may hold a secret.
func AsksSecret(request event.Event) bool {
	input, _ := request.(event.InputRequested)
	return slices.ContainsFunc(schema.Split(input.Schema, nil).Person, func(f schema.Field) bool { return f.Kind == schema.SecretField })
}

// visible spells out the characters that would hide or reorder part of a request.
func visible(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = card.Escape(line)
	}
	return strings.Join(lines, "\n")
}

// Choices lists the answers to a request that need no typing.
func Choices(request event.Event) (choices []Choice) {
	switch e := request.(type) {
	case event.ApprovalRequested:
		return decisions(e.RequestID, len(e.Problems) > 0)
	case errand.ChangeSet:
		return setChoices(e)
	case event.InputRequested:
		add := func(label string, value jsontext.Value) {
			choices = append(choices, Choice{Label: label, Answer: errand.Answer{RequestID: e.RequestID, Decision: event.Approve, Value: value}})
		}
		switch fields := Fields(e); len(fields) {
		case 0:
			add("Continue", nil)
		case 1:
			for _, o := range fields[0].Options() {
				object, _ := json.Marshal(map[string]jsontext.Value{fields[0].Name: o.Const}) // Const was read as JSON
				add(o.Label(), object)
			}
		}
		if e.CallID == "" { // a flow's question, which has its own ways out
			return choices
		}
		return append(choices, Choice{Label: "Cancel", Answer: errand.Answer{RequestID: e.RequestID, Decision: event.Deny}})
	default:
		return nil
	}
}

// decisions lists the answers to a request for approval. A refused edit cannot be approved as it is.
func decisions(id string, refusedEdit bool) []Choice {
	deny := Choice{Label: "Deny", Answer: errand.Answer{RequestID: id, Decision: event.Deny}}
	if refusedEdit {
		return []Choice{deny}
	}
	return []Choice{{Label: "Approve", Answer: errand.Answer{RequestID: id, Decision: event.Approve}}, deny}
}

// Chosen returns the choice whose label a person's message is.
func Chosen(request, message event.Event) (Choice, bool) {
	text, _ := message.(event.Text)
	for _, c := range Choices(request) {
		if text.Human && strings.EqualFold(strings.TrimSpace(text.Text), c.Label) {
			return c, true
		}
	}
	return Choice{}, false
}

// Answer reads a person's message as the answer to a request: a choice's label,
// the only field's value or file, a JSON object, or "name: value" lines. It
// returns false for a message that is no answer.
func Answer(request, message event.Event) (errand.Answer, bool) {
	if c, ok := Chosen(request, message); ok {
		return c.Answer, !c.ShowsRequests
	}
	if NeedsApprover(request) {
		return errand.Answer{}, false
	}
	asked := request.(event.InputRequested)
	fields := Fields(asked)
	answer := errand.Answer{RequestID: asked.RequestID, Decision: event.Approve}
	switch m := message.(type) {
	case event.JSON:
		answer.Value = m.Value
		return answer, m.Human && asked.CallID != ""
	case event.File:
		for _, f := range fields {
			if f.TakesFile() {
				answer.Files = map[string][]event.Attachment{f.Name: {m.File}}
				return answer, m.Human
			}
		}
	case event.Text:
		answer.Value = valueOf(m.Text, fields)
		// A flow reads words itself, which lets an intent interrupt its question.
		forFlow := asked.CallID == "" && len(fields) == 1
		return answer, m.Human && !forFlow && string(answer.Value) != "{}"
	}
	return answer, false
}

// valueOf gives strings, which the session turns into what the schema wants.
func valueOf(text string, fields []Field) jsontext.Value {
	if object := jsontext.Value(text); object.Kind() == '{' && object.IsValid() {
		return object
	}
	values := map[string]string{}
	for _, f := range fields {
		if len(fields) == 1 {
			values[f.Name] = strings.TrimSpace(text)
			break
		}
		for line := range strings.Lines(text) {
			if name, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(strings.TrimSpace(name), f.Name) {
				values[f.Name] = strings.TrimSpace(value)
			}
		}
	}
	object, _ := json.Marshal(values, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings always encode
	return object
}

// A Field is one property of a request's schema.
type Field struct {
	Name        string           `json:"-"`
	Required    bool             `json:"-"`
	Type        any              `json:"type"`
	Title       string           `json:"title"`
	Description string           `json:"description"`
	Format      string           `json:"format"`
	Const       jsontext.Value   `json:"const"`
	Enum        []jsontext.Value `json:"enum"`
	OneOf       []Field          `json:"oneOf"`
	Items       *Field           `json:"items"`
}

// Fields lists what a request asks for.
func Fields(request event.InputRequested) (fields []Field) {
	var object struct {
		Required []string `json:"required"`
	}
	_ = json.Unmarshal(request.Schema, &object) // the session checks the answer anyway
	properties, _ := jsonptr.Get(request.Schema, "/properties")
	for name, raw := range jsonptr.Children(properties) {
		f := Field{Name: name, Required: slices.Contains(object.Required, name)}
		_ = json.Unmarshal(raw, &f) // a field that is not understood is typed in
		fields = append(fields, f)
	}
	return fields
}

// TakesFile reports whether the field is for one or more files.
func (f Field) TakesFile() bool { return f.Format == "binary" || f.Items != nil && f.Items.TakesFile() }

// Options lists the field's fixed choices, each with its Const.
func (f Field) Options() (options []Field) {
	if f.Type == "boolean" {
		return []Field{{Title: "Yes", Const: jsontext.Value("true")}, {Title: "No", Const: jsontext.Value("false")}}
	}
	for _, value := range f.Enum {
		options = append(options, Field{Const: value})
	}
	for _, o := range f.OneOf {
		if o.Const != nil {
			options = append(options, o)
		}
	}
	return options
}

// Label names a field, or one of its options.
func (f Field) Label() string { return cmp.Or(f.Title, f.Name, jsonptr.Text(f.Const)) }
