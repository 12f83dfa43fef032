package builtin_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

var stock = tool.Read("stock", "Stock levels", func(context.Context, struct{}) (jsontext.Value, error) {
	return jsontext.Value(`{"total":2,"items":[{"name":"Pens","count":{"left":9007199254740993}},{"name":"Ink","count":{"left":4}}]}`), nil
})

// outcome lists the stock and then makes calls. It returns what they showed and
// what the model was told of the last.
func outcome(calls ...modeltest.Step) (shown []event.Event, told string) {
	steps := append([]modeltest.Step{modeltest.Calls(model.Call{ID: "c1", Name: "stock"})}, calls...)
	m := modeltest.New(append(steps, modeltest.Say("Done."))...)
	gauge := builtin.Component{Name: "gauge", Schema: jsontext.Value(`{"type":"object","properties":{"level":{"maximum":1}}}`)}
	agent := &errand.Agent{Model: m, Tools: tool.Set{stock}, Builtins: tool.Set{builtin.Plan(), builtin.Artifacts(), builtin.UI(gauge)}}
	_, err := errand.New(agent, errand.Config{}).Session("s").Ask(context.Background(), "Go", func(e event.Event) {
		if event.IsDisplay(e) && !event.IsLive(e) {
			shown = append(shown, e)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	history := m.Requests()[len(steps)].Messages
	return shown, history[len(history)-1].Text
}

func show(component, props string) modeltest.Step {
	return modeltest.Call("show", `{"component":"`+component+`","props":`+props+`}`)
}

func TestComponentsAsText(t *testing.T) {
	for _, c := range [][3]string{
		{"options", `{"options":["Yes","No"]}`, "1. Yes\n2. No"},
		{"table", `{"columns":["name","count.left"],"source":{"call":"c1"}}`, "name  count.left\nPens  9007199254740993\nInk   4"},
		{"chart", `{"kind":"pie","source":{"call":"c1","pointer":"/items"},"label":"name","values":["count.left"]}`, "count.left\nPens  " + strings.Repeat("█", 30) + " 9007199254740993\nInk   4"},
		{"card", `{"title":"Ink","fields":[{"label":"Left","value":4}],"actions":["Order"]}`, "Ink\nLeft:  4\n1. Order"},
		{"form", `{"schema":{"properties":{"size":{"type":"integer"}}}}`, "size:  ____"},
		{"gauge", `{"level":0.5}`, `gauge: {"level":0.5}`},
	} {
		shown, told := outcome(show(c[0], c[1]))
		if len(shown) != 1 {
			t.Fatalf("%s: %s", c[0], told)
		}
		if got := builtin.Text(shown[0].(event.Component)); got != c[2] {
			t.Errorf("%s gave\n%s\nwant\n%s", c[0], got, c[2])
		}
	}
}

func TestInvalidPropsGoBackToTheModel(t *testing.T) {
	for _, c := range [][3]string{
		{"slider", `{}`, "component:"},
		{"options", `{"options":[]}`, "props.options:"},
		{"gauge", `{"level":2}`, "props.level:"},
		{"table", `{"columns":["a"],"rows":[[1,2]]}`, "props.rows.0:"},
		{"table", `{"columns":["a"]}`, "rows or source"},
		{"table", `{"columns":["price"],"source":{"call":"c1"}}`, `"price"`},
		{"table", `{"columns":["a"],"source":{"call":"c9"}}`, "c1 (stock)"},
		{"chart", `{"kind":"bar","source":{"call":"c1"},"label":"name","values":["name"]}`, "not a number"},
		{"chart", `{"kind":"bar","labels":["a"],"series":[{"name":"n","values":[]}]}`, "0 values for 1 labels"},
		{"form", `{"schema":{"properties":{"pin":{"type":"string","format":"password"}}}}`, "secret"},
	} {
		if shown, told := outcome(show(c[0], c[1])); shown != nil || !strings.Contains(told, c[2]) {
			t.Errorf("%s %s showed %v and told %q", c[0], c[1], shown, told)
		}
	}
}

func TestArtifactsHaveVersionsAndPlainNames(t *testing.T) {
	create := func(name string) modeltest.Step {
		return modeltest.Call("create_artifact", `{"name":"`+name+`","media_type":"text/markdown","content":"# Hi"}`)
	}
	shown, told := outcome(create("a.md"), create("b.md"), create("a.md"), create("../a.md"))
	got := ""
	for _, e := range shown {
		got += fmt.Sprint(e.(event.Artifact).File.Name, e.(event.Artifact).Version, " ")
	}
	if got != "a.md1 b.md1 a.md2 " || !strings.Contains(told, "no folder") {
		t.Errorf("got %s and %q", got, told)
	}
}

func ExamplePlan() {
	scripted := modeltest.New(modeltest.Call("update_plan", `{"intentions":["Pack","Leave"]}`), modeltest.Say("Ready."))
	session := errand.New(&errand.Agent{Model: scripted, Builtins: tool.Set{builtin.Plan()}}, errand.Config{}).Session("trip")
	if _, err := session.Ask(context.Background(), "Plan my trip"); err != nil {
		log.Fatal(err)
	}
	plan, err := session.Plan(context.Background())
	fmt.Println(plan.Intentions, err)
	// Output: [Pack Leave] <nil>
}
