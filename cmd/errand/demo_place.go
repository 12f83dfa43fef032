package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"

	"github.com/errand/errand/internal/config"
)

const anyLocalPort = "127.0.0.1:0"

// demoPlace listens where the last demo did and returns that one's token, so that a tab
// outlives a restart. If the address is taken, both are new: whatever listens there may
// have been sent the token.
func demoPlace(ctx context.Context) (_ net.Listener, token string, err error) {
	path, err := config.MakeDataPath("demo.console")
	if err != nil {
		return nil, "", err
	}
	listen := func(port int) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	}
	var port int
	last, _ := os.ReadFile(path) // without it, this is the first demo
	if _, err := fmt.Sscan(string(last), &port, &token); err == nil {
		if listener, err := listen(port); err == nil {
			return listener, token, nil
		}
	}
	listener, err := listen(0)
	if err != nil {
		return nil, "", err
	}
	token = rand.Text()
	if err := os.WriteFile(path, fmt.Appendln(nil, listener.Addr().(*net.TCPAddr).Port, token), 0o600); err != nil {
		_ = listener.Close() // nothing has used it
		return nil, "", err
	}
	return listener, token, nil
}
