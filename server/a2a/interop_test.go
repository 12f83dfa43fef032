package a2a_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/errand/errand/internal/testenv"
)

func TestTheOfficialJavaScriptClient(t *testing.T) {
	testenv.NodeModule(t, "@a2a-js", "sdk", "package.json")
	s, script := serve(t), filepath.Join(testenv.Root(), "interop", "a2a-client.mjs")
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "node"), script, s.web.URL, "ada").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.hasBought(1)
}
