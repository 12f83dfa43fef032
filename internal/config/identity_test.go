package config

import "testing"

func TestServersThatCallOtherPlacesAreOtherAgents(t *testing.T) {
	identity := func(flags ...string) string {
		s := Settings{file: "errand.yaml"}
		for i := 0; i < len(flags); i += 2 {
			if err := s.Set(flags[i], flags[i+1]); err != nil {
				t.Fatal(err)
			}
		}
		return s.Identity()
	}
	ours := identity("api", "shop.yaml", "api-url", "http://staging.test")
	if ours != identity("api-url", "http://staging.test", "api", "./shop.yaml", "instructions", "Be brief.") {
		t.Error("the same agent, written another way, is taken for another")
	}
	if ours == identity("api", "shop.yaml", "api-url", "http://live.test") || ours == identity("api", "bank.yaml", "api-url", "http://staging.test") {
		t.Error("another address or document is taken for the same agent")
	}
}
