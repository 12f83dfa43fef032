package jsondiff_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/server/internal/jsondiff"
)

func TestBetween(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"the same", `{"a":[1]}`, ` {"a": [1]}`, `[]`},
		{"appended", `{"m":[1]}`, `{"m":[1,{"b":2}]}`, `[{"path":"/m/1","new":{"b":2}}]`},
		{"inserted", `[1,3,4]`, `[1,2,3,4]`, `[{"path":"/1","new":2}]`},
		{"replaced", `{"a/b":"x"}`, `{"a/b":"y"}`, `[{"path":"/a~1b","old":"x","new":"y"}]`},
		{"a moved cache mark", `[{"t":1,"c":true}]`, `[{"t":1},{"t":2,"c":true}]`, `[{"path":"/0/c","old":true},{"path":"/1","new":{"t":2,"c":true}}]`},
		{"not JSON", `a`, `{`, `[{"path":"","old":"a","new":"{"}]`},
	} {
		got, err := json.Marshal(jsondiff.Between([]byte(c.before), []byte(c.after)))
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}
