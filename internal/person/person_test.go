package person_test

import (
	"testing"

	"github.com/errand/errand/internal/person"
)

func TestAChatHasOnePersonAndMayBeOverheard(t *testing.T) {
	for _, c := range []struct {
		owner, session, person string
		overheard              bool
	}{
		{"ada", "any", "ada", false},
		{"telegram:1", "telegram:1:7:0:key", "telegram:7", false},
		{"telegram:1", "telegram:1:-100:0:key", "", true},
		{"telegram:7", "telegram:1:7:0:key", "telegram:7", false},
		{"telegram:7", "telegram:1:-100:0:key", "telegram:7", true},
		{"slack:UADA", "slack:UBOT:D1:UADA::", "slack:UADA", false},
		{"slack:UADA", "slack:UBOT:C1:UADA:1.2:", "slack:UADA", true},
	} {
		if got, overheard := person.Of(c.owner, c.session), person.Overheard(c.session); got != c.person || overheard != c.overheard {
			t.Errorf("%+v: got %q, %v", c, got, overheard)
		}
	}
}
