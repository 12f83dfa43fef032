package fold

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
)

// An entry is what the state keeps beside a message of the history.
type entry struct {
	// seq is that of the event behind the message. A result has its call's.
	seq     int64
	summary bool
	// These are measured on first use, so that old history costs a step nothing.
	digest        uint64
	bytes, tokens int
}

// measure fills in a message's digest and size.
func (en *entry) measure(m *model.Message) {
	if en.digest != 0 {
		return
	}
	var d xxhash.Digest
	d.Reset()
	en.bytes = 0
	write := func(parts ...string) {
		for _, part := range parts {
			n, _ := d.WriteString(part)
			en.bytes += n
		}
	}
	write(string(m.Role), m.Text, m.Thought, m.CallID)
	for _, c := range m.Calls {
		write(c.ID, c.Name, c.Arguments)
	}
	for _, f := range m.Files {
		write(f.Name, f.URL, f.ProviderID)
		n, _ := d.Write(f.Data)
		en.bytes += n
	}
	en.digest = d.Sum64() | 1
}

// Describe fills in a request's digest and sizes.
func Describe(e *event.ModelRequested, req *model.Request) {
	describe(e, req, make([]entry, len(req.Messages)))
}

// Describe is the quicker way for a request that holds the state's history.
func (s *State) Describe(e *event.ModelRequested, req *model.Request) { describe(e, req, s.entries) }

func describe(e *event.ModelRequested, req *model.Request, entries []entry) {
	var d xxhash.Digest
	d.Reset()
	size, _ := d.WriteString(req.System)
	size += HashTools(&d, req.Tools)
	var word [8]byte
	for i := range req.Messages {
		entries[i].measure(&req.Messages[i])
		size += entries[i].bytes
		_, _ = d.Write(binary.BigEndian.AppendUint64(word[:0], entries[i].digest))
	}
	e.Stage, e.Digest = req.Stage, strconv.FormatUint(d.Sum64(), 16)
	e.Messages, e.Tools, e.Bytes = len(req.Messages), len(req.Tools), size
}

// HashTools adds definitions to a digest, and returns their size in bytes.
func HashTools(d *xxhash.Digest, tools []model.Tool) (size int) {
	for _, t := range tools {
		_, _ = d.WriteString(t.Name)
		_, _ = d.WriteString(t.Description)
		_, _ = d.Write(t.Parameters)
		size += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	return size
}

// mediaTokens is about what a provider charges for an image or a page.
const mediaTokens = 1500

func messageTokens(m *model.Message) int {
	n := 4 + tokens.Estimate(m.Text) + tokens.Estimate(m.Thought)
	for _, c := range m.Calls {
		n += 12 + tokens.Estimate(c.Arguments)
	}
	for _, f := range m.Files {
		if strings.HasPrefix(f.MediaType, "text/") || strings.HasPrefix(f.MediaType, "application/json") {
			n += int(f.Size / 3)
		} else {
			n += mediaTokens
		}
	}
	return n
}

// Tokens estimates the size of the history's messages from one index up to another.
func (s *State) Tokens(from, to int) int {
	total := 0
	for i := from; i < to; i++ {
		if s.entries[i].tokens == 0 {
			s.entries[i].tokens = messageTokens(&s.history[i])
		}
		total += s.entries[i].tokens
	}
	return total
}

// Size estimates the next request in tokens, given those of its instructions and
// tools. It goes by the provider's count of the last request where that is larger.
func (s *State) Size(prefixTokens int) int {
	waiting := 0
	for _, e := range s.inbox {
		waiting += messageTokens(new(inputMessage(e)))
	}
	n := len(s.history)
	return waiting + max(prefixTokens+s.Tokens(0, n), s.reported+s.Tokens(min(s.measured, n), n))
}

// MostSize is a bound on [State.Size] that is cheaper to find: no token is
// shorter than a byte.
func (s *State) MostSize(prefixTokens int) int {
	most := s.reported + prefixTokens
	for i := s.measured; i < len(s.history); i++ {
		if len(s.history[i].Files) > 0 {
			return math.MaxInt
		}
		s.entries[i].measure(&s.history[i])
		most += s.entries[i].bytes
	}
	for _, e := range s.inbox {
		text, ok := e.(event.Text)
		if !ok {
			return math.MaxInt
		}
		most += len(text.Text) + len(text.Schema)
	}
	return most
}
