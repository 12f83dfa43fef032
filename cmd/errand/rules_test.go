package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const dearBooks = `instructions: You help ${caller.name}.
as: {name: Ada, tenant: acme}
policy:
  rules:
    - match: {name: uploadCover}
      when: '!("admin" in caller.roles)'
      permission: deny
    - match: {name: placeOrder}
      when: args.body.title.startsWith("Dear")
      approvers: [manager]
`

func TestTheCommandLineCannotGetRoundARule(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Cheap"}}`), says("Done."))
	w.write("rules.yaml", dearBooks)
	with := func(args ...string) []string { return w.with(append(args, "--config", "rules.yaml")...) }
	const dear = `{"body":{"title":"Dear"}}`

	w.errand(with("run", "Order", "--session", "s")...).exits(3)
	if asked := w.asked()[0]; !strings.Contains(asked, "You help Ada.") || strings.Contains(asked, "uploadCover") {
		t.Errorf("the model was sent %s", asked)
	}
	w.errand(with("approve", "s", "--arguments", dear, "--always", "--yes")...).exits(3, "needs the approval of manager")
	w.errand(with("resume", "s", "--yes")...).exits(3, "role manager")
	w.errand(w.with("resume", "s", "--yes")...).exits(3, "role manager") // with no rules at all
	w.errand(with("approve", "s", "--arguments", `{"body":{"title":"Dearer"}}`)...).exits(2, "cannot be edited")
	w.wantWrites()
	w.errand(with("approve", "s", "--by", "=Olga")...).exits(0)
	w.wantWrites(`{"title":"Dear"}`)

	w.errand("sessions", "delete", "s").exits(0)
	for format, want := range map[string]string{"csv": "; '=Olga (operator)", "json": `"operator":true,"decision":"approve","roles":["manager"]`} {
		if out := w.errand("audit", "--format", format, "--since", "1d").exits(0).stdout.String(); !strings.Contains(out, want) {
			t.Errorf("the audit record lacks %s:\n%s", want, out)
		}
	}
	w.errand("audit", "--format", "xml").exits(2, "neither json nor csv")
	w.errand("sessions", "erase", "operator").exits(0)
	w.errand("audit").exits(0).prints("")
}

func TestAChatDoesNotOfferToApproveForOthers(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Dear"}}`), says("Done."))
	w.write("rules.yaml", dearBooks)
	w.start("Order\ny\n", w.with("chat", "--config", "rules.yaml")...).exits(0, "needs the approval of manager")
	w.wantWrites()
}

func TestAnOwnersSessionOnTheCommandLine(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Cheap"}}`), says("Done."))
	w.write("rules.yaml", fmt.Sprintf("api: {document: api.yaml, url: %q, headers: {X-Acting-For: '${caller.sub}'}}\nmodel: {name: 'openai:test', url: %q}\n", w.apiURL, w.modelURL))
	actingFor := make(chan string, 1)
	w.setOnWrite(func(r *http.Request, _ int) { actingFor <- r.Header.Get("X-Acting-For") })
	w.errand("run", "Order", "--yes", "--config", "rules.yaml").exits(0, "has no owner")
	w.wantWrites()
	w.errand("run", "Order", "--yes", "--config", "rules.yaml", "--owner", "ada", "--session", "s").exits(0)
	if got := <-actingFor; got != "ada" {
		t.Errorf("the API was called for %q", got)
	}
	if out := w.errand("audit", "--owner", "ada").exits(0).stdout.String(); !strings.Contains(out, `"identity":"X-Acting-For: ada"`) {
		t.Errorf("the audit record is %s", out)
	}
	w.errand("run", "More", "--config", "rules.yaml", "--owner", "bob", "--session", "s").exits(2, "not found")
	w.errand("sessions", "erase", "ada").exits(0, "Sessions erased: 1")
	w.errand("audit").exits(0).prints("")
}
