package slacktest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const patience = 3 * time.Second

// Install sends signed requests to an app from now on. Until then deliveries wait for a socket.
func (w *Workspace) Install(app http.Handler) { w.change(func() { w.app = app }) }

// Deliver sends events at once. One that is not acknowledged in time is sent again: at
// once, after a minute and after five.
func (w *Workspace) Deliver(events ...map[string]any) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	for _, e := range events {
		var id string
		w.change(func() { id = w.newID() })
		delivering.Go(func() {
			for _, wait := range []time.Duration{0, 0, time.Minute, 5 * time.Minute} {
				time.Sleep(wait)
				if _, ok := w.deliver("events_api", object{"type": "event_callback", "team_id": Team, "event_id": id, "event": e}); ok {
					return
				}
			}
			w.change(func() { w.faults = append(w.faults, "an event was never acknowledged") })
		})
	}
}

// interact sends an interaction, which Slack never repeats.
func (w *Workspace) interact(payload object) (response []byte) {
	response, ok := w.deliver("interactive", payload)
	if !ok {
		w.change(func() { w.faults = append(w.faults, "an interaction was not acknowledged") })
	}
	return response
}

func (w *Workspace) deliver(kind string, payload object) (response []byte, ok bool) {
	var app http.Handler
	var s *socket
	var id string
	if !w.until(func() bool { app, s, id = w.app, w.socket, w.newID(); return app != nil || s != nil }) {
		return nil, false
	}
	if app == nil {
		return s.deliver(id, kind, payload)
	}
	body, _ := json.Marshal(payload)
	mediaType := "application/json"
	if kind == "interactive" {
		body, mediaType = []byte(url.Values{"payload": {string(body)}}.Encode()), "application/x-www-form-urlencoded"
	}
	r := Signed(SigningSecret, time.Now(), body)
	r.Header.Set("Content-Type", mediaType)
	out := &flushed{ResponseRecorder: httptest.NewRecorder(), whole: make(chan struct{})}
	go func() {
		defer out.Flush()
		app.ServeHTTP(out, r)
	}()
	select {
	case <-out.whole:
		return out.Body.Bytes(), out.Code == http.StatusOK
	case <-time.After(patience):
		w.change(func() { w.faults = append(w.faults, "a request had no response for three seconds") })
		return nil, false
	}
}

// Signed returns a request as Slack would sign it.
func Signed(secret string, at time.Time, body []byte) *http.Request {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/hooks/slack", bytes.NewReader(body))
	r.Header.Set("X-Slack-Request-Timestamp", fmt.Sprint(at.Unix()))
	r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return r
}

// flushed tells when a response is whole, although its handler may go on.
type flushed struct {
	*httptest.ResponseRecorder
	once  sync.Once
	whole chan struct{}
}

func (f *flushed) Flush() { f.once.Do(func() { close(f.whole) }) }

// A socket is a connection in Socket Mode.
type socket struct {
	conn *websocket.Conn
	// acks has a channel for each envelope that waits.
	acks sync.Map
}

func (w *Workspace) serveSocket(out http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(out, r, &websocket.AcceptOptions{OriginPatterns: []string{"api.slack.com"}})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	s := &socket{conn: conn}
	err = wsjson.Write(r.Context(), conn, object{"type": "hello"})
	w.change(func() { w.socket = s })
	for err == nil {
		var ack struct {
			ID      string          `json:"envelope_id"`
			Payload json.RawMessage `json:"payload"`
		}
		err = wsjson.Read(r.Context(), conn, &ack)
		if waiting, ok := s.acks.LoadAndDelete(ack.ID); ok {
			waiting.(chan []byte) <- ack.Payload
		}
	}
}

func (s *socket) deliver(id, kind string, payload object) (response []byte, ok bool) {
	ack := make(chan []byte, 1)
	s.acks.Store(id, ack)
	if wsjson.Write(context.Background(), s.conn, object{"type": kind, "envelope_id": id, "payload": payload}) != nil {
		return nil, false
	}
	select {
	case response = <-ack:
		return response, true
	case <-time.After(patience):
		return nil, false
	}
}

// Disconnect asks the app for a new socket, as Slack does every few hours.
func (w *Workspace) Disconnect() {
	var s *socket
	w.change(func() { s, w.socket = w.socket, nil })
	_ = wsjson.Write(context.Background(), s.conn, object{"type": "disconnect", "reason": "refresh_requested"})
}
