package wiring

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/errand/errand"
)

func TestAForkMayAskTheFallbackAndTheOtherModels(t *testing.T) {
	s := parse(t, "model: ollama:a\nfallback-model: ollama:b\nother-models: [ollama:c, ollama:b]")
	agent, err := (&Setup{Settings: s, Logger: slog.New(slog.DiscardHandler)}).NewAgent(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	rt := errand.New(agent, errand.Config{})
	defer rt.Close(t.Context())
	if got := rt.OtherModels(); !slices.Equal(got, []string{"ollama:b", "ollama:c"}) {
		t.Errorf("got %q", got)
	}
}
