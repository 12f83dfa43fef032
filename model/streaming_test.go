package model_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// chatCalls streams each list of fragments as a chunk.
func chatCalls(t *testing.T, finish string, lists ...string) outcome {
	t.Helper()
	var events []string
	for _, list := range lists {
		events = append(events, fixture.Delta(`{"tool_calls":[`+list+`]}`))
	}
	o, _ := ask(t, fixture.Chat, fixture.Stream(append(events, fixture.Finish(finish))...))
	return o
}

// fragment leaves out what is empty.
func fragment(index, id, name, arguments string) string {
	text := `{"function":{"arguments":` + fixture.Quote(arguments)
	if name != "" {
		text += `,"name":"` + name + `"`
	}
	text += "}"
	if id != "" {
		text += `,"id":"` + id + `"`
	}
	if index != "" {
		text += `,"index":` + index
	}
	return text + "}"
}

func TestFragmentsFindTheirCall(t *testing.T) {
	f := fragment
	const x, y, one, two = `{"x":`, `{"y":`, `1}`, `2}`
	for name, lists := range map[string][]string{
		"no index":           {f("", "1", "a", x), f("", "", "", one), f("", "2", "b", y), f("", "", "", two)},
		"index always 0":     {f("0", "1", "a", x), f("0", "", "", one), f("0", "2", "b", y), f("", "", "", two)},
		"interleaved":        {f("0", "1", "a", x), f("1", "2", "b", y), f("0", "", "", one), f("1", "", "", two)},
		"interleaved by id":  {f("", "1", "a", x), f("", "2", "b", y), f("", "1", "", one), f("", "2", "", two)},
		"index from 7":       {f("7", "1", "a", x+one) + "," + f(`"900000000"`, "2", "b", y+two)},
		"all repeated":       {f("0", "1", "a", x), f("0", "1", "a", one), f("1", "2", "b", y), f("1", "2", "b", two), f("1", "2", "b", "")},
		"a new id each time": {f("0", "1", "a", x), f("0", "9", "", one), f("1", "2", "b", y), f("1", "8", "", two)},
		"index of fragments": {f("0", "1", "a", x), f("1", "", "", one), f("2", "2", "b", y), f("3", "", "", two)},
		"name comes late":    {f("0", "1", "", ""), f("0", "", "a", x+one), f("1", "", "b", y), f("1", "2", "", two)},
		"placeholder first":  {f("0", "1", "a", "{}"), f("0", "", "", x), f("0", "", "", one), f("1", "2", "b", y+two)},
		"summary last":       {f("0", "1", "a", x), f("0", "", "", one), f("0", "1", "a", x+one), f("1", "2", "b", y+two), f("1", "", "", "{}")},
		"objects":            {`{"id":"1","function":{"name":"a","arguments":{"x":1}}},null,{"id":"2","function":{"name":"b","arguments":{"y":2}}}`},
	} {
		run(t, name, func(t *testing.T) {
			chatCalls(t, "tool_calls", lists...).calls(t, model.Call{ID: "1", Name: "a", Arguments: x + one}, model.Call{ID: "2", Name: "b", Arguments: y + two})
		})
	}
	run(t, "name ends with the arguments", func(t *testing.T) {
		piece := func(fragment string) string { return fixture.Delta(`{"tool_calls":[` + fragment + `]}`) }
		s := fixture.Serve(t, fixture.Stream(piece(f("0", "1", "get", "")), piece(f("0", "", "Book", x+one)), fixture.Finish("stop")))
		req := fixture.Ask("Which book?")
		req.Tools = []model.Tool{{Name: "getBook", Parameters: []byte(`{"type":"object"}`)}}
		collect(t, fixture.Chat.New(s.Config()), req).calls(t, model.Call{ID: "1", Name: "getBook", Arguments: x + one})
	})
	run(t, "nested object", func(t *testing.T) {
		chatCalls(t, "stop", f("0", "1", "get", ""), f("0", "", "Book", ""), f("0", "1", "getBook", x), f("0", "1", "getBook", "{}"), f("0", "1", "getBook", "}")).
			calls(t, model.Call{ID: "1", Name: "getBook", Arguments: `{"x":{}}`})
	})
}

func TestEqualCallsStayApart(t *testing.T) {
	for _, id := range []string{"", "x"} {
		for _, arguments := range []string{`{"id":7}`, `{}`} {
			call := model.Call{ID: id, Name: "getBook", Arguments: arguments}
			each(t, func(t *testing.T, p fixture.Protocol) {
				o, _ := ask(t, p, p.Reply(fixture.Answer{Calls: []model.Call{call, call}}))
				o.calls(t, call, call)
			})
			for _, index := range []string{"", "0"} {
				run(t, "index "+index, func(t *testing.T) {
					whole, head, rest := fragment(index, id, "getBook", arguments), fragment(index, id, "getBook", ""), fragment(index, "", "", arguments)
					chatCalls(t, "tool_calls", whole, whole).calls(t, call, call)
					chatCalls(t, "tool_calls", whole+","+whole).calls(t, call, call)
					chatCalls(t, "tool_calls", head, rest, head, rest).calls(t, call, call)
				})
			}
		}
	}
}

func TestChunksWithoutChoices(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		o, _ := ask(t, fixture.Chat, fixture.Stream(
			fixture.Data(`{"choices":[],"prompt_filter_results":[{"prompt_index":0}],"usage":null,"error":null}`),
			fixture.Data(`{"choices":[{"delta":null,"finish_reason":""}]}`), fixture.Delta(`{"content":"Four.","tool_calls":null}`), fixture.Finish("stop"),
			fixture.Data(`{"choices":null,"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":null}}`),
		))
		equal(t, "tokens", o.says(t, "Four.").Usage.Total(), 11)
	})
}

func TestFramingDoesNotChangeTheMessage(t *testing.T) {
	for name, change := range map[string]func(string) []string{
		"comments and CRLF": func(s string) []string {
			s = strings.ReplaceAll("\uFEFF: waiting\n\nretry: 500\n\ndata:\n\ndata: ping\n\n"+s, "data: ", "id: 1\ndata:")
			return []string{strings.ReplaceAll(s, "\n", "\r\n")}
		},
		"CR":             func(s string) []string { return []string{strings.ReplaceAll(s, "\n", "\r")} },
		"no blank lines": func(s string) []string { return []string{strings.TrimSpace(strings.ReplaceAll(s, "\n\n", "\n"))} },
		"data in lines":  func(s string) []string { return []string{strings.ReplaceAll(s, "data: {", "data: {\ndata: ")} },
		"small reads": func(s string) (pieces []string) {
			for piece := range slices.Chunk([]byte(s), 7) {
				pieces = append(pieces, string(piece))
			}
			return pieces
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, p fixture.Protocol) {
				o, _ := ask(t, p, fixture.Stream(change(p.Text(fixture.Full))...))
				o.says(t, strings.Join(fixture.Full.Text, "")).calls(t, fixture.Full.Calls...)
				equal(t, "the usage", o.Usage, fixture.Usage)
			})
		})
	}
}

func TestRepliesThatAreNotStreams(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, fixture.Status(200, "\n\n"+p.Whole))
		o.says(t, "Four.")
		o, _ = ask(t, p, fixture.Status(200, p.Text(fixture.Answer{Text: []string{"Four."}})))
		o.says(t, "Four.")
		o, _ = ask(t, p, fixture.Status(200, `{"error":{"message":"Bad key","code":401}}`))
		o.fails(t, model.KindAuth, "Bad key")
		o, _ = ask(t, p, fixture.Status(200, `{"detail":"Asleep"}`))
		o.fails(t, model.KindUnavailable, "Asleep")
		o, _ = ask(t, p, fixture.Status(200, "<!doctype html><title>Sign in</title>"))
		o.fails(t, model.KindNotFound, "Sign in", "URL")
		o, _ = ask(t, p, fixture.Status(502, "<html><title>Bad gateway</title>"+strings.Repeat("<p>", 9999)))
		o.fails(t, model.KindUnavailable, "502", "Bad gateway")
		lacks(t, o.err.Error(), "<p>")
	})
}

func TestLongLinesAreReadUpToALimit(t *testing.T) {
	call := model.Call{ID: "a", Name: "save", Arguments: `{"text":"` + strings.Repeat("x", 3<<20) + `"}`}
	run(t, "whole", func(t *testing.T) {
		chatCalls(t, "tool_calls", fragment("0", call.ID, call.Name, call.Arguments)).calls(t, call)
	})
	run(t, "endless", func(t *testing.T) {
		o, s := ask(t, fixture.Chat, fixture.Stream(append([]string{"data: "}, slices.Repeat([]string{call.Arguments}, 22)...)...))
		o.fails(t, model.KindInvalid, "64 MiB")
		equal(t, "requests", len(s.Requests()), 1)
	})
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, then(begun(p, "Fo"), reset))
		o.fails(t, model.KindUnavailable, "broke off")
	})
}

func TestErrorsInsideAStream(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, fixture.Stream(append(begun(p, "The tot"), p.Overloaded)...), p.Say("Four."))
		holds(t, errors.Join(o.says(t, "Four.").retries...).Error(), "Overloaded")

		o, s := ask(t, p, fixture.Stream(append(begun(p, "The tot"), p.Invalid)...))
		o.fails(t, model.KindInvalid, "No such thing")
		equal(t, "requests", len(s.Requests()), 1)
	})
	for _, end := range []string{fixture.Finish("error"), "event: error\ndata: it broke\n\n", "error: {\"code\":500}\n\n", `{"error":"bare"}` + "\n\n"} {
		run(t, "chat", func(t *testing.T) {
			o, _ := ask(t, fixture.Chat, fixture.Stream(fixture.Delta(`{"content":"The tot"}`), end, fixture.Data("[DONE]")))
			o.fails(t, model.KindUnavailable)
		})
	}
	run(t, "a rate limit is no overflow", func(t *testing.T) {
		o, _ := ask(t, fixture.Anthropic, fixture.Stream(fixture.Typed("error", `"error":{"type":"rate_limit_error","message":"This would exceed 30,000 input tokens per minute"}`)))
		o.fails(t, model.KindRateLimit)
	})
	run(t, "usage of the failed attempt", func(t *testing.T) {
		p := fixture.Anthropic
		o, _ := ask(t, p, fixture.Stream(append(begun(p, "The tot"), p.Overloaded)...), p.Say("Four."))
		equal(t, "input", o.says(t, "Four.").Usage.Input, 2*fixture.Usage.Input)
		equal(t, "the failed attempt's input", model.Total(o.Failed).Input, fixture.Usage.Input)
	})
}

func TestAStreamWithoutAnEndIsNoAnswer(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		body, end := p.Events(fixture.Answer{Text: []string{"Your balance is 1"}})
		for _, tail := range []string{"", end[0][:len(end[0])-9]} {
			o, s := ask(t, p, fixture.Stream(append(body, tail)...))
			o.fails(t, model.KindUnavailable)
			equal(t, "requests", len(s.Requests()), 4)
		}
		for _, marker := range []string{end[0], end[len(end)-1]} {
			for _, after := range []http.HandlerFunc{fixture.Stream(), fixture.Stream(`data: {"usa`), hang, reset} {
				start := time.Now()
				o, _ := ask(t, p, then(append(body, marker), after))
				o.says(t, "Your balance is 1")
				equal(t, "prompt", time.Since(start) <= 5*time.Second, true)
			}
		}
	})
}

func TestAServerThatWritesOnAfterItsFinishIsWaitedFor(t *testing.T) {
	run(t, "gemini", func(t *testing.T) {
		piece := fixture.Parts(`{"text":"la"}`, "STOP")
		o, _ := ask(t, fixture.Gemini, then([]string{piece, piece}, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Minute)
			fixture.Stream(piece)(w, r)
		}))
		o.says(t, "lalala")
	})
}

func TestCutArgumentsAreReturnedAsTheyCame(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		call := model.Call{ID: "a", Name: "save", Arguments: `{"title":"Du`}
		if p.Name == "gemini" { // it sends only whole calls
			call.Arguments = "{}"
		}
		o, _ := ask(t, p, p.Reply(fixture.Answer{Calls: []model.Call{call}, Cut: true}))
		o.calls(t, call)
		equal(t, "the finish", o.Finish, model.FinishLength)
	})
}

func TestResponsesThatStopAtTheBoundAreCut(t *testing.T) {
	run(t, "responses", func(t *testing.T) {
		req := fixture.Ask("Hi")
		req.MaxTokens = fixture.Usage.Output
		m := fixture.Responses.New(fixture.Serve(t, fixture.Responses.Say("The tot")).Config())
		equal(t, "the finish", collect(t, m, req).Finish, model.FinishLength)
	})
}

func TestACallThatEndsWithStopIsACall(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		equal(t, "the finish", chatCalls(t, "stop", fragment("0", "a", "listBooks", "{}")).Finish, model.FinishCalls)
		o, _ := ask(t, fixture.Chat, fixture.Stream(fixture.Delta(`{"content":"Four."}`), fixture.Finish("tool_calls")))
		equal(t, "the finish without calls", o.Finish, model.FinishStop)
	})
}

func TestReasoningUnderAnyNameIsAThought(t *testing.T) {
	for _, delta := range []string{
		`{"content":"","reasoning_content":"hm"}`, `{"content":null,"reasoning":"hm"}`, `{"reasoning":"hm","reasoning_content":"hm"}`,
		`{"reasoning_content":"hm","reasoning":null}`, `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}`,
	} {
		run(t, "chat", func(t *testing.T) {
			o, _ := ask(t, fixture.Chat, fixture.Stream(fixture.Delta(delta), fixture.Delta(`{"content":[{"type":"text","text":"Four."}]}`), fixture.Finish("stop")))
			equal(t, delta, o.says(t, "Four.").Thought, "hm")
		})
	}
}

func TestThinkTagsHoweverSplit(t *testing.T) {
	for _, c := range []struct{ content, thought, text string }{
		{"<think>hm</think>Four.", "hm", "Four."},
		{"\n<think>a < b </th</think>\n\nFour.", "a < b </th", "Four."},
		{"</think>\nFour.", "", "Four."},
		{"It is a <", "", "It is a <"},
		{"<thin", "", "<thin"},
		{"  Write <think>x</think> there", "", "  Write <think>x</think> there"},
	} {
		run(t, c.text, func(t *testing.T) {
			for size := 1; size < 10; size++ {
				var pieces []string
				for piece := range slices.Chunk([]byte(c.content), size) {
					pieces = append(pieces, string(piece))
				}
				o, _ := ask(t, fixture.Chat, fixture.Chat.Say(pieces...))
				equal(t, "the thought", o.says(t, c.text).Thought, c.thought)
			}
		})
	}
}

// paced sends a piece a second, and the last one for good.
func paced(pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; ; i++ {
			fixture.Stream(pieces[min(i, len(pieces)-1)])(w, r)
			select {
			case <-time.After(time.Second):
			case <-r.Context().Done():
				return
			}
		}
	}
}

func TestACharacterThatIsSplitBetweenChunksArrivesWhole(t *testing.T) {
	pieces := []string{`a\ud83d`, `\uDE00\uD83D`, `\ude80`, `\ud83d`, `\ude00 \\ud83d`}
	var events []string
	for _, piece := range pieces {
		events = append(events, fixture.Delta(`{"content":"`+piece+`"}`))
	}
	for _, piece := range pieces {
		events = append(events, fixture.Delta(`{"tool_calls":[{"index":0,"id":"1","function":{"name":"a","arguments":"`+piece+`"}}]}`))
	}
	o, _ := ask(t, fixture.Chat, fixture.Stream(append(events, fixture.Finish("tool_calls"))...))
	const want = `a😀🚀😀 \ud83d`
	if o.err != nil || o.Text != want || len(o.Calls) != 1 || o.Calls[0].Arguments != want {
		t.Errorf("got %+v, %v", o.Reply, o.err)
	}
}

func TestSplitCharactersOfAlternatingCallsStayApart(t *testing.T) {
	piece := func(index, text string) string {
		return `{"index":` + index + `,"id":"c` + index + `","function":{"name":"a","arguments":"` + text + `"}}`
	}
	o := chatCalls(t, "tool_calls", piece("0", `\ud83d`), piece("1", `\ud83e`), piece("0", `\ude00`), piece("1", `\udd14`))
	if o.err != nil || len(o.Calls) != 2 || o.Calls[0].Arguments+o.Calls[1].Arguments != "😀🤔" {
		t.Errorf("got %+v, %v", o.Reply, o.err)
	}
}

func TestSilenceTimesOutAndSlownessDoesNot(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		impatient := func(reply http.HandlerFunc) (model.Model, *fixture.Server) {
			s := fixture.Serve(t, reply)
			config := s.Config()
			config.IdleTimeout, config.Retries = 10*time.Second, 1
			return p.New(config), s
		}
		for _, c := range []struct {
			reply http.HandlerFunc
			takes time.Duration
		}{
			{hang, 20 * time.Second}, {then(begun(p, "Fo"), hang), 20 * time.Second},
			{paced(": alive\n\n"), 80 * time.Second}, {paced("\n"), 80 * time.Second}, {paced(fixture.Typed("ping", "")), 80 * time.Second},
		} {
			m, s := impatient(c.reply)
			start := time.Now()
			collect(t, m, fixture.Ask("Hi")).fails(t, model.KindUnavailable, "timed out")
			equal(t, "the wait", time.Since(start).Truncate(time.Second), c.takes)
			equal(t, "requests", len(s.Requests()), 2)
		}

		body, end := p.Events(fixture.Answer{Text: slices.Repeat([]string{"la"}, 100)})
		m, _ := impatient(paced(append(append(body, end...), "")...))
		collect(t, m, fixture.Ask("Hi")).says(t, strings.Repeat("la", 100))

		m, _ = impatient(p.Say("Fo", "ur."))
		for chunk, err := range m.Stream(t.Context(), fixture.Ask("Hi")) {
			time.Sleep(time.Minute)
			if err != nil || chunk.Retry != nil {
				t.Errorf("a slow reader caused %v, %v", err, chunk.Retry)
			}
		}
	})
}

func TestAnEmptyReplyIsNeverASuccess(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, p.Say(), p.Say(" \n"), p.Reply(fixture.Answer{Thought: "hm"}), p.Say("Four."))
		equal(t, "retries", len(o.says(t, "Four.").retries), 3)
		o, _ = ask(t, p, fixture.Stream())
		o.fails(t, model.KindUnavailable)
		o, _ = ask(t, p, p.Reply(fixture.Answer{Thought: "hm", Cut: true}))
		o.fails(t, model.KindInvalid, "ran out of tokens")
		if e, _ := errors.AsType[*model.Error](o.err); e.Usage != fixture.Usage {
			t.Errorf("the failure cost %+v", e.Usage)
		}
	})
	for _, c := range []struct {
		p              fixture.Protocol
		stream, reason string
		kind           model.Kind
	}{
		{fixture.Responses, fixture.Typed("response.incomplete", `"response":{"incomplete_details":{"reason":"content_filter"}}`), "content_filter", model.KindInvalid},
		{fixture.Responses, fixture.Typed("response.failed", `"response":{"error":{"code":"server_error","message":"Oops"}}`), "Oops", model.KindUnavailable},
		{fixture.Responses, fixture.Typed("response.failed", ""), "failed", model.KindUnavailable},
		{fixture.Gemini, fixture.Parts("", "MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL", model.KindUnavailable},
		{fixture.Gemini, fixture.Parts(`{"text":"I will"}`, "MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL", model.KindUnavailable},
		{fixture.Gemini, fixture.Parts("", "STOP"), "STOP", model.KindUnavailable},
		{fixture.Gemini, fixture.Data(`{"promptFeedback":{"blockReason":"SAFETY"}}`), "SAFETY", model.KindInvalid},
		{fixture.Anthropic, fixture.Typed("message_delta", `"delta":{"stop_reason":"refusal"}`), "refusal", model.KindInvalid},
		{fixture.Anthropic, fixture.Typed("message_delta", `"delta":{"stop_reason":"model_context_window_exceeded"}`), "context", model.KindOverflow},
	} {
		run(t, c.reason, func(t *testing.T) {
			o, _ := ask(t, c.p, fixture.Stream(c.stream))
			o.fails(t, c.kind, c.reason)
		})
	}
}

func TestResponsesFromGatewaysThatStreamLess(t *testing.T) {
	body, end := fixture.Responses.Events(fixture.Full)
	without := func(word string) []string {
		return append(slices.DeleteFunc(slices.Clone(body), func(e string) bool { return strings.Contains(e, word) }), end...)
	}
	for name, events := range map[string][]string{
		"only the end": end, "no deltas": without(".delta"), "no beginnings": without("item.added"), "no endings": without("item.done"),
		"no indexes": {strings.ReplaceAll(fixture.Responses.Text(fixture.Full), "output_index", "x")},
		"other ids":  {strings.ReplaceAll(fixture.Responses.Text(fixture.Full), `"item_id":"`, `"item_id":"x`)},
	} {
		run(t, name, func(t *testing.T) {
			o, _ := ask(t, fixture.Responses, fixture.Stream(events...))
			o.says(t, strings.Join(fixture.Full.Text, "")).calls(t, fixture.Full.Calls...)
			equal(t, "the thought", o.Thought, fixture.Full.Thought)
		})
	}
}
