package platform_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/errand/errand/platform"
	"github.com/errand/errand/store"
)

func TestARouteWithClaimsHasSessionsOfItsOwn(t *testing.T) {
	s := newSite(t, idle(), nil, platform.WebhookConfig{Routes: []platform.Route{{Senders: []string{"ada"}, As: "github:as:triage"}}})
	for i, sender := range []string{"bob", "ada", "bob", "ada"} {
		equal(t, s.fromGitHub("issue_comment", fmt.Sprint(i), comment(sender, "User", "Hello")).Code, http.StatusAccepted)
	}
	infos, err := s.rt.Store().List(t.Context(), store.Query{})
	var got []string
	for _, info := range infos {
		got = append(got, fmt.Sprint(info.Owner, " ", info.Seq))
	}
	slices.Sort(got)
	equal(t, fmt.Sprint(got, err), "[github:as:triage 2 github:webhooks 2] <nil>")
}
