package a2a

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand"
	"github.com/errand/errand/server"
)

func (a *agent) mountCard(on *server.Server) {
	const pattern = "GET /.well-known/agent-card.json"
	send := func(w http.ResponseWriter, r *http.Request, withSkills bool) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(a.card(a.addressOf(r), withSkills)) // a client that has left needs no telling
	}
	if a.Public {
		on.Mount(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { send(w, r, false) }))
		return
	}
	on.MountForCallers(pattern, func(w http.ResponseWriter, r *http.Request, _ *server.Visit) { send(w, r, true) })
}

// addressOf returns where the sender of a request reaches the server, which has checked the host.
func (a *agent) addressOf(r *http.Request) string {
	switch {
	case a.URL != "":
		return strings.TrimSuffix(a.URL, "/")
	case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// card names no tool, since tools differ from caller to caller.
func (a *agent) card(base string, withSkills bool) *sdk.AgentCard {
	own := new(errand.Agent)
	if roster, ok := errand.HandlerAs[errand.Roster](a.rt.Handler()); ok && len(roster.Agents()) > 0 {
		own = roster.Agents()[0]
	}
	modes := []string{"text/plain", "application/json", "*/*"}
	card := &sdk.AgentCard{
		Name:                cmp.Or(a.Name, own.Name, "errand"),
		Description:         cmp.Or(a.Description, own.Description, "Gets work done on request."),
		Version:             cmp.Or(a.Version, "1"),
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(base+"/a2a", sdk.TransportProtocolJSONRPC)},
		Capabilities:        sdk.AgentCapabilities{Streaming: true, ExtendedAgentCard: true},
		DefaultInputModes:   modes,
		DefaultOutputModes:  modes,
		SecuritySchemes:     a.schemes(),
	}
	for _, name := range slices.Sorted(maps.Keys(card.SecuritySchemes)) {
		card.SecurityRequirements = append(card.SecurityRequirements, sdk.SecurityRequirements{name: {}})
	}
	card.Skills = []sdk.AgentSkill{{ID: "request", Name: card.Name, Description: card.Description, Tags: []string{"general"}}}
	for _, skill := range own.Skills {
		if withSkills && !skill.ModelOnly {
			card.Skills = append(card.Skills, sdk.AgentSkill{
				ID: "skill:" + skill.Name, Name: skill.Name, Description: skill.Description, Tags: []string{"skill"}, Examples: []string{"/" + skill.Name},
			})
		}
	}
	return card
}

func (a *agent) schemes() sdk.NamedSecuritySchemes {
	if a.Schemes != nil {
		return a.Schemes
	}
	schemes := sdk.NamedSecuritySchemes{"bearer": sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
	if a.Issuer != "" {
		schemes["oidc"] = sdk.OpenIDConnectSecurityScheme{OpenIDConnectURL: strings.TrimSuffix(a.Issuer, "/") + "/.well-known/openid-configuration"}
	}
	return schemes
}
