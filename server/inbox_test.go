package server_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

// A meteredStore counts the records and the descriptions of sessions that are read from it.
type meteredStore struct {
	store.Full
	read atomic.Int64
}

func (m *meteredStore) Records(ctx context.Context, q store.RecordQuery) ([]store.Record, error) {
	records, err := m.Full.Records(ctx, q)
	m.read.Add(int64(len(records)))
	return records, err
}

func (m *meteredStore) GroupRecords(ctx context.Context, list string, groups ...string) ([]store.Record, error) {
	records, err := m.Full.GroupRecords(ctx, list, groups...)
	m.read.Add(int64(len(records)))
	return records, err
}

func (m *meteredStore) List(ctx context.Context, q store.Query) ([]store.Info, error) {
	infos, err := m.Full.List(ctx, q)
	m.read.Add(int64(len(infos)))
	return infos, err
}

// office has a tool for a manager, one for an auditor, one for either, and one for its owner.
func office() *errand.Agent {
	var tools tool.Set
	var policy tool.Policy
	for name, roles := range map[string][]string{"refund": {"manager"}, "adjust": {"auditor"}, "close": {"manager", "auditor"}, "buy": nil} {
		tools = append(tools, tool.New(name, name, func(context.Context, order) (string, error) { return "done", nil }))
		if roles != nil {
			policy.Rules = append(policy.Rules, tool.Rule{Match: tool.Selector{Name: tool.Patterns{name}}, Approvers: roles})
		}
	}
	return obedient("lead", policy.Apply(tools), obedient("clerk", policy.Apply(tools)))
}

func onEachStore(t *testing.T, test func(site, *meteredStore)) {
	for name, open := range map[string]func(*testing.T) (store.Full, error){
		"memory": func(*testing.T) (store.Full, error) { return new(store.Memory), nil },
		"sqlite": func(t *testing.T) (store.Full, error) {
			return sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "errand.db"))
		},
		"postgres": func(t *testing.T) (store.Full, error) { return postgres.Open(t.Context(), pgtest.New(t).URL(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			opened, err := open(t)
			if err != nil {
				t.Fatal(err)
			}
			if closer, ok := opened.(interface{ Close() error }); ok {
				t.Cleanup(func() { closer.Close() })
			}
			metered := &meteredStore{Full: opened}
			test(serveOn(t, metered, office(), server.Config{Authenticate: byRole}), metered)
		})
	}
}

type inboxPage struct {
	Waiting []struct {
		Session  store.Info `json:"session"`
		Requests []struct {
			RequestID string `json:"request_id"`
			Arguments order  `json:"arguments"`
		} `json:"requests"`
	} `json:"waiting"`
	Next string `json:"next"`
}

func inboxPath(limit int, cursor string) string {
	return fmt.Sprintf("/v1/inbox?limit=%d&cursor=%s", limit, cursor)
}

func (s site) inboxPage(limit int, cursor string) inboxPage {
	s.Helper()
	return parse[inboxPage](s, s.want(200, "GET "+inboxPath(limit, cursor), ""))
}

func (s site) inboxSummary() inboxSummary {
	s.Helper()
	return parse[inboxSummary](s, s.want(200, "GET /v1/inbox/summary", ""))
}

// An inboxReader gets one caller's inbox.
type inboxReader struct {
	*testing.T
	page    func(limit int, cursor string) inboxPage
	summary func() inboxSummary
}

func (s site) inbox() inboxReader { return inboxReader{s.T, s.inboxPage, s.inboxSummary} }

// has checks the count of cards, and each session's items on pages of several sizes.
func (s inboxReader) has(cards int, want ...string) {
	s.Helper()
	for _, limit := range []int{1, 2, 100} {
		var got []string
		for page := s.page(limit, ""); ; page = s.page(limit, page.Next) {
			for _, entry := range page.Waiting {
				line := entry.Session.ID + ":"
				for _, request := range entry.Requests {
					line += " " + request.Arguments.Item
				}
				got = append(got, line)
			}
			if page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			s.Errorf("%d a page: got %q, want %q", limit, got, want)
		}
	}
	if got := s.summary(); got.Cards != cards || got.Sessions != len(want) {
		s.Errorf("got %+v, want %d cards in %d sessions", got, cards, len(want))
	}
}

func (s site) deny(session, request string) {
	s.Helper()
	s.want(202, "POST /v1/sessions/"+session+"/answers", fmt.Sprintf(`{"request_id":%q,"decision":"deny"}`, request))
}

func TestAPageOfAnInboxCostsAboutItsOwnSize(t *testing.T) {
	const sessions, limit = 40, 5
	onEachStore(t, func(s site, metered *meteredStore) {
		var newestFirst []string
		for i := range sessions {
			id := fmt.Sprintf("s%03d", i)
			s.as("ada").say(id, `refund {"item":"tea"}`)
			newestFirst = slices.Insert(newestFirst, 0, id)
		}
		grace := s.as("grace+manager")
		for _, viewer := range []site{s.as("root"), s.as("ada"), grace} {
			var listed []string
			for page := (inboxPage{}); len(listed) == 0 || page.Next != ""; {
				metered.read.Store(0)
				page = viewer.inboxPage(limit, page.Next)
				if read := metered.read.Load(); read > 3*limit {
					s.Fatalf("%s: a page of %d read %d of %d", viewer.token, limit, read, sessions)
				}
				for _, entry := range page.Waiting {
					listed = append(listed, entry.Session.ID)
				}
				if last := page.Waiting[limit-1]; viewer.token == grace.token { // which the cursor names
					grace.deny(last.Session.ID, last.Requests[0].RequestID)
				}
			}
			if !slices.Equal(listed, newestFirst) {
				s.Errorf("%s: got %q", viewer.token, listed)
			}
		}
	})
}

func TestCountingAnInboxReadsEachRequestOnce(t *testing.T) {
	onEachStore(t, func(s site, metered *meteredStore) {
		var last inboxSummary
		count := func(viewer string, cards int, reads int64, changed bool) {
			s.Helper()
			metered.read.Store(0)
			got := s.as(viewer).inboxSummary()
			if read := metered.read.Load(); got.Cards != cards || read != reads || changed != (got.Version != last.Version) {
				s.Errorf("%+v became %+v by %d reads, want %d cards by %d", last, got, read, cards, reads)
			}
			last = got
		}
		for i := range 10 {
			s.as("ada").say(fmt.Sprint("s", i), `refund {"item":"tea"}`)
		}
		count("grace+manager", 10, 10, true)
		count("alan+manager", 10, 0, false)
		s.as("alan+manager").deny("s0", s.waiting("s0").RequestID)
		s.as("ada").say("new", `refund {"item":"tea"}`)
		count("grace+manager", 10, 1, true)
		s.as("ada").want(204, "DELETE /v1/sessions/s1", "")
		count("grace+manager", 9, 0, true)
	})
}

func TestAnInboxHasEachSessionOnceWithAllThatWaitsForTheCaller(t *testing.T) {
	onEachStore(t, func(s site, _ *meteredStore) {
		ada, both, manager := s.as("ada"), s.as("grace+manager+auditor"), s.as("alan+manager")
		ada.say("set", `refund {"item":"a"} and {"item":"b"} and {"item":"c"} and {"item":"d"}`)
		both.say("own", `refund {"item":"e"}`)
		ada.say("either", `close {"item":"f"}`)
		both.say("shopping", `buy {"item":"g"}`)
		ada.say("books", `adjust {"item":"h"}`)
		// The escape keeps the lead from taking the task for two of its own calls.
		ada.say("below", strings.ReplaceAll(delegate("clerk", `refund {"item":"i"} and {"item":"j"}`), " and ", ` \u0061nd `))
		ada.say("private", `buy {"item":"k"}`)
		both.inbox().has(5, "below: i j", "books: h", "shopping: g", "either: f", "own: e", "set: a b c d")
		manager.inbox().has(4, "below: i j", "either: f", "own: e", "set: a b c d")

		for _, session := range []string{"set", "below", "either"} {
			manager.deny(session, s.waiting(session).RequestID)
		}
		both.inbox().has(4, "below: j", "books: h", "shopping: g", "own: e", "set: b c d")
	})
}

// On a fake clock, many requests have the very same time.
func TestASessionStandsInAnInboxWhereItsOldestOpenRequestDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lead, slow := office(), office().Team[0]
		hurried := slow.Model
		slow.Name, slow.Model = "slow", modeltest.Always(func(req *model.Request) (model.Reply, error) {
			time.Sleep(time.Minute)
			reply, err := model.Complete(t.Context(), hurried, req)
			return *reply, err
		})
		lead.Team = append(lead.Team, slow)
		for _, agent := range append(lead.Team, lead) {
			agent.Approval.Expiry = time.Hour
		}
		sessions := new(store.Memory)
		rt := errand.New(lead, errand.Config{Store: sessions})
		say := func(id, text string) {
			if _, err := rt.Session(id).OwnedBy("ada").Send(t.Context(), errand.Text(text)); err != nil {
				t.Fatal(err)
			}
		}
		say("twice", delegate("clerk", `refund {"item":"early"}`)+" and "+strings.TrimPrefix(delegate("slow", `refund {"item":"late"}`), "delegate "))
		time.Sleep(time.Second)
		for _, id := range []string{"b", "d", "a", "e", "c"} {
			say(id, `refund {"item":"x"} and {"item":"y"}`)
		}
		time.Sleep(2 * time.Minute)
		rt.Close(t.Context()) // so that no run removes what expires

		rt = errand.New(nil, errand.Config{Store: sessions})
		defer rt.Close(t.Context())
		s := server.New(rt, server.Config{Authenticate: func(*http.Request) (server.Caller, error) {
			return server.Caller{ID: "grace", Roles: []string{"manager"}}, nil
		}})
		grace := inboxReader{
			t,
			func(limit int, cursor string) inboxPage {
				return getDirectly[inboxPage](t, s, inboxPath(limit, cursor))
			},
			func() inboxSummary { return getDirectly[inboxSummary](t, s, "/v1/inbox/summary") },
		}
		grace.has(7, "e: x y", "d: x y", "c: x y", "b: x y", "a: x y", "twice: early late")
		time.Sleep(58*time.Minute - time.Second)
		grace.has(6, "twice: late", "e: x y", "d: x y", "c: x y", "b: x y", "a: x y")
		time.Sleep(time.Second)
		grace.has(1, "twice: late")
	})
}
