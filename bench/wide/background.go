package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/schedule"
)

var hookSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(secret))

// notices delivers a backlog, ten notices from each session. A command gives that only a second, and so has no row.
func notices() feature {
	subscriber := func(j job) (notify.Subscriber, error) {
		receive, err := notify.Webhook{URL: j.mock + "/things/notices", Secret: hookSecret}.Receiver()
		return notify.Subscriber{Name: "answers", Events: []string{"llm.message"}, Receive: receive}, err
	}
	return feature{
		name: "Outgoing webhooks", unit: "notices", size: 200, sends: http.MethodPost,
		prepare: func(j job) error {
			ctx := context.Background()
			s, err := subscriber(j)
			agent := &errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: j.talkingModel()})}
			return cmp.Or(err, j.configure(`model: offline
store: %s
notify: [{name: %s, events: %s, url: "%s/things/notices", secret: HOOK_SECRET}]`, storeFile, s.Name, s.Events, j.mock),
				j.withRuntime(ctx, agent, func(rt *errand.Runtime) error {
					return cmp.Or(notify.Subscribe(ctx, rt.Store(), s), each(j.n, func(i int) error {
						_, err := rt.Session(word(i/10)).Ask(ctx, prose(i, 10))
						return err
					}))
				}))
		},
		library: func(ctx context.Context, j job) error {
			s, err := subscriber(j)
			return cmp.Or(err, j.withRuntime(ctx, &errand.Agent{}, func(rt *errand.Runtime) error {
				worker, err := notify.Start(ctx, rt.Store(), s)
				if err == nil {
					worker.Close(ctx)
				}
				return err
			}))
		},
		http: func(j job, c client) error { return received.await(c.ctx, http.MethodPost, j.n) },
	}
}

// schedules declares many, none of which falls due meanwhile, and lists them. The console shows the first page.
func schedules() feature {
	month := time.Now().AddDate(0, 6, 0).Month()
	cron := func(i int) string { return fmt.Sprintf("%d %d 1 %d *", i%60, i%24, month) }
	return feature{
		name: "Schedules, declared and listed", unit: "schedules", size: 100,
		prepare: func(j job) error {
			return j.configure("model: offline\nschedules:\n%s", lines(j.n, func(i int) string {
				return fmt.Sprintf("- {name: %s, cron: %q, zone: Europe/Berlin, text: Digest of %s}", word(i), cron(i), prose(i, 10))
			}))
		},
		library: func(ctx context.Context, j job) error {
			var scheduler schedule.Scheduler
			scheduler.Attach(errand.New(&errand.Agent{}, errand.Config{}))
			all := make([]schedule.Schedule, j.n)
			for i := range all {
				all[i] = schedule.Schedule{Name: word(i), Cron: cron(i), Zone: "Europe/Berlin", Text: "Digest of " + prose(i, 10)}
			}
			if err := scheduler.Declare(ctx, all...); err != nil {
				return err
			}
			count := 0
			for _, err := range scheduler.List(ctx, schedule.Query{}) {
				if err != nil {
					return err
				}
				count++
			}
			return counts(count, j.n)
		},
		http:    func(j job, c client) error { return c.list("/v1/schedules", "schedules", j.n) },
		console: &visit{page: "schedules", want: "Digest of"},
	}
}
