package telegram_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/tool"
)

const group = -100

func (w *world) inGroup(user int64, text string, more map[string]any) {
	fields := map[string]any{"text": text, "chat": map[string]any{"id": group}}
	maps.Copy(fields, more)
	w.Send(user, fields)
	settle()
}

func TestACommandForAnotherBotIsLeftToIt(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(parrot(), telegram.Config{})
		for _, text := range []string{"one", "/reset@OtherBot", "/weather@OtherBot Oslo", "two", "/reset@Errand_Bot\nplease", "three"} {
			w.inGroup(ada, text, nil)
		}
		w.expect("one", "two!", "This is a new conversation.", "three")
	})
}

func TestTheAgentReadsTheMessageThatIsRepliedTo(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(&errand.Agent{Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
			var read string
			for _, m := range req.Messages {
				read += m.Text + "\n"
				for _, f := range m.Files {
					read += string(f.Data) + "\n"
				}
			}
			return model.Reply{Text: "```\n" + read + "```"}, nil
		})}, telegram.Config{})
		w.inGroup(ada, "File this", map[string]any{"reply_to_message": map[string]any{
			"from": map[string]any{"id": bob, "first_name": "Bob"}, "caption": "The printer\nis on fire",
			"document": map[string]any{"file_id": "smoke", "file_name": "log.txt", "mime_type": "text/plain"},
		}})
		for _, text := range []string{"File this", "> Bob: The printer\n> is on fire", "smoke"} {
			w.Await(t, text)
		}
	})
}

// dictation writes a word every 200 ms.
type dictation int

func (words dictation) Stream(context.Context, *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		for range words {
			time.Sleep(200 * time.Millisecond)
			if !yield(model.Chunk{Text: "word "}, nil) {
				return
			}
		}
		yield(model.Chunk{Reply: &model.Reply{Text: strings.Repeat("word ", int(words)) + "end"}}, nil)
	}
}

func TestAGroupGetsAtMostTwentyMessagesAndEditsAMinute(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(&errand.Agent{Model: dictation(600)}, telegram.Config{Callers: true})
		w.inGroup(ada, "Write", nil)
		w.inGroup(bob, "Write", nil)
		time.Sleep(3 * time.Minute)
		calls, most := slices.Concat(w.Calls("sendMessage"), w.Calls("editMessageText")), 0
		for _, first := range calls {
			within := 0
			for _, c := range calls {
				if since := c.At.Sub(first.At); since >= 0 && since < time.Minute {
					within++
				}
			}
			most = max(most, within)
		}
		if texts := w.texts(); most > 20 || most < 10 || len(texts) != 2 || !strings.HasSuffix(texts[0], "end") || !strings.HasSuffix(texts[1], "end") {
			t.Errorf("%d calls in a minute, and %d messages", most, len(texts))
		}
	})
}

func TestCallersInAGroupHaveTheirOwnSessionsAndRoles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		who := tool.Read("who", "Who asks", func(ctx context.Context, _ struct{}) (string, error) {
			return fmt.Sprint(errand.CallerOf(ctx).ID, errand.CallerOf(ctx).Roles), nil
		})
		w.start(&errand.Agent{Tools: tool.Set{who}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
			if last := req.Messages[len(req.Messages)-1]; last.Tool != "" {
				return model.Reply{Text: last.Text}, nil
			}
			return modeltest.Call("who", "{}")(req)
		})}, telegram.Config{Roles: map[string][]int64{"manager": {ada}}})
		w.inGroup(ada, "Who?", nil)
		w.inGroup(bob, "Who?", nil)
		w.Await(t, "telegram:7000000001[manager]")
		w.Await(t, "telegram:7000000002[]")
	})
}

func TestOnlyAnotherHolderOfTheRoleApproves(t *testing.T) {
	const manager = 5
	for name, config := range map[string]telegram.Config{"callers": {Roles: map[string][]int64{"manager": {ada, manager}}}, "shared": {}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				k := new(trackertest.Tracker)
				agent := tracking(k, trackertest.Closing(2))
				agent.Tools = tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"edit"}}, Approvers: []string{"manager"}}}}.Apply(agent.Tools)
				w.start(agent, config)
				w.inGroup(ada, "Close", nil)
				card := w.Await(t, "Waits for: manager")
				w.Press(ada, card, "Approve")
				w.expectAlert("Somebody else has to approve")
				w.replyTo(card, ada, "only 1-2")
				w.Await(t, "Somebody else has to approve")
				if config.Roles == nil {
					expectClosed(t, k, "[]")
					return
				}
				w.Press(bob, card, "Deny")
				w.expectAlert("not allowed")
				expectClosed(t, k, "[]")
				w.Press(manager, card, "Approve")
				expectClosed(t, k, "[1 2]")
			})
		})
	}
}

func TestALinkToSignInGoesToThePrivateChat(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		agenda := tool.Read("agenda", "Read the agenda", func(context.Context, struct{}) (string, error) {
			return "", &tool.SignIn{Message: "Open https://errand.test/?ticket=abc", URL: "https://errand.test/?ticket=abc"}
		})
		w.start(&errand.Agent{Tools: tool.Set{agenda}, Model: modeltest.New(modeltest.Call("agenda", "{}"))}, telegram.Config{Callers: true})
		w.inGroup(ada, "Am I free?", nil)
		if link, notice := w.Await(t, "ticket"), w.Await(t, "You need to sign in"); link.Chat != ada || notice.Chat != group || len(w.texts()) != 2 {
			t.Errorf("the chats show %v", w.Messages())
		}
	})
}
