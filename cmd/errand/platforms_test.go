package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/errand/errand/internal/telegramtest"
)

// hook posts a delivery, with no token, and checks the status and a part of the answer.
func (s served) hook(path, body string, header http.Header, status int, want string) {
	s.Helper()
	req, err := http.NewRequestWithContext(s.Context(), http.MethodPost, s.url+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); resp.StatusCode != status || !strings.Contains(string(got), want) {
		s.Fatalf("%s: got %d %s, want %d and %q", path, resp.StatusCode, got, status, want)
	}
}

func TestServeTakesAWebhookOnceAcrossARestart(t *testing.T) {
	const body = `{"action":"opened","issue":{"number":7},"repository":{"full_name":"acme/shop"}}`
	mac := hmac.New(sha256.New, []byte("hub"))
	mac.Write([]byte(body))
	signed := http.Header{"X-Github-Event": {"issues"}, "X-Github-Delivery": {"1"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
	push := http.Header{"X-Gitlab-Event": {"Push Hook"}, "X-Gitlab-Token": {"lab"}}

	w := newWorld(t)
	s := w.listening([]string{"ERRAND_GITHUB_SECRET=hub"}, w.with("serve")...)
	s.hook("/hooks/github", body+" ", signed, 401, "X-Hub-Signature-256")
	s.gets("GET /v1/sessions/github:acme:shop:7", "", 404, "")
	s.hook("/hooks/github", body, signed, 202, `{"action":"opened","category":"issues","name":"github.issues"}`)
	s.hook("/hooks/gitlab", "{}", push, 404, "")
	s.terminate()

	s = w.listening([]string{"ERRAND_GITHUB_SECRET=hub", "ERRAND_GITLAB_SECRET=lab"}, w.with("serve")...)
	s.hook("/hooks/github", body, signed, 202, "github.issues")
	s.hook("/hooks/gitlab", "{}", push, 202, `{"action":"","category":"Push Hook","name":"gitlab.push_hook"}`)
	s.gets("GET /v1/sessions/github:acme:shop:7", "", 200, `"seq":1,`)
	s.gets("GET /v1/sessions/github:acme:shop:7", "", 200, `"owner":"github:webhooks"`) // without one, its timers would not fire
	s.terminate()
	if len(w.asked()) > 0 {
		t.Error("a webhook with no route started the agent")
	}
}

func TestServeRunsTheBotAndTheChatFromTheFile(t *testing.T) {
	api := telegramtest.New()
	telegram := httptest.NewServer(api)
	defer telegram.Close()
	w := newWorld(t, calls("github_label_issue", `{"repository":"acme/shop","number":7,"labels":["bug"]}`), says("Not labelled."))
	w.write("bots.yaml", fmt.Sprintf(`
telegram: {url: %q, allow: 7000000001}
github: {url: %[1]q}
chat: {anonymous: true, origins: "https://shop.example"}
`, telegram.URL))
	w.errand(w.with("serve", "--addr", "127.0.0.1:0", "--config", "bots.yaml")...).exits(exitBadInput, "ERRAND_TELEGRAM_TOKEN")
	s := w.listening([]string{"ERRAND_TELEGRAM_TOKEN=" + telegramtest.Token, "ERRAND_GITHUB_TOKEN=token"}, w.with("serve", "--config", "bots.yaml")...)
	defer s.terminate()

	api.Say(7000000001, "Label issue 7 as a bug")
	api.Press(7000000001, api.Await(t, "POST "+telegram.URL+"/repos/acme/shop/issues/7/labels"), "Deny")
	api.Await(t, "Not labelled.")

	s.gets("GET /hooks/chat", "", http.StatusUpgradeRequired, "")
	conn, _, err := websocket.Dial(t.Context(), s.url+"/hooks/chat", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://shop.example"}}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	_ = conn.Write(t.Context(), websocket.MessageText, []byte(`{"action":"user_message","message":"Hi"}`))
	if _, frame, err := conn.Read(t.Context()); !strings.Contains(string(frame), "needs somebody's approval") {
		t.Errorf("got %s, %v", frame, err)
	}
	s.token = "wrong"
	s.gets("GET /hooks/chat", "", http.StatusUnauthorized, "")
}

func TestAPlatformsTokenIsEnoughToHaveTools(t *testing.T) {
	s := newWorld(t).listening([]string{"ERRAND_GITLAB_TOKEN=token"}, "serve")
	s.gets("GET /v1/tools?q=comment+on+an+issue", "", 200, "gitlab_comment_issue")
	s.terminate()
}
