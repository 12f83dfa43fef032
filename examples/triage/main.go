// Triage labels each new issue on GitHub or GitLab, and asks for the steps when
// a bug report has none. It is one flow for both, and needs no model.
//
//	export GITHUB_SECRET=… GITHUB_TOKEN=… GITLAB_SECRET=… GITLAB_TOKEN=…
//	go run ./examples/triage
//
// Point the webhooks for issues and comments at /github and /gitlab.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8901", "where to listen")
	flag.Parse()
	ctx := context.Background()
	bot, err := newBot(tool.Join(
		github.Tools(github.API{Token: os.Getenv("GITHUB_TOKEN")}),
		gitlab.Tools(gitlab.API{Token: os.Getenv("GITLAB_TOKEN")}),
	))
	if err != nil {
		log.Fatal(err)
	}
	sessions, err := sqlite.Open(ctx, "triage.db")
	if err != nil {
		log.Fatal(err)
	}
	rt := errand.New(bot, errand.Config{Store: sessions})
	go rt.Work(ctx) // for the timer, and for runs that a crash cut short
	hooks, err := newHooks(rt, os.Getenv("GITHUB_SECRET"), os.Getenv("GITLAB_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal((&http.Server{Addr: *addr, Handler: hooks, ReadTimeout: time.Minute}).ListenAndServe())
}

// newHooks serves each platform that has a secret.
func newHooks(rt *errand.Runtime, githubSecret, gitlabSecret string) (http.Handler, error) {
	mux := http.NewServeMux()
	if githubSecret != "" || gitlabSecret == "" {
		hooks, err := github.Webhooks(rt, platform.WebhookConfig{Secret: githubSecret})
		if err != nil {
			return nil, err
		}
		mux.Handle("/github", hooks)
	}
	if gitlabSecret != "" {
		hooks, err := gitlab.Webhooks(rt, platform.WebhookConfig{Secret: gitlabSecret})
		if err != nil {
			return nil, err
		}
		mux.Handle("/gitlab", hooks)
	}
	return mux, nil
}
