package main

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/event"
)

const dune, emma = `{"title":"Dune"}`, `{"title":"Emma"}`

func order(body string) string { return calls("placeOrder", `{"body":`+body+`}`) }

// waiting returns a world whose session s waits for approval.
func waiting(t *testing.T) (*world, *process) {
	w := newWorld(t, order(dune), says("Ordered."))
	p := w.errand(w.with("run", "--session", "s", "Order Dune")...).exits(3, "POST "+w.apiURL+"/orders", dune)
	p.prints("")
	w.wantWrites()
	return w, p
}

func TestThePrintedCommandApprovesOnce(t *testing.T) {
	w, p := waiting(t)
	w.errand(w.with("resume", "s")...).exits(3, dune)
	command := p.suggests("approve")
	w.errand(command...).exits(0).prints("Ordered.\n")
	w.errand(command...).exits(2, "already answered")
	w.errand(w.with("approve", "s")...).exits(2, "already answered")
	w.wantWrites(dune)
}

func TestForgottenFlagsDoNotSpendTheApproval(t *testing.T) {
	w, _ := waiting(t)
	model := []string{"approve", "s", "--model", "openai:test", "--model-url", w.modelURL}
	w.errand("approve", "s", "--api", "api.yaml").exits(2, "openai:test")
	w.errand(model...).exits(2, "placeOrder", "--api")
	w.wantWrites()
	w.errand(w.with("resume", "s", "--yes")...).exits(0).prints("Ordered.\n")
	w.wantWrites(dune)
}

func TestARefusedEditCanOnlyBeMended(t *testing.T) {
	w, _ := waiting(t)
	w.errand(w.with("approve", "s", "--arguments", "{")...).exits(2, "--arguments")
	refused := w.errand(w.with("approve", "s", "--yes", "--arguments", `{"body":{"title":7}}`)...).exits(3, "edit was refused", "/body/title")
	if command := refused.suggests("approve"); !slices.Contains(command, `{"body":{"title":7}}`) {
		t.Errorf("the edit is not offered for mending: %q", command)
	}
	w.errand(w.with("approve", "s")...).exits(2, "mend it")
	w.errand(w.with("resume", "s", "--yes")...).exits(3, "/body/title")
	w.wantWrites()
	events := w.errand(w.with("approve", "s", "--arguments", `{"body":`+emma+`}`, "--by", "ada", "--json")...).exits(0).events()
	w.wantWrites(emma)
	if answers := only[event.Answered](events); len(answers) == 0 || answers[0].By != "ada" || len(only[event.TextDelta](events)) == 0 {
		t.Errorf("want ada's answer and deltas in %v", events)
	}
}

func TestADenialTellsTheModelWhy(t *testing.T) {
	w, _ := waiting(t)
	w.errand(w.with("deny", "s", "--reason", "too dear")...).exits(0)
	w.wantWrites()
	if !strings.Contains(w.asked()[1], "too dear") {
		t.Error("the model was not told the reason")
	}
}

func TestOneOfSeveralProcessesApproves(t *testing.T) {
	w, _ := waiting(t)
	var statuses []int
	for _, p := range []*process{w.errand(w.with("approve", "s")...), w.errand(w.with("approve", "s")...), w.errand(w.with("approve", "s")...)} {
		statuses = append(statuses, p.status())
		if p.status() != 0 {
			p.exits(2, "already answered")
		}
	}
	slices.Sort(statuses)
	if !slices.Equal(statuses, []int{0, 2, 2}) {
		t.Errorf("exit statuses %v", statuses)
	}
	w.wantWrites(dune)
}

// hold makes the API sit on its nth write until released.
func (w *world) hold(nth int) (accepted, release chan struct{}) {
	accepted, release = make(chan struct{}), make(chan struct{})
	w.setOnWrite(func(r *http.Request, n int) {
		if n == nth {
			close(accepted)
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
	})
	return accepted, release
}

func TestAWriteIsNotRepeatedAfterAKill(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":`+dune+`}`, "placeOrder", `{"body":`+emma+`}`), says("Both ordered."))
	accepted, _ := w.hold(2)
	p := w.errand(w.with("run", "-s", "s", "--yes", "Order two")...)
	<-accepted
	_ = p.Process.Kill()
	p.status()
	w.errand(w.with("resume", "s", "--yes")...).exits(3, "unknown", "--outcome")
	w.errand(w.with("approve", "s")...).exits(3, "--outcome")
	w.errand(w.with("resume", "s", "--outcome", "happened")...).exits(0).prints("Both ordered.\n")
	w.wantWrites(dune, emma)
	if len(w.asked()) != 2 {
		t.Errorf("the model was asked %d times, want 2", len(w.asked()))
	}
}

func TestTwoProcessesShareOneRun(t *testing.T) {
	w := newWorld(t, order(dune), says("Done."))
	accepted, release := w.hold(1)
	first := w.errand(w.with("run", "-s", "s", "--yes", "Order Dune")...)
	<-accepted
	second := w.errand(w.with("run", "-s", "s", "--yes", "And be quick")...)
	for len(only[event.Text](w.errand("log", "s", "--json").exits(0).events())) < 2 {
		time.Sleep(20 * time.Millisecond)
	}
	close(release)
	first.exits(0).prints("Done.\n")
	second.exits(0).prints("Done.\n")
	w.wantWrites(dune)
	if last := w.asked()[len(w.asked())-1]; strings.Index(last, "And be quick") < strings.Index(last, `"role":"tool"`) {
		t.Errorf("the second message does not follow the result: %s", last)
	}
	for i, e := range w.errand("log", "s", "--json").exits(0).events() {
		if e.Head().Seq != int64(i+1) {
			t.Fatalf("event %d has seq %d", i+1, e.Head().Seq)
		}
	}
}

func TestSignalsKeepTheSession(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, order(dune), says("Ordered."))
			accepted, release := w.hold(1)
			p := w.errand(w.with("run", "-s", "s", "--yes", "Order Dune")...)
			<-accepted
			_ = p.Process.Signal(signal)
			time.AfterFunc(time.Second, func() { close(release) })
			p.exits(1, "errand resume s")
			w.errand(w.with("resume", "s")...).exits(0).prints("Ordered.\n")
			w.wantWrites(dune)
		})
	}
}

func TestSessionsMoveAndGo(t *testing.T) {
	w, _ := waiting(t)
	export := w.errand("sessions", "export").exits(0).stdout.String()
	w.start(export, "sessions", "import", "--store", "sqlite:moved.db").exits(0)
	w.errand("sessions", "prune", "--older-than", "0s", "--store", "moved.db").exits(0, "erased: 0")
	w.errand(w.with("approve", "s", "--store", "moved.db")...).exits(0)
	w.errand("sessions", "prune", "--older-than", "0s", "--store", "moved.db").exits(0, "erased: 1")
	w.errand("__complete", "approve", "").exits(0).prints("s\twaiting: Order Dune\n:36\n")
	w.errand("sessions", "delete", "s").exits(0)
	w.errand("sessions", "--json").exits(0).prints("")
}

func TestAStoreThatIsNotThereIsNeitherBackedUpNorErased(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{"sessions export", "sessions erase ada", "sessions prune --older-than 30d", "sessions compact", "audit"} {
		w.errand(strings.Fields(command+" --store mistyped.db")...).exits(exitBadInput, "there is no store at", "mistyped.db").prints("")
		w.errand(strings.Fields(command)...).exits(exitDone)
	}
	w.errand("sessions").exits(exitDone, "There are no sessions")
}
