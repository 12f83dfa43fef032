package doctest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/eval"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/internal/yamljson"
)

// A list is scenarios and a map is errand.yaml. A block of any other YAML says
// what it is after the language, as in "yaml compose".
func TestYAMLIsAccepted(t *testing.T) {
	for _, b := range blocksIn(t, "yaml") {
		if err := readYAML([]byte(b.text)); err != nil {
			t.Errorf("%s: %v", b.place, err)
		}
	}
}

func readYAML(text []byte) error {
	if value, err := yamljson.Convert(text); err == nil && value.Kind() == '[' {
		_, err := eval.Parse("scenarios.yaml", text)
		return err
	}
	settings, err := config.File{Path: config.FileName, Text: text}.Settings()
	if err == nil && settings.Flow != nil {
		_, err = (&wiring.Setup{Settings: settings}).Diagram()
	}
	return err
}

func TestEverySettingIsDocumented(t *testing.T) {
	var everywhere strings.Builder
	for _, p := range manual(t) {
		everywhere.WriteString(codeIn(p))
	}
	cli := codeIn(parsePage("", read(t, "docs/cli.md")))
	schema := jsontext.Value(read(t, "errand.schema.json"))
	var walk func(jsontext.Value, jsontext.Pointer)
	walk = func(value jsontext.Value, at jsontext.Pointer) {
		for key, child := range jsonptr.Children(value) {
			switch {
			case at == "/properties" && !mentions(cli, key) && !mentions(cli, "--"+key):
				t.Errorf("docs/cli.md lacks the key %s", key)
			case at.LastToken() == "properties" && at != "/properties" && !mentions(everywhere.String(), key):
				t.Errorf("no page has the key %s, of %s", key, at.Parent())
			}
			walk(child, at.AppendToken(key))
		}
	}
	walk(schema, "")
}

// codeIn returns all that a page sets as code.
func codeIn(p page) string {
	var b strings.Builder
	for _, s := range append(p.blocks, p.spans...) {
		b.WriteString(s.text + "\n")
	}
	return b.String()
}

func mentions(text, word string) bool {
	return regexp.MustCompile(`(?m)(^|[^\w-])` + regexp.QuoteMeta(word) + `($|[^\w-])`).MatchString(text)
}
