package jsonptr_test

import (
	"testing"

	"github.com/errand/errand/internal/jsonptr"
)

func TestEqual(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`{"a":1,"b":[{"c":"é","d":null}]}`, ` { "b": [{"d":null,"c":"\u00e9"}], "a": 1 }`}: true,
		{`[1, 0.1, 100]`, `[1.0, 0.10, 1e2]`}:                                               true,
		{``, ``}:                                                                            true,

		{`9007199254740993`, `9007199254740992`}: false,
		{`0.1`, `0.10000000000000000001`}:        false,
		{`[1]`, `["1"]`}:                         false,
		{`[1,2]`, `[2,1]`}:                       false,
		{`[1]`, `[1,1]`}:                         false,
		{`{"a":1}`, `{"a":1,"b":1}`}:             false,
		{`{"a"`, `{"b"`}:                         false,
		{``, `null`}:                             false,
	} {
		a, b := []byte(pair[0]), []byte(pair[1])
		if jsonptr.Equal(a, b) != want || jsonptr.Equal(b, a) != want {
			t.Errorf("%s and %s: want %v", a, b, want)
		}
	}
}
