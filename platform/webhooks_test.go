package platform_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "a shared secret"

// A site is a runtime with both receivers.
type site struct {
	t              testing.TB
	rt             *errand.Runtime
	github, gitlab http.Handler
}

func newSite(t testing.TB, h errand.Handler, s store.Store, config platform.WebhookConfig) *site {
	rt := errand.New(h, errand.Config{Store: s})
	t.Cleanup(func() { _ = rt.Close(context.Background()) })
	config.Logger = slog.New(slog.DiscardHandler)
	if config.Secret == "" {
		config.Secret = secret
	}
	hub, err := github.Webhooks(rt, config)
	if err != nil {
		t.Fatal(err)
	}
	config.Routes = slices.DeleteFunc(slices.Clone(config.Routes), func(r platform.Route) bool { return r.Event != "" })
	lab, err := gitlab.Webhooks(rt, config)
	if err != nil {
		t.Fatal(err)
	}
	return &site{t, rt, hub, lab}
}

func post(h http.Handler, body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(w, r)
	return w
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (s *site) fromGitHub(kind, delivery, body string) *httptest.ResponseRecorder {
	return post(s.github, body, "X-GitHub-Event", kind, "X-GitHub-Delivery", delivery, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(secret, body)))
}

func (s *site) fromGitLab(kind, delivery, body string) *httptest.ResponseRecorder {
	return post(s.gitlab, body, "X-Gitlab-Event", kind, "Idempotency-Key", delivery, "X-Gitlab-Token", secret)
}

// stored returns the webhooks in every log.
func (s *site) stored() (hooks []event.Webhook) {
	for snapshot, err := range s.rt.Store().(store.Archiver).Snapshots(context.Background()) {
		if err != nil {
			s.t.Fatal(err)
		}
		for _, e := range snapshot.Events {
			if hook, ok := e.(event.Webhook); ok {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func idle() *errand.Agent { return &errand.Agent{Model: modeltest.New()} }

func comment(sender, kind, text string) string {
	body, _ := json.Marshal(map[string]any{
		"action": "created", "repository": map[string]any{"full_name": "acme/shop"}, "issue": map[string]any{"number": 7},
		"comment": map[string]any{"body": text}, "sender": map[string]any{"login": sender, "type": kind},
	})
	return string(body)
}

var startsAgent = platform.WebhookConfig{Routes: []platform.Route{{Mention: "@errand", Agent: true}}}

func TestEveryPublishedPayloadArrives(t *testing.T) {
	dir := testenv.Data(t, "webhooks")
	readme, err := os.ReadFile(filepath.Join(dir, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| ((git\\w+)/(\\w+)\\.?(\\w*)\\.json) \\| `[\\w-]+: ([^`]+)`").FindAllStringSubmatch(string(readme), -1)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.json"))
	equal(t, len(rows), len(files))
	for _, row := range rows {
		file, from, kind, action, category := row[1], row[2], row[3], row[4], row[5]
		t.Run(file, func(t *testing.T) {
			body, _ := os.ReadFile(filepath.Join(dir, file))
			s := newSite(t, idle(), nil, platform.WebhookConfig{})
			var w *httptest.ResponseRecorder
			if from == "github" {
				w = s.fromGitHub(category, "1", string(body))
			} else {
				w = s.fromGitLab(category, "1", string(body))
				category, action = gitlabNames(t, body, kind, category, action)
			}
			want := event.Webhook{Platform: from, Category: category, Action: action}
			equal(t, w.Body.String(), fmt.Sprintf(`{"action":%q,"category":%q,"name":%q}`, action, category, want.Name()))
			if hooks := s.stored(); w.Code != http.StatusAccepted || len(hooks) != 1 || hooks[0].Name() != want.Name() || hooks[0].Action != action {
				t.Fatalf("status %d, and %d stored", w.Code, len(hooks))
			}
			if about := platform.SubjectOf(s.stored()[0]); slices.Contains([]string{"issues", "issue", "issue_comment", "pull_request", "merge_request"}, kind) {
				equal(t, about.Number > 0 && about.Title != "" && about.Repository != "" && about.Sender != "", true)
				equal(t, about.MergeRequest, strings.HasSuffix(kind, "request"))
			}
		})
	}
}

// gitlabNames corrects a file's name where that gives a variant and not the action.
func gitlabNames(t *testing.T, body []byte, kind, header, variant string) (category, action string) {
	if header == "Note Hook" {
		header = map[string]string{"issue": "Issue", "merge_request": "MergeRequest", "diff": "MergeRequest", "snippet": "Snippet"}[variant] + header
	}
	if slices.Contains([]string{"issue", "merge_request", "wiki_page", "release", "milestone"}, kind) && variant != "confidential" {
		return header, variant
	}
	var payload struct {
		Attributes struct {
			Action string `json:"action"`
		} `json:"object_attributes"`
	}
	if err := json.Unmarshal(body, &payload, jsontext.AllowDuplicateNames(true)); err != nil {
		t.Fatal(err)
	}
	return header, payload.Attributes.Action
}

func TestTheRawBytesAreSignedAndBothFormsAreRead(t *testing.T) {
	s := newSite(t, idle(), nil, platform.WebhookConfig{})
	const body = "{ \"action\" :\t\"opened\",\r\n \"issue\":{\"number\":1, \"body\":\"\\u001B[0m a+b & 100%\"}}\n"
	for _, signature := range []string{"", "sha256=", fmt.Sprintf("sha256=%x", sign("another", body)), fmt.Sprintf("sha256=%x", sign(secret, strings.TrimSpace(body)))} {
		equal(t, post(s.github, body, "X-GitHub-Event", "issues", "X-Hub-Signature-256", signature).Code, http.StatusUnauthorized)
	}
	equal(t, post(s.gitlab, body, "X-Gitlab-Event", "Issue Hook", "X-Gitlab-Token", "another").Code, http.StatusUnauthorized)
	equal(t, post(s.gitlab, body, "X-Gitlab-Event", "Issue Hook").Code, http.StatusUnauthorized)
	equal(t, len(s.stored()), 0)

	equal(t, s.fromGitHub("issues", "1", body).Code, http.StatusAccepted)
	equal(t, s.fromGitHub("issues", "2", "payload="+url.QueryEscape(body)).Code, http.StatusAccepted)
	equal(t, len(s.stored()), 2)
	for _, hook := range s.stored() {
		equal(t, hook.Action+platform.SubjectOf(hook).Text, "opened\x1b[0m a+b & 100%")
	}
}

func TestASigningTokenCoversTheIdTheTimeAndTheBody(t *testing.T) {
	const key, body = "thirty-two bytes of signing key!", `{"object_kind":"push"}`
	s := newSite(t, idle(), nil, platform.WebhookConfig{Secret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))})
	send := func(id string, age time.Duration, sent string) int {
		at := fmt.Sprint(time.Now().Add(-age).Unix())
		signature := "v1,b2xk v1," + base64.StdEncoding.EncodeToString(sign(key, "one."+at+"."+body))
		return post(s.gitlab, sent, "X-Gitlab-Event", "Push Hook", "webhook-id", id, "webhook-timestamp", at, "webhook-signature", signature).Code
	}
	equal(t, fmt.Sprint(send("one", 0, body+" "), send("two", 0, body), send("one", time.Hour, body), send("one", -time.Hour, body)), "401 401 401 401")
	equal(t, len(s.stored()), 0)
	equal(t, fmt.Sprint(send("one", time.Minute, body), send("one", 0, body)), "202 202")
	equal(t, len(s.stored()), 1)
}

type fullDisk struct {
	*store.Memory
	full atomic.Bool
}

func (d *fullDisk) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if d.full.Load() {
		return store.Receipt{}, errors.New("the disk is full")
	}
	return d.Memory.Append(ctx, c)
}

func TestStoreThenAnswerThenWorkOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := modeltest.Always(func(*model.Request) (model.Reply, error) {
			time.Sleep(time.Minute)
			return model.Reply{Text: "Done"}, nil
		})
		disk, body := &fullDisk{Memory: new(store.Memory)}, comment("ada", "User", "@errand help")
		s := newSite(t, &errand.Agent{Model: m}, disk, startsAgent)
		disk.full.Store(true)
		equal(t, s.fromGitHub("issue_comment", "1", body).Code, http.StatusServiceUnavailable)
		disk.full.Store(false)
		began := time.Now()
		equal(t, s.fromGitHub("issue_comment", "1", body).Code, http.StatusAccepted)
		equal(t, time.Since(began), 0)
		time.Sleep(2 * time.Minute)

		restarted := newSite(t, &errand.Agent{Model: m}, disk, startsAgent)
		equal(t, restarted.fromGitHub("issue_comment", "1", body).Code, http.StatusAccepted)
		time.Sleep(2 * time.Minute)
		equal(t, len(m.Requests()), 1)
		equal(t, len(restarted.stored()), 1)
	})
}

func TestItsOwnCommentStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written struct {
			Body string `json:"body"`
		}
		api := github.API{BaseURL: "http://github.test", Client: &http.Client{Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
			_ = json.UnmarshalRead(r.Body, &written)
			_, _ = w.Write([]byte("{}"))
		})}}
		m := modeltest.New(modeltest.Call("github_comment_issue", `{"repository":"acme/shop","number":7,"body":"Write @errand for more."}`), modeltest.Say("Done"))
		config := startsAgent
		config.Self = "Errand-Bot"
		s := newSite(t, &errand.Agent{Model: m, Tools: github.Tools(api), Approval: errand.Approval{Auto: "test"}}, nil, config)
		s.fromGitHub("issue_comment", "1", comment("ada", "User", "@errand help"))
		synctest.Wait()
		equal(t, strings.HasPrefix(written.Body, "Write @errand"), true)
		equal(t, s.fromGitHub("issue_comment", "2", comment("ada", "User", written.Body)).Code, http.StatusAccepted)
		equal(t, s.fromGitHub("issue_comment", "3", comment("errand-bot", "User", "@errand, by another tool")).Code, http.StatusAccepted)
		synctest.Wait()
		equal(t, len(m.Requests()), 2)
	})
}

func TestAnExchangeWithAnotherBotEnds(t *testing.T) {
	for kind, limit := range map[string]int{"Bot": 10, "User": 100} {
		synctest.Test(t, func(t *testing.T) {
			m := modeltest.Always(modeltest.Say("And you?"))
			s := newSite(t, &errand.Agent{Model: m}, nil, startsAgent)
			for i := range limit + 5 {
				s.fromGitHub("issue_comment", fmt.Sprint(i), comment("other", kind, "@errand thanks"))
				time.Sleep(time.Second)
			}
			equal(t, len(m.Requests()), limit)
			s.fromGitHub("issue_comment", "person", comment("ada", "User", "@errand hello"))
			synctest.Wait()
			equal(t, len(m.Requests()), limit+1)
		})
	}
}

func TestAWebhookCannotApproveOrWithdraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pay := tool.New("pay", "Pay", func(context.Context, struct{}) (bool, error) { t.Error("paid"); return true, nil })
		s := newSite(t, &errand.Agent{Model: modeltest.New(modeltest.Call("pay", "{}")), Tools: tool.Set{pay}}, nil, startsAgent)
		for i, text := range []string{"@errand pay", "@errand Approve"} {
			s.fromGitHub("issue_comment", fmt.Sprint(i), comment("ada", "User", text))
			synctest.Wait()
		}
		pending, err := s.rt.Session("github:acme:shop:7").Pending(t.Context())
		equal(t, fmt.Sprint(len(pending), err), "1 <nil>")
	})
}

func TestRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := modeltest.Always(modeltest.Say("Seen"))
		s := newSite(t, &errand.Agent{Model: m}, nil, platform.WebhookConfig{Routes: []platform.Route{
			{Event: "github.star", To: platform.ToNowhere},
			{Event: "github.release", Actions: []string{"published"}, To: platform.ToBroadcast},
			{Event: "github.push", Session: "pushes"},
			{Repositories: []string{"Acme/Shop"}, Senders: []string{"ADA"}, Mention: "@errand", Agent: true},
		}})
		for i, d := range [][2]string{
			{"star", `{}`}, {"release", `{"action":"published"}`}, {"push", `{}`}, {"brand_new", `{"action":7}`},
			{"issue_comment", comment("eve", "User", "@errand secret plan")},
			{"issue_comment", comment("ada", "User", "@errand-two or me@errand")},
			{"issue_comment", comment("ada", "User", "Well, @Errand?")},
		} {
			for range 2 {
				equal(t, s.fromGitHub(d[0], fmt.Sprint(i), d[1]).Code, http.StatusAccepted)
				synctest.Wait()
			}
		}
		var got []string
		for _, hook := range s.stored() {
			got = append(got, fmt.Sprint(hook.Delivery, " ", hook.SessionID, " ", hook.Quiet))
		}
		slices.Sort(got)
		equal(t, strings.Join(got, ", "), "1  true, 2 pushes true, 3 github true, 4 github:acme:shop:7 true, 5 github:acme:shop:7 true, 6 github:acme:shop:7 false")
		equal(t, len(m.Requests()), 1)
		equal(t, len(m.Requests()[0].Messages), 1)
	})
}

func TestDeliveriesNeverGoToASessionThatACallerTookFirst(t *testing.T) {
	for owner, status := range map[string]int{"mallory": http.StatusServiceUnavailable, "operator": http.StatusAccepted, "gitlab:webhooks": http.StatusAccepted} {
		s := newSite(t, idle(), nil, platform.WebhookConfig{Routes: []platform.Route{{Session: "pushes"}}})
		_, err := s.rt.Session("pushes").OwnedBy(owner).Create(t.Context())
		equal(t, err, nil)
		equal(t, s.fromGitHub("push", "1", `{}`).Code, status)
		equal(t, len(s.stored()) == 1, status == http.StatusAccepted)
	}
}

func TestADeliveryIDNamesOnePayload(t *testing.T) {
	s := newSite(t, idle(), nil, platform.WebhookConfig{})
	equal(t, s.fromGitHub("issue_comment", "1", comment("ada", "User", "Hi")).Code, http.StatusAccepted)
	equal(t, s.fromGitHub("issue_comment", "1", comment("ada", "User", "Bye")).Code, http.StatusConflict)
}

func TestAnInterceptorsFailureIsNotQuotedToTheSender(t *testing.T) {
	input := func(errand.InputFunc) errand.InputFunc {
		return func(context.Context, string, event.Event) (event.Event, error) {
			return nil, errors.New("vault at 10.0.0.7")
		}
	}
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, nil))
	rt := errand.New(idle(), errand.Config{Logger: logger, Interceptors: []errand.Interceptor{{Input: input}}})
	defer rt.Close(t.Context())
	hub, err := github.Webhooks(rt, platform.WebhookConfig{Secret: secret, Logger: logger})
	equal(t, err, nil)
	reply := (&site{github: hub}).fromGitHub("push", "1", `{}`)
	equal(t, reply.Code, http.StatusServiceUnavailable)
	equal(t, strings.Contains(reply.Body.String(), "vault"), false)
	equal(t, strings.Contains(log.String(), "vault"), true)
}

func TestAFlowGetsEachWikiPageWithNoRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		f, err := flow.New(flow.Config{States: []flow.State{
			{Name: "idle", On: []flow.Transition{{Event: "github.gollum", To: "note"}}},
			{Name: "note", On: []flow.Transition{{To: "idle"}}, Body: func(c *flow.Context) error {
				hook := c.Event().(event.Webhook)
				got = append(got, hook.Action+string(hook.Payload))
				return nil
			}},
		}})
		equal(t, err, nil)
		s := newSite(t, f, nil, platform.WebhookConfig{})
		for range 2 {
			s.fromGitHub("gollum", "1", `{"pages":[{"action":"created"},{"action":"edited"}]}`)
			synctest.Wait()
		}
		equal(t, strings.Join(got, " "), `created{"pages":[{"action":"created"}]} edited{"pages":[{"action":"edited"}]}`)
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	rt := errand.New(idle(), errand.Config{})
	for want, route := range map[string]platform.Route{
		"can never match": {Event: "gitlab.Issue Hook"}, "under actions": {Event: "issues.opened"},
		"not one of": {To: "agent"}, "takes no session": {To: platform.ToBroadcast, Session: "s"},
	} {
		_, err := gitlab.Webhooks(rt, platform.WebhookConfig{Secret: secret, Routes: []platform.Route{route}})
		equal(t, strings.Contains(fmt.Sprint(err), want), true)
	}
	for _, secret := range []string{"", "whsec_", "whsec_!"} {
		if _, err := gitlab.Webhooks(rt, platform.WebhookConfig{Secret: secret}); err == nil {
			t.Errorf("the secret %q was accepted", secret)
		}
	}
}

// A signed delivery is stored or refused as the sender's mistake, whatever it holds.
func FuzzDelivery(f *testing.F) {
	for _, body := range []string{comment("a", "Bot", "b"), `{"pages":[1,{}]}`, `{"pages":{"a":1}}`, `{"object_kind":"note","issue":[]}`, `[]`, `{"a":`, "payload=%zz", ""} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		s := newSite(t, idle(), nil, platform.WebhookConfig{})
		codes := []int{s.fromGitHub("gollum", "1", body).Code, s.fromGitLab("Note Hook", "1", body).Code}
		if slices.Max(codes) > http.StatusBadRequest || slices.Min(codes) == http.StatusAccepted && len(s.stored()) == 0 && !strings.Contains(body, "errand") {
			t.Errorf("%v with %d stored", codes, len(s.stored()))
		}
	})
}

func ExampleSubjectOf() {
	hook := event.Webhook{Platform: "github", Category: "issues", Action: "opened",
		Payload: []byte(`{"repository":{"full_name":"acme/shop"},"issue":{"number":7,"title":"It crashes"}}`)}
	about := platform.SubjectOf(hook)
	fmt.Println(about.Session(), about.Title)
	// Output: github:acme:shop:7 It crashes
}
