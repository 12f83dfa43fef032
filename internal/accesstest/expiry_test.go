package accesstest

import (
	"context"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/errand/errand/internal/oidctest"
)

func TestWebSocketsEndWithTheirToken(t *testing.T) {
	w := newWorld(t)
	expiry := time.Now().Add(3 * time.Second).Truncate(time.Second)
	token := w.issuer.Token("ada", oidctest.Claims{"exp": expiry.Unix()})
	var sockets []*websocket.Conn
	for _, path := range []string{"/v1/sessions/asks/events", "/hooks/chat?session_id=asks"} {
		options := &websocket.DialOptions{HTTPClient: w.web.Client(), Subprotocols: []string{"errand", "bearer." + token}}
		conn, _, err := websocket.Dial(t.Context(), w.web.URL+path, options) //nolint:bodyclose // Dial closes it
		w.must(err)
		sockets = append(sockets, conn)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, conn := range sockets {
		var err error
		for err == nil {
			_, _, err = conn.Read(ctx)
		}
		if websocket.CloseStatus(err) != websocket.StatusGoingAway || time.Now().Before(expiry) {
			t.Errorf("it ended with %v, %v before the token", err, time.Until(expiry))
		}
	}
}
