package main

import (
	"strings"
	"testing"
)

// This is the README's picture.
func TestTheDemosChoreIsApprovedAndUndone(t *testing.T) {
	w := newWorld(t)
	alerts := func() string {
		code := `return (await tools.listWishes({})).map(w => w.alert_at).slice(0, 6)`
		return strings.TrimSpace(w.start(code, "run", "--demo", "--program", "-").exits(exitDone).stdout.String())
	}
	before := alerts()
	w.errand("recipes", "--demo").exits(exitDone)
	w.errand("recipes", "run", "price-alerts", "--demo", "--session", "alerts").exits(3, "5 changes", "900 → 854")
	w.errand("approve", "alerts", "--demo").exits(exitDone)
	if got, want := alerts(), "[854,1979,2609,2249,521,300]"; got != want {
		t.Errorf("the alerts are %s, want %s", got, want)
	}
	w.errand("undo", "alerts", "--demo", "--yes").exits(exitDone)
	if got := alerts(); got != before {
		t.Errorf("after the undo the alerts are %s, want %s", got, before)
	}
	w.errand("recipes", "run", "tidy-wishlist", "--demo").exits(3, "5 changes", "false → true")
}
