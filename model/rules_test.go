package model_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// afterRestart returns the request that follows a reply whose opaque data has been stored.
func afterRestart(t *testing.T, o outcome) *model.Request {
	t.Helper()
	if o.err != nil {
		t.Fatal(o.err)
	}
	stored, err := json.Marshal(o.Opaque)
	o.Opaque = (event.Opaque{})
	if err != nil || json.Unmarshal(stored, &o.Opaque) != nil {
		t.Fatalf("%s cannot be stored: %v", stored, err)
	}
	return &model.Request{Messages: append(fixture.Ask("Hi").Messages, fixture.Step(o.Reply)...)}
}

func TestOpenAIsLimitOnToolsIsKnown(t *testing.T) {
	equal(t, "the limit", model.InfoOf(fixture.Chat.New(model.Config{})).MaxTools, 128)
}

func TestSchemasAreBentForEveryProvider(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		req := fixture.Ask("Hi")
		req.Tools = []model.Tool{{Name: "none"}, {Name: "odd", Parameters: jsontext.Value(`{"oneOf":[
			{"properties":{"tags":{"type":["array","null"]}}}, {"properties":{"slug":{"type":"string","pattern":"^(?!tmp)"}}}]}`)}}
		body := sent(t, p, req).Body
		holds(t, body, `{"type":"object","properties":{}}`, "tags", `"items":{}`, "slug")
		lacks(t, body, "oneOf", "tmp")
		if p.Name == "gemini" {
			lacks(t, body, `["array","null"]`)
		}
	})
}

func TestResponsesIsToldNotToBeStrict(t *testing.T) {
	run(t, "responses", func(t *testing.T) {
		body := sent(t, fixture.Responses, fixture.Searched()).Body
		equal(t, "tools that are not strict", strings.Count(body, `"strict":false`), 4)
	})
}

func TestResultsComeBeforeTheUsersNextWords(t *testing.T) {
	req := &model.Request{Messages: slices.Concat(fixture.Ask("Hi").Messages, fixture.Step(&model.Reply{Calls: fixture.Full.Calls}), fixture.Ask("Stop").Messages)}
	req.Messages[3].Failed = true
	run(t, "anthropic", func(t *testing.T) {
		holds(t, at(sent(t, fixture.Anthropic, req).Body, "messages.2"), "call_a", "call_b", `"is_error":true`, "Stop")
	})
	run(t, "gemini", func(t *testing.T) {
		body := sent(t, fixture.Gemini, req).Body
		holds(t, at(body, "contents.2"), `"output":"result of call_a"`, `"error":"result of call_b"`)
		equal(t, "the user's words", at(body, "contents.3.parts"), `[{"text":"Stop"}]`)
	})
}

func TestNothingEmptyIsSent(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		req := &model.Request{Messages: slices.Concat(
			fixture.Ask("Hi").Messages, fixture.Step(&model.Reply{Calls: fixture.Full.Calls}), fixture.Step(&model.Reply{}),
			fixture.Ask("Well?").Messages, fixture.Step(&model.Reply{Text: " \n"}), fixture.Ask("", fixture.PNG).Messages,
		)}
		body := sent(t, p, req).Body
		lacks(t, body, `"text":""`, `"content":""`, `[]`, `{"type":"text"}`, `" \n"`, "system")
		if p.Name == "anthropic" {
			equal(t, "messages", strings.Count(body, `"role"`), 3)
		}
	})
}

func TestThinkingGoesBackUnchangedAndInOrder(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		_, end := fixture.Anthropic.Events(fixture.Full)
		o, _ := ask(t, fixture.Anthropic, fixture.Stream(slices.Concat(
			fixture.Block(0, `{"type":"thinking","thinking":""}`, `{"signature":"si"}`, `{"signature":"g1"}`),
			fixture.Block(1, `{"type":"redacted_thinking","data":"secret"}`),
			fixture.Block(2, `{"type":"text","text":"A"}`),
			fixture.Block(3, `{"type":"tool_use","id":"a","name":"list","input":{}}`, `{"partial_json":""}`),
			fixture.Block(4, `{"type":"thinking","thinking":"h"}`, `{"thinking":"m"}`, `{"signature":"sig2"}`),
			fixture.Block(5, `{"type":"text","text":""}`, `{"text":"B"}`), end,
		)...))
		equal(t, "the content", at(sent(t, fixture.Anthropic, afterRestart(t, o)).Body, "messages.1.content"),
			`[{"type":"thinking","thinking":"","signature":"sig1"},{"type":"redacted_thinking","data":"secret"},{"type":"text","text":"A"},`+
				`{"type":"tool_use","id":"a","name":"list","input":{}},{"type":"thinking","thinking":"hm","signature":"sig2"},{"type":"text","text":"B"}]`)
	})
}

func TestReasoningGoesBack(t *testing.T) {
	next := func(t *testing.T, p fixture.Protocol, stream ...string) string {
		o, _ := ask(t, p, fixture.Stream(stream...))
		return sent(t, p, afterRestart(t, o)).Body
	}
	run(t, "responses", func(t *testing.T) {
		p := fixture.Responses
		body := next(t, p, p.Text(fixture.Full))
		holds(t, body, `"include":["reasoning.encrypted_content"]`, `"store":false`, `"phase":"final_answer"`)
		equal(t, "the reasoning", at(body, "input.1"),
			`{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"`+fixture.Full.Thought+`"}],"encrypted_content":"`+fixture.Signature+`"}`)
		lacks(t, next(t, p, strings.ReplaceAll(p.Text(fixture.Full), fixture.Signature, "")), "rs_1")
	})
	call := fixture.Delta(`{"tool_calls":[{"id":"a","function":{"name":"list","arguments":"{}"},"extra_content":{"google":{"thought_signature":"sig"}}}]}`) + fixture.Finish("stop")
	run(t, "deepseek", func(t *testing.T) {
		equal(t, "the reasoning", at(next(t, fixture.Chat, fixture.Chat.Text(fixture.Full)), "messages.1.reasoning_content"), fixture.Quote(fixture.Full.Thought))
	})
	run(t, "openrouter", func(t *testing.T) {
		body := next(t, fixture.Chat,
			fixture.Delta(`{"reasoning":"h","reasoning_details":[{"type":"reasoning.text","text":"h","index":0,"format":"f"}]}`),
			fixture.Delta(`{"reasoning":"m","reasoning_details":[{"type":"reasoning.text","text":"m","index":0,"signature":"s"}]}`), call)
		equal(t, "the details", at(body, "messages.1.reasoning_details"), `[{"type":"reasoning.text","index":0,"text":"hm","signature":"s","format":"f"}]`)
		equal(t, "the signature", at(body, "messages.1.tool_calls.0.extra_content.google.thought_signature"), `"sig"`)
	})
	for message, want := range map[string]string{
		"property 'reasoning_content' is unsupported":                       "",
		"The `reasoning_content` in the thinking mode must be passed back.": `" "`,
	} {
		run(t, message, func(t *testing.T) {
			req := afterRestart(t, outcome{Reply: &model.Reply{Calls: fixture.Full.Calls}})
			req.Messages[1].Opaque = event.Opaque{}
			if want == "" {
				req.Messages[1].Thought = "hm"
			}
			s := fixture.Serve(t, refusal(message), fixture.Chat.Say("Four."))
			collect(t, fixture.Chat.New(s.Config()), req).says(t, "Four.")
			equal(t, "the reasoning", at(s.Requests()[1].Body, "messages.1.reasoning_content"), want)
		})
	}
}

func TestSignaturesStayOnTheirParts(t *testing.T) {
	const a, b, c = `{"functionCall":{"id":"a","name":"f","args":{}},"thoughtSignature":"s1"}`, `{"functionCall":{"id":"b","name":"f","args":{}}}`,
		`{"functionCall":{"id":"c","name":"f","args":{}},"thoughtSignature":"s2"}`
	run(t, "gemini", func(t *testing.T) {
		p := fixture.Gemini
		o, _ := ask(t, p, fixture.Stream(fixture.Parts(a+","+b, ""), fixture.Parts(c, "STOP")))
		req := afterRestart(t, o)
		equal(t, "the calls", at(sent(t, p, req).Body, "contents.1.parts"), "["+a+","+b+","+c+"]")

		req.Messages[1].Opaque = event.Opaque{}
		body := sent(t, p, req).Body
		equal(t, "the placeholder", at(body, "contents.1.parts.0.thoughtSignature"), `"skip_thought_signature_validator"`)
		equal(t, "signatures", strings.Count(body, "thoughtSignature"), 1)

		o, _ = ask(t, p, p.Reply(fixture.Answer{Thought: "hm", Text: []string{"Fo", "ur."}}))
		equal(t, "the text", at(sent(t, p, afterRestart(t, o)).Body, "contents.1.parts"), `[{"text":"Four."},{"text":"","thoughtSignature":"`+fixture.Signature+`"}]`)
	})
}

func TestReasoningThatIsNoLongerAcceptedIsDropped(t *testing.T) {
	for message, p := range map[string]fixture.Protocol{
		"The encrypted content could not be verified.": fixture.Responses,
		"Invalid `signature` in `thinking` block":      fixture.Anthropic,
		"Corrupted thought signature.":                 fixture.Gemini,
	} {
		run(t, p.Name, func(t *testing.T) {
			o, s := ask(t, p, p.Reply(fixture.Full), refusal(message), p.Say("Four."))
			m, req := p.New(s.Config()), afterRestart(t, o)
			collect(t, m, req).says(t, "Four.")
			lacks(t, s.Requests()[2].Body, fixture.Signature)
			collect(t, m, req) // without a memo, this is another conversation
			holds(t, s.Requests()[3].Body, fixture.Signature)
		})
	}
}

func TestATurnWithoutThinkingTurnsItOffForThatConversationAlone(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		p := named(fixture.Anthropic, "claude-haiku-4-5")
		s := fixture.Serve(t, refusal("Expected `thinking` or `redacted_thinking`, but found `tool_use`."), p.Say("Four."))
		config := s.Config()
		config.Effort = "low"
		m := p.New(config)
		collect(t, m, fixture.Searched()).says(t, "Four.")
		collect(t, m, fixture.Ask("Hi"))
		lacks(t, s.Requests()[1].Body, "budget_tokens")
		holds(t, s.Requests()[2].Body, "budget_tokens")
	})
}

func TestRequestsOnlyAppend(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		var before []string
		for _, step := range []struct{ messages, tools int }{{1, 2}, {3, 3}, {5, 3}, {7, 4}} {
			req := fixture.Searched()
			req.Messages, req.Tools = req.Messages[:step.messages], req.Tools[:step.tools]
			body := strings.ReplaceAll(sent(t, p, req).Body, `,"cache_control":{"type":"ephemeral"}`, "")
			now := []string{at(body, "messages") + at(body, "input") + at(body, "contents"), at(body, "tools")}
			for i := range before {
				if !strings.HasPrefix(now[i], strings.TrimRight(before[i], "]}")) {
					t.Errorf("%s does not extend %s", now[i], before[i])
				}
			}
			before = now
		}
	})
}

func TestStaleThinkingIsRetriedOnceWithDropBlock(t *testing.T) {
	stale := refusal("messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation. " +
		"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".")
	run(t, "anthropic", func(t *testing.T) {
		p := fixture.Anthropic
		o, s := ask(t, p, p.Reply(fixture.Full), stale, p.Say("Four."), stale)
		m, req := p.New(s.Config()), afterRestart(t, o)
		req.Memo = &model.Memo{}
		collect(t, m, req).says(t, "Four.")
		retry := s.Requests()[2]
		equal(t, "the setting", at(retry.Body, "thinking.block_binding.prefix_mismatch_behavior"), `"drop_block"`)
		equal(t, "the header", retry.Header.Get("Anthropic-Beta"), "thinking-binding-controls-2026-08-01")

		collect(t, m, req).fails(t, model.KindInvalid, "different conversation")
		equal(t, "the conversation's next request", s.Requests()[3].Body, retry.Body)
		equal(t, "requests", len(s.Requests()), 4)
	})
}

func TestNoToolIsEverForced(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		req := fixture.Searched()
		req.Stage, req.Tools = event.StageSelect, req.Tools[:1]
		lacks(t, sent(t, p, req).Body, "tool_choice", "toolConfig")
	})
}

func TestACutPromptIsWarnedOfOnceInEachConversation(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		s := fixture.Serve(t, fixture.Stream(fixture.Delta(`{"content":"Four."}`), fixture.Data(`{"usage":{"prompt_tokens":2048}}`), fixture.Finish("stop")))
		m := fixture.Chat.New(s.Config())
		conversation := new(model.Memo)
		warnings := func(words int) string {
			req := fixture.Ask(strings.Repeat("word ", words))
			req.Memo = conversation
			return strings.Join(collect(t, m, req).says(t, "Four.").warnings, "\n")
		}
		equal(t, "for a prompt that fits", warnings(2000), "")
		holds(t, warnings(9000), "2048", "OLLAMA_CONTEXT_LENGTH")
		equal(t, "the second time", warnings(9000), "")
		conversation = new(model.Memo)
		holds(t, warnings(9000), "2048")
	})
}

func TestEachRequestMarksWhereTheLastOneCached(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		req := fixture.Ask("Hi")
		req.System, req.Memo = "Be brief.", &model.Memo{}
		s := fixture.Serve(t, fixture.Anthropic.Say("Four."))
		m := fixture.Anthropic.New(s.Config())
		var lastEnd string
		for step, calls := 0, 1; step < 10; step++ {
			collect(t, m, req)
			body, end := s.Requests()[step].Body, fmt.Sprintf("messages.%d.content.%d.cache_control", 2*step, calls-1)
			if n := strings.Count(body, "cache_control"); n > 4 || at(body, end) == "" || step > 0 && at(body, lastEnd) == "" {
				t.Fatalf("step %d has %d marks: %s", step, n, body)
			}
			lastEnd, calls = end, map[bool]int{true: 15, false: 1}[step == 4]
			req.Messages = append(req.Messages, fixture.Step(&model.Reply{Calls: slices.Repeat(fixture.Full.Calls[:1], calls)})...)
		}
	})
}

func TestCachedTokensCountAsInput(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		stream := strings.NewReplacer(`"input_tokens":100`, `"input_tokens":10`, `creation_input_tokens":0`, `creation_input_tokens":90`).
			Replace(fixture.Anthropic.Text(fixture.Full))
		o, _ := ask(t, fixture.Anthropic, fixture.Stream(stream))
		equal(t, "the usage", o.Usage, fixture.Usage.Add(event.Usage{CacheWrite: 90}))
	})
}

func TestLateToolsAreDeferred(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		r := sent(t, fixture.Anthropic, fixture.Searched())
		holds(t, at(r.Body, "tools"), "getBook", `"defer_loading":true`, "listBooks", `"defer_loading":true`)
		lacks(t, at(r.Body, "tools.1"), "defer_loading")
		equal(t, "the search's result", at(r.Body, "messages.2.content.0.content"), `[{"type":"tool_reference","tool_name":"getBook"}]`)
		equal(t, "what follows it", at(r.Body, "messages.2.content.1"), "")
		equal(t, "the addition", at(r.Body, "messages.7"), `{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_reference","name":"listBooks"}}]}`)
		equal(t, "the header", r.Header.Get("Anthropic-Beta"), "mid-conversation-tool-changes-2026-07-01")

		r = sent(t, named(fixture.Anthropic, "claude-sonnet-5"), fixture.Searched())
		equal(t, "deferred without additions", strings.Count(r.Body, "defer_loading"), 1)
		lacks(t, fmt.Sprint(r), "tool_addition", "Anthropic-Beta")
	})
	run(t, "responses", func(t *testing.T) {
		p := fixture.Responses
		body := sent(t, p, fixture.Searched()).Body
		lacks(t, at(body, "tools"), "getBook", "listBooks")
		holds(t, at(body, "tools.1"), `"type":"function","name":"tool_search"`)
		holds(t, at(body, "input"), "function_call_output", "additional_tools", "GET /getBook", `"namespace":"getBook"`, "List them all", "additional_tools", "GET /listBooks")

		const search = `{"type":"tool_search_call","id":"tsc_1","arguments":{"paths":["books"]},"execution":"server"}`
		o, _ := ask(t, p, fixture.Stream(fixture.Typed("response.completed",
			`"response":{"output":[`+search+`,{"type":"function_call","call_id":"a","namespace":"books","name":"getBook","arguments":"{}"}]}`)))
		holds(t, sent(t, p, afterRestart(t, o)).Body, search, `"namespace":"books"`)
	})
	for _, p := range []fixture.Protocol{fixture.Chat, fixture.Gemini, named(fixture.Responses, "gpt-4.1"), named(fixture.Anthropic, "qwen3")} {
		run(t, "not by "+p.Model, func(t *testing.T) {
			body := sent(t, p, fixture.Searched()).Body
			holds(t, at(body, "tools"), "tool_search", "getBook", "listBooks")
			lacks(t, body, "defer_loading", "additional_tools", "namespace", "tool_reference")
		})
	}
	t.Run("a tool that no message loads", func(t *testing.T) {
		each(t, func(t *testing.T, p fixture.Protocol) {
			req := fixture.Ask("Hi")
			req.Tools, req.Messages[0].Loads = fixture.Searched().Tools, []string{"gone"}
			body := sent(t, p, req).Body
			holds(t, at(body, "tools"), "getBook")
			lacks(t, body, "defer_loading", "gone")
		})
	})
}

func TestResponsesKeysItsCacheByConversation(t *testing.T) {
	run(t, "responses", func(t *testing.T) {
		key := func(req *model.Request) string {
			return at(sent(t, named(fixture.Responses, "gpt-5.6-sol"), req).Body, "prompt_cache_key")
		}
		early := fixture.Searched()
		early.Messages = early.Messages[:1]
		if first := key(early); first != key(fixture.Searched()) || first == key(fixture.Ask("Hi")) {
			t.Errorf("the key %s does not stand for one conversation", first)
		}
	})
}

func TestGeminiThinksAsLittleAsItCan(t *testing.T) {
	for name, want := range map[string]string{"gemini-3.8-flash": `"thinkingLevel":"LOW"`, "gemini-2.5-pro": `"thinkingBudget":2048`} {
		run(t, name, func(t *testing.T) {
			replies := []http.HandlerFunc{refusal("Thinking level MINIMAL is not supported for this model."), fixture.Gemini.Say("Four.")}
			if strings.Contains(name, "pro") {
				replies = replies[1:]
			}
			s := fixture.Serve(t, replies...)
			config := s.Config()
			config.Effort = "none"
			collect(t, fixture.Gemini.Adapter(name, config), fixture.Ask("Hi")).says(t, "Four.")
			holds(t, s.Requests()[len(s.Requests())-1].Body, want)
		})
	}
}

func TestGeminisFiltersAreNotRetried(t *testing.T) {
	for _, reason := range []string{"SAFETY", "ESCALATION", "PUP_LIMITED_DISABLED"} {
		run(t, reason, func(t *testing.T) {
			o, s := ask(t, fixture.Gemini, fixture.Stream(fixture.Parts("", reason)))
			o.fails(t, model.KindInvalid, reason)
			equal(t, "requests", len(s.Requests()), 1)
		})
	}
}

func TestUsageCoversSeveralAttemptsOnlyAfterARetry(t *testing.T) {
	run(t, "anthropic", func(t *testing.T) {
		p := fixture.Anthropic
		o, _ := ask(t, p, fixture.Stream(begun(p, "")[0], strings.Replace(p.Invalid, "No such thing", "No cache_control", 1)), p.Say("Four."))
		equal(t, "the input", o.says(t, "Four.").Usage.Input, 2*fixture.Usage.Input)
		equal(t, "retries", len(o.retries), 1)
	})
}
