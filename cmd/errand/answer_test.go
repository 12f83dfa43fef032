package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand/internal/demo"
)

func TestARepeatedCommandDoesNotAnswerTheNextRequest(t *testing.T) {
	for verb, written := range map[string][]string{"approve": {dune}, "deny": nil} {
		t.Run(verb, func(t *testing.T) {
			w := newWorld(t, order(dune), order(emma), says("Done."))
			command := w.errand(w.with("run", "Order two")...).exits(3).suggests(verb)
			next := w.errand(command...).exits(3, emma).suggests("approve")
			w.errand(command...).exits(2, "already answered")
			w.wantWrites(written...)
			w.errand(next...).exits(0)
			w.wantWrites(append(written, emma)...)
		})
	}
}

func TestACommandDoesNotAnswerARequestThatCameAfterIt(t *testing.T) {
	w := newWorld(t, order(dune), order(emma), says("Done."))
	w.errand(w.with("run", "-s", "s", "Order two")...).exits(3)
	loading, release := make(chan struct{}), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		close(loading)
		<-release
		fmt.Fprintf(out, document, w.apiURL)
	}))
	defer slow.Close()
	late := w.errand("approve", "s", "--api", slow.URL, "--api-url", w.apiURL, "--model", "openai:test", "--model-url", w.modelURL)
	<-loading
	w.errand(w.with("approve", "s")...).status()
	close(release)
	late.exits(2, "came after", emma)
	w.wantWrites(dune)
}

func TestAnApprovalForAnotherPortAsksAgain(t *testing.T) {
	w, _ := waiting(t)
	other := httptest.NewServer(http.HandlerFunc(w.serveAPI))
	defer other.Close()
	again := w.errand(append(w.with("approve", "s"), "--api-url", other.URL)...).exits(3, "has changed", "To Books at "+other.URL)
	w.wantWrites()
	w.errand(again.suggests("approve")...).exits(0)
	w.wantWrites(dune)
}

func TestTheDemoIsApprovedInAnotherProcessWhileOthersRun(t *testing.T) {
	w := newWorld(t, calls("addToCart", `{"body":{"variant_id":"wren-8"}}`), says("Added."))
	first, second := w.listening(nil, "demo"), w.listening(nil, "demo")
	p := w.errand("run", "--demo", "--model", "openai:test", "--model-url", w.modelURL, "add to cart").exits(3, demo.Address+"/cart/items")
	w.errand(p.suggests("approve")...).exits(0, "✓ POST /cart/items").prints("Added.\n")

	first.gets("POST /v1/sessions/a/messages?wait=true", `{"text":"show the cart"}`, 200, "getCart")
	first.terminate()
	second.gets("GET /v1/sessions/a", "", 200, "waiting")
	second.terminate()
	w.errand(w.with("run", "--demo", "hi")...).exits(2, "leave out --api")
}

func TestAlwaysIsListedAndRevoked(t *testing.T) {
	w := newWorld(t, order(dune), order(emma), says("Done."), order(dune))
	w.errand(w.with("run", "-s", "s", "Order two")...).exits(3)
	w.errand(w.with("approve", "s", "--always", "--by", "ada")...).exits(0)
	if listed := w.errand("allowed", "s", "--json").exits(0).stdout.String(); !strings.Contains(listed, `"tool":"placeOrder"`) || !strings.Contains(listed, `"by":"ada"`) {
		t.Errorf("allowed printed %s", listed)
	}
	w.errand("revoke", "s", "placeOrder").exits(0)
	w.errand("revoke", "s", "placeOrder").exits(2, "nothing to revoke")
	w.errand("allowed", "s").exits(0, "No tool").prints("")
	w.errand(w.with("run", "-s", "s", "One more")...).exits(3)
	w.wantWrites(dune, emma)
}

func TestAlwaysApprovesOnceWhereItIsNotOffered(t *testing.T) {
	w := newWorld(t, order(dune), order(emma))
	w.write("strict.yaml", "policy: {rules: {permission: ask}}")
	w.errand(w.with("run", "-s", "s", "--config", "strict.yaml", "Order two")...).exits(3)
	w.errand(w.with("approve", "s", "--config", "strict.yaml", "--always")...).exits(3, "Approved once", emma)
	w.wantWrites(dune)
}
