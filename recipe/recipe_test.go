package recipe_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/recipe"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(t testing.TB, name, text string) *recipe.Recipe {
	t.Helper()
	r, err := recipe.Parse(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCommentsAreReadAsPeopleWriteThem(t *testing.T) {
	const days = `{"type":"object","properties":{"days":{"type":"integer"}},"required":["days"]}`
	for _, c := range []struct{ comment, description, input string }{
		{"", "close stale", ""},
		{"// Close them.", "Close them.", ""},
		{"#!/usr/bin/env errand\n// Close them.", "Close them.", ""},
		{"\ufeff\r\n// Close\r\n// them: all.\r\n//\r\n// input:\r\n//   days: integer\r\n", "Close them: all.", days},
		{"// Close them.\n\n// input: {days: integer}\n\n// Step one.", "Close them.", days},
		{"/**\n * Close\n them.\n * input:\n *   days: integer\n */", "Close them.", days},
		{"/* Close them. */ // not this", "Close them.", ""},
		{"/*\nClose them.\ninput:\n\tdays: integer\n*/", "Close them.", days},
		{"/* Close them.\n   input: {days: integer} */", "Close them.", days},
		{"/**\n * @description Close them.\n * @input " + days + "\n */", "Close them.", days},
		{"/**\n * Input:\n *   properties: {days: {type: integer}}\n *   required: [days]\n * Description: Close them.\n **/", "Close them.", days},
		{"/*\ninput_schema: {\n\"days\": \"integer\"\n}\nClose them.\n*/", "Close them.", days},
		{"// input:\n//   type: string\n//   label?: string\n//   days: {default: 9}", "close stale",
			`{"type":"object","properties":{"type":{"type":"string"},"label":{"type":"string"},"days":{"default":9}},"required":["type"]}`},
	} {
		r := parse(t, "close-stale", c.comment+"\nreturn 1")
		if r.Description != c.description || !jsonptr.Equal(r.Input, jsontext.Value(c.input)) {
			t.Errorf("%q gives %q and %s", c.comment, r.Description, r.Input)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a", "// One.\n\nconst x = ;\nreturn x", "a:3: SyntaxError"},
		{"a", "/* One.\nreturn 1", "SyntaxError"},
		{"a", "// One.\n// Two.\n", "a:2: the recipe has no code"},
		{"a", "/*\ninput:\n  a: string\n  b: strin\n*/1", `a:4: input: "properties.b.type" must be string, number`},
		{"a", "/*\ninput:\n  type: object\n  properties:\n    a: {type: string}\n    b: {minimun: 1}\n*/1", `a:6: input: "properties.b.minimun"`},
		{"a", "/*\n\ninput: {\n \"a\": \"string\",\n \"b\" \"string\"\n}*/1", "a:5: input:"},
		{"a", "// One.\n// input: a number\n1", "a:2: input: give a JSON Schema"},
		{"a", "// input: {}\n// input: {}\n1", "a:2: the input is given twice"},
		{"a", "// input:\n//   days: {type: integer, default: many}\n1", "a:2: input: the default of days"},
		{"../a", "1", "cannot name a recipe"},
		{"NUL", "1", "Windows"},
		{"Run-Program", "1", "one of errand's tools"},
	} {
		_, err := recipe.Parse(c.name, c.text)
		if !errors.Is(err, errand.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestWhatIsComposedIsReadBack(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "\n", "input: ", "description: ", "@input ", "*", "/*", "\u2028", "{", `"`})
	rapid.Check(t, func(t *rapid.T) {
		description := strings.Join(rapid.SliceOf(pieces).Draw(t, "description"), "") + "."
		input := jsontext.Value(`{"type":"object","properties":{"glob":{"default":"**/*.go"}}}`)
		r, err := recipe.Parse("a", recipe.Compose(description, input, "```js\n// input: no\nreturn 1\n```"))
		if err != nil || r.Description != strings.Join(strings.Fields(description), " ") || !jsonptr.Equal(r.Input, input) {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
}

func TestAFolderIsReadAndWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "recipes")
	if _, err := parse(t, "tidy", "return 1").Write(dir, false); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"tidy", "Tidy"} {
		if _, err := parse(t, name, "return 2").Write(dir, name == "Tidy"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("writing %s again: %v", name, err)
		}
	}
	if _, err := parse(t, "tidy", "return 3").Write(dir, true); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"README.md": "(", "._tidy.js": "(", "ti-dy.JS": "return 4"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	recipes, err := recipe.Load(dir)
	if len(recipes) != 1 || err == nil || !strings.Contains(err.Error(), "tidy.js:1: "+filepath.Join(dir, "ti-dy.JS")+" has the same name") {
		t.Errorf("got %v, %v", recipes, err)
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "tidy.js")); string(text) != "return 3" {
		t.Errorf("the file holds %q", text)
	}
}
