//go:build linux

package chaos

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/crosscheck"
)

// A world is all that outlives errand's processes: a model, and an API that
// keeps a ledger. For each job the model looks, pays, books and answers. Only a
// booking has an idempotency key.
type world struct {
	url string

	mu      sync.Mutex
	effects []crosscheck.Write
	keys    map[string]bool
	gates   map[string]*gate
}

func newWorld(t *testing.T) *world {
	w := &world{keys: map[string]bool{}, gates: map[string]*gate{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /model/chat/completions", w.think)
	mux.HandleFunc("GET /api/balance", func(http.ResponseWriter, *http.Request) { dawdle() })
	mux.HandleFunc("POST /api/", w.write)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// dawdle widens the moments at which a fault does the most harm.
func dawdle() { time.Sleep(rand.N(60 * time.Millisecond)) }

// A gate holds up the first request that comes to a point.
type gate struct {
	reached atomic.Bool
	opened  chan struct{}
}

// hold puts a gate at "JOB decide TOOL" or "JOB answer" in the model, or at
// "JOB TOOL" in the API, where the write has happened but is not yet confirmed.
func (w *world) hold(point string) *gate {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gates[point] = &gate{opened: make(chan struct{})}
	return w.gates[point]
}

func (w *world) pass(r *http.Request, point string) {
	w.mu.Lock()
	g := w.gates[point]
	w.mu.Unlock()
	if g != nil && !g.reached.Swap(true) {
		select {
		case <-g.opened:
		case <-r.Context().Done():
		}
	}
	dawdle()
}

func arguments(purpose string) string { return fmt.Sprintf(`{"body":{"for":%q}}`, purpose) }

func (w *world) write(out http.ResponseWriter, r *http.Request) {
	var body struct {
		For string `json:"for"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	key := r.Header.Get("Idempotency-Key")
	w.mu.Lock()
	if key == "" || !w.keys[key] {
		w.keys[key], w.effects = true, append(w.effects, crosscheck.Write{Arguments: arguments(body.For)})
	}
	w.mu.Unlock()
	w.pass(r, body.For)
}

func (w *world) ledger() []crosscheck.Write {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.effects)
}

func (w *world) happened(arguments string) bool {
	return slices.ContainsFunc(w.ledger(), func(write crosscheck.Write) bool { return write.Arguments == arguments })
}

const firstWords, lastWords = "That is ", "all done."

// For bulkJob the model makes one set of payments instead.
const bulkJob, bulkRows = "job 999999", 8

func bulkRow(number int) string { return fmt.Sprint("row ", number) }

var jobName = regexp.MustCompile(`job \d+`)

// think works on the latest job, from the number of results that follow it.
func (w *world) think(out http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct {
			Role    string         `json:"role"`
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	var job string
	var todo []string
	for _, m := range request.Messages {
		if name := jobName.Find(m.Content); m.Role == "user" && name != nil {
			job, todo = string(name), []string{"look", "pay", "book"}
		} else if m.Role == "tool" && len(todo) > 0 {
			todo = todo[1:]
		}
	}
	out.Header().Set("Content-Type", "text/event-stream")
	send := func(choice string, values ...any) {
		fmt.Fprintf(out, `data: {"choices":[{"index":0,`+choice+"}]}\n\n", values...)
		_ = http.NewResponseController(out).Flush()
	}
	if len(todo) == 0 {
		send(`"delta":{"content":%q}`, firstWords)
		w.pass(r, job+" answer")
		send(`"delta":{"content":%q},"finish_reason":"stop"`, lastWords)
	} else if job == bulkJob {
		for i := range bulkRows {
			send(`"delta":{"tool_calls":[{"index":%d,"id":"%[1]d","type":"function","function":{"name":"pay","arguments":%q}}]}`, i, arguments(bulkRow(i+1)))
		}
		send(`"delta":{},"finish_reason":"tool_calls"`)
	} else {
		w.pass(r, job+" decide "+todo[0])
		args := arguments(job + " " + todo[0])
		if todo[0] == "look" {
			args = "{}"
		}
		send(`"delta":{"tool_calls":[{"index":0,"id":"1","type":"function","function":{"name":%q,"arguments":%q}}]},"finish_reason":"tool_calls"`, todo[0], args)
	}
	_, _ = io.WriteString(out, "data: [DONE]\n\n")
}
