package openai

import (
	"bytes"

	"github.com/errand/errand/model/internal/wire"
)

const openTag, closeTag = "<think>", "</think>"

// thinkTags takes out reasoning that a server left at the start of the content,
// between tags that may be split across chunks. A tag anywhere else is text.
type thinkTags struct {
	out   *wire.Output
	state thinkState
	held  []byte // may yet turn out to be a tag
}

// thinkState says where the text stands in relation to a leading <think> block.
type thinkState int

const (
	atStart thinkState = iota
	thinking
	afterThinking
	answering
)

func (t *thinkTags) write(piece []byte) {
	if t.state == answering {
		t.out.Text(piece)
		return
	}
	t.held = append(t.held, piece...)
	for t.advance() {
	}
}

// advance passes on what is certain, and says whether the state has changed.
func (t *thinkTags) advance() bool {
	trimmed := bytes.TrimLeft(t.held, " \t\r\n")
	switch t.state {
	case atStart:
		if rest, ok := bytes.CutPrefix(trimmed, []byte(openTag)); ok {
			t.held, t.state = rest, thinking
		} else if rest, ok := bytes.CutPrefix(trimmed, []byte(closeTag)); ok { // the prompt held the opening one
			t.held, t.state = rest, afterThinking
		} else if len(t.held) > 1<<10 || !bytes.HasPrefix([]byte(openTag), trimmed) && !bytes.HasPrefix([]byte(closeTag), trimmed) {
			t.state = answering
		}
		return t.state != atStart
	case thinking:
		if thought, rest, ok := bytes.Cut(t.held, []byte(closeTag)); ok {
			t.out.Thought(thought)
			t.held, t.state = rest, afterThinking
			return true
		}
		certain := len(t.held)
		if i := bytes.LastIndexByte(t.held, '<'); i >= 0 && bytes.HasPrefix([]byte(closeTag), t.held[i:]) {
			certain = i
		}
		t.out.Thought(t.held[:certain])
		t.held = append(t.held[:0], t.held[certain:]...)
	case afterThinking:
		t.held = trimmed
		if len(trimmed) > 0 {
			t.state = answering
			return true
		}
	case answering:
		t.flush()
	}
	return false
}

func (t *thinkTags) flush() {
	if t.state == thinking {
		t.out.Thought(t.held)
	} else {
		t.out.Text(t.held)
	}
	t.held = nil
}
