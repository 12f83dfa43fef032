package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// Component is a kind of rich reply that the model may show.
type Component struct {
	Name string `json:"name"`
	// Description tells the model when to use it. If Schema is not plain from it,
	// leave it short: the model is also shown the schema.
	Description string `json:"description,omitzero"`
	// Schema checks the props.
	Schema jsontext.Value `json:"schema"`

	// brief marks a description that stands in for the schema.
	brief bool
	// complete fills in what the props point at, and checks what a schema cannot.
	complete func(ctx context.Context, props jsontext.Value) (jsontext.Value, error)
}

const (
	texts  = `{"type":"array","items":{"type":"string"}}`
	source = `"source":{"type":"object","properties":{"call":{"type":"string"},"pointer":{"type":"string"}},"required":["call"],"additionalProperties":false}`
)

func object(properties string, required ...string) jsontext.Value {
	names, _ := json.Marshal(required)
	return jsontext.Value(`{"type":"object","properties":{` + properties + `},"required":` + string(names) + `,"additionalProperties":false}`)
}

var standard = []Component{
	{
		Name: "options", brief: true, Description: "{text?, options: [string]}. The user's choice comes as their next message.",
		Schema: object(`"text":{"type":"string"},"options":{"type":"array","minItems":1,"maxItems":50,"items":{"type":"string","minLength":1}}`, "options"),
	},
	{
		Name: "table", brief: true, complete: completeTable,
		Description: "{title?, columns: [string], rows: [[value]]}. To show a result's list without retyping it, give source: {call, pointer?} instead of rows, and field paths as columns.",
		Schema:      object(`"title":{"type":"string"},"columns":`+texts+`,"rows":{"type":"array","items":{"type":"array"}},`+source, "columns"),
	},
	{
		Name: "chart", brief: true, complete: completeChart,
		Description: "{title?, kind: bar|line|pie, labels: [string], series: [{name, values: [number]}]}. From a result's list: source: {call, pointer?}, label: a field, values: [fields].",
		Schema: object(`"title":{"type":"string"},"kind":{"enum":["bar","line","pie"]},"labels":`+texts+`,"series":{"type":"array","items":`+
			string(object(`"name":{"type":"string"},"values":{"type":"array","items":{"type":"number"}}`, "name", "values"))+
			`},"label":{"type":"string"},"values":`+texts+`,`+source, "kind"),
	},
	{
		Name: "card", brief: true, Description: "{title, text?, fields?: [{label, value}], actions?: [string]}",
		Schema: object(`"title":{"type":"string"},"text":{"type":"string"},"actions":`+texts+`,"fields":{"type":"array","items":`+
			string(object(`"label":{"type":"string"},"value":{"type":["string","number","boolean"]}`, "label", "value"))+`}`, "title"),
	},
	{
		Name: "form", brief: true, complete: checkForm,
		Description: "{title?, schema: JSON Schema of an object}. What the user enters comes as their next message.",
		Schema:      object(`"title":{"type":"string"},"schema":{"type":"object","required":["properties"]}`, "schema"),
	},
}

// UI returns show, with which the model sends an [event.Component]: options, a
// table, a chart, a card, a form, or one of the application's own, which may
// replace one of those. Invalid props go back to the model.
func UI(own ...Component) *tool.Tool {
	components := slices.DeleteFunc(slices.Clone(standard), func(c Component) bool {
		return slices.ContainsFunc(own, func(other Component) bool { return other.Name == c.Name })
	})
	description := "Show the user a rich reply. It returns at once. The components and their props:"
	checks := map[string]func(context.Context, jsontext.Value) (jsontext.Value, error){}
	var names []string
	for _, c := range append(components, own...) {
		names, checks[c.Name] = append(names, c.Name), c.checker()
		description += "\n- " + c.Name + ": " + c.Description
		if !c.brief {
			description += " " + string(schema.Compact(c.Schema))
		}
	}
	type arguments struct {
		Component string         `json:"component"`
		Props     jsontext.Value `json:"props"`
	}
	show := tool.Read("show", description, func(ctx context.Context, in arguments) (string, error) {
		check := checks[in.Component]
		if check == nil {
			return "", fmt.Errorf("the components are %s", strings.Join(names, ", "))
		}
		props, err := check(ctx, in.Props)
		if err != nil {
			return "", err
		}
		return "Shown.", tool.Report(ctx, event.Component{Component: in.Component, Props: props})
	})
	show.Schema = func() (jsontext.Value, error) {
		enum, err := json.Marshal(names)
		return object(`"component":{"type":"string","enum":`+string(enum)+`},"props":{"type":"object"}`, "component", "props"), err
	}
	return display(show)
}

func (c Component) checker() func(context.Context, jsontext.Value) (jsontext.Value, error) {
	compile := sync.OnceValues(func() (*schema.Schema, error) { return schema.CompileStrict(c.Schema) })
	return func(ctx context.Context, props jsontext.Value) (jsontext.Value, error) {
		validator, err := compile()
		if err != nil {
			return nil, fmt.Errorf("the schema of the component %s: %w", c.Name, err)
		}
		props = validator.Repair(props)
		var wrong []error
		for _, p := range validator.Validate(props) {
			wrong = append(wrong, fmt.Errorf("%s: %s", jsonptr.Dotted("/props"+p.Path), p.Message))
		}
		if wrong != nil || c.complete == nil {
			return props, errors.Join(wrong...)
		}
		return c.complete(ctx, props)
	}
}

func checkForm(_ context.Context, props jsontext.Value) (jsontext.Value, error) {
	form, _ := jsonptr.Get(props, "/schema")
	if err := schema.Verify(form); err != nil {
		return nil, fmt.Errorf("props.schema: %w", err)
	}
	if personal := schema.Split(form, nil).Person; len(personal) > 0 {
		return nil, fmt.Errorf("props.schema: a form cannot ask for a file or a secret (%s), since you would read it; a tool that needs one asks the user itself", personal[0].Name)
	}
	return props, nil
}
