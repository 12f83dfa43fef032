package errand_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// A tab is a person's page on one session.
type tab struct {
	*testing.T
	session *errand.Session
}

func openTabs(t *testing.T, agent *errand.Agent) func(id string) tab {
	wipe := tool.New("wipe_cart", "Empty the cart", func(context.Context, struct{}) (string, error) { return "wiped", nil })
	secret := tool.Read("payroll", "Read the payroll", func(context.Context, struct{}) (string, error) { return "", nil })
	secret.Permission = tool.Deny
	agent.Tools = tool.Set{wipe, secret}
	rt := errand.New(agent, errand.Config{})
	t.Cleanup(func() { rt.Close(context.Background()) })
	return func(id string) tab { return tab{t, rt.Session(id)} }
}

func fromPage(text string, page *event.Page) event.Text {
	return event.Text{Origin: event.Origin{Human: true, Page: page}, Text: text}
}

func (p tab) say(text string, page *event.Page) event.RunEnded {
	p.Helper()
	return p.follow(p.session.Send(p.Context(), fromPage(text, page)))
}

func (p tab) follow(after int64, err error) (end event.RunEnded) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
	for e, err := range p.session.Follow(p.Context(), after) {
		if err != nil {
			p.Fatal(err)
		}
		if ended, ok := e.(event.RunEnded); ok {
			end = ended
		}
	}
	return end
}

func (p tab) resets() (reasons []string) {
	for e := range p.session.Log(p.Context(), 0) {
		if requested, ok := e.(event.ModelRequested); ok {
			reasons = append(reasons, requested.Reset)
		}
	}
	return reasons
}

var scroll = event.PageTool{
	Name: "scroll", Description: "Scroll to a row",
	Parameters: jsontext.Value(`{"type":"object","required":["row"],"properties":{"row":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"integer"}}}`),
}

func lastText(req *model.Request) string { return req.Messages[len(req.Messages)-1].Text }

func TestACallToAPagesToolRestsUntilThePageAnswers(t *testing.T) {
	for value, want := range map[string]string{
		`{"result":{"seen":3}}`: `"seen":3`,
		`{"error":"no row"}`:    "failed: no row",
		``:                      "did not run",
	} {
		scripted := modeltest.New(modeltest.Call("scroll", `{"row":"far"}`), modeltest.Call("scroll", `{"row":3}`), modeltest.Say("There."))
		p := openTabs(t, &errand.Agent{Model: scripted})("a")
		end := p.say("Show row 3", &event.Page{Tools: []event.PageTool{scroll}})
		pending, err := p.session.Pending(t.Context())
		if err != nil || end.Status != event.Waiting || len(pending) != 1 {
			t.Fatalf("got %+v, %v and %v", end, pending, err)
		}
		if asked := pending[0].(event.InputRequested); !asked.ForPage || string(asked.Arguments) != `{"row":3}` {
			t.Errorf("asked %+v", asked)
		}

		huge := errand.Answer{Decision: event.Approve, Value: fmt.Appendf(nil, `{"result":%q}`, strings.Repeat("x", 1<<20))}
		if _, err := p.session.Answer(t.Context(), huge); !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("a huge result gave %v", err)
		}
		// The tool has led to a page that lacks it.
		a := errand.Answer{Decision: event.Deny, Page: &event.Page{Context: []event.PageContext{{Description: "Open", Value: "row 3"}}}}
		if value != "" {
			a.Decision, a.Value = event.Approve, jsontext.Value(value)
		}
		end = p.follow(p.session.Answer(t.Context(), a))
		last := scripted.Requests()[2]
		if end.Status != event.Done || !strings.Contains(last.Messages[len(last.Messages)-2].Text, want) || !strings.Contains(lastText(last), "Open: row 3") {
			t.Errorf("%s: got %+v after %+v", value, end, last.Messages)
		}
	}
}

func TestAPagesAnswerOutlastsAShutdown(t *testing.T) {
	scripted := modeltest.New(modeltest.Call("scroll", `{"row":3}`), modeltest.Say("There."))
	agent, taken := &errand.Agent{Model: scripted}, make(chan struct{})
	stall := errand.Interceptor{Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, call tool.Call) (tool.Result, error) {
			if call.Reply == nil {
				return next(ctx, call)
			}
			close(taken)
			<-ctx.Done()
			return tool.Result{}, ctx.Err()
		}
	}}
	first := errand.New(agent, errand.Config{Interceptors: []errand.Interceptor{stall}})
	p := tab{t, first.Session("a")}
	p.say("Show row 3", &event.Page{Tools: []event.PageTool{scroll}})
	if _, err := p.session.Answer(t.Context(), errand.Answer{Decision: event.Approve, Value: jsontext.Value(`{"result":"seen"}`)}); err != nil {
		t.Fatal(err)
	}
	<-taken
	first.Close(t.Context())

	second := errand.New(agent, errand.Config{Store: first.Store()})
	defer second.Close(t.Context())
	p.session = second.Session("a")
	if end := p.follow(p.session.Resume(t.Context())); end.Status != event.Done || !strings.Contains(lastText(scripted.Requests()[1]), "seen") {
		t.Errorf("the page was asked again: %+v", end)
	}
}

func TestAPageSpoilsThePrefixOnlyWhenAToolChangesOrGoes(t *testing.T) {
	scripted := modeltest.Always(modeltest.Say("Yes."))
	p := openTabs(t, &errand.Agent{Model: scripted})("a")
	zoom, changed := event.PageTool{Name: "zoom in"}, event.PageTool{Name: "scroll", Description: "Scroll down"}
	page := func(row string, tools ...event.PageTool) *event.Page {
		return &event.Page{Context: []event.PageContext{{Description: "Row", Value: row}}, Tools: tools}
	}
	var told []bool
	for _, next := range []*event.Page{page("1", scroll), page("1", scroll, zoom), page("2", zoom, scroll), page("2", zoom, changed), nil, nil} {
		p.say("Look", next)
		requests := scripted.Requests()
		told = append(told, lastText(requests[len(requests)-1]) != "Look")
	}
	if want := []string{"", "", "", "tools", "tools", ""}; !slices.Equal(p.resets(), want) {
		t.Errorf("got the resets %q, want %q", p.resets(), want)
	}
	if want := []bool{true, false, true, false, true, false}; !slices.Equal(told, want) {
		t.Errorf("the context was told in %v, want %v", told, want)
	}
	if last := fmt.Sprint(scripted.Requests()[5].Tools); strings.Contains(last, "scroll") {
		t.Errorf("a page that has gone still offers %s", last)
	}
}

func TestAPagesToolsStayInItsSession(t *testing.T) {
	scripted := modeltest.Always(modeltest.Say("Yes."))
	open := openTabs(t, &errand.Agent{Model: scripted})
	for i, owner := range []string{"ada", "bob", ""} {
		var page *event.Page
		if owner != "" {
			page = &event.Page{Tools: []event.PageTool{{Name: "scroll", Description: "of " + owner}}}
		}
		open("s"+owner).say("Look", page)
		offered := fmt.Sprint(scripted.Requests()[i].Tools)
		if strings.Contains(offered, "of ada") != (owner == "ada") || strings.Contains(offered, "of bob") != (owner == "bob") {
			t.Errorf("%q was offered %s", owner, offered)
		}
	}
}

func TestAPageThatCannotBeUsedStoresNothing(t *testing.T) {
	p := openTabs(t, &errand.Agent{Model: modeltest.New()})("a")
	with := func(name, parameters string) event.Page {
		described := event.PageTool{Name: name}
		if parameters != "" {
			described.Parameters = jsontext.Value(parameters)
		}
		return event.Page{Tools: []event.PageTool{described}}
	}
	long, doubling := strings.Repeat("x", 64<<10), ""
	for i := range 40 {
		doubling += fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]},`, i, i+1)
	}
	for _, c := range []struct {
		page event.Page
		want string
	}{
		{with("wipe_cart", ""), "one of the server's"},
		{with("WipeCart", ""), "one of the server's"},
		{with("payroll", ""), "one of the server's"},
		{with("read_result", ""), "one of the server's"},
		{with("undo", ""), "one of the server's"},
		{with(event.UpdateState, ""), "needs a name"},
		{with(" ", ""), "needs a name"},
		{with("a", `[]`), "of an object"},
		{with("a", `{"type":"string"}`), "of an object"},
		{with("a", `{"properties":{"b":{"$ref":"#/nowhere"}}}`), "cannot be used"},
		{with("a", `{"properties":{"pin":{"type":"string","format":"password"}}}`), "secret"},
		{with("a", `{"properties":{"b":{"$ref":"#"}}}`), "recursive"},
		{with("a", `{"properties":{"b":{"$ref":"https://example.com/b"}}}`), "of the form"},
		{with("a", `{"$ref":"#/$defs/0","$defs":{`+doubling+`"40":{}}}`), "too large"},
		{event.Page{Tools: []event.PageTool{scroll, scroll}}, "twice"},
		{event.Page{Tools: make([]event.PageTool, 65)}, "up to 64 tools"},
		{event.Page{Tools: []event.PageTool{{Name: "a", Description: long}}}, "64 KiB"},
		{event.Page{Context: []event.PageContext{{Value: long}}}, "32 KiB"},
		{event.Page{State: jsontext.Value(`"` + long + `"`)}, "32 KiB"},
		{event.Page{State: jsontext.Value(`{`)}, "valid JSON"},
	} {
		_, err := p.session.Send(t.Context(), fromPage("Look", &c.page))
		if !errors.Is(err, errand.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200v: got %v, want %q", c.page, err, c.want)
		}
	}
	if _, err := p.session.Info(t.Context()); err == nil {
		t.Error("the session was created")
	}
}

func TestTheModelChangesAPagesState(t *testing.T) {
	change := func(arguments string) model.Call { return model.Call{Name: event.UpdateState, Arguments: arguments} }
	scripted := modeltest.New(
		modeltest.Calls(change(`{"path":"/rows/-","value":2}`), change(`{"path":"/old"}`), change(`{"path":"/old"}`)),
		modeltest.Say("Changed."), modeltest.Say("Yes."), modeltest.Say("Yes."),
	)
	p := openTabs(t, &errand.Agent{Model: scripted})("a")
	before, after := &event.Page{State: jsontext.Value(`{"rows":[1],"old":true}`)}, &event.Page{State: jsontext.Value(`{"rows": [1, 2]}`)}
	p.say("Change it", before)
	p.say("Same?", after)
	p.say("And now?", before)
	requests := scripted.Requests()
	if results := requests[1].Messages[2:]; results[1].Text != `{"rows":[1,2]}` || !strings.Contains(results[2].Text, "nothing to remove") {
		t.Errorf("got %+v", results)
	}
	if lastText(requests[2]) != "Same?" || !strings.Contains(lastText(requests[3]), `"old":true`) {
		t.Errorf("the model read %q and %q", lastText(requests[2]), lastText(requests[3]))
	}
}

func TestAPageIsToldAgainAfterACompaction(t *testing.T) {
	scripted := modeltest.Always(modeltest.Say(strings.Repeat("Many words. ", 300)))
	p := openTabs(t, &errand.Agent{Model: scripted, Compaction: errand.Compaction{Window: 4000}})("a")
	for range 8 {
		p.say("Go on", &event.Page{Context: []event.PageContext{{Description: "Row", Value: "seven"}}, Tools: []event.PageTool{scroll}})
	}
	if !slices.Contains(p.resets(), "compaction") {
		t.Fatal("nothing was compacted")
	}
	for i, req := range scripted.Requests() {
		if req.Stage == event.StageCall && (!strings.Contains(fmt.Sprint(req.Messages), "Row: seven") || !strings.Contains(fmt.Sprint(req.Tools), "scroll")) {
			t.Errorf("request %d lacks the page", i)
		}
	}
}
