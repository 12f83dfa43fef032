package yamljson_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/yamljson"
)

var conversions = map[string]string{
	"":                                  `null`,
	"# nothing\n":                       `null`,
	"z: 1\na: 2\n200: ok\n":             `{"z":1,"a":2,"200":"ok"}`,
	"\ufeffa: é\r\nb: |\r\n  x\r\n":     `{"a":"é","b":"x\n"}`,
	"- 2024-01-02\n- no\n- True\n- ~\n": `["2024-01-02","no",true,null]`,
	"n: [9007199254740993, 1.10, 123456789012345678901234567890]":  `{"n":[9007199254740993,1.10,123456789012345678901234567890]}`,
	"n: [+1, .5, 1., 0x1F, 1e3, 01234, 1_000, .inf, '7', !!str 8]": `{"n":[1,0.5,1.0,31,1e3,"01234","1_000",".inf","7","8"]}`,
	"a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a, {x: 4, z: 5}], z: 6}":  `{"a":{"x":1,"y":2},"b":{"y":3,"x":1,"z":6}}`,
	"---\na: '<<'\n'<<': 1\n---\n":                                 `{"a":"<<","<<":1}`,
	"%YAML 1.2\n---\na: no\n":                                      `{"a":"no"}`,
	`a: "\uD83D\ude00"`:                                            `{"a":"😀"}`,
	"a: &a [1, &b {c: 2}]\nd: [*a, *b]":                            `{"a":[1,{"c":2}],"d":[[1,{"c":2}],{"c":2}]}`,
	"{a: 1}":                                                       `{"a":1}`,
	" {\"a\":\t1.0}\n":                                             "{\"a\":\t1.0}",
}

func TestConvert(t *testing.T) {
	for in, want := range conversions {
		if got, err := yamljson.Convert([]byte(in)); err != nil || string(got) != want {
			t.Errorf("Convert(%q) = %s, %v; want %s", in, got, err, want)
		}
	}
}

func bomb(level string) string {
	text := "a0: &a0 {x: " + strings.Repeat("x", 2000) + "}\n"
	for i := range 30 {
		text += fmt.Sprintf("a%d: &a%[1]d "+level+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func nest(inner string) string { return strings.Repeat("[", 600) + inner + strings.Repeat("]", 600) }

func TestErrorsNameTheLine(t *testing.T) {
	for in, want := range map[string]string{
		"a: 1\nb: 2\na: 3":                          `line 3, column 1: the key "a" is already set on line 1`,
		"a:\u00a01\nb: 2":                           "no-break space",
		"```yaml\na: 1":                             "Markdown fence",
		"a:\n  b: 1\n\tc: 1":                        "not tabs",
		"a:\n\tb: 1":                                "line 2",
		"a: 1\n---\nb: 2":                           "line 3, column 1: a second YAML document",
		"// a\n{}":                                  "line 1, column 1: JSON has no comments",
		"{\"a\": 1, /* b */}":                       "line 1, column 10: JSON has no comments",
		"a: *none":                                  "line 1",
		"a: {{name}}":                               "in quotes",
		"{\"a\": 1,\n\"b\": tru}":                   "line 2",
		"{\"a\": 1,\n\"a\": 2}":                     "line 2, column 1: duplicate",
		"{\"a\": 1}\n}":                             "line 2, column 1: text follows",
		"{\"a\": [1,\n":                             "unexpected EOF",
		"a: &a [*a]":                                "refers to itself",
		"a: &a {<<: *a}":                            "refers to itself",
		strings.Repeat("[", 5000):                   "levels deep",
		strings.Repeat("- ", 5000) + "x":            "levels deep",
		strings.Repeat("- a\n", 5_000_001):          "5000000 lines and commas",
		"a: &a " + nest("1") + "\nb: " + nest("*a"): "levels deep",
		bomb("[%[2]s]"):                             "aliases expand",
		bomb("{<<: [%[2]s]}"):                       "aliases expand",
	} {
		if _, err := yamljson.Convert([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Convert(%.40q): %v; want %q", in, err, want)
		}
	}
}

func TestLenientKeepsBothValues(t *testing.T) {
	if got, err := yamljson.ConvertLenient([]byte("a: 1\nb: 2\na: 3")); err != nil || string(got) != `{"a":1,"b":2,"a":3}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLine(t *testing.T) {
	for _, text := range []string{
		"x: 0\na/b:\n  - 1\n  - k: 1\n    m: 2\n",
		"{\"x\": 0,\n\"a/b\": [\n1,\n{\"k\": 1,\n\"m\": 2}]}",
	} {
		for pointer, want := range map[jsontext.Pointer]int{"": 1, "/a~1b": 2, "/a~1b/0": 3, "/a~1b/1/m": 5, "/a~1b/1/none": 4, "/a~1b/9": 2} {
			if got := yamljson.Line([]byte(text), pointer); got != want {
				t.Errorf("Line(%q, %q) = %d, want %d", text, pointer, got, want)
			}
		}
	}
}

func FuzzConvert(f *testing.F) {
	for in := range conversions {
		f.Add([]byte(in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := yamljson.Convert(data); err == nil && !got.IsValid() {
			t.Errorf("invalid JSON: %s", got)
		}
		yamljson.Line(data, "/a/0")
	})
}
