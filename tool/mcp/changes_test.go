package mcp_test

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/openapi"
)

var versions = []string{"2025-06-18", "2026-07-28"}

// A fence has five planks, whose colours can be changed and changed back.
type fence struct {
	mu     sync.Mutex
	planks [5]string
}

func newFence() *fence { return &fence{planks: [5]string{"red", "red", "red", "red", "red"}} }

func (f *fence) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.planks[:], " ")
}

func (f *fence) set(plank int, colour string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.planks[plank] = colour
}

func (f *fence) tools() tool.Set {
	type coat struct {
		Plank  int    `json:"plank"`
		Colour string `json:"colour"`
	}
	paint := tool.New("paint", "Paint a plank.", func(_ context.Context, c coat) (string, error) {
		f.set(c.Plank, c.Colour)
		return "painted", nil
	})
	paint.Change = func(_ context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
		var c coat
		err := stdjson.Unmarshal(call.Arguments, &c)
		name, old, next := fmt.Sprint("Plank ", c.Plank), jsonptr.Quote(strings.Fields(f.String())[c.Plank]), jsonptr.Quote(c.Colour)
		return tool.Change{
			Summary: "Paint a plank", Subject: name, Thing: name, Fields: []tool.FieldChange{{Name: "colour", Old: old, New: next}},
			Undo: func(*tool.Result) *tool.Inverse {
				back := fmt.Appendf(nil, `{"plank":%d,"colour":%s}`, c.Plank, old)
				return &tool.Inverse{Tool: "paint", Arguments: back, Expect: map[string]jsontext.Value{"colour": next}}
			},
		}, err
	}
	return tool.Set{paint}
}

func withPrograms() mcp.ServerConfig { return mcp.ServerConfig{Program: program.Tool()} }

const (
	paintOne = `{"name":"paint","arguments":{"plank":0,"colour":"blue"}}`
	paintAll = `for (let plank = 0; plank < 5; plank++) await tools.paint({plank, colour: "blue"}); return "finished"`
	allRed   = "red red red red red"
)

// A user gives prepared answers, and notes what they were shown.
type user struct {
	answers []*sdk.ElicitResult
	shown   []string
	// meanwhile, if set, happens while the first question is open.
	meanwhile func()
}

var (
	accept  = &sdk.ElicitResult{Action: "accept"}
	decline = &sdk.ElicitResult{Action: "decline"}
)

func giving(field, value string) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: "accept", Content: map[string]any{field: value}}
}

func (u *user) will(answers ...*sdk.ElicitResult) *user {
	*u = user{answers: answers}
	return u
}

func (u *user) options() *sdk.ClientOptions {
	return &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		u.shown = append(u.shown, req.Params.Message)
		if len(u.shown) > len(u.answers) {
			return nil, fmt.Errorf("one question too many: %s", req.Params.Message)
		}
		if len(u.shown) == 1 && u.meanwhile != nil {
			u.meanwhile()
		}
		return u.answers[len(u.shown)-1], nil
	}}
}

func (a agent) run(code string) string {
	a.t.Helper()
	return a.use("run_program", `{"code":`+string(jsonptr.Quote(code))+`}`)
}

func TestAWriteIsShownAsACardAndCanBeUndone(t *testing.T) {
	for _, version := range versions {
		f, u := newFence(), new(user)
		a := joined(t, f.tools(), mcp.ServerConfig{}, version, u.will(accept, decline, accept).options())
		contains(t, a.use("undo", `{}`), "failed: ", "nothing to undo")
		equal(t, a.use("call_tool", paintOne), "painted")
		contains(t, u.shown[0], "Paint a plank (can be undone)", "Plank 0  colour  red → blue", `{"plank":0,"colour":"blue"}`)

		contains(t, a.use("undo", `{}`), "Not approved")
		equal(t, f.String(), "blue red red red red")
		contains(t, a.use("undo", `{}`), "Changes done: 1")
		contains(t, u.shown[2], "Undo: 1 change", "blue → red")
		equal(t, f.String(), allRed)
	}
}

func TestARowThatSomebodyChangedIsAskedAboutAgain(t *testing.T) {
	for _, version := range versions {
		f, u := newFence(), new(user)
		a := joined(t, f.tools(), withPrograms(), version, u.will(accept, decline).options())
		u.meanwhile = func() { f.set(2, "green") }
		contains(t, a.run(paintAll), "Changes done: 4", "Not approved by the user: 1")
		contains(t, u.shown[1], "1 change", "Plank 2", "green → blue")
		equal(t, f.String(), "blue blue green blue blue")
	}
}

func TestAProgramsWritesAreConfirmedTogether(t *testing.T) {
	for _, version := range versions {
		f, u := newFence(), new(user)
		a := joined(t, f.tools(), withPrograms(), version, u.will(decline).options())
		contains(t, a.run(`try { `+paintAll+` } catch { await tools.paint({plank: 0, colour: "black"}) }`), "failed: ", "the program ended there")
		equal(t, f.String(), allRed)

		u.will(giving("leave_out", "two"), giving("leave_out", "99"), giving("leave_out", "2, 4-5"))
		contains(t, a.run(paintAll), "Changes done: 2", "finished")
		contains(t, u.shown[0], "5 changes", "5  Plank 4")
		contains(t, u.shown[1], `"two" is not a row`, "5 changes")
		contains(t, u.shown[2], "no row 99")
		equal(t, f.String(), "blue red blue red red")

		u.will(giving("leave_out", " "))
		contains(t, a.use("undo", `{}`), "Changes done: 2")
		equal(t, f.String(), allRed)
	}
}

func TestAClientThatCannotAskSendsNothing(t *testing.T) {
	f := newFence()
	a := joined(t, f.tools(), withPrograms(), "", nil)
	contains(t, a.run(paintAll), "failed: ", "this client cannot ask")
	equal(t, f.String(), allRed)
}

func TestACallThatAsksTooOftenSaysWhatWasDone(t *testing.T) {
	for _, version := range versions {
		a := serving(t, newFence().tools(), withPrograms(), version, func(*sdk.ElicitParams) map[string]any { return nil })
		contains(t, a.run(`while (String(await tools.paint({plank: 0, colour: "blue"})) == "painted");`), "failed: ", "only 9 times", "Changes done: 9")
	}
}

func TestAClientReachesOnlyItsOwnResultsAndChanges(t *testing.T) {
	f, config := newFence(), withPrograms()
	config.Autonomy = tool.Full
	server := mcp.NewServer(tool.Join(f.tools(), newShop().source()), config)
	ada, bob := clientOf(t, server, "", nil), clientOf(t, server, "", nil)

	id := regexp.MustCompile(`call_[a-z2-7]{16}`).FindString(ada.use("call_tool", `{"name":"listItems"}`))
	count := fmt.Sprintf(`return (await result(%q)).length`, id)
	equal(t, ada.run(count), "3000")
	contains(t, bob.run(count), "failed: ", "no result is kept")
	contains(t, bob.use("read_result", `{"call":"`+id+`"}`), "failed: no result is kept")

	first := undoOf(ada, paintOne)
	ada.use("call_tool", `{"name":"paint","arguments":{"plank":1,"colour":"blue"}}`)
	contains(t, bob.use("undo", `{}`), "nothing to undo")
	contains(t, bob.use("undo", first), "nothing to undo")
	contains(t, ada.use("undo", first), "Changes done: 1")
	equal(t, f.String(), "red blue red red red")

	// The latest set is the one meant, even if only an earlier one has an inverse.
	ada.use("call_tool", `{"name":"placeOrder","arguments":{"item":1}}`)
	contains(t, ada.use("undo", `{}`), "failed: ", "Place an order")
}

// undoOf makes a call, and returns the arguments of the undo that its result offers.
func undoOf(a agent, call string) string {
	a.t.Helper()
	result, _ := a.send(sdk.CallToolParams{Name: "call_tool", Arguments: stdjson.RawMessage(call)})
	note := result.Content[len(result.Content)-1].(*sdk.TextContent).Text
	return `{"set":"` + regexp.MustCompile(`set_\w+`).FindString(note) + `"}`
}

func TestWithoutAConnectionUndoNeedsTheSetsID(t *testing.T) {
	f := newFence()
	handler := mcp.NewServer(f.tools(), mcp.ServerConfig{}).Handler("sesame")
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer sesame")
		handler.ServeHTTP(w, r)
	}))
	session, err := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, new(user).will(accept, accept).options()).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: server.URL, HTTPClient: server.Client()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	a := agent{session, t}
	undo := undoOf(a, paintOne)
	contains(t, a.use("undo", `{}`), "failed: give the id")
	contains(t, a.use("undo", undo), "Changes done: 1")
	equal(t, f.String(), allRed)
}

func TestAnUnansweredQuestionHoldsUpNothing(t *testing.T) {
	f := newFence()
	a := joined(t, f.tools(), mcp.ServerConfig{}, "", &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{}},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	begin := func(name, args string) (confirm func() string) {
		params := sdk.CallToolParams{Name: name, Arguments: stdjson.RawMessage(args)}
		asked, _ := a.send(params)
		params.RequestState, params.InputResponses = asked.RequestState, sdk.InputResponseMap{"answer": accept}
		return func() string { _, text := a.send(params); return text }
	}
	begin("call_tool", `{"name":"paint","arguments":{"plank":1,"colour":"blue"}}`)
	equal(t, begin("call_tool", paintOne)(), "painted")
	first, second := begin("undo", `{}`), begin("undo", `{}`)
	contains(t, first(), "failed: ", "expired")
	contains(t, second(), "Changes done: 1")
	equal(t, f.String(), allRed)
}

func TestOnlyTheLatestChangesAreKept(t *testing.T) {
	a := joined(t, newFence().tools(), mcp.ServerConfig{Autonomy: tool.Full, MaxStoredBytes: 50_000}, "", nil)
	first := undoOf(a, paintOne)
	for range 20 {
		a.use("call_tool", paintOne)
	}
	contains(t, a.use("undo", first), "no longer kept")
	contains(t, a.use("undo", `{}`), "Changes done: 1")
}

func TestCallsRunSideBySideAndCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, config := newFence(), withPrograms()
		config.Autonomy = tool.Full
		slow := tool.Read("slow", "", func(context.Context, struct{}) (string, error) { time.Sleep(time.Second); return "late", nil })
		a := joined(t, append(f.tools(), slow), config, "", nil)
		began := time.Now()
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { equal(t, a.use("call_tool", `{"name":"slow"}`), "late") })
		}
		calls.Wait()
		equal(t, time.Since(began), time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		code := `for (let plank = 0; plank < 5; plank++) { await tools.paint({plank, colour: "blue"}); await sleep(60) }`
		_, err := a.CallTool(ctx, &sdk.CallToolParams{Name: "run_program", Arguments: map[string]string{"code": code}})
		contains(t, err, "deadline")
		time.Sleep(10 * time.Minute)
		equal(t, f.String(), "blue blue red red red")
		contains(t, a.use("undo", `{}`), "Changes done: 2")
		equal(t, f.String(), allRed)
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		limited := &tool.Tool{Name: "limited", Run: func(context.Context, tool.Call) (tool.Result, error) {
			if time.Since(began) < time.Minute {
				return tool.Result{Failed: true, Again: true, RetryAfter: time.Minute, Note: "HTTP 429"}, nil
			}
			return tool.Result{Note: "made"}, nil
		}}
		progress := make(chan string, 5)
		options := new(user).will(accept).options()
		options.ProgressNotificationHandler = func(_ context.Context, req *sdk.ProgressNotificationClientRequest) { progress <- req.Params.Message }
		a := joined(t, tool.Set{limited}, mcp.ServerConfig{}, "", options)
		_, text := a.send(sdk.CallToolParams{Meta: sdk.Meta{"progressToken": "p"}, Name: "call_tool", Arguments: map[string]any{"name": "limited"}})
		equal(t, text, "made")
		contains(t, <-progress, "tried again", "HTTP 429")
	})
}

func TestTheUserSettlesAnUnknownOutcome(t *testing.T) {
	var sent atomic.Int32
	lost := tool.Set{&tool.Tool{Name: "lost", Permission: tool.Allow, Run: func(context.Context, tool.Call) (tool.Result, error) {
		sent.Add(1)
		return tool.Result{}, tool.ErrUnknownOutcome
	}}}
	const call = `{"name":"lost"}`
	contains(t, joined(t, lost, mcp.ServerConfig{}, "", nil).use("call_tool", call), "failed: ", "Check before doing it again")
	for _, version := range versions {
		a := joined(t, lost, mcp.ServerConfig{}, version, new(user).will(giving("outcome", "happened"), decline).options())
		contains(t, a.use("call_tool", call), "confirms that this action happened")
		contains(t, a.use("call_tool", call), "failed: ", "Check before doing it again")
	}
	equal(t, sent.Load(), 5)
}

func TestAToolCannotAskForASecret(t *testing.T) {
	pin := &tool.Tool{Name: "pin", ReadOnly: true, Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{}, &tool.Question{Message: "PIN?", Schema: jsontext.Value(`{"type":"object","properties":{"pin":{"type":"string","format":"password"}}}`)}
	}}
	contains(t, joined(t, tool.Set{pin}, mcp.ServerConfig{}, "", new(user).options()).use("call_tool", `{"name":"pin"}`), "failed: ", "a secret or a file")
}

func TestAFileIsSentOnlyIfItIsNamed(t *testing.T) {
	post := tool.Read("post", "", func(_ context.Context, in struct {
		Photo *tool.File `json:"photo,omitempty"`
	},
	) (string, error) {
		if in.Photo == nil {
			return "bare", nil
		}
		return string(in.Photo.Data), nil
	})
	config := withPrograms()
	config.Files = []event.Attachment{{Name: "a.txt", Data: []byte("fragile")}}
	a := joined(t, tool.Set{post}, config, "", nil)
	equal(t, a.use("call_tool", `{"name":"post"}`), "bare")
	equal(t, a.run(`return [await file("a.txt"), await tools.post({photo: "a.txt"}), await tools.post({})]`), `["fragile","fragile","bare"]`)

	result, _ := a.send(sdk.CallToolParams{Name: "run_program", Arguments: map[string]string{"code": `artifact("big.txt", "x".repeat(1e5))`}})
	equal(t, len(result.Content[1].(*sdk.EmbeddedResource).Resource.Blob), 100_000)
}

func TestAChoreOnGitea(t *testing.T) {
	gitea := giteatest.Start(t)
	shop := gitea.AddRepository("shop")
	for i := range 12 {
		gitea.AddIssue(shop, fmt.Sprint("Fault ", i+1))
	}
	api, err := openapi.Load(t.Context(), gitea.Document, openapi.Config{Auth: map[string]string{"BasicAuth": gitea.Name + ":" + giteatest.Password}})
	if err != nil {
		t.Fatal(err)
	}
	count := func(query string) int {
		return strings.Count(string(gitea.Do("GET /repos/"+shop+"/issues?"+query, nil)), `"is_locked"`)
	}
	u := new(user)
	a := joined(t, api, withPrograms(), "", u.will(giving("leave_out", "1")).options())
	contains(t, a.use("search_tools", `{"query":"list a repository's issues"}`), `"name":"issueListIssues"`, `"returns":"[{`)
	contains(t, a.run(`const repo = {owner: "tester", repo: "shop"};
		for (const i of await all(tools.issueListIssues, {...repo, limit: 5})) await tools.issueEditIssue({...repo, index: i.number, body: {state: "closed"}})`),
		"Changes done: 11")
	contains(t, u.shown[0], "12 changes to Gitea", "as tester", "can be undone", "#7 Fault 7", "open → closed")
	equal(t, count("state=closed"), 11)

	u.will(accept)
	contains(t, a.use("undo", `{}`), "Changes done: 11")
	equal(t, count("state=open"), 12)

	u.will(accept, decline).meanwhile = func() { gitea.Do("PATCH /repos/"+shop+"/issues/3", `{"title":"Theirs"}`) }
	contains(t, a.use("call_tool", `{"name":"issueEditIssue","arguments":{"owner":"tester","repo":"shop","index":3,"body":{"title":"Mine"}}}`), "denied")
	contains(t, u.shown[0], "Fault 3 → Mine", "PATCH "+gitea.URL)
	contains(t, u.shown[1], "Theirs → Mine")
}
