package model_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// picky serves a model that refuses each request that holds a text.
func picky(t *testing.T, p fixture.Protocol, text, complaint string) (s *fixture.Server) {
	s = fixture.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if all := s.Requests(); strings.Contains(all[len(all)-1].Body, text) {
			refusal(complaint)(w, r)
		} else {
			p.Say("Four.")(w, r)
		}
	})
	return s
}

// oddTools returns a request whose second tool alone has the keyword maxLength.
func oddTools() *model.Request {
	req := withTools("Two and two?", "getBook", "addBook")
	req.Tools[0].Parameters = jsontext.Value(`{"type":"object","properties":{"title":{"type":"string","minLength":3}}}`)
	req.Tools[1].Parameters = jsontext.Value(`{"type":"object","properties":{"pages":{"type":"integer","maxLength":7}}}`)
	return req
}

func TestARefusedSchemaIsLoosenedAndThenWithdrawn(t *testing.T) {
	complaints := map[string]string{
		"chat":      "Invalid schema for function 'addBook': not allowed",
		"responses": "Invalid schema for function 'addBook': not allowed",
		"anthropic": "tools.1.custom.input_schema: JSON schema is invalid",
		"gemini":    "* GenerateContentRequest.tools[0].function_declarations[1].parameters: not allowed",
	}
	each(t, func(t *testing.T, p fixture.Protocol) {
		for refused, outcome := range map[string]string{"maxLength": "addBook has a looser", `"pages":`: "addBook has a looser", "addBook": "addBook was withdrawn"} {
			s := picky(t, p, refused, complaints[p.Name])
			m := p.New(s.Config())
			holds(t, strings.Join(collect(t, m, oddTools()).says(t, "Four.").warnings, ""), outcome)

			before := len(s.Requests())
			collect(t, m, oddTools()).says(t, "Four.")
			equal(t, "the requests of the next conversation", len(s.Requests())-before, 1)
			holds(t, s.Requests()[before].Body, "getBook", "minLength")
			if refused != "addBook" {
				holds(t, s.Requests()[before].Body, "addBook", "pages")
			}
		}
	})
}

func TestARefusalThatNamesNoToolLoosensAllForOneConversation(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := picky(t, p, "maxLength", "a ref loop of required fields was found")
		m, req := p.New(s.Config()), oddTools()
		holds(t, strings.Join(collect(t, m, req).says(t, "Four.").warnings, ""), "all tools")
		equal(t, "the later warnings", len(collect(t, m, req).says(t, "Four.").warnings), 0)
		equal(t, "the requests", len(s.Requests()), 3)

		other := oddTools()
		other.Tools = other.Tools[:1]
		collect(t, m, other).says(t, "Four.")
		holds(t, s.Requests()[3].Body, "minLength")
	})
}

func TestARefusalThatLooseningCannotMendIsReported(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := picky(t, p, "Two and two", "the request does not match the schema")
		collect(t, p.New(s.Config()), oddTools()).fails(t, model.KindInvalid, "does not match")
		equal(t, "the requests", len(s.Requests()), 3)
	})
}

func TestToolsGetThroughChatCompletionsWithReasoningOff(t *testing.T) {
	const complaint = "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. " +
		"To use function tools, use /v1/responses or set reasoning_effort to 'none'."
	run(t, "by default", func(t *testing.T) {
		o, s := ask(t, fixture.Chat, refusal(complaint), fixture.Chat.Say("Four."))
		holds(t, strings.Join(o.says(t, "Four.").warnings, ""), "reasoning off", "/responses")
		equal(t, "the effort", at(s.Requests()[1].Body, "reasoning_effort"), `"none"`)
	})
	run(t, "not against a chosen effort", func(t *testing.T) {
		config := fixture.Serve(t, refusal(complaint), fixture.Chat.Say("Four.")).Config()
		config.Effort = "high"
		collect(t, fixture.Chat.New(config), fixture.Ask("Two and two?")).fails(t, model.KindInvalid, "Responses API")
	})
}

func TestClaudeOnOpenRouterGetsCacheMarks(t *testing.T) {
	for name, marks := range map[string]int{"anthropic/claude-haiku-5.5": 2, "qwen/qwen3": 0} {
		run(t, name, func(t *testing.T) {
			s := fixture.Serve(t, fixture.Chat.Say("Four."))
			m := fixture.Chat.Adapter(name, model.Config{BaseURL: "https://openrouter.ai/api/v1", Client: s.Client})
			req := withTools("Find Dune", "getBook")
			req.System = "Be brief."
			collect(t, m, req)
			req.Messages = append(req.Messages, fixture.Step(&model.Reply{Calls: fixture.Full.Calls})...)
			collect(t, m, req)
			for i, last := range []string{"1", "4"} {
				body := s.Requests()[i].Body
				equal(t, "the marks", strings.Count(body, "cache_control"), marks)
				if marks > 0 {
					holds(t, at(body, "messages.0.content.0")+at(body, "messages."+last+".content.0"), "ephemeral", "ephemeral")
				}
			}
		})
	}
}
