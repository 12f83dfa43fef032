package config

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/yamljson"
)

var update = flag.Bool("update", false, "rewrite errand.schema.json")

func TestSchemaFileIsCurrent(t *testing.T) {
	path := filepath.Join(testenv.Root(), "errand.schema.json")
	want, err := JSONSchema()
	if err == nil && *update {
		err = os.WriteFile(path, want, 0o666)
	}
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s is stale (%v): run go test ./internal/config -update", path, err)
	}
}

func parse(t *testing.T, text string) *Settings {
	t.Helper()
	s, err := File{"/project/errand.yaml", []byte(text)}.Settings()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheManualFitsTheSchemaAndNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "cli.md"))
	if err != nil {
		t.Fatal(err)
	}
	raw, _ := JSONSchema()
	validator, err := schema.Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		parse(t, string(example[1]))
		value, _ := yamljson.Convert(example[1])
		if problems := validator.Validate(value); problems != nil {
			t.Errorf("%v in\n%s", problems, example[1])
		}
	}
	for _, k := range keysOf(reflect.TypeFor[Agent]()) {
		if !bytes.Contains(manual, []byte(k.name)) {
			t.Errorf("docs/cli.md does not name %s", k.name)
		}
	}
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"yes: true\nmodell: x":                         `:2: modell: unknown key; did you mean "model"?`,
		"api:\n- document: a\n  urll: b":               `:3: api.0.urll: unknown key; did you mean "url"?`,
		"\nmax-steps: 1.5":                             ":2: max-steps: must be a whole number",
		"timeout: soon":                                ":1: timeout: must be a length of time",
		"session: 7":                                   ":1: session: must be text",
		"agents:\n  a:\n    model: gpt":                ":3: agents.a.model: ",
		"model:\n  name: offline\n  retries: -1":       ":3: model.retries: cannot be negative",
		"approval:\n  autonomy: total":                 ":2: approval.autonomy: must be one of",
		"\npolicy:\n  exclude: {method: FETCH}":        ":2: policy: ",
		"api_url: a\napi-url: b":                       ":2: api-url: is given twice",
		"mcpServers:\n  files:\n    comand: something": `:3: mcpServers.files.comand: unknown key; did you mean "command"?`,
	} {
		if _, err := (File{FileName, []byte(text)}).Settings(); err == nil || !strings.HasPrefix(err.Error(), FileName+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFilesReadTheSameHoweverSaved(t *testing.T) {
	const text = "instructions: |\n  Réponds\n  en français\napi: a.yaml\nstore: data/s.db\ntimeout: 90\n"
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s, err := file.Settings()
	dir := filepath.Dir(path)
	want := &Settings{
		Agent: Agent{Instructions: "Réponds\nen français\n", API: List[API]{{Document: Path(filepath.Join(dir, "a.yaml"))}}, Timeout: Duration(90 * time.Second), dir: dir},
		Store: Location("sqlite:" + filepath.Join(dir, "data", "s.db")), file: path,
	}
	if err != nil || !reflect.DeepEqual(s, want) {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestFlagsWin(t *testing.T) {
	s := parse(t, "yes: true\napi: [{document: a, prefix: p}, b]\nmodel: {name: 'openai:a', key: OPENAI_KEY}")
	set := func(flag string, values ...string) {
		if err := s.Set(flag, values...); err != nil {
			t.Fatal(err)
		}
	}
	set("yes", "false")
	set("api", "c", "d")
	set("model", "openai:b")
	if s.Yes || !reflect.DeepEqual(s.API, List[API]{{Document: "c"}, {Document: "d"}}) || s.Model.Name != "openai:b" || s.Model.Key != "OPENAI_KEY" {
		t.Errorf("got %+v", s)
	}
	set("model", "gemini:c")
	if s.Model.Key != "" {
		t.Error("one provider's key would go to another")
	}
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{"", "api: [a, {document: b, auth: [x=Y]}]", "policy: {include: {tag: a}}", "model: null\npersonal: [a]", "prices: {a: {input: 1}}\nmcpServers: {a: {args: [1]}}", "api: {document: a}\nmcp: {a: b}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := (File{FileName, []byte(text)}).Settings(); err != nil && !strings.HasPrefix(err.Error(), FileName+":") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestFlowFaultsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"do: {say: a, call: b}":          "needs just one of",
		"do: [a, {say: a, save: b}]":     "do.1: save goes with",
		"do: {set: {text: 1}}":           `cannot be named "text"`,
		"do: {ask: a, type: date}":       "must be one of text",
		"on: {to: a, if: a = 1}":         "must be a path",
		"on: {to: a, if: a > 1 and b}":   "Give several as a list",
		"on: {to: a, after: soon}":       "length of time",
		"on: {to: a, intnet: hello}":     `did you mean "intent"`,
		"on: {to: a, from: the support}": "must be one of human, agent",
	} {
		_, err := File{FileName, []byte("flow:\n  states:\n  - name: a\n    " + text)}.Settings()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":4: ") {
			t.Errorf("%s: got %v, want %q on line 4", text, err, want)
		}
	}
}

func TestPricesHaveTiers(t *testing.T) {
	for _, tiers := range []string{"[{above: 200000, input: 6}]", "{above: 200000, input: 6}"} {
		got := parse(t, "prices: {m: {input: 3, output: 15, tiers: "+tiers+"}}").Prices["m"].Tiers
		if !slices.Equal(got, []errand.PriceTier{{Above: 200000, Input: 6}}) {
			t.Errorf("%s gave %+v", tiers, got)
		}
	}
}

func TestAGapThatWouldLoosenALimitIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"policy:\n  rules:\n  - match:\n    #  name: search\n    permission: allow": "would match every tool",
		"prices: {m: {input: 1}}":            "needs both input and output",
		"prices: {m: {input: 1, output: 0}}": "",
	} {
		_, err := File{Path: "errand.yaml", Text: []byte(text)}.Settings()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
