package wire

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// memo keeps the encoding of a conversation's tools and settled history, with
// copies to compare the next request against. Comparing is cheap, because equal
// strings usually share their memory.
type memo struct {
	owner    *Client
	learned  Workaround // those that the conversation's last request needed
	warned   bool
	loosened looseness // of all its tools

	*toolset
	head    head
	history []passage
}

// A head is a body up to where its messages begin, and what it was made from.
type head struct {
	system    string
	maxTokens int
	pieces    [][]byte
	first     []byte // the system prompt, where that is a message
}

// A passage is some whole turns, and their encoding.
type passage struct {
	messages []model.Message
	items    []byte
}

// A toolset is an encoded list of tools. It never changes, so the conversations
// that offer the same tools share one.
type toolset struct {
	workarounds Workaround
	tools       []model.Tool
	items       []byte
}

func (s *toolset) holds(workarounds Workaround, tools []model.Tool) bool {
	return s != nil && s.workarounds == workarounds && slices.EqualFunc(s.tools, tools, sameTool)
}

func (c *Client) memoOf(req *model.Request) *memo {
	if req.Memo == nil {
		return &memo{}
	}
	m, ok := req.Memo.Value.(*memo)
	if !ok || m.owner != c {
		m = &memo{owner: c}
		req.Memo.Value = m
	}
	return m
}

func (m *memo) forget() {
	*m = memo{owner: m.owner, learned: m.learned, warned: m.warned, loosened: m.loosened}
}

// keep drops the passages that are not the start of settled, and returns how
// many messages the others hold.
func (m *memo) keep(settled []model.Message) (kept int) {
	for i, p := range m.history {
		if !p.begins(settled[kept:]) {
			m.history = slices.Delete(m.history, i, len(m.history))
			break
		}
		kept += len(p.messages)
	}
	return kept
}

func (p passage) begins(messages []model.Message) bool {
	n := len(p.messages)
	if n > len(messages) || n < len(messages) && sameTurn(&messages[n-1], &messages[n]) {
		return false
	}
	for i := range n {
		if !sameMessage(&p.messages[i], &messages[i]) {
			return false
		}
	}
	return true
}

func (m *memo) remember(messages []model.Message, items []byte) {
	messages = slices.Clone(messages)
	for i := range messages {
		c := &messages[i]
		c.Files, c.Calls, c.Loads = slices.Clone(c.Files), slices.Clone(c.Calls), slices.Clone(c.Loads)
	}
	m.history = append(m.history, passage{messages, items})
}

// body returns the pieces of a request whose last messages are fresh.
func (m *memo) body(fresh []byte) [][]byte {
	body := append(make([][]byte, 0, len(m.head.pieces)+len(m.history)+3), m.head.pieces...)
	comma := 1 // the first message has none before it
	add := func(items []byte) {
		if len(items) > 0 {
			body, comma = append(body, items[comma:]), 0
		}
	}
	add(m.head.first)
	for _, p := range m.history {
		add(p.items)
	}
	add(fresh)
	return append(body, endOfBody)
}

var endOfBody = []byte("]}")

func sameTool(a, b model.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && a.Late == b.Late && bytes.Equal(a.Parameters, b.Parameters)
}

func sameMessage(a, b *model.Message) bool {
	return a.Role == b.Role && a.Text == b.Text && a.Thought == b.Thought &&
		a.CallID == b.CallID && a.Tool == b.Tool && a.Failed == b.Failed &&
		a.Opaque.Provider == b.Opaque.Provider && bytes.Equal(a.Opaque.Data, b.Opaque.Data) &&
		slices.Equal(a.Calls, b.Calls) && slices.Equal(a.Loads, b.Loads) && slices.EqualFunc(a.Files, b.Files, sameFile)
}

func sameFile(a, b event.Attachment) bool {
	return a.Name == b.Name && a.MediaType == b.MediaType && a.URL == b.URL && a.ProviderID == b.ProviderID &&
		a.Detail == b.Detail && bytes.Equal(a.Data, b.Data)
}

// IsReply says whether a message is an assistant's and has something to send.
// Providers refuse an empty one.
func IsReply(m *model.Message) bool {
	return m.Role == model.RoleAssistant && (len(m.Calls) > 0 || strings.TrimSpace(m.Text) != "")
}

func sameTurn(a, b *model.Message) bool { return !IsReply(a) && !IsReply(b) }

// turnStart returns where the turn begins that ends before messages[end].
func turnStart(messages []model.Message, end int) int {
	start := max(end-1, 0)
	for start > 0 && sameTurn(&messages[start-1], &messages[start]) {
		start--
	}
	return start
}

func turns(messages []model.Message) iter.Seq[[]model.Message] {
	return func(yield func([]model.Message) bool) {
		for start, end := 0, 1; start < len(messages); start, end = end, end+1 {
			for end < len(messages) && sameTurn(&messages[end-1], &messages[end]) {
				end++
			}
			if !yield(messages[start:end]) {
				return
			}
		}
	}
}
