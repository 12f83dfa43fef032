package model_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

func TestTextThoughtsAndCallsAreStreamed(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, p.Reply(fixture.Full))
		o.says(t, strings.Join(fixture.Full.Text, "")).calls(t, fixture.Full.Calls...)
		equal(t, "the thought", o.Thought, fixture.Full.Thought)
		equal(t, "the finish", o.Finish, model.FinishCalls)
		equal(t, "the usage", o.Usage, fixture.Usage)
		equal(t, "the model", o.Model, model.InfoOf(p.New(model.Config{})).Name)
	})
}

func TestTextArrivesBeforeTheEndAndLeavingCancels(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		cancelled := false
		s := fixture.Serve(t, then(begun(p, "Fo"), func(w http.ResponseWriter, r *http.Request) {
			hang(w, r)
			cancelled = true
		}))
		for chunk, err := range p.New(s.Config()).Stream(t.Context(), fixture.Ask("Hi")) {
			equal(t, "the error", err, nil)
			equal(t, "the first chunk", chunk, model.Chunk{Text: "Fo"})
			break
		}
		synctest.Wait()
		equal(t, "cancelled", cancelled, true)
	})
}

func TestAnEndedContextIsNotRetried(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := fixture.Serve(t, then(begun(p, "Fo"), hang))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := model.Complete(ctx, p.New(s.Config()), fixture.Ask("Hi")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		equal(t, "requests", len(s.Requests()), 1)
	})
}

func TestHistoryGoesBackWithItsReasoningToItsOwnProviderOnly(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, p.Reply(fixture.Full))
		req := fixture.Ask("Find two books")
		req.System, req.Tools = "Be brief.", []model.Tool{fixture.Tool("getBook")}
		req.Messages = append(req.Messages, fixture.Step(o.Reply)...)
		lacks(t, string(o.Opaque.Data), "Looking", "1965")
		for _, next := range fixture.Protocols {
			body := sent(t, next, req).Body
			holds(t, body, "Be brief.", "Find two books", "Looking up “Düne” 📚", "1965", "Le Guin", "result of call_a", "result of call_b")
			switch {
			case next.Name != p.Name:
				lacks(t, body, fixture.Signature, fixture.Full.Thought)
			case p.Name == "chat":
				holds(t, body, fixture.Full.Thought)
			default:
				holds(t, body, fixture.Signature)
			}
		}
	})
}

func TestAReplyThatAnInterceptorChangedGoesBackChanged(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, p.Reply(fixture.Full))
		o.Text, o.Calls = "Gone.", o.Calls[1:]
		body := sent(t, p, &model.Request{Messages: append(fixture.Ask("Hi").Messages, fixture.Step(o.Reply)...)}).Body
		holds(t, body, "Gone.", "Le Guin")
		lacks(t, body, "Looking", "1965")
	})
}

func TestBadBytesInHistoryDoNotFailTheRequest(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		req := fixture.Ask("caf\xe9 \x00")
		req.Messages = append(req.Messages, fixture.Step(&model.Reply{
			Calls:  []model.Call{{ID: "a", Name: "getBook", Arguments: `{"id":9007199254740993}`}},
			Opaque: event.Opaque{Provider: "anthropic", Data: jsontext.Value(`[{"kind":"text","length":-4},7]`)},
		})...)
		body := sent(t, p, req).Body
		equal(t, "valid JSON", jsontext.Value(body).IsValid(), true)
		holds(t, body, "9007199254740993")
	})
}

func TestSettingsReachTheProvider(t *testing.T) {
	for _, c := range []struct {
		p    fixture.Protocol
		url  string
		want map[string]string
	}{
		{fixture.Chat, "/v1/chat/completions?a=b", map[string]string{"max_tokens": "5000", "temperature": "0", "reasoning_effort": `"low"`}},
		{fixture.Responses, "/v1/responses?a=b", map[string]string{"max_output_tokens": "5000", "reasoning": `{"effort":"low","summary":"auto"}`}},
		{fixture.Anthropic, "/v1/messages?a=b", map[string]string{"max_tokens": "5000", "output_config.effort": `"low"`, "thinking.type": `"adaptive"`}},
		{named(fixture.Anthropic, "claude-haiku-4-5-20251001"), "/v1/messages?a=b", map[string]string{"thinking": `{"budget_tokens":2048,"type":"enabled"}`}},
		{fixture.Gemini, "/v1/models/gemini-3-flash:streamGenerateContent?a=b&alt=sse", map[string]string{
			"generationConfig": `{"maxOutputTokens":5000,"temperature":0,"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"LOW"},"topK":3}`,
		}},
	} {
		run(t, c.p.Model, func(t *testing.T) {
			s := fixture.Serve(t, c.p.Say("Four."))
			config := s.Config()
			config.BaseURL += "/?a=b"
			config.MaxTokens, config.Temperature, config.Effort, config.Header = 5000, new(0.0), "low", http.Header{"x-team": {"books"}}
			config.Extra = map[string]any{"generationConfig": map[string]any{"topK": 3}, "stream_options": nil}
			collect(t, c.p.New(config), fixture.Ask("Hi")).says(t, "Four.")
			r := s.Requests()[0]
			equal(t, "the URL", r.URL, "gateway.test"+c.url)
			equal(t, "the header", r.Header.Get("X-Team"), "books")
			lacks(t, r.Body, "stream_options")
			for path, want := range c.want {
				equal(t, path, at(r.Body, path), want)
			}
		})
	}
}

func TestEditBodyAndTraceSeeTheWire(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		var trace bytes.Buffer
		req := fixture.Ask("Hi")
		req.Trace = &trace
		req.EditBody = func(body []byte) ([]byte, error) { return append([]byte(`{"seed":7,`), body[1:]...), nil }
		equal(t, "the added field", at(sent(t, p, req).Body, "seed"), "7")
		equal(t, "the trace", trace.String(), p.Text(fixture.Answer{Text: []string{"Four."}}))

		s, broken := fixture.Serve(t, p.Say("Four.")), errors.New("broken")
		req.EditBody = func([]byte) ([]byte, error) { return nil, broken }
		if o := collect(t, p.New(s.Config()), req); !errors.Is(o.err, broken) || len(s.Requests()) > 0 {
			t.Errorf("got %v after %d requests", o.err, len(s.Requests()))
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		s := fixture.Serve(t, fixture.Status(503, "{}"), p.Say("Four."))
		m := p.New(s.Config())
		for range 3 {
			collect(t, m, fixture.Ask("Hi")).says(t, "Four.")
			synctest.Wait()
		}
		equal(t, "connections", s.Dials(), 1)
	})
}

func TestATextFileIsDecodedOrSaidToBeInDoubt(t *testing.T) {
	long := strings.Repeat("a", 2000)
	each(t, func(t *testing.T, p fixture.Protocol) {
		for _, c := range []struct{ label, data, want, doubt string }{
			{"text/csv", "caf\xe9,\x80", "café,€", "windows-1252"},
			{"text/csv; charset=utf-8", "caf\xe9,\x80", "café,€", "windows-1252"},
			{"application/vnd.ms-excel", long + "caf\xe9", "café", "windows-1252"},
			{"text/csv; charset=GBK", "\xd6\xd0\xce\xc4", "中文", ""},
			{"application/json; charset=iso-8859-1", "caf\xe9", "café", ""},
			{"text/plain; charset=utf-16le", "o\x00k\x00a\x00y\x00", "okay", ""},
			{"text/plain", "\xfe\xff\x00c\x00\xe9", `\ncé`, ""},
			{"text/plain", long + "café", "café", ""},
			{"text/plain", "café" + long + "\xff", "café", "U+FFFD"},
			{"text/plain", "\ufeffcafé\xff", "café", "U+FFFD"},
		} {
			s := fixture.Serve(t, p.Say("Four."))
			o := collect(t, p.New(s.Config()), fixture.Ask("Read", event.Attachment{Name: "a.csv", MediaType: c.label, Data: []byte(c.data)}))
			body := s.Requests()[0].Body
			holds(t, body, c.doubt, c.want)
			equal(t, "a note on "+c.label, strings.Contains(body, "warning="), c.doubt != "")
			equal(t, "a warning on "+c.label, len(o.warnings) == 1, c.doubt != "")
		}
	})
}

func TestFilesAreSentOrRefused(t *testing.T) {
	encoded := func(a event.Attachment) string { return base64.StdEncoding.EncodeToString(a.Data) }
	archive := event.Attachment{Name: "books.zip", Data: []byte("PK\x03\x04\x00")}
	each(t, func(t *testing.T, p fixture.Protocol) {
		mislabelled := event.Attachment{MediaType: "IMAGE/JPG", Data: fixture.PNG.Data}
		utf16 := event.Attachment{Name: "a.csv", Data: []byte("\xff\xfea\x00,\x00\xe9\x00")}
		linked := event.Attachment{URL: "https://books.test/cover.png?size=2"}
		body := sent(t, p, fixture.Ask("Look", mislabelled, fixture.PDF, utf16, linked)).Body
		holds(t, body, encoded(fixture.PNG), encoded(fixture.PDF), "a.csv", "a,é", linked.URL, "Look")
		lacks(t, body, "jpeg")

		s := fixture.Serve(t, p.Say("Four."))
		m := p.New(s.Config())
		if o := collect(t, m, fixture.Ask("Listen", fixture.WAV)); p.Name == "chat" || p.Name == "gemini" {
			holds(t, s.Requests()[0].Body, encoded(fixture.WAV))
		} else {
			o.fails(t, model.KindInvalid, "note.wav", "audio/wav")
		}

		req := fixture.Ask("Unpack", archive)
		req.Memo = &model.Memo{}
		collect(t, m, req).fails(t, model.KindInvalid, "books.zip")
		req.Messages = append(req.Messages, fixture.User("Never mind"))
		holds(t, strings.Join(collect(t, m, req).says(t, "Four.").warnings, ""), "books.zip")
	})
}

func TestAFileThatTheServerRefusesDoesNotWedgeTheSession(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		blind := refusal("image input is not supported")
		s := fixture.Serve(t, blind, blind, p.Say("Four."))
		m, req := p.New(s.Config()), fixture.Ask("Look", fixture.PNG)
		collect(t, m, req).fails(t, model.KindInvalid, "image input")
		req.Messages = append(req.Messages, fixture.User("Never mind"))
		collect(t, m, req).says(t, "Four.")
		holds(t, s.Requests()[2].Body, "cover.png", "cannot open")
	})
}

// However a conversation grows or is edited, the memo never changes a request.
func TestTheMemoIsInvisible(t *testing.T) {
	for _, p := range fixture.Protocols {
		t.Run(p.Name, func(t *testing.T) {
			m, caught := p.New(model.Config{BaseURL: "http://gateway.test"}), errors.New("caught")
			encode := func(req model.Request) (body string) {
				req.EditBody = func(b []byte) ([]byte, error) { body = string(b); return nil, caught }
				collect(t, m, &req)
				return body
			}
			rapid.Check(t, func(t *rapid.T) {
				req := model.Request{Messages: fixture.Ask("Hi").Messages, Tools: []model.Tool{fixture.Tool("first")}, Memo: &model.Memo{}}
				for i, action := range rapid.SliceOfN(rapid.IntRange(0, 11), 4, 12).Draw(t, "actions") {
					name := fmt.Sprint("n", i)
					position := rapid.IntRange(0, len(req.Messages)-1).Draw(t, "message")
					switch chosen := &req.Messages[position]; action {
					case 0:
						req.Messages = append(req.Messages, fixture.User(name, fixture.PNG))
					case 1:
						req.Tools = append(req.Tools, fixture.Late(name))
						req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: name, Loads: []string{name}})
					case 2:
						chosen.Text = strings.Repeat("x", len(chosen.Text)%2)
					case 3:
						for c := range chosen.Calls {
							chosen.Calls[c].Name = name
						}
					case 4:
						req.Messages = slices.Clone(req.Messages[:position+1])
					case 5:
						req.Tools[0].Description = name
					case 6:
						req.System = name
					case 7:
						req.MaxTokens = 100 + i
					default:
						reply := &model.Reply{Text: name, Calls: slices.Clone(fixture.Full.Calls[:action%3])}
						req.Messages = append(req.Messages, fixture.Step(reply)...)
					}
					plain := req
					plain.Memo = nil
					if got, want := encode(req), encode(plain); got != want || !jsontext.Value(got).IsValid() {
						t.Fatalf("with the memo %s\nwithout it %s", got, want)
					}
				}
			})
		})
	}
}

func TestExtraCannotReplaceTheTools(t *testing.T) {
	for _, p := range fixture.Protocols {
		req := fixture.Ask("Hi")
		req.Tools = []model.Tool{fixture.Tool("first")}
		req.EditBody = func([]byte) ([]byte, error) { return nil, errors.New("it was about to be sent") }
		m := p.New(model.Config{BaseURL: "http://gateway.test", Extra: map[string]any{"tools": []any{}}})
		if _, err := model.Complete(t.Context(), m, req); err == nil || !strings.Contains(err.Error(), `cannot replace "tools"`) {
			t.Errorf("%s: %v", p.Name, err)
		}
	}
}

func TestInfoKnowsFamilies(t *testing.T) {
	for _, c := range []struct {
		p      fixture.Protocol
		window int
	}{
		{fixture.Chat, 0}, {named(fixture.Chat, "gpt-oss-20b"), 0}, {named(fixture.Chat, "openai/gpt-4o-mini"), 128_000},
		{named(fixture.Responses, "gpt-5-2025-08-07"), 272_000}, {named(fixture.Responses, "o3-mini"), 200_000},
		{named(fixture.Anthropic, "claude-opus-4-20250514"), 200_000}, {named(fixture.Anthropic, "anthropic/claude-sonnet-4.6"), 1_000_000},
		{named(fixture.Anthropic, "claude-haiku-4-5"), 200_000}, {named(fixture.Anthropic, "claude-haiku-5-5"), 1_000_000},
		{named(fixture.Chat, "gpt-35-turbo"), 16_385}, {named(fixture.Chat, "gpt-41"), 1_047_576},
		{named(fixture.Gemini, "models/gemini-flash-latest"), 1 << 20}, {named(fixture.Gemini, "gemma-4"), 0},
	} {
		equal(t, c.p.Model, model.InfoOf(c.p.New(model.Config{})).ContextWindow, c.window)
		equal(t, c.p.Model, model.InfoOf(c.p.New(model.Config{ContextWindow: 7})).ContextWindow, 7)
	}
}
