package a2a_test

import (
	"fmt"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
)

func ExampleMount() {
	agent := &errand.Agent{Name: "shop", Description: "Sells tea", Model: modeltest.New()}
	s := server.New(errand.New(agent, errand.Config{}), server.Config{})
	a2a.Mount(s, a2a.Config{Public: true})
	fmt.Println(slices.Contains(s.Patterns(), "POST /a2a"))
	// Output: true
}
