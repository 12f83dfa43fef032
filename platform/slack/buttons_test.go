package slack_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
	"github.com/errand/errand/tool"
)

func tracking(k *trackertest.Tracker, step modeltest.Step, rules ...tool.Rule) *errand.Agent {
	return &errand.Agent{Tools: tool.Policy{Rules: rules}.Apply(k.Tools()), Model: modeltest.New(step, modeltest.Say("Done"))}
}

func TestASetIsApprovedByItsOwnerAloneAndUndone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		agent := tracking(k, trackertest.Closing(3))
		first := w.start(agent, slack.Config{})
		w.Say(ada, general, "", hey+"Close")
		card := w.Await(t, "3  #3  state  open → closed")
		first.stop()
		w.start(agent, slack.Config{})
		for _, label := range []string{"Approve", "Deny", "Approve a part", "Show the requests"} {
			w.Press(bob, card, label)
			w.expectTold(bob, "Only ada can answer")
		}
		w.expect(general, card.Text)
		w.expectClosed(k, "[]")
		w.Press(ada, card, "Show the requests")
		requests := w.Await(t, `{"id":3,"state":"closed"}`)
		w.Press(ada, card, "Approve")
		w.expectClosed(k, "[1 2 3]")
		w.Press(ada, card, "Deny")
		w.expectTold(ada, "already approved")
		w.expect(general, card.Text, requests.Text, "3 changes made. 3 can be undone.", "Done")
		if answered := w.Await(t, "Approved by <@UADA>."); answered.TS != card.TS || len(answered.Buttons) > 0 {
			t.Errorf("the card is now %+v", answered)
		}
		if receipt := w.Await(t, "Done").Footer; !strings.HasPrefix(receipt, "Changed: ") {
			t.Errorf("the receipt is %q", receipt)
		}

		outcome := w.Await(t, "changes made")
		w.Press(bob, outcome, "Undo")
		w.expectTold(bob, "Only ada")
		w.Press(ada, outcome, "Undo")
		w.Press(ada, w.Await(t, "Undo: 3 changes"), "Approve")
		w.expectClosed(k, "[]")
	})
}

func TestAPartOfALongSetIsApprovedInAForm(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.start(tracking(k, trackertest.Closing(120)), slack.Config{})
		w.Say(ada, direct, "", "Close")
		form := w.form(ada, w.Await(t, "This is only a part"), "Approve a part")
		w.Await(t, "120  #120")
		for rows, want := range map[string]string{"some": "by number", "only 999": "no row 999", "3-1": "not a row"} {
			if got := w.Submit(form, map[string]any{"Rows to approve": rows}); !strings.Contains(got, want) {
				t.Errorf("%q gives %q, want %q", rows, got, want)
			}
		}
		if got := w.Submit(form, map[string]any{"Rows to approve": "1, 3-4"}); got != "" {
			t.Error(got)
		}
		w.expectClosed(k, "[1 3 4]")
		w.Await(t, "Approved in part by <@UADA>.")
	})
}

func TestAWithdrawnCardLosesItsButtons(t *testing.T) {
	for _, words := range []string{"stop", "Never mind"} {
		inWorld(t, func(t *testing.T, w *world) {
			k := new(trackertest.Tracker)
			w.start(tracking(k, trackertest.Closing(2)), slack.Config{})
			w.Say(ada, direct, "", "Close")
			card := w.Await(t, "2 changes")
			w.Say(ada, direct, "", words)
			w.Await(t, "No longer open.")
			w.Press(ada, card, "Approve")
			w.expectTold(ada, "no longer open")
			w.expectClosed(k, "[]")
		})
	}
}

// needs has the holders of a role approve the edit of some issues.
func needs(role string, ids ...int) tool.Rule {
	return tool.Rule{Match: tool.Selector{Name: tool.Patterns{"edit"}}, Approvers: []string{role}, When: func(a tool.Attempt) (bool, error) {
		for _, id := range ids {
			if strings.Contains(string(a.Arguments), fmt.Sprintf(`"id":%d,`, id)) {
				return true, nil
			}
		}
		return false, nil
	}}
}

func (w *world) cardIn(channel string) (card slacktest.Message) {
	settle()
	for _, m := range w.Messages() {
		if m.Channel == channel && len(m.Buttons) > 1 {
			return m
		}
	}
	w.t.Fatalf("%s has no card: %+v", channel, w.Messages())
	return card
}

func TestAnApproverIsAskedInAChannel(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.SetGroup("SMANAGERS", ada, bob)
		w.start(tracking(k, trackertest.Closing(2), needs("manager", 1, 2)), slack.Config{
			Roles: map[string][]string{"manager": {"SMANAGERS"}}, Approvals: map[string]string{"manager": desk},
		})
		w.Say(ada, direct, "", "Close them, for a private reason")
		own, asked := w.cardIn(direct), w.cardIn(desk)
		if !strings.Contains(own.Footer, "Waits for: manager") || !strings.Contains(asked.Footer, "Asked by <@UADA>") {
			t.Errorf("the footers are %q and %q", own.Footer, asked.Footer)
		}
		w.Press(cy, asked, "Approve")
		w.expectTold(cy, "not allowed to answer")
		for _, card := range []slacktest.Message{own, asked} { // Ada is a manager, but she asked
			w.Press(ada, card, "Approve")
			w.expectTold(ada, "omebody else has to approve")
		}
		w.expectClosed(k, "[]")
		w.Press(bob, w.cardIn(desk), "Approve")
		w.expectClosed(k, "[1 2]")
		w.Await(t, "Asked by <@UADA>. Approved by <@UBOB>. 2 changes made.")
		w.expect(desk, asked.Text)
		if strings.Contains(asked.Text, "private") || !strings.Contains(asked.Text, "#2  state  open → closed") {
			t.Errorf("the approvers saw %q", asked.Text)
		}
	})
}

func TestAnApproverAnswersOnlyTheRowsThatTheirChannelShows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.start(tracking(k, trackertest.Closing(3), needs("manager", 1), needs("finance", 2)), slack.Config{
			Roles: map[string][]string{"manager": {bob}, "finance": {bob}}, Approvals: map[string]string{"manager": desk, "finance": "CMONEY"},
		})
		w.Say(ada, direct, "", "Close")
		asked := w.cardIn(desk)
		if strings.Contains(asked.Text, "#2") || strings.Contains(asked.Text, "#3") {
			t.Errorf("the managers saw %q", asked.Text)
		}
		w.Press(bob, asked, "Approve")
		w.Await(t, "Approved by <@UBOB>.")
		w.Press(bob, w.cardIn("CMONEY"), "Deny")
		w.Press(ada, w.cardIn(direct), "Approve")
		w.expectClosed(k, "[1 3]")
		w.Await(t, "Approved by <@UBOB>. 1 change made.")
	})
}

func TestASecretIsTakenOnlyInAForm(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		type filing struct {
			PIN  tool.Secret `json:"pin"`
			Scan tool.File   `json:"scan"`
		}
		file := tool.Read("file", "File a scan", func(_ context.Context, in filing) (string, error) {
			return fmt.Sprint(len(in.PIN), " ", string(in.Scan.Data)), nil
		})
		p := w.start(&errand.Agent{Tools: tool.Set{file}, Model: modeltest.New(modeltest.Call("file", "{}"), func(req *model.Request) (model.Reply, error) {
			return model.Reply{Text: "Got " + req.Messages[len(req.Messages)-1].Text}, nil
		})}, slack.Config{})
		thread := w.Say(ada, general, "", hey+"File it")
		question := w.Await(t, "needs pin, scan")
		w.Say(ada, general, thread, "pin: open-sesame")
		w.expectTold(ada, "only in the form")
		w.Press(bob, question, "Answer")
		w.expectTold(bob, "Only ada")

		form := w.form(ada, question, "Answer")
		if got := w.Submit(form, map[string]any{"pin": "open-sesame"}); !strings.Contains(got, "scan") || strings.Contains(got, "sesame") {
			t.Errorf("without the file: %q", got)
		}
		values := map[string]any{"pin": "open-sesame", "scan": []any{w.File(base, "scan.txt", "words")}}
		if got := w.Submit(form, values); got != "" {
			t.Fatal(got)
		}
		w.Await(t, "11 words")
		w.Await(t, "Answered by <@UADA>.")
		if got := w.Submit(form, values); !strings.Contains(got, "no longer open") {
			t.Errorf("a second time: %q", got)
		}
		var log []event.Event
		for e := range p.rt.Session(w.sessions()[0].ID).Log(t.Context(), 0) {
			log = append(log, e)
		}
		if all := fmt.Sprintf("%s %v", log, w.Messages()); strings.Contains(all, "sesame") {
			t.Error(all)
		}
	})
}

func TestOptionsAreButtonsOrAMenu(t *testing.T) {
	for _, n := range []int{5, 10, 50} {
		inWorld(t, func(t *testing.T, w *world) {
			text, options := strings.Repeat("x", 7000), `"last"`
			for i := range n - 1 {
				options = fmt.Sprintf(`"%d %s",%s`, i, strings.Repeat("長い ", 30), options)
			}
			w.start(&errand.Agent{Builtins: tool.Set{builtin.UI()}, Model: modeltest.New(
				modeltest.Call("show", `{"component":"options","props":{"text":"`+text+`","options":[`+options+`]}}`), modeltest.Say("Pick"), modeltest.Say("Thanks"),
			)}, slack.Config{})
			w.Say(ada, direct, "", "Offer")
			menu := w.cardIn(direct)
			w.Press(ada, menu, "last")
			settle()
			w.Press(ada, menu, menu.Buttons[0].Label)
			w.expectTold(ada, "Already chosen: last")
			w.Await(t, text)
			w.Await(t, "Chosen: last")
			w.Await(t, "Thanks")
		})
	}
}

func TestALinkToSignInReachesOnlyItsOwner(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const link = "https://errand.test/oauth/start?ticket=abc"
		var signedIn bool
		agenda := tool.Read("agenda", "Read the agenda", func(context.Context, struct{}) (string, error) {
			if signedIn {
				return "free", nil
			}
			return "", &tool.SignIn{Message: "Open " + link + " and give the code.", URL: link, Schema: []byte(`{"type":"object","properties":{"code":{"type":"string"}}}`)}
		})
		w.start(&errand.Agent{Tools: tool.Set{agenda}, Model: modeltest.New(modeltest.Call("agenda", "{}"), modeltest.Say("You are free"))}, slack.Config{})
		w.Say(ada, general, "", hey+"Am I free?")
		question := w.Await(t, "You need to sign in")
		w.Press(bob, question, "Sign in")
		w.expectTold(bob, "Only ada")
		form := w.form(ada, question, "Sign in")
		if len(w.Forms()) != 1 || fmt.Sprint(form.Links) != "["+link+"]" || strings.Contains(fmt.Sprint(w.Messages()), "ticket") {
			t.Errorf("the forms are %v, and the channel has %v", w.Forms(), w.Messages())
		}
		signedIn = true
		w.Submit(form, map[string]any{"code": "123"})
		w.Await(t, "You are free")
	})
}

func TestAnApprovalAfterWeeksRunsOnlyForSomebodyWhoIsStillAllowed(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.SetGroup("SSTAFF", ada)
		agent := tracking(k, trackertest.Closing(1), needs("manager", 1))
		config := slack.Config{Allow: []string{"SSTAFF"}, Roles: map[string][]string{"manager": {bob}}, Approvals: map[string]string{"manager": desk}}
		first := w.start(agent, config)
		w.Say(ada, direct, "", "Close")
		card := w.cardIn(desk)
		first.stop()
		time.Sleep(20 * 24 * time.Hour)
		w.start(agent, config)
		w.SetGroup("SSTAFF")
		w.Press(bob, card, "Approve")
		w.expectTold(bob, "can only be denied")
		w.expectClosed(k, "[]")
		w.SetGroup("SSTAFF", ada)
		time.Sleep(2 * time.Minute)
		w.Press(bob, card, "Approve")
		w.expectClosed(k, "[1]")
	})
}

func TestTalkInAThreadDoesNotWithdrawARequest(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.start(tracking(k, trackertest.Closing(1), needs("manager", 1)), slack.Config{Roles: map[string][]string{"manager": {bob}}})
		thread := w.Say(ada, general, "", hey+"Close")
		card := w.cardIn(general)
		w.Say(ada, general, thread, "Could a manager look at this?")
		w.expectTold(ada, "still waits")
		w.Press(bob, card, "Approve")
		w.expectClosed(k, "[1]")
	})
}

func TestAChannelThatCannotBeAskedHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Refuse(func(c slacktest.Call) *slacktest.Refusal {
			if c.Channel == desk {
				return &slacktest.Refusal{Error: "not_in_channel"}
			}
			return nil
		})
		w.start(tracking(new(trackertest.Tracker), trackertest.Closing(2), needs("manager", 1), needs("finance", 2)), slack.Config{
			Roles: map[string][]string{"manager": {bob}, "finance": {cy}}, Approvals: map[string]string{"manager": desk, "finance": "CMONEY"},
		})
		w.Say(ada, direct, "", "Close")
		w.Await(t, "I could not ask manager in their channel")
		w.cardIn("CMONEY")
	})
}

// order asks for one, and repeats the answer.
type order struct{}

func (order) Handle(_ context.Context, turn *errand.Turn) (errand.Rest, error) {
	for _, e := range turn.Events(0) {
		if answered, ok := e.(event.Answered); ok {
			turn.Emit(event.Message{Text: "`" + string(answered.Value) + "`"})
			return errand.Rest{}, nil
		}
	}
	turn.Emit(event.InputRequested{RequestID: "req_1", Kind: event.AskQuestion, Message: "Your order?", Schema: []byte(`{"type":"object","required":["count"],"properties":{
				"count":{"type":"integer","title":"How many"},"size":{"enum":["S","L"]},"gift":{"type":"boolean"},"note":{"type":"string","description":"Anything else"}}}`)})
	return errand.Rest{For: event.ForPerson}, nil
}

func TestAFormHasMenusAndTypedValues(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(order{}, slack.Config{})
		w.Say(ada, direct, "", "Order")
		form := w.form(ada, w.Await(t, "Your order?"), "Answer")
		if got := w.Submit(form, map[string]any{"How many": "lots"}); !strings.Contains(got, "count") {
			t.Errorf("a word for a number gives %q", got)
		}
		w.Submit(form, map[string]any{"How many": "2", "size": "L", "gift": "No"})
		w.Await(t, `{"count":2,"gift":false,"size":"L"}`)
	})
}
