//go:build !windows

package terminal

import (
	"os/exec"
	"strings"
	"testing"
)

func TestJSONInACommandIsReadableAndReachesItWhole(t *testing.T) {
	const plain, tricky = `{"title":"Dune"}`, `{"title":"Ada's $HOME \n *"}`
	line := CommandLine("printf", "%s|", plain, tricky, "two words", "")
	if !strings.Contains(line, " '"+plain+"' ") {
		t.Errorf("the JSON is hard to edit in %s", line)
	}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	if want := plain + "|" + tricky + "|two words||"; err != nil || string(got) != want {
		t.Errorf("%s gave %q and %v, want %q", line, got, err, want)
	}
}
