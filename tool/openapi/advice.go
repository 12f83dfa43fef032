package openapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/redact"
)

// This file names the setting that mends a call which did not reach its operation.

func withAdvice(err error, advice string) error {
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// certificateAdvice is for an error of a call or of a download, and may be "".
func certificateAdvice(err error) string {
	if _, failed := errors.AsType[*tls.CertificateVerificationError](err); !failed {
		return ""
	}
	if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
		return "use a name that the certificate holds, in --api or --api-url"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "renew the server's certificate, or set this machine's clock"
	}
	return "if the certificate is a private one, trust it or its authority with --api-ca FILE (Config.Client)"
}

// connectionAdvice is for a request to server that got no reply, and may be "".
func connectionAdvice(err error, server *url.URL) string {
	failure, _ := errors.AsType[*net.OpError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err) // as from a server whose refusal has no status line
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), notTLS:
		plain := *server
		plain.Scheme = "http"
		return "the server does not use TLS: give --api-url " + redact.URL(plain.String())
	case failure != nil && failure.Op == "dial":
		return "check that the server runs, or give its address with --api-url (Config.BaseURL)"
	}
	return certificateAdvice(err)
}

// setupAdvice is for a reply. stray says that it did not come from the API.
func (x *exchange) setupAdvice(status int, stray bool) string {
	switch {
	case stray, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return x.op.basePathAdvice()
	case status/100 == 2:
		x.op.api.reached.Store(true)
	case status == http.StatusForbidden && len(x.credentials.values)+len(x.op.api.config.Header) == 0 && len(x.op.api.Schemes()) > 0: // as FastAPI and Django answer for 401
		return x.op.advice(x.credentials)
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusUnprocessableEntity:
		return x.op.inputs().repeatedAdvice()
	}
	return ""
}

// basePathAdvice is for a reply which may mean that the path is unknown. It is ""
// unless --api-url and the document disagree on the base path, and no call has worked yet.
func (op *operation) basePathAdvice() string {
	given, err := parseServer(op.api.config.BaseURL)
	if err != nil || op.api.reached.Load() {
		return ""
	}
	own := strings.TrimRight(given.Path, "/")
	const doubt = "if every call fails like this, "
	if own != "" && strings.HasPrefix(op.route(), own+"/") {
		given.Path, given.RawPath = "", ""
		return doubt + "it is because the document's paths begin with " + own + " too: give --api-url " + redact.URL(given.String())
	}
	// The host may hold variables, which would not parse.
	address := op.documentServers(op.api.auth.placeholders())[0]
	if _, rest, whole := strings.Cut(address, "//"); whole {
		_, address, _ = strings.Cut(rest, "/")
	}
	base := strings.Trim(address, "/")
	if base == "" || strings.HasSuffix(own, "/"+base) {
		return ""
	}
	if !strings.HasPrefix("/"+base, own+"/") {
		base = strings.TrimPrefix(own+"/", "/") + base
	}
	given.Path, given.RawPath = "/"+base, ""
	return doubt + "it is because --api-url replaces the document's base path too: give --api-url " + redact.URL(given.String())
}

// isLoopback reports whether a host, with or without a port, is this machine.
func isLoopback(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	ip := net.ParseIP(name)
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
}
