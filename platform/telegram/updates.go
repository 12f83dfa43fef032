package telegram

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/internal/pause"
)

// poll asks for updates. Telegram forgets those before the offset, so that moves
// only past what is stored. After a restart the rest come again, and count once.
func (b *Bot) poll(ctx context.Context) error {
	var offset int64
	for failures := 0; ctx.Err() == nil; {
		began := time.Now()
		var updates []update
		err := b.Call(ctx, "getUpdates", map[string]any{"offset": offset, "timeout": 50, "allowed_updates": wantedUpdates}, &updates)
		if err == nil {
			offset, err = b.takeAll(ctx, updates)
		}
		what := "cannot take Telegram's updates"
		switch refusal := refusalIn(err); {
		case err == nil:
			failures = 0
			if len(updates) == 0 { // a server that does not hold the request must not be asked in a tight loop
				pause.For(ctx, b.config.Pace-time.Since(began))
			}
			continue
		case refusal.badToken():
			return fmt.Errorf("the Telegram token was refused: %w", err)
		case refusal.Code == http.StatusConflict && refusal.says("webhook"):
			what = "the bot has a webhook, so it cannot poll: give errand that URL, or remove it with deleteWebhook"
		case refusal.Code == http.StatusConflict:
			what = "another program polls with the same token: stop it, or let both share one store"
		}
		b.box.BackOff(ctx, failures, what, err)
		failures++
	}
	return nil
}

// takeAll stores updates, in order within a chat, and returns the next offset.
// With no updates that is zero, since after a quiet week their ids may go down.
func (b *Bot) takeAll(ctx context.Context, updates []update) (offset int64, err error) {
	chats := map[int64][]update{}
	for _, u := range updates {
		var chat int64
		if u.Message != nil {
			chat = u.Message.Chat.ID
		} else if u.Press != nil {
			chat = u.Press.Message.Chat.ID
		}
		chats[chat], offset = append(chats[chat], u), u.ID+1
	}
	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(16)
	for _, queue := range chats {
		group.Go(func() error {
			for _, u := range queue {
				if err := b.take(ctx, u); err != nil {
					mu.Lock()
					defer mu.Unlock()
					offset = min(offset, u.ID)
					return err
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return offset, err
}

// register tells Telegram of the webhook, and then waits for ctx to end.
func (b *Bot) register(ctx context.Context) error {
	params := map[string]any{"url": b.config.Webhook, "secret_token": b.webhookSecret(), "allowed_updates": wantedUpdates}
	for failures := 0; ; failures++ {
		err := b.Call(ctx, "setWebhook", params, nil)
		switch refusal := refusalIn(err); {
		case err == nil:
			<-ctx.Done()
			return nil
		case refusal.final() || refusal.badToken():
			return fmt.Errorf("the Telegram webhook or token was refused: %w", err)
		case !b.box.BackOff(ctx, failures, "cannot set Telegram's webhook", err):
			return nil
		}
	}
}

// webhookSecret derives from the token, so that every process has the same.
func (b *Bot) webhookSecret() string {
	mac := hmac.New(sha256.New, []byte(b.config.Token))
	mac.Write([]byte("webhook"))
	return hex.EncodeToString(mac.Sum(nil))
}

// ServeHTTP takes an update that Telegram sends to [Config.Webhook], and answers
// once it is stored. Any process can, whether or not it is in charge.
func (b *Bot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !hmac.Equal([]byte(r.Header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(b.webhookSecret())) {
		http.Error(w, "X-Telegram-Bot-Api-Secret-Token is missing or wrong", http.StatusUnauthorized)
		return
	}
	var u update
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 1<<20), &u, jsontext.AllowInvalidUTF8(true)); err != nil {
		http.Error(w, "the body is not an update", http.StatusBadRequest)
		return
	}
	if err := b.take(r.Context(), u); err != nil {
		b.log.Error("an update was not stored", "error", err)
		http.Error(w, "the update was not stored: send it again", http.StatusServiceUnavailable)
	}
}
