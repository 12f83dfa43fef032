package knowledge_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/knowledge"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

func search(t *testing.T, files map[string]string, query string) tool.Result {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	finder, err := knowledge.Load(dir, index.Config{})
	if err != nil {
		t.Fatal(err)
	}
	res, err := finder.Run(t.Context(), tool.Call{Arguments: fmt.Appendf(nil, `{"query":%q}`, query)})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func TestAPassageHasItsPlaceHoweverTheFileIsSaved(t *testing.T) {
	const text = "# Shop\n\nWelcome.\n\n## Returns\n\nRefunds take five days.\n```sh\n# not a heading\n```\n## Hours\nNine to five.\n"
	const want = `[{"source":"FAQ.MD","section":"Shop > Returns","line":7,"text":"Refunds take five days.\n` + "```sh\\n# not a heading\\n```" + `"}]`
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		res := search(t, map[string]string{"FAQ.MD": saved, ".hidden.md": "refund secrets", "refund.bin": "refund"}, "refund")
		if string(res.Value) != want {
			t.Errorf("got %s", res.Value)
		}
	}
}

func TestOneEndlessLineIsSplit(t *testing.T) {
	res := search(t, map[string]string{"a.txt": strings.Repeat("filler words ", 50_000) + "the narwhal dives " + strings.Repeat("語", 5000)}, "narwhal")
	if len(res.Value) > 2000 || !strings.Contains(string(res.Value), "narwhal") {
		t.Errorf("got %d bytes: %.200s", len(res.Value), res.Value)
	}
}

func TestAFolderWithoutTextIsRefused(t *testing.T) {
	for _, dir := range []string{t.TempDir(), "no-such-folder"} {
		if _, err := knowledge.Load(dir, index.Config{}); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v", err)
		}
	}
}

func ExampleLoad() {
	notes, err := knowledge.Load("../examples/research/notes", index.Config{})
	if err != nil {
		log.Fatal(err)
	}
	scripted := modeltest.New(modeltest.Call("search_knowledge", `{"query":"battery complaints"}`), modeltest.Say("Batteries fade."))
	session := errand.New(&errand.Agent{Model: scripted, Builtins: tool.Set{notes}}, errand.Config{}).Session("help")
	_, err = session.Ask(context.Background(), "What do people dislike?", errand.On(func(m event.Message) {
		if m.Text != "" {
			fmt.Println(m.Text, m.Sources)
		}
	}))
	if err != nil {
		log.Fatal(err)
	}
	// Output: Batteries fade. [reviews.md]
}

func TestEveryLineCanBeFound(t *testing.T) {
	lines := []string{
		"# aardvark", "## bandicoot", "# caribou", "dormouse", "#### " + strings.Repeat("long ", 90) + "echidna", "ferret 4711-0815", "```", "# gazelle", "```",
		strings.Repeat("filler ", 900) + "hedgehog", "| ibex | jackal |", "https://example.com/kudu", "東京の倉庫", "# lemur",
	}
	files := map[string]string{"a.md": strings.Join(lines, "\n"), "b.csv": "name;code\nmarmot;ZX9000\n", "c.html": "<title>narwhal</title><h1>ocelot</h1>"}
	for word := range strings.FieldsSeq("aardvark bandicoot caribou dormouse echidna ferret 4711-0815 gazelle hedgehog jackal kudu 倉庫 lemur marmot ZX9000 narwhal ocelot") {
		if res := search(t, files, word); !strings.Contains(string(res.Value), word) {
			t.Errorf("%s gave %s %s", word, res.Note, res.Value)
		}
	}
}

func TestCommonWordsAndCodesAreFoundAsWritten(t *testing.T) {
	files := map[string]string{
		"a.md": strings.Repeat("# Filler\nWho has it? Version 3, 14 or 2, version 2.14.30.\n", 9),
		"z.md": "# One\nTo be or not to be.\n# Two\nAsk IT.\n# Three\nThe WHO.\n# Four\nGet 2.14.3 from the shelf in the cellar.",
	}
	for query, want := range map[string]string{"to be or not to be": "One", "IT": "Two", "WHO": "Three", "2.14.3": "Four"} {
		if res := search(t, files, query); !strings.HasPrefix(string(res.Value), `[{"source":"z.md","section":"`+want) {
			t.Errorf("%s gave %s %s", query, res.Note, res.Value)
		}
	}
}

func TestAFileThatCannotBeReadIsNamedAndTheOthersLoad(t *testing.T) {
	pdf, err := os.ReadFile("../document/testdata/handbook.pdf")
	if err != nil {
		t.Fatal(err)
	}
	var warnings strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&warnings, nil)))
	res := search(t, map[string]string{"handbook.pdf": string(pdf), "cut.docx": "PK", "binary.md": "\x00", "sheet.xlsx": "PK", "~$open.docx": ""}, "refund")
	if want := `[{"source":"handbook.pdf","page":2,"text":"Refunds take five days."}]`; string(res.Value) != want {
		t.Errorf("got %s", res.Value)
	}
	for name, named := range map[string]bool{"cut.docx": true, "binary.md": true, "sheet.xlsx": true, "open.docx": false, "handbook": false} {
		if strings.Contains(warnings.String(), name) != named {
			t.Errorf("%s in %s", name, &warnings)
		}
	}
}
