package model_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// TestLive needs a llama.cpp server with a text-only model that does not reason,
// and a context of at most 32,768 tokens. The smallest model will do.
func TestLive(t *testing.T) {
	url := os.Getenv("ERRAND_LIVE_URL")
	if url == "" {
		t.Skip("set ERRAND_LIVE_URL to a llama.cpp server, such as http://127.0.0.1:8080/v1")
	}
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for _, p := range []fixture.Protocol{fixture.Chat, fixture.Responses, fixture.Anthropic} {
		t.Run(p.Name, func(t *testing.T) {
			config := model.Config{BaseURL: url, Client: client, MaxTokens: 8, Temperature: new(0.0), Retries: -1}
			m := p.Adapter("local", config)
			answers := func(req *model.Request) outcome {
				o := collect(t, m, req)
				if o.err != nil || o.Usage.Input == 0 || o.Usage.Output == 0 {
					t.Fatalf("got %+v and %v", o.Reply, o.err)
				}
				t.Logf("%+v", *o.Reply)
				return o
			}
			answers(fixture.Ask("What is the capital of France?"))
			equal(t, "the finish at the bound", answers(fixture.Ask("Write a long story.")).Finish, model.FinishLength)
			collect(t, m, fixture.Ask(strings.Repeat("word ", 40_000))).fails(t, model.KindOverflow)

			blind := fixture.Ask("Look", fixture.PNG)
			blind.Messages = append(blind.Messages, fixture.User("What is the capital of France?"))
			holds(t, strings.Join(answers(blind).warnings, ""), fixture.PNG.Name)

			// Even the smallest model makes a call once it has seen itself do so.
			req := &model.Request{Tools: []model.Tool{fixture.Tool("getBook")}, MaxTokens: 40}
			for i := range 3 {
				call := model.Call{ID: fmt.Sprint("call", i), Name: "getBook", Arguments: fmt.Sprintf(`{"year":196%d}`, i)}
				req.Messages = slices.Concat(req.Messages, fixture.Ask(fmt.Sprint("Get the book of 196", i)).Messages,
					fixture.Step(&model.Reply{Calls: []model.Call{call}}), fixture.Step(&model.Reply{Text: "Done."}))
			}
			req.Messages = append(req.Messages, fixture.User("Get the book of 1965"))
			if o := answers(req); len(o.Calls) == 0 || o.Calls[0].Name != "getBook" || !strings.HasPrefix(o.Calls[0].Arguments, "{") {
				t.Errorf("got %+v, want a call", o.Reply)
			}
		})
	}
}
