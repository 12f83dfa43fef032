package jsontree_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
)

func parse(text string) *jsontree.Node { return jsontree.Parse(jsontext.Value(text)) }

func want(t *testing.T, n *jsontree.Node, text string) {
	t.Helper()
	if got := string(n.JSON()); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
}

func TestOrderAndDigitsSurvive(t *testing.T) {
	want(t, parse(" {\"z\": [1.10, 9007199254740993, {}],\n \"a\\n\": \"\\u00e9\", \"\": null} "), `{"z":[1.10,9007199254740993,{}],"a\n":"\u00e9","":null}`)
	want(t, parse(`{"a":1,"b":2,"\u0061":3}`), `{"a":3,"b":2}`)
}

func TestWhatIsNotJSONIsAbsent(t *testing.T) {
	for _, text := range []string{"", "{", `{"a"`, `{"a":}`, `[1,]`, `[1}`, `{1:2}`, `{} {}`, "nul", strings.Repeat("[", 1<<20)} {
		if n := parse(text); n != nil {
			t.Errorf("%.20s gave %s", text, n.JSON())
		}
	}
}

func TestLookupsChainThroughAbsentValues(t *testing.T) {
	n := parse(`{"a/b":[ {"c":"é\n"}, 2 ],"0":true}`)
	if got := n.At("/a~1b/0").Get("c").Text(); got != "é\n" || string(n.Get("a/b").Raw) != `[ {"c":"é\n"}, 2 ]` || !n.At("/0").Is('t') {
		t.Errorf("got %q", got)
	}
	if !n.Get("a/b").Contains(parse("2")) || n.Contains(parse("true")) || n.Items() != nil || n.Get("a/b").Members() != nil {
		t.Error("an array and an object were confused")
	}
	for _, pointer := range []string{"/x/y", "/a~1b/2", "/a~1b/-1", "/a~1b/", "/a~1b/1/0", "0"} {
		if part := n.At(pointer); part != nil || part.Text() != "" || part.Get("a").Remove("b") != nil {
			t.Errorf("%s gave %s", pointer, part.JSON())
		}
	}
}

func TestEditsKeepPlaces(t *testing.T) {
	n := parse(`{"a":1,"b":{"c":2}}`)
	n.Set("a", jsontree.Array(jsontree.String(`"`), jsontree.Object())).Set("d", n.Get("b").Remove("c"))
	want(t, n, `{"a":["\"",{}],"b":{},"d":2}`)
}

func TestMapLeavesTheOriginal(t *testing.T) {
	n := parse(`{"a":1,"b":2}`)
	want(t, n.Map(func(*jsontree.Node) *jsontree.Node { return nil }), `{}`)
	want(t, n.Map(func(*jsontree.Node) *jsontree.Node { return n.Get("b") }).Set("c", n), `{"a":2,"b":2,"c":{"a":1,"b":2}}`)
	want(t, n, `{"a":1,"b":2}`)
	want(t, parse(`7`).Map(nil), `7`)
}
