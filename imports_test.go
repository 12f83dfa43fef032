package errand_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Every program links what the root imports. Providers, databases, sign-in, chat
// platforms and the engines for documents, conditions and programs must stay out.
func TestTheRootLinksOnlyLightLibraries(t *testing.T) {
	light := []string{
		"github.com/aymanbagabas/go-udiff",
		"github.com/cespare/xxhash/v2",
		"github.com/go-json-experiment/json",
		"github.com/google/jsonschema-go",
		"github.com/kljensen/snowball",
		"github.com/santhosh-tekuri/jsonschema/v6",
		"golang.org/x/crypto",
		"golang.org/x/net",
		"golang.org/x/sync",
		"golang.org/x/sys",
		"golang.org/x/text",
	}
	out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", ".").Output()
	linked := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
	if err != nil || !slices.Equal(linked, light) {
		t.Errorf("the root links %q (%v), want %q", linked, err, light)
	}
}
