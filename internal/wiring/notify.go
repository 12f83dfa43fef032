package wiring

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
)

// lastNotices is how long a command that is ending goes on delivering.
const lastNotices = time.Second

// notifiers is what delivers notices in this process.
type notifiers struct {
	workers  []*notify.Worker
	stop     context.CancelFunc
	bounding sync.WaitGroup
}

func (n *notifiers) start(ctx context.Context, in store.Store, sub notify.Subscriber) error {
	worker, err := notify.Start(ctx, in, sub)
	if err == nil {
		n.workers = append(n.workers, worker)
	}
	return err
}

func (n *notifiers) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastNotices)
	defer cancel()
	var closing sync.WaitGroup
	for _, worker := range n.workers {
		closing.Go(func() { worker.Close(ctx) })
	}
	closing.Wait()
	if n.stop != nil {
		n.stop()
	}
	n.bounding.Wait()
}

// StartNotices subscribes the settings' receivers in the open store, and delivers
// until [Setup.Close]. A server gives the URL at which it listens. Any other command
// gives none, and may lack a secret: its notices then wait for a server.
func (s *Setup) StartNotices(ctx context.Context, listening string) error {
	if len(s.Notify) == 0 && listening == "" {
		return nil
	}
	ctx, s.notifiers.stop = context.WithCancel(context.WithoutCancel(ctx)) // the end of a run is news too
	console := s.consoleURL(listening)
	var names []string
	for _, r := range s.Notify {
		sub := s.subscriber(r, names)
		names = append(names, sub.Name)
		secret := os.Getenv(r.Secret)
		receive, err := notify.Webhook{URL: r.URL, Secret: secret, Console: console, Content: r.Content}.Receiver()
		sub.Receive = receive
		if err != nil && secret == "" {
			err = fmt.Errorf("it is not set, and %w", err)
		}
		switch {
		case err == nil:
			err = s.notifiers.start(ctx, s.store, sub)
		case secret == "" && listening == "":
			s.Logger.Warn(fmt.Sprintf("$%s is not set, so notices for %s wait for a server that has it", r.Secret, sub.Receiver))
			err = notify.Subscribe(ctx, s.store, sub)
		default:
			err = fmt.Errorf("$%s: %w", r.Secret, err)
		}
		if err != nil {
			return fmt.Errorf("notify: %w", err)
		}
	}
	if listening == "" {
		return nil
	}
	return s.boundOthers(ctx, names)
}

// subscriber shows only the URL's host, since a path or a query often holds a secret.
func (s *Setup) subscriber(r config.Receiver, taken []string) notify.Subscriber {
	u, _ := url.Parse(r.URL) // it has been checked
	sub := notify.Subscriber{
		Queue: s.queue(), EveryRow: r.EveryRow, Receiver: u.Scheme + "://" + u.Host,
		GiveUp: time.Duration(r.GiveUp), MaxBacklog: r.MaxBacklog, Logger: s.Logger,
	}
	for _, pattern := range r.Events {
		sub.Events = append(sub.Events, string(pattern))
	}
	var agent string
	if sub.Queue != "" { // agents that share a store may choose the same name
		agent = "@" + sub.Queue
	}
	name := cmp.Or(r.Name, u.Hostname()+"-"+ids.Of([]byte(r.URL))[:6])
	sub.Name = name + agent
	for n := 2; slices.Contains(taken, sub.Name); n++ {
		sub.Name = fmt.Sprint(name, "-", n, agent)
	}
	return sub
}

// consoleURL is where links lead. A server leaves its address in the data folder, for
// the commands that deliver beside it or before its next start.
func (s *Setup) consoleURL(listening string) string {
	if len(s.Notify) == 0 {
		return ""
	}
	name := "console-" + ids.Of([]byte(string(s.Settings.Store) + s.queue()))[:12]
	path, _ := config.DataPath(name)
	last, _ := os.ReadFile(path)
	console := cmp.Or(string(s.PublicURL), listening, string(last), "http://"+DefaultAddress)
	if listening != "" && console != string(last) {
		path, _ = config.MakeDataPath(name)
		_ = os.WriteFile(path, []byte(console), 0o600) // with no data folder, those commands go by public-url
	}
	return console
}

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8420"

// boundOthers looks after the agent's subscriptions that these settings do not have.
// They are not removed, since another node's settings may have them.
func (s *Setup) boundOthers(ctx context.Context, own []string) error {
	outbox, err := store.OutboxOf(s.store)
	if err != nil {
		return err
	}
	all, err := outbox.Subscribers(ctx)
	for _, sub := range all {
		if sub.Queue == s.queue() && sub.Receiver != "" && !slices.Contains(own, sub.Name) {
			s.Logger.Warn("a subscription that is not in these settings still collects notices: if no other server delivers them, run errand notify remove",
				"subscription", sub.Name, "pending", sub.Pending)
			s.notifiers.bounding.Go(func() { notify.KeepBounded(ctx, outbox, notify.Subscriber{Name: sub.Name, Logger: s.Logger}) })
		}
	}
	return err
}
