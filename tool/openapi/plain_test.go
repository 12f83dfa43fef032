package openapi_test

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/errand/errand/tool/openapi"
)

// Python's own server answers a TLS greeting with a bare page.
func TestAServerWithoutTLSIsKnownByAnyAnswer(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "<!DOCTYPE HTML>")
			_, _ = io.Copy(io.Discard, conn) // until the client hangs up
			_ = conn.Close()
		}
	})
	address := listener.Addr().String()
	if refusedRun(t, write, openapi.Config{BaseURL: "https://" + address}, "--api-url http://"+address) {
		t.Error("the outcome is in doubt, although nothing was sent")
	}
}
