package telegram_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/tool"
)

func TestAStrangerIsIgnored(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		p := w.start(parrot(), telegram.Config{})
		w.Say(stranger, "Hi")
		w.expect()
		w.expectLogged("user=13")
		if events := p.events(t, stranger); len(events) > 0 {
			t.Errorf("stored %v", events)
		}
	})
}

func newFlow(t *testing.T, states ...flow.State) *flow.Flow {
	f, err := flow.New(flow.Config{States: states})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAFlowsRichRepliesAndQuestions(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(newFlow(t,
			flow.State{Name: "menu", On: []flow.Transition{{Event: "message", To: "order"}}, Body: func(c *flow.Context) error {
				c.Options("What now?", "Order", "Leave")
				return nil
			}},
			flow.State{Name: "order", Body: func(c *flow.Context) error {
				size, _ := c.Choose(c.Text()+": which size?", "S", "L")
				name, _ := c.Ask("Your name?")
				c.Show("table", map[string]any{"columns": []string{"name", "size"}, "rows": [][]string{{name, size}}})
				c.Show("location", map[string]any{"latitude": 59.9, "longitude": 10.7, "label": "Shop"})
				c.ShowFile(event.Attachment{Name: "map.png", Data: []byte("PNG")})
				c.ShowFile(event.Attachment{Name: "bill.pdf", Data: []byte("PDF")})
				return nil
			}},
		), telegram.Config{})
		w.Say(ada, "/start")
		menu := w.Await(t, "What now?")
		w.Press(ada, menu, "Order")
		w.Press(ada, menu, "Leave")
		w.Press(ada, w.Await(t, "which size?"), "L")
		w.Await(t, "Your name?")
		w.Say(ada, "Ada")
		w.Await(t, "bill.pdf")
		w.Say(ada, "/reset@errand_bot")
		w.expect("What now?", "Order: which size?", "Your name?", "\nname  size\nAda   L", "Shop", "sendLocation 59.9",
			"sendPhoto map.png PNG", "sendDocument bill.pdf PDF", "What now?")
	})
}

func TestFilesAndPhotosArrive(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		p := w.start(&errand.Agent{Model: modeltest.Always(modeltest.Say("Seen"))}, telegram.Config{})
		w.Send(ada, map[string]any{"caption": "Look", "photo": []any{map[string]any{"file_id": "large", "width": 800}, map[string]any{"file_id": "small", "width": 90}}})
		settle()
		w.Send(ada, map[string]any{"document": map[string]any{"file_id": "huge", "file_size": 21 << 20}})
		w.Send(ada, map[string]any{"sticker": map[string]any{"file_id": "cat"}})
		w.Send(ada, map[string]any{"document": map[string]any{"file_id": "words", "file_name": "a.txt", "mime_type": "text/plain"}})
		w.expect("Seen", "That file is too large: a bot can receive only files of up to 20 MB.", "Seen")
		var got []string
		for _, e := range p.events(t, ada) {
			if f, ok := e.(event.File); ok && f.Human {
				got = append(got, f.File.MediaType+" "+string(f.File.Data))
			} else if text, ok := e.(event.Text); ok {
				got = append(got, text.Text)
			}
		}
		if got := strings.Join(got, ", "); got != "image/jpeg large, Look, text/plain words" {
			t.Error(got)
		}
	})
}

type speech struct{}

func (speech) Transcribe(_ context.Context, audio event.Attachment) (string, error) {
	return "heard " + string(audio.Data), nil
}

func (speech) Speak(_ context.Context, text string) (event.Attachment, error) {
	return event.Attachment{Name: "reply.mp3", MediaType: "audio/mpeg", Data: []byte(text)}, nil
}

func TestVoiceIsAnsweredWithVoice(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(parrot(), telegram.Config{Transcriber: speech{}, Speaker: speech{}})
		w.Send(ada, map[string]any{"voice": map[string]any{"file_id": "hello"}})
		settle()
		w.Say(ada, "typed")
		w.expect("heard hello", "sendVoice reply.mp3 heard hello", "typed!")
	})
}

func TestATypedSecretAnswersOnceAndStaysOutOfTheLog(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		type login struct {
			PIN tool.Secret `json:"pin"`
		}
		check := tool.Read("check", "Check", func(_ context.Context, in login) (int, error) { return len(in.PIN), nil })
		p := w.start(&errand.Agent{Tools: tool.Set{check}, Model: modeltest.New(modeltest.Call("check", "{}"), func(req *model.Request) (model.Reply, error) {
			return model.Reply{Text: "Length " + req.Messages[len(req.Messages)-1].Text}, nil
		})}, telegram.Config{})
		w.Say(ada, "Log in")
		settle()
		answer := w.Say(ada, "open-sesame")
		w.Await(t, "Length 11")
		if deleted := w.Calls("deleteMessage"); len(deleted) != 1 || deleted[0].Message != answer["message"].(map[string]any)["message_id"] {
			t.Errorf("the secret stays in the chat: deleted %v", deleted)
		}
		w.Queue(answer)
		settle()
		if len(w.texts()) != 2 || strings.Contains(fmt.Sprintf("%s", p.events(t, ada)), "open-sesame") {
			t.Errorf("the chat shows %q, and the log has %s", w.texts(), p.events(t, ada))
		}
	})
}

func TestAWebhookNeedsItsSecret(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		config := telegram.Config{Webhook: "https://bot.test/hooks/telegram"}
		w.start(parrot(), config)
		settle()
		other := w.start(parrot(), config)
		post := func(secret string, update map[string]any) int {
			body, _ := json.Marshal(update)
			r, answer := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
			r.Header.Set("X-Telegram-Bot-Api-Secret-Token", secret)
			other.ServeHTTP(answer, r)
			return answer.Code
		}
		secret, update := w.Calls("setWebhook")[0].Secret, w.Say(ada, "Hi")
		if got := fmt.Sprint(post("", w.Say(ada, "forged")), post(secret, update), post(secret, update)); got != "401 200 200" {
			t.Error(got)
		}
		w.expect("Hi")
		if len(w.Calls("getUpdates")) > 0 {
			t.Error("it polls too")
		}
	})
}

func TestAnIdleChatHasNoGoroutine(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(parrot(), telegram.Config{Everyone: true})
		settle()
		before := runtime.NumGoroutine()
		for user := range int64(150) {
			w.Say(user+1, "Hi")
		}
		settle()
		if len(w.texts()) != 150 || runtime.NumGoroutine() > before+3 {
			t.Errorf("%d replies, and %d goroutines after %d", len(w.texts()), runtime.NumGoroutine(), before)
		}
	})
}

func TestARefusedTokenEndsTheBot(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		bot, err := telegram.New(errand.New(parrot(), errand.Config{}), telegram.Config{Token: "1:wrong", BaseURL: "http://telegram.test", Client: &http.Client{Transport: w.API}})
		if err != nil {
			t.Fatal(err)
		}
		if err := bot.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "token was refused") {
			t.Error(err)
		}
	})
}
