package model_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/ollama"
)

// shown is what Ollama says of a model of 70 billion parameters, with more members.
func shown(members string) http.HandlerFunc {
	return fixture.Status(200, `{"model_info":{"general.architecture":"llama","general.parameter_count":7e10,"llama.context_length":65536}`+members+`}`)
}

// lines streams messages as Ollama does, and then the end of the reply.
func lines(messages ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		for _, m := range messages {
			fmt.Fprintf(w, `{"model":"m","message":{"role":"assistant",%s},"done":false}`+"\n", m)
		}
		_, _ = io.WriteString(w, `{"message":{"role":"assistant","content":""},"done":true,"done_reason":"stop","prompt_eval_count":1000,"eval_count":20}`+"\n")
	}
}

func content(text string) string { return `"content":` + fixture.Quote(text) }

func toolCall(c model.Call) string {
	return fmt.Sprintf(`"content":"","tool_calls":[{"id":%q,"function":{"index":0,"name":%q,"arguments":%s}}]`, c.ID, c.Name, c.Arguments)
}

func TestOllamaHoldsAConversation(t *testing.T) {
	run(t, "ollama", func(t *testing.T) {
		calls := fixture.Full.Calls
		s := fixture.Serve(t, shown(`,"capabilities":["vision"]`),
			lines(`"thinking":"Two books."`, content("Looking "), content("now."), toolCall(calls[0]), toolCall(calls[1])), lines(content("Four.")))
		m, req := ollama.New("m", s.Config()), withTools("Find these", "getBook")
		req.Messages[0].Files = []event.Attachment{fixture.PNG}
		req.Tools[0].Parameters = jsontext.Value(`{"properties":{"year":{"$ref":"#/$defs/Y"}},"$defs":{"Y":{"oneOf":[{"type":"integer"}]}}}`)
		o := collect(t, m, req)
		o.says(t, "Looking now.").calls(t, calls...)
		equal(t, "the usage", o.Usage, event.Usage{Input: 1000, Output: 20})

		req.Messages = append(req.Messages, fixture.Step(o.Reply)...)
		collect(t, m, req).says(t, "Four.")
		sent := s.Requests()[2]
		equal(t, "the URL", sent.URL, "gateway.test/api/chat")
		for path, want := range map[string]string{
			"truncate": "false", "shift": "false",
			"tools.0.function.parameters.properties.year": `{"anyOf":[{"type":"integer"}]}`,
			"messages.0.images":                           `["iVBORw0KGgoA"]`,
			"messages.1.thinking":                         `"Two books."`,
			"messages.1.tool_calls.0.function.arguments":  calls[0].Arguments,
			"messages.2.tool_name":                        `"getBook"`,
		} {
			equal(t, path, at(sent.Body, path), want)
		}
	})
}

func TestOllamaIsToldTheContextAndTheSampling(t *testing.T) {
	const thinks = `,"capabilities":["thinking"]`
	for name, c := range map[string]struct {
		shown          string
		config         model.Config
		options, think string
	}{
		"by default":       {options: `{"num_ctx":16384,"num_predict":4096,"repeat_penalty":1,"temperature":0}`},
		"the model's own":  {shown: `,"parameters":"num_ctx   32768\nnum_predict 99\nrepeat_penalty 1.05"`, options: `{"num_ctx":32768,"temperature":0}`},
		"one that reasons": {shown: thinks, config: model.Config{Effort: "high"}, options: `{"num_ctx":16384,"repeat_penalty":1}`, think: `"high"`},
		"in the cloud":     {shown: thinks + `,"remote_host":"https://ollama.com"`, options: `{"num_ctx":65536,"repeat_penalty":1}`},
		"as configured": {
			shown: thinks, config: model.Config{ContextWindow: 1 << 20, MaxTokens: 5, Temperature: new(0.5), Effort: "none"},
			options: `{"num_ctx":65536,"num_predict":5,"repeat_penalty":1,"temperature":0.5}`, think: "false",
		},
	} {
		run(t, name, func(t *testing.T) {
			s := fixture.Serve(t, shown(c.shown), lines(content("Four.")))
			c.config.Client = s.Client
			m := ollama.New("m", c.config)
			collect(t, m, fixture.Ask("Two and two?")).says(t, "Four.")
			body := s.Requests()[1].Body
			equal(t, "the options", at(body, "options"), c.options)
			equal(t, "the reasoning", at(body, "think"), c.think)
			equal(t, "the window", fmt.Sprint(m.Info().ContextWindow), at(body, "options.num_ctx"))
		})
	}
}

func TestOllamaIsFoundWhereItsVariableSays(t *testing.T) {
	for host, want := range map[string]string{
		"": "127.0.0.1:11434", "0.0.0.0": "127.0.0.1:11434", ":8089": "127.0.0.1:8089",
		"box.test": "box.test:11434", "https://box.test/ollama/": "box.test/ollama",
	} {
		t.Setenv("OLLAMA_HOST", host)
		run(t, host, func(t *testing.T) {
			s := fixture.Serve(t, fixture.Status(404, `{"error":"model 'm' not found"}`))
			collect(t, ollama.New("m", model.Config{Client: s.Client}), fixture.Ask("Hello")).fails(t, model.KindNotFound, "ollama pull m")
			equal(t, "the URL", s.Requests()[0].URL, want+"/api/show")
		})
	}
}

func TestOllamasFailuresHaveTheirKinds(t *testing.T) {
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		_, _ = io.WriteString(w, `{"message":{"content":"Fo"},"done":false}`+"\n")
	}
	for kind, reply := range map[model.Kind]http.HandlerFunc{
		model.KindOverflow:    fixture.Status(400, `{"error":"the input length exceeds the context length"}`),
		model.KindInvalid:     fixture.Status(400, `{"error":"library/m does not support tools"}`),
		model.KindUnavailable: cut,
	} {
		run(t, string(kind), func(t *testing.T) {
			collect(t, ollama.New("m", fixture.Serve(t, shown(""), reply).Config()), withTools("Hello", "getBook")).fails(t, kind)
		})
	}
}

func TestOllamaIsAskedAgainWithAGrammarAfterABotchedCall(t *testing.T) {
	for name, botched := range map[string]http.HandlerFunc{"dropped": lines(), "printed": lines(content(`{"name": "getBook", "arguments": {}}`))} {
		run(t, name, func(t *testing.T) {
			s := fixture.Serve(t, shown(""), botched, lines(content(`{"name": "getBook", `), content(`"arguments": {"year":1965}}`)),
				botched, lines(content(`{"answer": "Four."}`)))
			m := ollama.New("m", s.Config())
			collect(t, m, withTools("Find Dune", "getBook")).says(t, "").calls(t, model.Call{Name: "getBook", Arguments: `{"year":1965}`})
			holds(t, at(s.Requests()[2].Body, "format"), `"name":{"const":"getBook"}`, `"arguments"`, "year")

			collect(t, m, withTools("Two and two?", "getBook")).says(t, "Four.").calls(t)
			equal(t, "formats in a first attempt", strings.Count(s.Requests()[3].Body, `"format"`), 0)
		})
	}
}

func TestOllamaEmbedsOnTheSameServer(t *testing.T) {
	t.Setenv("OLLAMA_HOST", "box.test")
	run(t, "ollama", func(t *testing.T) {
		s := fixture.Serve(t, fixture.Status(200, `{"data":[{"index":0,"embedding":[1,0]}]}`))
		if _, err := ollama.NewEmbedder("m", model.Config{Client: s.Client}).Embed(t.Context(), []string{"Dune"}); err != nil {
			t.Fatal(err)
		}
		equal(t, "the URL", s.Requests()[0].URL, "box.test:11434/v1/embeddings")
	})
}
