package schedule_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
)

func daily(name string) schedule.Schedule {
	return schedule.Schedule{Name: name, Cron: "0 9 * * *", Recipe: "tidy", Input: []byte(`{"days":90}`)}
}

func TestTimesAreSaidInPlainWords(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		for line, want := range map[string]string{
			"0 9 * * MON":          "at 09:00 on Monday (UTC), first 3 Jan 09:00",
			" 30 8,17 * * 1-5 ":    "at 08:30 and 17:30 on Monday to Friday (UTC), first 3 Jan 08:30",
			"*/15 9-17 * * *":      "at minute 0, 15, 30 and 45 of hour 9 to 17, every day (UTC), first 1 Jan 09:00",
			"@Hourly":              "at minute 0 of every hour, every day (UTC), first 1 Jan 01:00",
			"@every 36h":           "every 1 day and 12 hours, first 2 Jan 12:00",
			"0 0 1 1,7 *":          "at 00:00 on day 1 of the month in January and July (UTC), first 1 Jul 00:00",
			"0 9 L * *":            "at 09:00 on the last day of the month (UTC), first 31 Jan 09:00",
			"0 9 LW * *":           "at 09:00 on the last weekday of the month (UTC), first 31 Jan 09:00",
			"0 9 * * FRI#2":        "at 09:00 on the second Friday of the month (UTC), first 14 Jan 09:00",
			"0 9 13 * FRI":         "at 09:00 on day 13 of the month and also on Friday (UTC), first 7 Jan 09:00",
			"0 9 */10 * FRI":       "at 09:00 on day 1, 11, 21 and 31 of the month if that is Friday (UTC), first 21 Jan 09:00",
			"0 9 1-31 * FRI":       "at 09:00 every day (UTC), first 1 Jan 09:00",
			"0 9 * * 7":            "at 09:00 on Sunday (UTC), first 2 Jan 09:00",
			"0 9 29 FEB *":         "at 09:00 on day 29 of the month in February (UTC), first 29 Feb 09:00",
			"0 9 * * sat,sun":      "at 09:00 on Sunday and Saturday (UTC), first 1 Jan 09:00",
			"0 9 15W * *":          "at 09:00 on the weekday nearest to day 15 of the month (UTC), first 14 Jan 09:00",
			"0 9 * * MON#L":        "at 09:00 on the last Monday of the month (UTC), first 31 Jan 09:00",
			"0\t9  *  *  Thu-Sat ": "at 09:00 on Thursday to Saturday (UTC), first 1 Jan 09:00",
		} {
			n.declare(schedule.Schedule{Name: "a", Cron: line, Text: "Go."})
			if got := n.only().When + ", first " + n.only().Next.Format("2 Jan 15:04"); got != want {
				t.Errorf("%q: got %q, want %q", line, got, want)
			}
		}
	})
}

func TestEachTimeRunsOnceWhenClocksChange(t *testing.T) {
	for _, c := range []struct{ zone, line, from, until, want string }{
		{"Europe/Berlin", "30 2 * * *", "2000-03-25 12:00", "2000-03-27 12:00", "26 Mar 2000 03:30|27 Mar 2000 02:30"},
		{"Europe/Berlin", "30 2 * * *", "2000-10-28 12:00", "2000-10-30 12:00", "29 Oct 2000 02:30|30 Oct 2000 02:30"},
		{"Europe/Berlin", "0,30 2 * * *", "2000-10-28 12:00", "2000-10-29 12:00", "29 Oct 2000 02:00|29 Oct 2000 02:30"},
		{"Europe/Berlin", "30 * * * *", "2000-10-29 00:00", "2000-10-29 03:00", "29 Oct 2000 02:30|29 Oct 2000 02:30|29 Oct 2000 03:30"},
		{"America/New_York", "30 1 * * *", "2000-10-28 12:00", "2000-10-29 12:00", "29 Oct 2000 01:30"},
		{"Australia/Lord_Howe", "45 1 * * *", "2000-03-25 00:00", "2000-03-26 00:00", "26 Mar 2000 01:45"},
		{"America/Sao_Paulo", "@daily", "2000-10-07 12:00", "2000-10-08 12:00", "8 Oct 2000 01:00"},
	} {
		synctest.Test(t, func(t *testing.T) {
			sleepUntil(c.from)
			n := boot(t, errand.Config{}, nil)
			n.declare(schedule.Schedule{Name: "a", Cron: c.line, Zone: c.zone, Text: "Go."})
			sleepUntil(c.until)
			equal(t, strings.ReplaceAll(strings.Join(titles(t, n.rt.Store()), "|"), "a, ", ""), c.want)
		})
	}
}

func TestAWrongScheduleIsRefusedByItsField(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		for want, wrongs := range map[string][]func(*schedule.Schedule){
			"name": {func(s *schedule.Schedule) { s.Name = "" }, func(s *schedule.Schedule) { s.Name = "a b" }, func(s *schedule.Schedule) { s.Name = "FIRST" }},
			"zone": {func(s *schedule.Schedule) { s.Zone = "Berlin" }, func(s *schedule.Schedule) { s.Zone = "Local" }},
			"text": {func(s *schedule.Schedule) { s.Text = "Both." }, func(s *schedule.Schedule) { s.Recipe = "" }},
			"input": {
				func(s *schedule.Schedule) { s.Input = []byte(`{"days":"many"}`) }, func(s *schedule.Schedule) { s.Input = nil },
				func(s *schedule.Schedule) { s.Input = []byte(`[]`) }, func(s *schedule.Schedule) { s.Recipe, s.Text = "", "Go." },
			},
			"recipe": {func(s *schedule.Schedule) { s.Recipe = "tidi" }},
		} {
			for _, spoil := range wrongs {
				wrong := daily("second")
				spoil(&wrong)
				fault, ok := errors.AsType[*schedule.Error](n.Declare(t.Context(), daily("first"), wrong))
				if !ok || fault.Field != want || fault.Index != 1 {
					t.Errorf("%+v: got %v, want a fault in %s", wrong, fault, want)
				}
			}
		}
		for _, line := range []string{"", "0 9 * *", "0 0 9 * * *", "60 9 * * *", "0 9 30 FEB *", "@every 0s", "@every -1h", "@reboot", "@triggered", "TZ=UTC 0 9 * * *", "every monday"} {
			refused(t, n.Declare(t.Context(), schedule.Schedule{Name: "a", Cron: line, Text: "Go."}), "cron: ")
		}
		equal(t, len(n.list(schedule.Query{})), 0)
	})
}

func TestARecipeRunsWithNoModel(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(daily("tidy"))
		sleepUntil("2000-01-01 09:05")
		run := n.only().Runs[0]
		equal(t, run.Status, schedule.Done)
		var results []string
		for e, err := range n.rt.Session(run.Session).Log(t.Context(), 0) {
			must(t, err)
			if ended, ok := e.(event.CallEnded); ok {
				results = append(results, string(ended.Result))
			} else if strings.HasPrefix(e.Name(), "llm.") {
				t.Errorf("the log has %s", e.Name())
			}
		}
		equal(t, results, []string{"90"})
	})
}

func TestAfterDowntimeOneMissedTickRuns(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(daily("a"), schedule.Schedule{Name: "b", Cron: "@every 10h", Text: "Go."})
		n.stop()
		sleepUntil("2000-01-05 12:00")
		boot(t, errand.Config{Store: n.rt.Store()}, recipes()).declare(daily("a"), schedule.Schedule{Name: "b", Cron: "@every 10h", Text: "Go."})
		sleepUntil("2000-01-05 15:00")
		equal(t, titles(t, n.rt.Store()), []string{"a, 1 Jan 2000 09:00", "b, 1 Jan 2000 10:00", "b, 5 Jan 2000 14:00"})
	})
}

func TestTicksAreSkippedWhileTheLastRunWaits(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(schedule.Schedule{Name: "pay", Cron: "@hourly", Recipe: "pay"})
		sleepUntil("2000-01-01 20:30")
		runs := n.only().Runs
		equal(t, len(runs), 2)
		equal(t, fmt.Sprint(runs[0].Status, " ", runs[0].Skipped, " ", runs[0].Reason), "skipped 19 the last run was waiting for a person")
		equal(t, runs[1].Status, schedule.Waiting)

		_, err := n.rt.Session(runs[1].Session).Answer(t.Context(), errand.Answer{Decision: event.Approve})
		must(t, err)
		sleepUntil("2000-01-01 21:30")
		equal(t, titles(t, n.rt.Store()), []string{"pay, 1 Jan 2000 01:00", "pay, 1 Jan 2000 21:00"})
		equal(t, n.only().Runs[2].Status, schedule.Done)
	})
}

func TestAScheduleOutlivesFailuresAndDoesNotGrow(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(schedule.Schedule{Name: "a", Cron: "@hourly", Recipe: "broken"})
		size := func() int {
			_, err := store.Prune(t.Context(), n.rt.Store(), time.Now())
			must(t, err)
			var export bytes.Buffer
			must(t, store.Export(t.Context(), n.rt.Store(), &export))
			return export.Len()
		}
		sleepUntil("2000-01-01 12:30")
		run := n.only().Runs[0]
		equal(t, fmt.Sprint(run.Status, " ", run.Reason), "failed line 3: no such label")
		before := size()
		sleepUntil("2000-01-03 12:30")
		equal(t, len(titles(t, n.rt.Store())), 48)
		equal(t, size(), before)
		equal(t, n.only().Runs[0].Status, schedule.Erased)
	})
}

func TestAMessageThatAnInterceptorRefusesIsAFailedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refuse := errand.Interceptor{Input: func(errand.InputFunc) errand.InputFunc {
			return func(context.Context, string, event.Event) (event.Event, error) { return nil, errors.New("no") }
		}}
		n := boot(t, errand.Config{Interceptors: []errand.Interceptor{refuse}}, nil)
		n.declare(schedule.Schedule{Name: "a", Cron: "@hourly", Text: "Go."})
		sleepUntil("2000-01-01 02:30")
		equal(t, len(n.only().Runs), 2)
		equal(t, n.only().Runs[0].Status, schedule.Failed)
	})
}

func TestAPauseOutlastsRestartsRetentionAndExport(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(daily("a"))
		must(t, n.SetPaused(t.Context(), n.only().ID, true))
		sleepUntil("2000-01-03 12:00")
		_, err := store.Prune(t.Context(), n.rt.Store(), time.Now())
		must(t, err)
		var export bytes.Buffer
		must(t, store.Export(t.Context(), n.rt.Store(), &export))
		n = boot(t, errand.Config{}, recipes())
		_, err = store.Import(t.Context(), n.rt.Store(), &export)
		must(t, err)

		changed := daily("a")
		changed.Cron = "0 10 * * *"
		n.declare(changed)
		sleepUntil("2000-01-04 12:00")
		must(t, n.SetPaused(t.Context(), n.only().ID, false))
		sleepUntil("2000-01-05 12:00")
		equal(t, titles(t, n.rt.Store()), []string{"a, 5 Jan 2000 10:00"})
		equal(t, errors.Is(n.SetPaused(t.Context(), "nothing", true), store.ErrNotFound), true)
	})
}

func TestAllNodesFollowTheLatestStart(t *testing.T) {
	onOneNode(t, func(t *testing.T, old node) {
		old.declare(daily("changed"), daily("removed"), daily("kept"))
		_, err := old.Add(t.Context(), "ada", daily("removed"))
		must(t, err)
		upgraded := boot(t, errand.Config{Store: old.rt.Store()}, recipes())
		upgraded.declare(schedule.Schedule{Name: "changed", Cron: "0 7 * * *", Text: "Go."}, daily("kept"))
		upgraded.stop()
		sleepUntil("2000-01-01 12:00")
		equal(t, titles(t, old.rt.Store()), []string{"changed, 1 Jan 2000 07:00", "kept, 1 Jan 2000 09:00", "removed, 1 Jan 2000 09:00"})
		equal(t, len(old.list(schedule.Query{})), 3)
		equal(t, old.list(schedule.Query{Owner: "ada"})[0].Runs[0].Status, schedule.Done)
	})
}

func TestATickIsLeftToANodeThatHasItsRecipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := boot(t, errand.Config{}, nil) // it polls first
		time.Sleep(poll / 2)
		boot(t, errand.Config{Store: old.rt.Store()}, recipes()).declare(daily("a"))
		sleepUntil("2000-01-01 12:00")
		equal(t, old.only().Runs[0].Status, schedule.Done)
	})
}

func TestTwoAgentsOnOneStoreKeepTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := boot(t, errand.Config{Queue: "shop"}, recipes())
		desk := boot(t, errand.Config{Queue: "desk", Store: shop.rt.Store()}, nil)
		shop.declare(daily("a"))
		desk.declare(schedule.Schedule{Name: "a", Cron: "0 9 * * *", Text: "Go."})
		sleepUntil("2000-01-01 12:00")
		equal(t, errors.Is(desk.SetPaused(t.Context(), shop.only().ID, true), store.ErrNotFound), true)
		desk.declare()
		sleepUntil("2000-01-02 12:00")
		equal(t, titles(t, shop.rt.Store()), []string{"a, 1 Jan 2000 09:00", "a, 1 Jan 2000 09:00", "a, 2 Jan 2000 09:00"})
		equal(t, shop.only().Runs[1].Status, schedule.Done)
	})
}

func TestNobodyElseCreatesOrWritesToARun(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.declare(daily("a"))
		sleepUntil("2000-01-01 12:00")
		past := n.only().Runs[0].Session
		future := strings.Replace(past, "20000101", "20000102", 1)
		for _, id := range []string{past, future, "~timer:declared:" + n.only().ID} {
			session := n.rt.Session(id)
			_, err := session.Send(t.Context(), errand.Text("Hello."))
			refused(t, err, "reserved")
			_, _, err = session.Call(t.Context(), "pay", nil, "")
			refused(t, err, "reserved")
			refused(t, session.Publish(t.Context(), event.Signal{Topic: "x"}), "reserved")
		}
		_, err := n.rt.Session(future).OwnedBy("eve").Create(t.Context())
		refused(t, err, "reserved")
		must(t, n.rt.Session(past).Delete(t.Context()))
	})
}

func TestAPersonsSchedulesHaveLimits(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		for _, line := range []string{"* * * * *", "@every 14m", "0,5 9 1 6 *", "5,55 0,23 * * *"} {
			_, err := n.Add(t.Context(), "ada", schedule.Schedule{Name: "a", Cron: line, Text: "Go."})
			refused(t, err, "at least 15 minutes apart")
		}
		var all sync.WaitGroup
		for i := range 40 {
			all.Go(func() { _, _ = n.Add(t.Context(), "ada", daily(fmt.Sprint("at-once-", i))) })
		}
		all.Wait()
		for i := len(n.list(schedule.Query{})); i < 20; i++ {
			_, err := n.Add(t.Context(), "ada", daily(fmt.Sprint("later-", i)))
			must(t, err)
		}
		_, err := n.Add(t.Context(), "ada", daily("more"))
		refused(t, err, "may have 20")
		_, err = n.Add(t.Context(), "bo", daily("more"))
		must(t, err)
		_, err = n.Add(t.Context(), "bo", schedule.Schedule{Name: "More", Cron: "@daily", Text: "Go."})
		refused(t, err, "another schedule has it")
		entries := n.list(schedule.Query{Owner: "ada"})
		equal(t, len(entries), 20)
		equal(t, n.list(schedule.Query{Owner: "ada", After: entries[17].ID}), entries[18:])
	})
}

func TestAScheduleAtEveryLimitRuns(t *testing.T) {
	for _, letter := range []string{"a", "é", "界", "𠀀"} {
		onOneNode(t, func(t *testing.T, n node) {
			largest := schedule.Schedule{Name: strings.Repeat(letter, 64), Cron: "0,15,30,45" + strings.Repeat(",0", 491) + " * * * *", Text: strings.Repeat("\"", 32<<10)}
			equal(t, len(largest.Cron), 1000)
			id, err := n.Add(t.Context(), "ada", largest)
			must(t, err)
			sleepUntil("2000-01-01 00:35")
			entry, err := n.Get(t.Context(), id)
			must(t, err)
			equal(t, entry.Schedule, largest)
			equal(t, []any{len(entry.Runs), entry.Runs[0].Status}, []any{2, schedule.Done})
		})
	}
}

func TestTheLeastIntervalIsExact(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		for i, lines := range [][2]string{{"@every 15m", "@every 14m59s"}, {"5,50 0,23 * * *", "4,50 0,23 * * *"}} {
			_, err := n.Add(t.Context(), "ada", schedule.Schedule{Name: fmt.Sprint(i), Cron: lines[1], Text: "Go."})
			refused(t, err, "at least 15 minutes apart")
			_, err = n.Add(t.Context(), "ada", schedule.Schedule{Name: fmt.Sprint(i), Cron: lines[0], Text: "Go."})
			must(t, err)
		}
	})
}

func TestEachPartOfAScheduleHasItsLimit(t *testing.T) {
	for want, sized := range map[string]func(past int) schedule.Schedule{
		"name: use 1 to 64": func(past int) schedule.Schedule { return daily(strings.Repeat("a", 64+past)) },
		"cron: it is over 1000 bytes": func(past int) schedule.Schedule {
			return schedule.Schedule{Name: "a", Text: "Go.", Cron: strings.Repeat(" ", 994+past) + "@daily"}
		},
		"text: it is over 32 KiB": func(past int) schedule.Schedule {
			return schedule.Schedule{Name: "a", Cron: "@daily", Text: strings.Repeat("a", 32<<10+past)}
		},
		"input: it is over 32 KiB": func(past int) schedule.Schedule {
			return schedule.Schedule{Name: "a", Cron: "@daily", Recipe: "r", Input: []byte(`{"a":"` + strings.Repeat("a", 32<<10-8+past) + `"}`)}
		},
	} {
		must(t, schedule.Check(sized(0)))
		refused(t, schedule.Check(sized(1)), want)
	}
}
