package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testenv"
)

const bookFlow = `flow:
  intents:
    order: {examples: ["order the book {title}"]}
  fallback: {agent: Be brief., tools: listBooks}
  states:
    - name: idle
      on: {intent: order, to: order}
    - name: order
      do:
        - {ask: Gift wrap?, type: boolean, save: wrap}
        - {call: placeOrder, with: {body: {title: "{{param.title}}"}}}
        - "Ordered, with wrap: {{wrap}}."
      on: {to: idle}
`

func TestAFlowGoesOnFromCommandToCommand(t *testing.T) {
	w := newWorld(t, says("We sell books."))
	w.write("bot.yaml", bookFlow)
	errand := func(args ...string) *process { return w.errand(w.with(append(args, "--config", "bot.yaml")...)...) }
	errand("run", "--session", "s", "what do you sell").exits(exitDone).prints("We sell books.\n")
	errand("run", "--session", "s", "order the book Emma").exits(exitWaiting, "Gift wrap?")
	errand("run", "--session", "s", "yes").exits(exitWaiting, "POST")
	w.wantWrites()
	errand("approve", "s").exits(exitDone).prints("Ordered, with wrap: true.\n")
	w.wantWrites(`{"title":"Emma"}`)
	if asked := w.asked(); len(asked) != 1 || strings.Contains(asked[0], "placeOrder") {
		t.Errorf("the model was asked %q", asked)
	}

	w.write("bot.yaml", strings.Replace(bookFlow, "placeOrder", "placeOrdre", 1))
	errand("run", "hello").exits(exitBadInput, `did you mean "placeOrder"`)
}

func TestFlowPrintsADiagramOrWhatIsWrong(t *testing.T) {
	w := newWorld(t)
	w.errand("flow").exits(exitBadInput, "there is no flow")
	w.write("bot.yaml", bookFlow)
	w.errand("flow", "--config", "bot.yaml").exits(exitDone).prints(`stateDiagram-v2
    state "idle" as s0
    state "order" as s1
    [*] --> s0
    s0 --> s1: intent order
    s1 --> s0: automatic
`)
	w.write("bot.yaml", strings.Replace(bookFlow, "{to: idle}", "{to: idel}", 1))
	w.errand("flow", "--config", "bot.yaml").exits(exitBadInput, `state "order"`, `did you mean "idle"`)
}

func TestTheOrderBotOrdersFromTheDemoShop(t *testing.T) {
	bot := filepath.Join(testenv.Root(), "examples", "orderbot", "errand.yaml")
	p := newWorld(t).start("buy a notebook\n2\ny\n", "demo", "--terminal", "--store", "memory", "--config", bot).exits(exitDone)
	if !strings.Contains(p.stdout.String(), " is placed.") {
		t.Fatalf("stdout: %s\nstderr: %s", &p.stdout, &p.stderr)
	}
}

func TestAnIntentInterruptsAQuestionAtThePrompt(t *testing.T) {
	for kind, answer := range map[string]string{"text": "Elm Street", "integer": "12", "boolean": "true"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			w.write("bot.yaml", `flow:
  intents:
    order: {examples: [order a book]}
    hours: {examples: [when are you open]}
  states:
    - name: idle
      on: {intent: order, to: order}
    - name: order
      do:
        - {ask: Where to?, type: `+kind+`, save: place}
        - Sent to {{place}}.
      on: {to: idle}
    - {name: hours, global: hours, do: From nine to five.}
`)
			p := w.start("order a book\nWhen are you open?\n"+answer+"\n", "chat", "--config", "bot.yaml").exits(exitDone)
			p.prints("From nine to five.\nSent to " + answer + ".\n")
			if n := strings.Count(p.stderr.String(), "Where to?"); n != 2 {
				t.Errorf("the question was asked %d times, want before and after the detour:\n%s", n, &p.stderr)
			}
		})
	}
}

func TestOnlyAStoredSessionIsSaidToBeKept(t *testing.T) {
	w := newWorld(t)
	w.write("bot.yaml", bookFlow)
	for store, want := range map[string]bool{"memory": false, "sessions.db": true} {
		p := w.start("order the book Emma\n", w.with("chat", "--config", "bot.yaml", "--store", store)...).exits(exitDone, "Gift wrap?")
		if strings.Contains(p.stderr.String(), "The session is kept") != want {
			t.Errorf("with --store %s:\n%s", store, &p.stderr)
		}
	}
}

func TestAFlowThatGoesRoundInCirclesFails(t *testing.T) {
	w := newWorld(t)
	w.write("bot.yaml", `flow:
  states:
    - {name: idle, on: {event: message, to: spin}}
    - {name: spin, on: [{if: text == go, to: spin}, {to: idle}]}`)
	w.errand("run", "--config", "bot.yaml", "go").exits(exitFailed, "1000 transitions")
}

func TestAFlowHonoursOrRefusesASchema(t *testing.T) {
	w := newWorld(t, says(`{"books": 3}`))
	w.write("count.json", `{"type":"object","required":["books"]}`)
	run := func() *process {
		return w.errand(w.with("run", "--config", "bot.yaml", "--schema", "count.json", "how many are there")...)
	}
	w.write("bot.yaml", bookFlow)
	run().exits(exitDone).prints(`{"books":3}` + "\n")
	w.write("bot.yaml", "flow: {states: [{name: idle, do: Hello.}]}")
	run().exits(exitBadInput, "never hands over")
}
