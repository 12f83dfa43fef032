package model_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// withTools returns a request that offers the named tools.
func withTools(text string, names ...string) *model.Request {
	req := fixture.Ask(text)
	req.Memo = &model.Memo{}
	for _, name := range names {
		req.Tools = append(req.Tools, fixture.Tool(name))
	}
	return req
}

const printedCall = `<tool_call>{"name": "getBook", "arguments": {"year": 1984}}</tool_call>`

func TestACallPrintedAsTextIsAskedForAgainAndNeverRun(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := fixture.Serve(t, p.Say(printedCall), p.Reply(fixture.Answer{Calls: fixture.Full.Calls[:1]}), p.Say("Four."))
		m, req := p.New(s.Config()), withTools("Find Dune", "getBook")
		o := collect(t, m, req)
		o.calls(t, fixture.Full.Calls[0])
		equal(t, "the retries", len(o.retries), 1)
		equal(t, "the input tokens", o.Usage.Input, 2*fixture.Usage.Input)
		holds(t, s.Requests()[1].Body, "Find Dune", "1984", "written as text")
		if p.Name == "chat" {
			equal(t, "the constraint", at(s.Requests()[1].Body, "tool_choice"), `"required"`)
		}

		req.Messages = append(req.Messages, fixture.Step(o.Reply)...)
		collect(t, m, req).says(t, "Four.")
		lacks(t, s.Requests()[2].Body, "1984", "written as text", "tool_choice")
	})
}

func TestAModelThatOnlyPrintsCallsFails(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := fixture.Serve(t, p.Say(printedCall))
		collect(t, p.New(s.Config()), withTools("Find Dune", "getBook")).fails(t, model.KindInvalid, "as text", "--jinja")
		equal(t, "the requests", len(s.Requests()), 3)
	})
}

func TestAnExampleOfACallStaysAnAnswer(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		const example = "Like this:\n```json\n{\"name\": \"getBook\", \"arguments\": {}}\n```"
		s := fixture.Serve(t, fixture.Chat.Say(example))
		collect(t, fixture.Chat.New(s.Config()), withTools("What would a call look like?", "getBook")).says(t, example).calls(t)
		equal(t, "the requests", len(s.Requests()), 2)
		lacks(t, s.Requests()[1].Body, "tool_choice")
	})
}

func TestAServerThatCannotForceACallIsAskedWithoutThat(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		p := fixture.Chat
		s := fixture.Serve(t, p.Say(printedCall), refusal("tool_choice 'required' is not supported"), p.Reply(fixture.Answer{Calls: fixture.Full.Calls[:1]}))
		collect(t, p.New(s.Config()), withTools("Find Dune", "getBook")).calls(t, fixture.Full.Calls[0])
		lacks(t, s.Requests()[2].Body, "tool_choice")
	})
}

func TestACallThatTheServerRefusesGoesBackToTheModel(t *testing.T) {
	const report = `{"error":{"message":"tool call validation failed: parameters for tool getBook did not match schema: expected integer",` +
		`"type":"invalid_request_error","code":"tool_use_failed","failed_generation":"<function=getBook>{\"year\":\"soon\"}"}}`
	for name, refuse := range map[string]http.HandlerFunc{"status": fixture.Status(400, report), "stream": fixture.Stream("event: error\n" + fixture.Data(report))} {
		run(t, name, func(t *testing.T) {
			s := fixture.Serve(t, refuse, fixture.Chat.Reply(fixture.Answer{Calls: fixture.Full.Calls[:1]}), refuse)
			m := fixture.Chat.New(s.Config())
			collect(t, m, withTools("Find Dune", "getBook")).calls(t, fixture.Full.Calls[0])
			holds(t, s.Requests()[1].Body, "soon", "did not run", "expected integer")

			collect(t, m, withTools("Find Dune", "getBook")).fails(t, model.KindInvalid, "validation failed")
			equal(t, "the requests", len(s.Requests()), 5)
		})
	}
}

func TestTheWindowIsLearntFromAServerThatCanTell(t *testing.T) {
	for server, c := range map[string]struct {
		url, reply string
		window     int
	}{
		"llama.cpp": {"gateway.test/props", `{"default_generation_settings":{"n_ctx":4096}}`, 4096},
		"uvicorn":   {"gateway.test/v1/models", `{"data":[{"id":"other","max_model_len":1},{"id":"qwen3","max_model_len":8192}]}`, 8192},
		"nginx":     {},
	} {
		run(t, server, func(t *testing.T) {
			var asked []string
			s := fixture.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Server", server)
				if r.Method == http.MethodGet {
					asked = append(asked, r.Host+r.URL.Path)
					fixture.Status(200, c.reply)(w, r)
				} else {
					fixture.Chat.Say("Four.")(w, r)
				}
			})
			m := fixture.Chat.New(s.Config())
			for range 2 {
				collect(t, m, fixture.Ask("Two and two?")).says(t, "Four.")
			}
			equal(t, "what was asked", strings.Join(asked, " "), c.url)
			equal(t, "the window", model.InfoOf(m).ContextWindow, c.window)
		})
	}
}

func TestAPausedReplyOfGeminiGoesOn(t *testing.T) {
	run(t, "gemini", func(t *testing.T) {
		paused := fixture.Stream(fixture.Data(`{"candidates":[{"content":{"parts":[{"text":"Fo"}]},"finishReason":"CONTINUATION",` +
			`"continuationToken":"bW9yZQ=="}],"usageMetadata":{"promptTokenCount":1000,"candidatesTokenCount":7}}`))
		o, s := ask(t, fixture.Gemini, paused, fixture.Gemini.Say("ur."))
		o.says(t, "Four.")
		equal(t, "the finish", o.Finish, model.FinishStop)
		equal(t, "the usage", o.Usage, fixture.Usage.Add(event.Usage{Input: 1000, Output: 7}))
		equal(t, "the second request", s.Requests()[1].Body, `{"continuationToken":"bW9yZQ==",`+s.Requests()[0].Body[1:])

		o, _ = ask(t, fixture.Gemini, paused)
		equal(t, "the finish of a reply without end", o.Finish, model.FinishLength)
	})
}
