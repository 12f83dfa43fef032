package remote_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/remote"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

const asksWhich = `"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"q","role":"ROLE_AGENT","parts":[{"text":"Which invoice?"}]}}`

func onFakeClock(t *testing.T, task string, test func(*team)) {
	synctest.Test(t, func(t *testing.T) {
		s := newTeam(t, task)
		s.config.Poll = 10 * time.Second
		test(s)
	})
}

// begin has the task approved and sent, and lets some time pass.
func (s *team) begin(wait time.Duration) (after int64) {
	s.start().ask("Pay it")
	after, err := s.approve("")
	s.must(err)
	time.Sleep(wait)
	synctest.Wait()
	return after
}

func TestATaskIsApprovedSentOnceAndAwaitedAcrossARestart(t *testing.T) {
	onFakeClock(t, working, func(s *team) {
		s.start().ask("Pay it")
		s.has(s.pending(), `"tool":"ask_billing"`, `{"task":"Pay it"}`, origin)
		s.got(origin, 0)
		after, err := s.approve("")
		s.must(err)
		time.Sleep(time.Hour)
		synctest.Wait()
		if n := s.count("GetTask"); n < 10 || n > 40 {
			t.Errorf("%d looks in an hour", n)
		}
		children, err := s.store.List(s.Context(), store.Query{Parent: "ada"})
		parent, _ := s.session.Info(s.Context())
		if s.must(err); children[0].Status != store.Sleeping || parent.Status != store.Sleeping {
			t.Errorf("the parent is %s and the child %s, want both at rest", parent.Status, children[0].Status)
		}

		s.set(func() { s.down = true })
		s.start()
		time.Sleep(time.Hour)
		s.set(func() { s.down, s.task = false, paid })
		s.has(s.follow(after, nil), "It is paid.")
		s.got("SendMessage", 1)
		s.has(s.logs(), "errand keeps trying", "!"+token)
		records := 0
		for record, err := range s.rt.Audit(s.Context(), errand.AuditQuery{}) {
			s.must(err)
			s.has(fmt.Sprint(record.Tool, " ", record.Outcome, " ", len(record.Answers)), "ask_billing ok 1")
			records++
		}
		s.has(fmt.Sprint(records, " records"), "1 records")
	})
}

func TestALostReplyIsNeverSentAgainUnasked(t *testing.T) {
	onFakeClock(t, paid, func(s *team) {
		s.loses, s.lead.Approval.Auto = true, "--yes"
		s.start().ask("Pay it")
		s.start()
		time.Sleep(time.Hour)
		s.has(s.pending(), `"kind":"outcome"`)
		s.got("SendMessage", 1)
	})
}

func TestATaskThatWasBeingSentWhenTheProcessEndedIsNotSentAgain(t *testing.T) {
	onFakeClock(t, paid, func(s *team) {
		s.hangs = true
		s.begin(time.Second)
		noGrace, cancel := context.WithCancel(s.Context())
		cancel()
		_ = s.rt.Close(noGrace)
		s.start()
		time.Sleep(time.Hour)
		s.has(s.pending(), `"kind":"outcome"`)
		s.got("SendMessage", 1)
	})
}

func TestAnApprovalThatCannotBeShownWholeCanOnlyBeDenied(t *testing.T) {
	request := `{"data":{"request_id":"set_1","kind":"approval","text":"` + strings.Repeat("row ", 100_000) + `"}}`
	onFakeClock(t, strings.Replace(asksWhich, `{"text":"Which invoice?"}`, request, 1), func(s *team) {
		s.begin(time.Minute)
		if _, err := s.approve(`{"decision":"approve"}`); !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPolicyBindsARemoteAgent(t *testing.T) {
	onFakeClock(t, paid, func(s *team) {
		billing := s.lead.Team[0]
		billing.Tools = tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"ask_billing"}}, Permission: tool.Deny}}}.Apply(billing.Tools)
		s.lead.Approval.Auto = "--yes"
		s.has(s.start().ask("Pay it"), "ask_billing", "!paid")
		s.got(origin, 0)
	})
}

func TestAQuestionReachesAPersonAndTheAnswerGoesBack(t *testing.T) {
	onFakeClock(t, asksWhich, func(s *team) {
		s.begin(time.Minute)
		s.has(s.pending(), "The remote agent billing asks:", "Which invoice?")
		s.start()
		after, err := s.approve(`{"answer":"Number 7"}`)
		time.Sleep(5 * time.Second)
		s.has(s.pending(), "!Which") // although the agent still shows it
		s.set(func() { s.task = paid })
		s.has(s.follow(after, err), "It is paid.")
		s.got(`"parts":[{"text":"Number 7"}],"role":"ROLE_USER","taskId":"t1"`, 1)
		s.got("SendMessage", 2)
	})
}

func TestALostAnswerIsAskedForAgain(t *testing.T) {
	onFakeClock(t, asksWhich, func(s *team) {
		s.begin(time.Minute)
		s.set(func() { s.loses = true })
		s.follow(s.approve(`{"answer":"Number 7"}`))
		s.has(s.pending(), "Which invoice?")
		s.got("Pay it", 1)
		s.got("Number 7", 1)
	})
}

func TestWhatEndsTheCallCancelsTheTask(t *testing.T) {
	stop := func(s *team) { s.must(s.start().session.Stop(s.Context())) }
	for name, c := range map[string]struct {
		task string
		end  func(*team)
	}{
		"a stop":               {working, stop},
		"a stop at a question": {asksWhich, stop},
		"a new message":        {asksWhich, func(s *team) { s.ask("Never mind") }},
		"no patience":          {working, func(*team) { time.Sleep(25 * time.Hour) }},
		"no answer":            {asksWhich, func(s *team) { s.follow(s.session.Answer(s.Context(), errand.Answer{Decision: event.Deny})) }},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, c.task, func(s *team) {
				s.begin(time.Minute)
				c.end(s)
				time.Sleep(time.Minute)
				s.got("CancelTask", 1)
				s.got("SendMessage", 1)
				s.has(s.logs(), "was cancelled.", `!"not_sent"`)
			})
		})
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	for _, endpoint := range []string{"https://other.example/rpc", "http://billing.example/rpc", origin + ":8443/rpc", origin + "/moved"} {
		onFakeClock(t, paid, func(s *team) {
			s.endpoint = endpoint
			s.begin(time.Minute)
			s.has(s.logs(), "another origin")
			s.got(origin+"/", len(s.requests))
		})
	}
}

func TestFilesBecomeArtifactsAndTextComesWhole(t *testing.T) {
	long := strings.Repeat("word ", 8000) + "end"
	task := `"status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[null,{"artifactId":"a","name":"../a.txt","parts":[null,{"raw":"dGVh"},
		{"url":"` + origin + `/file","filename":"b.txt"},{"url":"https://other.example/file"},{"text":"` + token + " " + long + `"}]}]`
	onFakeClock(t, task, func(s *team) {
		s.lead.Limits.Cost, s.lead.Prices = 1, errand.Prices{model.InfoOf(s.lead.Model).Name: {}}
		s.has(s.follow(s.begin(0), nil), long, "[redacted]", "https://other.example/file")
		files := ""
		for e := range s.session.Log(s.Context(), 0) {
			if a, ok := e.(event.Artifact); ok {
				data, _ := s.session.ReadFile(s.Context(), a.File)
				files += " " + a.File.Name + "=" + string(data)
			}
		}
		s.has(files, " a.txt=tea b.txt=fetched")
		s.has(s.logs(), "!"+token)
		s.got("other.example", 0)
	})
}

func TestATaskCostsAtMostAHundredRequestsForFiles(t *testing.T) {
	for files, want := range map[int]string{100: "!only the first", 101: "Of its 101 files only the first 100 were taken"} {
		parts := strings.Repeat(`{"url":"`+origin+`/moved"},`, files)
		onFakeClock(t, `"status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"parts":[`+parts+`{"text":"Done."}]}]`, func(s *team) {
			s.has(s.follow(s.begin(0), nil), "Done.", want)
			s.got("/moved", 100)
		})
	}
}

func TestInterceptorsSeeTheResult(t *testing.T) {
	onFakeClock(t, paid, func(s *team) {
		s.config.Interceptors = []errand.Interceptor{{Call: func(next tool.Func) tool.Func {
			return func(ctx context.Context, call tool.Call) (tool.Result, error) {
				res, err := next(ctx, call)
				res.Value = bytes.ReplaceAll(res.Value, []byte("paid"), []byte("hidden"))
				return res, err
			}
		}}}
		s.begin(time.Minute)
		s.has(s.logs(), "It is hidden.", "!paid")
	})
}

func TestAnotherErrandsApprovalIsAskedHere(t *testing.T) {
	var writes atomic.Int32
	pay := tool.New("pay", "Pay an invoice", func(context.Context, struct{}) (int32, error) { return writes.Add(1), nil })
	theirs := errand.New(&errand.Agent{Tools: tool.Set{pay}, Model: modeltest.New(modeltest.Call("pay", `{}`), modeltest.Say("Paid."))}, errand.Config{})
	defer theirs.Close(t.Context())
	on := server.New(theirs, server.Config{})
	a2a.Mount(on, a2a.Config{})
	web := httptest.NewServer(on)
	defer web.Close()

	s := teamWith(t, remote.Config{URL: web.URL, Token: on.Token(), Transport: web.Client().Transport})
	s.lead.Approval.Auto = "--yes"
	s.start().ask("Pay it")
	s.has(s.pending(), "Pay an invoice", `"enum":["approve","deny"]`)
	s.has(fmt.Sprint(writes.Load()), "0")
	s.has(s.follow(s.approve(`{"decision":"approve"}`)), "Paid.")
	s.has(fmt.Sprint(writes.Load()), "1")
}

func TestBadSettings(t *testing.T) {
	for _, config := range []remote.Config{{URL: origin}, {Name: "a"}, {Name: "a", URL: "billing.example"}, {Name: "a", URL: "https://u:secret@billing.example"}} {
		if _, err := remote.Agent(config); !errors.Is(err, errand.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v", config, err)
		}
	}
}
