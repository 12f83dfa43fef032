package telegram_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

func tracking(k *trackertest.Tracker, step modeltest.Step) *errand.Agent {
	return &errand.Agent{Tools: k.Tools(), Builtins: tool.Set{program.Tool()}, Model: modeltest.New(step, modeltest.Say("Done"))}
}

// replyTo answers a message, which Telegram quotes with its buttons.
func (w *world) replyTo(m telegramtest.Message, user int64, text string) {
	chat := map[string]any{"id": m.Chat}
	quoted := map[string]any{"message_id": m.ID, "chat": chat, "reply_markup": map[string]any{"inline_keyboard": [][]telegramtest.Button{m.Buttons}}}
	w.Send(user, map[string]any{"text": text, "chat": chat, "reply_to_message": quoted})
}

func expectClosed(t *testing.T, k *trackertest.Tracker, want string) {
	t.Helper()
	settle()
	if got := fmt.Sprint(k.Closed()); got != want {
		t.Errorf("closed %s, want %s", got, want)
	}
}

func TestAProgramIsOneCardThenAnOutcomeThatUndoesIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		agent, config := tracking(k, modeltest.Call("run_program", trackertest.Program(3))), telegram.Config{Approvers: []int64{ada}}
		first := w.start(agent, config)
		w.Say(ada, "Close")
		card := w.Await(t, "3  #3  state  open → closed")
		first.stop()
		w.start(agent, config)
		w.Press(ada, card, "Approve")
		w.Press(ada, card, "Approve")
		w.expectAlert("already approved")
		w.expect(card.Text, "3 changes made. 3 can be undone.", "Done\n\nChanged: 3 × Edit an issue (#1, #2, #3).")
		expectClosed(t, k, "[1 2 3]")

		outcome := w.Await(t, "changes made")
		w.Press(bob, outcome, "Undo")
		w.expectAlert("not allowed")
		w.Press(ada, outcome, "Undo")
		undo := w.Await(t, "Undo: 3 changes")
		w.Press(ada, outcome, "Undo")
		w.expectAlert("waiting for an answer")
		w.Press(ada, undo, "Approve")
		expectClosed(t, k, "[]")
		w.Press(ada, outcome, "Undo")
		w.expectAlert("nothing to undo")
	})
}

func TestRowsArePickedByAReplyToTheirCard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		w.start(tracking(k, trackertest.Closing(5)), telegram.Config{Approvers: []int64{ada}})
		w.Say(ada, "Close")
		card := w.Await(t, "5 changes")
		w.Press(ada, card, "Show the requests")
		w.Await(t, "Row 5: edit\n  "+`{"id":5,"state":"closed"}`)
		w.Say(ada, "only 1")
		w.Await(t, "Send that as a reply")
		w.replyTo(card, bob, "only 1")
		w.Await(t, "not allowed")
		w.replyTo(card, ada, "only 99")
		w.Await(t, "no row 99")
		w.replyTo(card, ada, "except 3-1")
		w.Await(t, "not a row")
		expectClosed(t, k, "[]")
		w.replyTo(card, ada, "Only 1, 3-4")
		w.Await(t, "3 changes made, 2 not approved (rows 2,5)")
		w.Press(ada, card, "Approve")
		w.expectAlert("a part of this")

		w.Say(ada, "/undo")
		undo := w.Await(t, "Undo: 3 changes")
		w.replyTo(card, ada, "only 1")
		w.Await(t, "no longer open")
		expectClosed(t, k, "[1 3 4]")
		w.replyTo(undo, ada, "except 1") // the last row comes first
		expectClosed(t, k, "[4]")
	})
}

func TestALongSetComesWholeAsAFileAndShowsItsProgress(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := &trackertest.Tracker{Pace: 100 * time.Millisecond}
		w.start(tracking(k, trackertest.Closing(300)), telegram.Config{})
		w.Say(ada, "Close")
		card := w.Await(t, "The file changes.txt")
		file := w.Messages()[0].Text
		if strings.Count(file, "open → closed") != 300 || len(w.Messages()) != 2 {
			t.Fatalf("the chat shows %q", w.texts())
		}
		w.Press(ada, card, "Approve")
		w.Await(t, " of 300…")
		w.Await(t, "Done")
		w.expect(file, card.Text, "300 changes made. 300 can be undone.", "Done\n\nChanged: 300 × Edit an issue (#1, #2, #3, …).")
		if edits := len(w.Calls("editMessageText")); edits < 5 || edits > 11 {
			t.Errorf("%d edits in 30 seconds", edits)
		}
	})
}

func TestASetWhoseFileIsRefusedHasNoButtons(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.Refuse(func(c telegramtest.Call) *telegramtest.Refusal {
			if c.Method == "sendDocument" {
				return &telegramtest.Refusal{Code: 400, Description: "Bad Request: not enough rights to send documents to the chat"}
			}
			return nil
		})
		w.start(tracking(new(trackertest.Tracker), trackertest.Closing(300)), telegram.Config{})
		w.Say(ada, "Close")
		w.expect("I cannot show the whole request here, so it has to be answered elsewhere.")
	})
}

func TestASetThatAsksNobodyShowsOnlyItsOutcomeAndNotToThePublic(t *testing.T) {
	for public, want := range map[bool][]string{false: {"2 changes made. 2 can be undone.", "Done\n\nChanged: 2 × Edit an issue (#1, #2)."}, true: {"Done"}} {
		inWorld(t, func(_ *testing.T, w *world) {
			agent := tracking(new(trackertest.Tracker), trackertest.Closing(2))
			agent.Approval.Auto = "test"
			w.start(agent, telegram.Config{Everyone: public})
			w.Say(ada, "Close")
			w.expect(want...)
		})
	}
}

func TestASubAgentsSetIsOneCardAndCanBeUndone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		worker := tracking(k, trackertest.Closing(2))
		worker.Name = "worker"
		m := modeltest.New(modeltest.Call("delegate", `{"agent":"worker","task":"Close"}`), modeltest.Say("Finished"))
		w.start(&errand.Agent{Model: m, Team: []*errand.Agent{worker}}, telegram.Config{})
		w.Say(ada, "Close")
		card := w.Await(t, "worker: 2 changes")
		w.replyTo(card, ada, "only 2")
		w.expect(card.Text, "1 change made, 1 not approved (row 1). 1 can be undone.", "Finished\n\nChanged: Edit an issue (#2). Not sent: 1.")
		expectClosed(t, k, "[2]")
		w.Say(ada, "/undo")
		w.Press(ada, w.Await(t, "Undo: 1 change"), "Approve")
		expectClosed(t, k, "[]")
	})
}
