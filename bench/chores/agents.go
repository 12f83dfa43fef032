package main

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"github.com/errand/errand"
	"github.com/errand/errand/bench/internal/peer"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// agent is one that is measured, with its default settings.
type agent struct {
	name, title string
	// script is the model, and returns its answer.
	script func(*scenario.Actor, chore, *server) string
	// play is the person, who approves everything.
	play func(context.Context, job) (approvals int, err error)
	// neverAsks says that the agent sends writes without approval.
	neverAsks bool
}

// job is one request to one agent.
type job struct {
	server            *server
	request, modelURL string
	// unfinished reports whether the scripted model has more to do.
	unfinished func() bool
}

var agents = []agent{
	{name: "programs", title: "errand", script: programErrand, play: playErrand(program.Tool())},
	{name: "calls", title: "errand, no programs", script: callErrand, play: playErrand()},
	{name: "agentica", title: "Agentica", script: callAgentica, play: playPeer("tokens/agentica"), neverAsks: true},
	{name: "codemode", title: "Code Mode", script: programCodemode, play: playPeer("chores/codemode")},
}

func playErrand(builtins ...*tool.Tool) func(context.Context, job) (int, error) {
	return func(ctx context.Context, j job) (int, error) {
		api, err := openapi.Load(ctx, j.server.document, openapi.Config{Auth: map[string]string{j.server.scheme: j.server.secret}})
		if err != nil {
			return 0, err
		}
		m := openai.New("scripted", model.Config{BaseURL: j.modelURL})
		rt := errand.New(&errand.Agent{Model: m, Tools: api, Builtins: builtins, Selection: errand.Selection{Budget: *budget}}, errand.Config{})
		defer rt.Close(ctx)
		s := rt.Session("chore")
		for _, err := range s.Run(ctx, errand.Text(j.request)) {
			if err != nil {
				return 0, err
			}
		}
		return approveAll(ctx, s)
	}
}

// approveAll approves change sets until none waits.
func approveAll(ctx context.Context, s *errand.Session) (approvals int, err error) {
	for ; ; approvals++ {
		sets, err := s.PendingChanges(ctx)
		if err != nil || len(sets) == 0 {
			return approvals, err
		}
		after, err := s.Answer(ctx, errand.Answer{RequestID: sets[0].SetID, Decision: event.Approve})
		if err == nil {
			err = follow(ctx, s, after)
		}
		if err != nil {
			return approvals, err
		}
	}
}

func follow(ctx context.Context, s *errand.Session, after int64) error {
	for _, err := range s.Follow(ctx, after) {
		if err != nil {
			return err
		}
	}
	return nil
}

// playPeer says "continue" for as long as the agent ends its turn with work to do.
func playPeer(folder string) func(context.Context, job) (int, error) {
	return func(ctx context.Context, j job) (approvals int, err error) {
		dir, err := os.MkdirTemp("", "chores")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(dir)
		document, _ := j.server.send(http.MethodGet, j.server.document, "")
		path := filepath.Join(dir, "document.json")
		if err := os.WriteFile(path, document, 0o600); err != nil {
			return 0, err
		}
		driver, err := peer.Start(ctx, filepath.Join(testenv.Root(), "bench", folder), path)
		if err != nil {
			return 0, err
		}
		defer driver.Close()
		turn := peer.Turn{Model: j.modelURL, API: j.server.api, Headers: map[string]string{"Authorization": j.server.authorization()}, Text: j.request}
		for ; ; turn.Text = "continue" {
			asked, err := driver.Play(turn)
			approvals += asked
			if err != nil || !j.unfinished() {
				return approvals, err
			}
		}
	}
}
