package openapi_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/tool/openapi"
)

func TestAServerOnThisMachineSpeaksPlainHTTP(t *testing.T) {
	for document, want := range map[string]string{
		v2 + "host: localhost:8080\n":                         "http://localhost:8080",
		v2 + "host: ':8080'\n":                                "http://localhost:8080",
		v2 + "host: '[::1]:8080'\nschemes: [https, http]\n":   "http://[::1]:8080",
		v2 + "host: 127.0.0.1:8080\nschemes: [https]\n":       "https://127.0.0.1:8080",
		v2 + "host: localhost:8443\n":                         "https://localhost:8443",
		v2 + "host: localhost.example.com\n":                  "https://localhost.example.com",
		v30 + "servers: [{url: '//0.0.0.0:3000/api'}]\n":      "http://0.0.0.0:3000",
		v30 + "servers: [{url: 'shop.localhost:3000/api'}]\n": "http://shop.localhost:3000",
	} {
		equal(t, parse(t, document+"paths: {/a: {get: {}}}", openapi.Config{}).Origins()[0].String(), want)
	}
}

func TestADocumentAtTheRootOfItsServerNeedNotKnowItsAddress(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, "application/yaml", v2+"host: 0.0.0.0:3000\nschemes: [http]\npaths: {/a: {get: {}}}")
	})
	for address, want := range map[string]string{m.URL: m.URL, m.URL + "/copies/api.yaml": "http://0.0.0.0:3000"} {
		api, err := openapi.Load(t.Context(), address, openapi.Config{})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, api.Origins()[0].String(), want)
	}
}

func TestAWrongBasePathIsNamedUntilACallWorks(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/items/1" {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	const paths = "paths: {'/items/{id}': {get: {}}}"
	for _, row := range []struct{ document, given, want string }{
		{v2 + "host: localhost:1\nbasePath: /api/v1\n", "", "/api/v1"},
		{v2 + "basePath: /api/v1\n", "/api/", "/api/v1"},
		{v30 + "servers: [{url: 'https://{tenant}.example.com/v2'}]\n", "/proxy", "/proxy/v2"},
		{v30, "/items", ""},
	} {
		note := run(t, first(t, row.document+paths, openapi.Config{BaseURL: m.URL + row.given}), `{"id":"2"}`).Note
		if !strings.HasSuffix(note, "give --api-url "+m.URL+row.want) {
			t.Errorf("with %q: %s", row.given, note)
		}
	}
	get := first(t, v2+"basePath: /api/v1\n"+paths, m.config())
	run(t, get, `{"id":"1"}`)
	equal(t, run(t, get, `{"id":"2"}`).Note, "HTTP 404 Not Found")
}

func TestAFailureToConnectNamesItsRemedy(t *testing.T) {
	private := httptest.NewUnstartedServer(http.NotFoundHandler())
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()
	plain := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	gone := serve(t, nil)
	gone.Close()
	for remedy, config := range map[string]openapi.Config{
		"--api-ca FILE":                 {BaseURL: private.URL},
		"--api-url " + plain.URL + "/a": {BaseURL: strings.Replace(plain.URL, "http", "https", 1) + "/a"},
		"its address with --api-url":    gone.config(),
		"--call-timeout":                {BaseURL: plain.URL, Timeout: 50 * time.Millisecond},
	} {
		get := first(t, v30+"paths: {/a: {get: {}}}", config)
		_, err := get.Run(t.Context(), callOf(get, `{}`))
		wantError(t, err, remedy)
	}
	_, err := openapi.Load(t.Context(), private.URL, openapi.Config{})
	wantError(t, err, "--api-ca FILE")
}
