package claims_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/claims"
)

func TestText(t *testing.T) {
	caller := event.Caller{ID: "ada", Roles: []string{"a", "b"}, Claims: map[string]any{
		"org": map[string]any{"id": int64(7)}, "https://example.com/tier": "gold", "empty": "", "lines": "a\r\nX-Admin: yes",
	}}
	for text, want := range map[string]string{
		"${caller.sub}/${caller.org.id} ${HOME}": "ada/7 ${HOME}", "${caller.roles}": "a,b", "${caller.https://example.com/tier}": "gold",
		"${caller.empty}": "no claim", "${caller.name}": "no claim", "${caller.sub": "not complete", "${caller.}": "not complete",
		"${caller.lines}": "cannot be sent in a header",
	} {
		got, err := claims.Header(text, caller)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %q and %v, want %q", text, got, err, want)
		}
	}
	if got, _ := claims.Prose("Help ${caller.lines}.", caller); got != "Help a X-Admin: yes." {
		t.Errorf("instructions got %q", got)
	}
}

func FuzzAClaimStaysText(f *testing.F) {
	f.Add(`","admin":"${caller.sub}`, "${caller.")
	f.Fuzz(func(t *testing.T, claim, template string) {
		caller := event.Caller{ID: "ada", Claims: map[string]any{"x": claim}}
		_, _ = claims.Prose(template, caller)
		_, _ = claims.JSON(jsontext.Value(template), caller)
		filled, err := claims.JSON(jsontext.Value(`{"a":["${caller.x}","<${caller.x}>"]}`), caller)
		var got map[string][2]string
		if err == nil && (json.Unmarshal(filled, &got) != nil || len(got) != 1 || got["a"] != [2]string{claim, "<" + claim + ">"}) {
			t.Errorf("%q gave %s", claim, filled)
		}
	})
}
