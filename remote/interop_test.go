package remote_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/remote"
)

func TestTheOfficialJavaScriptServer(t *testing.T) {
	testenv.NodeModule(t, "@a2a-js", "sdk", "package.json")
	for _, binding := range []string{"JSONRPC", "HTTP+JSON"} {
		t.Run(binding, func(t *testing.T) {
			s := teamWith(t, remote.Config{URL: startOfficial(t, binding), Token: token})
			s.lead.Approval.Auto = "--yes"
			s.start().ask("Pay it")
			s.has(s.pending(), "Which invoice?")
			s.has(s.follow(s.start().approve(`{"answer":"Number 7"}`)), "Number 7 is paid.", "receipt.txt")

			s.ask("Pay another")
			s.ask("Never mind")
			s.has(s.logs(), "The work that it began was cancelled.")
		})
	}
}

// startOfficial returns the URL of an agent on the official SDK.
func startOfficial(t *testing.T, binding string) string {
	node := exec.CommandContext(t.Context(), testenv.Program(t, "node"), filepath.Join(testenv.Root(), "interop", "a2a-server.mjs"), binding, token)
	node.Stderr = os.Stderr
	_, _ = node.StdinPipe() // neither fails before the start
	out, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() }) // the test's end has killed it
	address, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(address)
}
