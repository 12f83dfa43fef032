package mcp

import (
	"bufio"
	"bytes"
	"io"
)

// A frame is what a server has printed in one piece: a JSON object, or other text.
type frame struct {
	text []byte
	// object says that it begins with a brace, and afterText that its line began before it.
	object, afterText bool
}

// frames reads objects from a program's output by their braces. Servers print banners
// without a newline, several messages on a line, and one message on several lines.
type frames struct {
	in *bufio.Reader
	// midLine is set once the line has had any text that is no object.
	midLine bool
}

func (f *frames) next() (frame, error) {
	const maxStray = 4096 // longer text comes in pieces
	var text []byte
	for len(text) < maxStray {
		b, err := f.in.ReadByte()
		if err != nil {
			return frame{}, err
		}
		if b == '{' && len(text) == 0 {
			return f.object()
		}
		if b == '{' {
			_ = f.in.UnreadByte() // one was just read
			break
		}
		if b == '\n' {
			f.midLine = false
			break
		}
		text = append(text, b)
		f.midLine = f.midLine || b > ' ' && b < 0x7f && b != '[' && b != ',' // a batch is its messages
	}
	return frame{text: bytes.TrimSpace(text)}, nil
}

// object reads to the closing brace, or to where it is plain that none will come.
func (f *frames) object() (frame, error) {
	out := frame{text: []byte{'{'}, object: true, afterText: f.midLine}
	var indented, quoted, escaped bool
	for depth := 1; depth > 0; {
		b, err := f.in.ReadByte()
		switch {
		case err == io.EOF:
			return out, nil
		case err != nil:
			return out, err
		case len(out.text) >= maxMessageSize:
			return out, errMessageTooLarge
		case b == '\n':
			indented = indented || len(bytes.TrimSpace(out.text)) == 1
			if f.midLine = false; quoted || !indented {
				return out, nil
			}
		case b == '{' && out.text[len(out.text)-1] == '\n': // nothing inside it would begin a line so
			return out, f.in.UnreadByte()
		case escaped:
			escaped = false
		case quoted:
			escaped, quoted = b == '\\', b != '"'
		case b == '"':
			quoted = true
		case b == '{':
			depth++
		case b == '}':
			depth--
		}
		out.text = append(out.text, b)
	}
	return out, nil
}
