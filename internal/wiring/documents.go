package wiring

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool/openapi"
)

// documentOptions returns the settings of an API that need no secret.
func documentOptions(api config.API, a config.Agent) (options openapi.Config, err error) {
	if len(a.Overlay) > 0 && len(a.API) > 1 {
		return options, errors.New("--overlay mends one document: with several, give each its own overlay under api in " + config.FileName)
	}
	options = openapi.Config{
		BaseURL: cmp.Or(api.URL, a.APIURL), Prefix: api.Prefix, ServerVariables: api.ServerVariables, TokenURL: api.TokenURL,
		Scopes: api.Scopes, AllowRefs: config.Texts(api.AllowRefs), Timeout: time.Duration(a.CallTimeout), Auth: map[string]string{},
		Overlays: append(config.Texts(api.Overlay), config.Texts(a.Overlay)...), Strict: api.Strict,
	}
	if file := cmp.Or(api.CA, a.APICA); file != "" {
		options.Client, err = trusting(string(file))
	}
	return options, err
}

// trusting returns a client that trusts the certificates in a file, beside the system's.
func trusting(file string) (*http.Client, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--api-ca: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("--api-ca: %w", err)
	}
	if certificate, err := x509.ParseCertificate(data); err == nil { // as Windows exports it
		roots.AddCert(certificate)
	} else if text, _ := textfile.Decode(data); !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--api-ca: %s holds no certificate: give the server's or its authority's, as PEM or DER", file)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return &http.Client{Transport: transport}, nil
}
