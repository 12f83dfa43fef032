// Package report writes a benchmark's result as Markdown, HTML, JSON and JUnit.
package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/eval"
	"github.com/errand/errand/internal/textfile"
)

// The files at the top of a report's folder.
const (
	markdownFile = "README.md"
	htmlFile     = "index.html"
	jsonFile     = "report.json"
	junitFile    = "junit.xml"
)

const maxReportBytes = 1 << 30

// Prepare makes dir, and fails if a report cannot be written there or would
// replace files that are not a report's. Call it before a costly benchmark.
func Prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return fmt.Errorf("make the report's folder: %w", err)
	}
	if _, err := read(filepath.Join(dir, jsonFile)); err != nil {
		for _, name := range []string{markdownFile, htmlFile, jsonFile, junitFile} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return fmt.Errorf("%s holds a %s that is not from a benchmark: choose another folder", dir, name)
			}
		}
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return fmt.Errorf("write in the report's folder: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Write puts all the reports in dir, with a folder for each scenario and a page
// for each trial. It replaces an earlier report there, and touches nothing else.
func Write(dir string, r *eval.Result) error {
	if err := Prepare(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if earlier, err := read(filepath.Join(dir, jsonFile)); err == nil {
		removePages(root, folders(earlier.names()))
	}
	out := bufio.NewWriter(nil)
	save := func(name string, write func(*bufio.Writer) error) {
		if err != nil {
			return
		}
		var f *os.File
		f, err = root.Create(name)
		if err == nil {
			out.Reset(f)
			err = errors.Join(write(out), out.Flush(), f.Close())
		}
	}
	names := make([]string, len(r.Scenarios))
	for i, g := range r.Scenarios {
		names[i] = g.Name
	}
	dirs := folders(names)
	save(jsonFile, func(w *bufio.Writer) error { return JSON(w, r) })
	save(junitFile, func(w *bufio.Writer) error { return JUnit(w, r) })
	save(htmlFile, func(w *bufio.Writer) error { return HTML(w, r) })
	save(markdownFile, func(w *bufio.Writer) error { return markdown{w, r}.overall(dirs) })
	for i, g := range r.Scenarios {
		err = cmp.Or(err, root.MkdirAll(dirs[i], 0o750))
		save(filepath.Join(dirs[i], markdownFile), func(w *bufio.Writer) error { return markdown{w, r}.scenario(g) })
		for _, t := range g.Trials {
			save(filepath.Join(dirs[i], trialFile(t)), func(w *bufio.Writer) error { return markdown{w, r}.trial(g, t) })
		}
	}
	if err != nil {
		return fmt.Errorf("write the report in %s: %w", dir, err)
	}
	return nil
}

// JSON writes the whole result.
func JSON(w io.Writer, r *eval.Result) error {
	return json.MarshalWrite(w, r, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func trialFile(t eval.Trial) string { return fmt.Sprintf("%d.%s.md", t.Number, t.Outcome) }

// removePages clears an earlier report's folders of its own pages, as far as it can.
func removePages(root *os.Root, dirs []string) {
	page := regexp.MustCompile(`^(README|\d+\.(success|failure|error))\.md$`)
	for _, dir := range dirs {
		entries, err := fs.ReadDir(root.FS(), dir)
		for _, entry := range entries {
			if page.MatchString(entry.Name()) {
				_ = root.Remove(filepath.Join(dir, entry.Name()))
			}
		}
		if err == nil {
			_ = root.Remove(dir) // unless somebody keeps something there
		}
	}
}

// folders gives each name a folder that is legal and distinct on any file system.
func folders(names []string) []string {
	const longest = 48
	device := regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
	dirs, taken, next := make([]string, len(names)), map[string]bool{}, map[string]int{}
	for i, name := range names {
		words := strings.FieldsFunc(strings.ToLower(strings.ToUpper(name)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
		letters := []rune(strings.Join(words, "-"))
		base := cmp.Or(strings.TrimRight(string(letters[:min(len(letters), longest)]), "-"), "scenario")
		for dirs[i] = base; taken[dirs[i]] || device.MatchString(dirs[i]); {
			next[base]++
			dirs[i] = fmt.Sprint(base, "-", next[base]+1)
		}
		taken[dirs[i]] = true
	}
	return dirs
}

// saved is the part of a report's JSON that is read back.
type saved struct {
	Benchmark string `json:"benchmark"`
	Scenarios []struct {
		Name    string `json:"name"`
		Summary struct {
			PassRate float64 `json:"pass_rate"`
		} `json:"summary"`
	} `json:"scenarios"`
}

func (s saved) names() (names []string) {
	for _, g := range s.Scenarios {
		names = append(names, g.Name)
	}
	return names
}

func read(path string) (s saved, err error) {
	data, err := textfile.Read(path, maxReportBytes)
	if err == nil && (json.Unmarshal(data, &s) != nil || s.Benchmark == "") {
		err = fmt.Errorf("%s is not the %s of a benchmark", path, jsonFile)
	}
	return s, err
}

// ReadBaseline reads an earlier report of the named benchmark, "select" or "call".
// The path is its folder or its JSON file.
func ReadBaseline(path, benchmark string) (eval.Baseline, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, jsonFile)
	}
	s, err := read(path)
	if err != nil {
		return nil, err
	}
	if s.Benchmark != benchmark {
		return nil, fmt.Errorf("%s is from a %s benchmark, not a %s one", path, s.Benchmark, benchmark)
	}
	baseline := eval.Baseline{}
	for _, g := range s.Scenarios {
		baseline[g.Name] = g.Summary.PassRate
	}
	return baseline, nil
}
