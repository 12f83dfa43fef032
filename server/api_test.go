package server_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestApprovalIsAnsweredOnceAndRecordsTheCaller(t *testing.T) {
	var bought atomic.Int32
	s := serve(t, shopper(&bought), server.Config{Authenticate: byName}).as("ada")
	s.has(s.ask("a", "Buy tea"), `"status":"waiting"`, `"approval.requested"`)
	s.has(s.want(200, "GET /v1/inbox", ""), `"title":"Buy tea"`, `"tool":"buy"`)

	s.has(s.want(400, "POST /v1/sessions/a/answers", `{"decision":"approve","by":"grace"}`), `unknown field \"by\"`)
	s.has(s.answer(400, "a", `"reason":"Hm"`), "decision")
	s.answer(400, "a", `"value":{}`)
	s.want(409, "POST /v1/sessions/a/answers", `{"decision":"approve","request_id":"other"}`)
	s.has(s.answer(200, "a", `"decision":"approve","arguments":{"item":"coffee"}`), "bought coffee", `"status":"done"`)

	s.has(s.want(200, "GET /v1/sessions/a/log?names=request.*,message.text", ""), `"by":"ada"`, `"sender":"ada"`)
	s.has(s.want(200, "GET /v1/inbox", ""), `"waiting":[]`)
	if bought.Load() != 1 {
		t.Errorf("bought %d times", bought.Load())
	}
}

func TestAnAnswerSettlesOnlyTheRequestThatItNames(t *testing.T) {
	var bought atomic.Int32
	s := serve(t, shopper(&bought), server.Config{})
	const route = "POST /v1/sessions/a/answers"
	s.ask("a", "Buy tea")
	first := s.waiting("a")
	s.has(s.want(400, route, `{"decision":"approve"}`), "request_id")
	s.has(s.want(400, route, `{"decision":"approve","call_id":"`+first.CallID+`"}`), "request_id")
	s.want(409, route, `{"decision":"approve","request_id":"`+first.CallID+`"}`)

	s.answer(200, "a", `"decision":"approve"`)
	s.ask("a", "More")
	s.has(s.want(409, route, `{"decision":"approve","request_id":"`+first.RequestID+`"}`), "already answered")
	if bought.Load() != 1 {
		t.Errorf("bought %d times", bought.Load())
	}
}

func TestAnAllowedToolIsListedAndCanBeRevoked(t *testing.T) {
	delegating := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if req.Messages[len(req.Messages)-1].Role != model.RoleUser {
			return model.Reply{Text: "Done."}, nil
		}
		return modeltest.Call("delegate", `{"agent":"shopper","task":"Buy tea"}`)(req)
	})
	for name, agent := range map[string]*errand.Agent{
		"buy":         shopper(new(atomic.Int32)),
		"shopper/buy": {Name: "lead", Model: delegating, Team: []*errand.Agent{shopper(new(atomic.Int32))}},
	} {
		s := serve(t, agent, server.Config{Authenticate: byName}).as("ada")
		s.has(s.ask("a", "Buy tea"), `"offers_always":true`)
		s.answer(200, "a", `"decision":"approve","always":true`)
		s.has(s.ask("a", "Again"), `"status":"done"`)
		s.has(s.want(200, "GET /v1/sessions/a/allowed", ""), `"tool":"`+name+`"`, `"by":"ada"`)

		revoke := "DELETE /v1/sessions/a/allowed/" + url.PathEscape(name)
		s.as("root").want(204, revoke, "")
		s.has(s.want(400, revoke, ""), "nothing to revoke")
		s.has(s.want(200, "GET /v1/sessions/a/allowed", ""), `"allowed":[]`)
		s.has(s.want(200, "GET /v1/sessions/a/log?names=approval.revoked", ""), `"by":"root"`)
		s.has(s.ask("a", "Again"), `"status":"waiting"`)
	}
}

func TestAnswerSuppliesAFileAndASecret(t *testing.T) {
	type form struct {
		Photo tool.File   `json:"photo"`
		PIN   tool.Secret `json:"pin"`
	}
	post := tool.Read("post", "Post a photo", func(_ context.Context, f form) (string, error) {
		return fmt.Sprintf("%s holds %s, and the PIN has %d digits", f.Photo.Name, f.Photo.Data, len(f.PIN)), nil
	})
	s := serve(t, &errand.Agent{Tools: tool.Set{post}, Model: modeltest.New(modeltest.Call("post", `{}`), modeltest.Say("Done."))}, server.Config{})
	s.has(s.ask("a", "Post it"), "input.requested")
	s.answer(200, "a", `"value":{"pin":"pin-9731"},"files":{"photo":[{"name":"a.png","data":"cGl4ZWxz"}]}`)
	log := s.want(200, "GET /v1/sessions/a/log", "")
	s.has(log, "a.png holds pixels, and the PIN has 8 digits")
	s.lacks(log, "pin-9731")
}

func TestRepeatedMessageCountsOnce(t *testing.T) {
	s := serve(t, &errand.Agent{Model: modeltest.New(modeltest.Say("Once."))}, server.Config{})
	for range 2 {
		s.has(s.want(200, "POST /v1/sessions/a/messages?wait=true", "\uFEFF"+`{"id":"m1","text":"Hi"}`), `"text":"Once."`, `"after":0`)
	}
}

func TestAMessageIDIsShortAndNamesOneMessage(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	for route, format := range map[string]string{
		"POST /v1/sessions/a/messages": `{"id":%q,"text":%q}`,
		"POST /v1/sessions/b/events":   `{"name":"message.text","id":%q,"text":%q}`,
		"POST /agui":                   `{"threadId":"c","runId":"r","messages":[{"id":%q,"role":"user","content":%q}]}`,
	} {
		s.open(route, fmt.Sprintf(format, "m1", "Hi")).text()
		if route != "POST /agui" { // there it is an edit
			s.has(s.want(409, route, fmt.Sprintf(format, "m1", "Bye")), "already used")
		}
		s.has(s.want(400, route, fmt.Sprintf(format, strings.Repeat("m", 1025), "Hi")), "id")
	}
}

func TestAStoppedRunGoesOnWhenResumed(t *testing.T) {
	chunks := make(chan model.Chunk)
	s := serve(t, &errand.Agent{Model: piped(chunks)}, server.Config{})
	s.want(202, "POST /v1/sessions/a/messages", `{"text":"Hi"}`)
	chunks <- model.Chunk{Text: "Hel"}
	s.want(202, "POST /v1/sessions/a/stop", "")
	for _, data := range s.open("GET /v1/sessions/a/events?names=agent.stopped", "").frames() {
		s.has(data, `"status":"stopped"`)
		break
	}
	go func() { chunks <- model.Chunk{Reply: &model.Reply{Text: "Hello.", Finish: model.FinishStop}} }()
	s.has(s.want(200, "POST /v1/sessions/a/resume?wait=true", ""), `"text":"Hello."`)
}

func TestListPagesAndDelete(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	want := []string{"a", "b/ü _", "c"}
	for _, id := range want {
		s.ask(url.PathEscape(id), "Hi")
	}
	var got []string
	for cursor := ""; ; {
		page := parse[struct {
			Sessions []store.Info `json:"sessions"`
			Next     string       `json:"next"`
		}](t, s.want(200, "GET /v1/sessions?limit=2&cursor="+url.QueryEscape(cursor), ""))
		for _, info := range page.Sessions {
			got = slices.Insert(got, 0, info.ID)
		}
		cursor = page.Next
		if cursor == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q", got)
	}
	s.has(s.want(200, "GET /v1/sessions/a", ""), `"status":"idle"`, `"requests":1`)
	s.has(s.want(200, "GET /v1/sessions/a/log?limit=1", ""), `"after":1,"more":true`)
	s.want(204, "DELETE /v1/sessions/a", "")
	s.want(404, "GET /v1/sessions/a", "")
}

func TestUploadsAndArtifactsDownloadAndNeverRun(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", "../notes.txt")
	s.must(err)
	large := strings.Repeat("x", 2*event.InlineLimit)
	_, err = io.WriteString(file, large)
	s.must(err)
	s.must(form.WriteField("text", "Read this"))
	s.must(form.Close())
	s.want(400, "POST /v1/sessions/a/files", body.String()[:body.Len()-70], "Content-Type", form.FormDataContentType())
	s.want(200, "POST /v1/sessions/a/files?wait=true", body.String(), "Content-Type", form.FormDataContentType())
	if got := s.want(200, "GET /v1/sessions/a/files/1", ""); got != large {
		t.Errorf("downloaded %d bytes", len(got))
	}
	s.want(404, "GET /v1/sessions/a/files/2", "")

	for version, page := range []string{"<script>1</script>", "<script>2</script>"} {
		s.want(202, "POST /v1/sessions/a/events", fmt.Sprintf(`{"name":"artifact.created","version":%d,"file":{"name":"a b.html","data":%q}}`,
			version+1, base64.StdEncoding.EncodeToString([]byte(page))))
	}
	s.has(s.want(200, "GET /v1/sessions/a/artifacts", ""), `"name":"a b.html"`, `"version":2`)
	s.has(s.want(200, "GET /v1/sessions/a/artifacts/a%20b.html", ""), ">2<")
	s.has(s.want(200, "GET /v1/sessions/a/artifacts/a%20b.html?version=1", ""), ">1<")
	header := s.open("GET /v1/sessions/a/artifacts/a%20b.html", "").header
	s.has(header.Get("Content-Disposition"), `attachment; filename="a b.html"`)
	s.has(header.Get("Content-Security-Policy"), "sandbox")
	s.has(header.Get("X-Content-Type-Options"), "nosniff")
}

func TestPublishAndBroadcastForgeNothing(t *testing.T) {
	agent := talker()
	agent.Signals = []string{"signal.alarm"}
	root := serve(t, agent, server.Config{Authenticate: byName}).as("root")
	ada := root.as("ada")
	ada.ask("a", "Hi")
	for _, name := range []string{"request.answered", "action.completed", "llm.message", "made.up"} {
		root.has(root.want(400, "POST /v1/sessions/a/events", `{"name":"`+name+`"}`), "cannot be published")
		root.want(400, "POST /v1/broadcasts", `{"name":"`+name+`"}`)
	}
	ada.want(403, "POST /v1/sessions/a/events", `{"name":"github.issues"}`)
	ada.want(403, "POST /v1/sessions/a/events", `{"name":"message.text","text":"Hi","sender":"root"}`)
	ada.want(403, "POST /v1/broadcasts", `{"name":"signal.alarm"}`)
	ada.want(202, "POST /v1/sessions/a/events", `{"name":"status.updated","text":"Packing"}`)
	root.want(202, "POST /v1/broadcasts", `{"name":"signal.alarm","data":{"floor":3}}`)
	ada.has(ada.want(200, "GET /v1/sessions/a/log", ""), "Packing", `"floor":3`)
}

func TestBadRequestsNameTheCause(t *testing.T) {
	s := serve(t, talker(), server.Config{MaxBody: 1000})
	s.ask("a", "Hi")
	const send = "POST /v1/sessions/new/messages"
	for _, c := range []struct {
		status             int
		route, body, cause string
	}{
		{400, send, ``, "no body"},
		{400, send, `{"text":`, "not valid JSON"},
		{400, send, `{"text":"a"} more`, "not valid JSON"},
		{400, send, `["a"]`, "JSON object"},
		{400, send, `{"text":7}`, `\"text\" has the wrong type`},
		{400, send, `{"txt":"a"}`, `unknown field \"txt\"`},
		{400, send, `{"text":"  "}`, "empty"},
		{400, send, `{"files":[{"name":"a","data":"*"}]}`, "files/0/data"},
		{400, send + "?wait=soon", `{"text":"a"}`, "wait"},
		{413, send, `{"text":"` + strings.Repeat("a", 1000) + `"}`, "1000 bytes"},
		{400, "POST /v1/sessions/a%0Ab/messages", `{"text":"a"}`, "session id"},
		{415, "POST /v1/sessions/a/files", `{}`, "multipart"},
		{404, "POST /v1/sessions/new/stop", ``, "not found"},
		{404, "POST /v1/sessions/new/answers", `{"decision":"deny"}`, "not found"},
		{400, "GET /v1/sessions/a/events?after=x", ``, "cursor"},
		{400, "GET /v1/sessions/a/events?after=99", ``, "past"},
		{400, "GET /v1/sessions?status=asleep", ``, "status"},
		{400, "GET /v1/sessions?cursor=x", ``, "cursor"},
		{400, "GET /v1/sessions?limit=-1", ``, "limit"},
		{400, "GET /v1/tools", ``, "as q"},
		{400, "POST /agui", `{}`, "threadId"},
		{404, "GET /v1/nothing", ``, "no such route"},
		{405, "GET /v1/sessions/a/messages", ``, "POST"},
	} {
		s.has(s.want(c.status, c.route, c.body), c.cause)
	}
	s.want(404, "GET /v1/sessions/new", "")
}

func TestOverviewCountsEachRunOnce(t *testing.T) {
	var bought atomic.Int32
	agent := shopper(&bought)
	agent.Approval.Auto = "test"
	s := serve(t, agent, server.Config{})
	s.ask("a", "Buy tea")
	s.has(s.want(200, "GET /v1/overview", ""), `"requests":1,"done":1,"failed":0`, `"name":"buy","calls":1`)
	s.ask("a", "More")
	s.ask("b", "Buy tea")
	s.has(s.want(200, "GET /v1/overview?hours=1", ""), `"sessions":2`, `"runs":3`, `"name":"buy","calls":3`)
	s.want(204, "DELETE /v1/sessions/a", "")
	s.ask("a", "Buy tea")
	s.has(s.want(200, "GET /v1/overview", ""), `"runs":2`, `"name":"buy","calls":2`)
}

func TestExplorerShowsTheRankingAndTheOffer(t *testing.T) {
	s := serve(t, &errand.Agent{Name: "lead", Model: modeltest.New(), Team: []*errand.Agent{shopper(nil)}}, server.Config{})
	s.has(s.want(200, "GET /v1/about", ""), `"name":"lead"`, `"name":"shopper"`, `"flow":false`)
	s.has(s.want(200, "GET /v1/tools?agent=shopper&q=buy+an+item", ""), `"name":"buy"`, `"offered":true`, `"permission":"ask"`, `"parameters":{`)
	s.want(404, "GET /v1/tools?agent=nobody&q=buy", "")
	s.want(404, "GET /v1/flow", "")
}

func TestFlowGivesItsGraph(t *testing.T) {
	f, err := flow.New(flow.Config{States: []flow.State{{Name: "start"}}})
	if err != nil {
		t.Fatal(err)
	}
	s := serve(t, f, server.Config{})
	s.has(s.want(200, "GET /v1/flow", ""), `"name":"start"`)
}
