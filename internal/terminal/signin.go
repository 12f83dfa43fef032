package terminal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// Visitor is the person at the console, as one who signs in to a service.
type Visitor struct{ Console *Console }

// Open prints the provider's page, and opens it with $BROWSER or the system's browser.
func (v Visitor) Open(_ context.Context, url string) error {
	v.Console.Notef("Sign in on this page, which should open in a browser on this machine:\n  %s", url)
	words := browserCommand(url)
	browser := exec.Command(words[0], words[1:]...) //nolint:noctx // a browser outlives the command that opens it
	if err := browser.Start(); err != nil {
		v.Console.Notef("No browser could be started (%v), so open the page yourself.", err)
		return nil
	}
	go func() { _ = browser.Wait() }() // the callback tells how it went
	return nil
}

// browserCommand involves no shell. In $BROWSER, %s stands for the address.
func browserCommand(url string) []string {
	chosen := os.Getenv("BROWSER")
	words, _ := shellquote.Split(chosen) // what does not parse counts as unset
	if _, err := os.Stat(chosen); err == nil {
		words = []string{chosen}
	}
	for i, word := range words {
		if i > 0 && strings.Contains(word, "%s") {
			words[i] = strings.ReplaceAll(word, "%s", url)
			return words
		}
	}
	switch {
	case len(words) > 0:
		return append(words, url)
	case runtime.GOOS == "darwin":
		return []string{"open", url}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler", url}
	}
	return []string{"xdg-open", url}
}

// Password asks for a user name and a password, which may also be piped in as two lines.
func (v Visitor) Password(ctx context.Context, service string) (username, password string, err error) {
	username, err = v.Console.prompt(ctx, "User name at "+line(service, 100)+": ", false)
	if err == nil {
		password, err = v.Console.prompt(ctx, "Password: ", true)
	}
	return strings.TrimSpace(username), password, err
}

// signIn signs the person in on this machine, and has the call go on.
func (c *Conversation) signIn(ctx context.Context, q question, request event.InputRequested) (after int64, err error) {
	info, err := c.Session.Info(ctx)
	if err != nil {
		return 0, err
	}
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release := c.Signals.catch(func() { stop(errInterrupted) })
	err = c.Keyring.AccountFor(info, request).Login(waiting, Visitor{c.Console})
	release()
	switch {
	case errors.Is(err, errInterrupted) || errors.Is(err, io.EOF) || ctx.Err() != nil:
		return 0, cmp.Or(err, ctx.Err())
	case err != nil:
		c.Console.Error(err)
		c.listWaiting([]question{q})
		return 0, errand.ErrWaiting
	}
	return c.submit(ctx, q, errand.Answer{Decision: event.Approve})
}
