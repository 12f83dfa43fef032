package chores_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/tool/openapi"
)

const document = `
openapi: 3.0.3
info: {title: Notes, version: "1"}
paths:
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      responses: {"200": {description: The note, content: &note {application/json: {schema: {type: object, properties: {text: {type: string}}}}}}}
    patch:
      requestBody: {content: *note}
      responses: {"200": {description: The note, content: *note}}
  /payments:
    post:
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      responses: {"200": {description: Paid}}
  /exports:
    post:
      responses: {"202": {description: Started}}
  /exports/1:
    get:
      responses: {"200": {description: The export}}
`

var (
	editNote    = scenario.Operation{Name: "PATCH /notes/{id}"}
	pay         = scenario.Operation{Name: "POST /payments"}
	startExport = scenario.Operation{Name: "POST /exports"}
	getExport   = scenario.Operation{Name: "GET /exports/1"}
)

// mock serves the document, and handles one request at a time.
type mock struct {
	mu     sync.Mutex
	writes []write
}

type write struct {
	*http.Request
	at time.Time
}

func serve(t *testing.T, handle func(m *mock, w http.ResponseWriter, r *http.Request)) (*mock, errand.Agent) {
	t.Helper()
	t.Parallel()
	m := new(mock)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/openapi.yaml" {
			fmt.Fprint(w, document)
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if r.Method != http.MethodGet {
			m.writes = append(m.writes, write{r, time.Now()})
		}
		w.Header().Set("Content-Type", "application/json")
		handle(m, w, r)
	}))
	t.Cleanup(server.Close)
	api, err := openapi.Load(t.Context(), server.URL+"/openapi.yaml", openapi.Config{BaseURL: server.URL})
	check(t, err)
	return m, using(api)
}

// sent lists the path of each write, with one of its headers.
func (m *mock) sent(header string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var list []string
	for _, w := range m.writes {
		list = append(list, strings.TrimSpace(w.URL.Path+" "+w.Header.Get(header)))
	}
	return strings.Join(list, ", ")
}

func editNotes(a *scenario.Actor) {
	call(a, editNote, `{"id":1,"body":{"text":"new"}}`, `{"id":2,"body":{"text":"new"}}`, `{"id":3,"body":{"text":"new"}}`)
}

// refuse answers one write, by its number, with a status and Retry-After.
func refuse(number, status int) func(*mock, http.ResponseWriter, *http.Request) {
	return func(m *mock, w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && len(m.writes) == number {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(status)
		}
		fmt.Fprint(w, `{"text":"old"}`)
	}
}

func TestARateLimitIsWaitedOutWithoutTheModelOrASecondApproval(t *testing.T) {
	m, agent := serve(t, refuse(2, http.StatusTooManyRequests))
	c := begin(t, agent, "Edit the notes", editNotes)
	c.finish(event.Approve)
	equal(t, m.sent(""), "/notes/1, /notes/2, /notes/2, /notes/3")
	equal(t, c.outcome(), "done [1 2 3] failed [] unknown [] denied [] not tried []")
	equal(t, len(c.model.Requests()), 2)
	equal(t, len(all[event.CallDelayed](c)), 1)
	if waited := m.writes[2].at.Sub(m.writes[1].at); waited < time.Second {
		t.Errorf("the write was sent again after %v", waited)
	}
}

func TestAWriteWithAnIdempotencyKeyIsSentAgainAfterA503(t *testing.T) {
	m, agent := serve(t, refuse(1, http.StatusServiceUnavailable))
	c := begin(t, agent, "Pay", func(a *scenario.Actor) { call(a, pay, `{}`) })
	once := "/payments " + c.waiting().Rows[0].CallID
	c.finish(event.Approve)
	equal(t, m.sent("Idempotency-Key"), once+", "+once)
	equal(t, c.outcome(), "done [1] failed [] unknown [] denied [] not tried []")
}

func TestAWriteWithoutAnIdempotencyKeyIsNotSentAgainAfterA503(t *testing.T) {
	m, agent := serve(t, refuse(2, http.StatusServiceUnavailable))
	c := begin(t, agent, "Edit the notes", editNotes)
	c.finish(event.Approve)
	equal(t, m.sent(""), "/notes/1, /notes/2")
	equal(t, c.outcome(), "done [1] failed [2] unknown [] denied [] not tried [3]")
	contains(t, c.results(), "503")
}

func TestAWriteThatLosesARaceIsAskedAboutAgain(t *testing.T) {
	texts := map[string]string{"/notes/1": "old", "/notes/2": "old", "/notes/3": "old"}
	m, agent := serve(t, func(m *mock, w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if r.Method == http.MethodPatch {
			if len(m.writes) == 2 { // Somebody gets in between errand's last read and its write.
				texts[path] = "theirs"
			}
			if r.Header.Get("If-Match") != `"`+texts[path]+`"` {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
			body, _ := io.ReadAll(r.Body)
			text, _ := jsonptr.Get(body, "/text")
			texts[path] = jsonptr.Text(text)
		}
		w.Header().Set("ETag", `"`+texts[path]+`"`)
		fmt.Fprintf(w, `{"text":%q}`, texts[path])
	})
	c := begin(t, agent, "Edit the notes", editNotes)
	c.answer(event.Approve)
	row := c.waiting().Rows[0]
	equal(t, fmt.Sprint(row.Held, " ", row.Fields[0].Old), `true "theirs"`)
	c.finish(event.Approve)
	equal(t, m.sent("If-Match"), `/notes/1 "old", /notes/2 "old", /notes/2 "theirs", /notes/3 "old"`)
	equal(t, c.outcome(), "done [1 2 3] failed [] unknown [] denied [] not tried []")
}

func TestTheModelWaitsForAJobThatAnswered202(t *testing.T) {
	_, agent := serve(t, func(m *mock, w http.ResponseWriter, _ *http.Request) {
		if time.Since(m.writes[0].at) < time.Second {
			w.Header().Set("Location", "/exports/1")
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusAccepted)
			return
		}
		fmt.Fprint(w, `{"state":"ready"}`)
	})
	c := begin(t, agent, "Export the notes", func(a *scenario.Actor) {
		call(a, startExport, `{}`)
		_, read := a.Request.LastCalls()
		if a.Request.Tool("wait") == nil || !strings.Contains(read, "Retry-After: 1") || !strings.Contains(read, "/exports/1") {
			a.Failf("wait is not offered, or the model is not told how long and where: %s", read)
		}
		a.Send(scenario.Reply{Tool: "wait", Arguments: []byte(`{"seconds":1}`)})
		call(a, getExport, `{}`)
	})
	c.finish(event.Approve)
	contains(t, c.results(), "ready")
}
