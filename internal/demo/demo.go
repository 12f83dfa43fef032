// Package demo is a small working shop, with an OpenAPI document, on which to
// try errand.
package demo

import (
	"bytes"
	"context"
	_ "embed" // for the document
	"fmt"
	"net"
	"net/http"
	"time"
)

//go:embed openapi.yaml
var document []byte

// DocumentPath is where the shop serves its OpenAPI document.
const DocumentPath = "/openapi.yaml"

// Address is where [Shop.Client] finds its shop. A shop's port differs in each
// process, while an approval holds for one address only.
const Address = "http://demo-shop.localhost"

// Config sets up a shop. The zero value is a fresh one that forgets on exit.
type Config struct {
	// StateFile, if set, keeps the shop's state as JSON. Processes may share it.
	StateFile string
}

// Shop is a shop that is being served.
type Shop struct {
	// URL is the shop's base URL, on loopback.
	URL string
	// Document is the OpenAPI document in YAML. Its server is URL.
	Document []byte
	// Client takes requests for [Address] to this shop.
	Client *http.Client

	server *http.Server
	done   chan struct{}
}

// Start serves a shop on a free loopback port until it is closed.
func Start(config Config) (*Shop, error) {
	handler, err := NewHandler(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the demo shop: %w", err)
	}
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}
	url := "http://" + listener.Addr().String()
	shop := &Shop{
		URL:      url,
		Document: bytes.Replace(document, []byte("- url: /"), []byte("- url: "+url), 1),
		Client:   &http.Client{Transport: &http.Transport{DialContext: dial}},
		server:   &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second},
		done:     make(chan struct{}),
	}
	go func() {
		defer close(shop.done)
		_ = shop.server.Serve(listener) // ends with Close
	}()
	return shop, nil
}

// Close stops serving.
func (s *Shop) Close() error {
	s.Client.CloseIdleConnections()
	err := s.server.Close()
	<-s.done
	return err
}
