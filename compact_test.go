package errand_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

var overflow = &model.Error{Kind: model.KindOverflow, Message: "the prompt is too long"}

// narrow is a model that refuses what is over its window, makes two calls for
// each message, and summarises when asked. The scripted model checks pairing.
func narrow(window int, refusals *int) *modeltest.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		size := tokens.Estimate(req.System)
		for _, m := range req.Messages {
			size += tokens.Estimate(m.Text)
		}
		switch {
		case size > window:
			*refusals++
			return model.Reply{}, overflow
		case req.Stage == event.StageCompact:
			return say("They asked for many things.")(req)
		case req.Messages[len(req.Messages)-1].Role == model.RoleUser && !strings.HasPrefix(req.Messages[len(req.Messages)-1].Text, "Summary"):
			return calls("r", "{}", "r", "{}")(req)
		default:
			return say("Done.")(req)
		}
	})
}

func wordy() tool.Set {
	return tool.Set{new(ledger).read("r", "", returns(`"`+strings.Repeat("some words ", 60)+`"`))}
}

type counting struct {
	store.Store
	read atomic.Int64
}

func (c *counting) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	events, err := c.Store.Read(ctx, session, after, limit)
	c.read.Add(int64(len(events)))
	return events, err
}

func TestFiveHundredTurnsStayWithinTheWindowAndReadABoundedLog(t *testing.T) {
	var refusals int
	m, st := narrow(4000, &refusals), &counting{Store: new(store.Memory)}
	s := start(t, &errand.Agent{Model: m, Tools: wordy(), Compaction: errand.Compaction{Window: 4000}}, errand.Config{Store: st})
	equal(t, s.Publish(t.Context(), event.Plan{Desires: []string{"a tidy shelf"}}), nil)
	for turn := range 500 {
		st.read.Store(0)
		run(t, s, fmt.Sprint("Request ", turn), event.Done)
		if read := st.read.Load(); read > 250 {
			t.Fatalf("turn %d read %d events", turn, read)
		}
	}
	equal(t, refusals, 0)
	contains(t, shown(m), "They asked for many things.", "a tidy shelf", "Request 499")
	equal(t, len(only[event.Text](logOf(t, s))), 500)

	// Between compactions, each request still extends the last.
	var since []*model.Request
	for _, req := range m.Requests() {
		since = append(since, req)
		if req.Stage == event.StageCompact {
			if len(since) > 2 {
				extends(t, since[:len(since)-1])
			}
			since = nil
		}
	}
}

func TestAnOverflowIsCompactedAndRemembered(t *testing.T) {
	var refusals int
	s := start(t, &errand.Agent{Model: narrow(3000, &refusals), Tools: wordy()}, errand.Config{})
	for turn := range 60 {
		run(t, s, fmt.Sprint("Request ", turn), event.Done)
	}
	if compactions := len(only[event.Compacted](logOf(t, s))); refusals != 1 || compactions < 4 {
		t.Errorf("%d refusals and %d compactions", refusals, compactions)
	}
}

func TestAnOverflowThatCannotBeFreedFailsOnlyItsRun(t *testing.T) {
	var refusals int
	m := narrow(3000, &refusals)
	s := start(t, &errand.Agent{Model: m, Tools: wordy()}, errand.Config{})
	_, err := s.Ask(t.Context(), strings.Repeat("far too much ", 5000))
	contains(t, fmt.Sprint(err), "the prompt is too long")
	equal(t, len(m.Requests()), 1)
	run(t, s, "Something short", event.Done)
}

func TestAResultCanBeReadAfterItsCompaction(t *testing.T) {
	var l ledger
	m := modeltest.New(modeltest.Calls(model.Call{ID: "old", Name: "r"}), say("One."), modeltest.Fail(overflow), say("Summary."), say("Two."),
		call("read_result", `{"call":"old"}`), say("Three."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", returns(`{"title":"`+strings.Repeat("Dune ", 200)+`"}`))}}, errand.Config{})
	for range 2 {
		run(t, s, "Go", event.Done)
	}
	lacks(t, shown(m), "Dune")
	run(t, s, "Go", event.Done)
	contains(t, shown(m), "Dune")
}

func changesAreLogged(t *testing.T, m *modeltest.Model, s *errand.Session) {
	var logged []event.ModelRequested
	for _, e := range only[event.ModelRequested](logOf(t, s)) {
		if e.Stage == event.StageCall {
			logged = append(logged, e)
		}
	}
	reqs, bad := m.Requests(), 0
	for i := 1; i < len(reqs); i++ {
		if logged[i].Reset != "" {
			continue
		}
		for j, old := range reqs[i-1].Messages {
			if now := reqs[i].Messages[j]; now.Text != old.Text {
				bad++
				if bad == 1 {
					t.Errorf("request %d message %d: %.50q became %.50q", i, j, old.Text, now.Text)
				}
			}
		}
		for j, old := range reqs[i-1].Tools {
			if now := reqs[i].Tools[j]; now.Description != old.Description {
				t.Errorf("request %d tool %q became %q with no reset", i, old.Description, now.Description)
			}
		}
	}
}

func TestEveryFoldAgreesAfterACompaction(t *testing.T) {
	for _, mode := range []string{"control", "day", "plan"} {
		t.Run(mode, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := modeltest.Always(say(strings.Repeat("word ", 20)))
				s := start(t, &errand.Agent{Model: m, Compaction: errand.Compaction{Window: 4000, Model: modeltest.Always(say("sum"))}}, errand.Config{})
				for i := range 60 {
					if mode == "day" && i == 1 {
						time.Sleep(30 * time.Hour)
					}
					if mode == "plan" {
						_ = s.Publish(t.Context(), event.Plan{Beliefs: []string{fmt.Sprint(i)}})
					}
					run(t, s, fmt.Sprint(i, strings.Repeat(" ask", 100+i*37%90)), event.Done)
				}
				changesAreLogged(t, m, s)
			})
		})
	}
}

func TestAnOversizedFileDoesNotShrinkTheWindow(t *testing.T) {
	m := modeltest.Always(func(r *model.Request) (model.Reply, error) {
		for _, m := range r.Messages {
			if len(m.Files) > 0 {
				return model.Reply{}, &model.Error{Kind: model.KindOverflow, Message: "prompt is too long"}
			}
		}
		return model.Reply{Text: "ok"}, nil
	})
	s := start(t, &errand.Agent{Model: m}, errand.Config{})
	for range 5 {
		run(t, s, strings.Repeat("ask ", 500), event.Done)
	}
	all := must(t, s.Run(t.Context(), errand.File("book.pdf", []byte("%PDF")), errand.Text("read it")), event.Done)
	contains(t, last[event.Error](t, all).Message+shown(m), "prompt is too long", "only their names")
	for range 40 {
		run(t, s, strings.Repeat("ask ", 500), event.Done)
	}
	equal(t, len(only[event.Compacted](logOf(t, s))), 0)
}

func TestFilesOutlastCompactionsWithoutReadingTheWholeLog(t *testing.T) {
	var got []string
	m := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		switch latest := req.Messages[len(req.Messages)-1]; {
		case latest.Role == model.RoleTool:
			return say("Done.")(req)
		case latest.Text == "Post it":
			return call("review", `{"photo":"first.png"}`)(req)
		default:
			return call("create_artifact", `{"name":"r.md","content":"x"}`)(req)
		}
	})
	st := &counting{Store: new(store.Memory)}
	s := start(t, &errand.Agent{
		Model: m, Tools: tool.Set{uploader(&got)}, Builtins: tool.Set{builtin.Artifacts()}, Approval: auto,
		Compaction: errand.Compaction{Window: 8000, Model: modeltest.Always(say("Summary."))},
	}, errand.Config{Store: st})
	must(t, s.Run(t.Context(), errand.File("first.png", []byte("png")), errand.Text("Keep this")), event.Done)
	for turn := range 150 {
		st.read.Store(0)
		equal(t, last[event.Artifact](t, run(t, s, strings.Repeat("ask ", 200), event.Done)).Version, turn+2)
		if read := st.read.Load(); read > 500 {
			t.Fatalf("turn %d read %d events", turn, read)
		}
	}
	run(t, s, "Post it", event.Done)
	equal(t, fmt.Sprint(got), "[first.png3]")
}

func TestARememberedConversationMakesTheRequestsThatTheLogWould(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := func(restarts bool) (all []*model.Request, read int64) {
			m, st := narrow(math.MaxInt, new(int)), &counting{Store: new(store.Memory)}
			agent := &errand.Agent{Model: m, Tools: wordy(), Compaction: errand.Compaction{Window: 12_000}}
			here := start(t, agent, errand.Config{Store: st})
			for turn := range 80 {
				s := here
				if restarts || turn%9 == 8 { // now and then another process takes a turn
					s = start(t, agent, errand.Config{Store: st})
				}
				if turn%7 == 0 {
					equal(t, s.Publish(t.Context(), event.Plan{Desires: []string{fmt.Sprint(turn)}}), nil)
				}
				run(t, s, fmt.Sprint("Request ", turn), event.Done)
				synctest.Wait()
			}
			return m.Requests(), st.read.Load()
		}
		cached, cachedReads := requests(false)
		fresh, freshReads := requests(true)
		if !reflect.DeepEqual(cached, fresh) || cachedReads > freshReads/2 {
			t.Errorf("the requests differ, or %d events were read against %d", cachedReads, freshReads)
		}
	})
}
