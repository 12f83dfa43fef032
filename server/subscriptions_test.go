package server_test

import (
	"testing"

	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

func TestOnlyAnOperatorSeesAndChangesSubscriptions(t *testing.T) {
	sessions := new(store.Memory)
	s := serveOn(t, sessions, talker(), server.Config{})
	s.has(s.want(200, "GET /v1/subscriptions", ""), `"subscriptions":[]`)
	s.must(sessions.Subscribe(t.Context(), store.Subscription{Name: "a/b", Events: []string{"agent.*"}}))
	s.ask("one", "Hi")
	due, err := sessions.DueEntries(t.Context(), "a/b", "", 1)
	s.must(err)
	s.must(sessions.Settle(t.Context(), "a/b", store.Outcome{Entry: due[0], Error: "gone", Disable: true}))
	s.has(s.want(200, "GET /v1/subscriptions", ""), `"state":"disabled"`, `"pending":2`, `"session_id":"one"`)

	ada := serveOn(t, sessions, talker(), server.Config{Authenticate: byName}).as("ada")
	for _, route := range []string{"GET /v1/subscriptions", "POST /v1/subscriptions/a%2Fb/resume", "DELETE /v1/subscriptions/a%2Fb"} {
		ada.want(403, route, "")
	}
	s.want(204, "POST /v1/subscriptions/a%2Fb/resume", "")
	s.lacks(s.want(200, "GET /v1/subscriptions", ""), "disabled")
	s.want(204, "DELETE /v1/subscriptions/a%2Fb", "")
	s.want(404, "POST /v1/subscriptions/a%2Fb/resume", "")
}
