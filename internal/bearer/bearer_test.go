package bearer_test

import (
	"net/http"
	"testing"

	"github.com/errand/errand/internal/bearer"
)

func TestOnlyTheWholeTokenUnderItsSchemeMatches(t *testing.T) {
	for _, c := range []struct {
		header, token string
		want          bool
	}{
		{"Bearer abc", "abc", true},
		{"bearer  abc", "abc", true},
		{"Bearer ABC", "abc", false},
		{"Bearer ab", "abc", false},
		{"Basic abc", "abc", false},
		{"abc", "abc", false},
		{"Bearer ", "", false},
		{"", "", false},
	} {
		r := &http.Request{Header: http.Header{"Authorization": {c.header}}}
		if got := bearer.Matches(r, c.token); got != c.want {
			t.Errorf("%q against %q: got %t", c.header, c.token, got)
		}
	}
}
