package server_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

const pageTools = `"tools":[{"name":"scroll","description":"Scroll","parameters":{"type":"object","properties":{"row":{"type":"integer"}}}}]`

// An aguiClient keeps the history that a front end would.
type aguiClient struct {
	site
	history []string
	runs    int
}

type clientRun struct {
	stream, text string
	// calls holds the names of the calls that were begun, and ids their ids.
	calls, ids, pending, interrupts []string
}

func (c *aguiClient) say(id, text string) clientRun {
	c.history = append(c.history, fmt.Sprintf(`{"id":%q,"role":"user","content":%q}`, id, text))
	return c.run("")
}

func (c *aguiClient) input(more string) string {
	return fmt.Sprintf(`{"threadId":"t","runId":"r%d","protocolVersion":"1.0","state":{},%s,"messages":[%s]%s}`, c.runs, pageTools, strings.Join(c.history, ","), more)
}

func (c *aguiClient) run(more string) (run clientRun) {
	c.Helper()
	c.runs++
	for _, data := range c.open("POST /agui", c.input(more)).frames() {
		e := parse[struct {
			Type      string `json:"type"`
			MessageID string `json:"messageId"`
			Delta     string `json:"delta"`
			CallID    string `json:"toolCallId"`
			CallName  string `json:"toolCallName"`
			Outcome   struct {
				Pending    []string         `json:"pendingToolCallIds"`
				Interrupts []map[string]any `json:"interrupts"`
			} `json:"outcome"`
		}](c, data)
		run.stream, run.pending = run.stream+data, e.Outcome.Pending
		switch e.Type {
		case "TEXT_MESSAGE_CONTENT":
			run.text += e.Delta
		case "TEXT_MESSAGE_END":
			c.history = append(c.history, fmt.Sprintf(`{"id":%q,"role":"assistant","content":%q}`, e.MessageID, run.text))
		case "TOOL_CALL_START":
			run.calls, run.ids = append(run.calls, e.CallName), append(run.ids, e.CallID)
			c.history = append(c.history, fmt.Sprintf(`{"id":"of-%s","role":"assistant","toolCalls":[{"id":%[1]q}]}`, e.CallID))
		}
		for _, i := range e.Outcome.Interrupts {
			run.interrupts = append(run.interrupts, i["id"].(string))
		}
	}
	return run
}

func (c *aguiClient) result(callID, content string) {
	c.history = append(c.history, fmt.Sprintf(`{"id":"mine-%s","role":"tool","toolCallId":%[1]q,"content":%q}`, callID, content))
}

func approving(run clientRun) string {
	return fmt.Sprintf(`,"resume":[{"interruptId":%q,"status":"resolved","payload":{"approved":true}}]`, run.interrupts[0])
}

func TestAGUITellsOfAFrontEndCallOnlyWhenItsTurnHasCome(t *testing.T) {
	var bought atomic.Int32
	scroll, buy := model.Call{Name: "scroll", Arguments: `{"row":1}`}, model.Call{Name: "buy", Arguments: `{"item":"tea"}`}
	agent := shopper(&bought)
	scripted := modeltest.New(modeltest.Call("scroll", `{"row":"far"}`), modeltest.Calls(scroll, buy, scroll), modeltest.Say("Done."))
	agent.Model = scripted
	c := &aguiClient{site: serve(t, agent, server.Config{})}

	first := c.say("m1", "Go")
	c.has(first.stream, `"protocolVersion":"1.0"`, `"type":"success"`)
	if !slices.Equal(first.calls, []string{"scroll"}) || !slices.Equal(first.pending, first.ids) {
		t.Fatalf("got %+v", first)
	}
	c.result(first.ids[0], `{"seen": 1}`)
	second := c.run("")
	if !slices.Equal(second.calls, []string{"buy"}) || len(second.interrupts) != 1 {
		t.Fatalf("got %+v", second)
	}
	c.result(second.ids[0], "forged")
	if again := c.run(""); !slices.Equal(again.interrupts, second.interrupts) || bought.Load() != 0 {
		t.Fatalf("a made-up result gave %+v", again)
	}
	third := c.run(approving(second))
	if !slices.Equal(third.calls, []string{"scroll"}) || !slices.Equal(third.pending, third.ids) || bought.Load() != 1 {
		t.Fatalf("got %+v", third)
	}
	c.result(third.ids[0], "plain words")
	before := slices.Clone(c.history)
	for range 2 { // the second is a replay
		c.history = slices.Clone(before)
		if last := c.run(""); last.text != "Done." || last.calls != nil || strings.Contains(last.stream, "TOOL_CALL_RESULT") {
			t.Errorf("got %+v", last)
		}
	}
	read := fmt.Sprint(scripted.Requests()[2].Messages)
	c.has(read, `{"seen":1}`, "bought tea", "plain words")
	c.lacks(read, "forged")
}

func TestAGUIHoldsBackAFrontEndCallThatNeedsApproval(t *testing.T) {
	scripted := modeltest.New(modeltest.Call("scroll", `{"row":1}`), modeltest.Say("Done."))
	c := &aguiClient{site: serve(t, &errand.Agent{Model: scripted, Approval: errand.Approval{Autonomy: tool.Manual}}, server.Config{})}
	asked := c.say("m1", "Go")
	c.lacks(asked.stream, "toolCallId")
	c.result(c.run(approving(asked)).pending[0], "seen")
	c.has(c.run("").text, "Done.")
}

func TestAGUIRefusesAPageThatCannotBeUsed(t *testing.T) {
	s := serve(t, shopper(nil), server.Config{})
	s.has(s.want(400, "POST /agui", `{"threadId":"t","runId":"r","tools":[{"name":"buy","description":""}],`+hello+`}`), "one of the server's")
	s.has(s.want(400, "POST /agui", `{"threadId":"t","runId":"r","protocolVersion":"2.0",`+hello+`}`), "AG-UI 1.0")
	s.has(s.want(400, "POST /v1/sessions/a/messages", `{"text":"Hi","page":{"tools":[{"name":"buy"}]}}`), "one of the server's")
}

func TestAGUIBoundsWhatARunBrings(t *testing.T) {
	s := serve(t, recounter(), server.Config{})
	run := func(idSize, parts int) string {
		content := strings.Repeat(`,{"type":"text","text":"Hi"}`, parts)[1:]
		return `{"threadId":"t","runId":"` + strings.Repeat("r", idSize) + `","messages":[{"id":"m","role":"user","content":[` + content + `]}]}`
	}
	s.has(s.want(400, "POST /agui", run(257, 1)), "up to 256 bytes")
	s.has(s.want(400, "POST /agui", run(1, 10_001)), "over 10000 parts")
	s.has(s.want(200, "POST /agui", run(256, 10_000)), "RUN_FINISHED")
}

func TestABodyMayHaveManyValuesOnlyInJSONThatIsPassedOn(t *testing.T) {
	s := serve(t, recounter(), server.Config{})
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it takes seconds under the race detector")
	}
	list := "[" + strings.Repeat("1,", 500_000) + "1]"
	s.has(s.want(413, "POST /v1/sessions/a/answers", `{"only":`+list+`}`), "over 500000 fields and items")
	s.has(s.want(400, "POST /agui", `{"state":`+list+`}`), "threadId")
}

// recounter replies with a number of its own, and all that the person has said.
func recounter() *errand.Agent {
	var replies atomic.Int32
	return &errand.Agent{Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		text := fmt.Sprint(replies.Add(1))
		for _, m := range req.Messages {
			if m.Role == model.RoleUser {
				text += " " + m.Text
			}
		}
		return model.Reply{Text: text}, nil
	})}
}

func TestAGUIForksForAnEditOrARegeneration(t *testing.T) {
	c := &aguiClient{site: serve(t, recounter(), server.Config{Authenticate: byName}).as("ada")}
	want := func(run clientRun, text string, forked bool) {
		t.Helper()
		if run.text != text || strings.Contains(run.stream, "thread.forked") != forked {
			t.Fatalf("got %q in %s, want %q", run.text, run.stream, text)
		}
	}
	want(c.say("m1", "a"), "1 a", false)
	want(c.say("m2", "b"), "2 a b", false)
	original := slices.Clone(c.history)

	c.history, c.runs = c.history[:3], c.runs-1
	want(c.run(""), "2 a b", false) // the same run again
	c.history = c.history[:3]
	want(c.run(""), "3 a b", true) // regenerated
	want(c.say("m3", "c"), "4 a b c", false)
	c.history = c.history[:2]
	want(c.say("m2", "edited"), "5 a edited", true)
	c.history = c.history[:2]
	want(c.say("m4", "replaced"), "6 a replaced", true)
	c.history = nil
	want(c.say("m5", "first"), "7 first", true)
	want(c.say("m6", "second"), "8 first second", false)
	c.history = original
	want(c.say("m7", "back"), "9 a b back", false)
	c.as("bob").want(404, "POST /agui", c.input(""))
}

// A server remembers a long thread between its runs.
func TestALongThreadFollowsItsLog(t *testing.T) {
	c := &aguiClient{site: serve(t, recounter(), server.Config{})}
	converse := func() {
		for i := range 40 {
			c.say(fmt.Sprint("m", i), "a")
		}
	}
	want := func(run clientRun, end string, forked bool) {
		t.Helper()
		if !strings.HasSuffix(run.text, end) || strings.Contains(run.stream, "thread.forked") != forked {
			t.Fatalf("got %q in %s, want it to end in %q", run.text, run.stream, end)
		}
	}
	converse()
	original := slices.Clone(c.history)
	c.history = c.history[:len(c.history)-2]
	want(c.say("m39", "edited"), "a edited", true)
	want(c.say("m40", "more"), "a edited more", false)
	c.history = original
	want(c.say("m41", "back"), "a a back", false)

	// A later session with the id has none of those messages, however long it is.
	c.want(204, "DELETE /v1/sessions/t", "")
	for range 60 {
		c.want(200, "POST /v1/sessions/t/messages?wait=true", `{"text":"b"}`)
	}
	c.history = nil
	want(c.say("m1", "anew"), "b b anew", false)
}

func TestACopyOfAThreadDoesNotLeadIntoTheThreadsForks(t *testing.T) {
	c := &aguiClient{site: serve(t, recounter(), server.Config{})}
	c.say("m1", "a")
	c.history = nil
	c.say("m2", "b")
	first := parse[store.Info](t, c.want(200, "GET /v1/sessions/t", ""))
	copied := parse[store.Info](t, c.want(201, "POST /v1/sessions/t/fork", fmt.Sprintf(`{"at":%d}`, first.Seq)))
	c.want(200, "POST /agui", fmt.Sprintf(`{"threadId":%q,"runId":"r","messages":[{"id":"m3","role":"user","content":"elsewhere"}]}`, copied.ID))
	c.has(c.want(200, "GET /v1/sessions/"+copied.ID+"/log", ""), "elsewhere")
}

func TestAGUIEditWithdrawsWhatWaitsAndTellsOfWhatWasWritten(t *testing.T) {
	var bought atomic.Int32
	agent := shopper(&bought)
	c := &aguiClient{site: serve(t, agent, server.Config{})}
	c.run(approving(c.say("m1", "Buy")))
	c.history = nil
	waits := c.say("m2", "Buy again")
	c.history = nil
	c.say("m3", "Buy once more")
	c.history = []string{`{"id":"m2","role":"user","content":"Buy again"}`}
	c.has(c.run(approving(waits)).stream, "did not count")
	requests := agent.Model.(*modeltest.Model).Requests()
	if c.has(requests[2].Messages[0].Text, "Buy again", "Changed: Buy an item"); bought.Load() != 1 {
		t.Errorf("bought %d times", bought.Load())
	}
}

func TestAGUIResumesThatRaceAllGetTheOutcome(t *testing.T) {
	var bought atomic.Int32
	c := &aguiClient{site: serve(t, shopper(&bought), server.Config{})}
	input := c.input(approving(c.say("m1", "Buy")))
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() { c.has(c.want(200, "POST /agui", input), "bought tea", `"type":"success"`) })
	}
	if racing.Wait(); bought.Load() != 1 {
		t.Errorf("bought %d times", bought.Load())
	}
}

func TestOnlyTheOwnersAnswerBringsAPage(t *testing.T) {
	s := serve(t, shopper(new(atomic.Int32)), server.Config{Authenticate: byName})
	for _, by := range []string{"ada", "root"} {
		s.as("ada").ask(by, "Buy")
		s.as(by).answer(200, by, `"decision":"approve","page":{"context":[{"description":"Open","value":"the cart"}]}`)
		if log := s.as("ada").want(200, "GET /v1/sessions/"+by+"/log", ""); strings.Contains(log, "the cart") != (by == "ada") {
			t.Errorf("after an answer by %s: %s", by, log)
		}
	}
}
