package schedule_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The fake clock begins on Saturday 1 January 2000, at midnight in UTC.
const (
	poll  = time.Minute
	lease = 4 * time.Minute
)

// A node is a process with a scheduler, on the fake clock.
type node struct {
	*schedule.Scheduler
	t    *testing.T
	rt   *errand.Runtime
	stop func()
}

type days struct {
	Days int `json:"days"`
}

// recipes are tidy, which reads, pay, which needs approval, and broken.
func recipes() tool.Set {
	return tool.Set{
		tool.Read("tidy", "Tidy up.", func(_ context.Context, in days) (int, error) { return in.Days, nil }),
		tool.New("pay", "Pay.", func(context.Context, struct{}) (string, error) { return "paid", nil }),
		tool.Read("broken", "Fail.", func(context.Context, struct{}) (string, error) { return "", errors.New("line 3: no such label") }),
	}
}

func boot(t *testing.T, config errand.Config, tools tool.Set) node {
	n := node{Scheduler: new(schedule.Scheduler), t: t}
	config.Poll, config.Lease, config.Logger = poll, lease, slog.New(slog.DiscardHandler)
	n.rt = errand.New(&errand.Agent{Model: modeltest.Always(modeltest.Say("Done.")), Tools: tools, Builtins: n.Tools()}, config)
	n.Attach(n.rt)
	ctx, cancel := context.WithCancel(t.Context())
	go n.rt.Work(ctx)
	n.stop = func() {
		cancel()
		_ = n.rt.Close(context.Background())
	}
	t.Cleanup(n.stop)
	return n
}

// onOneNode runs a test on the fake clock.
func onOneNode(t *testing.T, test func(*testing.T, node)) {
	synctest.Test(t, func(t *testing.T) { test(t, boot(t, errand.Config{}, recipes())) })
}

func (n node) declare(schedules ...schedule.Schedule) {
	n.t.Helper()
	must(n.t, n.Declare(n.t.Context(), schedules...))
}

func (n node) list(q schedule.Query) (entries []schedule.Entry) {
	n.t.Helper()
	for entry, err := range n.List(n.t.Context(), q) {
		must(n.t, err)
		entries = append(entries, entry)
	}
	return entries
}

// only returns the one schedule that there is.
func (n node) only() schedule.Entry {
	n.t.Helper()
	entries := n.list(schedule.Query{})
	equal(n.t, len(entries), 1)
	return entries[0]
}

// titles lists a store's runs, each as its schedule's name and its local time.
func titles(t *testing.T, s store.Store) (list []string) {
	t.Helper()
	infos, err := s.List(t.Context(), store.Query{Limit: 10_000})
	must(t, err)
	for _, info := range infos {
		list = append(list, info.Title[:strings.LastIndex(info.Title, " ")])
	}
	slices.Sort(list)
	return list
}

func sleepUntil(utc string) {
	at, err := time.Parse("2006-01-02 15:04", utc)
	if err != nil {
		panic(err)
	}
	time.Sleep(time.Until(at))
	synctest.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, errand.ErrInvalid) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}
