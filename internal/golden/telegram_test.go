//go:build !record

package golden

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/store"
)

func TestATelegramChatGoesOnAndRepeatsNothing(t *testing.T) {
	var chat struct {
		Updates  []map[string]any
		Messages []telegramtest.Message
	}
	check(t, json.Unmarshal(recorded(t, "telegram.json"), &chat))
	inEachStore(t, func(t *testing.T, s store.Store) {
		// Retention must spare the records until the bot has moved them.
		_, err := store.Prune(t.Context(), s, time.Now().Add(time.Hour))
		check(t, err)
		api, tg := new(shop), telegramtest.New()
		rt := start(t, s, &errand.Agent{Model: modeltest.New(modeltest.Say("Cancelled.")), Tools: api.tools(t)})
		bot, err := telegram.New(rt, telegram.Config{
			Token: telegramtest.Token, Allow: []int64{ada}, Client: &http.Client{Transport: tg}, Pace: 10 * time.Millisecond,
		})
		check(t, err)
		inBackground(t, func(ctx context.Context) { equal(t, "the bot's end", bot.Run(ctx), nil) })

		for _, u := range chat.Updates { // Telegram sends again what was not confirmed
			tg.Queue(u)
		}
		tg.Press(ada, chat.Messages[len(chat.Messages)-1], "Approve")
		tg.Await(t, "Cancelled.")
		equal(t, "messages", len(tg.Messages()), 1)
		equal(t, "sent", api.effects, []string{"POST /orders/4/cancel"})
		for left, err := range s.(store.Archiver).Snapshots(t.Context()) {
			check(t, err)
			equal(t, left.ID+" is a record", strings.HasPrefix(left.Parent, "telegram:"), false)
		}
		mark, _, err := s.Value(t.Context(), store.Key{Owner: "telegram:123", Name: "delivered"})
		check(t, err)
		equal(t, "the mark of what was delivered is kept", len(mark) > 0, true)
	})
}
