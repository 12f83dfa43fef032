package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Bytes stand in for time, since they do not depend on the machine.
func TestOurPackagesDoLittleAtStartUp(t *testing.T) {
	const most = 48 << 10
	version := exec.Command(binary, "version")
	version.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := version.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, trace)
	}
	traced := 0
	for line := range strings.Lines(string(trace)) {
		var name string
		var at, clock, size float64
		_, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %f bytes", &name, &at, &clock, &size)
		if err != nil || name != "main" && !strings.HasPrefix(name, "github.com/errand/errand") {
			continue
		}
		traced++
		if size > most {
			t.Errorf("%s allocates %.0f bytes at start-up: use lazy.Regexp or sync.OnceValue for its variables", name, size)
		}
	}
	if traced == 0 {
		t.Errorf("none of our packages is in the trace:\n%s", trace)
	}
}
