package wiring

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/tool"
)

// converse returns what a flow shows for some inputs. Its tool gives back its arguments.
func converse(t *testing.T, settings *config.Settings, inputs ...event.Event) (shown []string) {
	t.Helper()
	echo := &tool.Tool{
		Name: "echo", ReadOnly: true,
		Schema: func() (jsontext.Value, error) { return jsontext.Value(`{"type":"object"}`), nil },
		Run:    func(_ context.Context, c tool.Call) (tool.Result, error) { return tool.Result{Value: c.Arguments}, nil },
	}
	handler, err := (&Setup{Settings: settings}).NewHandler(t.Context(), &errand.Agent{Tools: tool.Set{echo}})
	if err != nil {
		t.Fatal(err)
	}
	for e, err := range errand.New(handler, errand.Config{}).Session("s").Run(t.Context(), inputs...) {
		switch e := e.(type) {
		case event.Message:
			shown = append(shown, e.Text)
		case event.Component:
			shown = append(shown, e.Component+" "+string(e.Props))
		case event.Error:
			shown = append(shown, e.Message)
		default:
			if err != nil && !slices.Contains(shown, err.Error()) { // a failed run ends with what it showed
				t.Fatal(err)
			}
		}
	}
	return slices.DeleteFunc(shown, func(text string) bool { return text == "" })
}

func TestFlowActionsKeepTypesAndDigits(t *testing.T) {
	got := converse(t, parse(t, `
flow:
  states:
    - name: idle
      on: {event: github.issues, action: opened, if: [event.payload.id > 9007199254740992, event.payload.labels contains bug], to: work}
    - name: work
      do:
        - count: rounds
        - {ask: Price?, type: number, save: price}
        - call: echo
          with: {id: "{{event.payload.id}}", list: ["#{{ rounds }}", "{{price}}"], title: "{{event.payload.title}}", none: "{{nothing?}}"}
          save: result
        - "{{result}}{{nothing}}"
        - {show: markdown, with: {text: "{{session}}"}}
        - {say: Again?, options: ["{{rounds}}"]}
        - {call: echo, with: {id: "{{nothing}}"}}
      on: {to: idle}
`), event.Webhook{Platform: "github", Category: "issues", Action: "opened", Payload: jsontext.Value(`{"id":9007199254740993,"labels":["bug"],"title":"{{price}}"}`)},
		errand.Text("cheap"), errand.Text("1.10"))
	want := []string{
		`{"id":9007199254740993,"list":["#1",1.10],"title":"{{price}}"}`,
		`markdown {"text":"s"}`,
		`options {"options":["1"],"text":"Again?"}`,
		`state "work": echo was not called, because {{nothing}} has no value (write {{nothing?}} if it may be left out)`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlowIntentsComeFromTheFileAndFromExamples(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "more.jsonl"), []byte(`{"text":"gimme {n} {size}","intent":"order"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.File{Path: filepath.Join(dir, config.FileName), Text: []byte(`
flow:
  train: more.jsonl
  entities: {size: [small, {value: very large, synonyms: huge}]}
  intents: {order: {examples: "order {n} {size} pizzas", parameters: {n: number}}}
  states:
    - {name: idle, on: {intent: order, if: param.size == "very large", to: order}}
    - {name: order, do: "{{param.n}} {{param.size}}", on: {to: idle}}
  fallback: No.
`)}.Settings()
	if err != nil {
		t.Fatal(err)
	}
	if got := converse(t, settings, errand.Text("gimme two huge"), errand.Text("order 3 small pizzas")); !slices.Equal(got, []string{"2 very large", "No."}) {
		t.Errorf("got %q", got)
	}
}

func TestTheFlowsInTheManualAndTheExampleAreValid(t *testing.T) {
	read := func(path string) []byte {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), path))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	raw, _ := config.JSONSchema()
	validator, err := schema.Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range [][]byte{
		read("examples/orderbot/errand.yaml"),
		regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(read("docs/flows.md"))[1],
	} {
		value, _ := yamljson.Convert(text)
		if _, err := (&Setup{Settings: parse(t, string(text))}).Diagram(); err != nil || validator.Validate(value) != nil {
			t.Errorf("%v %v in\n%s", err, validator.Validate(value), text)
		}
	}
}

func FuzzFlowText(f *testing.F) {
	f.Add("a.b >= 1e999999999", "{{ a.0?}} {{event}}")
	f.Add(`text contains "x"`, "{{{{text}}")
	f.Fuzz(func(t *testing.T, condition, text string) {
		if config.FlowCondition(condition).Check() != nil {
			return
		}
		do := []config.FlowAction{{Say: "." + text}}
		got := converse(t, &config.Settings{Flow: &config.Flow{States: []config.FlowState{
			{Name: "a", On: []config.FlowTransition{{Event: "*", If: []config.FlowCondition{config.FlowCondition(condition)}, To: "b"}, {Event: "*", To: "b"}}},
			{Name: "b", Do: do},
		}}}, errand.Text("x"))
		if len(got) != 1 || got[0][0] != '.' {
			t.Errorf("got %q", got)
		}
	})
}

// A flow that is read gives a diagram or an error, and one with a diagram takes a message.
func FuzzFlowFile(f *testing.F) {
	f.Add(`
  entities: {size: [small, {value: very large, synonyms: huge}]}
  intents: {order: {examples: "order {n} {size}", parameters: {n: number}}}
  states:
  - {name: a, on: [{intent: order, if: param.n > 1, to: b}, {after: 1m, to: b}]}
  - {name: b, do: "{{param.size}}", on: {to: a}}
  fallback: No.`)
	f.Add(`
  states:
  - {name: a, on: {event: "*", from: human, if: [text contains o], to: b}}
  - name: b
    do: [{count: n}, {set: {m: [1, "{{n}}"]}}, {say: a, options: [b]}, {show: markdown, with: {text: c}}, {ask: d, type: number, save: e}]`)
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := config.File{Path: config.FileName, Text: []byte("flow:" + text)}.Settings()
		// Files and models are left out, as are tools, which converse would not find.
		if err != nil || settings.Flow == nil || len(settings.Flow.Train) > 0 || settings.Flow.Model.Name+settings.Flow.EmbeddingModel.Name != "" ||
			checkFlowTools(t.Context(), settings.Flow, &errand.Agent{Tools: tool.Set{}}) != nil {
			return
		}
		if _, err := (&Setup{Settings: settings}).Diagram(); err != nil {
			return
		}
		handler, err := (&Setup{Settings: &config.Settings{Flow: settings.Flow}}).NewHandler(t.Context(), &errand.Agent{Tools: tool.Set{}})
		if err != nil {
			t.Fatalf("the flow has a diagram, but does not start: %v", err)
		}
		rt := errand.New(handler, errand.Config{Logger: slog.New(slog.DiscardHandler)})
		defer rt.Close(t.Context())
		for e, err := range rt.Session("s").Run(t.Context(), errand.Text("order 2 huge")) {
			if said := fmt.Sprint(e, err); strings.Contains(said, "runtime error") {
				t.Fatal(said)
			}
		}
	})
}
