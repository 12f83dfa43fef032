//go:build !record

package golden

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// team is testdata/agent/team.yaml, with a scripted model.
func (s *shop) team(t *testing.T, m model.Model) *errand.Agent {
	clerk := &errand.Agent{Name: "clerk", Description: "Does the paperwork", Model: m, Tools: s.tools(t)}
	lead := &errand.Agent{
		Name: "lead", Model: m, Tools: clerk.Tools, Team: []*errand.Agent{clerk}, Selection: errand.Selection{Budget: 150},
		Builtins:   tool.Set{builtin.Plan(), builtin.Artifacts()},
		Skills:     []errand.Skill{{Name: "refunds", Description: "How to refund an order", Instructions: "It has been rewritten."}},
		Compaction: errand.Compaction{Model: modeltest.Always(modeltest.Say("A later summary."))},
	}
	support := lead.Copy()
	support.Name, support.Description, support.Instructions = "support", "Handles refunds", "You are the support desk."
	lead.Handovers = []*errand.Agent{support}
	return lead
}

// answer replies to the one request that waits, and returns what follows.
func answer(t *testing.T, session *errand.Session, a errand.Answer) (events []event.Event) {
	t.Helper()
	after, err := session.Answer(t.Context(), a)
	check(t, err)
	for e, err := range session.Follow(t.Context(), after) {
		check(t, err)
		events = append(events, e)
	}
	return events
}

var approve = errand.Answer{Decision: event.Approve}

func all[E event.Event](events []event.Event) (found []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func last[E event.Event](t *testing.T, events []event.Event) E {
	t.Helper()
	found := all[E](events)
	if len(found) == 0 {
		t.Fatalf("there is no %T in %+v", *new(E), events)
	}
	return found[len(found)-1]
}

func logOf(t *testing.T, s store.Store, session string) []event.Event {
	events, err := s.Read(t.Context(), session, 0, 1000)
	check(t, err)
	return events
}

// reads checks that the messages of a request hold each of the texts.
func reads(t *testing.T, req *model.Request, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !slices.ContainsFunc(req.Messages, func(m model.Message) bool { return strings.Contains(m.Text, text) }) {
			t.Errorf("the model does not read %q in %.200v", text, req.Messages)
		}
	}
}

func TestTwoWaitingWritesGoOn(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store) {
		api, m := new(shop), modeltest.New(modeltest.Say("One of two."))
		session := start(t, s, api.team(t, m)).Session("writes")
		equal(t, "asked next", last[event.ApprovalRequested](t, answer(t, session, approve)).Tool, "cancelOrder")
		events := answer(t, session, errand.Answer{Decision: event.Deny})
		equal(t, "the answer", last[event.Message](t, events).Text, "One of two.")
		equal(t, "sent", api.effects, []string{`POST /orders/1/refund {"amount":15}`})
		reads(t, m.Requests()[0], "Refund order 1 and cancel order 2", `{"paid":40}`)
	})
}

func TestAWaitingChildGoesOn(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store) {
		api, m := new(shop), modeltest.New(modeltest.Say("I cancelled it."), modeltest.Say("The clerk did."))
		events := answer(t, start(t, s, api.team(t, m)).Session("child"), approve)
		equal(t, "the answer", last[event.Message](t, events).Text, "The clerk did.")
		equal(t, "sent", api.effects, []string{"POST /orders/3/cancel"})
		reads(t, m.Requests()[0], "Cancel order 3", `{"paid":40}`)
		reads(t, m.Requests()[1], "Have the clerk cancel order 3", "I cancelled it.")
	})
}

func TestACompactedSessionGoesOnAsItWas(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store) {
		api, m := new(shop), modeltest.New(
			modeltest.Call("getWeather", `{}`), modeltest.Say("No JSON."), modeltest.Say(`{"refunded":40}`),
			modeltest.Call("create_artifact", `{"name":"report.txt","media_type":"text/plain","content":"second draft"}`),
			modeltest.Call("uploadDocument", `{"body":{"file":"stock.txt"}}`), modeltest.Say("Uploaded."))
		session := start(t, s, api.team(t, m)).Session("compacted")
		events := answer(t, session, approve)

		first := m.Requests()[0]
		reads(t, first, "Ada uploaded an invoice", "Never refund more than was paid.", "Ada is owed money")
		equal(t, "support still has the session", strings.Contains(first.System, "You are the support desk."), true)
		for name, want := range map[string]bool{"refundOrder": true, "getOrder": true, "getWeather": false} {
			equal(t, name+" is offered", slices.ContainsFunc(first.Tools, func(t model.Tool) bool { return t.Name == name }), want)
		}
		equal(t, "sent, with what the skill forbids left out", api.effects, []string{`POST /orders/8/refund {"amount":40}`})
		equal(t, "the typed answer", string(last[event.RunEnded](t, events).Output), `{"refunded":40}`)
		plan, err := session.Plan(t.Context())
		check(t, err)
		equal(t, "the plan", plan.Intentions, []string{"refund order 8"})

		// The release's "always" named no address, so the upload asks again.
		events = say(t, session, errand.Text("Upload the stock document"))
		equal(t, "the artifact's version", last[event.Artifact](t, events).Version, 2)
		answer(t, session, approve)
		equal(t, "the file from before the compaction", api.effects[1:], []string{"POST /documents 12 pens"})
	})
}

// A checkpoint is read only to be used and written again. So the next one shows
// whether each of its keys is still understood, even those that change nothing
// that a person sees. If a migration renames a key, rename it here too.
func TestACheckpointIsCarriedIntoTheNext(t *testing.T) {
	movesOn := regexp.MustCompile(`^/(prefix|refused|steps|spent/.*|files/through|offered/\d+/(used|digest))$`)
	const retired = "/allowed/0" // "always" is now read from the answers themselves
	inEachStore(t, func(t *testing.T, s store.Store) {
		for _, id := range []string{"compacted", "webhook"} {
			then := leaves(t, last[event.Compacted](t, logOf(t, s, id)).State)
			m := modeltest.New(modeltest.Fail(&model.Error{Kind: model.KindOverflow}), modeltest.Say(`{"refunded":40}`))
			agent := new(shop).team(t, m)
			if id == "webhook" {
				agent = &errand.Agent{Model: m, Tools: agent.Tools, Compaction: agent.Compaction}
			}
			now := leaves(t, last[event.Compacted](t, answer(t, start(t, s, agent).Session(id), approve)).State)
			for path, was := range then {
				switch what := fmt.Sprint(id, "'s checkpoint at ", path); {
				case path == retired:
				case movesOn.MatchString(path):
					equal(t, what+" is there", now[path] != nil, true)
				default:
					equal(t, what, now[path], was)
				}
			}
			for _, path := range []string{"/steps", "/spent/input", "/spent/output"} {
				count, _ := now[path].(float64)
				equal(t, id+" counts on at "+path, count > then[path].(float64), true)
			}
		}
	})
}
