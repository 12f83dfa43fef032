package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

// getDirectly asks a server with no socket in between, so that a test can have a clock of its own.
func getDirectly[T any](t testing.TB, s *server.Server, path string) T {
	t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", "http://localhost"+path, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	s.ServeHTTP(w, r)
	if w.Code != 200 {
		t.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	return parse[T](t, w.Body.String())
}

func directly(rt *errand.Runtime) *server.Server {
	return server.New(rt, server.Config{Token: token, Logger: slog.New(slog.DiscardHandler)})
}

func TestARequestsTimeHasItsSubAgentsButNotThePersons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := tool.New("buy", "Buy", func(context.Context, order) (string, error) {
			time.Sleep(8 * time.Second)
			return "bought", nil
		})
		s := site{T: t, rt: errand.New(obedient("lead", nil, obedient("clerk", tool.Set{slow})), errand.Config{})}
		defer s.rt.Close(t.Context())
		session := s.rt.Session("a")
		_, err := session.Send(t.Context(), errand.Text(delegate("clerk", `buy {"item":"tea"}`)))
		s.must(err)
		time.Sleep(time.Hour)
		_, err = session.Answer(t.Context(), errand.Answer{RequestID: s.waiting("a").RequestID, Decision: event.Approve})
		s.must(err)
		time.Sleep(time.Minute)
		if got := getDirectly[overview](t, directly(s.rt), "/v1/overview").Total; got.Requests != 1 || got.Done != 1 || got.Median != 8000 {
			t.Errorf("got %+v, want one request that was done in 8 s", got)
		}
	})
}

func TestAFlowsQuestionAndItsAnswerAreOneRequest(t *testing.T) {
	f, err := flow.New(flow.Config{States: []flow.State{{Name: "idle", Fallback: func(c *flow.Context) error {
		_, err := c.Ask("Which one?")
		return err
	}}}})
	s := serve(t, f, server.Config{})
	s.must(err)
	s.ask("a", "Buy one")
	s.has(s.want(200, "GET /v1/overview", ""), `"requests":1,"done":0,"failed":0,"stopped":0,"waiting":1`)
	s.has(s.want(200, "GET /v1/inbox/summary", ""), `"cards":1`)
	s.ask("a", "The red one")
	s.has(s.want(200, "GET /v1/overview", ""), `"requests":1,"done":1`)
}

func TestAFailedRequestThatIsResumedCountsByItsLastOutcome(t *testing.T) {
	s := serve(t, &errand.Agent{Model: modeltest.New(modeltest.Fail(errors.New("down")), modeltest.Say("Hello."))}, server.Config{})
	s.ask("a", "Hi")
	s.has(s.want(200, "GET /v1/overview", ""), `"requests":1,"done":0,"failed":1`)
	s.want(200, "POST /v1/sessions/a/resume?wait=true", "")
	s.has(s.want(200, "GET /v1/overview", ""), `"requests":1,"done":1,"failed":0`, `"runs":2`)
}

func TestDaysBeginAtTheViewersMidnight(t *testing.T) {
	// In these, the clocks went on an hour that day: at two in Los Angeles, and at midnight in São Paulo.
	for zone, day := range map[string]string{"Asia/Kathmandu": "2001-04-01", "America/Los_Angeles": "2001-04-01", "America/Sao_Paulo": "2000-10-08"} {
		synctest.Test(t, func(t *testing.T) {
			s := site{T: t, rt: errand.New(talker(), errand.Config{})}
			defer s.rt.Close(t.Context())
			place, err := time.LoadLocation(zone)
			s.must(err)
			noon, err := time.ParseInLocation(time.DateTime, day+" 12:00:00", place)
			s.must(err)
			// A request every half hour, from the day before to the day after.
			want := map[string]int{}
			for time.Sleep(time.Until(noon.Add(-30 * time.Hour))); time.Since(noon) < 30*time.Hour; time.Sleep(30 * time.Minute) {
				_, err := s.rt.Session("a").Ask(t.Context(), "Hi")
				s.must(err)
				want[time.Now().In(place).Format(time.DateOnly)]++
			}
			web := directly(s.rt)
			week := getDirectly[overview](t, web, "/v1/overview?hours=168&zone="+zone).Periods
			for _, p := range week {
				date := p.Start.In(place).Format(time.DateOnly)
				if p.Requests != want[date] || p.Start.Add(-time.Second).In(place).Format(time.DateOnly) == date {
					t.Errorf("%s: the day from %v has %d requests, want %d", zone, p.Start, p.Requests, want[date])
				}
			}
			hours := getDirectly[overview](t, web, "/v1/overview?zone="+zone).Periods
			if len(week) != 7 || len(hours) != 24 || hours[0].Start.In(place).Minute() != 0 {
				t.Errorf("%s: %d days, and %d hours from %v", zone, len(week), len(hours), hours[0].Start)
			}
		})
	}
	serve(t, talker(), server.Config{}).want(400, "GET /v1/overview?zone=Mars/Olympus", "")
}

// copies stores a session so many times, under new ids, as if each had just been played.
func copies(t testing.TB, into store.Archiver, prefix string, n int, text string) {
	t.Helper()
	buy := tool.New("buy", "Buy", func(context.Context, order) (string, error) { return "bought", nil })
	look := tool.Read("look", "Look", func(context.Context, struct{}) (string, error) { return "seen", nil })
	memory := new(store.Memory)
	rt := errand.New(obedient("lead", tool.Set{buy, look}), errand.Config{Store: memory})
	for range rt.Session("original").Run(t.Context(), errand.Text(text)) { //nolint:revive // it runs until it rests
	}
	rt.Close(t.Context())
	for original, err := range memory.Snapshots(t.Context(), "original") {
		if err == nil {
			err = into.Restore(t.Context(), func(yield func(store.Snapshot, error) bool) {
				for i := 0; i < n && yield(copyOf(original, fmt.Sprint(prefix, i)), nil); i++ { //nolint:revive // yielding is all
				}
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func copyOf(s store.Snapshot, id string) store.Snapshot {
	s.ID, s.Updated, s.Events, s.Records = id, time.Now(), slices.Clone(s.Events), nil
	for i, e := range s.Events {
		head := e.Head()
		head.SessionID = id
		s.Events[i] = event.Stamp(e, head)
	}
	return s
}

func TestFiguresCoverThousandsOfSessions(t *testing.T) {
	sessions := new(store.Memory)
	copies(t, sessions, "asks", 1203, `buy {"item":"tea"}`)
	copies(t, sessions, "newer", 1500, "Hello")
	s := serveOn(t, sessions, nil, server.Config{})
	got := overview{Partial: true}
	for got.Partial {
		got = parse[overview](t, s.want(200, "GET /v1/overview", ""))
	}
	if got.Sessions != 2703 || got.Total.Waiting != 1203 || got.Total.Done != 1500 || got.Total.Usage.Total() != 2703*scriptedStep.Total() {
		t.Errorf("%d sessions, with %+v", got.Sessions, got.Total)
	}
	before, listed := parse[inboxSummary](t, s.want(200, "GET /v1/inbox/summary", "")), s.wholeInbox(1000)
	if slices.Sort(listed); before.Cards != 1203 || len(listed) != 1203 || len(slices.Compact(listed)) != 1203 {
		t.Errorf("%d cards, and %d sessions on the pages", before.Cards, len(listed))
	}
	if again := parse[inboxSummary](t, s.want(200, "GET /v1/inbox/summary", "")); again != before {
		t.Errorf("nothing has changed, but %+v became %+v", before, again)
	}
	_, err := s.rt.Session("asks0").Answer(t.Context(), errand.Answer{RequestID: s.waiting("asks0").RequestID, Decision: event.Deny})
	s.must(err)
	if after := parse[inboxSummary](t, s.want(200, "GET /v1/inbox/summary", "")); after.Cards != 1202 || after.Version == before.Version {
		t.Errorf("the oldest was answered, and %+v became %+v", before, after)
	}
}

// BenchmarkFigures times the views over 100,000 sessions of today, of which 1,000 wait.
// "first" is a server that has read no log yet. Run it with -benchtime 1x.
func BenchmarkFigures(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) {
		sessions, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "errand.db"))
		if err != nil {
			b.Fatal(err)
		}
		defer sessions.Close()
		benchmarkFigures(b, sessions)
	})
	b.Run("postgres", func(b *testing.B) {
		sessions, err := postgres.Open(b.Context(), pgtest.New(b).URL(b))
		if err != nil {
			b.Fatal(err)
		}
		defer sessions.Close()
		benchmarkFigures(b, sessions)
	})
}

func benchmarkFigures(b *testing.B, sessions store.Full) {
	copies(b, sessions, "asks", 1000, `buy {"item":"tea"}`)
	copies(b, sessions, "done", 99_000, "look {}")
	s := directly(errand.New(nil, errand.Config{Store: sessions}))
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	timed := func(unit string, f func()) {
		began := time.Now()
		f()
		b.ReportMetric(time.Since(began).Seconds(), unit)
	}
	before := heap()
	for _, which := range []string{"first", "later"} {
		timed("s/"+which+"-overview", func() {
			got := overview{Partial: true}
			for got.Partial {
				got = getDirectly[overview](b, s, "/v1/overview")
			}
			if got.Total.Requests != 100_000 {
				b.Errorf("%d requests", got.Total.Requests)
			}
		})
		timed("s/"+which+"-badge", func() { getDirectly[inboxSummary](b, s, "/v1/inbox/summary") })
	}
	b.ReportMetric(heap()-before, "MB-kept")
	runtime.KeepAlive(s)
}
