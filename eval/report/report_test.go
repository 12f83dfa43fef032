package report_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/errand/errand/eval"
	"github.com/errand/errand/eval/report"
)

// result has one trial of each named scenario, with text wherever text can be.
func result(outcome eval.Outcome, text string, names ...string) *eval.Result {
	r := &eval.Result{Benchmark: "call", Model: text, Estimate: &eval.Overview{Model: text, WhyFailed: text}}
	for _, name := range names {
		trial := eval.Trial{
			Number: 1, Outcome: outcome, Error: text, Faults: []eval.Fault{{Kind: eval.Missing, Message: text, Step: 1}},
			Ranking:  []eval.Choice{{Tool: text, Reason: text}},
			Timeline: []eval.Step{{Kind: "call", Agent: text, Title: text, Text: text, Result: text}},
			Estimate: &eval.Estimate{Reasons: text},
		}
		g := eval.Group{Name: name, Prompt: text, Expected: eval.Op(text), Summary: eval.Summary{Trials: 1, Failed: 1}, Trials: []eval.Trial{trial}}
		if outcome == eval.Success {
			g.Summary = eval.Summary{Trials: 1, Passed: 1, PassRate: 1}
		}
		r.Scenarios = append(r.Scenarios, g)
	}
	return r
}

func write(t *testing.T, dir string, r *eval.Result) map[string]string {
	t.Helper()
	if err := report.Write(filepath.Join(dir, "out"), r); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		if data, err := os.ReadFile(filepath.Join(dir, path)); err == nil {
			files[path] = string(data)
		}
		return nil
	})
	return files
}

func TestTextStaysText(t *testing.T) {
	const text = "\"'><img src=x>\n```\n<img src=x>\n# ![i](x) | a ]]> \x1b[2J\x00\xff"
	names := []string{text, "../../up", "/", "..", "Same", "same", "same-2", "SAME", "README.md", "index.html", "con", "注文", strings.Repeat("長", 300)}
	files := write(t, t.TempDir(), result(eval.Failure, text, names...))
	if len(files) != 4+2*len(names) {
		t.Errorf("%d files for %d scenarios", len(files), len(names))
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(html.WithUnsafe()))
	for path, content := range files {
		if strings.HasSuffix(path, ".md") {
			var rendered bytes.Buffer
			if err := markdown.Convert([]byte(content), &rendered); err != nil || strings.Contains(content, "\x1b") {
				t.Errorf("%s: %v, or an escape code", path, err)
			}
			content = rendered.String()
		}
		if !strings.HasPrefix(path, "out/") || !strings.HasSuffix(path, ".json") && strings.Contains(content, "<img") {
			t.Errorf("%s holds markup, or is outside the folder", path)
		}
		if path == "out/README.md" && strings.Count(content, "<td>") != 4*len(names) {
			t.Errorf("the table is broken:\n%s", content)
		}
	}
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal([]byte(files["out/junit.xml"]), &junit); err != nil || len(junit.Failures) != len(names) {
		t.Errorf("JUnit has %d failures, %v", len(junit.Failures), err)
	}
	if regexp.MustCompile(`https?:|@import`).MatchString(files["out/index.html"]) {
		t.Error("the page refers to the network")
	}
}

func TestAReportReplacesOnlyAReport(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, result(eval.Failure, "x", "a", "b"))
	if err := os.WriteFile(filepath.Join(dir, "out", "b", "README.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	files := write(t, dir, result(eval.Success, "x", "a"))
	if _, kept := files["out/b/README.txt"]; !kept || len(files) != 7 || files["out/a/1.success.md"] == "" {
		t.Errorf("%d files; the stranger's is kept: %v", len(files), kept)
	}
	if want := "| Name | Select | Call | Time/Avg |\n| --- | --- | --- | --- |\n| [a](./a/README.md) | □□□□□□□□□□ | ■■■■■■■■■■ |"; !strings.Contains(files["out/README.md"], want) {
		t.Error(files["out/README.md"])
	}
	if err := report.Write(filepath.Join(dir, "out", "a"), result(eval.Success, "x", "a")); err == nil {
		t.Error("somebody else's README.md was replaced")
	}
}

func TestBaseline(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, result(eval.Success, "x", "a", "b"))
	baseline, err := report.ReadBaseline(filepath.Join(dir, "out"), "call")
	if err != nil {
		t.Fatal(err)
	}
	worse := result(eval.Success, "x", "a", "new")
	if err := baseline.Compare(worse, 0); err != nil {
		t.Error(err)
	}
	worse.Scenarios = append(worse.Scenarios, result(eval.Failure, "x", "b").Scenarios...)
	if err := baseline.Compare(worse, 0.4); err == nil || !strings.Contains(err.Error(), "100.0% to 50.0%:\n  b: 100% to 0%") {
		t.Errorf("got %v", err)
	}
	if baseline.Compare(worse, 0.5) != nil || baseline.Compare(result(eval.Success, "x", "new"), 1) == nil {
		t.Error("the tolerance is ignored, or an unrelated baseline is accepted")
	}
	if _, err := report.ReadBaseline(filepath.Join(dir, "out", "report.json"), "select"); err == nil {
		t.Error("a call report was taken for a select one")
	}
}

func ExampleWrite() {
	dir, err := os.MkdirTemp("", "report")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	r := &eval.Result{Benchmark: "select", Scenarios: []eval.Group{{Name: "Buy a laptop", Trials: []eval.Trial{{Number: 1, Outcome: eval.Success}}}}}
	if err := report.Write(dir, r); err != nil {
		log.Print(err)
	}
	fmt.Println(fs.Glob(os.DirFS(dir), "*"))
	// Output: [README.md buy-a-laptop index.html junit.xml report.json] <nil>
}
