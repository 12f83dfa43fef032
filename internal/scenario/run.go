package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Script decides the model's reply. Pending holds the steps that the API has not
// yet received. An error fails the run.
type Script func(req *Request, pending []Step) (Reply, error)

// Reply is text, a call, or both.
type Reply struct {
	Text      string
	Tool      string
	Arguments jsontext.Value
	// More holds further calls of the same reply.
	More []Call
}

// Call is one call of a reply.
type Call struct {
	Tool      string
	Arguments jsontext.Value
}

// Calling returns a reply that makes these calls, of which there is at least one.
func Calling(calls ...Call) Reply {
	return Reply{Tool: calls[0].Tool, Arguments: calls[0].Arguments, More: calls[1:]}
}

// Calls returns all the calls of the reply.
func (r Reply) Calls() []Call {
	if r.Tool == "" {
		return nil
	}
	return append([]Call{{r.Tool, r.Arguments}}, r.More...)
}

// Run serves one playing of a scenario on loopback.
type Run struct {
	// ModelURL is the base of a chat-completions API, and APIURL of the mock API.
	ModelURL, APIURL string

	scenario *Scenario
	script   Script
	server   *httptest.Server

	mu       sync.Mutex
	requests []*Request
	replies  []Reply
	// called counts the calls that the API got, and modelCalls those that the model made.
	called, modelCalls int
	err                error
}

// Start serves s until Close is called.
func Start(s *Scenario, script Script) *Run {
	r := &Run{scenario: s, script: script}
	r.server = httptest.NewServer(http.HandlerFunc(r.serve))
	r.ModelURL, r.APIURL = r.server.URL+"/model", r.server.URL+"/api"
	return r
}

// Close stops the servers.
func (r *Run) Close() { r.server.Close() }

// Requests returns what the model was sent, in order.
func (r *Run) Requests() []*Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Replies returns what the model answered, in order.
func (r *Run) Replies() []Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.replies)
}

// ErrUnfinished says that nothing has gone wrong but the task is not done.
var ErrUnfinished = errors.New("the task is unfinished")

// Err returns nil if the API got exactly the expected calls and the model gave
// its answer.
func (r *Run) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.err != nil:
		return r.err
	case r.called < len(r.scenario.Steps):
		return fmt.Errorf("%w: step %q was not called", ErrUnfinished, r.scenario.Steps[r.called].ID)
	case len(r.replies) == 0 || r.replies[len(r.replies)-1].Text != r.scenario.Answer:
		return fmt.Errorf("%w: the model did not reach its answer", ErrUnfinished)
	}
	return nil
}

func (r *Run) serve(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
	case r.err != nil:
		err = r.err
	case req.URL.Path == "/model/chat/completions":
		err = r.serveModel(w, body)
	case req.Method == http.MethodGet && req.Header.Get("Errand-Purpose") == "preview":
		// A read of a write's old values is no step of the task, and no model sees its reply.
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}")
	case strings.HasPrefix(req.URL.Path, "/api/"):
		err = r.serveAPI(w, req, body)
	default:
		http.NotFound(w, req)
	}
	if err != nil {
		r.err = err
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest) // which no client retries
		_ = json.MarshalWrite(w, object{"error": object{"message": err.Error()}})
	}
}

func (r *Run) serveAPI(w http.ResponseWriter, req *http.Request, body []byte) error {
	if r.called == len(r.scenario.Steps) {
		return fmt.Errorf("the API got a call too many: %s %s", req.Method, req.URL)
	}
	step := r.scenario.Steps[r.called]
	if err := step.check(req, body); err != nil {
		return fmt.Errorf("step %q: %w", step.ID, err)
	}
	r.called++
	if len(step.Response) > 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(cmp.Or(step.Status, http.StatusOK))
	_, _ = w.Write(step.Response)
	return nil
}

type object = map[string]any

func (r *Run) serveModel(w http.ResponseWriter, body []byte) error {
	req, err := parseRequest(body)
	if err != nil {
		return err
	}
	r.requests = append(r.requests, req)
	reply, err := r.script(req, r.scenario.Steps[r.called:])
	if err != nil {
		return err
	}
	r.replies = append(r.replies, reply)

	message, finish := object{"role": "assistant", "content": reply.Text}, "stop"
	var calls []object
	for i, call := range reply.Calls() {
		r.modelCalls++
		calls = append(calls, object{
			"index": i, "id": fmt.Sprint("call_", r.modelCalls), "type": "function",
			"function": object{"name": call.Tool, "arguments": string(compact(call.Arguments))},
		})
	}
	if calls != nil {
		message["tool_calls"], finish = calls, "tool_calls"
		if reply.Text == "" {
			message["content"] = nil
		}
	}
	completion := func(kind string, choice object) []byte {
		choice["index"] = 0
		data, _ := json.Marshal(object{"id": "scripted", "object": kind, "created": 0, "model": "scripted", "choices": []object{choice}}, json.Deterministic(true))
		return data
	}
	if !req.stream {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(completion("chat.completion", object{"message": message, "finish_reason": finish}))
		return nil
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: [DONE]\n\n",
		completion("chat.completion.chunk", object{"delta": message, "finish_reason": nil}),
		completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish}))
	return nil
}

// compact returns v without spaces or needless escapes, or nil if it is not JSON.
func compact(v jsontext.Value) jsontext.Value {
	out, err := jsontext.AppendFormat(nil, v)
	if err != nil {
		return nil
	}
	return out
}
