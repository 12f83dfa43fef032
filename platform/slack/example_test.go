package slack_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
)

// A mock stands in for Slack here. For the real one, leave out BaseURL and give your app's tokens.
func Example() {
	mock := slacktest.New()
	api := httptest.NewServer(mock)
	defer api.Close()

	rt := errand.New(&errand.Agent{Model: modeltest.Always(modeltest.Say("Hello!"))}, errand.Config{})
	defer rt.Close(context.Background())
	bot, err := slack.New(rt, slack.Config{Token: slacktest.Token, AppToken: slacktest.AppToken, BaseURL: api.URL + "/api", Everyone: true})
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	go func() { // the user writes, and waits for the reply
		defer stop()
		mock.Say("UADA", "DADA", "", "Hi")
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
