package clip_test

import (
	"testing"

	"github.com/errand/errand/internal/clip"
)

func TestText(t *testing.T) {
	for limit, want := range []string{"…", "a…", "a…", "a…", "a€…", "a€b", "a€b"} {
		if got := clip.Text("a€b", limit); got != want {
			t.Errorf("in %d bytes it is %q, want %q", limit, got, want)
		}
	}
}
