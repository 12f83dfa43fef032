package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/oidctest"
)

// lastWord ends every answer of the scripted model.
const lastWord = "Finished."

// A protocol is a provider's stream of events. Its piece has a %q for the text.
type protocol struct {
	start []string
	piece string
	end   []string
}

var protocols = map[string]protocol{
	"chat": {
		piece: `{"id":"c","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":%q},"finish_reason":null}]}`,
		end:   []string{`{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`, "[DONE]"},
	},
	"responses": {
		start: []string{`{"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"m","role":"assistant","content":[]}}`},
		piece: `{"type":"response.output_text.delta","item_id":"m","output_index":0,"content_index":0,"delta":%q}`,
		end:   []string{`{"type":"response.completed","response":{"id":"r","status":"completed"}}`},
	},
	"anthropic": {
		start: []string{`{"type":"message_start","message":{"id":"m","role":"assistant"}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`},
		piece: `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`,
		end:   []string{`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`},
	},
	"gemini": {
		piece: `{"candidates":[{"content":{"role":"model","parts":[{"text":%q}]},"index":0}],"modelVersion":"m"}`,
		end:   []string{`{"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":"STOP"}]}`},
	},
}

type replier func(w io.Writer, r *http.Request, body []byte, n int)

// identities signs the tokens of people.
var identities = oidctest.New()

// mock is a model, an API, an MCP server and an identity provider. The number in each path says how much to send.
func mock() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern, mediaType string, reply replier) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.PathValue("n")) // our own URLs
			body, _ := io.ReadAll(r.Body)          // the client reports a broken connection
			w.Header().Set("Content-Type", mediaType)
			reply(w, r, body, n)
		})
	}
	handle("POST /say/{protocol}/{n}/", "text/event-stream", func(w io.Writer, r *http.Request, _ []byte, n int) {
		protocols[r.PathValue("protocol")].say(w, n)
	})
	handle("POST /call/{n}/", "text/event-stream", calling(toolName(0), `{"limit":%d}`, "price"))
	handle("POST /create/{n}/", "text/event-stream", calling(toolName(1), `{"body":{"id":%d}}`, ""))
	handle("POST /search/{n}/", "text/event-stream", calling("search_knowledge", `{"query":"zebra %d"}`, sought))
	handle("POST /heed/", "text/event-stream", func(w io.Writer, _ *http.Request, body []byte, _ int) {
		if bytes.Contains(body, []byte(sought)) {
			protocols["chat"].say(w, 20)
		}
	})
	handle("/api/{n}/", "application/json", counted(func(w io.Writer, _ *http.Request, _ []byte, n int) { _, _ = w.Write(rows(n)) }))
	handle("/things/{kind}/{n}", "application/json", counted(func(w io.Writer, _ *http.Request, _ []byte, n int) { _, _ = fmt.Fprintf(w, `{"id":%d}`, n) }))
	handle("POST /things/{kind}", "application/json", counted(func(w io.Writer, _ *http.Request, body []byte, _ int) {
		w.(http.ResponseWriter).WriteHeader(http.StatusCreated)
		_, _ = w.Write(body)
	}))
	handle("GET /pages/{n}/", "application/json", counted(servePage))
	handle("POST /mcp/{n}", "application/json", serveMCP)
	mux.Handle("/login/", http.StripPrefix("/login", identities))
	mux.Handle("/own/", signedInOnly(http.StripPrefix("/own", mux)))
	return mux
}

func send(w io.Writer, events ...string) {
	for _, e := range events {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", e)
	}
}

func (p protocol) say(w io.Writer, pieces int) {
	send(w, p.start...)
	for i := range pieces {
		send(w, fmt.Sprintf(p.piece, word(i%500)+" "))
	}
	send(w, fmt.Sprintf(p.piece, lastWord))
	send(w, p.end...)
}

// calling makes n calls of a tool in one step, and answers once it has seen what it
// wants in their results. The arguments have a %d for the call's number.
func calling(name, arguments, want string) replier {
	return func(w io.Writer, _ *http.Request, body []byte, n int) {
		if bytes.Contains(body, []byte(`"tool_call_id"`)) {
			if bytes.Contains(body, []byte(want)) {
				protocols["chat"].say(w, 20)
			}
			return
		}
		for i := range n {
			send(w, fmt.Sprintf(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"id":"c%[1]d","type":"function","function":{"name":%q,"arguments":%q}}]}}]}`, i, name, fmt.Sprintf(arguments, i)))
		}
		send(w, `{"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`, "[DONE]")
	}
}

const pageSize = 50

// servePage gives one of n pages, which are linked.
func servePage(w io.Writer, r *http.Request, _ []byte, n int) {
	page, _ := strconv.Atoi(r.FormValue("page")) // the first has no number
	if page+1 < n {
		w.(http.ResponseWriter).Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
	}
	items := make([]object, pageSize)
	for i := range items {
		id := page*pageSize + i
		items[i] = object{"id": id, "name": prose(id, 2), "notes": prose(id, 12)}
	}
	_ = json.MarshalWrite(w, items)
}

func serveMCP(w io.Writer, _ *http.Request, body []byte, n int) {
	var message struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
	}
	if json.Unmarshal(body, &message) != nil || message.ID == nil {
		w.(http.ResponseWriter).WriteHeader(http.StatusAccepted)
		return
	}
	reply := object{"jsonrpc": "2.0", "id": message.ID}
	switch message.Method {
	case "initialize":
		reply["result"] = object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "things", "version": "1"}}
	case "tools/list":
		reply["result"] = toolList(n)
	case "tools/call":
		reply["result"] = object{"content": []object{{"type": "text", "text": string(rows(1))}}}
	default:
		reply["error"] = object{"code": -32601, "message": "no such method"}
	}
	_ = json.MarshalWrite(w, reply)
}
