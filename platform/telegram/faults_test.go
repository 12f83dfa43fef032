package telegram_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/tool"
)

var longAnswer = strings.Repeat("Release v1.2-rc_1! 🙂🙂 ", 130) + "\n\n```go\n" + strings.Repeat("fmt.Println(`a\\b`) // 🙂\n", 150) + "```\n\n" + strings.Repeat("The end. ", 280)

func squeezed(texts ...string) string {
	return strings.Join(strings.Fields(strings.NewReplacer("```go", "", "```", "").Replace(strings.Join(texts, ""))), "")
}

func TestALongAnswerComesInValidParts(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(&errand.Agent{Model: modeltest.New(modeltest.Say(longAnswer))}, telegram.Config{})
		w.Say(ada, "Notes, please")
		settle()
		if len(w.texts()) < 3 || squeezed(w.texts()...) != squeezed(longAnswer) {
			t.Fatalf("%d parts do not add up to the answer", len(w.texts()))
		}
		for _, c := range slices.Concat(w.Calls("sendMessage"), w.Calls("editMessageText")) {
			if c.ParseMode != "MarkdownV2" {
				t.Errorf("a part went as plain text: %.50q", c.Text)
			}
		}
	})
}

func TestOnlyAMarkupErrorMakesAPartPlain(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Refuse(func(c telegramtest.Call) *telegramtest.Refusal {
			switch {
			case strings.Contains(c.Text, "odd") && c.ParseMode != "":
				return &telegramtest.Refusal{Code: 400, Description: "Bad Request: can't parse entities: at byte offset 1"}
			case strings.Contains(c.Text, "refused"):
				return &telegramtest.Refusal{Code: 400, Description: "Bad Request: chat not found"}
			}
			return nil
		})
		w.start(parrot(), telegram.Config{})
		for _, text := range []string{"**odd**.", "refused", "fine"} {
			w.Say(ada, text)
			settle()
		}
		w.expect("odd.", "fine!!")
		for _, c := range w.Calls("sendMessage") {
			if c.ParseMode == "" && c.Text != "odd." {
				t.Errorf("%q went as plain text", c.Text)
			}
		}
	})
}

// slow writes a word every 300 ms, and then pauses before it ends.
func slow(text string) model.Model {
	return model.Func(func(_ context.Context, _ *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			for word := range strings.SplitAfterSeq(text, " ") {
				time.Sleep(300 * time.Millisecond)
				if !yield(model.Chunk{Text: word}, nil) {
					return
				}
			}
			time.Sleep(10 * time.Second)
			yield(model.Chunk{Reply: &model.Reply{Text: text, Finish: model.FinishStop}}, nil)
		}
	})
}

func TestEditsPauseAndMerge(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		text := strings.Repeat("word ", 30) + "end"
		edits := 0
		w.Refuse(func(c telegramtest.Call) *telegramtest.Refusal {
			if c.Method == "editMessageText" {
				edits++
				if edits == 2 {
					return &telegramtest.Refusal{Code: 429, Description: "Too Many Requests: retry after 3", RetryAfter: 3}
				}
			}
			return nil
		})
		w.start(&errand.Agent{Model: slow(text)}, telegram.Config{})
		w.Say(ada, "Go")
		settle()
		w.expect(text)
		calls := w.Calls("editMessageText")
		if pause := calls[2].At.Sub(calls[1].At); pause < 3*time.Second || len(calls) > 12 || len(w.Calls("sendMessage")) != 1 {
			t.Errorf("%d edits and %d messages, with a pause of %v", len(calls), len(w.Calls("sendMessage")), pause)
		}
		if last := calls[len(calls)-2:]; last[0].Text != last[1].Text || strings.Contains(w.log.String(), "WARN") {
			t.Errorf("want an unchanged last edit and no warning, got %q\n%s", last[0].Text, w.log.String())
		}
	})
}

func TestAConflictIsNamedAndWaitedOut(t *testing.T) {
	for description, want := range map[string]string{
		"Conflict: terminated by other getUpdates request; make sure that only one bot instance is running":            "another program polls",
		"Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first": "has a webhook",
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.Refuse(func(telegramtest.Call) *telegramtest.Refusal {
				return &telegramtest.Refusal{Code: 409, Description: description}
			})
			w.start(parrot(), telegram.Config{})
			time.Sleep(time.Minute)
			if polls := len(w.Calls("getUpdates")); polls < 2 || polls > 7 {
				t.Errorf("%d polls in a minute", polls)
			}
			if len(w.Calls("deleteWebhook")) > 0 {
				t.Error("the webhook was deleted")
			}
			w.expectLogged(want)
			w.Refuse(nil)
			w.Say(ada, "Hi")
			w.expect("Hi")
		})
	}
}

func TestAButtonSurvivesARestartAndObeysOnlyAnApprover(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var paid atomic.Int32
		pay := tool.New("pay", "Pay", func(context.Context, struct{}) (int32, error) { return paid.Add(1), nil })
		agent := &errand.Agent{Model: modeltest.New(modeltest.Call("pay", "{}"), modeltest.Say("Paid")), Tools: tool.Set{pay}}
		config := telegram.Config{Approvers: []int64{ada}}
		first := w.start(agent, config)
		const group = -1_001_234_567_890_123
		w.Send(bob, map[string]any{"text": "Pay", "chat": map[string]any{"id": group}})
		request := w.Await(t, "1 change")
		first.stop()

		second := w.start(agent, config)
		before := len(second.events(t, group))
		w.Press(bob, request, "Approve")
		w.Press(stranger, request, "Deny")
		settle()
		if len(second.events(t, group)) != before || len(w.Messages()[0].Buttons) != 2 {
			t.Fatal("a press by somebody else changed something")
		}
		w.Press(ada, request, "Approve")
		w.Press(ada, request, "Approve")
		w.expect(request.Text, "Paid\n\nChanged: Pay.")
		answered, _ := second.events(t, group)[before].(event.Answered)
		if paid.Load() != 1 || answered.By != fmt.Sprint("telegram:", ada) || len(w.Messages()[0].Buttons) != 0 {
			t.Errorf("paid %d times, after %+v", paid.Load(), answered)
		}
	})
}

func TestTheTokenIsInNoErrorOrLog(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var calls atomic.Int32
		w.Refuse(func(telegramtest.Call) *telegramtest.Refusal {
			return &telegramtest.Refusal{Code: 500, Description: "no route for /bot" + telegramtest.Token}
		})
		p := w.start(parrot(), telegram.Config{Client: &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			if calls.Add(1)%2 == 0 {
				return w.RoundTrip(r)
			}
			return nil, errors.New("connection reset by peer")
		})}})
		settle()
		said := fmt.Sprint(p.Call(t.Context(), "getMe", struct{}{}, nil), p.Call(t.Context(), "getMe", struct{}{}, nil), w.log.String())
		w.expectLogged("connection reset")
		w.expectLogged("no route")
		if strings.Contains(said, "TEST-secret") {
			t.Fatal(said)
		}
	})
}

func TestTheOffsetMovesOnlyPastWhatIsStored(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		disk := &flaky{Full: w.store}
		disk.full.Store(true)
		first := w.startOn(disk, parrot(), telegram.Config{})
		w.Say(ada, "Hi")
		w.expect()
		first.stop()
		w.start(parrot(), telegram.Config{})
		w.expect("Hi")
	})
}

func TestUpdatesThatComeAgainCountOnce(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(parrot(), telegram.Config{})
		var updates []map[string]any
		for _, text := range []string{"one", "two", "/reset", "three"} {
			updates = append(updates, w.Say(ada, text))
			settle()
		}
		for _, u := range updates {
			w.Queue(u)
		}
		w.expect("one", "two!", "This is a new conversation.", "three")
	})
}

func TestARestartNeitherLosesNorRepeatsAPart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Refuse(func(c telegramtest.Call) *telegramtest.Refusal {
			if strings.Contains(c.Text, "The end") {
				return &telegramtest.Refusal{Code: 502, Description: "Bad Gateway"}
			}
			return nil
		})
		agent := &errand.Agent{Model: modeltest.New(modeltest.Say(longAnswer), modeltest.Say("Later"))}
		first := w.start(agent, telegram.Config{})
		w.Say(ada, "Notes, please")
		time.Sleep(3 * time.Minute)
		w.Say(bob, "Somebody else moves the mark")
		time.Sleep(3 * time.Minute)
		first.stop()
		before := len(w.texts())

		w.Refuse(nil)
		w.start(agent, telegram.Config{})
		settle()
		texts := slices.DeleteFunc(w.texts(), func(text string) bool { return text == "Later" })
		if before < 2 || squeezed(texts...) != squeezed(longAnswer) {
			t.Fatalf("%d messages before the restart and %d after do not add up to the answer", before, len(w.texts()))
		}
	})
}

func TestOnlyOneProcessPollsAndAnotherTakesOver(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var polling atomic.Int32
		config := telegram.Config{Client: &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "getUpdates") {
				defer polling.Add(-1)
				if polling.Add(1) > 1 {
					t.Error("two processes poll")
				}
			}
			return w.RoundTrip(r)
		})}}
		link := &flaky{Full: w.store}
		w.startOn(link, parrot(), config)
		settle()
		other := w.start(parrot(), config)
		w.start(parrot(), config)
		w.Say(ada, "one")
		w.expect("one")

		// What a process that is not in charge stores is delivered too.
		session, _ := other.Session(t.Context(), ada)
		if _, err := session.Send(t.Context(), errand.Text("two")); err != nil {
			t.Fatal(err)
		}
		w.expect("one", "two!")

		link.cut.Store(true)
		w.Say(ada, "three")
		w.expect("one", "two!", "three!!")
	})
}
