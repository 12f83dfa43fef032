package sse_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/errand/errand/internal/sse"
)

func read(source io.Reader, limit int) (events []string, err error) {
	for r := sse.NewReader(source, limit); ; {
		e, err := r.Next()
		if err != nil {
			return events, err
		}
		events = append(events, string(e.Name)+"="+string(e.Data))
	}
}

var streams = map[string][]string{
	"\uFEFFevent: a\r\ndata:1\r\ndata: 2\r\n\r\ndata: 3\r\r":   {"a=1\n2", "=3"},
	": waiting\n\nretry: 500\n\nevent: a\n\ndata\n\ndata: a:b": {"=a:b"},
	"error: broke\n\n{\"error\":1}\n":                          {"error=broke", `error={"error":1}`},
	"data: " + strings.Repeat("x", 9000) + "\n\n":              {"=" + strings.Repeat("x", 9000)},
}

func TestEvents(t *testing.T) {
	for stream, want := range streams {
		if got, err := read(strings.NewReader(stream), 1<<20); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
			t.Errorf("%q: got %q and %v", stream, got, err)
		}
	}
}

func TestABrokenOrOversizedEventIsAnError(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("data: 1\n\ndata: 2\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := read(broken, 99); !slices.Equal(got, []string{"=1"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q and %v", got, err)
	}
	for _, stream := range []string{strings.Repeat("data: x\n", 99), strings.Repeat("x", 200)} {
		if _, err := read(strings.NewReader(stream), 99); !errors.Is(err, sse.ErrTooLarge) {
			t.Errorf("%q: got %v", stream, err)
		}
	}
}

func FuzzEventsDoNotDependOnReads(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole, _ := read(iotest.DataErrReader(strings.NewReader(stream)), 1<<30)
		if split, _ := read(iotest.OneByteReader(strings.NewReader(stream)), 1<<30); !slices.Equal(whole, split) {
			t.Errorf("read whole: %q; byte by byte: %q", whole, split)
		}
	})
}
