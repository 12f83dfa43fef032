package intent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/flow/intent"
)

func TestSpellingsOfOneNameAreOneIntent(t *testing.T) {
	var lines []byte
	for _, name := range []string{"Café", "café", "cafe\u0301", "café.", "ｃａｆé", "café", "cafés"} {
		lines = append(lines, `{"text": "a coffee", "intent": "`+name+`"}`+"\n"...)
	}
	path := filepath.Join(t.TempDir(), "examples.jsonl")
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := intent.Load(path)
	if err != nil || len(got) != 2 || got[0].Name != "café" || len(got[0].Examples) != 6 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestExamplesLoadAsLinesOrAsAnArray(t *testing.T) {
	const a, b = `{"text": "hello", "intent": "greet"}`, `{"Text": "bye",
 "intent": "leave"}`
	for text, want := range map[string]string{
		a + "\n\n" + b: "",
		"\uFEFF[\r\n" + a + ",\r\n" + b + "\r\n]": "",
		"[" + a + ",\n\n 5]":                      ":3: this is not a JSON object",
		"[" + a + ",\n" + `{"text": "x"}]`:        `:2: "intent" is missing`,
		"[" + a + "," + b:                         ":2: ",
		a + "\nhello,greet":                       ":2: this is not a JSON object",
		"[]":                                      "has no examples",
	} {
		path := filepath.Join(t.TempDir(), "intents.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := intent.Load(path)
		if want == "" && (err != nil || len(got) != 2) || want != "" && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}
