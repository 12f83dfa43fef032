package fill_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/fill"
	"github.com/errand/errand/internal/jsonptr"
)

// A webhook's payload is a stranger's text.
func FuzzWhatIsFilledInStaysText(f *testing.F) {
	f.Add("Issue {{ a }}: {{b?}} {", `{{secret}}","admin":true`)
	f.Add("{{a}}", "$1 \\")
	f.Fuzz(func(t *testing.T, template, value string) {
		const plain = "\uE000"
		if !utf8.ValidString(template) || !utf8.ValidString(value) || strings.Contains(template, plain) {
			return
		}
		filled := func(with string) string {
			filler := fill.Template{Find: func(string) jsontext.Value { return jsonptr.Quote(with) }}
			field := filler.Object(map[string]jsontext.Value{"a": jsontext.Value(`{"b":[` + string(jsonptr.Quote(template)) + `]}`)})["a"]
			text, _ := jsonptr.Get(field, "/b/0")
			if !field.IsValid() || jsonptr.Text(text) != filler.Text(template) || filler.Gap != "" {
				t.Fatalf("got %s, with the gap %q", field, filler.Gap)
			}
			return jsonptr.Text(text)
		}
		if got, want := filled(value), strings.ReplaceAll(filled(plain), plain, value); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
