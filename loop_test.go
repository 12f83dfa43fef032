package errand_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

const bookSchema = `{"type":"object","properties":{"id":{"type":"integer"},"title":{"type":"string"}},"required":["id"]}`

func TestARunsEventsInOrder(t *testing.T) {
	var l ledger
	m := modeltest.New(call("getBook", `{"id":7}`), say("It is Dune."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("getBook", bookSchema, nil)}}, errand.Config{})
	all := run(t, s, "Which book is 7?", event.Done)

	equal(t, all.names(), "message.text agent.started tools.initialized llm.requested llm.responded llm.message "+
		"action.started action.completed llm.requested llm.responded llm.message agent.stopped")
	for i, e := range logOf(t, s) {
		equal(t, e.Head().Seq, int64(i+1))
	}
	text := ""
	for _, d := range only[event.TextDelta](all) {
		equal(t, d.Offset, len(text))
		equal(t, d.Describes[0], last[event.CallEnded](t, all).CallID)
		text += d.Text
	}
	equal(t, text, "It is Dune.")
	equal(t, last[event.TextDelta](t, all).Final, true)
	ended := last[event.RunEnded](t, all)
	spent, _ := s.Spending(t.Context())
	if ended.Usage.Input == 0 || ended.Stages[event.StageCall] != ended.Usage || spent.Usage != ended.Usage || spent.Requests != 2 {
		t.Errorf("the run spent %+v and the session %+v", ended, spent)
	}
}

func TestReadsRunTogetherAndWritesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		began := time.Now()
		slow := func(context.Context, tool.Call) (tool.Result, error) {
			at := time.Since(began)
			time.Sleep(time.Second)
			return tool.Result{Value: fmt.Appendf(nil, `"%v"`, at)}, nil
		}
		m := modeltest.New(calls("r", "{}", "r", "{}", "w", "{}", "w", "{}", "r", "{}"), say("Done."))
		agent := &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", slow), l.write("w", "", slow)}, Approval: auto}
		run(t, start(t, agent, errand.Config{}), "Go", event.Done)
		contains(t, shown(m), "tool: 0s\ntool: 0s\ntool: 1s\ntool: 2s\ntool: 3s\n")
	})
}

func TestEveryProblemGoesBackToTheModel(t *testing.T) {
	var l ledger
	m := modeltest.New(call("getBook", `{"title":[1]}`), call("getBook", `{"id":7}`), say("Done."))
	all := run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("getBook", bookSchema, nil)}}, errand.Config{}), "Go", event.Done)
	equal(t, len(last[event.CallRejected](t, all).Problems), 2)
	contains(t, shown(m), "\nid: is required", "\ntitle: must be string")
	l.expect(t, `getBook{"id":7}`)
}

func TestCallsWithRepeatedOrMissingIDsGetTheirOwn(t *testing.T) {
	var l ledger
	twin := model.Call{ID: "x", Name: "getBook", Arguments: `{"id":1}`}
	m := modeltest.New(modeltest.Calls(twin, twin), modeltest.Calls(twin), say("Done."))
	all := run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("getBook", bookSchema, nil)}}, errand.Config{}), "Go", event.Done)
	equal(t, all.statuses(), "ok ok ok") // the scripted model refuses repeated ids
}

func TestAnUnportableIDIsMappedAndKeptInTheLog(t *testing.T) {
	var l ledger
	long := strings.Repeat("i", 70)
	m := modeltest.New(modeltest.Calls(model.Call{ID: long, Name: "r"}), say("Done."), say("Again."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", nil)}}, errand.Config{})
	equal(t, only[event.Message](run(t, s, "Go", event.Done))[0].Calls[0].ProviderID, long)
	run(t, s, "More", event.Done)
	requests := m.Requests()
	equal(t, requests[1].Messages[1].Calls[0].ID, requests[2].Messages[2].CallID)
}

func TestCutOffArgumentsNeverRun(t *testing.T) {
	for _, cut := range []model.Reply{
		{Finish: model.FinishLength, Calls: []model.Call{{Name: "add", Arguments: `{"title":"Du`}}},
		{Finish: model.FinishCalls, Calls: []model.Call{{Name: "add", Arguments: `{"title":"Du`}}},
		{Finish: model.FinishLength, Calls: []model.Call{{Name: "add"}}},
	} {
		var l ledger
		m := modeltest.New(func(*model.Request) (model.Reply, error) { return cut, nil }, say("Sorry."))
		run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("add", "", nil)}, Approval: auto}, errand.Config{}), "Go", event.Done)
		l.expect(t)
		contains(t, shown(m), "add{}", "cut off")
	}
}

func TestArgumentsAreReadAsMeant(t *testing.T) {
	const schema = `{"type":"object","properties":{"count":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}},"zip":{"type":"string"},"note":{"type":"string"}}}`
	for written, want := range map[string]string{
		"":                            `{}`,
		" \n":                         `{}`,
		"```json\n{\"count\":7}\n```": `{"count":7}`,
		`"{\"count\":7}"`:             `{"count":7}`,
		`{"count":"3","tags":"[\"a\"]","zip":"01234","note":"[1]"}`: `{"count":3,"tags":["a"],"zip":"01234","note":"[1]"}`,
	} {
		var l ledger
		s := start(t, &errand.Agent{Model: modeltest.New(call("w", written), say("Done.")), Tools: tool.Set{l.write("w", schema, nil)}}, errand.Config{})
		equal(t, string(last[event.ApprovalRequested](t, run(t, s, "Go", event.Waiting)).Arguments), want)
		answer(t, s, yes, event.Done)
		l.expect(t, "w"+want)
	}
}

func TestArgumentsThatAreNoJSONObjectAreRefused(t *testing.T) {
	for _, written := range []string{"[1]", "null and void", `{"a":1}{"a":2}`} {
		var l ledger
		m := modeltest.New(call("r", written), say("Sorry."))
		last[event.CallRejected](t, run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", nil)}}, errand.Config{}), "Go", event.Done))
		l.expect(t)
	}
}

func TestDigitsSurviveApprovalAndRestart(t *testing.T) {
	const args = `{"id":9007199254740993,"price":31000000}`
	var l ledger
	open := sqliteFile(t)
	agent := &errand.Agent{Model: modeltest.New(call("w", args), say("Done.")), Tools: tool.Set{l.write("w", bookSchema, nil)}}
	run(t, start(t, agent, open()), "Go", event.Waiting)
	answer(t, start(t, agent, open()), yes, event.Done)
	l.expect(t, "w"+args)
}

func TestAMiscasedToolNameIsMatchedOnlyIfUnambiguous(t *testing.T) {
	var l ledger
	m := modeltest.New(call("getBok", "{}"), call("", "{}"), call("add_shelf", "{}"), call("GetBook", "{}"), say("Done."))
	tools := tool.Set{l.write("getBook", "", nil), l.read("addShelf", "", nil), l.read("AddShelf", "", nil)}
	s := start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{})
	all := run(t, s, "Go", event.Waiting)
	equal(t, len(only[event.CallRejected](all)), 3)
	contains(t, only[event.CallRejected](all)[0].Reason, "getBook")
	equal(t, last[event.ApprovalRequested](t, all).Tool, "getBook")
	answer(t, s, yes, event.Done)
	l.expect(t, "getBook{}")
}

func TestARepeatedFailureEndsTheRun(t *testing.T) {
	var l ledger
	n := 0
	m := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		n++
		return call("r", []string{`{"a":1,"b":2}`, `{"b":2,"a":1}`}[n%2])(req)
	})
	fails := func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{}, errors.New("no such book")
	}
	all, err := drain(start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", fails)}}, errand.Config{}).Run(t.Context(), errand.Text("Go")))
	if !errors.Is(err, errand.ErrLimit) || n != 5 {
		t.Fatalf("got %v after %d steps", err, n)
	}
	contains(t, last[event.Error](t, all).Message, "repeated", "no such book")
	contains(t, shown(m), "You have repeated")
}

func TestPollingIsNotTakenForARepeatedFailure(t *testing.T) {
	var l ledger
	polls := 0
	poll := func(context.Context, tool.Call) (tool.Result, error) {
		polls++
		return tool.Result{}, fmt.Errorf("only %d%% done", polls)
	}
	m := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if polls < 12 {
			return call("r", "{}")(req)
		}
		return say("Ready.")(req)
	})
	run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", poll)}}, errand.Config{}), "Go", event.Done)
}

func TestIllegalNamesMapBack(t *testing.T) {
	var l ledger
	long := strings.Repeat("n", 79)
	tools := tool.Set{l.read("books/list.v2", `{"type":"object","properties":{"page[size]":{"type":"integer"}}}`, nil), l.read(long+"a", "", nil), l.read(long+"b", "", nil)}
	m := modeltest.New(func(req *model.Request) (model.Reply, error) {
		key := strings.Split(string(req.Tools[0].Parameters), `"properties":{"`)[1]
		return call(req.Tools[0].Name, `{"`+key[:strings.Index(key, `"`)]+`":3}`)(req)
	}, func(req *model.Request) (model.Reply, error) { return call(req.Tools[2].Name, "")(req) }, say("Done."))
	run(t, start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{}), "Go", event.Done)
	l.expect(t, `books/list.v2{"page[size]":3}`, long+"b{}")
}

func TestLimits(t *testing.T) {
	for code, limits := range map[string]errand.Limits{
		"step_limit": {Steps: 3}, "token_limit": {Tokens: 500}, "cost_limit": {Cost: 0.001}, "time_limit": {Time: 150 * time.Second},
	} {
		t.Run(code, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var l ledger
				minute := func(ctx context.Context, _ tool.Call) (tool.Result, error) {
					select {
					case <-time.After(time.Minute):
					case <-ctx.Done():
					}
					return tool.Result{}, ctx.Err()
				}
				m := modeltest.Always(call("r", "{}"))
				agent := &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", minute)}, Limits: limits, Prices: errand.Prices{"script": {Input: 2, Output: 8}}}
				s := start(t, agent, errand.Config{})
				all, err := drain(s.Run(t.Context(), errand.Text("Go")))
				asked := len(m.Requests())
				if !errors.Is(err, errand.ErrLimit) || last[event.Error](t, all).Code != code || asked > 4 {
					t.Fatalf("got %v after %d requests", err, asked)
				}
				after, _ := s.Resume(t.Context())
				if _, err := drain(s.Follow(t.Context(), after)); !errors.Is(err, errand.ErrLimit) || len(m.Requests()) == asked {
					t.Fatalf("resuming gave %v and no new allowance", err)
				}
			})
		})
	}
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	_, err := start(t, &errand.Agent{Model: modeltest.New(), Limits: errand.Limits{Cost: 1}}, errand.Config{}).Ask(t.Context(), "Go")
	contains(t, fmt.Sprint(err), "price", "modeltest:script")
}

func TestAFailedModelCanBeResumed(t *testing.T) {
	var l ledger
	down := &model.Error{Kind: model.KindUnavailable, Message: "overloaded"}
	m := modeltest.New(call("w", "{}"), modeltest.Fail(down), say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", "", nil)}, Approval: auto}, errand.Config{})
	all, err := drain(s.Run(t.Context(), errand.Text("Go")))
	if !errors.Is(err, down) || last[event.Error](t, all).Recoverable {
		t.Fatalf("got %v after\n%s", err, all)
	}
	resume(t, s, event.Done)
	l.expect(t, "w{}")
	if requests := m.Requests(); !reflect.DeepEqual(requests[1], requests[2]) {
		t.Errorf("the request changed:\n%+v\n%+v", requests[1], requests[2])
	}
}

func TestAFailedAttemptIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := streams(model.Chunk{Text: "The tot"}, model.Chunk{Retry: errors.New("overloaded")}, model.Chunk{Text: "Ten."}, model.Chunk{Reply: &model.Reply{Text: "Ten."}})
		all := run(t, start(t, &errand.Agent{Model: m}, errand.Config{}), "Go", event.Done)
		texts := map[string]string{}
		for _, d := range only[event.TextDelta](all) {
			texts[d.MessageID] += d.Text
		}
		equal(t, texts[last[event.Withdrawn](t, all).MessageID], "The tot")
		equal(t, texts[last[event.Message](t, all).MessageID], "Ten.")
		equal(t, last[event.Error](t, all).Recoverable, true)
	})
}

// streams is a model that sends a chunk each second.
func streams(chunks ...model.Chunk) model.Model {
	return model.Func(func(ctx context.Context, _ *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			for _, chunk := range chunks {
				select {
				case <-time.After(time.Second):
				case <-ctx.Done():
				}
				if !yield(chunk, ctx.Err()) {
					return
				}
			}
		}
	})
}

func TestPanicsAreContained(t *testing.T) {
	var l ledger
	boom := func(context.Context, tool.Call) (tool.Result, error) { panic("boom") }
	m := modeltest.New(calls("r", "{}", "r", "{}"), say("It broke."), func(*model.Request) (model.Reply, error) { panic("bang") })
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", boom)}}, errand.Config{})
	defer s.Listen(func(event.Event) { panic("listener") })()
	text, err := s.Ask(t.Context(), "Go", func(event.Event) { panic("listener") })
	if text != "It broke." || err != nil {
		t.Fatalf("got %q, %v", text, err)
	}
	contains(t, shown(m), "the tool panicked")
	_, err = s.Ask(t.Context(), "Again")
	contains(t, fmt.Sprint(err), "panicked")
}

func TestTypedOutput(t *testing.T) {
	type book struct {
		ID    int64  `json:"id"`
		Title string `json:"title"`
	}
	m := modeltest.New(say("It is Dune."), say(`{"id":1}`), say("Here:\n```json\n{\"id\":9007199254740993,\"title\":\"Dune\"}\n```"), say("Plain."), say("No"), say("No"), say("No"))
	s := start(t, &errand.Agent{Model: m}, errand.Config{})
	got, err := errand.AskFor[book](t.Context(), s, "Which?")
	if got != (book{9007199254740993, "Dune"}) || err != nil {
		t.Fatalf("got %v, %v", got, err)
	}
	contains(t, shown(m), "not JSON", "\ntitle: is required")
	run(t, s, "Thanks", event.Done) // the schema was for one request
	_, err = errand.AskFor[[]book](t.Context(), s, "All?")
	contains(t, fmt.Sprint(err), "did not fit its schema in 3 attempts")
}

func TestADescribeStepWritesTheAnswer(t *testing.T) {
	var l ledger
	teller := modeltest.New(say("Told well."))
	agent := &errand.Agent{
		Model: modeltest.New(call("r", "{}"), say("draft"), say("Hello.")), Describe: teller,
		Tools: tool.Set{l.read("r", "", returns(`{"title":"Dune"}`))}, Prompts: errand.Prompts{Describe: "Tell it."},
	}
	s := start(t, agent, errand.Config{})
	all := run(t, s, "Go", event.Done)
	lacks(t, all.String(), "draft")
	equal(t, last[event.Message](t, all).Stage, event.StageDescribe)
	equal(t, len(last[event.RunEnded](t, all).Stages), 2)
	equal(t, teller.Requests()[0].System, "Tell it.")
	contains(t, shown(teller), "Dune")
	equal(t, last[event.Message](t, run(t, s, "Hi", event.Done)).Text, "Hello.")
}

func TestFilesReachTheModelOrAtLeastTheirNames(t *testing.T) {
	refusal := modeltest.Fail(&model.Error{Kind: model.KindInvalid, Message: "no images"})
	m := modeltest.New(refusal, say("I cannot see it."))
	s := start(t, &errand.Agent{Model: m}, sqliteFile(t)())
	big := make([]byte, event.InlineLimit+1)
	all := must(t, s.Run(t.Context(), errand.File("dir/cat.png", big), errand.JSON([]byte(`{"q": "what"}`))), event.Done)
	if file := last[event.File](t, all).File; file.Blob == "" || file.Data != nil || file.MediaType != "image/png" {
		t.Errorf("stored %+v", file)
	}
	requests := m.Requests()
	equal(t, len(requests[0].Messages[0].Files[0].Data), len(big))
	equal(t, len(requests[1].Messages[0].Files), 0)
	contains(t, shown(m), `"cat.png"`, `{"q":"what"}`)
}

func TestALargeResultIsStoredWholeAndReadInParts(t *testing.T) {
	var items []string
	for i := range 5000 {
		items = append(items, fmt.Sprintf(`{"id":%d,"title":"Книга %d","price":%d}`, i, i, (i*7919)%5000))
	}
	var l ledger
	m := modeltest.New(call("list", "{}"), func(req *model.Request) (model.Reply, error) {
		return call("read_result", `{"call":"`+req.Messages[2].CallID+`","sort":"-price","limit":1}`)(req)
	}, say("Found."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("list", "", returns("["+strings.Join(items, ",")+"]"))}}, sqliteFile(t)())
	ended := only[event.CallEnded](run(t, s, "The dearest?", event.Done))
	if ended[0].Blob == "" || len(ended[0].Shown) > 40_000 {
		t.Errorf("blob %q, %d bytes shown", ended[0].Blob, len(ended[0].Shown))
	}
	contains(t, ended[1].Shown, "4999")
}

func TestASchemaEndsWithItsRequest(t *testing.T) {
	s := start(t, &errand.Agent{Signals: []string{"signal.*"}, Model: modeltest.New(say(`{"n":1}`), say("noted"), say("noted"), say("noted"))}, errand.Config{})
	if _, err := errand.AskFor[struct {
		N int `json:"n"`
	}](t.Context(), s, "count"); err != nil {
		t.Fatal(err)
	}
	if _, err := drain(s.Run(t.Context(), event.Signal{Topic: "alarm"})); err != nil {
		t.Error(err)
	}
}

func TestAnAnswerThatIsCutShortSaysSo(t *testing.T) {
	for finish, code := range map[model.Finish]string{model.FinishLength: "cut_off", model.FinishRefusal: "refusal"} {
		m := modeltest.New(func(*model.Request) (model.Reply, error) { return model.Reply{Text: "Your", Finish: finish}, nil })
		equal(t, last[event.Error](t, run(t, start(t, &errand.Agent{Model: m}, errand.Config{}), "Go", event.Done)).Code, code)
	}
}
