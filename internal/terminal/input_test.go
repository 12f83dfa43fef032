package terminal

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/errand/errand"
)

func TestLinesMayArriveInPieces(t *testing.T) {
	c := newInput(iotest.OneByteReader(strings.NewReader("first\r\nsecond\r\r\nlast")))
	for _, want := range []string{"first", "second", "", "last"} {
		if !c.lines.Scan() || c.lines.Text() != want {
			t.Fatalf("got %q, want %q", c.lines.Text(), want)
		}
	}
}

func TestALinePastTheLimitIsRefused(t *testing.T) {
	longest := strings.Repeat("a", errand.MaxText)
	in := newInput(io.MultiReader(strings.NewReader(longest+"\n"), strings.NewReader(longest+"a\n")))
	if !in.lines.Scan() || len(in.lines.Bytes()) != len(longest) {
		t.Fatalf("a line at the limit: %v", in.lines.Err())
	}
	if in.lines.Scan() || !errors.Is(in.lines.Err(), bufio.ErrTooLong) {
		t.Errorf("a line past the limit: %v", in.lines.Err())
	}
}
