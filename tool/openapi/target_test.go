package openapi_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func targetOf(t *testing.T, tl *tool.Tool, owner string) tool.Target {
	t.Helper()
	target, err := tl.Target(t.Context(), tool.Call{Owner: owner})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func jwt(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "." + rand.Text()
}

func TestTargetShowsTheAPIAndTheAccount(t *testing.T) {
	document := v30 + "info: {title: Shop}\nservers: [{url: 'https://shop.test:8443/v1/'}]\npaths: {'/items/{id}': {post: {}}}" + schemes
	for identity, secrets := range map[string]auth{
		"ada":           {"Login": "ada:password"},
		"app":           {"OAuth": "app:secret"},
		"ada@shop.test": {"Token": jwt(`{"sub":"7","email":"ada@shop.test"}`)},
		"":              {"Key": "opaque", "Login": "sk-0123456789abcdef:unused"},
	} {
		got := targetOf(t, first(t, document, openapi.Config{Auth: secrets}), "")
		equal(t, got.Target, event.Target{Name: "Shop", Address: "https://shop.test:8443/v1", Identity: identity})
	}
}

func TestTargetChangesWithTheAddressOrTheAccount(t *testing.T) {
	const home = "http://shop.test:81/v1"
	at := func(address string) openapi.Config { return openapi.Config{BaseURL: address} }
	with := func(scheme, secret string) openapi.Config {
		return openapi.Config{BaseURL: home, Auth: auth{scheme: secret}}
	}
	header := func(name, value string) openapi.Config {
		return openapi.Config{BaseURL: home, Header: http.Header{name: {value}}}
	}
	// Each row is one target, written in several ways. No two rows are the same.
	seen := map[tool.Target]int{}
	for row, same := range [][]openapi.Config{
		{at(home), at(home + "/"), with("Key", ""), header("User-Agent", "shop/2")},
		{at("http://shop.test:82/v1")},
		{at("https://shop.test:81/v1")},
		{at("http://shop.test:81/v2")},
		{at(home + "?tenant=a")},
		{at(home + "?tenant=b")},
		{at(home + "/bot1:AAAA")},
		{at(home + "/bot2:BBBB")},
		{at("http://ada:old-one@shop.test:81/v1"), at("http://ada:new-one@shop.test:81/v1")},
		{at("http://bob:old-one@shop.test:81/v1")},
		{with("Key", "one"), with("Key", "one\n")},
		{with("Key", "two")},
		{with("path:key", "one")},
		{with("path:key", "two")},
		{with("Login", "ada:old-one"), with("basic", "ada:new-one")},
		{with("Login", "bob:old-one")},
		{with("Login", "api:key-one")},
		{with("Login", "api:key-two")},
		{with("Login", "key-one:x")},
		{with("Login", "key-two:x")},
		{with("OAuth", "app:old-one"), with("OAuth", "app:new-one")},
		{with("OAuth", "other:old-one")},
		{with("Token", jwt(`{"iss":"i","sub":"ada","exp":1,"jti":"a"}`)), with("bearer", "Bearer "+jwt(`{"sub":"ada","iss":"i","exp":2,"auth_time":2,"scope":"w"}`))},
		{with("Token", jwt(`{"iss":"i","sub":"bob"}`))},
		{with("Token", jwt(`{"iss":"j","sub":"ada"}`))},
		{with("Token", jwt(`{"iss":"i","sub":"ada","https://i.test/shop":9007199254740992}`))},
		{with("Token", jwt(`{"iss":"i","sub":"ada","https://i.test/shop":9007199254740993}`))},
		{with("Token", jwt(`{"iss":"i","jti":"a"}`))},
		{with("Token", jwt(`{"iss":"i","jti":"b"}`))},
		{header("X-Account", "a"), header("x-account", "a")},
		{header("X-Account", "b")},
		{header("Authorization", "Bearer "+jwt(`{"sub":"eve","iat":1}`)), header("Authorization", "Bearer "+jwt(`{"sub":"eve","iat":2}`))},
	} {
		target := targetOf(t, first(t, write+schemes, same[0]), "")
		if earlier, ok := seen[target]; ok {
			t.Errorf("rows %d and %d have the same target", earlier, row)
		}
		seen[target] = row
		for _, config := range same[1:] {
			equal(t, targetOf(t, first(t, write+schemes, config), ""), target)
		}
	}
}

func TestTargetOfTokensThatNameNobody(t *testing.T) {
	var token func() string
	var name string
	tl := first(t, write, openapi.Config{
		BaseURL:     "http://shop.test",
		Credentials: func(context.Context, tool.Call) (map[string]string, error) { return auth{"bearer": token()}, nil },
		Identity:    func(context.Context, tool.Call) (string, error) { return name, nil },
	})
	under := func(secret string) tool.Target {
		token = func() string { return secret }
		return targetOf(t, tl, "ada")
	}
	one := under("one")
	equal(t, one == under("one"), true)
	equal(t, one == under("two"), false)

	token = rand.Text // made anew for each call
	minted := targetOf(t, tl, "ada")
	equal(t, minted == targetOf(t, tl, "ada"), true)
	equal(t, minted == targetOf(t, tl, "bob"), false)
	equal(t, minted == under(""), false)

	name = "ada at acme"
	named := under("one")
	equal(t, named.Identity, name)
	equal(t, named == under("two"), true)
	name = "ada at globex"
	equal(t, named == under("one"), false)
}
