package telegram

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/platform/internal/styled"
)

func TestMarkdownBecomesMarkdownV2(t *testing.T) {
	for markdown, want := range map[string]string{
		"v1.2-rc_1!":                       `v1\.2\-rc\_1\!`,
		"**bold** *it* ~~gone~~ `a\\b`":    "*bold* _it_ ~gone~ `a\\\\b`",
		"***both*** and *a **b** c*":       "_*both*_ and _a *b* c_",
		"# Title\n\n- one\n  - two\n1. x":  "*Title*\n\n• one\n   • two\n\n1\\. x",
		"[a_b](https://x.test/a_(b))":      `[a\_b](https://x.test/a_(b\))`,
		"[me](tg://user?id=1)":             `me \(tg://user?id\=1\)`,
		"```go\na := `b`\n```":             "```go\na := \\`b\\````",
		"a <b>c</b> &amp; \\*":             `a <b\>c</b\> & \*`,
		"| a | bb |\n|---|---|\n| 1 | 2 |": "```\na  bb\n1  2```",
	} {
		if parts := split(styled.Markdown(markdown)); len(parts) != 1 || parts[0].markup != want {
			t.Errorf("%q gave %q, want %q", markdown, parts, want)
		}
	}
}

// Whatever a model writes, and however often, each part is valid and nothing is lost.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"🙂", "a.b ", "**x** *y* ", "`c` ", "```\nq\n```\n", "[l](https://x.test) ", "> *q*\n", "- a\n", "*a*_b_", "\\"} {
		f.Add(seed, uint16(3000))
	}
	f.Fuzz(func(t *testing.T, markdown string, times uint16) {
		markdown = strings.ToValidUTF8(markdown, "?")
		checkParts(t, strings.Repeat(markdown, min(int(times), 10_000/(len(markdown)+1))+1))
	})
}

func TestTangledMarkdownGivesValidParts(t *testing.T) {
	pieces := []string{"*", "**", "_", "~~", "`", "``", "```", "\n", "\n\n", " ", "a", "🙂", "[", "](https://x.test/_)", "!", "> ", "- ", "# ", "|", "\\", "<b>", "&#0;"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var markdown strings.Builder
		for range r.IntN(30) {
			markdown.WriteString(pieces[r.IntN(len(pieces))])
		}
		checkParts(t, markdown.String())
	}
}

func checkParts(t *testing.T, markdown string) {
	spans := styled.Markdown(markdown)
	want := styled.Plain(spans)
	var got strings.Builder
	for _, p := range split(spans) {
		shown, err := telegramtest.Parse(p.markup)
		if units := max(len(utf16.Encode([]rune(p.markup))), len(utf16.Encode([]rune(p.plain)))); err != nil || units > maxText {
			t.Fatalf("%.100q gave a part of %d units: %v\n%.300s", markdown, units, err, p.markup)
		}
		got.WriteString(shown)
	}
	if squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }; squeeze(got.String()) != squeeze(want) {
		t.Fatalf("%.100q gave %.200q, want %.200q", markdown, got.String(), want)
	}
}
