package openapi_test

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func TestApprovalHoldsOnlyForTheSameAccount(t *testing.T) {
	always := func(token string) func() string { return func() string { return token } }
	for name, c := range map[string]struct {
		asked, answered func() string
		approvals       int
	}{
		"renewed":      {always(jwt(`{"sub":"ada","exp":1}`)), always(jwt(`{"sub":"ada","exp":2}`)), 1},
		"made anew":    {rand.Text, rand.Text, 1},
		"another user": {always(jwt(`{"sub":"ada"}`)), always(jwt(`{"sub":"bob"}`)), 2},
		"another key":  {always("key-one"), always("key-two"), 2},
	} {
		t.Run(name, func(t *testing.T) {
			m, token := serve(t, nil), c.asked
			api := parse(t, write, openapi.Config{
				BaseURL:     m.URL,
				Credentials: func(context.Context, tool.Call) (map[string]string, error) { return auth{"bearer": token()}, nil },
			})
			rt := errand.New(&errand.Agent{Tools: api, Model: modeltest.New(modeltest.Call("post_a", "{}"), modeltest.Say("Done."))}, errand.Config{})
			defer func() { equal(t, rt.Close(t.Context()), nil) }()
			session := rt.Session("s")
			for _, err := range session.Run(t.Context(), errand.Text("Post it")) {
				equal(t, err, nil)
			}
			token = c.answered
			for range c.approvals {
				equal(t, m.count(), 0)
				after, err := session.Answer(t.Context(), errand.Answer{Decision: event.Approve})
				if err != nil {
					t.Fatal(err)
				}
				for _, err := range session.Follow(t.Context(), after) {
					equal(t, err, nil)
				}
			}
			equal(t, m.count(), 1)
		})
	}
}
