package terminal

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Chat takes messages until the input ends. The files go with the first.
func (c *Conversation) Chat(ctx context.Context, files []event.Attachment) (err error) {
	c.chatting = true
	if pending, _ := c.questions(ctx); len(pending) > 0 { // a new session has none
		err = c.takeUp(ctx, pending)
	}
	for {
		var failure error
		switch {
		case errors.Is(err, errLeft):
			return nil
		case errors.Is(err, errand.ErrWaiting):
		case errors.Is(err, errand.ErrStopped):
			c.Console.Notef("Stopped. The session is kept.")
		case err != nil && (ctx.Err() != nil || c.Console.Flush() != nil):
			return err
		case err != nil:
			c.Console.Error(err)
			if c.Console.Piped() {
				failure = ErrReported
			}
		}
		var text string
		if text, err = c.nextMessage(ctx); err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, errInterrupted) || ctx.Err() != nil {
				return failure
			}
			return err
		}
		switch command, rest, _ := strings.Cut(text, " "); command {
		case "/attach":
			var more []event.Attachment
			more, err = ReadFiles(typedPath(rest))
			files = append(files, more...)
		case "/resume":
			if _, err = c.Open(ctx); err == nil {
				err = c.Resume(ctx)
			}
		case "/undo":
			err = ifStored(c.Undo(ctx, strings.TrimSpace(rest)))
		case "/changes":
			err = ifStored(c.Console.PrintChanges(ctx, c.Session))
		case "/help", "/cancel", "/done": // the last two mean something only in a form
			c.Console.Notef("%s", chatHelp)
		default:
			if c.alwaysCommand(ctx, text) {
				continue
			}
			err, files = c.Send(ctx, text, files), nil
		}
	}
}

// ifStored words the error of a session that has had no message, and so is not stored yet.
func ifStored(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errors.New("nothing has been changed yet")
	}
	return err
}

// ErrReported is a failure of which the person has already been told.
var ErrReported = errors.New("the last request failed")

const chatHelp = `/attach FILE  send a file with the next message
/resume       go on after a failure or a stop
/undo [SET]   reverse the latest changes, or those of a set
/changes      list the change sets
/allowed      list the tools that you have approved "always"
/revoke TOOL  make one of them ask again
/NAME ...     use a skill
/exit         leave, as Ctrl-D does; the session is kept
In a form, Enter skips an optional field, /done skips them all and /cancel gives up.`

func (c *Conversation) nextMessage(ctx context.Context) (string, error) {
	c.Console.unseen = c.view.newChoices // a number that was typed ahead must not pick one
	c.view.newChoices = false
	for {
		text, err := c.Console.prompt(ctx, c.Console.err.paint(bold, "> "), false)
		text = strings.TrimSpace(text)
		switch n, _ := strconv.Atoi(text); {
		case isOneOf(text, "/exit", "/quit"):
			return "", io.EOF
		case 1 <= n && n <= len(c.view.choices):
			return c.view.choices[n-1], nil
		case text != "" || err != nil:
			return text, err
		}
	}
}
