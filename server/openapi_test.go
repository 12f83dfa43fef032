package server_test

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool/openapi"
)

func (s site) ownAPI() *openapi.API {
	config := openapi.Config{BaseURL: s.web.URL, Client: s.web.Client(), Auth: map[string]string{"token": token}}
	api, err := openapi.Parse(s.Context(), []byte(s.want(200, "GET /v1/openapi.yaml", "")), config)
	s.must(err)
	return api
}

func TestDocumentDescribesEveryRoute(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	tools, err := s.ownAPI().Tools(t.Context())
	s.must(err)
	var described []string
	for _, tool := range tools {
		if tool.Operation != "GET /healthz" && !strings.Contains(tool.Operation, " /v1/login") { // which need no caller
			described = append(described, tool.Operation)
		}
	}
	slices.Sort(described)
	if !slices.Equal(described, s.server.Routes()) {
		t.Errorf("described %q\nserved %q", described, s.server.Routes())
	}
}

func TestErrandDrivesItsOwnServer(t *testing.T) {
	var bought atomic.Int32
	s := serve(t, shopper(&bought), server.Config{})
	driver := &errand.Agent{
		Tools: s.ownAPI(), Selection: errand.Selection{All: true}, Approval: errand.Approval{Auto: "test"},
		Model: modeltest.New(
			modeltest.Call("sendMessage", `{"id":"a","wait":true,"body":{"text":"Buy tea"}}`),
			modeltest.Call("getInbox", `{}`),
			func(req *model.Request) (model.Reply, error) {
				id := regexp.MustCompile(`"request_id":"[^"]+"`).FindString(req.Messages[len(req.Messages)-1].Text)
				return modeltest.Call("answerRequest", `{"id":"a","wait":true,"body":{"decision":"approve",`+id+`}}`)(req)
			},
			modeltest.Call("publishEvent", `{"id":"a","body":{"name":"status.updated","text":"Packed"}}`),
			modeltest.Call("readLog", `{"id":"a","names":"status.*"}`),
			modeltest.Call("deleteSession", `{"id":"a"}`),
			modeltest.Say("Done."),
		),
	}
	results := map[string]string{}
	_, err := errand.New(driver, errand.Config{}).Session("driver").Ask(t.Context(), "Have the other agent buy tea",
		errand.On(func(e event.CallEnded) { results[e.Tool] = string(e.Result) }))
	s.must(err)
	s.has(results["getInbox"], `"tool":"buy"`)
	s.has(results["answerRequest"], "bought tea")
	s.has(results["readLog"], "Packed")
	s.want(404, "GET /v1/sessions/a", "")
}
