package server

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/store"
)

// names are the patterns of the events that a client wants. None means all.
type eventNames []string

func namesOf(r *http.Request) eventNames {
	return strings.FieldsFunc(strings.Join(r.URL.Query()["names"], ","), func(c rune) bool { return c == ',' || c == ' ' })
}

func (n eventNames) excludes(e event.Event) bool {
	return len(n) > 0 && !slices.ContainsFunc(n, func(pattern string) bool { return event.Match(pattern, e.Name()) })
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, caller Caller) error {
	// A browser that reconnects keeps its URL, so the header is the newer cursor.
	cursor := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
	if cursor == deletedCursor {
		return errNoSession
	}
	after, err := number("the cursor (Last-Event-ID or after)", cursor, 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	session, err := s.openToWatch(r, caller, after)
	if err != nil {
		return err
	}
	ctx, cancel := s.streamContext(r)
	defer cancel()
	events, err := session.watch(ctx, after) // before the client hears that it may act
	if err != nil {
		return err
	}
	info := session.info
	w.Header().Set("Access-Control-Expose-Headers", "Errand-Seq, Errand-Created")
	w.Header().Set("Errand-Seq", strconv.FormatInt(info.Seq, 10))
	if info.ID != "" {
		w.Header().Set("Errand-Created", info.Created.UTC().Format(time.RFC3339Nano))
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		watchSocket(w, r, caller, events, cancel)
		return nil
	}

	out := startEventStream(w)
	defer out.end()
	if r.Method == http.MethodHead {
		return nil
	}
	_ = out.send(comment, nil, true) // Firefox shows a page no response until its body has begun
	wanted, v := namesOf(r), view{caller: caller}
	var line []byte
	for e, err := range events {
		if err != nil {
			if ctx.Err() == nil {
				s.endWithError(out, r, err)
			}
			break
		}
		e = v.of(e)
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
		line, err = event.Append(line[:0], e)
		if err != nil || out.send(id, line, caughtUp) != nil {
			break
		}
		if cap(line) > keptBuffer {
			line = nil
		}
	}
	if bearer.Expired(ctx) {
		s.endWithError(out, r, bearer.ErrExpired)
	}
	return nil
}

// openToWatch opens the session that a client's cursor belongs to.
func (s *Server) openToWatch(r *http.Request, caller Caller, after int64) (opened, error) {
	id, created := r.PathValue("id"), r.URL.Query().Get("created")
	session, err := s.open(r.Context(), caller, id)
	// Only an operator may wait for a session that anybody might yet create.
	if errors.Is(err, errNoSession) && caller.Operator && after == 0 && created == "" {
		return opened{Session: s.rt.Session(id)}, nil
	}
	if err != nil {
		return opened{}, err
	}
	if created != "" {
		when, err := time.Parse(time.RFC3339Nano, created)
		if err != nil {
			return opened{}, refuse(http.StatusBadRequest, `created must be the session's "created", or the Errand-Created of an earlier stream`)
		}
		if !when.Equal(session.info.Created) {
			return opened{}, errNoSession
		}
	}
	if after > session.info.Seq {
		return opened{}, refuse(http.StatusBadRequest, "the cursor %d is past the session's last event, %d", after, session.info.Seq)
	}
	return session, nil
}

// deletedCursor is the last SSE id of a deleted session. A browser reconnects by
// itself, and with a seq it would go on in any new session of the same id.
const deletedCursor = "deleted"

func (s *Server) endWithError(out *eventStream, r *http.Request, err error) {
	fields := "event: error\n"
	status, message := s.explain(r, err)
	if status == http.StatusNotFound {
		fields += "id: " + deletedCursor + "\n"
	}
	line, _ := json.Marshal(problem{message}, encoding) // a string always encodes
	_ = out.send(fields, line, true)                    // the stream ends either way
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

// watchSocket sends events over a WebSocket, and calls cancel once the client has gone.
func watchSocket(w http.ResponseWriter, r *http.Request, caller Caller, events iter.Seq2[event.Event, error], cancel func()) {
	// ServeHTTP has checked the origin.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	// The connection outlives the events by a moment, to say why it closes.
	alive := conn.CloseRead(context.WithoutCancel(r.Context()))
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

	wanted, v := namesOf(r), view{caller: caller}
	for e, err := range events {
		e = v.of(e)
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
		line, err := event.Marshal(e)
		if err != nil || patiently(alive, func(ctx context.Context) error { return conn.Write(ctx, websocket.MessageText, line) }) != nil {
			return
		}
	}
}

// patiently gives f as long as a client may take to read.
func patiently(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	return f(ctx)
}
