package main

import (
	"context"
	"net/http"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform/chat"
	"github.com/errand/errand/store/sqlite"
)

// states go round. Each says its name, and moves on at the name of the next.
var states = []string{"browse", "basket", "pay"}

// serve runs the bot on errand, with sessions in "memory" or "sqlite".
func serve(store, port string) error {
	var config flow.Config
	for i, name := range states {
		next := states[(i+1)%len(states)]
		config.States = append(config.States, flow.State{Name: name, Body: flow.Say("in " + name), On: []flow.Transition{
			{Event: "message.text", If: func(v *flow.View) bool { return v.Text() == next }, To: next},
		}})
	}
	bot, err := flow.New(config)
	if err != nil {
		return err
	}
	var settings errand.Config
	if store == "sqlite" {
		settings.Store, err = sqlite.Open(context.Background(), "bot.db")
		if err != nil {
			return err
		}
	}
	rt := errand.New(bot, settings)
	go rt.Work(context.Background())
	// All the clients are guests at one address.
	handler, err := chat.New(rt, chat.Config{Anonymous: true, Origins: []string{origin}, Rate: 1e6})
	if err != nil {
		return err
	}
	return listen(port, handler)
}

func listen(port string, handler http.Handler) error {
	return (&http.Server{Addr: "127.0.0.1:" + port, Handler: handler, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}
