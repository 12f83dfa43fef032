package model_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/openai"
)

func TestRetryAfterIsHonoured(t *testing.T) {
	const slowDown = `{"error":{"message":"Slow down"}}`
	each(t, func(t *testing.T, p fixture.Protocol) {
		for _, busy := range []http.HandlerFunc{
			fixture.Status(429, slowDown, "Retry-After", "2"),
			fixture.Status(529, slowDown, "Retry-After", "30", "Retry-After-Ms", "2000"),
			fixture.Status(503, slowDown, "Date", "Mon, 01 Jan 2024 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 2024 00:00:02 GMT"),
			fixture.Status(429, `[{"error":{"code":429,"message":"You exceeded your current quota, please check your plan and billing details.",
				"details":[{"violations":[{"quotaId":"GenerateContentInputTokensPerModelPerMinute"}]},{"retryDelay":"2s"}]}}]`),
		} {
			start := time.Now()
			o, _ := ask(t, p, busy, p.Say("Four."))
			o.says(t, "Four.")
			equal(t, "the wait", time.Since(start), 2*time.Second)
		}

		for _, wait := range []string{"900000", "1e300"} {
			o, s := ask(t, p, fixture.Status(429, slowDown, "Retry-After", wait))
			o.fails(t, model.KindRateLimit, "Slow down", "asks to wait")
			equal(t, "requests", len(s.Requests()), 1)
		}

		ctx, stop := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, stop)
		start := time.Now()
		_, err := model.Complete(ctx, p.New(fixture.Serve(t, fixture.Status(429, slowDown, "Retry-After", "2")).Config()), fixture.Ask("Hi"))
		if !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, want a stop after 1s", err, time.Since(start))
		}
	})
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		start := time.Now()
		o, s := ask(t, p, reset, fixture.Status(500, ""), fixture.Status(408, ""), fixture.Status(503, "No capacity"))
		o.fails(t, model.KindUnavailable, "503", "No capacity")
		if took := time.Since(start); took < 2500*time.Millisecond || took > 3500*time.Millisecond || len(s.Requests()) != 4 {
			t.Errorf("%d requests took %v", len(s.Requests()), took)
		}
		config := s.Config()
		config.Retries = -1
		equal(t, "retries", len(collect(t, p.New(config), fixture.Ask("Hi")).retries), 0)
	})
}

type failure struct {
	status int
	body   string
	kind   model.Kind
	words  string
}

func failAtOnce(t *testing.T, failures []failure) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		for _, f := range failures {
			o, s := ask(t, p, fixture.Status(f.status, f.body))
			o.fails(t, f.kind, f.words)
			equal(t, "requests after "+f.body, len(s.Requests()), 1)
		}
	})
}

func TestWhatCannotPassFailsAtOnce(t *testing.T) {
	failAtOnce(t, []failure{
		{429, `{"error":{"message":"Out of money","code":"insufficient_quota"}}`, model.KindQuota, "Out of money (add credit"},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, model.KindQuota, "too low"},
		{429, `{"error":{"message":"Capped","type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, model.KindQuota, "Capped"},
		{429, `{"error":{"message":"Capped","code":"organization_usage_limit_exceeded"}}`, model.KindQuota, "Capped"},
		{200, `{"error":{"message":"Unreadable","code":"image_parse_error"}}`, model.KindInvalid, "Unreadable"},
		{402, `{"error":"Pay up"}`, model.KindQuota, "Pay up"},
		{429, `{"error":{"status":"RESOURCE_EXHAUSTED","message":"The project is over its monthly spending cap"}}`, model.KindQuota, "monthly"},
		{429, `{"error":{"status":"RESOURCE_EXHAUSTED","message":"Prepayment credits are depleted"}}`, model.KindQuota, "depleted"},
		{429, `{"error":{"message":"Quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}}`, model.KindQuota, "Quota"},
		{401, `{"error":{"message":"Who?"}}`, model.KindAuth, "--model-key"},
		{400, `{"error":{"message":"Expired","details":[{"reason":"API_KEY_INVALID"}]}}`, model.KindAuth, "Expired"},
		{404, `{"error":"model 'qwen3' not found"}`, model.KindNotFound, "not found (check the model's name"},
		{422, `{"detail":[{"loc":["body","n"],"msg":"Too many"}]}`, model.KindInvalid, "Too many"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"Odd\n\u001b[31m"}}}`, model.KindInvalid, "error: Odd [31m"},
	})
}

func TestAFullContextIsRecognised(t *testing.T) {
	var failures []failure
	for message, kind := range map[string]model.Kind{
		"This model's maximum context length is 4096 tokens. However, you requested 5000 tokens": model.KindOverflow,
		"prompt is too long: 210000 tokens > 200000 maximum":                                     model.KindOverflow,
		"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000":            model.KindOverflow,
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)": model.KindOverflow,
		"The decoder prompt (length 5000) is longer than the maximum model length of 4096":       model.KindOverflow,
		"Invalid 'messages[2].tool_calls[0].id': string too long. Expected maximum length 40":    model.KindInvalid,
		"Invalid 'tools': array too long. Expected an array with maximum length 128":             model.KindInvalid,
	} {
		failures = append(failures, failure{400, `{"object":"error","message":` + fixture.Quote(message) + `}`, kind, message})
	}
	failAtOnce(t, append(failures,
		failure{400, `{"error":{"message":"No","code":"context_length_exceeded"}}`, model.KindOverflow, "No"},
		failure{500, `{"error":{"message":"No","type":"exceed_context_size_error"}}`, model.KindOverflow, "No"},
		failure{413, ``, model.KindOverflow, "Too Large"},
	))
}

func TestTheUsualKeyGoesOnlyToItsProvider(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		t.Setenv(p.KeyVar, " usual-key\r\n")
		s := fixture.Serve(t, p.Say("Four."))
		request := func(config model.Config) string {
			config.Client = s.Client
			collect(t, p.New(config), fixture.Ask("Hi")).says(t, "Four.")
			return fmt.Sprint(s.Requests()[len(s.Requests())-1])
		}
		holds(t, request(model.Config{}), "usual-key]")
		host, _, _ := strings.Cut(s.Requests()[0].URL, "/")
		holds(t, request(model.Config{BaseURL: "https://" + host + ":443/"}), "usual-key]")
		for _, other := range []string{"http://" + host, "https://" + host + ".gateway.test", "https://" + host + "@gateway.test", "https://" + host + ":8443"} {
			lacks(t, request(model.Config{BaseURL: other}), "usual-key")
		}
		holds(t, request(model.Config{BaseURL: "https://gateway.test", APIKey: "given-key"}), "given-key")
	})
}

func TestCheckFindsWhatWouldFailEveryRequest(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		t.Setenv(p.KeyVar, "")
		t.Setenv("GOOGLE_API_KEY", "")
		check := func(config model.Config) outcome { return outcome{err: model.Check(model.Limit(p.New(config), 1))} }
		check(model.Config{}).fails(t, model.KindAuth, p.KeyVar)
		check(model.Config{APIKey: "two\nlines"}).fails(t, model.KindAuth, "line break")
		check(model.Config{BaseURL: "localhost:11434"}).fails(t, model.KindInvalid, "URL")
		equal(t, "a server that needs no key", check(model.Config{BaseURL: "http://gateway.test"}).err, nil)
	})
}

func TestRedirectsStayAtTheOrigin(t *testing.T) {
	each(t, func(t *testing.T, p fixture.Protocol) {
		o, _ := ask(t, p, fixture.Status(307, "", "Location", "/moved"), p.Say("Four."))
		o.says(t, "Four.")
		o, s := ask(t, p, fixture.Status(307, "", "Location", "http://gateway.test:81/v1?token=x"), p.Say("Four."))
		o.fails(t, model.KindInvalid, "redirected to http://gateway.test:81/v1 ")
		equal(t, "requests", len(s.Requests()), 1)
	})
}

func TestNoSecretInErrorsOrTraces(t *testing.T) {
	secrets := []string{"sk-TEST/1", "query-TEST", "header-TEST", "password-TEST"}
	echo := `{"error":{"message":"You sent ` + strings.Join(secrets, " ") + ` sk-TEST%2F1"}}`
	each(t, func(t *testing.T, p fixture.Protocol) {
		for _, reply := range []http.HandlerFunc{
			reset, fixture.Status(401, echo), fixture.Status(500, strings.Repeat("x", 995)+secrets[0]),
			fixture.Stream("data: ", echo[:35], echo[35:], "\n\n"),
		} {
			config := fixture.Serve(t, reply).Config()
			config.BaseURL = "http://ada:" + secrets[3] + "@gateway.test/v1?key=" + secrets[1]
			config.APIKey, config.Header = secrets[0], http.Header{"Gateway-Auth": {"Bearer " + secrets[2]}}
			var trace bytes.Buffer
			req := fixture.Ask("Hi")
			req.Trace = &trace
			o := collect(t, p.New(config), req)
			lacks(t, fmt.Sprintf("%v %#v %v %s", o.err, o.err, o.retries, &trace), "TEST", "sk-")
		}
	})
}

func TestOpenAIGetsResponsesAndOthersAHint(t *testing.T) {
	run(t, "protocols", func(t *testing.T) {
		for base, want := range map[string]string{
			"":                                 "api.openai.com/v1/responses",
			"https://api.openai.com":           "api.openai.com/v1/responses",
			"http://gateway.test/v1/responses": "gateway.test/v1/responses",
			"http://gateway.test/v1":           "gateway.test/v1/chat/completions",
			"http://gateway.test/a%2Fb/chat/completions/": "gateway.test/a%2Fb/chat/completions",
		} {
			s := fixture.Serve(t, refusal("No"))
			collect(t, openai.New("gpt-5.5", model.Config{BaseURL: base, Client: s.Client}), fixture.Ask("Hi"))
			equal(t, base, s.Requests()[0].URL, want)
		}
	})
	run(t, "hint", func(t *testing.T) {
		o, _ := ask(t, fixture.Chat, refusal("Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."))
		o.fails(t, model.KindInvalid, "not supported", "end the model's URL with /responses")
	})
}

func TestAzure(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		s := fixture.Serve(t, fixture.Chat.Say("Four."))
		config := model.Config{BaseURL: "https://azure.test/openai/deployments/d?api-version=2024-10-21", APIKey: "azure-key", Client: s.Client}
		collect(t, openai.New("d", config), fixture.Ask("Hi")).says(t, "Four.")
		equal(t, "the URL", s.Requests()[0].URL, "azure.test/openai/deployments/d/chat/completions?api-version=2024-10-21")
		equal(t, "the key", s.Requests()[0].Header.Get("Api-Key"), "azure-key")
	})
}

func TestAMissingV1IsAdded(t *testing.T) {
	run(t, "chat", func(t *testing.T) {
		s := fixture.Serve(t, http.NotFound, fixture.Chat.Say("Four."))
		collect(t, openai.New("qwen3", model.Config{BaseURL: "http://gateway.test", Client: s.Client}), fixture.Ask("Hi")).says(t, "Four.")
		equal(t, "the URL", s.Requests()[1].URL, "gateway.test/v1/chat/completions")
	})
}

func TestWhatAServerRefusesIsLeftOutFromThenOn(t *testing.T) {
	for _, c := range []struct {
		p                fixture.Protocol
		refusal, refused string
	}{
		{fixture.Chat, "Unrecognized request argument: stream_options", "stream_options"},
		{fixture.Chat, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "max_tokens"},
		{fixture.Responses, "Your organization must be verified to generate reasoning summaries.", "summary"},
		{fixture.Responses, "Encrypted content is not supported with this model.", "include"},
		{fixture.Responses, "Bad request", "additional_tools"},
		{fixture.Anthropic, "system.0.cache_control: Extra inputs are not permitted", "cache_control"},
		{fixture.Anthropic, "Unexpected value(s) `mid-conversation-tool-changes-2026-07-01` for the header", "tool_addition"},
		{fixture.Anthropic, "Bad request", "defer_loading"},
		{fixture.Gemini, `Unknown name "id" at 'contents[1].parts[0].function_call'`, `"id"`},
	} {
		run(t, c.refused, func(t *testing.T) {
			s := fixture.Serve(t, refusal(c.refusal), c.p.Say("Four."))
			m := c.p.New(s.Config())
			for range 2 {
				req := fixture.Searched()
				req.MaxTokens = 99
				equal(t, "retries", len(collect(t, m, req).says(t, "Four.").retries), 0)
			}
			r := s.Requests()
			holds(t, r[0].Body, c.refused)
			lacks(t, r[1].Body, c.refused)
			holds(t, r[1].Body, "99", "GET /getBook", "GET /listBooks")
			equal(t, "the next request", r[2].Body, r[1].Body)
		})
	}
}
