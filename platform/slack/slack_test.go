package slack_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestAMentionBeginsAThreadThatGoesOnWithoutOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(parrot(), slack.Config{})
		w.Say(ada, general, "", "not for the bot")
		thread := w.Say(ada, general, "", hey+"ask <@UBOB> in <#C1|ops> if 1 &lt; 2 at <http://a.test|a.test>")
		if m := w.Await(t, "ask"); m.Thread != thread {
			t.Errorf("the reply is in the thread %q", m.Thread)
		}
		w.Say(bob, general, thread, "Bob has no session here")
		w.Say(ada, general, thread, "<@UBOB> this is for you")
		w.Send(ada, general, thread, map[string]any{"text": hey + "edited", "edited": map[string]any{"user": ada}})
		w.Send(ada, general, thread, map[string]any{"text": hey + "from an app", "bot_id": "B2"})
		w.Deliver(map[string]any{"type": "user_change", "user": map[string]any{"id": ada}})
		w.Say(ada, general, thread, "more")
		w.expect(general, "ask @bob in #ops if 1 < 2 at a.test", "more!")
	})
}

func TestDirectMessagesAreOneSessionUntilAReset(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(parrot(), slack.Config{})
		var first string
		for i, text := range []string{"one", "two", "Reset", "three"} {
			if ts := w.Say(ada, direct, "", text); i == 0 {
				first = ts
			}
			settle()
		}
		w.Deliver(map[string]any{"type": "message", "user": ada, "channel": direct, "ts": first, "text": "one"})
		w.expect(direct, "one", "two!", "three")
	})
}

func TestASecondPersonInAThreadIsACallerOfTheirOwn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		who := tool.Read("who", "Who asks", func(ctx context.Context, _ struct{}) (string, error) {
			c := errand.CallerOf(ctx)
			return fmt.Sprint(c.ID, c.Roles, c.Claims["email"]), nil
		})
		var read atomic.Value
		w.SetGroup("SADMINS", ada)
		w.start(&errand.Agent{Tools: tool.Set{who}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
			if last := req.Messages[len(req.Messages)-1]; last.Tool != "" {
				return model.Reply{Text: last.Text}, nil
			}
			read.Store(fmt.Sprint(req.Messages))
			return modeltest.Call("who", "{}")(req)
		})}, slack.Config{Roles: map[string][]string{"admin": {"SADMINS"}}})
		thread := w.Say(ada, general, "", hey+"Who am I?")
		w.Await(t, "slack:UADA[admin]ada@example.com")
		w.Say(bob, general, thread, hey+"And I?")
		w.Await(t, "slack:UBOB[]bob@example.com")
		if !strings.Contains(read.Load().(string), "> ada: Who am I?") {
			t.Errorf("the agent was not shown the thread: %s", read.Load())
		}

		w.SetGroup("SADMINS")
		time.Sleep(2 * time.Minute)
		w.Say(ada, general, thread, "And now?")
		w.Await(t, "slack:UADA[]ada@example.com")
	})
}

func TestOnlyWhoIsAllowedIsHeard(t *testing.T) {
	for user, config := range map[string]slack.Config{"UGUEST": {}, "UOUTSIDE": {}, bob: {Allow: []string{ada}}} {
		inWorld(t, func(t *testing.T, w *world) {
			w.start(parrot(), config)
			w.Say(user, general, "", hey+"Hi")
			w.expectTold(user, "not allowed")
			if len(w.sessions()) > 0 || len(w.Messages()) != 1 {
				t.Errorf("%s has left %v and %v", user, w.sessions(), w.Messages())
			}
		})
	}
}

func TestAWrongSignatureStoresNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		p := w.start(parrot(), slack.Config{})
		socketOnly, err := slack.New(p.rt, slack.Config{Token: slacktest.Token, AppToken: slacktest.AppToken, BaseURL: base, Client: &http.Client{Transport: w}})
		if err != nil {
			t.Fatal(err)
		}
		body := []byte(`{"type":"event_callback","event":{"type":"message","user":"UADA","channel":"DADA","ts":"1.1","text":"Hi"}}`)
		expect := func(h http.Handler, r *http.Request, status int, text string) {
			t.Helper()
			got := httptest.NewRecorder()
			if h.ServeHTTP(got, r); got.Code != status || !strings.Contains(got.Body.String(), text) {
				t.Errorf("got %d %s, want %d %s", got.Code, got.Body, status, text)
			}
		}
		signed := func(body []byte) *http.Request { return slacktest.Signed(slacktest.SigningSecret, time.Now(), body) }
		other := signed(body)
		other.Header = signed([]byte("{}")).Header
		expect(p, other, 401, "")
		expect(p, slacktest.Signed("wrong", time.Now(), body), 401, "")
		expect(p, slacktest.Signed(slacktest.SigningSecret, time.Now().Add(-6*time.Minute), body), 401, "")
		expect(p, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(string(body))), 401, "")
		expect(socketOnly, slacktest.Signed("", time.Now(), body), 401, "")
		expect(p, signed([]byte("[")), 400, "")
		expect(p, signed(make([]byte, 5<<20)), 413, "")
		expect(p, signed([]byte(`{"type":"url_verification","challenge":"abc"}`)), 200, `{"challenge":"abc"}`)
		if settle(); len(w.sessions()) > 0 {
			t.Fatalf("stored %v", w.sessions())
		}
		expect(p, signed(body), 200, "")
		w.expect(direct, "Hi")
	})
}

// A fullDisk refuses people's messages for a while.
type fullDisk struct {
	store.Full
	until time.Time
}

func (d fullDisk) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if len(c.Events) > 0 && time.Now().Before(d.until) {
		return store.Receipt{}, errors.New("the disk is full")
	}
	return d.Full.Append(ctx, c)
}

func TestAnEventIsAcknowledgedOnlyOnceItIsStored(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.store = fullDisk{w.store, time.Now().Add(30 * time.Second)}
		w.start(parrot(), slack.Config{})
		w.Say(ada, general, "", hey+"Hi")
		w.expectTold(ada, "try again for a few minutes")
		w.expect(general, "Hi")
	})
}

func TestAMentionThatReachesTwoProcessesCountsOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		agent := tracking(k, trackertest.Closing(2))
		both := []process{w.start(agent, slack.Config{}), w.start(agent, slack.Config{})}
		var requests atomic.Int32
		w.Install(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { both[requests.Add(1)%2].ServeHTTP(out, r) }))
		thread := w.Say(ada, general, "", hey+"Close")
		w.Press(ada, w.Await(t, "2 changes"), "Approve")
		w.expectClosed(k, "[1 2]")
		undo := w.Say(ada, general, thread, hey+"undo")
		w.Press(ada, w.Await(t, "Undo: 2 changes"), "Approve")
		w.expectClosed(k, "[]")
		before := w.shown(general)
		for ts, text := range map[string]string{thread: "Close", undo: "undo"} {
			w.Deliver(map[string]any{"type": "app_mention", "user": ada, "channel": general, "thread_ts": thread, "ts": ts, "text": hey + text})
		}
		w.expect(general, before...)
	})
}

func TestASlowFileIsTakenOnceAndFilesGoBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var downloads atomic.Int32
		w.client = transport(func(r *http.Request) (*http.Response, error) {
			if r.URL.Host != "slack.test" {
				t.Errorf("a request went to %s", r.URL)
			}
			if strings.Contains(r.URL.Path, "/download/") {
				downloads.Add(1)
				time.Sleep(10 * time.Second)
			}
			return w.RoundTrip(r)
		})
		echo, err := flow.New(flow.Config{States: []flow.State{
			{Name: "wait", On: []flow.Transition{{Event: "message.file", To: "echo"}}},
			{Name: "echo", On: []flow.Transition{{Event: "message.file", To: "echo"}}, Body: func(c *flow.Context) error {
				c.ShowFile(c.Event().(event.File).File)
				return nil
			}},
		}})
		if err != nil {
			t.Fatal(err)
		}
		w.start(echo, slack.Config{})
		share := func(file map[string]any) {
			w.Send(ada, direct, "", map[string]any{"subtype": "file_share", "files": []any{file}})
		}
		share(w.File(base, "a.txt", "words"))
		w.expect(direct, "a.txt\nwords")
		if downloads.Load() != 1 {
			t.Errorf("fetched %d times", downloads.Load())
		}
		share(w.File("http://elsewhere.test", "b.txt", "words"))
		w.expectTold(ada, "could not fetch")
		huge := w.File(base, "c.bin", "")
		huge["size"] = 51 << 20
		share(huge)
		w.expectTold(ada, "up to 50 MB")
	})
}

// slow writes a text word by word.
type slow struct{ text string }

func (s slow) Stream(context.Context, *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		for word := range strings.SplitAfterSeq(s.text, " ") {
			time.Sleep(200 * time.Millisecond)
			if !yield(model.Chunk{Text: word}, nil) {
				return
			}
		}
		yield(model.Chunk{Reply: &model.Reply{Text: s.text}}, nil)
	}
}

func TestRepliesStreamWithinTheRates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		text := strings.Repeat("word ", 100) + "at https://a.test/?q=secret, " + strings.Repeat("word ", 100) + "end"
		w.start(&errand.Agent{Model: slow{text: text}}, slack.Config{})
		for range 3 {
			w.Say(ada, general, "", hey+"Write")
		}
		if draft := w.Await(t, "word word word"); strings.Contains(draft.Text, "end") {
			t.Errorf("the reply came whole")
		}
		time.Sleep(time.Minute)
		w.expect(general, text, text, text)
		if links := w.Await(t, "end").Links; fmt.Sprint(links) != "[https://a.test/?q=secret]" || len(w.Calls("chat.update")) < 10 {
			t.Errorf("the links are %v, after %d edits", links, len(w.Calls("chat.update")))
		}
	})
}

func TestRetryAfterIsObeyedAndARestartGoesOn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		first, began := w.start(parrot(), slack.Config{}), time.Now()
		w.Refuse(func(c slacktest.Call) *slacktest.Refusal {
			if c.Method == "chat.postMessage" && time.Since(began) < 5*time.Minute {
				return &slacktest.Refusal{RetryAfter: 30}
			}
			return nil
		})
		w.Say(ada, direct, "", "one")
		time.Sleep(5 * time.Second)
		w.Say(ada, general, "", hey+"two")
		if settle(); len(w.Calls("chat.postMessage")) != 1 {
			t.Errorf("called before the time was up: %v", w.Calls("chat.postMessage"))
		}
		first.stop()
		w.start(parrot(), slack.Config{})
		time.Sleep(6 * time.Minute)
		w.expect(direct, "one")
		w.expect(general, "two")
	})
}

// The mock complains of anything that breaks a limit, notifies a channel or unfurls.
func TestNoTextBreaksALimitOrMentionsAnybody(t *testing.T) {
	pieces := []string{
		"<!channel>", "<!here|here>", "@everyone", "<@UBOB>", "<!subteam^S1>", "https://a.test/x", "<https://a.test|b>", "[a](https://a.test/y)", "![i](https://a.test/i.png)",
		"**", "*a*", "`", "\n```\n", "\n\n", "\n- ", "\n> ", "&lt;!channel&gt;", "&", "\x00", "😀", "界", " ", " ", "\n|a|b|\n|-|-|\n|1|2|\n", strings.Repeat("<", 300), strings.Repeat("x", 900),
	}
	random := rand.New(rand.NewPCG(1, 2))
	inWorld(t, func(t *testing.T, w *world) {
		var text atomic.Value
		w.start(&errand.Agent{Model: modeltest.Always(func(*model.Request) (model.Reply, error) { return model.Reply{Text: text.Load().(string)}, nil })}, slack.Config{})
		for i := range 20 {
			var written strings.Builder
			for range random.IntN(400) {
				written.WriteString(pieces[random.IntN(len(pieces))])
			}
			text.Store(fmt.Sprintf("%s\n\nend%d", &written, i))
			w.Say(ada, general, "", hey+"Write")
			w.Await(t, fmt.Sprint("end", i))
		}
	})
}

func TestSocketModeTakesEventsAndPressesAcrossConnections(t *testing.T) {
	w := slacktest.New()
	server := httptest.NewServer(w)
	defer server.Close()
	k := new(trackertest.Tracker)
	config := slack.Config{Token: slacktest.Token, AppToken: slacktest.AppToken, BaseURL: server.URL + "/api", Client: server.Client(), Everyone: true}
	defer run(t, errand.Config{}, tracking(k, trackertest.Closing(2)), config).stop()
	w.Say(ada, general, "", hey+"Close")
	card := w.Await(t, "2 changes")
	w.Disconnect()
	w.Press(ada, card, "Approve")
	w.Await(t, "2 changes made")
	if len(k.Closed()) != 2 || len(w.Calls("apps.connections.open")) != 2 {
		t.Errorf("closed %v over %d connections", k.Closed(), len(w.Calls("apps.connections.open")))
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	rt := errand.New(parrot(), errand.Config{})
	for want, change := range map[string]func(*slack.Config){
		"begin with xoxb-":        func(c *slack.Config) { c.Token = "xoxp-1" },
		"begin with xapp-":        func(c *slack.Config) { c.AppToken = "xoxb-1" },
		"no message can reach":    func(c *slack.Config) { c.AppToken = "" },
		`"@ada" is not the id`:    func(c *slack.Config) { c.Allow = []string{"@ada"} },
		`"#desk" is not the id`:   func(c *slack.Config) { c.Approvals = map[string]string{"manager": "#desk"} },
		"nobody holds it":         func(c *slack.Config) { c.Approvals = map[string]string{"manager": desk} },
		"Slack token was refused": func(c *slack.Config) { c.Token = "xoxb-wrong" },
		"level token was refused": func(c *slack.Config) { c.AppToken = "xapp-wrong" },
	} {
		config := slack.Config{Token: slacktest.Token + "\n", AppToken: slacktest.AppToken, BaseURL: base, Client: &http.Client{Transport: slacktest.New()}}
		change(&config)
		bot, err := slack.New(rt, config)
		if err == nil {
			err = bot.Run(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzSignedRequest(f *testing.F) {
	f.Add(`{"event":{"type":"message","user":"UADA","channel":"C1","ts":"1.2","thread_ts":"1.1","text":"<@UBOT> <@> <#|> <!> <|> <a|b>"}}`, false)
	f.Add(`{"type":"block_actions","user":{"id":"UADA"},"actions":[{"block_id":"b","action_id":"-1","value":"{\"session\":\"slack:UBOT:D:UADA::\",\"seq\":-5}"}]}`, true)
	f.Add(`{"type":"view_submission","user":{"id":"UADA"},"view":{"private_metadata":"{"}}`, true)
	f.Fuzz(func(t *testing.T, payload string, interactive bool) {
		inWorld(t, func(t *testing.T, w *world) {
			body, mediaType := payload, "application/json"
			if interactive {
				body, mediaType = "payload="+url.QueryEscape(payload), "application/x-www-form-urlencoded"
			}
			r, got := slacktest.Signed(slacktest.SigningSecret, time.Now(), []byte(body)), httptest.NewRecorder()
			r.Header.Set("Content-Type", mediaType)
			if w.start(parrot(), slack.Config{}).ServeHTTP(got, r); got.Code != http.StatusOK && got.Code != http.StatusBadRequest {
				t.Errorf("got %d", got.Code)
			}
		})
	})
}
