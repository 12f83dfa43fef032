package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/event"
)

func TestTheLogGivesEachRequestAsItWasSentAndAForkTriesAgain(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`)+retry+says("It is there already."), says("Noted."))
	first := w.errand(w.with("run", "--session", "s", "--yes", "order a book")...).exits(0, "Changed: ")
	first.prints("Noted.\n")
	for i, requested := range only[event.ModelRequested](w.errand("log", "s", "--json").exits(0).events()) {
		w.errand("log", "s", "--request", fmt.Sprint(requested.Seq)).exits(0).prints(w.asked()[i] + "\n")
	}
	w.errand("log", "s", "--request", "1").exits(2, "no llm.requested")

	w.errand("fork", "s").exits(2, "--at")
	w.errand("fork", "s", "--at", "999").exits(2, "no event 999")
	w.errand("fork", "s", "--at", "1", "--session", "s").exits(2, "another")
	w.errand("fork", "s", "--at", "1", "--session", "again").exits(0, "Changed: ").prints("again\n")
	w.errand(w.with("resume", "again")...).exits(0, "Nothing was changed.").prints("It is there already.\n")
	if told := w.asked()[2]; !strings.Contains(told, "Changed: ") || strings.Contains(told, "Noted.") {
		t.Errorf("the fork sent %s", told)
	}
	w.errand(w.with("undo", "again")...).exits(2, "nothing to undo")
	if len(w.writes()) != 1 {
		t.Errorf("the API got %q", w.writes())
	}
}
