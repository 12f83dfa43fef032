package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/errand/errand/internal/redact"
)

// This file reaches the agent, and keeps its credential to its origin.

// largestReply bounds each reply, and the files of one task together.
const largestReply = 32 << 20

// A peer is one remote agent. It is the transport of its own client.
type peer struct {
	Config
	address *url.URL
	client  *http.Client
	// secrets masks the credential in whatever the agent says.
	secrets redact.Secrets
}

func newPeer(config Config, address *url.URL) *peer {
	p := &peer{Config: config, address: address, secrets: redact.New(config.Token)}
	p.Header, p.client = http.Header{}, &http.Client{Transport: p}
	for name, values := range config.Header {
		p.Header[http.CanonicalHeaderKey(name)] = values
		if redact.SoundsSecret(name) {
			p.secrets = p.secrets.With(values...)
		}
	}
	if config.Token != "" {
		p.Header.Set("Authorization", "Bearer "+config.Token)
	}
	if p.Transport == nil {
		p.Transport = http.DefaultTransport
	}
	return p
}

// A refusal says that a request had no effect.
type refusal struct{ error }

// RoundTrip sees each redirect too.
func (p *peer) RoundTrip(r *http.Request) (*http.Response, error) {
	if !redact.SameOrigin(r.URL, p.address) {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, fmt.Errorf("it redirects to another origin, %.100q", r.URL.Host)
	}
	r = r.Clone(r.Context())
	maps.Copy(r.Header, p.Header)
	r.Header.Set(a2a.SvcParamVersion, string(a2a.Version))
	resp, err := p.Transport.RoundTrip(r)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, refusal{err}
	}
	if err != nil {
		return nil, err
	}
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		resp.Body.Close()
		return nil, refusal{fmt.Errorf("HTTP %d: check the agent's token", resp.StatusCode)}
	case http.StatusTooManyRequests, http.StatusRequestEntityTooLarge:
		resp.Body.Close()
		return nil, refusal{fmt.Errorf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))}
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, largestReply)
	return resp, nil
}

// hadNoEffect reports whether a message that failed was surely not acted on.
func hadNoEffect(err error) bool {
	if errors.As(err, new(refusal)) {
		return true
	}
	for _, refused := range []error{
		a2a.ErrInvalidRequest, a2a.ErrInvalidParams, a2a.ErrMethodNotFound, a2a.ErrUnsupportedOperation, a2a.ErrUnsupportedContentType,
		a2a.ErrExtensionSupportRequired, a2a.ErrVersionNotSupported, a2a.ErrUnauthenticated, a2a.ErrUnauthorized,
	} {
		if errors.Is(err, refused) {
			return true
		}
	}
	return false
}

func (p *peer) get(ctx context.Context, address string) ([]byte, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := p.client.Do(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	data, err := io.ReadAll(resp.Body)
	if errors.As(err, new(*http.MaxBytesError)) {
		err = fmt.Errorf("it is over %d MiB", largestReply>>20)
	}
	return data, err
}

// discover reads the card, and returns the first interface that errand may use.
func (p *peer) discover(ctx context.Context) (a2a.AgentInterface, error) {
	address := p.address
	if !strings.HasSuffix(address.Path, ".json") {
		address = address.JoinPath(".well-known", "agent-card.json")
	}
	// The rest of the card is not needed, so a fault in it does no harm.
	var card struct {
		Interfaces []a2a.AgentInterface `json:"supportedInterfaces"`
	}
	body, err := p.get(ctx, address.String())
	if err == nil {
		err = json.Unmarshal(body, &card)
	}
	if err != nil {
		return a2a.AgentInterface{}, fmt.Errorf("its card at %s cannot be read: %w", redact.URL(address.String()), err)
	}
	err = errors.New("its card offers neither JSON-RPC nor HTTP+JSON in version 1.0 of A2A: upgrade that agent")
	for _, offered := range card.Interfaces {
		known := offered.ProtocolBinding == a2a.TransportProtocolJSONRPC || offered.ProtocolBinding == a2a.TransportProtocolHTTPJSON
		if !known || !strings.HasPrefix(string(offered.ProtocolVersion+"."), string(a2a.Version+".")) {
			continue
		}
		if p.isOwn(offered.URL) {
			return offered, nil
		}
		err = fmt.Errorf("its card leads to another origin, %.200q: if you trust that, make it the agent's URL", offered.URL)
	}
	return a2a.AgentInterface{}, err
}

// isOwn reports whether an address is on the origin that the operator named.
func (p *peer) isOwn(address string) bool {
	u, err := url.Parse(address)
	return err == nil && redact.SameOrigin(u, p.address)
}

func (p *peer) at(way a2a.AgentInterface) a2aclient.Transport {
	if address, err := url.Parse(way.URL); err == nil && way.ProtocolBinding == a2a.TransportProtocolHTTPJSON {
		return a2aclient.NewRESTTransport(address, p.client)
	}
	return a2aclient.NewJSONRPCTransport(way.URL, p.client)
}
