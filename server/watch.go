package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// names are the patterns of the events that a client wants. None means all.
type names []string

func namesOf(r *http.Request) names {
	return strings.FieldsFunc(strings.Join(r.URL.Query()["names"], ","), func(c rune) bool { return c == ',' || c == ' ' })
}

func (n names) excludes(e event.Event) bool {
	return len(n) > 0 && !slices.ContainsFunc(n, func(pattern string) bool { return event.Match(pattern, e.Name()) })
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, caller Caller) error {
	// A browser that reconnects keeps its URL, so the header is the newer cursor.
	cursor := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
	after, err := number("the cursor (Last-Event-ID or after)", cursor, 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	session, info, err := s.open(r.Context(), caller, r.PathValue("id"))
	// Only an operator may wait for a session that anybody might yet create.
	if awaited := errors.Is(err, store.ErrNotFound) && caller.Operator && after == 0; err != nil && !awaited {
		return err
	}
	if after > info.Seq {
		return refuse(http.StatusBadRequest, "the cursor %d is past the session's last event, %d", after, info.Seq)
	}
	ctx, cancel := s.streamContext(r)
	defer cancel()
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		s.watchSocket(ctx, w, r, session, after)
		return nil
	}

	events := session.Watch(ctx, after) // before the client hears that it may act
	w.Header().Set("Errand-Seq", strconv.FormatInt(info.Seq, 10))
	out := startEventStream(w)
	defer out.end()
	if r.Method == http.MethodHead {
		return nil
	}
	wanted := namesOf(r)
	var line []byte
	for e, err := range events {
		if err != nil {
			if ctx.Err() == nil {
				_, message := s.explain(r, err)
				line, _ = json.Marshal(problem{message}, encoding)
				_ = out.send("event: error\n", line, true) // the stream ends either way
			}
			break
		}
		// Only the session's own seqs are cursors: not a sub-agent's or a broadcast's.
		head := e.Head()
		own := head.Seq > 0 && head.SessionID == session.ID()
		caughtUp := !own || head.Seq >= info.Seq
		if wanted.excludes(e) {
			if own && head.Seq == info.Seq && out.flush() != nil {
				break
			}
			continue
		}
		id := ""
		if own {
			id = "id: " + strconv.FormatInt(head.Seq, 10) + "\n"
		}
		if line, err = event.Append(line[:0], public(e)); err != nil || out.send(id, line, caughtUp) != nil {
			break
		}
		if cap(line) > keptBuffer {
			line = nil
		}
	}
	return nil
}

// keptBuffer is the most that an idle stream holds on to after a large event.
const keptBuffer = 4 << 10

// A browser cannot set headers on a WebSocket, so it offers the subprotocols
// "errand" and "bearer.TOKEN".
const (
	socketProtocol = "errand"
	tokenProtocol  = "bearer."
)

func withSocketToken(r *http.Request) *http.Request {
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if token, ok := strings.CutPrefix(strings.TrimSpace(protocol), tokenProtocol); ok {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", "Bearer "+token)
			break
		}
	}
	return r
}

func (s *Server) watchSocket(ctx context.Context, w http.ResponseWriter, r *http.Request, session *errand.Session, after int64) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := session.Watch(ctx, after)
	// ServeHTTP has checked the origin.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	// The connection outlives ctx by a moment, to say why it closes.
	alive := conn.CloseRead(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		for {
			select {
			case <-alive.Done():
				return
			case <-time.After(heartbeat):
				if patiently(alive, conn.Ping) != nil {
					return
				}
			}
		}
	}()

	wanted := namesOf(r)
	for e, err := range events {
		switch {
		case errors.Is(err, store.ErrNotFound):
			_ = conn.Close(websocket.StatusNormalClosure, "the session was deleted")
			return
		case err != nil:
			_ = conn.Close(websocket.StatusGoingAway, "connect again with the last seq")
			return
		case wanted.excludes(e):
			continue
		}
		line, err := event.Marshal(public(e))
		if err != nil || patiently(alive, func(ctx context.Context) error { return conn.Write(ctx, websocket.MessageText, line) }) != nil {
			return
		}
	}
}

func patiently(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	return f(ctx)
}
