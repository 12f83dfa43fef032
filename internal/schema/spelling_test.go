package schema_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/schema"
)

func TestLookalikes(t *testing.T) {
	s, err := schema.Compile([]byte(`{"properties":{"url":{},"URL":{},"free":{},"rows":{"items":{"$ref":"#/$defs/row"}}},
		"$defs":{"row":{"allOf":[{"properties":{"cost":{}}}],"anyOf":[{"properties":{"tax":{}}},{"$ref":"#/$defs/row"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{
		`{"url":1,"URL":2,"other":3,"free":{"Url":4}}`: "",
		`{"Url":1}`:                       "/Url",
		`{"free":{"n":1,"N":2}}`:          "/free/N",
		`{"rows":[{"cost":1},{"Tax":2}]}`: "/rows/1/Tax",
		`{"rows":[{"coſt":1}]}`:           "/rows/0/coſt",
	} {
		var paths []string
		for _, problem := range s.Lookalikes([]byte(value)) {
			paths = append(paths, problem.Path)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}
