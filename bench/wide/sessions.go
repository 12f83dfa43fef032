package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/store"
)

// lastMessage is the last that the person wrote in a stored session.
const lastMessage = "That is all for today"

func (j job) talkingModel() string { return j.mock + "/say/chat/20/v1/chat/completions" }

// withSession opens the job's stored session.
func (j job) withSession(ctx context.Context, m model.Model, use func(*errand.Session, store.Store) error) error {
	return j.withRuntime(ctx, &errand.Agent{Model: m}, func(rt *errand.Runtime) error { return use(rt.Session(sessionID), rt.Store()) })
}

// converse stores a conversation of j.n events.
func converse(j job) error {
	ctx := context.Background()
	talker := model.Func(func(_ context.Context, r *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			yield(model.Chunk{Reply: &model.Reply{Text: prose(len(r.Messages), 30), Finish: model.FinishStop}}, nil)
		}
	})
	// In memory first, to spare a sync for every turn.
	rt := errand.New(&errand.Agent{Model: talker}, errand.Config{})
	session := rt.Session(sessionID)
	for info := (store.Info{}); info.Seq < int64(j.n); {
		_, unasked := session.Ask(ctx, prose(int(info.Seq), 10))
		var err error
		info, err = session.Info(ctx)
		if unasked != nil || err != nil {
			return cmp.Or(unasked, err)
		}
	}
	_, err := session.Ask(ctx, lastMessage)
	return cmp.Or(err, j.keep(ctx, rt))
}

func stored(f feature, use func(context.Context, *errand.Session, store.Store) error) feature {
	f.unit, f.size, f.prepare = "events", 1000, converse
	f.library = func(ctx context.Context, j job) error {
		m := openai.Chat("m", model.Config{BaseURL: j.talkingModel()})
		return j.withSession(ctx, m, func(s *errand.Session, db store.Store) error { return use(ctx, s, db) })
	}
	return f
}

func sessionLog() feature {
	return stored(feature{
		name:    "Session, log or SSE",
		command: func(job) command { return command{args: []string{"log", sessionID}, want: lastMessage} },
		http:    func(_ job, c client) error { return c.expect("/v1/sessions/"+sessionID+"/events", "", lastMessage) },
		console: &visit{page: "s/" + sessionID, want: lastMessage},
	}, func(ctx context.Context, s *errand.Session, _ store.Store) error {
		for _, err := range s.Log(ctx, 0) {
			if err != nil {
				return fmt.Errorf("read the log: %w", err)
			}
		}
		return nil
	})
}

func sessionResume() feature {
	return stored(feature{
		name: "Session, one more turn",
		command: func(job) command {
			return command{args: []string{"run", "--session", sessionID, "Go on"}, want: lastWord}
		},
		http:    func(_ job, c client) error { return c.ask("Go on", lastWord) },
		console: chatting("s/"+sessionID, "Go on"),
	}, func(ctx context.Context, s *errand.Session, _ store.Store) error {
		answer, err := s.Ask(ctx, "Go on")
		return cmp.Or(err, holds(answer, lastWord))
	})
}

func sessionExport() feature {
	return stored(feature{
		name:    "Session, export",
		command: func(job) command { return command{args: []string{"sessions", "export"}, want: lastMessage} },
	}, func(ctx context.Context, _ *errand.Session, db store.Store) error {
		return store.Export(ctx, db, io.Discard)
	})
}

func fork() feature {
	return stored(feature{
		name: "Session, fork",
		command: func(j job) command {
			return command{args: []string{"fork", sessionID, "--at", j.lastRequest()}, want: "s_"}
		},
		http: func(j job, c client) error {
			return c.expect("/v1/sessions/"+sessionID+"/fork", `{"at":`+j.lastRequest()+"}", `"id":"fork_`)
		},
		console: &visit{page: "s/" + sessionID, press: []string{"Try again from here", "Try again in a new session"}, want: lastWord},
	}, func(ctx context.Context, s *errand.Session, _ store.Store) error {
		info, err := s.Info(ctx)
		if err == nil {
			_, err = s.Fork(ctx, "fork", info.Seq)
		}
		return err
	})
}

func requestBody() feature {
	return feature{
		name: "Session, last request's body", unit: "events", size: 1000, prepare: converse,
		library: func(ctx context.Context, j job) error {
			return j.withSession(ctx, nil, func(s *errand.Session, _ store.Store) error {
				sent, err := s.Request(ctx, j.lastRequestIn(ctx, s))
				return cmp.Or(err, holds(string(sent.Body), lastMessage))
			})
		},
		command: func(j job) command {
			return command{args: []string{"log", sessionID, "--request", j.lastRequest()}, want: lastMessage}
		},
		http: func(j job, c client) error {
			return c.expect("/v1/sessions/"+sessionID+"/requests/"+j.lastRequest(), "", lastMessage)
		},
	}
}

// lastRequest returns the seq of the stored session's last request to its model.
// After an error it is empty, which fails the job.
func (j job) lastRequest() (seq string) {
	ctx := context.Background()
	_ = j.withSession(ctx, nil, func(s *errand.Session, _ store.Store) error {
		seq = fmt.Sprint(j.lastRequestIn(ctx, s))
		return nil
	})
	return seq
}

func (j job) lastRequestIn(ctx context.Context, s *errand.Session) (seq int64) {
	for e := range s.Log(ctx, int64(j.n)) {
		if requested, ok := e.(event.ModelRequested); ok {
			seq = requested.Seq
		}
	}
	return seq
}

// sessionImport reads a session with one large file, which is one line of its export.
func sessionImport() feature {
	return feature{
		name: "Session, import", unit: "kB file", size: 1000,
		prepare: func(j job) error {
			ctx := context.Background()
			rt := errand.New(&errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: j.talkingModel()})}, errand.Config{})
			for _, err := range rt.Session(sessionID).Run(ctx, errand.File("rows.json", rows(j.n))) {
				if err != nil {
					return err
				}
			}
			var exported bytes.Buffer
			return cmp.Or(store.Export(ctx, rt.Store(), &exported), rt.Close(ctx), j.write("export.jsonl", exported.Bytes()), j.configure("model: offline"))
		},
		command: func(job) command { return command{args: []string{"sessions", "import", "export.jsonl"}} },
	}
}
