package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

const private = "vault at 10.0.0.7"

func TestAFailureToTakeInputGoesOnlyToTheLog(t *testing.T) {
	for name, fail := range map[string]func() error{
		"plain":     func() error { return errors.New(private) },
		"not found": func() error { return fmt.Errorf("%s: %w", private, store.ErrNotFound) },
		"answered":  func() error { return fmt.Errorf("%s: %w", private, errand.ErrNotPending) },
		"panic":     func() error { panic(private) },
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			logger := slog.New(slog.NewTextHandler(&log, nil))
			input := func(errand.InputFunc) errand.InputFunc {
				return func(context.Context, string, event.Event) (event.Event, error) { return nil, fail() }
			}
			s := serveWith(t, talker(), errand.Config{Interceptors: []errand.Interceptor{{Input: input}}}, server.Config{
				Logger: logger, Authenticate: byName, Guard: func(_ context.Context, c server.Caller, _ store.Info) bool { return c.Name == "ada" || fail() == nil },
			}).as("ada")
			for route, body := range map[string]string{
				"POST /v1/sessions/a/messages": `{"text":"Hi"}`,
				"POST /v1/sessions/a/events":   `{"name":"signal.x"}`,
				"POST /agui":                   `{"threadId":"a","runId":"r",` + hello + `}`,
			} {
				status := http.StatusInternalServerError
				if name == "not found" {
					status = http.StatusNotFound
				}
				s.lacks(s.want(status, route, body), private)
			}
			if name == "panic" {
				s.lacks(s.as("bob").want(500, "GET /v1/sessions/a", ""), private)
			}
			s.web.Close()
			s.has(log.String(), private)
		})
	}
}

func TestOnlyTheOperatorReadsWhyARunFailed(t *testing.T) {
	for name, step := range map[string]func(*model.Request) (model.Reply, error){
		"provider": modeltest.Fail(&model.Error{Kind: model.KindQuota, Message: private}),
		"panic":    func(*model.Request) (model.Reply, error) { panic(private) },
	} {
		t.Run(name, func(t *testing.T) {
			ada := serve(t, &errand.Agent{Model: modeltest.Always(step)}, server.Config{Authenticate: byName}).as("ada")
			seen := ada.ask("a", "Hi") + ada.want(200, "GET /v1/sessions/a/log", "")
			for _, data := range ada.open("GET /v1/sessions/a/events?names=agent.stopped", "").frames() {
				seen += data
				break
			}
			_, data, err := ada.dial("?names=error.*", "errand", "bearer.ada").Read(t.Context())
			ada.must(err)
			events, _, _ := ada.agui(hello)
			ada.has(events[len(events)-1].Message, "the operator can read the cause")
			ada.lacks(seen+string(data), private)
			if name == "provider" { // a panic's value goes only to the server's log
				ada.has(ada.as("root").want(200, "GET /v1/sessions/a/log", ""), private)
			}
		})
	}
}

func TestOnlyTheOperatorReadsWhyASubAgentFailed(t *testing.T) {
	worker := &errand.Agent{Name: "worker", Model: modeltest.New(modeltest.Fail(errors.New(private)))}
	lead := &errand.Agent{Name: "lead", Team: []*errand.Agent{worker},
		Model: modeltest.New(modeltest.Call("delegate", `{"agent":"worker","task":"Work"}`), modeltest.Say("It failed."))}
	ada := serve(t, lead, server.Config{Authenticate: byName}).as("ada")
	seen := ada.ask("a", "Hi") + ada.want(200, "GET /v1/sessions/a/log", "")
	childLog := "GET /v1/sessions/" + regexp.MustCompile(`a~\w+`).FindString(seen) + "/log"
	ada.lacks(seen+ada.want(200, childLog, ""), private)
	ada.has(ada.as("root").want(200, childLog, ""), private)
}

func TestACallerReadsARefusalAndALimit(t *testing.T) {
	refusing := modeltest.Always(modeltest.Fail(fmt.Errorf("%w: not after hours", errand.ErrInvalid)))
	s := serve(t, &errand.Agent{Model: refusing}, server.Config{Authenticate: byName}).as("ada")
	s.has(s.ask("a", "Hi"), "not after hours")

	agent := shopper(new(atomic.Int32))
	agent.Approval.Auto, agent.Limits.Steps = "test", 1
	s = serve(t, agent, server.Config{Authenticate: byName}).as("ada")
	s.has(s.ask("a", "Buy tea"), "limit (1) was reached")
}

// A racing store runs something just before its next read of a log.
type racing struct {
	store.Memory
	beforeRead atomic.Pointer[func()]
}

func (r *racing) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	if f := r.beforeRead.Swap(nil); f != nil {
		(*f)()
	}
	return r.Memory.Read(ctx, session, after, limit)
}

func TestASessionThatIsReplacedDuringARequestShowsNothingOfItsSuccessor(t *testing.T) {
	for _, route := range []string{
		"/sessions/a", "/sessions/a/log", "/sessions/a/events", "/sessions/a/artifacts", "/sessions/a/artifacts/f", "/sessions/a/files/1",
		"/sessions", "/inbox", "/overview",
	} {
		t.Run(route, func(t *testing.T) {
			var shared racing
			config := server.Config{Authenticate: byName}
			ada := serveOn(t, &shared, shopper(nil), config).as("ada")
			otherNode := serveOn(t, &shared, shopper(new(atomic.Int32)), config).as("bob")
			otherNode.as("ada").ask("a", "Buy tea")
			shared.beforeRead.Store(new(func() {
				otherNode.as("ada").want(204, "DELETE /v1/sessions/a", "")
				otherNode.want(202, "POST /v1/sessions/a/events", `{"name":"artifact.created","file":{"name":"f","media_type":"text/bob","data":"Ym9i"}}`)
				otherNode.ask("a", "For bob")
				otherNode.answer(200, "a", `"decision":"approve"`)
				otherNode.ask("a", "For bob again")
			}))
			body := ada.open("GET /v1"+route, "").text()
			ada.lacks(body, "bob", "Buy tea", `"buy"`, `"runs":3`)
			if shared.beforeRead.Swap(nil) != nil {
				t.Error("the log was never read")
			}
		})
	}
}

func TestAStreamEndsWithItsSessionAndCannotGoOnInASuccessor(t *testing.T) {
	var shared store.Memory
	config := server.Config{Authenticate: byName}
	ada, otherNode := serveOn(t, &shared, talker(), config).as("ada"), serveOn(t, &shared, talker(), config)
	ada.ask("a", "Hi")
	stream := ada.open("GET /v1/sessions/a/events", "")
	var cursor, seen string
	for id, data := range stream.frames() {
		cursor, seen = id, seen+data
		if strings.Contains(data, "agent.stopped") && !strings.Contains(seen, "For bob") {
			otherNode.as("ada").want(204, "DELETE /v1/sessions/a", "")
			otherNode.as("bob").ask("a", "For bob")
			otherNode.as("bob").ask("a", "For bob again")
		}
	}
	ada.has(seen, "was deleted")
	ada.lacks(seen, "For bob")

	ada.want(404, "GET /v1/sessions/a/events", "", "Last-Event-ID", "1")
	root := ada.as("root") // who may read both
	root.want(404, "GET /v1/sessions/a/events", "", "Last-Event-ID", cursor)
	root.want(404, "GET /v1/sessions/a/events?after=1&created="+stream.header.Get("Errand-Created"), "")
}
