package terminal

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/textfile"
)

// errInterrupted is what a prompt returns for Ctrl-C.
var errInterrupted = errors.New("interrupted")

// input is standard input, read as lines.
type input struct {
	in io.Reader
	fd int
	// keyboard is nil unless the input is a terminal.
	keyboard *keyboard
	// unseen says that a request has been shown, and no prompt has followed yet.
	unseen bool
	lines  *bufio.Scanner
	keys   *keys
	editor *term.Terminal
}

func newInput(in io.Reader) input {
	var typed *keyboard
	fd, isTerminal := terminalOf(in)
	if isTerminal {
		typed = &keyboard{buffer: bufio.NewReader(in)}
		in = typed
	}
	var lines *bufio.Scanner
	failed := func() bool { return lines.Err() != nil }
	lines = textfile.NewScanner(textfile.NewReader(in), errand.MaxText, splitLines(failed))
	return input{in: in, fd: fd, keyboard: typed, lines: lines}
}

// splitLines ends a line at LF, CRLF or CR. It does not wait to see what follows
// a CR, since the writer may be waiting for the reply.
// A line that a failure has cut short is not a line.
func splitLines(failed func() bool) bufio.SplitFunc {
	afterCR := false
	return func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			advance, data = 1, data[1:]
		}
		switch end := bytes.IndexAny(data, "\r\n"); {
		case end >= 0:
			afterCR = data[end] == '\r'
			return advance + end + 1, data[:end], nil
		case atEOF && len(data) > 0 && !failed():
			return advance + len(data), data, nil
		}
		return 0, nil, nil
	}
}

// unless returns what read does, unless ctx ends first. A read cannot be called
// off, so the console takes no more input after that.
func unless(ctx context.Context, read func() (string, error)) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// ReadLine returns the next line of standard input, or [io.EOF].
func (c *Console) ReadLine(ctx context.Context) (string, error) {
	if err := c.Flush(); err != nil {
		return "", err
	}
	return unless(ctx, func() (string, error) {
		switch {
		case c.lines.Scan():
			return c.lines.Text(), nil
		case errors.Is(c.lines.Err(), bufio.ErrTooLong):
			return "", BadInput(fmt.Errorf("a line of standard input is over %d MiB", errand.MaxText>>20))
		case errors.Is(c.lines.Err(), encoding.ErrInvalidUTF8):
			return "", BadInput(errors.New("standard input is not valid UTF-8: save it as UTF-8"))
		case c.lines.Err() != nil:
			return "", BadInput(fmt.Errorf("read standard input: %w", c.lines.Err()))
		default:
			return "", io.EOF
		}
	})
}

// ReadAll returns the whole of standard input as text.
func (c *Console) ReadAll(ctx context.Context) (string, error) {
	return unless(ctx, func() (string, error) {
		data, err := textfile.ReadAll(c.in, errand.MaxText)
		if err == nil {
			data, err = textfile.Decode(data)
		}
		if err != nil {
			err = BadInput(fmt.Errorf("read standard input: %w", err))
		}
		return string(data), err
	})
}

// Piped reports whether standard input is something other than a terminal.
func (c *Console) Piped() bool { return c.keyboard == nil }

// prompt asks for a line, after a label that is already clean.
func (c *Console) prompt(ctx context.Context, label string, secret bool) (string, error) {
	if err := c.Flush(); err != nil {
		return "", err
	}
	if c.unseen && !c.Piped() {
		c.unseen = false
		if err := c.giveTimeToRead(ctx); err != nil {
			return "", err
		}
	}
	if c.Interactive() {
		return c.edit(ctx, label, secret)
	}
	text, err := c.ReadLine(ctx)
	switch {
	case err != nil:
	case secret:
		c.say(label)
	default: // so that standard error reads as a transcript
		c.say(label + line(text, 200))
	}
	return text, err
}

// Confirm asks a question whose answer is no unless it is yes.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	text, err := c.prompt(ctx, Clean(question)+" [y/N] ", false)
	return isOneOf(text, "y", "yes"), err
}

func isOneOf(text string, words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(strings.TrimSpace(text), word) {
			return true
		}
	}
	return false
}

// BadInput marks an error as the person's to mend, like [errand.ErrInvalid].
func BadInput(err error) error {
	if err == nil {
		return nil
	}
	return badInput{err}
}

type badInput struct{ error }

func (badInput) Is(target error) bool { return target == errand.ErrInvalid }
func (e badInput) Unwrap() error      { return e.error }
