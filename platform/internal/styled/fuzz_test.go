package styled_test

import (
	"testing"
	"unicode/utf8"

	"github.com/errand/errand/platform/internal/styled"
)

func FuzzMarkdownStaysText(f *testing.F) {
	f.Add("# Orders\n\n1. **é** [a](https://example.com) `b`\n   - [x] ~~c~~ &amp;\n\n> d\n\n|e|f|\n|-|-|\n|g|\n\n```go\nh\n```\n<b>i</b>")
	f.Fuzz(func(t *testing.T, markdown string) {
		if text := styled.Plain(styled.Markdown(markdown)); utf8.ValidString(markdown) && !utf8.ValidString(text) {
			t.Errorf("a letter was cut in %q", text)
		}
	})
}
