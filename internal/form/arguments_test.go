package form_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/form"
)

func TestOnlyAWholeObjectIsParsed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  `{}`,
		" \n":                               `{}`,
		`{ "b": 9007199254740993, "a":1.0}`: `{"b":9007199254740993,"a":1.0}`,
		"```json\n{\"id\":7}\n```":          `{"id":7}`,
		"```{\"id\":\"```\"}```":            "{\"id\":\"```\"}",
		`"{\"id\":7}"`:                      `{"id":7}`,
	} {
		if got, err := form.Parse(text); string(got) != want || err != nil {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		`{"title":"Du`:        "cut off",
		`{"a":1`:              "cut off",
		`"{\"id\":7"`:         "cut off",
		`{"a":{"b":1,"b":2}}`: "/a/b twice",
		`{"a":1}{"a":2}`:      "not valid JSON",
		`{'a':1}`:             "not valid JSON",
		"```json\n{}":         "one JSON object",
		"``````":              "one JSON object",
		`[1]`:                 "one JSON object",
		`null`:                "one JSON object",
		`"hello"`:             "one JSON object",
	} {
		if got, err := form.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
}

func FuzzParseArguments(f *testing.F) {
	f.Add("```json\n{\"id\":7}\n```")
	f.Add(`"{\"id\":[7,\"x\"]}"`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := form.Parse(text)
		if err != nil {
			return
		}
		if !v.IsValid() || v.Kind() != '{' {
			t.Fatalf("got %s", v)
		}
		if cut, err := form.Parse(string(v[:len(v)-1])); err == nil {
			t.Fatalf("cut-off text became %s", cut)
		}
	})
}
