package errand_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// fillTo returns the text that makes a value's JSON so large.
func fillTo(size int, with func(text string) any) string {
	data, _ := json.Marshal(with("x"))
	return strings.Repeat("x", 1+size-len(data))
}

func TestEachPartOfAPageMayReachItsLimit(t *testing.T) {
	tools := func(text string) any { return []event.PageTool{{Name: "a", Description: text}} }
	context := func(text string) any { return []event.PageContext{{Value: text}} }
	open := openTabs(t, &errand.Agent{Model: modeltest.Always(modeltest.Say("Seen."))})
	for name, sized := range map[string]func(p *event.Page, past int){
		"count": func(p *event.Page, past int) {
			for i := range 64 + past {
				p.Tools = append(p.Tools, event.PageTool{Name: fmt.Sprint("tool", i)})
			}
		},
		"tools": func(p *event.Page, past int) {
			p.Tools = []event.PageTool{{Name: "a", Description: fillTo(64<<10+past, tools)}}
		},
		"context": func(p *event.Page, past int) { p.Context = []event.PageContext{{Value: fillTo(32<<10+past, context)}} },
		"state":   func(p *event.Page, past int) { p.State = []byte(`"` + strings.Repeat("x", 32<<10-2+past) + `"`) },
	} {
		var at, past event.Page
		sized(&at, 0)
		sized(&past, 1)
		tab := open(name)
		if _, err := tab.session.Send(t.Context(), fromPage("Look", &past)); !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("%s past its limit: %v", name, err)
		}
		if end := tab.say("Look", &at); end.Status != event.Done {
			t.Errorf("%s at its limit: %+v", name, end)
		}
	}
}

func TestClaimsPastTheirLimitLeaveTheEarlierOnes(t *testing.T) {
	rt := errand.New(&errand.Agent{Model: modeltest.New()}, errand.Config{})
	defer rt.Close(t.Context())
	with := func(text string) errand.Caller { return errand.Caller{ID: "ada", Claims: map[string]any{"a": text}} }
	most := fillTo(64<<10, func(text string) any { return with(text) })
	if err := rt.Admit(t.Context(), with(most)); err != nil {
		t.Fatal(err)
	}
	if err := rt.Admit(t.Context(), with(most+"x")); !errors.Is(err, errand.ErrInvalid) || !strings.Contains(err.Error(), "64 KiB") {
		t.Error(err)
	}
	if caller, err := rt.Caller(t.Context(), "ada"); caller.Claims["a"] != most {
		t.Errorf("the claims are lost: %v", err)
	}
}

func TestAReasonMayReachItsLimit(t *testing.T) {
	s, _ := newTracker(2).session(t, closing(1, 2))
	run(t, s, "Close them", event.Waiting)
	denial := errand.Answer{RequestID: openSet(t, s).SetID, Decision: event.Deny, Reason: strings.Repeat("x", 16<<10+1)}
	if _, err := s.Answer(t.Context(), denial); !errors.Is(err, errand.ErrInvalid) {
		t.Errorf("past the limit: %v", err)
	}
	denial.Reason = denial.Reason[1:]
	answer(t, s, denial, event.Done)
}

func TestEachOfAResultsFilesGetsItsOwnVersion(t *testing.T) {
	export := &tool.Tool{Name: "export", ReadOnly: true, Run: func(context.Context, tool.Call) (res tool.Result, _ error) {
		for _, name := range []string{"a", "b", "a"} {
			res.Files = append(res.Files, event.Attachment{Name: name, Data: []byte(name)})
		}
		return res, nil
	}}
	agent := &errand.Agent{Model: modeltest.New(call("export", "{}"), call("export", "{}"), say("Done.")), Tools: tool.Set{export}}
	var saved []string
	for _, e := range run(t, start(t, agent, errand.Config{}), "Export twice", event.Done) {
		if artifact, ok := e.(event.Artifact); ok {
			saved = append(saved, fmt.Sprint(artifact.File.Name, artifact.Version))
		}
	}
	equal(t, strings.Join(saved, " "), "a1 b1 a2 a3 b2 a4")
}
