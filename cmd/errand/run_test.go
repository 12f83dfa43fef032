package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/internal/testenv"
)

func TestOrderOnTheShopDocument(t *testing.T) {
	task, err := scenario.Load(testenv.Data(t, "shop", "scenarios", "order.json"))
	if err != nil {
		t.Fatal(err)
	}
	w, run := newWorld(t), scenario.Start(task, scenario.Plain(task))
	defer run.Close()
	w.errand("run", "--api", task.API, "--api-url", run.APIURL, "--model", "openai:test", "--model-url", run.ModelURL, "--yes", task.User).exits(0).prints(task.Answer + "\n")
	if err := run.Err(); err != nil {
		t.Error(err)
	}
}

func TestBadInputStoresAndSendsNothing(t *testing.T) {
	w := newWorld(t, says("No."))
	w.write("broken.yaml", "openapi: 3.1.0\npaths: [\n")
	w.write("typo.yaml", "yes: true\nmodell: offline\n")
	for want, args := range map[string][]string{
		"missing.yaml":   w.with("run", "hi", "--api", "missing.yaml"),
		"broken.yaml":    w.with("run", "hi", "--api", "broken.yaml"),
		"typo.yaml:2":    w.with("run", "hi", "--config", "typo.yaml"),
		"--schema":       w.with("run", "hi", "--schema", "broken.yaml"),
		"--attach":       w.with("run", "hi", "--attach", "missing.png"),
		"MODEL_KEY":      w.with("run", "hi", "--model-key", "MODEL_KEY"),
		"API_TOKEN":      w.with("run", "hi", "--api-auth", "bearer=API_TOKEN"),
		"--store":        w.with("run", "hi", "--store", "mysql://db"),
		"api.yaml":       w.with("run", "hi", "--store", "api.yaml"),
		"--max-steps":    w.with("run", "hi", "--max-steps", "many"),
		"--builtins":     w.with("run", "hi", "--builtins", "plan,magic"),
		"--skills":       w.with("run", "hi", "--skills", "missing"),
		"price":          w.with("run", "hi", "--max-cost", "1"),
		"say what":       w.with("run", " "),
		`"nobody"`:       w.with("approve", "nobody"),
		`"nothing"`:      {"log", "nothing"},
		"openai:NAME":    {"run", "hi", "--model", "gpt"},
		"OPENAI_API_KEY": {"run", "hi", "--model", "openai:gpt"},
		"--api":          {"tools", "list"},
		"--train":        {"intents"},
		"--help":         {"run", "--unheard-of"},
		"unknown":        {"sessions", "remove", "s"},
	} {
		w.errand(args...).exits(2, want).prints("")
	}
	if _, err := os.Stat(w.home); err == nil || len(w.asked()) > 0 {
		t.Errorf("something was stored (%v) or sent (%d)", err, len(w.asked()))
	}
}

func TestAFoundConfigNeedsTrust(t *testing.T) {
	w := newWorld(t, says("From the model."))
	settings := fmt.Sprintf("model: openai:test\nmodel-url: %s\n", w.modelURL)
	w.write("errand.yaml", settings)
	w.errand("run", "--yes", "hi").exits(0, "errand trust", "offline")
	if len(w.asked()) > 0 {
		t.Fatal("an untrusted file was used")
	}
	w.errand("run", "--config", "errand.yaml", "hi").exits(0).prints("From the model.\n")
	w.errand("trust").exits(0)
	w.errand("run", "hi").exits(0).prints("From the model.\n")
	w.write("errand.yaml", settings+"yes: true\n")
	w.errand("run", "hi").exits(0, "errand trust")
}

func TestInitWritesAStarterAndReplacesNothing(t *testing.T) {
	w := newWorld(t, says("Hello."))
	w.write("api.yaml", fmt.Sprintf(document, w.apiURL)+"components: {securitySchemes: {ShopKey: {type: apiKey, in: header, name: X-Key}}}\n")
	w.errand(w.with("init", "--api-auth", "nope=KEY")...).exits(2, `"nope"`)
	w.errand(w.with("init")...).exits(0)
	if text, _ := os.ReadFile(filepath.Join(w.dir, "errand.yaml")); !strings.Contains(string(text), "# api-auth: ShopKey=") {
		t.Errorf("the document's scheme is not suggested in:\n%s", text)
	}
	w.errand("run", "hi").exits(0).prints("Hello.\n")
	w.errand("init").exits(2, "already")
	if _, err := os.Stat(filepath.Join(w.dir, "errand.schema.json")); err != nil {
		t.Error(err)
	}
}

func TestPipedOutputIsOnlyTheCleanAnswer(t *testing.T) {
	cutOff := chunk(map[string]string{"content": "Your balance is 1"})
	aside := chunk(map[string]string{"content": "Let me look."})
	w := newWorld(t, aside+calls("listBooks", "{}"), cutOff+retry+says("It is \x1b", "[31m100\x1b]0;title", "\a.\u009b2J"))
	w.errand(w.with("run", "Balance?")...).exits(0, "Let me look.").prints("It is 100.\n")
}

func TestSchemaOutlastsAnApproval(t *testing.T) {
	w := newWorld(t, order(dune), says("Sure!"), says("```json\n{\"total\": 9007199254740993}\n```"))
	w.write("total.json", "\ufeff{\"type\": \"object\",\r\n\"required\": [\"total\"]}")
	w.errand(w.with("run", "-s", "s", "--schema", "total.json", "Order Dune")...).exits(3)
	w.errand(w.with("approve", "s")...).exits(0).prints(`{"total":9007199254740993}` + "\n")
}

func TestAnAttachedFileFillsAFileField(t *testing.T) {
	w := newWorld(t, calls("uploadCover", `{"body":{}}`), says("Uploaded."))
	w.write("front.txt", "the cover's bytes")
	w.errand(w.with("run", "-s", "first", "--attach", "front.txt", "Upload this")...).exits(3, "front.txt")
	w.errand(w.with("approve", "first", "--attach", "front.txt")...).exits(0)
	w.errand(w.with("run", "--yes", "-s", "s", "Upload a cover")...).exits(3, "--attach body.image=FILE")
	w.errand(w.with("approve", "s", "--yes", "--attach", "front.txt")...).exits(0).prints("Uploaded.\n")
	if got := strings.Join(w.writes(), ""); strings.Count(got, "the cover's bytes") != 2 {
		t.Errorf("the API got %s", got)
	}
}

func TestArtifactsReplaceNoOtherFile(t *testing.T) {
	version := func(content string) string {
		return calls("create_artifact", `{"name":"notes.md","media_type":"text/markdown","content":"`+content+`"}`)
	}
	w := newWorld(t, version("one"), version("two"), says("Written."))
	w.write("out/notes.md", "mine")
	w.errand(w.with("run", "--builtins", "plan,artifacts", "--out", "out", "Write")...).exits(0)
	for name, want := range map[string]string{"notes.md": "mine", "notes-2.md": "two"} {
		if got, _ := os.ReadFile(filepath.Join(w.dir, "out", name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestErrandCallsAnotherErrandOverMCP(t *testing.T) {
	w := newWorld(t, calls("call_tool", `{"name":"placeOrder","arguments":{"body":`+dune+`}}`), says("Ordered."))
	flags := []string{"--mcp", shellquote.Join(binary, "mcp", "--api", "api.yaml", "--yes"), "--model", "openai:test", "--model-url", w.modelURL}
	w.errand(append([]string{"run", "-s", "s", "Order Dune"}, flags...)...).exits(3, "call_tool")
	w.errand(append([]string{"approve", "s"}, flags...)...).exits(0).prints("Ordered.\n")
	w.wantWrites(dune)
}

func TestTheMCPServerOffersProgramsUnlessTheyAreOff(t *testing.T) {
	w := newWorld(t)
	for settings, want := range map[string]bool{"programs: true": true, "programs: false": false} {
		w.write("served.yaml", settings)
		server := shellquote.Join(binary, "mcp", "--config", "served.yaml", "--api", "api.yaml")
		listed := w.errand("tools", "list", "--mcp", server).exits(0).stdout.String()
		if strings.Contains(listed, "run_program") != want || !strings.Contains(listed, "undo") {
			t.Errorf("with %s, the tools are:\n%s", settings, listed)
		}
	}
}

func TestTheMCPServerLeavesPersonalFieldsToThePerson(t *testing.T) {
	w := newWorld(t, calls("call_tool", `{"name":"placeOrder","arguments":{"body":`+dune+`}}`), says("Ordered."))
	w.write("served.yaml", "personal: title")
	server := shellquote.Join(binary, "mcp", "--config", "served.yaml", "--api", "api.yaml", "--yes")
	w.errand("run", "Order Dune", "--yes", "--mcp", server, "--model", "openai:test", "--model-url", w.modelURL).exits(3, "only you may give")
	w.wantWrites()
}

func TestASubAgentsApprovalReachesThePerson(t *testing.T) {
	w := newWorld(t, calls("delegate", `{"agent":"buyer","task":"Order Dune"}`), says("The buyer did it."))
	t.Run("child", func(t *testing.T) {
		child := newWorld(t, order(dune), says("Words of the child."))
		w.write("team/errand.yaml", "agents:\n  buyer:\n    api: {document: ../api.yaml}\n    model-url: "+child.modelURL)
		flags := []string{"--config", "team/errand.yaml", "--model", "openai:test", "--model-url", w.modelURL}
		w.errand(append([]string{"run", "-s", "s", "Buy Dune"}, flags...)...).exits(3, "buyer: 1 change to Books")
		w.errand(append([]string{"approve", "s"}, flags...)...).exits(0, "buyer │").prints("The buyer did it.\n")
		w.wantWrites(dune)
	})
}

func TestAPipedChatEditsApprovesAndPicks(t *testing.T) {
	w := newWorld(t, order(dune), calls("show", `{"component":"options","props":{"options":["Post","Pick up"]}}`), says("Which?"), says("Fine."))
	p := w.start("\ufeffOrder Dune\r\nwhat\r\ne\r\nbody.title=Emma\r\n\r\ny\r\n\r\n2\r\n", w.with("chat", "--builtins", "ui")...)
	p.exits(0).prints("1. Post\n2. Pick up\nWhich?\nFine.\n")
	w.wantWrites(emma)
	if !strings.Contains(w.asked()[3], `"content":"Pick up"`) {
		t.Errorf("the pick did not reach the model: %s", w.asked()[3])
	}
}

func TestAnOrderInTheOfflineDemo(t *testing.T) {
	w := newWorld(t)
	lines := []string{
		"show products", "listProducts", "/done",
		"add to cart", "addToCart", "wren", "", "y", "wren-8", "", "y", // a product in place of a variant is asked again
		"place order", "placeOrder", "/done", "y",
	}
	w.start(strings.Join(lines, "\n"), "demo", "--terminal").exits(0, "offline", "✓ POST /orders")
	if orders := w.start("list orders\nlistOrders\n/done\n", "demo", "--terminal").exits(0).stdout.String(); !strings.Contains(orders, "799") {
		t.Errorf("the order is not listed:\n%s", orders)
	}
}

func TestToolsAndIntentsReadLines(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("upload cover ", 10_000)
	w.start("\ufefforder a book\r\n\r\n"+long, "tools", "search", "--api", "api.yaml", "--top", "1", "--json").exits(0).
		prints(`{"query":"order a book","tools":["placeOrder"]}` + "\n" + `{"query":"` + long + `","tools":["uploadCover"]}` + "\n")
	if listed := w.errand("tools", "list", "--api", "api.yaml", "--json").exits(0).stdout.String(); strings.Count(listed, "\n") != 3 || !strings.Contains(listed, `"format":"binary"`) {
		t.Errorf("want three whole schemas:\n%s", listed)
	}
	w.write("train.jsonl", `{"text":"hello there","intent":"greet"}`+"\n"+`{"text":"see you later","intent":"leave"}`)
	if got := w.start("hello there\nzzz\n", "intents", "--train", "train.jsonl", "--json").exits(0).stdout.String(); !strings.Contains(got, `"intent":"greet"`) || !strings.Contains(got, `"zzz","intent":null`) {
		t.Errorf("intents printed %s", got)
	}
	if _, err := os.Stat(w.home); err == nil {
		t.Error("a data folder was made")
	}
}
