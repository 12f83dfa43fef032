package oidc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand/internal/oidctest"
	"github.com/errand/errand/server/oidc"
)

func Example() {
	issuer := oidctest.New() // it stands in for https://login.example.com
	provider, err := oidc.New(oidc.Config{Issuer: issuer.URL, Audience: []string{"errand"}, Roles: "realm_access.roles", Transport: issuer})
	if err != nil {
		log.Fatal(err)
	}

	// A server does this for each request, given server.Config{Provider: provider}.
	token := issuer.Token("u1", oidctest.Claims{"name": "Ada", "realm_access": map[string]any{"roles": []string{"manager"}}})
	caller, err := provider.Verify(context.Background(), token)
	fmt.Println(caller.ID, caller.Name, caller.Roles, err)
	// Output: u1 Ada [manager] <nil>
}
