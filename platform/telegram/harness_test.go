package telegram_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ada, bob, stranger = 7_000_000_001, 7_000_000_002, 13

// A world is Telegram and a store, which outlast the processes that use them.
type world struct {
	*telegramtest.API
	t     *testing.T
	store store.Full
	log   lockedBuffer
	// interceptors are those of the processes that start from now on.
	interceptors []errand.Interceptor
	budget       errand.Budget
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, &world{API: telegramtest.New(), t: t, store: new(store.Memory)}) })
}

type process struct {
	*telegram.Bot
	rt   *errand.Runtime
	stop func()
}

func (w *world) start(h errand.Handler, config telegram.Config) process {
	return w.startOn(w.store, h, config)
}

func (w *world) startOn(s store.Store, h errand.Handler, config telegram.Config) process {
	config.Token, config.Logger = telegramtest.Token, slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config.BaseURL, config.Allow = "http://telegram.test", []int64{ada, bob}
	if config.Client == nil {
		config.Client = &http.Client{Transport: w.API}
	}
	rt := errand.New(h, errand.Config{Store: s, Logger: config.Logger, Interceptors: w.interceptors, Budget: w.budget})
	bot, err := telegram.New(rt, config)
	if err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { rt.Work(ctx) })
	running.Go(func() {
		if err := bot.Run(ctx); err != nil {
			w.t.Error(err)
		}
	})
	stop := func() {
		cancel()
		running.Wait()
		_ = rt.Close(context.Background())
	}
	w.t.Cleanup(stop)
	return process{bot, rt, stop}
}

// settle lets everything that is due happen.
func settle() { time.Sleep(20 * time.Second) }

func (w *world) texts() (texts []string) {
	for _, m := range w.Messages() {
		texts = append(texts, m.Text)
	}
	return texts
}

func (w *world) expect(want ...string) {
	w.t.Helper()
	settle()
	if !slices.Equal(w.texts(), want) {
		w.t.Fatalf("the chat shows %q, want %q\n%s", w.texts(), want, w.log.String())
	}
}

func (w *world) expectLogged(words string) {
	w.t.Helper()
	if !strings.Contains(w.log.String(), words) {
		w.t.Fatalf("the log lacks %q:\n%s", words, w.log.String())
	}
}

func (p process) events(t *testing.T, chat int64) (events []event.Event) {
	session, err := p.Session(t.Context(), chat)
	if err != nil {
		t.Fatal(err)
	}
	for e, err := range session.Log(t.Context(), 0) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

// parrot repeats the last message, and says how many it has seen.
func parrot() *errand.Agent {
	return &errand.Agent{Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		return model.Reply{Text: req.Messages[len(req.Messages)-1].Text + strings.Repeat("!", len(req.Messages)/2)}, nil
	})}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

// A flaky store can be cut off, or can refuse only a person's input.
type flaky struct {
	store.Full
	cut, full atomic.Bool
}

func (f *flaky) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if f.cut.Load() || f.full.Load() && slices.ContainsFunc(c.Events, func(e event.Event) bool { return e.Name() == "message.text" }) {
		return store.Receipt{}, context.DeadlineExceeded
	}
	return f.Full.Append(ctx, c)
}

func (f *flaky) SetValue(ctx context.Context, key store.Key, data []byte, ifVersion int64) error {
	if f.cut.Load() {
		return context.DeadlineExceeded
	}
	return f.Full.SetValue(ctx, key, data, ifVersion)
}

func (f *flaky) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	if f.cut.Load() {
		return nil, context.DeadlineExceeded
	}
	return f.Full.Renew(ctx, leases, ttl)
}

func (f *flaky) Claim(ctx context.Context, session string, ttl time.Duration) (store.Info, bool, error) {
	if f.cut.Load() {
		return store.Info{}, false, context.DeadlineExceeded
	}
	return f.Full.Claim(ctx, session, ttl)
}

func (f *flaky) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	if f.cut.Load() {
		return nil, nil
	}
	return f.Full.ClaimDue(ctx, queue, limit, ttl)
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
