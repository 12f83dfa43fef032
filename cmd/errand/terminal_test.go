//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A keyboardUser sits at a pseudo-terminal on which errand runs.
type keyboardUser struct {
	*world
	cmd *exec.Cmd
	tty *os.File

	screenMu sync.Mutex
	screen   []byte
	// read is how much of the screen earlier expectations have covered.
	read int
}

func (w *world) onTerminal(args ...string) *keyboardUser {
	u := &keyboardUser{world: w, cmd: w.command(args...)}
	var err error
	if u.tty, err = pty.StartWithSize(u.cmd, &pty.Winsize{Rows: 40, Cols: 160}); err != nil {
		w.Fatal(err)
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(u, u.tty) }) // it ends with the process
	w.Cleanup(func() {
		_ = u.cmd.Wait()
		copying.Wait()
		_ = u.tty.Close()
		if w.Failed() {
			w.Logf("the screen:\n%s", u.shown())
		}
	})
	return u
}

func (u *keyboardUser) Write(p []byte) (int, error) {
	u.screenMu.Lock()
	defer u.screenMu.Unlock()
	u.screen = append(u.screen, p...)
	return len(p), nil
}

func (u *keyboardUser) shown() string {
	u.screenMu.Lock()
	defer u.screenMu.Unlock()
	return string(u.screen)
}

// sees waits for texts to appear, one after another.
func (u *keyboardUser) sees(texts ...string) *keyboardUser {
	u.Helper()
	for _, text := range texts {
		u.eventually(text, func() bool { return strings.Contains(u.shown()[u.read:], text) })
		u.read += strings.Index(u.shown()[u.read:], text) + len(text)
	}
	return u
}

func (u *keyboardUser) types(keys string) *keyboardUser {
	u.Helper()
	if _, err := u.tty.WriteString(keys); err != nil {
		u.Fatal(err)
	}
	return u
}

func (u *keyboardUser) exits(want int) {
	u.Helper()
	_ = u.cmd.Wait()
	if got := u.cmd.ProcessState.ExitCode(); got != want {
		u.Fatalf("exit %d, want %d", got, want)
	}
}

func TestOnATerminalOneCallIsApprovedAndOneDenied(t *testing.T) {
	w := newWorld(t, order(dune), order(emma), says("Done."))
	u := w.onTerminal(w.with("run", "Order two")...)
	u.sees("1 change to Books at "+w.apiURL, "Order a book", "Dune", "[a]lways: ").types("v\r")
	u.sees("POST "+w.apiURL+"/orders", dune, "Approve?").types("y\r")
	u.sees("Emma", "Approve?").types("n too dear\r").sees("Done.").exits(0)
	w.wantWrites(dune)
	if !strings.Contains(w.asked()[2], "too dear") {
		t.Error("the model was not told the reason")
	}
}

func TestOnATerminalARefusedEditIsEditedFurther(t *testing.T) {
	w := newWorld(t, order(dune), says("Done."))
	u := w.onTerminal(w.with("run", "Order Dune")...)
	u.sees("Approve?").types("e\r").sees("edit: ").types(`{"body":{"title":[7],"note":"mine"}}` + "\r")
	u.sees("edit: ").types("\r").sees("[y/N]").types("y\r")
	u.sees("edit was refused", "/body/title", `"mine"`, "edit: ").types("\r")
	u.sees("cannot be approved").types("y\r").sees("cannot be approved").types("e\r")
	u.sees("edit: ").types("body.title=Emma\r").sees("edit: ").types("\r").sees("[y/N]").types("y\r").exits(0)
	w.wantWrites(`{"title":"Emma","note":"mine"}`)
}

func TestOnATerminalAnEditedSecretIsNotShown(t *testing.T) {
	w := newWorld(t, order(dune), says("Done."))
	w.write("api.yaml", strings.Replace(fmt.Sprintf(document, w.apiURL), "{title: {type: string}}", "{title: {type: string}, pin: {type: string, format: password}}", 1))
	u := w.onTerminal(w.with("run", "Order Dune")...)
	u.sees("needs body.pin", "body.pin", ": ").types("first-pin\r").sees("Approve?").types("e\r")
	u.sees("edit: ").types("body.pin=second-pin\r").sees(`"pin":"[redacted]"`, "edit: ")
	u.types(`{"body":{"title":"Emma","pin":"third-pin"}}`+"\r").sees("Emma", "edit: ")
	u.types("\r").sees("[y/N]").types("y\r").exits(0)
	w.wantWrites(`{"title":"Emma","pin":"third-pin"}`)
	if strings.Contains(u.shown(), "-pin") {
		t.Error("a secret is on the screen")
	}
}

func TestOnATerminalAlwaysLastsUntilItIsRevoked(t *testing.T) {
	w := newWorld(t, order(dune), order(emma), says("Done."), order(dune))
	u := w.onTerminal(w.with("chat")...)
	u.sees("> ").types("Order two\r").sees("[a]lways: ").types("a\r")
	u.sees("Done.", "> ").types("/allowed\r").sees("placeOrder", w.apiURL, "> ").types("/revoke placeOrder\r")
	u.sees("needs approval again", "> ").types("One more\r").sees("Approve?").types("\x04").exits(0)
	w.wantWrites(dune, emma)
}

func TestOnATerminalAlwaysIsOfferedOnlyWhereItHolds(t *testing.T) {
	w := newWorld(t, order(dune), says("Done."))
	w.write("strict.yaml", "approval: {autonomy: manual}")
	u := w.onTerminal(w.with("run", "--config", "strict.yaml", "Order Dune")...)
	u.sees("[e]dit: ").types("a\r").sees("[e]dit: ").types("n\r").exits(0)
	w.wantWrites()
}

func TestOnATerminalARunSignsInByItself(t *testing.T) {
	w := newWorld(t, calls("sign_in_tickets", `{}`), calls("list_tickets", `{}`), says("Two."))
	w.write("servers.json", `{"mcpServers":{"tickets":{"url":"`+w.guardedMCP()+`"}}}`)
	w.onTerminal(w.with("run", "What is open?", "--yes", "--mcp", "servers.json")...).sees("Sign in on this page", "Two.").exits(exitDone)
	if asked := w.asked(); !strings.Contains(asked[len(asked)-1], "two are open") {
		t.Errorf("the model was sent %s", asked[len(asked)-1])
	}
}

func TestOnATerminalASecretIsNotEchoed(t *testing.T) {
	w := newWorld(t, order("{}"), says("Done."))
	w.write("api.yaml", strings.Replace(fmt.Sprintf(document, w.apiURL), "properties: {title: {type: string}}", "required: [pin], properties: {pin: {type: string, format: password}}", 1))
	u := w.onTerminal(w.with("run", "Order")...)
	u.sees("body.pin", "password): ").types("hunter2\r").sees("Approve?").types("y\r").sees("Done.").exits(0)
	w.wantWrites(`{"pin":"hunter2"}`)
	if strings.Contains(u.shown(), "hunter2") {
		t.Error("the secret was shown")
	}
}

func TestOnATerminalCtrlCStopsTheRequestAndKeepsTheChat(t *testing.T) {
	w := newWorld(t, order(dune), says("Fine."))
	u := w.onTerminal(w.with("chat")...)
	u.sees("> ").types("Order Dune\r").sees("Approve?").types("y\x03")
	u.sees("Stopped.", "> ").types("Never mind\r").sees("Fine.", "> ").types("\x03").exits(0)
	w.wantWrites()
}

func TestOnATerminalEarlyKeysAnswerNothing(t *testing.T) {
	for name, press := range map[string]func(*keyboardUser){
		"typed ahead": func(u *keyboardUser) { u.types("y\ry\ry\r") },
		"half typed":  func(u *keyboardUser) { u.types("y\ry") },
		"pasted":      func(u *keyboardUser) { u.types("y\r\x1b[200~y\ny\n\x1b[201~\r") },
		"held": func(u *keyboardUser) {
			for range 60 { // for longer than the keyboard must rest
				u.types("y\r")
				time.Sleep(30 * time.Millisecond)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, order(dune), order(emma), says("Done."))
			u := w.onTerminal(w.with("run", "Order two")...).sees("Approve?")
			press(u)
			u.sees("Emma", "was ignored", "Approve?").types("\r").sees("Approve?").types("n\r").exits(0)
			w.wantWrites(dune)
		})
	}
}

func TestOnATerminalEarlyKeysTrustNoFile(t *testing.T) {
	w := newWorld(t)
	w.write("errand.yaml", "api: api.yaml")
	w.onTerminal("tools", "list").types("y\r").sees("was ignored", "Trust it?").types("\r").sees("no tools").exits(exitBadInput)
}

func TestOnATerminalRowsAreSearchedUntickedAndEdited(t *testing.T) {
	w := newIssues(t)
	u := w.onTerminal("run", "--api", "api.yaml", "--program", "close.js", "--input", `{"n":200}`)
	u.sees("200 changes", "not shown", "Approve all 200?").types("only 999\r").sees("no row 999", "Approve all").types("r\r")
	u.sees("200 of 200 ticked").types("ya").sees("0 of 200 ticked").types("/issue 19\r").sees("11 found").types("\x1b[B \x1b[F ")
	u.sees("2 of 200 ticked").types("v").sees("PATCH " + w.apiURL + "/issues/199").types("qe")
	u.sees("body.state", "edit: ").types("2\r").sees("parked", "body.state").types("3\r").sees("edit: ").types("\r")
	u.sees("[e]").types("\ry\r").sees("was ignored", "Approve 2 of 200?")
	w.wantWrites()
	u.types("y\r").sees("2 changes made, 198 not approved").exits(0)
	w.wantWrites("190=closed", "199=parked")
}

func TestOnATerminalAChatUndoesItsChanges(t *testing.T) {
	w := newIssues(t, closes(7, 8, 9), says("Done."))
	u := w.onTerminal(w.with("chat")...)
	u.sees("> ").types("/undo\r").sees("nothing has been changed", "> ").types("Close them\r")
	u.sees("Approve all 3?").types("except 2\r").sees("Approve 2 of 3?").types("y\r").sees("Done.", "> ").types("/undo\r")
	u.sees("Undo: 2 changes", "Approve all 2?").types("y\r").sees("2 changes made", "> ").types("\x04").exits(0)
	w.wantWrites("7=closed", "9=closed", "9=open", "7=open")
}
