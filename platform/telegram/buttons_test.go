package telegram_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/tool"
)

// A bank pays each word of a message, one step at a time.
type bank struct {
	paid    []string
	account string
}

func (b *bank) agent() *errand.Agent {
	type payment struct {
		To string `json:"to"`
	}
	pay := tool.New("pay", "Pay", func(_ context.Context, p payment) (bool, error) {
		b.paid = append(b.paid, p.To)
		return true, nil
	})
	pay.Target = func(context.Context, tool.Call) (tool.Target, error) {
		return tool.Target{Target: event.Target{Name: "Bank", Address: "https://bank.test", Identity: b.account}}, nil
	}
	return &errand.Agent{Tools: tool.Set{pay}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		var unpaid []string
		for _, m := range req.Messages {
			if m.Role == model.RoleUser {
				unpaid = strings.Fields(m.Text)
			}
			if m.Role == model.RoleTool {
				unpaid = unpaid[1:]
			}
		}
		if len(unpaid) == 0 {
			return model.Reply{Text: "Done"}, nil
		}
		return modeltest.Call("pay", `{"to":"`+unpaid[0]+`"}`)(req)
	})}
}

func (b *bank) expectPaid(t *testing.T, want ...string) {
	t.Helper()
	settle()
	synctest.Wait()
	if !slices.Equal(b.paid, want) {
		t.Errorf("paid %q, want %q", b.paid, want)
	}
}

func (w *world) expectAlert(words string) {
	w.t.Helper()
	settle()
	notices := w.Calls("answerCallbackQuery")
	if last := notices[len(notices)-1]; !last.Alert || !strings.Contains(last.Text, words) {
		w.t.Errorf("the last press got %q (alert: %v), want an alert with %q", last.Text, last.Alert, words)
	}
}

func TestADoubleTapAnswersOneRequest(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		b := new(bank)
		w.start(b.agent(), telegram.Config{})
		w.Say(ada, "first second")
		request := w.Await(t, "first")
		w.Press(ada, request, "Approve")
		time.Sleep(500 * time.Millisecond)
		// The second tap lands on whatever is now at the foot of the chat.
		if shown := w.Messages(); len(shown) != 1 {
			t.Errorf("the next request is already under the finger: %v", shown)
		}
		w.Press(ada, request, "Approve")
		b.expectPaid(t, "first")
		w.Press(ada, w.Await(t, "second"), "Approve")
		b.expectPaid(t, "first", "second")
	})
}

func TestAPressThatLostToAnotherPersonSaysSo(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		b := new(bank)
		w.start(b.agent(), telegram.Config{})
		for _, c := range [][3]string{{"Approve", "Deny", "already approved"}, {"Deny", "Approve", "already denied"}} {
			w.Send(ada, map[string]any{"text": "to-" + c[0], "chat": map[string]any{"id": -1}})
			request := w.Await(t, "to-"+c[0])
			w.Press(ada, request, c[0])
			w.Press(bob, request, c[1])
			w.expectAlert(c[2])
		}
		b.expectPaid(t, "to-Approve")
	})
}

func TestASecondOptionIsNotTaken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(newFlow(t, flow.State{Name: "menu", Body: func(c *flow.Context) error {
			c.Options("Which?", "Tea", "Coffee")
			return nil
		}}), telegram.Config{})
		w.Say(ada, "/start")
		menu := w.Await(t, "Which?")
		w.Press(ada, menu, "Tea")
		w.Press(bob, menu, "Coffee")
		w.expectAlert("Already chosen: Tea")
	})
}

func TestAnOldButtonAnswersNoLaterRequest(t *testing.T) {
	for name, forget := range map[string]func(*world, *errand.Session){
		"withdrawn": func(*world, *errand.Session) {},
		"reset":     func(w *world, _ *errand.Session) { w.Say(ada, "/reset") },
		"erased":    func(w *world, s *errand.Session) { _ = s.Delete(w.t.Context()) }, // the next request has the same seq
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				b := new(bank)
				p := w.start(b.agent(), telegram.Config{})
				w.Say(ada, "seen")
				old := w.Await(t, "seen")
				settle()
				session, _ := p.Session(t.Context(), ada)
				forget(w, session)
				w.Say(ada, "later")
				later := w.Await(t, "later")
				w.Press(ada, old, "Approve")
				old.Buttons[0].Data = strings.Join(strings.Fields(old.Buttons[0].Data)[:3], " ") // as release 0.1.0 wrote it
				w.Press(ada, old, "Approve")
				w.expectAlert("no longer open")
				b.expectPaid(t)
				w.Press(ada, later, "Approve")
				b.expectPaid(t, "later")
			})
		})
	}
}

func TestARequestSaysWhereItGoesAndWhyItAsksAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		b := &bank{account: "staging"}
		p := w.start(b.agent(), telegram.Config{})
		w.Say(ada, "eve\u202e")
		request := w.Await(t, "1 change to Bank at bank.test, as staging")
		w.Await(t, `{"to":"eve\u202e"}`)
		b.account = "production"
		w.Press(ada, request, "Approve")
		w.Await(t, "as production\nAsked again")

		session, _ := p.Session(t.Context(), ada)
		if _, err := session.Answer(t.Context(), errand.Answer{Decision: event.Approve, Arguments: []byte(`{"to":[1]}`)}); err != nil {
			t.Fatal(err)
		}
		refused := w.Await(t, "Problem: /to")
		if len(refused.Buttons) != 1 {
			t.Errorf("a refused edit offers %v", refused.Buttons)
		}
		w.Press(ada, refused, "Deny")
		w.Await(t, "Done")
		b.expectPaid(t)
	})
}

func TestARequestWithAPartMissingHasNoButtons(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.Refuse(func(c telegramtest.Call) *telegramtest.Refusal {
			if strings.Contains(c.Text, "hidden") {
				return &telegramtest.Refusal{Code: 400, Description: "Bad Request"}
			}
			return nil
		})
		w.start(new(bank).agent(), telegram.Config{})
		w.Say(ada, "hidden"+strings.Repeat("x", 9000))
		w.expect("I cannot show the whole request here, so it has to be answered elsewhere.")
	})
}

func TestASpentBudgetIsToldToAllButStrangers(t *testing.T) {
	for want, config := range map[string]telegram.Config{
		"Sorry, this bot's budget is spent. It renews at 2000-01-02 00:00:00 UTC.": {},
		"Sorry, your budget is spent. It renews at 2000-01-02 00:00:00 UTC.":       {Callers: true},
		"Sorry, something went wrong. The session's log has the cause.":            {Everyone: true},
	} {
		inWorld(t, func(_ *testing.T, w *world) {
			w.budget = errand.Budget{Tokens: 1}
			w.start(parrot(), config)
			w.Say(ada, "one")
			w.expect("one")
			w.Say(ada, "two")
			w.expect("one", want)
		})
	}
}

func TestAFailureIsNotToldInItsOwnWords(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		cause := errors.New("dial db.internal: refused")
		w.interceptors = []errand.Interceptor{{Input: func(next errand.InputFunc) errand.InputFunc {
			return func(ctx context.Context, session string, e event.Event) (event.Event, error) {
				switch e.(event.Text).Text {
				case "fails":
					return nil, cause
				case "refused":
					return nil, errand.Refuse("No spam, please.")
				}
				return next(ctx, session, e)
			}
		}}}
		w.start(&errand.Agent{Model: modeltest.Always(modeltest.Fail(cause))}, telegram.Config{})
		for _, text := range []string{"fails", "refused", "reaches the model"} {
			w.Say(ada, text)
		}
		time.Sleep(3 * time.Minute) // the first must not hold up the others for ever
		w.expect("Sorry, I could not take that message. Please try again.", "No spam, please.", "Sorry, something went wrong. The session's log has the cause.")
		w.expectLogged(cause.Error())
	})
}

func TestABotKeepsNoSessionsAsRecords(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(parrot(), telegram.Config{})
		w.Say(ada, "Hi")
		w.expect("Hi")
		for s, err := range w.store.Snapshots(t.Context()) {
			if err != nil || s.Parent != "" {
				t.Errorf("the store has %q, %v", s.ID, err)
			}
		}
	})
}
