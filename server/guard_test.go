package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

var fillIn = strings.NewReplacer("{id}", "a", "{seq}", "1", "{name}", "f", "{tool}", "buy")

func TestEveryRouteNeedsTheToken(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	for _, route := range append(s.server.Routes(), "GET /v1/nothing") {
		s.as("").want(401, fillIn.Replace(route), "{}")
		s.as("wrong").want(401, fillIn.Replace(route), "{}")
	}
	s.as("").want(401, "GET /v1/sessions?token="+token, "")
	s.as("").want(200, "GET /healthz", "")
	s.has(s.as("").open("GET /", "").header.Get("Content-Security-Policy"), "default-src 'none'")
	s.has(s.as("").open("GET /console.css", "").header.Get("Content-Type"), "text/css")
	if a, b := server.New(s.rt, server.Config{}).Token(), server.New(s.rt, server.Config{}).Token(); len(a) < 20 || a == b {
		t.Errorf("default tokens: %q and %q", a, b)
	}
}

func TestOnlyOneUserGetsAContestedID(t *testing.T) {
	s := serve(t, talker(), server.Config{Authenticate: byName})
	var accepted atomic.Int32
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			if s.as(fmt.Sprint("user", i)).open("POST /v1/sessions/a/messages", `{"text":"Mine"}`).status == 202 {
				accepted.Add(1)
			}
		})
	}
	all.Wait()
	if accepted.Load() != 1 {
		t.Errorf("%d users wrote to one session", accepted.Load())
	}
}

func TestAUserCannotTakeAnIDThatErrandGivesOut(t *testing.T) {
	ada := serve(t, talker(), server.Config{Authenticate: byName}).as("ada")
	for _, id := range []string{"github:acme:shop:7", "gitlab:acme:shop:-:mr:7", "telegram:42", "telegram:42:111", "a~b"} {
		ada.has(ada.want(400, "POST /v1/sessions/"+id+"/messages", `{"text":"Mine"}`), "reserved")
		ada.want(400, "POST /v1/sessions/"+id+"/events", `{"name":"signal.x"}`)
		ada.want(400, "POST /agui", `{"threadId":"`+id+`","runId":"r"}`)
	}
	ada.has(ada.as("root").want(200, "GET /v1/sessions", ""), `"sessions":[]`)
	ada.ask("ada:github", "Hi")
	ada.as("root").ask("github:acme:shop:7", "Hi")
}

func TestGuardCanShareASession(t *testing.T) {
	guard := func(_ context.Context, c server.Caller, info store.Info) bool {
		return c.Name == info.Owner || c.Name == "auditor"
	}
	s := serve(t, talker(), server.Config{Authenticate: byName, Guard: guard})
	s.as("ada").ask("a", "Hi")
	s.as("auditor").want(200, "GET /v1/sessions/a", "")
	s.as("bob").want(404, "GET /v1/sessions/a", "")
}

func TestHostAndOriginAreChecked(t *testing.T) {
	s := serve(t, talker(), server.Config{Hosts: []string{"Agents.example"}, Origins: []string{"https://app.example"}})
	for _, host := range []string{"localhost:80", "[::1]:80", "agents.example:443"} {
		s.want(200, "GET /v1/sessions", "", "Host", host)
	}
	s.has(s.want(403, "GET /v1/sessions", "", "Host", "other.example"), "Host")
	s.want(200, "GET /healthz", "", "Host", "other.example")
	s.want(200, "GET /v1/sessions", "", "Origin", s.web.URL)
	for _, origin := range []string{"https://other.example", "null", "http://127.0.0.1:1"} {
		s.has(s.want(403, "POST /v1/sessions/a/messages", `{"text":"Hi"}`, "Origin", origin), "Origin")
	}
	preflight := s.as("").open("OPTIONS /agui", "", "Origin", "https://app.example", "Access-Control-Request-Method", "POST")
	s.has(preflight.header.Get("Access-Control-Allow-Origin"), "https://app.example")
}

func TestRateIsLimitedForEachCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := server.New(errand.New(talker(), errand.Config{}), server.Config{Authenticate: byName, Rate: 1})
		status := func(name string) int {
			w, r := httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/v1/sessions", nil)
			r.Header.Set("Authorization", "Bearer "+name)
			handler.ServeHTTP(w, r)
			return w.Code
		}
		for range 20 {
			if status("ada") != 200 {
				t.Fatal("the burst was refused")
			}
		}
		over, other := status("ada"), status("bob")
		time.Sleep(time.Second)
		if later := status("ada"); over != 429 || other != 200 || later != 200 {
			t.Errorf("over the rate: %d; another caller: %d; later: %d", over, other, later)
		}
	})
}

func TestOpenStreamsAreLimited(t *testing.T) {
	s := serve(t, talker(), server.Config{MaxOpen: 2})
	s.open("GET /v1/sessions/a/events", "")
	s.open("GET /v1/sessions/a/events", "")
	s.has(s.want(429, "GET /v1/sessions/a/events", ""), "open")
}

func TestMountedRouteNeedsNoTokenAndKeepsTheLimits(t *testing.T) {
	s := serve(t, talker(), server.Config{MaxBody: 10, Rate: 0.1}).as("")
	s.server.Mount("POST /hooks/test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	s.has(s.want(200, "POST /hooks/test", "ping", "Host", "tunnel.example"), "ping")
	s.want(413, "POST /hooks/test", "far too many bytes")
	s.want(429, "POST /hooks/test", "ping")
	s.want(404, "POST /hooks/other", "ping")
}

func TestARefusalReachesAClientThatFirstSendsItsWholeBody(t *testing.T) {
	const size = 24 << 20 // more than sockets buffer
	s := serve(t, talker(), server.Config{MaxBody: size})
	for _, c := range []struct {
		token                  string
		declared, sent, status int
	}{{token, size + 1, size + 1, 413}, {"wrong", size, size, 401}, {token, size + 1, 0, 413}} {
		conn, err := net.Dial("tcp", s.web.Listener.Addr().String())
		s.must(err)
		_, err = fmt.Fprintf(conn, "POST /v1/sessions/a/messages HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
			c.token, c.declared, make([]byte, c.sent))
		s.must(err)
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		s.must(err)
		if cause, err := io.ReadAll(resp.Body); resp.StatusCode != c.status || !strings.Contains(string(cause), `"error"`) {
			t.Errorf("got %d %s (%v), want %d", resp.StatusCode, cause, err, c.status)
		}
		s.must(errors.Join(resp.Body.Close(), conn.Close()))
	}
}

func TestShutdownEndsStreamsAndLetsAnActionFinish(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	slow := tool.New("slow", "Take a while", func(ctx context.Context, _ struct{}) (string, error) {
		close(started)
		<-release
		return "finished", ctx.Err()
	})
	agent := &errand.Agent{Tools: tool.Set{slow}, Approval: errand.Approval{Auto: "test"}, Model: modeltest.New(modeltest.Call("slow", `{}`), modeltest.Say("Done."))}
	s := serve(t, agent, server.Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.web.URL = "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.server.Serve(ctx, listener) }()

	s.want(202, "POST /v1/sessions/a/messages", `{"text":"Go slow"}`)
	stream := s.open("GET /v1/sessions/a/events", "")
	<-started
	stop()
	_, err = io.ReadAll(stream.body)
	s.must(err)
	close(release)
	s.must(<-served)
	for e, err := range s.rt.Session("a").Log(t.Context(), 0) {
		s.must(err)
		if ended, ok := e.(event.CallEnded); ok && ended.Status == event.CallOK {
			return
		}
	}
	t.Error("the action's result was not stored")
}
