package model_test

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/internal/wire"
)

// A vendor is a provider's protocol with the rules that its service enforces.
type vendor struct {
	fixture.Protocol
	// base is what the user adds to the server's address, and path what is served.
	base, path string
	check      func(body any, header http.Header) error
	// lessons is how many refusals a process may need to learn the server's ways.
	lessons int
}

var vendors = map[string]vendor{
	"chat":           {fixture.Chat, "", "/v1/chat/completions", checkChat, 0},
	"mistral":        {named(fixture.Chat, "devstral"), "/v1", "/v1/chat/completions", checkMistral, 2},
	"responses":      {fixture.Responses, "/v1", "/v1/responses", checkResponses, 0},
	"responses mock": {named(fixture.Responses, "gpt-mock-1"), "", "/v1/responses", checkResponses, 0},
	"anthropic":      {fixture.Anthropic, "", "/v1/messages", checkAnthropic, 0},
	"anthropic mock": {named(fixture.Anthropic, "mock"), "/v1/", "/v1/messages", checkAnthropic, 1},
	"gemini":         {fixture.Gemini, "", "/v1beta/models/gemini-3-flash:streamGenerateContent", checkGemini, 0},
	"gemini mock":    {named(fixture.Gemini, "mock"), "/v1beta", "/v1beta/models/mock:streamGenerateContent", checkGemini, 0},
}

// A strictServer plays a script, and answers 400 to what its vendor would.
type strictServer struct {
	vendor
	config model.Config

	mu       sync.Mutex
	script   []http.HandlerFunc
	accepted []string
	refused  []error
}

func serveStrictly(t *testing.T, v vendor) *strictServer {
	s := &strictServer{vendor: v}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.config = model.Config{BaseURL: server.URL + v.base, Client: server.Client(), Retries: 1}
	return s
}

func (s *strictServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	if r.URL.Path != s.path {
		http.NotFound(w, r)
		return
	}
	var body any
	err := json.Unmarshal(text, &body)
	if err == nil {
		err = s.check(body, r.Header)
	}
	s.mu.Lock()
	var reply http.HandlerFunc
	switch {
	case err != nil:
		s.refused, reply = append(s.refused, err), refusal(err.Error())
	case len(s.script) == 0:
		reply = refusal("the script has ended")
	default:
		s.accepted, reply, s.script = append(s.accepted, string(text)), s.script[0], s.script[1:]
	}
	s.mu.Unlock()
	reply(signer{w, s.signature(body)}, r)
}

// signature is the vendor's own. Anthropic's is bound to the request.
func (s *strictServer) signature(body any) string {
	if s.Name == "anthropic" {
		return binding(body, len(list(body, "messages")))
	}
	return "signed-by-" + s.Name
}

type signer struct {
	http.ResponseWriter
	signature string
}

func (s signer) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s signer) Write(p []byte) (int, error) {
	return io.WriteString(s.ResponseWriter, strings.ReplaceAll(string(p), fixture.Signature, s.signature))
}

func (s *strictServer) last() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted[len(s.accepted)-1]
}

func get(v any, path ...string) any {
	for _, name := range path {
		object, _ := v.(map[string]any)
		v = object[name]
	}
	return v
}

func list(v any, path ...string) []any { items, _ := get(v, path...).([]any); return items }
func str(v any, path ...string) string { text, _ := get(v, path...).(string); return text }

// An audit checks what all providers demand of calls, results and tools.
type audit struct {
	open, seen []string
	err        error
}

func (a *audit) require(ok bool, format string, args ...any) {
	if !ok && a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

var (
	legalID   = regexp.MustCompile(`^[\w-]{1,40}$`)
	legalName = regexp.MustCompile(`^[a-zA-Z_][\w-]{0,63}$`)
	legalKey  = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

func (a *audit) call(id, name string, arguments any) {
	if text, ok := arguments.(string); ok {
		arguments = nil
		wire.Unmarshal([]byte(text), &arguments)
	}
	_, isObject := arguments.(map[string]any)
	a.require(legalID.MatchString(id) && !slices.Contains(a.seen, id), "the id %q is illegal or repeated", id)
	a.require(legalName.MatchString(name) && isObject, "the call of %q is malformed", name)
	a.open, a.seen = append(a.open, id), append(a.seen, id)
}

func (a *audit) result(id string) {
	a.require(len(a.open) > 0 && a.open[0] == id, "the result %q answers no call", id)
	a.open = a.open[min(1, len(a.open)):]
}

func (a *audit) settled() error {
	a.require(len(a.open) == 0, "the calls %q have no results", a.open)
	return a.err
}

func (a *audit) tools(tools []any, schemaKey string, within ...string) {
	a.require(len(tools) <= 128, "too many tools")
	for _, t := range tools {
		t = get(t, within...)
		schema := get(t, schemaKey)
		a.require(legalName.MatchString(str(t, "name")), "the name %q is illegal", str(t, "name"))
		a.require(str(schema, "type") == "object" && get(schema, "oneOf") == nil, "a schema is not a plain object")
		properties, _ := get(schema, "properties").(map[string]any)
		for key := range properties {
			a.require(legalKey.MatchString(key), "the key %q is illegal", key)
		}
	}
}

func checkChat(body any, _ http.Header) error {
	var a audit
	a.tools(list(body, "tools"), "parameters", "function")
	for _, m := range list(body, "messages") {
		if str(m, "role") == "tool" {
			a.result(str(m, "tool_call_id"))
			continue
		}
		a.require(a.settled() == nil && (get(m, "content") != nil || get(m, "tool_calls") != nil), "a message is empty")
		for _, c := range list(m, "tool_calls") {
			a.call(str(c, "id"), str(c, "function", "name"), get(c, "function", "arguments"))
		}
	}
	return a.settled()
}

func checkMistral(body any, header http.Header) error {
	a, usersTurn := audit{err: checkChat(body, header)}, true
	for _, m := range list(body, "messages") {
		switch role, id := str(m, "role"), str(m, "tool_call_id"); {
		case role == "tool":
			a.require(len(id) == 9 && !strings.ContainsAny(id, "_-"), "Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", id)
		case role != "system" && get(m, "tool_calls") == nil:
			a.require(usersTurn == (role == "user"), "conversation roles must alternate user/assistant/user/assistant/...")
			usersTurn = !usersTurn
		}
	}
	return a.err
}

func checkResponses(body any, _ http.Header) error {
	var a audit
	tools, input := list(body, "tools"), list(body, "input")
	for i, item := range input {
		switch kind := str(item, "type"); {
		case kind == "function_call":
			a.call(str(item, "call_id"), str(item, "name"), get(item, "arguments"))
		case kind == "function_call_output":
			a.result(str(item, "call_id"))
		case kind == "reasoning":
			a.require(str(item, "encrypted_content") == "signed-by-responses", "the encrypted content could not be verified")
			a.require(i+1 < len(input) && str(input[i+1], "role") != "user", "an item of type 'reasoning' lacks its following item")
		case str(item, "role") != "assistant":
			tools, a.err = append(tools, list(item, "tools")...), a.settled()
		}
	}
	a.tools(tools, "parameters")
	a.require(slices.Contains(list(body, "include"), "reasoning.encrypted_content"), "nothing is stored, and no thoughts are asked for")
	a.require(!slices.ContainsFunc(tools, func(t any) bool { return get(t, "strict") != false }), "a tool is strict")
	return a.settled()
}

// binding digests all that a thinking block in the nth message is bound to.
func binding(body any, n int) string {
	tools := slices.DeleteFunc(slices.Clone(list(body, "tools")), func(t any) bool { return get(t, "defer_loading") == true })
	prefix, _ := wire.Marshal([]any{get(body, "system"), tools, list(body, "messages")[:n]})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(string(prefix), `"cache_control":{"type":"ephemeral"},`, ""))))
}

func checkAnthropic(body any, header http.Header) error {
	var a audit
	tools, messages, betas := list(body, "tools"), list(body, "messages"), header.Get("Anthropic-Beta")
	a.tools(tools, "input_schema")
	known := func(name string) {
		a.require(slices.ContainsFunc(tools, func(t any) bool { return str(t, "name") == name }), "%q is not among the tools", name)
	}
	dropping := str(body, "thinking", "block_binding", "prefix_mismatch_behavior") == "drop_block" && strings.Contains(betas, "thinking-binding")
	previous := "assistant"
	for i, m := range messages {
		role := str(m, "role")
		a.require((role == "user") == (previous == "assistant") && role != previous, "%s follows %s", role, previous)
		a.require(len(list(m, "content")) > 0, "message %d is empty", i)
		for _, b := range list(m, "content") {
			switch str(b, "type") {
			case "text":
				a.require(a.settled() == nil && strings.TrimSpace(str(b, "text")) != "", "a text is blank")
			case "thinking":
				a.require(dropping || str(b, "signature") == binding(body, i), "Invalid `signature`. The block is bound to a different conversation.")
			case "tool_use":
				a.call(str(b, "id"), str(b, "name"), get(b, "input"))
			case "tool_result":
				a.result(str(b, "tool_use_id"))
				for _, reference := range list(b, "content") {
					known(str(reference, "tool_name"))
				}
			case "tool_addition":
				known(str(b, "tool", "name"))
				a.require(strings.Contains(betas, "tool-changes"), "a beta is missing")
			}
		}
		previous = role
	}
	text, _ := wire.Marshal(body)
	marks := strings.Count(string(text), `"cache_control"`)
	a.require(previous != "assistant" && marks > 0 && marks <= 4, "the request ends with %s and has %d marks", previous, marks)
	return a.settled()
}

func checkGemini(body any, _ http.Header) error {
	var a audit
	for _, t := range list(body, "tools") {
		a.tools(list(t, "functionDeclarations"), "parametersJsonSchema")
	}
	previous := "model"
	for _, c := range list(body, "contents") {
		role, parts, due := str(c, "role"), list(c, "parts"), len(a.open)
		a.require(role == "user" || previous == "user", "a model turn must follow a user turn")
		a.require(len(parts) > 0 && (due == 0 || due == len(parts)), "%d parts answer %d calls", len(parts), due)
		for _, p := range parts {
			signature := str(p, "thoughtSignature")
			a.require(slices.Contains([]string{"", "signed-by-gemini", wire.PlaceholderSignature}, signature), "Corrupted thought signature.")
			if call := get(p, "functionCall"); call != nil {
				a.require(signature != "" || len(a.open) > 0, "Function call is missing a thought_signature.")
				a.call(str(call, "id"), str(call, "name"), get(call, "args"))
			} else if result := get(p, "functionResponse"); result != nil {
				a.result(str(result, "id"))
			}
		}
		previous = role
	}
	if previous != "user" {
		return cmp.Or(a.err, errors.New("requests ending with a model turn are not supported"))
	}
	return a.settled()
}
