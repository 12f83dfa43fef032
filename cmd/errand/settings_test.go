package main

import (
	"fmt"
	"strings"
	"testing"
)

const noOrders = "policy: {exclude: {method: POST}}\n"

func TestASettingsFileIsFoundHoweverItIsSpelt(t *testing.T) {
	for _, name := range []string{"errand.yml", "Errand.YAML", ".errand.yaml", "errand.yaml.txt"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(name, "api: api.yaml\n"+noOrders)
			w.errand("init").exits(2, name)
			w.errand("trust").exits(0, name)
			if listed := w.errand("tools", "list").exits(0).stdout.String(); !strings.Contains(listed, "listBooks") || strings.Contains(listed, "placeOrder") {
				t.Errorf("the file was not followed:\n%s", listed)
			}
		})
	}
}

func TestTwoSettingsFilesAreRefused(t *testing.T) {
	w := newWorld(t, says("Hello."))
	w.write("errand.yaml", "")
	w.write("errand.yml", noOrders)
	w.errand(w.with("run", "hi")...).exits(2, "errand.yaml, errand.yml")
	w.errand("trust").exits(2, "errand.yaml, errand.yml")
	w.errand(w.with("run", "hi", "--config", "errand.yml")...).exits(0)
}

func TestNothingRunsWithoutTheRulesOfAnUntrustedFile(t *testing.T) {
	w := newWorld(t, order(dune), says("Ordered."))
	for _, text := range []string{noOrders, "personal: title", "agents: {a: {approval: {autonomy: manual}}}", "polcy: {}", "# caf\xe9\n" + noOrders} {
		w.write("errand.yaml", text)
		w.errand(w.with("run", "--yes", "Order Dune")...).exits(2, "errand.yaml")
	}
	w.wantWrites()
}

func TestTrustCoversWhatIsStartedAndWhereSecretsGo(t *testing.T) {
	w := newWorld(t)
	for settings, file := range map[string]string{"mcp: servers.json": "servers.json", "api: api.yaml\napi-auth: bearer=TOKEN": "api.yaml"} {
		w.write("errand.yaml", settings)
		w.write(file, "{}")
		w.errand("trust").exits(0)
		if said := w.errand("sessions").exits(0).stderr.String(); strings.Contains(said, "errand trust") {
			t.Errorf("the file is not trusted: %s", said)
		}
		w.write(file, `{"changed":true}`)
		w.errand("sessions").exits(0, "errand trust")
	}
}

func TestOneAPIsSecretIsNotSharedWithAnotherHost(t *testing.T) {
	w := newWorld(t)
	const scheme = "components: {securitySchemes: {token: {type: http, scheme: bearer}}}\n"
	w.write("api.yaml", fmt.Sprintf(document, w.apiURL)+scheme)
	w.write("other.yaml", fmt.Sprintf(document, w.modelURL)+scheme)
	list := []string{"tools", "list", "--api", "api.yaml", "--api", "other.yaml", "--api-auth", "token=ERRAND_HOME"}
	w.errand(list...).exits(2, "would go to both")
	w.errand(append(list, "--api-url", w.apiURL)...).exits(0)

	list[len(list)-1] = "bearer=ERRAND_HOME"
	for _, other := range []string{
		fmt.Sprintf(document, strings.Replace(w.apiURL, "http:", "https:", 1)),
		fmt.Sprintf("openapi: 3.1.0\nservers: [{url: %q}]\npaths: {/a: {get: {}}, /b: {get: {servers: [{url: %q}]}}}", w.apiURL, w.modelURL),
	} {
		w.write("other.yaml", other)
		w.errand(list...).exits(2, "would go to both")
	}

	// These documents do not exist, so the refusal comes before the secret is sent to fetch one.
	w.write("two.yaml", fmt.Sprintf("api: [{document: %[1]s/none, url: %[1]s}, {document: %[2]s/none, url: %[2]s}]", w.apiURL, w.modelURL))
	w.errand("tools", "list", "--config", "two.yaml", "--api-auth", "bearer=ERRAND_HOME").exits(2, "would go to both")
}

func TestTextInAnotherEncodingIsRefused(t *testing.T) {
	w, _ := waiting(t)
	for name, text := range map[string]string{
		"object.json":       `{"description":"caf\xe9"}`,
		"marked.json":       "\ufeff" + `{"description":"caf\xe9"}`,
		"lines.jsonl":       `{"text":"caf\xe9","intent":"a","query":"caf\xe9","gold":["listBooks"]}`,
		"list.json":         `[{"name":"a","description":"caf\xe9","inputSchema":{"type":"object"}}]`,
		"latin.yaml":        strings.Replace(document, "Books", `caf\xe9`, 1),
		"notes/menu.md":     `caf\xe9`,
		"skills/a/SKILL.md": "---\nname: a\ndescription: b\n---\n" + `caf\xe9`,
	} {
		w.write(name, strings.ReplaceAll(text, `\xe9`, "\xe9"))
	}
	for _, args := range [][]string{
		w.with("run", "caf\xe9"),
		w.with("deny", "s", "--reason", "caf\xe9"),
		w.with("run", "-"),
		w.with("chat"),
		w.with("approve", "s", "--arguments", "-"),
		w.with("approve", "s", "--arguments", "@object.json"),
		w.with("approve", "s", "--arguments", "@marked.json"),
		w.with("run", "hi", "--schema", "object.json"),
		w.with("run", "hi", "--config", "object.json"),
		w.with("run", "hi", "--mcp", "object.json"),
		w.with("run", "hi", "--tools", "list.json"),
		w.with("run", "hi", "--api", "latin.yaml"),
		w.with("run", "hi", "--knowledge", "notes"),
		w.with("run", "hi", "--skills", "skills"),
		{"intents", "--train", "lines.jsonl", "hi"},
		{"bench", "select", "--api", "api.yaml", "lines.jsonl"},
	} {
		p := w.start("caf\xe9\n", args...)
		if p.status() == exitDone || !strings.Contains(p.stderr.String(), "UTF-8") {
			t.Errorf("%q: exit %d: %s", args, p.status(), &p.stderr)
		}
	}
	if sent := strings.Join(append(w.asked(), w.writes()...), ""); strings.Contains(sent, "caf") {
		t.Errorf("the text was sent: %s", sent)
	}
}
