// Package testenv finds what some tests need from outside the repository.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test, or fails it where ERRAND_TEST_STRICT promises that
// everything but a real model is present.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("ERRAND_TEST_STRICT") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// began is the folder of the package under test, whichever a test moves to later.
var began, _ = os.Getwd()

// Root returns the repository's folder. It does not go by this file's own path,
// which -trimpath removes.
func Root() string {
	dir := began
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// DataPath returns a path among the public data sets. They are in $ERRAND_DATA, or
// else beside the repository in ../shared/data.
func DataPath(elem ...string) string {
	dir := cmp.Or(os.Getenv("ERRAND_DATA"), filepath.Join("..", "shared", "data"))
	if !filepath.IsAbs(dir) { // each package's tests run in a folder of their own
		dir = filepath.Join(Root(), dir)
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Data is [DataPath] for a test that cannot do without it.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	path := DataPath(elem...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, path+" (see docs/data.md)")
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// NodeModule returns a path in a package that "npm ci --prefix interop" installs.
func NodeModule(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "interop", "node_modules"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, `the npm packages that "npm ci --prefix interop" installs`)
	}
	return path
}
