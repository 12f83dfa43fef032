package doctest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testenv"
)

// given is what a fragment of Go may use without declaring it.
const given = `
var (
	ctx     context.Context
	agent   *errand.Agent
	rt      *errand.Runtime
	session *errand.Session
)
`

// libraries are the packages, beside errand's, that a fragment need not import.
var libraries = []string{
	"context", "errors", "fmt", "iter", "log", "log/slog", "net/http", "os", "strings", "time",
	"github.com/go-json-experiment/json", "github.com/go-json-experiment/json/jsontext",
}

func TestGoIsAnExcerptOrCompiles(t *testing.T) {
	blocks := blocksIn(t, "go")
	var tested strings.Builder
	for _, p := range packages(t) {
		files := glob(t, filepath.Join(p.dir, "*_test.go"))
		if len(files) > 0 && strings.Contains(p.path, "/examples/") {
			files = glob(t, filepath.Join(p.dir, "*.go"))
		}
		for _, name := range files {
			tested.WriteString(unindent(read(t, name)))
		}
	}
	h := newHarness(t)
	for _, b := range blocks {
		if strings.Contains(tested.String(), unindent(b.text)) {
			continue
		}
		if err := h.check(b.text); err != nil {
			t.Errorf("%s: this is not part of a test or a tested example, and does not compile:\n%v", b.place, err)
		}
	}
}

func TestHarnessRefusesWrongGo(t *testing.T) {
	t.Chdir(testenv.Root())
	h := newHarness(t)
	for code, right := range map[string]bool{
		`answer, err := session.Ask(ctx, "Hi")`:          true,
		`func name(e event.Event) string { return "x" }`: true,
		`return rt.Close(ctx)`:                           true,
		`answer, err := session.Ask("Hi")`:               false,
		`rt.Sessions("a")`:                               false,
		`errand.New(agent, errand.Config{Stor: nil})`:    false,
		`for {`: false,
	} {
		if err := h.check(code); (err == nil) != right {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestReadmeShowsTheHelloWorld(t *testing.T) {
	t.Chdir(testenv.Root())
	hello := read(t, "examples/hello/main.go")
	if !strings.Contains(read(t, "README.md"), "```go\n"+hello+"```") {
		t.Error("README.md does not show examples/hello/main.go as it is")
	}
	if lines := strings.Count(hello, "\n"); lines >= 35 {
		t.Errorf("the hello-world has %d lines, want under 35", lines)
	}
}

func TestEveryPublicPackageHasAnExample(t *testing.T) {
	const onlyCompiled = "storetest" // it needs a *testing.T, which no Example has
	t.Chdir(testenv.Root())
	for _, p := range slices.DeleteFunc(packages(t), pkg.private) {
		var files []*ast.File
		for _, name := range glob(t, filepath.Join(p.dir, "*_test.go")) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		if !slices.ContainsFunc(doc.Examples(files...), func(e *doc.Example) bool {
			return e.Output != "" || e.EmptyOutput || p.name == onlyCompiled
		}) {
			t.Errorf("%s has no Example with an Output comment", p.path)
		}
	}
}

type pkg struct{ name, path, dir string }

func (p pkg) private() bool { return p.name == "main" || strings.Contains(p.path, "/internal/") }

func packages(t *testing.T) (all []pkg) {
	t.Helper()
	for _, line := range output(t, "go", "list", "-find", "-f", "{{.Name}} {{.ImportPath}} {{.Dir}}", "./...") {
		fields := strings.SplitN(line, " ", 3)
		all = append(all, pkg{fields[0], fields[1], fields[2]})
	}
	return all
}

func unindent(code string) string {
	var b strings.Builder
	for line := range strings.Lines(code) {
		b.WriteString("\n" + strings.Join(strings.Fields(line), " "))
	}
	return b.String()
}

// A harness checks the types in fragments of Go.
type harness struct {
	paths    map[string]string // by package name
	files    *token.FileSet
	importer types.Importer
}

func newHarness(t *testing.T) harness {
	t.Helper()
	h := harness{paths: map[string]string{}, files: token.NewFileSet()}
	for _, library := range libraries {
		h.paths[path.Base(library)] = library
	}
	for _, p := range slices.DeleteFunc(packages(t), pkg.private) {
		h.paths[p.name] = p.path
	}
	h.importer = importer.ForCompiler(h.files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(output(t, "go", "list", "-export", "-f", "{{.Export}}", path)[0])
	})
	return h
}

// check takes a whole file, declarations, or statements that may return an error.
func (h harness) check(code string) error {
	head := "package fragment\n"
	for name, path := range h.paths {
		if strings.Contains(given+code, name+".") {
			head += fmt.Sprintf("import %q\n", path)
		}
	}
	head += given
	code = "\n//line block:1\n" + code + "\n"
	var failure error
	for _, source := range []string{
		code, head + code, head + "func _() error {" + code + "return nil }", head + "func _() {" + code + "}",
	} {
		file, err := parser.ParseFile(h.files, "", source, 0)
		if err == nil {
			err = h.checkTypes(file)
		}
		failure = err
		if err == nil {
			break
		}
	}
	return failure
}

func (h harness) checkTypes(file *ast.File) error {
	var problems []error
	config := types.Config{Importer: h.importer, Error: func(err error) {
		if !strings.Contains(err.Error(), "and not used") { // a fragment leaves the rest to its reader
			problems = append(problems, err)
		}
	}}
	_, _ = config.Check("fragment", h.files, []*ast.File{file}, nil)
	return errors.Join(problems...)
}
