package main

import (
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
)

// echo is the floor: errand's WebSocket library and JSON, with no session, state or log.
func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{origin}})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	frame := struct {
		Message string `json:"message"`
	}{states[0]}
	for conn.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, `{"message":"in %s"}`, frame.Message)) == nil {
		if _, data, err := conn.Read(r.Context()); err != nil || json.Unmarshal(data, &frame) != nil {
			return
		}
	}
}
