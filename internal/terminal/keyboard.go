package terminal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
)

// quietTime is how long the keyboard must rest, with a request on the screen,
// before keys count. It outlasts the usual delays before a held key repeats.
const quietTime = 700 * time.Millisecond

const ctrlC = 3

// A keyboard is a terminal's input, with a wait that can be given up. Only one
// read of the terminal is ever under way, so no key is lost or comes out of turn.
type keyboard struct {
	buffer *bufio.Reader
	// arrival reports on a read that was begun by a wait. It is nil if there is none.
	arrival chan error
}

func (k *keyboard) Read(p []byte) (int, error) {
	if k.arrival != nil {
		err := <-k.arrival
		k.arrival = nil
		if err != nil {
			return 0, err
		}
	}
	return k.buffer.Read(p)
}

// The keys that are not characters, as [keyboard.readKey] gives them.
const (
	keyEnter     = "\r"
	keyEscape    = "\x1b"
	keyBackspace = "\x7f"
	keyUp        = "\x1b[A"
	keyDown      = "\x1b[B"
	keyHome      = "\x1b[H"
	keyEnd       = "\x1b[F"
	keyPageUp    = "\x1b[5~"
	keyPageDown  = "\x1b[6~"
)

// otherSpellings holds what some terminals send for those keys.
var otherSpellings = map[string]string{
	"\n": keyEnter, "\b": keyBackspace, "\x1bOA": keyUp, "\x1bOB": keyDown,
	"\x1bOH": keyHome, "\x1b[1~": keyHome, "\x1bOF": keyEnd, "\x1b[4~": keyEnd,
}

// readKey returns one character or escape sequence from a raw terminal.
func (k *keyboard) readKey() (string, error) {
	if _, err := k.Read(nil); err != nil { // which waits for a read that is under way
		return "", err
	}
	r, _, err := k.buffer.ReadRune()
	if r == ctrlC {
		return "", errInterrupted
	}
	key := string(r)
	// A sequence arrives in one piece, which tells it from the Escape key.
	rest, _ := k.buffer.Peek(k.buffer.Buffered())
	if key == keyEscape && len(rest) > 1 && (rest[0] == '[' || rest[0] == 'O') {
		length := 2 + bytes.IndexFunc(rest[1:], func(r rune) bool { return r >= '@' })
		key += string(rest[:length])
		_, _ = k.buffer.Discard(length)
	}
	return cmp.Or(otherSpellings[key], key), err
}

// discardUntilQuiet drops keys until none has come for [quietTime], and reports
// whether there were any. Ctrl-C still counts.
func (k *keyboard) discardUntilQuiet(ctx context.Context) (dropped bool, err error) {
	for {
		if k.arrival == nil {
			arrival := make(chan error, 1)
			k.arrival = arrival
			go func() {
				_, err := k.buffer.Peek(1)
				arrival <- err
			}()
		}
		select {
		case <-ctx.Done():
			return dropped, context.Cause(ctx)
		case <-time.After(quietTime):
			return dropped, nil
		case err := <-k.arrival:
			k.arrival = nil
			if err != nil {
				return dropped, err
			}
		}
		typed, _ := k.buffer.Peek(k.buffer.Buffered()) // neither fails for what is buffered
		_, _ = k.buffer.Discard(len(typed))
		if slices.Contains(typed, ctrlC) {
			return dropped, errInterrupted
		}
		dropped = true
	}
}

// giveTimeToRead keeps keys that were typed ahead, held down or pasted from
// answering what has just appeared. The prompt follows, and keys count from then.
func (c *Console) giveTimeToRead(ctx context.Context) error {
	before, err := term.MakeRaw(c.fd) // which also frees a line that was not ended
	if err != nil {
		return err
	}
	dropped, err := c.keyboard.discardUntilQuiet(ctx)
	_ = term.Restore(c.fd, before)
	if dropped {
		c.Notef("What was typed before this question was ignored.")
	}
	return err
}

// edit reads a line from the keyboard, with arrow keys and history.
func (c *Console) edit(ctx context.Context, label string, secret bool) (string, error) {
	before, err := term.MakeRaw(c.fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(c.fd, before) }()
	if c.editor == nil {
		c.keys = &keys{Writer: c.err, in: c.keyboard}
		c.editor = term.NewTerminal(c.keys, "")
	}
	if c.err.terminal {
		fmt.Fprint(c.err, "\x1b[?2004h") // mark pasted text
		defer fmt.Fprint(c.err, "\x1b[?2004l")
	}
	_ = c.editor.SetSize(c.err.size())
	return unless(ctx, func() (text string, err error) {
		c.keys.interrupted = false
		c.editor.SetPrompt(label)
		if secret {
			text, err = c.editor.ReadPassword(label)
		} else {
			text, err = c.editor.ReadLine()
		}
		switch {
		case c.keys.interrupted:
			return "", errInterrupted
		case errors.Is(err, term.ErrPasteIndicator):
			err = nil
		case errors.Is(err, io.EOF):
			fmt.Fprint(c.err, "\r\n")
		}
		return strings.ReplaceAll(text, pastedNewline, "\n"), err
	})
}

// pastedNewline stands for a line end in pasted text, which must not send it.
const pastedNewline = "␤"

// keys feeds the line editor. It tells Ctrl-C from the end of input, which the
// editor does not, and keeps a paste of several lines together.
type keys struct {
	io.Writer
	in                   *keyboard
	pasting, interrupted bool
}

func (k *keys) Read(p []byte) (int, error) {
	const endClearEnter = "\x05\x15\r"
	if _, err := k.in.Read(p[:1]); err != nil {
		return 0, err
	}
	key := p[0]
	switch next, _ := k.in.buffer.Peek(min(5, k.in.buffer.Buffered())); {
	case key == 0x1b && strings.HasPrefix(string(next), "[20"):
		k.pasting = string(next) == "[200~"
	case k.pasting && (key == '\r' || key == '\n'):
		return copy(p, pastedNewline), nil
	case k.pasting && key < ' ' && key != 0x1b:
		return copy(p, " "), nil
	case key == ctrlC:
		k.interrupted = true
		return copy(p, endClearEnter), nil
	}
	return 1, nil
}
