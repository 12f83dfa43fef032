package chat_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/chat"
)

func FuzzNoFrameIsTheServersFaultOrEndsTheChat(f *testing.F) {
	for _, data := range []string{
		`{"action":"user_message","message":"{\"a\":[1]}","id":"m1"}`, `{"action":"user_message","message":"yes","request_id":"r"}`,
		`{"action":"user_file","message":{"name":"a.txt","type":"text/plain","base64":"dGVh"}}`, `{"action":"user_voice","message":"T2dnUwA="}`,
		`{"action":"user_set_variable","message":"{\"a\":1}"}`, `{"action":"reset"}`, `{"action":"fetch_user_messages"}`,
	} {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		c := serve(t, &errand.Agent{Model: modeltest.Always(modeltest.Say("Hello."))}, chat.Config{}).dial("ada", shop, "")
		c.write(data)
		c.write(`{"action":"the last frame"}`)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		for last := (frame{}); !strings.Contains(string(last.Message), "the last frame"); {
			_, reply, err := c.conn.Read(ctx)
			if err != nil || json.Unmarshal(reply, &last) != nil || last.Status >= http.StatusInternalServerError {
				t.Fatalf("got %s, %v", reply, err)
			}
		}
	})
}
