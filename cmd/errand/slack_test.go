package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/errand/errand/internal/slacktest"
)

func TestServeRunsTheSlackAppFromTheFile(t *testing.T) {
	for name, secret := range map[string]string{"socket": "ERRAND_SLACK_APP_TOKEN=" + slacktest.AppToken, "signed": "ERRAND_SLACK_SECRET=" + slacktest.SigningSecret} {
		t.Run(name, func(t *testing.T) {
			workspace := slacktest.New()
			slack := httptest.NewServer(workspace)
			defer slack.Close()
			github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
			defer github.Close()
			w := newWorld(t, calls("github_label_issue", `{"repository":"acme/shop","number":7,"labels":["bug"]}`), says("Labelled."))
			w.write("slack.yaml", fmt.Sprintf(`
slack: {url: "%s/api", everyone: true, roles: {manager: UBOB}, approvals: {manager: CDESK}}
github: {url: %q}
policy:
  rules:
    - {match: {name: github_label_issue}, approvers: [manager]}
`, slack.URL, github.URL))
			s := w.listening([]string{"ERRAND_SLACK_TOKEN=" + slacktest.Token, secret, "ERRAND_GITHUB_TOKEN=token"}, w.with("serve", "--config", "slack.yaml")...)
			defer s.terminate()
			if name == "signed" {
				s.hook("/hooks/slack", "{}", http.Header{}, http.StatusUnauthorized, "X-Slack-Signature")
				address, _ := url.Parse(s.url)
				workspace.Install(httputil.NewSingleHostReverseProxy(address))
			}

			workspace.Say("UADA", "CGENERAL", "", "<@UBOT> Label issue 7 as a bug")
			workspace.Press("UBOB", workspace.Await(t, "Asked by <@UADA>"), "Approve")
			workspace.Await(t, "Labelled.")
			workspace.Await(t, "Approved by <@UBOB>. 1 change made.")
		})
	}
}

func TestSlackWithoutItsTokenIsRefused(t *testing.T) {
	w := newWorld(t)
	w.write("slack.yaml", "slack: {everyone: true}")
	w.errand(w.with("serve", "--addr", "127.0.0.1:0", "--config", "slack.yaml")...).exits(exitBadInput, "ERRAND_SLACK_TOKEN")
}
