// Package terminal shows sessions to a person and takes their answers: richly on
// a terminal, as plain lines in a pipe, or as JSON.
//
// Text from models, APIs and documents is cleaned before it is styled, so the
// only escape sequences that are written are this package's own.
package terminal

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/errand/errand/event"
)

// Console is a process's three streams. Answers go to standard output, and all
// else to standard error.
type Console struct {
	// JSON makes standard output one JSON object a line.
	JSON bool

	input
	out, err screen

	mu      sync.Mutex
	buffer  *bufio.Writer
	failure error
	// live holds the lines at the bottom that are redrawn while a run goes on.
	live []string
}

// A screen is a stream that may be a terminal.
type screen struct {
	io.Writer
	palette
	fd       int
	terminal bool
}

func terminalOf(stream any) (fd int, ok bool) {
	if f, isFile := stream.(*os.File); isFile && term.IsTerminal(int(f.Fd())) {
		return int(f.Fd()), true
	}
	return 0, false
}

func newScreen(w io.Writer) screen {
	fd, terminal := terminalOf(w)
	terminal = terminal && os.Getenv("TERM") != "dumb" && enableEscapes(fd)
	return screen{w, palette(terminal && os.Getenv("NO_COLOR") == ""), fd, terminal}
}

func (s screen) size() (columns, rows int) {
	if s.terminal {
		columns, rows, _ = term.GetSize(s.fd)
	}
	return cmp.Or(max(columns, 0), 120), cmp.Or(max(rows, 0), 24)
}

func (s screen) columns() int {
	columns, _ := s.size()
	return columns
}

// New returns a console on the streams. Call [Console.Flush] at the end.
func New(in io.Reader, out, err io.Writer) *Console {
	return &Console{input: newInput(in), out: newScreen(out), err: newScreen(err), buffer: bufio.NewWriterSize(out, 64<<10)}
}

// Interactive reports whether a person can be asked.
func (c *Console) Interactive() bool {
	_, seen := terminalOf(c.err.Writer)
	return !c.Piped() && seen
}

// Flush writes what is buffered for standard output, and returns the first error
// in writing there.
func (c *Console) Flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = cmp.Or(c.failure, c.buffer.Flush())
	return c.failure
}

// print writes a line of the answer, which is already clean.
func (c *Console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.live) > 0 {
		c.erase()
		defer c.draw()
		defer c.buffer.Flush()
	}
	_, _ = c.buffer.WriteString(text) // Flush reports the error
	_ = c.buffer.WriteByte('\n')
}

// say writes a line of progress, which is already clean.
func (c *Console) say(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.buffer.Flush()
	c.erase()
	fmt.Fprintln(c.err, text)
	c.draw()
}

// setLive replaces the lines at the bottom. Each must fit the width.
func (c *Console) setLive(lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.buffer.Flush()
	c.erase()
	c.live = lines
	c.draw()
}

func (c *Console) erase() {
	if len(c.live) > 0 {
		fmt.Fprintf(c.err, "\r\x1b[%dA\x1b[J", len(c.live))
	}
}

func (c *Console) draw() {
	if len(c.live) > 0 {
		fmt.Fprintln(c.err, strings.Join(c.live, "\n"))
	}
}

// Printf writes a line to standard output.
func (c *Console) Printf(format string, args ...any) { c.print(Clean(fmt.Sprintf(format, args...))) }

// Notef writes a line to standard error.
func (c *Console) Notef(format string, args ...any) { c.say(Clean(fmt.Sprintf(format, args...))) }

// Error reports why a command, or one turn of it, failed.
func (c *Console) Error(err error) { c.say(c.err.paint(red, "errand: ") + Clean(err.Error())) }

func (c *Console) warn(text string) { c.say(c.err.paint(yellow, "warning: ") + Clean(text)) }

// PrintJSON writes v to standard output as one line.
func (c *Console) PrintJSON(v any) error {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		c.print(exact(string(data)))
	}
	return err
}

func (c *Console) printEvent(e event.Event) error {
	data, err := event.Marshal(e)
	if err == nil {
		c.print(exact(string(data)))
	}
	return err
}

// Logger returns a logger whose warnings appear on standard error.
func (c *Console) Logger() *slog.Logger { return slog.New(warnings{console: c}) }

type warnings struct {
	console *Console
	context string
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		w.context += " " + attr.String()
	}
	return w
}

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		w.context += " " + attr.String()
	}
	w.console.warn(r.Message + w.context)
	return nil
}
