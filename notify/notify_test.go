package notify_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

// onEachStore gives test a way to open the same store again, as another process would.
func onEachStore(t *testing.T, test func(t *testing.T, open func() store.Full)) {
	t.Run("memory", func(t *testing.T) {
		shared := new(store.Memory)
		test(t, func() store.Full { return shared })
	})
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "errand.db")
		test(t, func() store.Full {
			s, err := sqlite.Open(t.Context(), path)
			must(t, err)
			t.Cleanup(func() { s.Close() })
			return s
		})
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.New(t).URL(t)
		test(t, func() store.Full {
			s, err := postgres.Open(t.Context(), url)
			must(t, err)
			t.Cleanup(func() { s.Close() })
			return s
		})
	})
}

// payer proposes so many payments as one change set.
func payer(rows int) *errand.Agent {
	var calls []model.Call
	for i := range rows {
		calls = append(calls, model.Call{Name: "pay", Arguments: fmt.Sprintf(`{"to":"confidential %d"}`, i)})
	}
	pay := &tool.Tool{Name: "pay", Run: func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, nil }}
	return &errand.Agent{Name: "payer", Tools: tool.Set{pay}, Model: modeltest.New(modeltest.Calls(calls...), modeltest.Say("Paid, confidential."))}
}

// runAndApprove has session "a/b" do a request, and returns the id of the set that waited, if any.
func runAndApprove(t *testing.T, in store.Store, agent *errand.Agent) (set string) {
	t.Helper()
	rt := errand.New(agent, errand.Config{Store: in, Logger: quiet})
	defer rt.Close(t.Context())
	session := rt.Session("a/b")
	if _, err := session.Ask(t.Context(), "Pay, confidential"); !errors.Is(err, errand.ErrWaiting) {
		must(t, err)
		return ""
	}
	pending, err := session.Pending(t.Context())
	must(t, err)
	set = pending[0].(event.ApprovalRequested).SetID
	info, err := session.Info(t.Context())
	must(t, err)
	_, err = session.Answer(t.Context(), errand.Answer{RequestID: set, Decision: event.Approve, Reason: "confidential"})
	must(t, err)
	for _, err := range session.Follow(t.Context(), info.Seq) {
		must(t, err)
	}
	return set
}

func TestTwoNodesDeliverWhatAnotherProcessStored(t *testing.T) {
	onEachStore(t, func(t *testing.T, open func() store.Full) {
		writer := open()
		say(t, writer, "before", 1)
		must(t, notify.Subscribe(t.Context(), open(), notify.Subscriber{Name: "n", Events: []string{"*"}, EveryRow: true}))
		set := runAndApprove(t, writer, payer(1))

		r := &receiver{t: t}
		web := httptest.NewServer(r)
		defer web.Close()
		hook := notify.Webhook{URL: web.URL, Console: "https://errand.test/", Transport: web.Client().Transport}
		one, two := r.start(open(), notify.Subscriber{EveryRow: true}, hook), r.start(open(), notify.Subscriber{EveryRow: true}, hook)
		one.Close(t.Context())
		two.Close(t.Context())

		log, err := writer.Read(t.Context(), "a/b", 0, 0)
		must(t, err)
		equal(t, "notices", len(r.posts()), len(log))
		seen := map[string]bool{}
		for i, p := range r.posts() {
			equal(t, "notice", []any{p.Type, p.Data["name"], p}, []any{log[i].Name(), log[i].Name(), fmt.Sprint("a/b:", i+1)})
			link := "https://errand.test/#/s/a%2Fb"
			if p.Type == "approval.requested" || p.Type == "changes.proposed" {
				link += "/request/" + set
			}
			equal(t, "link", p.Link, link)
			if strings.Contains(p.body, "confidential") || strings.Contains(p.body, `"pay"`) || seen[p.id] {
				t.Errorf("%s leaks, or repeats the id %s", p.body, p.id)
			}
			seen[p.id] = true
		}
		equal(t, "pending", state(t, writer).Pending, 0)
	})
}

func TestContentAddsTheEventButNotAProvidersData(t *testing.T) {
	s, r := new(store.Memory), &receiver{t: t}
	w := r.start(s, notify.Subscriber{}, notify.Webhook{Content: true, Secret: strings.Repeat("b2xk", 8) + " " + secret})
	_, err := s.Append(t.Context(), store.Commit{Session: "a", Events: []event.Event{event.InputRequested{Message: "Which?", State: "private"}}})
	must(t, err)
	w.Close(t.Context())
	equal(t, "message and state", []any{r.posts()[0].Data["message"], r.posts()[0].Data["state"]}, "[Which? <nil>]")
}

func TestASetIsAnnouncedOnce(t *testing.T) {
	lead := func(agent *errand.Agent) *errand.Agent {
		return &errand.Agent{
			Name: "above_" + agent.Name, Team: []*errand.Agent{agent}, Approval: agent.Approval,
			Model: modeltest.New(modeltest.Call("delegate", `{"agent":"`+agent.Name+`","task":"Pay"}`), modeltest.Say("Done.")),
		}
	}
	unattended := payer(3)
	unattended.Approval.Auto = "a flag"
	for name, c := range map[string]struct {
		agent *errand.Agent
		rows  int
		waits bool
	}{
		"of many rows":      {payer(30), 30, true},
		"from a sub-agent":  {lead(lead(payer(3))), 3, true},
		"that needs nobody": {lead(unattended), 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, r := new(store.Memory), &receiver{t: t}
			w := r.start(s, notify.Subscriber{Events: []string{"approval.requested", "request.answered", "changes.proposed"}}, notify.Webhook{})
			runAndApprove(t, s, c.agent)
			w.Close(t.Context())
			var got []any
			for _, p := range r.posts() {
				got = append(got, p.Type, p.Rows, p.Waits)
				equal(t, "it is the root's", p.Data["session_id"] == "a/b", c.waits)
			}
			equal(t, "notices", got, []any{"changes.proposed", 0, c.waits, "approval.requested", c.rows, c.waits, "request.answered", c.rows, false})
		})
	}
}

func TestARefusedNoticeHoldsUpOnlyItsSessionAndIsDroppedInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, healthy := new(store.Memory), &receiver{t: t}
		r := &receiver{t: t, answer: func(p post, w http.ResponseWriter, _ *http.Request) {
			if p.String() == "a:1" {
				http.Error(w, "private words", http.StatusBadRequest)
			}
		}}
		r.start(s, notify.Subscriber{GiveUp: time.Hour}, notify.Webhook{})
		healthy.start(s, notify.Subscriber{Name: "other"}, notify.Webhook{})
		say(t, s, "a", 2)
		time.Sleep(time.Minute)
		say(t, s, "b", 1)
		time.Sleep(time.Second)
		equal(t, "the other receiver", healthy.posts(), "[a:1 a:2 b:1]")
		equal(t, "delivered", state(t, s).Delivered, 1)

		time.Sleep(75 * time.Minute)
		posts := slices.DeleteFunc(r.posts(), func(p post) bool { return p.String() == "b:1" })
		tries := posts[:len(posts)-1]
		equal(t, "the last", posts[len(tries)], "a:2")
		for i, p := range tries[1:] {
			want := min(time.Second<<i, 10*time.Minute)
			if gap := p.at.Sub(tries[i].at); gap < want*4/5 || gap > want+time.Second || p.id != tries[0].id {
				t.Errorf("retry %d came after %v, with the id %s", i+1, gap, p.id)
			}
		}
		drop := state(t, s).Drops[0]
		equal(t, "the drop", []any{drop.Session, drop.Through, drop.Reason}, "[a 1 it failed for 1h0m0s: the receiver answered 400 Bad Request]")
	})
}

func TestWhatAnAnswerMeans(t *testing.T) {
	status := func(code int, header, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, value)
			w.WriteHeader(code)
		}
	}
	for name, c := range map[string]struct {
		first   http.HandlerFunc
		silence time.Duration
		says    string
	}{
		"seconds to wait": {status(429, "Retry-After", "120"), 2 * time.Minute, "429"},
		"a date":          {status(503, "Retry-After", "Sat, 01 Jan 2000 00:02:00 GMT"), 119 * time.Second, "503"},
		"a redirect":      {status(307, "Location", "/elsewhere"), 800 * time.Millisecond, "redirects are not followed"},
		"none":            {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 16 * time.Second, "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, r := new(store.Memory), &receiver{t: t}
				r.answer = func(_ post, w http.ResponseWriter, req *http.Request) {
					if len(r.posts()) == 1 {
						c.first(w, req)
					}
				}
				r.start(s, notify.Subscriber{}, notify.Webhook{})
				say(t, s, "a", 1)
				for state(t, s).Error == "" {
					time.Sleep(100 * time.Millisecond)
				}
				if failure := state(t, s).Error; !strings.Contains(failure, c.says) || strings.Contains(failure, "private-path") {
					t.Errorf("the error is %q", failure)
				}
				if c.silence > time.Second {
					say(t, s, "b", 1) // which waits too
				}
				time.Sleep(c.silence + 2*time.Second)
				equal(t, "pending", state(t, s).Pending, 0)
				if gap := r.posts()[1].at.Sub(r.posts()[0].at); gap < c.silence {
					t.Errorf("the next request came after %v", gap)
				}
			})
		})
	}
}

func TestAGoneReceiverGetsNothingUntilResumedAndItsBacklogIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := new(store.Memory), &receiver{t: t}
		r.answer = func(_ post, w http.ResponseWriter, _ *http.Request) {
			if len(r.posts()) == 1 {
				w.WriteHeader(http.StatusGone)
			}
		}
		w := r.start(s, notify.Subscriber{MaxBacklog: 3}, notify.Webhook{})
		say(t, s, "a", 2)
		time.Sleep(time.Second)
		say(t, s, "b", 5)
		time.Sleep(2 * time.Minute)
		now := state(t, s)
		equal(t, "disabled, pending and dropped", []any{now.Disabled, now.Pending, now.Dropped}, "[true 3 4]")
		w.Close(t.Context())

		r.start(s, notify.Subscriber{}, notify.Webhook{})
		time.Sleep(time.Minute)
		equal(t, "after a restart", r.posts(), "[a:1]")
		must(t, s.ResumeSubscriber(t.Context(), "n"))
		time.Sleep(time.Second)
		equal(t, "after resuming", r.posts(), "[a:1 b:3 b:4 b:5]")
	})
}

func TestABacklogLosesOnlyWhatIsPastItsLimit(t *testing.T) {
	for said, want := range map[int]string{2: "0 [a:1 b:1 b:2]", 3: "1 [b:1 b:2 b:3]"} {
		synctest.Test(t, func(t *testing.T) {
			s, r := new(store.Memory), &receiver{t: t}
			subscriber := notify.Subscriber{Name: "n", Events: []string{"*"}, MaxBacklog: 3, Concurrency: 1, Logger: quiet}
			must(t, notify.Subscribe(t.Context(), s, subscriber))
			say(t, s, "a", 1)
			say(t, s, "b", said)
			go notify.KeepBounded(t.Context(), s, subscriber)
			synctest.Wait()
			r.start(s, subscriber, notify.Webhook{}).Close(t.Context())
			equal(t, "dropped and delivered", fmt.Sprint(state(t, s).Dropped, r.posts()), want)
		})
	}
}

// replaced is a store whose session is deleted and made again just before it is first read.
type replaced struct {
	store.Full
	t    *testing.T
	done atomic.Bool
}

func (r *replaced) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	if !r.done.Swap(true) {
		must(r.t, r.Delete(ctx, session))
		_, err := r.Append(ctx, store.Commit{Session: session, Events: []event.Event{event.Status{}, event.Text{}}})
		must(r.t, err)
	}
	return r.Full.Read(ctx, session, after, limit)
}

func TestASuccessorsEventIsNotSentForADeletedSessions(t *testing.T) {
	s, r := &replaced{Full: new(store.Memory), t: t}, &receiver{t: t}
	w := r.start(s, notify.Subscriber{Events: []string{"message.text"}}, notify.Webhook{})
	say(t, s, "a", 1)
	w.Close(t.Context())
	equal(t, "notices and drops", []any{r.posts(), state(t, s).Dropped}, "[[a:2] 1]")
}

func TestCloseGivesUpInTimeAndAPanicIsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store.Memory)
		w, err := notify.Start(t.Context(), s, notify.Subscriber{Name: "n", Events: []string{"*"}, Logger: quiet, Receive: func(ctx context.Context, n notify.Notice) error {
			if n.Event.Head().SessionID == "a" {
				panic("private words")
			}
			<-ctx.Done()
			return ctx.Err()
		}})
		must(t, err)
		say(t, s, "a", 1)
		say(t, s, "b", 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		w.Close(ctx)
		now := state(t, s)
		equal(t, "time, pending and holder", []any{time.Since(began), now.Pending, now.Holder}, "[1s 2 ]")
		equal(t, "error", now.Error, "the subscriber panicked (the operator's log has the cause)")
	})
}

func TestBadInputIsRefused(t *testing.T) {
	subscribe := func(in store.Store, events ...string) error {
		return notify.Subscribe(t.Context(), in, notify.Subscriber{Name: "n", Events: events})
	}
	receive := func(h notify.Webhook) error {
		_, err := h.Receiver()
		return err
	}
	s := new(store.Memory)
	must(t, subscribe(s, "*", "llm.*", "signal.order.*", "github.issues", "skill.activation.*"))
	for want, err := range map[string]error{
		"need a store that records them":    subscribe(struct{ store.Store }{s}, "*"),
		"at least one event":                subscribe(s),
		`did you mean "approval.requested"`: subscribe(s, "approval.request"),
		"never stored":                      subscribe(s, "llm.response"),
		"whole segments":                    subscribe(s, "signal.or*"),
		"must be a URL":                     receive(notify.Webhook{URL: "receiver.test", Secret: secret}),
		"openssl rand":                      receive(notify.Webhook{URL: "http://receiver.test", Secret: "whsec_c2Vj"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
