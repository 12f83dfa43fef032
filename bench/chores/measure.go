package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

// mostBytes ends a run whose requests add up to more. It is about errand's default
// limit of two million tokens.
const mostBytes = 8 << 20

var o200k = codec.NewO200kBase()

// outcome is what one agent made of one chore.
type outcome struct {
	scenario.Cost
	approvals string
	took      time.Duration
	err       error
}

func (o outcome) String() string {
	if o.err != nil {
		return "fails"
	}
	return figures.Sprintf("%s, %d, %d (%d) + %d", o.approvals, o.Trips, o.Input, o.Uncached, o.Output)
}

func (a agent) measure(ctx context.Context, c chore, s *server) (out outcome) {
	var unfinished atomic.Bool
	script := relay(ctx)
	if *modelURL == "" {
		var stop, cancel func()
		unfinished.Store(true)
		script, stop = scenario.Act(func(actor *scenario.Actor) {
			answer := a.script(actor, c, s)
			unfinished.Store(false)
			actor.Send(scenario.Reply{Text: answer})
		})
		defer stop()
		ctx, cancel = context.WithTimeoutCause(ctx, *patience, fmt.Errorf("it was stopped after %v", *patience))
		defer cancel()
	}
	run := scenario.Start(&scenario.Scenario{}, limited(script))
	defer run.Close()

	began := time.Now()
	approvals, err := a.play(ctx, job{s, c.request, run.ModelURL, unfinished.Load})
	out.took, out.approvals = time.Since(began), fmt.Sprint(approvals)
	if a.neverAsks {
		out.approvals = "–"
	}
	// The model knows best why a run failed. A scenario without steps never counts as finished.
	if modelErr := run.Err(); !errors.Is(modelErr, scenario.ErrUnfinished) {
		err = cmp.Or(modelErr, err)
	}
	out.err = cmp.Or(context.Cause(ctx), err)
	if out.err == nil {
		out.err = c.judge(s, run.Replies())
	}
	if out.err == nil {
		out.Cost = run.Cost(func(text string) []uint {
			ids, _, err := o200k.Encode(text)
			out.err = cmp.Or(out.err, err)
			return ids
		})
	}
	out.err = errors.Join(out.err, keep(run, c.on+" "+c.name+" "+a.name))
	return out
}

// judge looks at the model's last words and at the server.
func (c chore) judge(s *server, replies []scenario.Reply) error {
	if len(replies) == 0 || replies[len(replies)-1].Tool != "" {
		return errors.New("the run ended without an answer")
	}
	said := replies[len(replies)-1].Text
	if *ask != "" {
		fmt.Println(said)
	}
	plain := strings.ReplaceAll(said, ",", "") // as in 1,234
	for _, fact := range c.answer {
		if !scenario.Shows(said, fact) && !scenario.Shows(plain, fact) {
			return fmt.Errorf("the answer lacks %q: %s", fact, said)
		}
	}
	for _, fact := range c.wrong {
		if scenario.Shows(said, fact) {
			return fmt.Errorf("the answer has %q: %s", fact, said)
		}
	}
	if c.check == nil {
		return nil
	}
	if err := c.check(s); err != nil {
		return fmt.Errorf("%w; the model said: %s", err, said)
	}
	return nil
}

func limited(script scenario.Script) scenario.Script {
	sent := 0
	return func(req *scenario.Request, pending []scenario.Step) (scenario.Reply, error) {
		sent += len(req.Prompt)
		if sent > mostBytes {
			return scenario.Reply{}, fmt.Errorf("its requests passed %d MB", mostBytes>>20)
		}
		return script(req, pending)
	}
}

// relay passes each request on to the model that -model names, so that it is counted
// like the scripted one's.
func relay(ctx context.Context) scenario.Script {
	return func(req *scenario.Request, _ []scenario.Step) (reply scenario.Reply, err error) {
		body, _ := jsonptr.Set(jsonptr.Delete(jsonptr.Delete(req.Body, "/stream"), "/stream_options"), "/model", jsonptr.Quote(*modelName))
		out, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(*modelURL, "/")+"/chat/completions", bytes.NewReader(body))
		if err != nil {
			return reply, err
		}
		out.Header.Set("Content-Type", "application/json")
		if key := os.Getenv("OPENAI_API_KEY"); key != "" {
			out.Header.Set("Authorization", "Bearer "+key)
		}
		resp, err := http.DefaultClient.Do(out)
		if err != nil {
			return reply, err
		}
		defer resp.Body.Close()
		data, err := io.ReadAll(resp.Body)
		message, found := jsonptr.Get(data, "/choices/0/message")
		if err != nil || !found {
			return reply, errors.Join(err, fmt.Errorf("the model answered %s: %.300s", resp.Status, data))
		}
		var calls []scenario.Call
		listed, _ := jsonptr.Get(message, "/tool_calls")
		for _, c := range jsonptr.Children(listed) {
			calls = append(calls, scenario.Call{Tool: field(c, "/function/name"), Arguments: jsontext.Value(field(c, "/function/arguments"))})
		}
		if calls != nil {
			reply = scenario.Calling(calls...)
		}
		if content, _ := jsonptr.Get(message, "/content"); content.Kind() == '"' {
			reply.Text = jsonptr.Text(content)
		}
		return reply, nil
	}
}

// keep writes a run's requests and replies to the folder that -dump names, one a line.
func keep(run *scenario.Run, name string) error {
	if *dump == "" {
		return nil
	}
	var lines []byte
	replies := run.Replies()
	for i, req := range run.Requests() {
		lines = fmt.Appendf(lines, "%s\n", req.Body)
		if i < len(replies) {
			lines = fmt.Appendf(lines, "%s\n", encode(replies[i]))
		}
	}
	path := filepath.Join(*dump, strings.ReplaceAll(name, " ", "-")+".jsonl")
	return cmp.Or(os.MkdirAll(*dump, 0o755), os.WriteFile(path, lines, 0o644))
}
