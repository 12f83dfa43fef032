package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A frame is an event that held one string and nothing else of interest, without
// that string. Most events of a stream fit the frame of the one before, and so
// need no parsing.
type frame struct {
	before, after []byte
	write         func(piece []byte) // nil if there is no frame
}

// Piece passes a JSON string of the event to write. If the event holds nothing
// else, later ones that differ only in that string go to write unparsed.
func (o *Output) Piece(value jsontext.Value, write func(piece []byte)) {
	if len(value) > len(`""`) {
		o.frame.write = write
	}
	write(o.scanner.Unquote(value))
}

// learn takes the frame of the event that s has just read, if it has one.
func (f *frame) learn(s *Scanner) {
	if s.values != 1 || s.data[s.last.start] != '"' || len(s.Rest()) > 0 {
		f.write = nil
	}
	if f.write != nil {
		f.before, f.after = append(f.before[:0], s.data[:s.last.start]...), append(f.after[:0], s.data[s.last.end:]...)
	}
}

// take writes the string of an event that fits the frame. Any other ends the frame.
func (f *frame) take(event []byte, scratch *[]byte) bool {
	rest, begins := bytes.CutPrefix(event, f.before)
	quoted, ends := bytes.CutSuffix(rest, f.after)
	if f.write != nil && begins && ends {
		var err error
		if *scratch, err = jsontext.AppendUnquote((*scratch)[:0], quoted); err == nil {
			f.write(*scratch)
			return true
		}
	}
	f.write = nil
	return false
}
