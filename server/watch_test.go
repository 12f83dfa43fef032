package server_test

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
)

func TestAClientDropsMidMessageAndReturns(t *testing.T) {
	chunks := make(chan model.Chunk)
	s := serve(t, &errand.Agent{Model: piped(chunks)}, server.Config{})
	s.want(202, "POST /v1/sessions/a/messages", `{"text":"Hi"}`)

	var text string
	var last, finals, messages int
	read := func(until func(event.Event) bool) {
		for id, data := range s.open("GET /v1/sessions/a/events?after=0", "", "Last-Event-ID", strconv.Itoa(last)).frames() {
			e := s.event(data)
			if d, ok := e.(event.TextDelta); ok {
				text = text[:d.Offset] + d.Text
				if d.Final {
					finals++
				}
			} else if id == strconv.Itoa(last+1) {
				last++
			} else {
				t.Fatalf("got id %q, want %d", id, last+1)
			}
			if _, ok := e.(event.Message); ok {
				messages++
			}
			if until(e) {
				return
			}
		}
		t.Fatal("the stream ended")
	}
	chunks <- model.Chunk{Text: "Grüße, "}
	read(event.IsLive)
	chunks <- model.Chunk{Text: "世界"} // nobody is watching
	chunks <- model.Chunk{Text: "!"}
	var finished bool
	read(func(e event.Event) bool {
		if !finished {
			finished = true
			chunks <- model.Chunk{Reply: &model.Reply{Text: "Grüße, 世界! Bye.", Finish: model.FinishStop}}
		}
		return e.Name() == "agent.stopped"
	})
	if text != "Grüße, 世界! Bye." || finals != 1 || messages != 1 {
		t.Errorf("got %q, %d final pieces and %d messages", text, finals, messages)
	}
}

func TestSubAgentsEventsDoNotMoveTheCursor(t *testing.T) {
	var bought atomic.Int32
	lead := &errand.Agent{Name: "lead", Team: []*errand.Agent{shopper(&bought)},
		Model: modeltest.New(modeltest.Call("delegate", `{"agent":"shopper","task":"Buy tea"}`), modeltest.Say("Done."))}
	s := serve(t, lead, server.Config{})
	stream := s.open("GET /v1/sessions/a/events", "") // before the session exists
	s.has(s.ask("a", "Get tea"), `"status":"waiting"`, `"path":"shopper"`)
	s.has(s.answer(200, "a", `"decision":"approve"`), `"text":"Done."`)

	var last int
	var child string
	for id, data := range stream.frames() {
		head := s.event(data).Head()
		if head.SessionID != "a" {
			child = head.SessionID
		}
		want := ""
		if head.SessionID == "a" && head.Seq > 0 {
			last++
			want = strconv.Itoa(last)
		}
		if id != want {
			t.Fatalf("got id %q, want %q for %s", id, want, data)
		}
		if m, ok := s.event(data).(event.Message); ok && m.Text == "Done." {
			break
		}
	}
	s.has(s.want(400, "POST /v1/sessions/"+child+"/messages", `{"text":"Hi"}`), "sub-agent")
	s.has(s.want(200, "GET /v1/overview", ""), `"name":"buy","calls":1`)
}

func TestProviderDataNeverReachesAClient(t *testing.T) {
	s := serve(t, &errand.Agent{Model: modeltest.Always(func(*model.Request) (model.Reply, error) {
		return model.Reply{Text: "Hello.", Opaque: event.Opaque{Provider: "p", Data: []byte(`"signed"`)}}, nil
	})}, server.Config{})
	s.ask("a", "Hi")
	seen := s.want(200, "GET /v1/sessions/a/log", "")
	for _, data := range s.open("GET /v1/sessions/a/events?names=llm.message", "").frames() {
		s.has(data, `"name":"llm.message"`)
		seen += data
		break
	}
	_, data, err := s.dial("?names=llm.message", "errand", "bearer."+token).Read(t.Context())
	s.must(err)
	s.has(string(data), "Hello.")
	s.lacks(seen+string(data), "signed", "opaque")
}

func (s site) dial(query string, protocols ...string) *websocket.Conn {
	s.Helper()
	//nolint:bodyclose // the connection owns the body
	conn, _, err := websocket.Dial(s.Context(), s.web.URL+"/v1/sessions/a/events"+query, &websocket.DialOptions{Subprotocols: protocols})
	s.must(err)
	s.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

func TestWebSocketResumesFollowsAndSaysWhyItCloses(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	s.ask("a", "First")
	s.as("").want(http.StatusUnauthorized, "GET /v1/sessions/a/events", "", "Upgrade", "websocket", "Sec-WebSocket-Protocol", "errand, bearer.wrong")
	conn := s.dial("?after=1&names=message.*", "errand", "bearer."+token)
	s.ask("a", "Second")
	_, data, err := conn.Read(t.Context())
	s.must(err)
	s.has(string(data), "Second")
	s.server.EndStreams()
	if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusGoingAway {
		t.Errorf("closed with %v", err)
	}
}

func TestDeletingASessionEndsItsStream(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	s.ask("a", "Hi")
	var last string
	for id, data := range s.open("GET /v1/sessions/a/events", "").frames() {
		last = data
		if id == "1" {
			s.want(204, "DELETE /v1/sessions/a", "")
		}
	}
	s.has(last, "was deleted")
	s.want(404, "GET /v1/sessions/a/events", "", "Last-Event-ID", "1")
}
