package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/anthropic"
	"github.com/errand/errand/model/gemini"
	"github.com/errand/errand/model/ollama"
	"github.com/errand/errand/model/openai"
)

// A provider answers every request alike, in the stream that its documentation describes.
type provider struct {
	connect func(model.Config) model.Model
	stream  string
	// means is what the stream's usage means, by that documentation.
	means event.Usage
}

func sse(frames ...string) string { return "data: " + strings.Join(frames, "\n\ndata: ") + "\n\n" }

var providers = map[string]provider{
	// The details are parts of the two counts, which come in a last chunk with no choices.
	"chat": {
		connect: func(c model.Config) model.Model { return openai.Chat("m", c) },
		stream: sse(`{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":"Done."}}],"usage":null}`,
			`{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":null}`,
			`{"object":"chat.completion.chunk","choices":[],"usage":{"prompt_tokens":100000,"completion_tokens":10000,"total_tokens":110000,`+
				`"prompt_tokens_details":{"cached_tokens":64000,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":7000,"audio_tokens":0}}}`, `[DONE]`),
		means: event.Usage{Input: 100_000, Cached: 64_000, Output: 10_000, Reasoning: 7_000},
	},
	"responses": {
		connect: func(c model.Config) model.Model { return openai.Responses("m", c) },
		stream: sse(`{"type":"response.created","response":{"status":"in_progress","output":[],"usage":null}}`,
			`{"type":"response.output_text.delta","item_id":"msg_1","output_index":0,"content_index":0,"delta":"Done."}`,
			`{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Done."}]}],`+
				`"usage":{"input_tokens":3100,"input_tokens_details":{"cached_tokens":1024},"output_tokens":410,"output_tokens_details":{"reasoning_tokens":384},"total_tokens":3510}}}`),
		means: event.Usage{Input: 3100, Cached: 1024, Output: 410, Reasoning: 384},
	},
	// input_tokens leaves out both kinds of cached input, and the counts in message_delta are cumulative.
	"anthropic": {
		connect: func(c model.Config) model.Model { return anthropic.New("m", c) },
		stream: sse(`{"type":"message_start","message":{"role":"assistant","content":[],`+
			`"usage":{"input_tokens":53,"cache_creation_input_tokens":700,"cache_read_input_tokens":5000,"output_tokens":2}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Done."}}`, `{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},`+
				`"usage":{"input_tokens":53,"cache_creation_input_tokens":700,"cache_read_input_tokens":5000,"output_tokens":89}}`, `{"type":"message_stop"}`),
		means: event.Usage{Input: 53 + 700 + 5000, Cached: 5000, CacheWrite: 700, Output: 89},
	},
	// Each chunk has the counts so far. The prompt's includes the cache, and thoughts are beside the candidates.
	"gemini": {
		connect: func(c model.Config) model.Model { return gemini.New("m", c) },
		stream: sse(`{"candidates":[{"content":{"role":"model","parts":[{"text":"Do"}]}}],"usageMetadata":{"promptTokenCount":4300,"candidatesTokenCount":1,"totalTokenCount":4301}}`,
			`{"candidates":[{"content":{"role":"model","parts":[{"text":"ne."}]},"finishReason":"STOP"}],`+
				`"usageMetadata":{"promptTokenCount":4300,"cachedContentTokenCount":2048,"candidatesTokenCount":37,"thoughtsTokenCount":600,"totalTokenCount":4937}}`),
		means: event.Usage{Input: 4300, Cached: 2048, Output: 37 + 600, Reasoning: 600},
	},
	// The last line has the counts, and the prompt's includes the cache.
	"ollama": {
		connect: func(c model.Config) model.Model { return ollama.New("m", c) },
		stream: `{"model":"m","message":{"role":"assistant","content":"Done."},"done":false}` + "\n" +
			`{"model":"m","message":{"role":"assistant","content":""},"done":true,"done_reason":"stop","total_duration":174560334,"prompt_eval_count":611,"prompt_eval_cached_count":500,"eval_count":18}` + "\n",
		means: event.Usage{Input: 611, Cached: 500, Output: 18},
	},
}

// providerTeam returns an agent on each provider, named after it.
func providerTeam(t *testing.T) (team []*errand.Agent) {
	for name, p := range providers {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/api/show":
				fmt.Fprint(w, `{"capabilities":["completion","tools"]}`)
				return
			case "/api/chat":
				w.Header().Set("Content-Type", "application/x-ndjson")
			default:
				w.Header().Set("Content-Type", "text/event-stream")
			}
			fmt.Fprint(w, p.stream)
		}))
		t.Cleanup(web.Close)
		team = append(team, &errand.Agent{Name: name, Model: p.connect(model.Config{BaseURL: web.URL, APIKey: "test", Client: web.Client()})})
	}
	return team
}
