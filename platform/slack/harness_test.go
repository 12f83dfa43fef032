package slack_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
	"github.com/errand/errand/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ada, bob, cy = "UADA", "UBOB", "UCY"
	// general and desk are channels, and direct is Ada's with the bot.
	general, desk, direct = "CGENERAL", "CDESK", "DADA"

	hey  = "<@" + slacktest.Bot + "> "
	base = "http://slack.test/api"
)

// A world is Slack and a store, which outlast the processes that use them.
type world struct {
	*slacktest.Workspace
	t     *testing.T
	store store.Full
	// client and budget are those of the processes that start from now on.
	client http.RoundTripper
	budget errand.Budget
}

// inWorld also fails a test in which the bot breaks any of Slack's limits.
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{Workspace: slacktest.New(), t: t, store: new(store.Memory)}
		w.client = w.Workspace
		test(t, w)
		settle()
		if faults := w.Faults(); len(faults) > 0 {
			t.Errorf("Slack complains: %q", faults)
		}
	})
}

type process struct {
	*slack.Bot
	rt   *errand.Runtime
	stop func()
}

func (w *world) start(h errand.Handler, config slack.Config) process {
	config.Token, config.SigningSecret, config.BaseURL = slacktest.Token, slacktest.SigningSecret, base
	config.Client, config.Everyone = &http.Client{Transport: w.client}, config.Allow == nil
	p := run(w.t, errand.Config{Store: w.store, Budget: w.budget}, h, config)
	w.Install(p)
	return p
}

func run(t *testing.T, runtime errand.Config, h errand.Handler, config slack.Config) process {
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	runtime.Logger = config.Logger
	rt := errand.New(h, runtime)
	bot, err := slack.New(rt, config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { rt.Work(ctx) })
	running.Go(func() {
		if err := bot.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop := func() {
		cancel()
		running.Wait()
		_ = rt.Close(context.Background())
	}
	t.Cleanup(stop)
	return process{bot, rt, stop}
}

// settle lets everything that is due happen.
func settle() { time.Sleep(20 * time.Second) }

// shown returns what everybody in a channel sees of the bot.
func (w *world) shown(channel string) (texts []string) {
	settle()
	for _, m := range w.Messages() {
		if m.Channel == channel && m.OnlyFor == "" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func (w *world) expect(channel string, want ...string) {
	w.t.Helper()
	if got := w.shown(channel); !slices.Equal(got, want) {
		w.t.Fatalf("%s shows %q, want %q", channel, got, want)
	}
}

// expectTold checks the latest message that only one person sees.
func (w *world) expectTold(user, words string) {
	w.t.Helper()
	settle()
	var last slacktest.Message
	for _, m := range w.Messages() {
		if m.OnlyFor != "" {
			last = m
		}
	}
	if last.OnlyFor != user || !strings.Contains(last.Text, words) {
		w.t.Fatalf("%s was told %q, want %s told %q", last.OnlyFor, last.Text, user, words)
	}
}

// form presses a button, and returns the form that opens.
func (w *world) form(user string, m slacktest.Message, label string) slacktest.Form {
	w.t.Helper()
	before := len(w.Forms())
	w.Press(user, m, label)
	settle()
	if len(w.Forms()) == before {
		w.t.Fatalf("no form opened: %+v %q", w.Messages(), w.Faults())
	}
	return w.Forms()[before]
}

// sessions returns those of people.
func (w *world) sessions() []store.Info {
	infos, err := w.store.List(w.t.Context(), store.Query{})
	if err != nil {
		w.t.Fatal(err)
	}
	return slices.DeleteFunc(infos, func(info store.Info) bool { return info.Seq == 0 })
}

func (w *world) expectClosed(k *trackertest.Tracker, want string) {
	w.t.Helper()
	settle()
	if got := fmt.Sprint(k.Closed()); got != want {
		w.t.Fatalf("closed %s, want %s: %+v", got, want, w.Messages())
	}
}

// parrot repeats the last message, and says how many it has seen.
func parrot() *errand.Agent {
	return &errand.Agent{Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		return model.Reply{Text: req.Messages[len(req.Messages)-1].Text + strings.Repeat("!", len(req.Messages)/2)}, nil
	})}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
