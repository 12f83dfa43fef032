package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/errand/errand/bench/peers/workload"
)

var modelName = regexp.MustCompile(`"model": ?"(\w+)"`)

// A mock speaks chat completions, in chunks of about 300 bytes with a flush each.
// As in OpenAI's stream, each chunk ends with padding of a random length.
type mock struct {
	mu      sync.Mutex
	waiting int
	allOpen chan struct{}
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	name := modelName.FindSubmatch(body)
	if name == nil {
		http.Error(w, "no model", http.StatusBadRequest)
		return
	}
	load, _ := workload.Find(string(name[1]))
	if n := bytes.Count(body, []byte(workload.ToolDescription)); n != load.Tools || bytes.Count(body, []byte("Message ")) != load.History {
		http.Error(w, "the request lacks some of the tools or of the history", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta, finish, usage string) {
		_, _ = fmt.Fprintf(w, `data: {"id":"chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG","object":"chat.completion.chunk","created":1798880000,"model":"%s",`+
			`"service_tier":"default","system_fingerprint":"fp_fc9f1d7035","choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}],"usage":%s,"obfuscation":"%s"}`+"\n\n",
			load.Name, delta, finish, usage, rand.Text()[:mathrand.N(16)])
		w.(http.Flusher).Flush()
	}
	send(`{"role":"assistant","content":""}`, "null", "null")
	finish := `"stop"`
	if done := bytes.Count(body, []byte(`"tool_call_id"`)); done < load.Calls {
		finish = `"tool_calls"`
		send(fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":""}}]}`, done, workload.ToolName(done)), "null", "null")
		for _, part := range []string{`{"`, "query", `":"`, "my", " orders", `","`, "limit", `":`, "10", "}"} {
			send(fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}`, part), "null", "null")
		}
	} else {
		if load.AtOnce {
			m.await(r, load.Turns)
		}
		for range load.Chunks {
			send(`{"content":"`+workload.Piece+`"}`, "null", "null")
			time.Sleep(time.Duration(load.PaceMS) * time.Millisecond)
		}
	}
	send("{}", finish, fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":20,"total_tokens":%d}`, len(body)/4, len(body)/4+20))
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

// await holds a request until n are open.
func (m *mock) await(r *http.Request, n int) {
	m.mu.Lock()
	if m.waiting == 0 {
		m.allOpen = make(chan struct{})
	}
	allOpen := m.allOpen
	m.waiting++
	if m.waiting == n {
		m.waiting = 0
		close(allOpen)
	}
	m.mu.Unlock()
	select {
	case <-allOpen:
	case <-r.Context().Done():
	}
}
