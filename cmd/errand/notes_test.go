package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheCommandLineAndTheTokenShareNotesUntilTheyAreErased(t *testing.T) {
	w := newWorld(t, calls("remember", `{"text":"Owns a zeppelin"}`), says("Noted.")) // each session begins the script afresh
	remembering := func(args ...string) []string { return w.with(append(args, "--builtins", "memory")...) }
	lastReads := func(text string, want bool) {
		t.Helper()
		if asked := w.asked(); strings.Contains(asked[len(asked)-1], text) != want {
			t.Errorf("%q in the request is not %v:\n%s", text, want, asked[len(asked)-1])
		}
	}
	w.errand(remembering("run", "--session", "one", "Remember my zeppelin")...).exits(3, "Owns a zeppelin")
	w.errand("notes").exits(0, "no notes")
	w.errand(remembering("approve", "one")...).exits(0)
	id := strings.Fields(w.errand("notes").exits(0).stdout.String())[0]

	w.errand("notes", "edit", id, "Owns a red zeppelin").exits(0)
	w.errand("notes", "delete", id, "note_unknown").exits(2, "no such note")
	s := w.listening(nil, remembering("serve")...)
	s.gets("GET /v1/notes", "", 200, "red zeppelin")
	s.gets("POST /v1/sessions/two/messages?wait=true", `{"text":"Hello"}`, 200, "waiting")
	s.terminate()
	lastReads("red zeppelin", true)
	w.errand(remembering("run", "--queue", "work", "Hello")...).exits(3)
	lastReads("zeppelin", false)

	w.errand("notes", "add", "--owner", "bob", "Owns a canoe").exits(0)
	w.errand("sessions", "erase", "operator").exits(0, "Sessions erased: 3")
	files, _ := filepath.Glob(filepath.Join(w.home, "sessions.db*"))
	for _, name := range files {
		if data, _ := os.ReadFile(name); strings.Contains(string(data), "zeppelin") {
			t.Errorf("%s still holds the note", name)
		}
	}
	if listed := w.errand("notes", "--owner", "bob", "--json").exits(0).stdout.String(); !strings.Contains(listed, `"text":"Owns a canoe"`) {
		t.Errorf("bob's notes are %s", listed)
	}
	w.errand(remembering("run", "Hello")...).exits(3)
	lastReads("Owns", false)
}
