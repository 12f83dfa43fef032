package main

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
)

func TestOnlyTheManagerApprovesAndAfterARestart(t *testing.T) {
	const staff, manager, group = 111, 222, -1001
	api := telegramtest.New()
	server := httptest.NewServer(api)
	defer server.Close()
	m := modeltest.New(modeltest.Call("refund", `{"order":7,"euros":20}`), func(req *model.Request) (model.Reply, error) {
		return model.Reply{Text: req.Messages[len(req.Messages)-1].Text}, nil
	})
	config := telegram.Config{Token: telegramtest.Token, BaseURL: server.URL, Allow: []int64{staff}, Approvers: []int64{manager}, Pace: 50 * time.Millisecond}
	path := filepath.Join(t.TempDir(), "bot.db")
	start := func() (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- run(ctx, m, config, path) }()
		return func() {
			cancel()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		}
	}

	stop := start()
	api.Send(staff, map[string]any{"text": "Refund 20 euros for order 7", "chat": map[string]any{"id": group}})
	request := api.Await(t, `{"order":7,"euros":20}`)
	stop()

	stop = start()
	api.Press(staff, request, "Deny")
	api.Press(manager, request, "Approve")
	api.Await(t, "Refunded 20 euros for order 7.")
	stop()
	if len(api.Messages()) != 2 {
		t.Errorf("the chat shows %+v", api.Messages())
	}
}
