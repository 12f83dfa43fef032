package slack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
)

// This file tries each of Slack's limits at its edge, and just past it.

// A question is asked by a call, with a schema for each field. Its answer is repeated.
type question map[string]any

func (q question) Handle(_ context.Context, turn *errand.Turn) (errand.Rest, error) {
	for _, e := range turn.Events(0) {
		if answered, ok := e.(event.Answered); ok {
			turn.Emit(event.Message{Text: fmt.Sprintf("Got %s `%s`", answered.Decision, answered.Value)})
			return errand.Rest{}, nil
		}
	}
	schema, err := json.Marshal(map[string]any{"type": "object", "properties": q}, json.Deterministic(true))
	turn.Emit(event.InputRequested{RequestID: "req_1", Action: event.Action{CallID: "call_1"}, Kind: event.AskQuestion, Message: "Which?", Schema: schema})
	return errand.Rest{For: event.ForPerson}, err
}

// choice is a question with the options 1 to n, each with a suffix.
func choice(n int, suffix string) question {
	var options []string
	for i := range n {
		options = append(options, fmt.Sprint(i+1, suffix))
	}
	return question{"pick": map[string]any{"enum": options}}
}

// asked starts a conversation, and returns the message with the question's buttons.
func (w *world) asked(q question) slacktest.Message {
	w.start(q, slack.Config{})
	w.Say(ada, direct, "", "Ask")
	return w.cardIn(direct)
}

func TestAFullMenuFitsWhateverItsLabels(t *testing.T) {
	for _, filler := range []string{"x", "<", `"`, "界", "😀"} {
		for _, n := range []int{9, 10, 100} { // with Cancel, nine are the most buttons
			inWorld(t, func(t *testing.T, w *world) {
				menu := w.asked(choice(n, strings.Repeat(filler, 80)))
				w.Press(ada, menu, menu.Buttons[n-1].Label)
				w.Await(t, fmt.Sprintf(`{"pick":"%d`, n))
			})
		}
	}
}

func TestALabelIsShortenedOnlyPastItsLimit(t *testing.T) {
	for length, want := range map[int]string{75: "1" + strings.Repeat("é", 74), 76: "1" + strings.Repeat("é", 73) + "…"} {
		inWorld(t, func(t *testing.T, w *world) {
			suffix := strings.Repeat("é", length-1)
			w.Press(ada, w.asked(choice(2, suffix)), want)
			w.Await(t, `"1`+suffix+`"`)
		})
	}
}

func TestAChoiceThatAMenuLeavesOutCanBeWritten(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if menu := w.asked(choice(99, "")); len(menu.Buttons) != 100 || menu.Text != "Which?" {
			t.Errorf("%d options under %q", len(menu.Buttons), menu.Text)
		}
	})
	for written, want := range map[string]string{"101": `Got approve {"pick":"101"}`, "Cancel": "Got deny"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.asked(choice(101, ""))
			w.Await(t, "only the first 100 of 102 choices")
			w.Say(ada, direct, "", written)
			w.Await(t, want)
		})
	}
}

func TestAFormHoldsNinetyNineFields(t *testing.T) {
	fields := question{}
	for i := range 99 {
		fields[fmt.Sprint("f", i+1)] = map[string]any{"type": "string"}
	}
	inWorld(t, func(t *testing.T, w *world) {
		w.Submit(w.form(ada, w.asked(fields), "Answer"), map[string]any{"f99": "last"})
		w.Await(t, `{"f99":"last"}`)
	})
	fields["f100"] = fields["f1"]
	inWorld(t, func(t *testing.T, w *world) {
		w.Press(ada, w.asked(fields), "Answer")
		w.expectTold(ada, "more fields than a form")
		w.Say(ada, direct, "", "f100: last")
		w.Await(t, `{"f100":"last"}`)
	})
}

func TestALongReplyIsDividedAndLosesNothing(t *testing.T) {
	const most = 7850 // of plain text in one message
	link := "[a](https://a.test/?" + strings.Repeat("&", 900) + ") "
	address := "https://a.test/" + strings.Repeat("😀", 990) // which as a link would fit no message
	for text, messages := range map[string]int{strings.Repeat("x", most): 1, strings.Repeat("x", most+1): 2, strings.Repeat(link, 4): 4, address: 2} {
		inWorld(t, func(t *testing.T, w *world) {
			w.start(&errand.Agent{Model: modeltest.Always(modeltest.Say(text))}, slack.Config{})
			w.Say(ada, direct, "", "Write")
			shown := w.shown(direct)
			if want := strings.ReplaceAll(text, link, "a "); len(shown) != messages || strings.Join(shown, "") != strings.TrimSpace(want) {
				t.Errorf("%.20q… of %d bytes came as %d messages: %.20q", text, len(text), len(shown), shown)
			}
		})
	}
}

func TestTheFilesOfAMessageShareFiftyMegabytes(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(&errand.Agent{Model: modeltest.Always(modeltest.Say("Read."))}, slack.Config{})
		large := w.File(base, "a.bin", strings.Repeat("x", 50<<20-2))
		share := func(small string) {
			w.Send(ada, direct, "", map[string]any{"subtype": "file_share", "files": []any{w.File(base, "b.txt", small), large}})
		}
		share("abc")
		w.expectTold(ada, "up to 50 MB")
		w.expect(direct)
		share("ab")
		w.expect(direct, "Read.")
	})
}

func TestAThreadIsQuotedUpToItsLimits(t *testing.T) {
	const perLine = len("bob: \n")
	for _, c := range []struct {
		messages, bytes int
		whole           bool
	}{{200, 2000, true}, {201, 2010, false}, {8, 16 << 10, true}, {8, 16<<10 + 8, false}} {
		inWorld(t, func(t *testing.T, w *world) {
			m := modeltest.Always(modeltest.Say("Read."))
			w.start(&errand.Agent{Model: m}, slack.Config{})
			text := strings.Repeat("x", c.bytes/c.messages-perLine)
			thread := w.Say(bob, general, "", text)
			for range c.messages - 1 {
				w.Say(bob, general, thread, text)
			}
			w.Say(ada, general, thread, hey+"Sum up")
			w.Await(t, "Read.")
			read := fmt.Sprint(m.Requests()[0].Messages)
			quoted := strings.Count(read, "bob: "+text)
			if c.whole == strings.Contains(read, "A part of") || c.whole && quoted != c.messages || !c.whole && quoted != c.messages-1 {
				t.Errorf("%+v: %d were quoted in %.100q", c, quoted, read)
			}
		})
	}
}

func TestASignatureLastsFiveMinutes(t *testing.T) {
	for age, want := range map[time.Duration]int{5 * time.Minute: http.StatusOK, 5*time.Minute + time.Second: http.StatusUnauthorized} {
		inWorld(t, func(t *testing.T, w *world) {
			got, signed := httptest.NewRecorder(), slacktest.Signed(slacktest.SigningSecret, time.Now().Add(-age), []byte(`{"type":"url_verification"}`))
			if w.start(parrot(), slack.Config{}).ServeHTTP(got, signed); got.Code != want {
				t.Errorf("after %v: %d", age, got.Code)
			}
		})
	}
}

func TestWhoeverHasSpentTheirBudgetIsToldWhenItRenews(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.budget = errand.Budget{Tokens: 1}
		w.start(parrot(), slack.Config{})
		w.Say(ada, direct, "", "one")
		w.Await(t, "one")
		w.Say(ada, direct, "", "two")
		w.Await(t, "renews at 2000-01-02 00:00:00 UTC")
	})
}
