package telegram_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
)

// A mock stands in for Telegram here. For the real one, leave out URL and give the
// token that @BotFather made.
func Example() {
	const userID = 123456789
	mock := telegramtest.New()
	api := httptest.NewServer(mock)
	defer api.Close()

	rt := errand.New(&errand.Agent{Model: modeltest.Always(modeltest.Say("Hello!"))}, errand.Config{})
	defer rt.Close(context.Background())
	bot, err := telegram.New(rt, telegram.Config{Token: telegramtest.Token, BaseURL: api.URL, Allow: []int64{userID}})
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	go func() { // the user writes, and waits for the reply
		defer stop()
		mock.Say(userID, "Hi")
		for len(mock.Messages()) == 0 && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	go rt.Work(ctx)
	if err := bot.Run(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mock.Messages()[0].Text)
	// Output: Hello!
}
