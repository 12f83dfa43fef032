package a2a_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
	"github.com/errand/errand/store"
)

const (
	completed = sdk.TaskStateCompleted
	asks      = sdk.TaskStateInputRequired
)

func (c *client) fetch(method, address, body string) (int, string) {
	c.Helper()
	r, err := http.NewRequestWithContext(c.Context(), method, address, strings.NewReader(body))
	c.must(err)
	resp, err := c.RoundTrip(r)
	c.must(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	c.must(err)
	return resp.StatusCode, string(reply)
}

func TestTheCardIsPrivateUnlessToldOtherwise(t *testing.T) {
	const path = "/.well-known/agent-card.json"
	s := serve(t)
	status, _ := s.as("").fetch("GET", s.web.URL+path, "")
	s.has(status, "401")
	_, card := s.as("ada").fetch("GET", s.web.URL+path, "")
	s.has(card, "Sells tea", "Brews tea", "Bearer", s.web.URL+"/a2a", "!inner", "!refund", "!openid")

	s = (&site{config: a2a.Config{Public: true, Issuer: "https://id.example/", URL: "https://shop.example/"}}).start(t)
	_, card = s.as("").fetch("GET", s.web.URL+path, "")
	s.has(card, "Sells tea", "https://id.example/.well-known/openid-configuration", "https://shop.example/a2a", "!brew")
	extended, err := s.as("ada").GetExtendedAgentCard(t.Context(), new(sdk.GetExtendedAgentCardRequest))
	s.must(err)
	s.has(extended, "Brews tea")
}

func TestARepeatedMessageCountsOnce(t *testing.T) {
	ada := serve(t).as("ada")
	hello := words("hello")
	first := ada.send(hello, completed, "Heard: hello")
	next := words("again")
	next.ContextID = first.ContextID
	ada.send(next, completed, "Heard: again", "!hello")
	ada.has(ada.send(hello, completed), encoded(first))

	hello.Parts[0] = sdk.NewTextPart("other words")
	_, err := ada.try(hello)
	ada.fails(err, sdk.ErrInvalidParams)
	_, err = ada.try(sdk.NewMessageForTask(sdk.MessageRoleUser, first, sdk.NewTextPart("more")))
	ada.fails(err, sdk.ErrUnsupportedOperation)
	list, err := ada.ListTasks(t.Context(), new(sdk.ListTasksRequest))
	ada.must(err)
	ada.has(list, `"totalSize":2`)
}

// A request reads a log only from a pause, and a list reads all of it.
func TestATaskIsTheSameFromAnyPointOfALongContext(t *testing.T) {
	ada := serve(t).as("ada")
	var sent []*sdk.Message
	var tasks []*sdk.Task
	for range 3 {
		for _, text := range []string{"hello", "buy", "fail", "draw", "size", "hello"} {
			m := words(text)
			m.ContextID = "long"
			task, err := ada.try(m)
			ada.must(err)
			if text == "size" { // words that name a task join it
				ada.send(sdk.NewMessageForTask(sdk.MessageRoleUser, task, sdk.NewTextPart("never mind")), completed)
			}
			sent, tasks = append(sent, m), append(tasks, task)
		}
	}
	list, err := ada.ListTasks(t.Context(), &sdk.ListTasksRequest{IncludeArtifacts: true})
	ada.must(err)
	ada.has(list, fmt.Sprintf(`"totalSize":%d`, len(tasks)))
	for i, task := range tasks {
		now := ada.get(task)
		ada.has(list, encoded(now))
		ada.has(ada.send(sent[i], now.Status.State), encoded(now))
	}

	// No other event names a task, not even a message.
	info, err := ada.rt.Store().List(t.Context(), store.Query{})
	ada.must(err)
	for seq := range info[0].Seq + 2 {
		id := sdk.TaskID(fmt.Sprint("long.", seq))
		if !slices.ContainsFunc(tasks, func(task *sdk.Task) bool { return task.ID == id }) {
			_, err := ada.GetTask(t.Context(), &sdk.GetTaskRequest{ID: id})
			ada.fails(err, sdk.ErrTaskNotFound)
		}
	}
}

func TestAnApprovalOutlastsARestartAndCountsOnce(t *testing.T) {
	s := serve(t)
	task := s.as("ada").send(words("buy"), asks, "Buy tea", "To answer")
	s.stop()
	ada := s.start(t).as("ada")
	s.has(ada.get(task), encoded(task.Status))

	approval := answer(task, "decision", "approve")
	done := ada.send(approval, completed, "Heard: 1", "Buy tea")
	s.has(ada.send(approval, completed), encoded(done))
	_, err := ada.try(answer(task, "decision", "deny"))
	s.fails(err, sdk.ErrUnsupportedOperation)

	// The old answer does not cover the same write when it is proposed again.
	again := words("buy")
	again.ContextID = task.ContextID
	second := ada.send(again, asks)
	approval.TaskID = second.ID
	ada.send(approval, asks)
	s.hasBought(1)
}

func TestWordsNeverApprove(t *testing.T) {
	ada := serve(t).as("ada")
	task := ada.send(words("buy"), asks)
	asText := encoded(answer(task, "decision", "approve").Parts[0].Data())
	ada.send(sdk.NewMessageForTask(sdk.MessageRoleUser, task, sdk.NewTextPart(asText)), completed, string(task.ID))

	task = ada.send(words("buy"), asks)
	mixed := answer(task, "decision", "approve")
	mixed.Parts = append(mixed.Parts, sdk.NewTextPart("or rather not"))
	_, err := ada.try(mixed)
	ada.fails(err, sdk.ErrInvalidParams)

	yes := words("yes")
	yes.ContextID = task.ContextID
	ada.send(yes, completed, "!"+string(task.ID)+`"`)
	ada.is(ada.get(task), sdk.TaskStateCanceled)
	ada.hasBought(0)
}

func TestOnlyApproversApprove(t *testing.T) {
	s := serve(t)
	ada := s.as("ada")
	task := ada.send(words("refund"), asks, `"approvers":["manager"]`)
	_, err := ada.try(answer(task, "decision", "approve"))
	s.fails(err, sdk.ErrUnauthorized)
	s.hasBought(0)

	var last sdk.Event
	for e, err := range ada.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}) {
		s.must(err)
		if last == nil {
			grace := errand.Caller{ID: "grace", Roles: []string{"manager"}}
			inbox, err := s.rt.Inbox(t.Context(), grace, errand.InboxQuery{})
			s.must(err)
			_, err = s.rt.Session(inbox.Items[0].Session).As(grace).Answer(t.Context(), errand.Answer{RequestID: inbox.Items[0].Request.RequestID, Decision: event.Approve})
			s.must(err)
		}
		last = e
	}
	s.has(last, string(completed))
	s.hasBought(1)
}

func TestTheGuardIsAsked(t *testing.T) {
	readOrAct := func(ctx context.Context, _ server.Caller, _ store.Info) bool {
		return server.AttemptOf(ctx) == server.Read || server.AttemptOf(ctx) == server.Act
	}
	ada := (&site{guard: readOrAct}).start(t).as("ada")
	task := ada.send(words("buy"), asks)
	_, err := ada.try(answer(task, "decision", "approve"))
	ada.fails(err, sdk.ErrUnauthorized)
	_, err = ada.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: task.ID})
	ada.fails(err, sdk.ErrUnauthorized)
}

func TestFormsAndSignIns(t *testing.T) {
	ada := serve(t).as("ada")
	task := ada.send(words("size"), asks, "Which size?", `"required":["size"]`, "!the tool's own")
	for _, bad := range []any{"large", 1 << 60} {
		_, err := ada.try(answer(task, "value", map[string]any{"size": bad}))
		ada.fails(err, sdk.ErrInvalidParams)
	}
	ada.send(answer(task, "value", map[string]any{"size": 3}), completed, `{\"size\":3}`)
	ada.send(words("private"), sdk.TaskStateAuthRequired, "https://shop.example/login")
}

func TestOneCallerNeverSeesAnothersTask(t *testing.T) {
	s := serve(t)
	buy := words("buy")
	task := s.as("ada").send(buy, asks)
	for _, name := range []string{"mallory", "grace", "operator"} {
		other := s.as(name)
		_, err := other.GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
		s.fails(err, sdk.ErrTaskNotFound)
		_, err = other.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: task.ID})
		s.fails(err, sdk.ErrTaskNotFound)
		_, err = other.try(answer(task, "decision", "approve"))
		s.fails(err, sdk.ErrTaskNotFound)
		for _, err := range other.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}) {
			s.fails(err, sdk.ErrTaskNotFound)
		}
		list, err := other.ListTasks(t.Context(), &sdk.ListTasksRequest{ContextID: task.ContextID})
		s.must(err)
		s.has(list, `"tasks":[]`)
		same := words("hello")
		same.ID, same.ContextID = buy.ID, task.ContextID
		other.send(same, completed, "!buy")
	}
	s.has(s.as("ada").get(task), encoded(task))
}

func TestAFailureIsConcealed(t *testing.T) {
	s := serve(t)
	s.as("ada").send(words("fail"), sdk.TaskStateFailed, "the operator can read the cause", "!db.internal")
	s.as("operator").send(words("fail"), sdk.TaskStateFailed, "db.internal")
}

func TestFilesGoBothWays(t *testing.T) {
	s := serve(t)
	ada := s.as("ada")
	ada.send(sdk.NewMessage(sdk.MessageRoleUser, &sdk.Part{Content: sdk.Raw("leaves"), Filename: "tea.png", MediaType: "image/png"}), completed, "tea.png=leaves")
	task := ada.send(words("draw"), completed, `"raw":"dGVh"`)
	link := string(task.Artifacts[1].Parts[0].URL())
	if _, body := ada.fetch("GET", link, ""); len(body) != 2<<20 {
		t.Errorf("the link %q gave %d bytes", link, len(body))
	}
	status, _ := s.as("mallory").fetch("GET", link, "")
	s.has(status, "404")
}

func TestAStreamAddsUpToTheTask(t *testing.T) {
	ada := serve(t).as("ada")
	texts := map[sdk.ArtifactID]string{}
	var task *sdk.Task
	var last sdk.Event
	for e, err := range ada.SendStreamingMessage(t.Context(), &sdk.SendMessageRequest{Message: words("slow")}) {
		ada.must(err)
		switch e := e.(type) {
		case *sdk.Task:
			task = e
			close(ada.release)
		case *sdk.TaskArtifactUpdateEvent:
			if !e.Append {
				texts[e.Artifact.ID] = ""
			}
			texts[e.Artifact.ID] += e.Artifact.Parts[0].Text()
		}
		last = e
	}
	ada.has(last, string(completed))
	if whole := ada.get(task).Artifacts; len(whole) != 1 || len(texts) != 1 || texts[whole[0].ID] != whole[0].Parts[0].Text() {
		t.Errorf("streamed %v, stored %s", texts, encoded(whole))
	}
	for _, err := range ada.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}) {
		ada.fails(err, sdk.ErrUnsupportedOperation)
	}
}

func TestCancel(t *testing.T) {
	ada := serve(t).as("ada")
	working, err := ada.SendMessage(t.Context(), &sdk.SendMessageRequest{Message: words("slow"), Config: &sdk.SendMessageConfig{ReturnImmediately: true}})
	ada.must(err)
	ada.is(working.(*sdk.Task), sdk.TaskStateWorking)
	for _, task := range []*sdk.Task{working.(*sdk.Task), working.(*sdk.Task), ada.send(words("buy"), asks)} {
		task, err = ada.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: task.ID})
		ada.must(err)
		ada.is(task, sdk.TaskStateCanceled)
	}
	_, err = ada.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: ada.send(words("hi"), completed).ID})
	ada.fails(err, sdk.ErrTaskNotCancelable)
}

func TestListPagesAndFilters(t *testing.T) {
	ada := serve(t).as("ada")
	for _, text := range []string{"one", "two", "three"} {
		ada.send(words(text), completed)
	}
	ada.send(words("buy"), asks)
	req := &sdk.ListTasksRequest{Status: completed, PageSize: 2}
	page, err := ada.ListTasks(t.Context(), req)
	ada.must(err)
	ada.has(page, `"totalSize":3`, "three", "two", "!Heard: one", "!buy", "!artifactId")
	req.PageToken, req.IncludeArtifacts, req.HistoryLength = page.NextPageToken, true, new(0)
	page, err = ada.ListTasks(t.Context(), req)
	ada.must(err)
	ada.has(page, "Heard: one", "!two", "!history", `"nextPageToken":""`)
}

func TestBadRequestsStoreNothing(t *testing.T) {
	s := serve(t)
	const message = `{"message":{"messageId":"m","role":"ROLE_USER",`
	for _, c := range []struct{ version, params, code string }{
		{"", message + `"parts":[{"text":"Hi"}]}}`, "-32009"},
		{"0.3", message + `"parts":[{"text":"Hi"}]}}`, "-32009"},
		{"1.0", `{}`, "-32602"},
		{"1.0", message + `"parts":[null]}}`, "-32602"},
		{"1.0", message + `"parts":[{"text":" "}]}}`, "-32602"},
		{"1.0", message + `"parts":[{"url":"file:///a"}]}}`, "-32602"},
		{"1.0", message + `"contextId":"a~b","parts":[{"text":"Hi"}]}}`, "-32602"},
		{"1.0", message + `"taskId":"none","parts":[{"text":"Hi"}]}}`, "-32001"},
		{"1.0", message + `"parts":[{"text":"Hi"}]},"configuration":{"taskPushNotificationConfig":{"url":"https://a.example"}}}`, "-32003"},
	} {
		_, reply := s.as("ada").fetch("POST", s.web.URL+"/a2a?A2A-Version="+c.version, `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":`+c.params+`}`)
		s.has(reply, c.code)
	}
	sessions, err := s.store.List(t.Context(), store.Query{})
	if s.must(err); len(sessions) > 0 {
		t.Errorf("stored %v", sessions)
	}
}
