package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOneErrandGivesAnotherATask(t *testing.T) {
	w := newWorld(t, calls("delegate", `{"agent":"billing","task":"Is invoice 7 paid?"}`), says("It is."))
	theirs := &world{T: t, script: []string{says("Invoice 7 is paid.")}}
	model := httptest.NewServer(http.HandlerFunc(theirs.serveModel))
	defer model.Close()
	billing := w.listening([]string{"ERRAND_TOKEN=billing-token"}, "serve", "--store", "memory", "--model", "openai:test", "--model-url", model.URL)
	defer billing.terminate()

	const settings = "agents: {billing: {description: Knows invoices, remote: {url: %q, headers: {Authorization: Bearer billing-token}}}}\npolicy: {rules: [{match: {name: %s}, permission: ask}]}"
	w.write("typo.yaml", fmt.Sprintf(settings, billing.url, "ask_biling"))
	w.errand(w.with("run", "--config", "typo.yaml", "Is it paid?")...).exits(exitBadInput, "ask_biling")

	w.write("team.yaml", fmt.Sprintf(settings, billing.url, "ask_billing"))
	asked := w.errand(w.with("run", "--config", "team.yaml", "Is it paid?")...).exits(exitWaiting, "Is invoice 7 paid?")
	if len(theirs.asked()) > 0 {
		t.Fatal("the task was sent before it was approved")
	}
	w.errand(asked.suggests("approve")...).exits(0, "ask_billing").prints("It is.\n")
	if last := w.asked()[1]; !strings.Contains(last, "Invoice 7 is paid.") {
		t.Errorf("the lead's model read %s", last)
	}
}
