package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A visit is what a person does in the console: go to a page, perhaps type into
// the field with a label, perhaps press buttons, and see the wanted text.
type visit struct {
	// afterHTTP has the job done over HTTP first, to have something to show.
	afterHTTP bool
	// In want, {n} stands for the job's size.
	page, want  string
	label, text string
	// press has the names of buttons. Of several with one name, the last is pressed.
	press []string
}

// chatting is a visit that sends one message. The empty page begins a session.
func chatting(page, text string) *visit {
	return &visit{page: page, label: "Message", text: text, want: lastWord}
}

// throughConsole returns what the page costs the browser. The server's share is the row for HTTP.
func throughConsole(ctx context.Context, f feature, j job) (spent cost, err error) {
	v, overHTTP := f.console, f.http
	f.http = func(j job, c client) error {
		if v.afterHTTP {
			if err := overHTTP(j, c); err != nil {
				return err
			}
		}
		var complaints bytes.Buffer
		want := strings.ReplaceAll(v.want, "{n}", message.NewPrinter(language.English).Sprint(j.n))
		args := []string{"--no", "tsx", "test/visit.ts", c.url + "/#/" + v.page, c.token, want, v.label, v.text}
		browser := exec.CommandContext(ctx, "npx", append(args, v.press...)...)
		browser.Dir, browser.Stderr = "../web", &complaints
		out, err := browser.Output()
		if err != nil {
			return fmt.Errorf("the browser (it needs Chromium, and npm ci in web): %w: %s", err, &complaints)
		}
		_, err = fmt.Sscan(string(out), &spent.cpu, &spent.peak)
		spent.cpu *= time.Millisecond
		return err
	}
	_, err = throughHTTP(ctx, f, j)
	return spent, err
}
