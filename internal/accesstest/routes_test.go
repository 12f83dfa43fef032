package accesstest

import (
	"go/scanner"
	"go/token"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testenv"
)

// want is a status for the owner, an approver, a stranger, the operator, and a request without a token.
type want [len(people)]int

// owners is for the owner and the operator. Nobody else learns that the thing exists.
func owners(status int) want { return want{status, 404, 404, status, 401} }

// own is for a thing that each caller names among their own, as the operator does too.
func own(status int) want       { return want{status, 404, 404, 404, 401} }
func callers(status int) want   { return want{status, status, status, status, 401} }
func operators(status int) want { return want{403, 403, 403, status, 401} }
func anybody(status int) want   { return want{status, status, status, status, status} }

const (
	form    = "--b\r\nContent-Disposition: form-data; name=text\r\n\r\nHi\r\n--b--\r\n"
	approve = `{"request_id":"REQUEST","decision":"approve"`
	console = `{"redirect_uri":"http://localhost/"}`
)

// routes has a row for each route, and may have several. [world] says what the sessions hold.
var routes = []struct {
	request, body string
	want          want
}{
	{"GET /v1/sessions", "", callers(200)},
	{"GET /v1/sessions?parent=asks", "", callers(200)},
	{"GET /v1/sessions?q=refund", "", callers(200)},
	{"GET /v1/sessions/asks", "", owners(200)},
	{"DELETE /v1/sessions/asks", "", owners(204)},
	{"POST /v1/sessions/asks/messages", `{"text":"Hi"}`, owners(202)},
	{"POST /v1/sessions/asks/files", form, owners(202)},
	{"POST /v1/sessions/asks/answers", approve + `}`, want{403, 202, 404, 202, 401}},
	{"POST /v1/sessions/asks/answers?wait=true", approve + `}`, want{403, 202, 404, 200, 401}},
	{"POST /v1/sessions/asks/answers", approve + `,"arguments":{"amount":1}}`, want{403, 403, 404, 403, 401}},
	{"POST /v1/sessions/asks/answers", `{"request_id":"REQUEST"}`, owners(400)},
	{"POST /v1/sessions/asks/sign-in", `{"request_id":"REQUEST"}`, want{409, 404, 404, 403, 401}},
	{"POST /v1/sessions/asks/answers", `{"request_id":"REQUEST","decision":"deny"}`, want{202, 202, 404, 202, 401}},
	{"POST /v1/sessions/asks/answers", `{"request_id":"req_other","decision":"approve"}`, owners(409)},
	{"POST /v1/sessions/asks/answers", `{"decision":"approve"}`, owners(400)},
	{"GET /v1/sessions/asks/allowed", "", owners(200)},
	{"DELETE /v1/sessions/asks/allowed/refund", "", owners(400)},
	{"GET /v1/sessions/asks/changes", "", owners(200)},
	{"POST /v1/sessions/asks/undo", "", owners(400)},
	{"POST /v1/sessions/asks/stop", "", owners(202)},
	{"POST /v1/sessions/asks/resume", "", owners(202)},
	{"GET /v1/sessions/asks/events", "", owners(200)},
	{"GET /v1/sessions/asks/events", "", owners(101)},
	{"GET /v1/sessions/unborn/events", "", want{404, 404, 404, 200, 401}},
	{"POST /v1/sessions/asks/events", `{"name":"signal.x"}`, owners(202)},
	{"GET /v1/sessions/asks/log", "", owners(200)},
	{"GET /v1/sessions/asks/fork?at=1", "", owners(200)},
	{"POST /v1/sessions/asks/fork", `{"at":1}`, owners(201)},
	{"GET /v1/sessions/asks/scenario", "", owners(200)},
	{"GET /v1/sessions/asks/requests/1", "", operators(400)},
	{"GET /v1/sessions/asks/figures", "", owners(200)},
	{"GET /v1/sessions/asks/flow", "", owners(200)},
	{"GET /v1/sessions/rests/files/1", "", owners(200)},
	{"GET /v1/sessions/rests/artifacts", "", owners(200)},
	{"GET /v1/sessions/rests/artifacts/file", "", owners(200)},
	{"POST /v1/sessions/rests/recipes/mine", "", want{202, 400, 400, 202, 401}},
	{"POST /agui", `{"threadId":"asks","runId":"r"}`, owners(200)},
	// A2A tells of a refusal in the body. Each caller has contexts of their own: see package a2a's tests.
	{"POST /a2a?A2A-Version=1.0", `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"asks.1"}}`, callers(200)},
	{"POST /a2a?A2A-Version=1.0", `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{}}`, callers(200)},
	{"GET /.well-known/agent-card.json", "", callers(200)},
	{"GET /hooks/chat?session_id=asks", "", want{101, 403, 403, 403, 401}},

	{"GET /v1/me", "", callers(200)},
	{"GET /v1/about", "", callers(200)},
	{"GET /v1/inbox", "", callers(200)},
	{"GET /v1/inbox/answered", "", callers(200)},
	{"GET /v1/inbox/summary", "", callers(200)},
	{"GET /v1/tools/tasks", "", callers(200)},
	{"GET /v1/overview", "", callers(200)},
	{"GET /v1/tools?q=mine", "", callers(200)},
	{"GET /v1/flow", "", callers(404)},
	{"GET /v1/flow/activity", "", callers(200)},
	{"GET /v1/openapi.yaml", "", callers(200)},
	{"GET /v1/recipes", "", callers(200)},
	{"DELETE /v1/recipes/mine", "", own(204)},
	{"GET /v1/notes", "", callers(200)},
	{"GET /v1/notes?owner=ada", "", want{200, 403, 403, 200, 401}},
	{"POST /v1/notes", `{"text":"Hi"}`, callers(200)},
	{"POST /v1/notes/NOTE", `{"text":"Hi"}`, own(200)},
	{"DELETE /v1/notes/NOTE", "", own(204)},
	{"GET /v1/schedules", "", callers(200)},
	{"POST /v1/schedules/SCHEDULE/pause", "", owners(200)},
	{"POST /v1/schedules/SCHEDULE/resume", "", owners(200)},
	{"DELETE /v1/schedules/SCHEDULE", "", owners(204)},

	{"POST /v1/recipes", `{"session_id":"rests","name":"saved"}`, operators(201)},
	{"POST /v1/broadcasts", `{"name":"signal.x"}`, operators(202)},
	{"GET /v1/subscriptions", "", operators(200)},
	{"POST /v1/subscriptions/hook/resume", "", operators(204)},
	{"DELETE /v1/subscriptions/hook", "", operators(204)},
	{"GET /v1/audit", "", operators(200)},
	{"DELETE /v1/people/ada", "", operators(200)},

	{"GET /oauth/callback?state=unknown&code=a", "", anybody(400)},
	{"GET /healthz", "", anybody(200)},
	{"GET /v1/login", "", anybody(200)},
	{"POST /v1/login/start", console, anybody(200)},
	{"POST /v1/login/token", `{"refresh_token":"unknown"}`, anybody(400)},
	{"POST /v1/login/end", console, anybody(200)},
	{"GET /", "", anybody(200)},
	{"GET /console.css", "", anybody(200)},
	{"GET /console.js", "", anybody(200)},
	{"GET /errand-chat.js", "", anybody(200)},
	{"GET /icon.svg", "", anybody(200)},
	{"GET /inter.woff2", "", anybody(200)},
	{"GET /licenses.txt", "", anybody(200)},
	// No token stands in for a webhook's signature.
	{"POST /hooks/github", `{}`, anybody(401)},
	{"POST /hooks/gitlab", `{}`, anybody(401)},
	{"POST /hooks/slack", `{}`, anybody(401)},
	{"POST /hooks/telegram", `{}`, anybody(401)},
}

func TestEveryRouteAsEverybody(t *testing.T) {
	for _, row := range routes {
		t.Run(row.request, func(t *testing.T) {
			headers := []string{"Content-Type", "application/json"}
			if row.body == form {
				headers = []string{"Content-Type", "multipart/form-data; boundary=b"}
			}
			if row.want[owner] == http.StatusSwitchingProtocols {
				headers = []string{"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="}
			}
			w := newWorld(t)
			for _, as := range []int{nobody, stranger, approver, owner, operator} {
				before := w.ownersThings()
				status, reply := w.do(as, row.request, row.body, headers...)
				if status != row.want[as] {
					t.Errorf("%s: got %d %.300s, want %d", people[as], status, reply, row.want[as])
				}
				entitled := as == owner || as == operator
				if !entitled && strings.Contains(reply, private) {
					t.Errorf("%s reads what is the owner's: %.1000s", people[as], reply)
				}
				mayChange := status < 300 && (entitled || as == approver && status != row.want[stranger])
				if !mayChange && w.ownersThings() != before {
					t.Errorf("%s has changed what is the owner's", people[as])
				}
				if mayChange && !strings.HasPrefix(row.request, "GET") {
					w = newWorld(t)
				}
			}
		})
	}
}

func (w *world) ownersThings() string {
	return w.get(owner, "/v1/sessions/asks/log", "/v1/sessions/rests/log", "/v1/notes", "/v1/schedules", "/v1/recipes")
}

func TestEveryRouteHasARow(t *testing.T) {
	mux, patterns := http.NewServeMux(), newWorld(t).server.Patterns()
	for _, pattern := range patterns {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	var tried []string
	for _, row := range routes {
		method, path, _ := strings.Cut(row.request, " ")
		_, pattern := mux.Handler(httptest.NewRequest(method, path, nil))
		if pattern == "" {
			t.Errorf("the row %q reaches no route: remove it, or have switchOn or newWorld mount it", row.request)
		}
		tried = append(tried, pattern)
	}
	for _, pattern := range patterns {
		if !slices.Contains(tried, pattern) {
			t.Errorf("the route %q has no row: add one to routes", pattern)
		}
	}
	// A route that only some setting mounts is not among the server's patterns yet.
	for _, start := range routesInSource(t) {
		if !slices.ContainsFunc(tried, func(pattern string) bool { return strings.HasPrefix(pattern, start) }) {
			t.Errorf("the source has the route %q, which no row tries: add one to routes, and mount it in switchOn or newWorld", start)
		}
	}
}

// routesInSource returns the strings that begin a route, in the packages that mount some.
func routesInSource(t *testing.T) (starts []string) {
	route := regexp.MustCompile(`^"((?:GET|POST|PUT|PATCH|DELETE) /\S*)"$`)
	for _, folder := range []string{"server", "server/a2a", "internal/wiring", "cmd/errand"} {
		files, _ := filepath.Glob(filepath.Join(testenv.Root(), folder, "*.go")) // the pattern is valid
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
			for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
				if parts := route.FindStringSubmatch(text); parts != nil {
					starts = append(starts, parts[1])
				}
			}
		}
	}
	if !slices.Contains(starts, "GET /hooks/chat") {
		t.Fatalf("the source was not found: it has only %q", starts)
	}
	return starts
}
