package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
)

// callingModel serves a scripted model that makes one call and then answers, in turn.
func callingModel(name, arguments string) (url string, stop func()) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if n := requests.Add(1); n%2 == 1 {
			fmt.Fprintf(w, `{"choices":[{"message":{"tool_calls":[{"id":"c%d","function":{"name":%q,"arguments":%q}}]},"finish_reason":"tool_calls"}]}`, n, name, arguments)
		} else {
			fmt.Fprint(w, `{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]}`)
		}
	}))
	return server.URL, server.Close
}

const document = `{"openapi":"3.0.0","info":{"title":"Orders","version":"1"},
"paths":{"/orders":{"get":{"operationId":"listOrders","responses":{"200":{"description":"The orders"}}}}}}`

// largeResult has the command line read 50 MB from an API, in each of three shapes.
func largeResult(ctx context.Context, dir string) error {
	path := filepath.Join(dir, "api.json")
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		return err
	}
	for _, shape := range []struct{ name, mediaType, open, item, end string }{
		{"a JSON list", "application/json", `{"orders":[`, `{"id":%d,"buyer":{"name":"Buyer %[1]d","town":"Lyon"},"lines":[{"sku":"A-%[1]d","price":19.5}],"paid":true},`, `{"id":0}]}`},
		{"indented JSON", "application/json", "[\n", "  {\n    \"id\": %d,\n    \"note\": \"Leave order %[1]d at the door\"\n  },\n", "{}]\n"},
		{"CSV", "text/csv", "id,buyer,town\n", "%d,\"Buyer %[1]d\",Lyon\n", ""},
	} {
		body := []byte(shape.open)
		for i := 1; len(body) < 50e6; i++ {
			body = fmt.Appendf(body, shape.item, i)
		}
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", shape.mediaType)
			_, _ = w.Write(append(body, shape.end...))
		}))
		url, stop := callingModel("listOrders", "{}")
		cost, err := command(ctx, dir, "run", "--api", path, "--api-url", api.URL, "--model", "openai:scripted", "--model-url", url, "List the orders")
		api.Close()
		stop()
		if err != nil {
			return err
		}
		fmt.Printf("50 MB of %s: %s\n", shape.name, cost)
	}
	return nil
}
