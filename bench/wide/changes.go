package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/oidctest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// withAPI gives the job an API of ten operations at a path of the mock, and more settings.
func (j job) withAPI(path, settings string) error {
	data, err := json.Marshal(document(10))
	return cmp.Or(err, j.write("api.json", data), j.configure("api: api.json\napi-url: %s%s\n%s", j.mock, path, settings))
}

// approving returns an agent for that API, which asks nobody. It has the name of the binary's, which can so undo its work.
func (j job) approving(ctx context.Context, path string) (*errand.Agent, error) {
	tools, err := openapi.Load(ctx, j.path("api.json"), openapi.Config{BaseURL: j.mock + path})
	return &errand.Agent{Name: "main", Model: openai.Chat("m", model.Config{BaseURL: j.talkingModel()}), Tools: tools, Approval: errand.Approval{Auto: "the benchmark"}}, err
}

func (j job) creatingModel(rows int) string {
	return fmt.Sprintf("%s/create/%d/v1/chat/completions", j.mock, rows)
}

// withCreator is withAPI, and a model that makes a write for each unit in one step.
func (j job) withCreator(path, settings string) error {
	return j.withAPI(path, fmt.Sprintf("model: {name: openai:m, url: %s, context-window: %d}\n%s", j.creatingModel(j.n), window, settings))
}

func (j job) creator(ctx context.Context, path string, rows int) (*errand.Agent, error) {
	agent, err := j.approving(ctx, path)
	agent.Model = openai.Chat("m", model.Config{BaseURL: j.creatingModel(rows), ContextWindow: window})
	return agent, err
}

// changeSet has a model make many writes in one step.
func changeSet() feature {
	return asked(feature{
		name: "Change set", unit: "rows", size: 200, sends: http.MethodPost,
		prepare: func(j job) error { return j.withCreator("/api/1", "yes: true") },
	}, func(ctx context.Context, j job) (*errand.Agent, error) { return j.creator(ctx, "/api/1", j.n) })
}

// waitingSet goes as far as showing such a set to a person.
func waitingSet() feature {
	return feature{
		name: "Change set, waiting", unit: "rows", size: 200,
		prepare: func(j job) error { return j.withCreator("/api/1", "") },
		library: func(ctx context.Context, j job) error {
			agent, err := j.creator(ctx, "/api/1", j.n)
			if err != nil {
				return err
			}
			agent.Approval.Auto = ""
			session := errand.New(agent, errand.Config{}).Session(sessionID)
			if err := waits(ctx, session); err != nil {
				return err
			}
			sets, err := session.PendingChanges(ctx)
			if err != nil {
				return err
			}
			return counts(len(sets[0].Requests), j.n)
		},
		http:    func(j job, c client) error { return c.ask(request(1), fmt.Sprintf(`"number":%d,`, j.n)) },
		console: &visit{label: "Message", text: request(1), want: "Approve all {n}"},
	}
}

// waits asks for writes that need approval.
func waits(ctx context.Context, session *errand.Session) error {
	if _, err := session.Ask(ctx, request(1)); !errors.Is(err, errand.ErrWaiting) {
		return cmp.Or(err, errors.New("the session waits for nobody"))
	}
	return nil
}

// create stores a session that has made many things.
func create(j job) error {
	ctx := context.Background()
	unwritten := j.withAPI("/things", "")
	agent, err := j.creator(ctx, "/things", j.n)
	if err := cmp.Or(unwritten, err); err != nil {
		return err
	}
	rt := errand.New(agent, errand.Config{})
	_, err = rt.Session(sessionID).Ask(ctx, request(1))
	return cmp.Or(err, j.keep(ctx, rt), j.withCreator("/things", "yes: true\nstore: "+storeFile))
}

// undo deletes those things, each after a read.
func undo() feature {
	return feature{
		name: "Undo", unit: "rows", size: 200, sends: http.MethodDelete, prepare: create,
		library: func(ctx context.Context, j job) error {
			agent, err := j.approving(ctx, "/things")
			if err != nil {
				return err
			}
			return j.withRuntime(ctx, agent, func(rt *errand.Runtime) error {
				session := rt.Session(sessionID)
				callID, after, err := session.Undo(ctx, "", "")
				if err == nil {
					_, err = resultOf(ctx, session, callID, after)
				}
				return err
			})
		},
		command: func(job) command { return command{args: []string{"undo", sessionID}} },
		http: func(_ job, c client) error {
			return c.expect("/v1/sessions/"+sessionID+"/undo?wait=true", "{}", `"done"`)
		},
		console: &visit{page: "s/" + sessionID, press: []string{"Undo"}, want: "delete " + word(0) + "{n} done"},
	}
}

// audit exports the record of those writes.
func audit() feature {
	last := func(j job) string { return fmt.Sprintf(`{"body":{"id":%d}}`, j.n-1) }
	return feature{
		name: "Audit export", unit: "writes", size: 500, prepare: create,
		library: func(ctx context.Context, j job) error {
			return j.withRuntime(ctx, &errand.Agent{}, func(rt *errand.Runtime) error {
				var records strings.Builder
				err := errand.WriteAudit(&records, "json", rt.Audit(ctx, errand.AuditQuery{}))
				return cmp.Or(err, holds(records.String(), last(j)))
			})
		},
		command: func(j job) command { return command{args: []string{"audit"}, want: last(j)} },
		http:    func(j job, c client) error { return c.expect("/v1/audit", "", last(j)) },
	}
}

// inbox reads all that waits for a manager: one request from each of many people. The console shows the first page.
func inbox() feature {
	manager := errand.Caller{ID: "max", Roles: []string{"manager"}}
	return feature{
		name: "Approver's inbox", unit: "requests", size: 300,
		token: func() string { return identities.Token(manager.ID, oidctest.Claims{"roles": manager.Roles}) },
		prepare: func(j job) error {
			ctx := context.Background()
			unwritten := j.withAPI("/things", "")
			agent, err := j.creator(ctx, "/things", 1)
			if err := cmp.Or(unwritten, err); err != nil {
				return err
			}
			agent.Tools = tool.Policy{Rules: []tool.Rule{{Approvers: manager.Roles}}}.Apply(agent.Tools)
			// An export has no inboxes, so this cannot be done in memory.
			err = j.withRuntime(ctx, agent, func(rt *errand.Runtime) error {
				return each(j.n, func(i int) error { return waits(ctx, rt.Session(word(i)).As(errand.Caller{ID: word(i)})) })
			})
			return cmp.Or(err, j.configure("model: offline\nstore: %s\nauth: {issuer: %q, audience: %s}", storeFile, identities.URL, oidctest.Audience))
		},
		library: func(ctx context.Context, j job) error {
			return j.withRuntime(ctx, &errand.Agent{}, func(rt *errand.Runtime) error {
				count := 0
				for query := (errand.InboxQuery{}); ; {
					page, err := rt.Inbox(ctx, manager, query)
					count += len(page.Items)
					if query.Cursor = page.Next; page.Next == "" {
						return cmp.Or(err, counts(count, j.n))
					}
				}
			})
		},
		http:    func(j job, c client) error { return c.list("/v1/inbox", "waiting", j.n) },
		console: &visit{page: "inbox", want: "{n} sessions in all"},
	}
}
