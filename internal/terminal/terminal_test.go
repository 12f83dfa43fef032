package terminal

import (
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

func TestMarkdownIsWrappedAndAligned(t *testing.T) {
	const source = "# Title\n\nSome **bold** words that wrap, `a\\*b` and \\*c.\n\n3. [site](http://x)\n   - inner\n\n| a | b |\n|---|---|\n| 日本 | y |\n\n```go\nif  x {\n\n}\n```\n"
	const want = "Title\n\nSome bold words that\nwrap, a\\*b and *c.\n\n3. site (http://x)\n   • inner\n\na     b\n日本  y\n\n  if  x {\n  \n  }"
	if got := markdown(source, 20, false); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestADraftEndsBlocksOutsideCode(t *testing.T) {
	var d draft
	var blocks []string
	for _, r := range "One\n\n```\na\n\nb\n```\n\n- x\n\n  y\n\nEnd" {
		if block := d.add(string(r)); block != "" {
			blocks = append(blocks, block)
		}
	}
	if got := strings.Join(append(blocks, d.rest()), "|"); got != "One\n\n|```\na\n\nb\n```\n\n|- x\n\n  y\n\n|End" {
		t.Errorf("got %q", got)
	}
}

func FuzzNoControlReachesTheTerminal(f *testing.F) {
	for _, seed := range []string{"a\x1b[2Jb", "&#27;[2J &#x9b;", "\x1b]52;c;AAAA\a\r\b", "\x1b\x1b[m[2J", "\xc2\x1b[m\x9b", "|a|\n|-|\n|\u202e|b|", "[a](&#27;)"} {
		f.Add(seed, 2)
	}
	f.Fuzz(func(t *testing.T, text string, cut int) {
		cut = min(max(cut, 0), len(text))
		var d draft
		streamed := markdown(d.add(text[:cut])+d.add(text[cut:]), 30, false) + markdown(d.rest(), 30, false)
		for _, shown := range []string{Clean(text[:cut]) + Clean(text[cut:]), exact(text), line(text, cut), streamed} {
			if strings.ContainsFunc(shown, acts) {
				t.Errorf("%q is shown as %q", text, shown)
			}
		}
	})
}

func TestAnApprovalHidesNothing(t *testing.T) {
	var shown strings.Builder
	New(nil, io.Discard, &shown).showRequest(event.ApprovalRequested{Preview: "POST /pay\n\nto=eve\rto=ada\x1b[8m"})
	if !strings.Contains(shown.String(), `to=eve\u000dto=ada\u001b[8m`) {
		t.Errorf("got %q", &shown)
	}
}

func TestAFormTakesValuesChoicesAndWholeAnswers(t *testing.T) {
	const nested = `{"type":"object","required":["size","to"],"$defs":{"place":{"type":"object","required":["zip"],"properties":{"zip":{"type":"string"}}}},"properties":{
		"size":{"oneOf":[{"const":"s","title":"Small"},{"const":"l","title":"Large"}]},
		"to":{"$ref":"#/$defs/place"},
		"ids":{"type":"array","items":{"type":"integer","minimum":1}},
		"gift":{"type":["boolean","null"]},
		"pin":{"type":"string","format":"password"}}}`
	const union = `{"properties":{"pay":{"oneOf":[{"title":"Cash","type":"object","required":["kind"],"properties":{"kind":{"const":"cash"}}},{"type":"integer"}]}}}`
	for _, c := range []struct{ schema, typed, want string }{
		{nested, "9\n2\n\n01234\n0\n9007199254740993\n\ny\nhunter2\n", `{"size":"l","to":{"zip":"01234"},"ids":[9007199254740993],"gift":true,"pin":"hunter2"}`},
		{nested, "small\n1\n/done\n", `{"size":"s","to":{"zip":"1"}}`},
		{nested, `{"size":"s","to":{"zip":"2"}}`, `{"size":"s","to":{"zip":"2"}}`},
		{nested, "1\n/cancel\n", ""},
		{union, "1\n", `{"pay":{"kind":"cash"}}`},
		{`{"properties":{"n":{"enum":[2,1]}}}`, "1\n", `{"n":1}`},
	} {
		var shown strings.Builder
		answer, err := New(strings.NewReader(c.typed), io.Discard, &shown).fill(t.Context(), event.InputRequested{Action: event.Action{CallID: "call"}, Schema: jsontext.Value(c.schema)})
		if err != nil || string(answer.Value) != c.want || (answer.Decision == event.Deny) != (c.want == "") || strings.Contains(shown.String(), "hunter2") {
			t.Errorf("%q gave %s, %v\n%s", c.typed, answer.Value, err, &shown)
		}
	}
}
