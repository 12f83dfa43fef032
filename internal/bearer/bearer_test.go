package bearer_test

import (
	"math"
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

func FuzzATokenEndsOnlyOnceItsTimeIsPast(f *testing.F) {
	for _, exp := range []float64{0, -1e300, 1e9, 1e10, math.MaxInt64, 1e300} {
		f.Add(exp)
	}
	f.Fuzz(func(t *testing.T, exp float64) {
		ctx, cancel := bearer.Until(t.Context(), map[string]any{"exp": exp})
		defer cancel()
		if expired := bearer.Expired(ctx); exp <= 1e9 && !expired || exp >= 1e10 && expired {
			t.Fatalf("expired is %t", expired)
		}
	})
}
