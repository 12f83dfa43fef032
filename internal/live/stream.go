package live

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/event"
)

// openStreams bounds the messages that are being written at once in one session.
const openStreams = 16

// A stream is the text so far of a message that is being written. All watchers
// share it, each with an offset of its own. Its hub's mu guards it.
type stream struct {
	header    event.Header
	id        string
	thought   bool
	describes []string
	after     int64 // the hub's head when it began
	text      strings.Builder
	final     bool // a published stream ends by itself
	closed    bool // a model's stream ends with a stored event
}

// closeStreams drops the streams whose text a stored event makes obsolete.
func (h *Hub) closeStreams(e event.Event) {
	h.streams = slices.DeleteFunc(h.streams, func(s *stream) bool {
		switch e := e.(type) {
		case event.Message:
			s.closed = e.MessageID == s.id
		case event.Withdrawn:
			s.closed = e.MessageID == s.id
		case event.RunStarted: // the run that wrote it has died
			s.closed = s.header.RunID != "" && s.header.RunID != e.RunID && e.Seq > s.after
		}
		return s.closed
	})
}

// Publish shows a delta that comes from outside a run.
func (hs *Hubs) Publish(ctx context.Context, to Target, delta event.Event) error {
	defer hs.Enter(ctx, to.ID).Leave()
	h, info, err := hs.open(ctx, to.ID)
	defer h.Release()
	if err == nil {
		err = to.admit(IdentityOf(info))
	}
	if err == nil {
		d, thought := DeltaOf(delta)
		h.Write(event.Header{SessionID: h.id, Time: time.Now().UTC()}, d, thought)
	}
	return err
}

// Write shows the next piece of a message to the watchers on every node.
func (h *Hub) Write(header event.Header, d event.Delta, thought bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	d.Offset = atEnd
	d.Offset = h.write(header, d, thought)
	if d.Offset != atEnd {
		h.announce(header, d, thought)
	}
}

// Repeat announces the text so far, for watchers on other nodes that joined mid-message.
func (h *Hub) Repeat() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.streams {
		h.announce(s.header, event.Delta{MessageID: s.id, Text: s.text.String(), Describes: s.describes}, s.thought)
	}
}

// announce passes a delta to the other nodes. It may arrive after its session
// was replaced, so on the way its Path, which is otherwise empty, says whose it is.
func (h *Hub) announce(header event.Header, d event.Delta, thought bool) {
	if h.hubs.Relay != nil {
		header.Path = h.mark()
		h.hubs.Relay.Announce(deltaEvent(header, d, thought))
	}
}

// mark is the hub's identity as text. The caller holds mu.
func (h *Hub) mark() string { return strconv.FormatInt(h.identity.created, 36) }

// receive takes in a delta that another node has announced.
func (h *Hub) receive(delta event.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if header := delta.Head(); header.Path == h.mark() {
		header.Path = ""
		d, thought := DeltaOf(delta)
		h.write(header, d, thought)
	}
}

// atEnd is the offset of a delta that simply continues its message.
const atEnd = -1

// write adds a delta to its stream and returns its true offset. Deltas from other
// nodes may overlap or leave a gap, which the stored message mends. The caller holds mu.
func (h *Hub) write(header event.Header, d event.Delta, thought bool) (offset int) {
	i := slices.IndexFunc(h.streams, func(s *stream) bool { return s.id == d.MessageID && s.thought == thought })
	if i < 0 {
		if d.Offset > 0 {
			return d.Offset
		}
		h.openStream(&stream{header: header, id: d.MessageID, thought: thought, describes: d.Describes, after: h.head})
		i = len(h.streams) - 1
	}
	s := h.streams[i]
	if s.header.RunID != header.RunID {
		return d.Offset // nobody may write into the model's message
	}
	if d.Offset == atEnd {
		d.Offset = s.text.Len()
	}
	// Only the part that continues the text is taken.
	if known := s.text.Len() - d.Offset; known >= 0 && known <= len(d.Text) {
		s.text.WriteString(d.Text[known:])
	}
	s.header.Time = header.Time
	if d.Final {
		s.final = true
		h.streams = slices.Delete(h.streams, i, i+1)
	}
	h.wakeWatchers()
	return d.Offset
}

// openStream gives every watcher a place in a new stream. The caller holds mu.
func (h *Hub) openStream(s *stream) {
	h.streams = append(evict(h.streams, func(old *stream) bool {
		old.closed = old.header.RunID == "" // a publisher has left it unfinished
		return old.closed
	}), s)
	for _, c := range h.cursors {
		// A place that has been read from says where its message goes on.
		c.streams = append(evict(c.streams, func(p *streamPlace) bool { return p.sent == 0 }), &streamPlace{stream: s})
	}
}

// evict removes the first spare stream from a full list.
func evict[T any](list []T, spare func(T) bool) []T {
	if len(list) >= openStreams {
		if i := slices.IndexFunc(list, spare); i >= 0 {
			return slices.Delete(list, i, i+1)
		}
	}
	return list
}

// LeadsTo reports whether what was written of a message begins its final text and reasoning.
func (h *Hub) LeadsTo(messageID, text, thought string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !slices.ContainsFunc(h.streams, func(s *stream) bool {
		whole := text
		if s.thought {
			whole = thought
		}
		return s.id == messageID && !strings.HasPrefix(whole, s.text.String())
	})
}

// Written returns what has been written of a message's text and reasoning.
func (h *Hub) Written(messageID string) (text, thought string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.streams {
		if s.id == messageID && s.thought {
			thought = s.text.String()
		} else if s.id == messageID {
			text = s.text.String()
		}
	}
	return text, thought
}

func deltaEvent(header event.Header, d event.Delta, thought bool) event.Event {
	header.Seq = 0
	if thought {
		return event.ThoughtDelta{Header: header, Delta: d}
	}
	return event.TextDelta{Header: header, Delta: d}
}

// DeltaOf reads an event for which [event.IsLive] holds.
func DeltaOf(e event.Event) (d event.Delta, thought bool) {
	if e, ok := e.(event.ThoughtDelta); ok {
		return e.Delta, true
	}
	return e.(event.TextDelta).Delta, false
}
