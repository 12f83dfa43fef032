package server_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

// A disk is a store that takes no writes while it is full.
type disk struct {
	store.Memory
	full atomic.Bool
}

var errNoRoom = fmt.Errorf("%w: write /srv/private/sessions.db", store.ErrFull)

func (d *disk) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if d.full.Load() {
		return store.Receipt{}, errNoRoom
	}
	return d.Memory.Append(ctx, c)
}

func (d *disk) Broadcast(ctx context.Context, key string, e event.Event) (store.Receipt, []string, error) {
	if d.full.Load() {
		return store.Receipt{}, nil, errNoRoom
	}
	return d.Memory.Broadcast(ctx, key, e)
}

func TestAFullDiskRefusesInputUntilThereIsRoom(t *testing.T) {
	var bought atomic.Int32
	var d disk
	s := serveOn(t, &d, shopper(&bought), server.Config{})
	s.ask("a", "Buy tea")

	d.full.Store(true)
	for route, body := range map[string]string{
		"POST /v1/sessions/b/messages": `{"text":"Hi"}`,
		"POST /v1/sessions/a/answers":  `{"decision":"approve","request_id":"` + s.waiting("a").RequestID + `"}`,
		"POST /v1/sessions/a/events":   `{"name":"signal.x"}`,
		"POST /v1/broadcasts":          `{"name":"signal.x"}`,
	} {
		refusal := s.want(507, route, body)
		s.has(refusal, "disk is full", "try again")
		s.lacks(refusal, "/srv/private")
	}
	s.want(404, "GET /v1/sessions/b", "")
	s.has(s.want(200, "GET /v1/sessions/a", ""), `"status":"waiting"`)
	if bought.Load() != 0 {
		t.Error("an approval that was not stored took effect")
	}

	d.full.Store(false)
	s.has(s.answer(200, "a", `"decision":"approve"`), "bought tea")
	if n := bought.Load(); n != 1 {
		t.Errorf("bought %d times", n)
	}
}
