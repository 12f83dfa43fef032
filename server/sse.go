package server

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and finds dead peers.
	heartbeat = 20 * time.Second
	// writePatience is how long a client may refuse to read before it is cut off.
	// It loses nothing, since it can come back with its cursor.
	writePatience = time.Minute
	// comment is a frame that readers skip.
	comment = ":\n\n"
)

// An eventStream writes server-sent events.
type eventStream struct {
	mu      sync.Mutex
	w       http.ResponseWriter
	control *http.ResponseController
	beat    *time.Timer
	ended   bool
}

func startEventStream(w http.ResponseWriter) *eventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	s := &eventStream{w: w, control: http.NewResponseController(w)}
	_ = s.flush() // the next write meets the same error
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beat = time.AfterFunc(heartbeat, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.ended && s.write(comment, nil, true) == nil {
			s.beat.Reset(heartbeat)
		}
	})
	return s
}

// send writes whole lines of fields, then data, which has no line break.
func (s *eventStream) send(fields string, data []byte, flush bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(fields, data, flush)
}

func (s *eventStream) flush() error { return s.send("", nil, true) }

func (s *eventStream) write(fields string, data []byte, flush bool) error {
	_ = s.control.SetWriteDeadline(time.Now().Add(writePatience)) // not every writer has deadlines
	_, err := io.WriteString(s.w, fields)
	if data != nil { // an error sticks, so the last write reports it
		_, _ = io.WriteString(s.w, "data: ")
		_, _ = s.w.Write(data)
		_, err = io.WriteString(s.w, "\n\n")
	}
	if err != nil || !flush {
		return err
	}
	return s.control.Flush()
}

// end must be called before the handler returns.
func (s *eventStream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.beat.Stop()
}
