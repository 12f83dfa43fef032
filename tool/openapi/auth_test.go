package openapi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

const schemes = `
components:
  securitySchemes:
    Key: {type: apiKey, in: header, name: X-Api-Key}
    Query: {type: apiKey, in: query, name: key}
    Cookie: {type: apiKey, in: cookie, name: sid}
    Token: {type: http, scheme: Bearer}
    Login: {type: http, scheme: basic}
    OAuth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token}}}
`

type auth = map[string]string

func presented(r received) string {
	return strings.Join(strings.Fields(fmt.Sprintln(r.URL.RawQuery, r.Header.Get("X-Api-Key"), r.Header.Get("Cookie"), r.Header.Get("Authorization"))), " ")
}

func TestSchemes(t *testing.T) {
	m := serve(t, nil)
	for _, c := range []struct {
		operation string
		auth      auth
		want      string
	}{
		{"", auth{"key": "k1\n", "Query": "a&b", "Cookie": "c1"}, "key=a%26b k1 sid=c1"},
		{"", auth{"Token": "t1"}, "Bearer t1"},
		{"", auth{"bearer": "Bearer t1"}, "Bearer t1"},
		{"", auth{"OAuth": "t1"}, "Bearer t1"},
		{"", auth{"basic": "ada:pw"}, "Basic YWRhOnB3"},
		{"", auth{"query:t": "t1"}, "t=t1"},
		{"", nil, ""},
		{"security: []", auth{"Key": "k1", "bearer": "t1"}, ""},
		{"security: [{Login: []}]", auth{"Key": "k1"}, ""},
		{"security: [{}, {Key: [], Query: []}, {Login: []}]", auth{"Key": "k1", "Login": "ada:pw"}, "Basic YWRhOnB3"},
		{"security: [{Key: [], Query: []}]", auth{"Key": "k1", "Query": "q1", "Token": "t1"}, "key=q1 k1"},
	} {
		run(t, first(t, v30+"paths: {/a: {get: {"+c.operation+"}}}"+schemes, openapi.Config{BaseURL: m.URL, Auth: c.auth}), `{}`)
		equal(t, presented(m.last(t)), c.want)
	}
	_, err := openapi.Parse(t.Context(), []byte(read+schemes), openapi.Config{Auth: auth{"Nope": "x"}})
	wantError(t, err, `no security scheme "Nope": the document declares Key, Query, Cookie, Token, Login, OAuth`)
	shared := parse(t, read+schemes, openapi.Config{Auth: auth{"Nope": "x"}, SharedAuth: true})
	equal(t, shared.HasScheme("Key") && !shared.HasScheme("Nope"), true)
}

func TestFilledParametersAreNotOffered(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+`paths: {'/bot{token}/a': {get: {parameters: [{name: x-api-key, in: header}, {name: key, in: query},
  {name: X-Version, in: header}, {name: filter, in: query}]}}}`+schemes, openapi.Config{
		BaseURL: m.URL, Auth: auth{"path:token": "123:TEST", "Query": "TEST2"}, Header: http.Header{"x-version": {"2024"}, "X-Secret": {"TEST3"}},
	})
	equal(t, schemaAt(tl, "/properties"), `{"filter":{}}`)
	refused(t, tl, `{"filter":{"key":"mine"}}`, "holds a credential")
	shown, _ := tl.Preview(t.Context(), callOf(tl, `{}`))
	equal(t, shown, "GET "+m.URL+"/bot[redacted]/a\nAccept: */*\nUser-Agent: errand\nX-Secret: [redacted]\nX-Version: 2024")
	run(t, tl, `{}`)
	equal(t, m.last(t).RequestURI+" "+m.last(t).Header.Get("X-Version"), "/bot123:TEST/a?key=TEST2 2024")
}

func TestUnauthorizedNamesTheFlag(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	result := run(t, first(t, read+schemes, m.config()), `{}`)
	equal(t, result.Failed, true)
	contains(t, result.Note, "--api-auth SCHEME=ENV (the document declares Key,")
}

func TestCredentialsForEachUser(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, 200, "text/plain", r.Header.Get("Authorization"))
	})
	tl := first(t, read+schemes, openapi.Config{
		BaseURL: m.URL, Auth: auth{"Key": "operator"},
		Credentials: func(_ context.Context, call tool.Call) (map[string]string, error) {
			return auth{"Token": "token-of-" + call.Owner}, nil
		},
	})
	result, _ := tl.Run(t.Context(), tool.Call{Owner: "ada"})
	equal(t, presented(m.last(t)), "Bearer token-of-ada")
	equal(t, string(result.Value), `"Bearer [redacted]"`)
}

func TestUnknownUserIsRefused(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	m, down := serve(t, nil), errors.New("the vault at db:5432 is down")
	for _, cause := range []error{nil, down} {
		tl := first(t, read+schemes, openapi.Config{
			BaseURL: m.URL, Auth: auth{"Key": "operator"},
			Credentials: func(context.Context, tool.Call) (map[string]string, error) { return nil, cause },
		})
		_, runErr := tl.Run(t.Context(), tool.Call{})
		_, targetErr := tl.Target(t.Context(), tool.Call{})
		for _, err := range []error{runErr, targetErr} {
			wantError(t, err, "credentials for this")
			equal(t, errors.Is(err, down), cause != nil)
			equal(t, strings.Contains(fmt.Sprintf("%+v", err), "vault"), false)
		}
	}
	equal(t, m.count(), 0)
	contains(t, logged.String(), down.Error())
}

func TestPasswordGoesOnlyToTheTokenEndpoint(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("grant_type")+" "+r.FormValue("username")+" "+r.FormValue("password") == "password ada TEST:1" {
			client, _, _ := r.BasicAuth()
			reply(w, http.StatusOK, "application/json", `{"access_token":"issued`+client+`"}`)
		}
	})
	config := openapi.Config{BaseURL: m.URL, Auth: auth{"O": "ada:TEST:1"}}
	const swagger = v2 + "paths: {/a: {get: {}}}\nsecurityDefinitions: {O: {type: oauth2, flow: password, tokenUrl: /token}}"
	for _, document := range []string{swagger, read + "\ncomponents: {securitySchemes: {O: {type: oauth2, flows: {password: {tokenUrl: /token}}}}}"} {
		run(t, first(t, document, config), `{}`)
		equal(t, presented(m.last(t)), "Bearer issued")
	}
	refusedRun(t, strings.Replace(swagger, ", tokenUrl: /token", "", 1), config, "no valid token URL")
	equal(t, m.count(), 4)

	config.TokenURL = strings.Replace(m.URL, "//", "//app:secret@", 1)
	run(t, first(t, swagger, config), `{}`)
	equal(t, presented(m.last(t)), "Bearer issuedapp")
}

func TestTokenEndpointMovesWithItsServer(t *testing.T) {
	issue := func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, "application/json", `{"access_token":"issued"}`)
	}
	production, staging := serve(t, issue), serve(t, issue)
	for written, want := range map[string]string{"/v1/token": "/beta/token", "/oauth/token": "/oauth/token"} {
		document := read + "\nservers: [{url: '" + production.URL + "/v1'}]" + strings.Replace(schemes, "/token", "'"+production.URL+written+"'", 1)
		run(t, first(t, document, openapi.Config{BaseURL: staging.URL + "/beta", Auth: auth{"OAuth": "app:TEST"}}), `{}`)
		equal(t, staging.requests[staging.count()-2].URL.Path, want)
	}
	equal(t, production.count(), 0)
}

func TestClientCredentials(t *testing.T) {
	var issued, oldest, lifetime atomic.Int32
	lifetime.Store(3600)
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var n int32
		_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer token-%d", &n)
		switch id, secret, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && id+secret+r.FormValue("scope") == "appTESTread":
			reply(w, 200, "application/json", fmt.Sprintf(`{"access_token":"token-%d","expires_in":%d}`, issued.Add(1), lifetime.Load()))
		case r.URL.Path == "/token":
			reply(w, 401, "application/json", `{"error":"invalid_client","error_description":"WRONG is wrong"}`)
		case n <= oldest.Load():
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	document := write + "\nsecurity: [{OAuth: [read]}]" + schemes
	tl := first(t, document, openapi.Config{BaseURL: m.URL + "/v1", Auth: auth{"OAuth": "app:TEST"}})
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() { equal(t, run(t, tl, `{}`).Failed, false) })
	}
	calls.Wait()
	equal(t, issued.Load(), 1)

	oldest.Store(1) // revoked early, and the next one is about to expire
	lifetime.Store(1)
	equal(t, run(t, tl, `{}`).Failed, false)
	equal(t, run(t, tl, `{}`).Failed, false)
	equal(t, issued.Load(), 3)

	unknown := refusedRun(t, document, openapi.Config{BaseURL: m.URL, Auth: auth{"OAuth": "app:WRONG"}}, "invalid_client: [redacted] is wrong; check --api-auth OAuth")
	equal(t, unknown, false)
}

func TestCredentialsStayInTheirOrigin(t *testing.T) {
	other := serve(t, nil)
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/near/a":
			http.Redirect(w, r, "/b", http.StatusFound)
		case "/far/a":
			http.Redirect(w, r, other.URL+"/b?signed=1&"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		}
	})
	config := openapi.Config{Auth: auth{"Key": "TEST1", "Query": "TEST2", "Cookie": "TEST3", "Token": "TEST4"}, Header: http.Header{"X-Extra": {"TEST5"}}}

	config.BaseURL = m.URL + "/near"
	run(t, first(t, read+schemes, config), `{}`)
	equal(t, m.last(t).URL.Path+" "+presented(m.last(t)), "/b key=TEST2 TEST1 sid=TEST3 Bearer TEST4")

	config.BaseURL = m.URL + "/far"
	result := run(t, first(t, write+schemes, config), `{"body":"private"}`)
	equal(t, result.Failed && other.count() == 0, true)
	contains(t, result.Note, "not followed; Location: "+other.URL+"/b?signed=1&key=[redacted]")

	equal(t, run(t, first(t, read+schemes, config), `{}`).Failed, false)
	equal(t, other.last(t).RequestURI, "/b?signed=1")
	equal(t, strings.Contains(fmt.Sprint(other.last(t).Header), "TEST"), false)
}

func TestSecretsAreNeverShown(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+r.RequestURI+`>; rel="next"`)
		reply(w, http.StatusBadRequest, "application/json", fmt.Sprintf(`{"error":%q}`, r.RequestURI+" "+r.Header.Get("Authorization")))
	}
	escaped := func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusBadRequest, "application/json", `{"error":"`+strings.ReplaceAll(r.RequestURI, "E", `\u0045`)+`"}`)
	}
	for _, m := range []*mock{serve(t, reset), serve(t, echo), serve(t, escaped)} {
		for _, config := range []openapi.Config{
			{BaseURL: m.URL + "/bot123:TEST"},
			{BaseURL: m.URL + "/hooks/TEST56789012345678901234"},
			{BaseURL: m.URL + "?key=TEST"},
			{BaseURL: strings.Replace(m.URL, "//", "//ada:TEST@", 1)},
			{BaseURL: m.URL, Auth: auth{"Query": "TEST/+"}},
			{BaseURL: m.URL, Auth: auth{"Login": "ada:TEST"}},
			{BaseURL: m.URL, Auth: auth{"Login": "TEST:x"}},
		} {
			tl := first(t, write+schemes, config)
			shown, _ := tl.Preview(t.Context(), callOf(tl, `{}`))
			result, err := tl.Run(t.Context(), callOf(tl, `{}`))
			if all := fmt.Sprint(targetOf(t, tl, ""), shown, result.Value, result.Note, err); strings.Contains(all, "TEST") || strings.Contains(all, `T\u0045ST`) || strings.Contains(all, "YWRhOlRFU1Q") {
				t.Errorf("the secret shows in %s", all)
			}
			equal(t, err != nil || result.Failed, true)
		}
	}
}
