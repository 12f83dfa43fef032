package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// Request is one chat-completions request.
type Request struct {
	// Prompt is the JSON of its tools and then of its messages: the text whose
	// tokens are counted.
	Prompt string
	// Body is the request as it was sent.
	Body     jsontext.Value
	Tools    []Definition
	Messages []Message
	stream   bool
}

// Definition is an entry of a request's tools.
type Definition struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

// Message is an entry of a request's messages.
type Message struct {
	Role    string         `json:"role"`
	Content jsontext.Value `json:"content"`
	Calls   []struct {
		ID       string `json:"id"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// Text returns the message's text, from all of its parts.
func (m Message) Text() string {
	if m.Content.Kind() == '"' {
		return plain(m.Content)
	}
	var text string
	for _, part := range jsonptr.Children(m.Content) {
		v, _ := jsonptr.Get(part, "/text")
		text += plain(v) + "\n"
	}
	return text
}

func parseRequest(body []byte) (*Request, error) {
	var parsed struct {
		Tools []struct {
			Function Definition `json:"function"`
		} `json:"tools"`
		Messages []Message `json:"messages"`
		Stream   bool      `json:"stream"`
	}
	if err := json.Unmarshal(body, &parsed); err != nil {
		return nil, fmt.Errorf("the model got a bad request: %w", err)
	}
	tools, _ := jsonptr.Get(body, "/tools")
	messages, _ := jsonptr.Get(body, "/messages")
	req := &Request{Prompt: string(compact(tools)) + string(compact(messages)), Body: body, Messages: parsed.Messages, stream: parsed.Stream}
	for _, t := range parsed.Tools {
		req.Tools = append(req.Tools, t.Function)
	}
	return req, nil
}

// Tool returns the definition with this name, or nil.
func (r *Request) Tool(name string) *Definition {
	if i := slices.IndexFunc(r.Tools, func(d Definition) bool { return d.Name == name }); i >= 0 {
		return &r.Tools[i]
	}
	return nil
}

// Offered returns the definition whose description begins with an operation such
// as "GET /pets", or nil.
func (r *Request) Offered(operation string) *Definition {
	for i, d := range r.Tools {
		rest, ok := strings.CutPrefix(d.Description, operation)
		if ok && (rest == "" || rest[0] == ' ' || rest[0] == '\n') {
			return &r.Tools[i]
		}
	}
	return nil
}

// LastCalls returns the ids of the model's latest calls, and the text of all their results.
func (r *Request) LastCalls() (ids []string, results string) {
	for _, m := range r.Messages {
		if len(m.Calls) > 0 {
			ids, results = nil, ""
		}
		for _, call := range m.Calls {
			ids = append(ids, call.ID)
		}
		if m.Role == "tool" {
			results += m.Text() + "\n"
		}
	}
	return ids, results
}

// Lacks returns a value of need that no result in the request shows, or nil.
func (r *Request) Lacks(need Need) jsontext.Value {
	var results strings.Builder
	for _, m := range r.Messages {
		if m.Role == "tool" {
			results.WriteString(m.Text() + "\n")
		}
	}
	for _, v := range slices.Concat(need.Values, need.Evidence) {
		if !Shows(results.String(), plain(v)) && !Shows(results.String(), string(compact(v))) {
			return v
		}
	}
	return nil
}

// Shows reports whether text holds value, other than inside a longer number or word.
func Shows(text, value string) bool {
	inWord := func(i int) bool {
		return 0 <= i && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	for from := 0; from <= len(text); from++ {
		i := strings.Index(text[from:], value)
		if i < 0 {
			break
		}
		from += i
		if !inWord(from-1) && !inWord(from+len(value)) {
			return true
		}
	}
	return false
}

// Unnamed returns the path of an argument, nested ones included, that the
// definition does not name, or "".
func (d Definition) Unnamed(arguments jsontext.Value) string {
	return d.unnamed([]jsontext.Value{d.Parameters}, arguments, "")
}

func (d Definition) unnamed(schemas []jsontext.Value, v jsontext.Value, path string) string {
	schemas = d.branches(schemas)
	for key, child := range jsonptr.Children(v) {
		pointers := []string{jsonptr.Append("/properties", key), "/additionalProperties"}
		if v.Kind() == '[' {
			pointers = []string{"/items", "/prefixItems/" + key}
		}
		var below []jsontext.Value
		for _, s := range schemas {
			for _, pointer := range pointers {
				if sub, _ := jsonptr.Get(s, pointer); sub.Kind() == '{' {
					below = append(below, sub)
				}
			}
		}
		if below == nil {
			return jsonptr.Append(path, key)
		}
		if found := d.unnamed(below, child, jsonptr.Append(path, key)); found != "" {
			return found
		}
	}
	return ""
}

// branches adds the schemas that these refer to or combine.
func (d Definition) branches(schemas []jsontext.Value) []jsontext.Value {
	followed := map[string]bool{}
	for i := 0; i < len(schemas); i++ {
		for keyword, v := range jsonptr.Children(schemas[i]) {
			switch keyword {
			case "$ref":
				if target, ok := jsonptr.Get(d.Parameters, strings.TrimPrefix(plain(v), "#")); ok && !followed[string(v)] {
					followed[string(v)], schemas = true, append(schemas, target)
				}
			case "allOf", "anyOf", "oneOf":
				for _, branch := range jsonptr.Children(v) {
					schemas = append(schemas, branch)
				}
			}
		}
	}
	return schemas
}
