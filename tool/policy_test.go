package tool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/tool"
)

func policyOf(t testing.TB, yaml string) (p tool.Policy) {
	t.Helper()
	raw, err := yamljson.Convert([]byte(yaml))
	if err == nil {
		err = json.Unmarshal(raw, &p, json.RejectUnknownMembers(true))
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func shop() tool.Set {
	return tool.Set{
		{Name: "listItems", Operation: "PATCH /items", Tags: []string{"Items"}, Risk: "medium"},
		{Name: "getItem", Operation: "GET /items/{id}", Tags: []string{"Items"}, ReadOnly: true},
		{Name: "dropItem", Operation: "DELETE /items/{id}", Tags: []string{"Items"}},
		{Name: "dropUser", Operation: "DELETE /admin/users/{id}"},
		{Name: "notify"},
	}
}

func TestPolicyIncludesAndExcludes(t *testing.T) {
	for yaml, want := range map[string]string{
		`{}`:                                    "listItems getItem dropItem dropUser notify",
		`include: [{tag: items}, {name: no*y}]`: "listItems getItem dropItem notify",
		`exclude: [{path: /admin/*}]`:           "listItems getItem dropItem notify",
		`include: [{path: "*/{id}", method: [get, patch]}]`:        "getItem",
		"include: [{name: '*item*'}]\nexclude: [{method: DELETE}]": "listItems getItem",
	} {
		equal(t, namesOf(t, policyOf(t, yaml).Apply(shop())), want)
	}
}

func TestPolicyRules(t *testing.T) {
	original := shop()
	source := policyOf(t, `
rules:
  - {match: {risk: critical}, permission: deny}
  - {match: {risk: [medium, high, critical]}, permission: allow}
  - {match: {name: listItems}, read_only: true}
  - {match: {method: DELETE}, risk: high, idempotent: true, permission: ask}
  - {match: {path: /admin/*}, risk: critical}
`).Apply(original)
	var got []string
	for _, each := range toolsOf(t, source) {
		got = append(got, fmt.Sprint(each.Name, " ", each.RiskClass(), " ", tool.Decide(each, "").Permission(), " ", each.Idempotent))
	}
	equal(t, strings.Join(got, "; "), "listItems low allow false; getItem low allow false; dropItem high ask true; dropUser critical deny true; notify medium allow false")
	if _, err := toolsOf(t, source)[3].Run(t.Context(), tool.Call{}); err == nil {
		t.Error("a denied tool ran")
	}
	equal(t, original[0].ReadOnly, false)
	equal(t, same.Slice(toolsOf(t, source), toolsOf(t, source)), true)
}

func TestMistypedPolicyIsAnError(t *testing.T) {
	for yaml, want := range map[string]string{
		`rules: [{permission: denny}]`:                       `rule 1: the permission "denny"`,
		`rules: [{risk: hihg}]`:                              `the risk "hihg"`,
		`rules: [{match: {risk: severe}, permission: deny}]`: `the risk "severe"`,
		`rules: [{match: {name: []}, permission: allow}]`:    `empty`,
		`rules: [{match: {name: }, permission: allow}]`:      `empty`,
		`rules: [{match: {name: a}}]`:                        `changes nothing`,
		`exclude: [{name: a}, {method: DELTE}]`:              `exclude 2: the method "DELTE"`,
		`exclude: [{path: admin}]`:                           `slash`,
	} {
		if _, err := policyOf(t, yaml).Apply(shop()).Tools(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", yaml, err)
		}
	}
}

func TestUnmatched(t *testing.T) {
	p := policyOf(t, `
exclude: [{name: [notify, dropUsr]}, {method: GET, path: /admin/*}]
rules: [{fixed: {tenant: 1}}, {match: {tag: items}, risk: high}, {match: {risk: high}, permission: ask}]`)
	equal(t, strings.Join(p.Unmatched(shop()), "\n"), `policy exclude 1: the name "dropUsr" matches no tool; did you mean "dropUser"?
policy exclude 2: it matches no tool
policy rule 1: no tool that it matches has the argument "tenant"`)
}

func TestFixedArguments(t *testing.T) {
	var sent string
	order := withSchema(`{"type":"object","required":["shop.id"],"properties":{"shop.id":{"type":"string"},"key":{"format":"password"},
		"body":{"properties":{"tenant":{"type":"integer"},"lines":{"items":{"properties":{"price":{}}}}}}}}`)
	order.Run = func(_ context.Context, call tool.Call) (tool.Result, error) {
		sent = string(call.Arguments)
		return tool.Result{Value: call.Arguments}, nil
	}
	order.Preview = func(_ context.Context, call tool.Call) (string, error) { return string(call.Arguments), nil }
	fixed := toolsOf(t, policyOf(t, `rules: [{fixed: {shop.id: 7, key: open-sesame, body.tenant: 9007199254740993, body.lines.price: 0, extra: 1}}]`).Apply(tool.Set{order}))[0]

	f, err := form.New(fixed, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, keysAt(f.Parameters(), "/properties")+" "+keysAt(f.Parameters(), "/properties/body/properties"), "body lines")
	equal(t, len(f.Personal())+len(f.Check(jsontext.Value("{}"))), 0)

	call := tool.Call{Arguments: jsontext.Value(`{}`)}
	result := run(t, fixed, call)
	equal(t, sent, `{"shop.id":"7","key":"open-sesame","body":{"tenant":9007199254740993}}`)
	preview, _ := fixed.Preview(t.Context(), call)
	equal(t, preview, strings.Replace(sent, "open-sesame", "[redacted]", 1))
	equal(t, string(result.Value), preview)

	run(t, fixed, tool.Call{Arguments: jsontext.Value(`{"extra":2,"shop.id":"8","body":{"tenant":1,"lines":[{"price":5},{}]}}`)})
	equal(t, sent, `{"shop.id":"7","key":"open-sesame","body":{"tenant":9007199254740993,"lines":[{"price":0},{"price":0}]},"extra":1}`)

	wrong := toolsOf(t, policyOf(t, `rules: [{fixed: {body.tenant: acme}}]`).Apply(tool.Set{order}))[0]
	if _, err := form.New(wrong, nil); err == nil || !strings.Contains(err.Error(), "body.tenant must be integer") {
		t.Error(err)
	}
}

func TestFixedArgumentsCannotBeGiven(t *testing.T) {
	pay := withSchema(`{"properties":{"shop.id":{},"body":{"additionalProperties":false,"properties":{"amount":{},"currency":{},
		"lines":{"items":{"properties":{"price":{}}}},"taxes":{"additionalProperties":{"properties":{"rate":{}}}},"fee":{"properties":{"currency":{}}}}}}}`)
	source := policyOf(t, `rules: [{fixed: {shop.id: 7, body.currency: EUR, body.lines.price: 0}}]`).Apply(tool.Set{pay})
	source = tool.Join(policyOf(t, `rules: [{fixed: {body.taxes.rate: 19, extra: 1}}]`).Apply(source))
	fields, err := form.New(toolsOf(t, source)[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	given := jsontext.Value(`{"shop.id":8,"extra":2,"body":{"amount":5,"currency":"JPY","lines":[{},{"price":1}],"taxes":{"de":{"rate":0}},"fee":{"currency":"USD"}}}`)
	var paths []string
	for _, problem := range fields.Check(given) {
		paths = append(paths, problem.Path)
		equal(t, strings.Contains(problem.Message, "fixed by the operator"), true)
	}
	slices.Sort(paths)
	equal(t, strings.Join(paths, " "), "/body/currency /body/lines/1/price /body/taxes/de/rate /extra /shop.id")

	stored := fields.FromModel(given)
	equal(t, string(stored), `{"body":{"amount":5,"lines":[{},{}],"taxes":{"de":{}},"fee":{"currency":"USD"}}}`)
	equal(t, len(fields.Check(stored)), 0)
}

func TestFixedValuesArePartOfTheTarget(t *testing.T) {
	bare := withSchema(`{"properties":{"currency":{}}}`)
	remote := *bare
	remote.Target = func(context.Context, tool.Call) (target tool.Target, _ error) {
		target.Address, target.Fingerprint = "https://bank.test", "ada"
		return target, nil
	}
	for original, address := range map[*tool.Tool]string{bare: "", &remote: "https://bank.test"} {
		under := func(fixed string) tool.Target {
			source := policyOf(t, `rules: [{redact: ssn, fixed: `+fixed+`}]`).Apply(tool.Join(tool.Set{bare}, tool.Set{original}))
			target, err := toolsOf(t, source)[1].Target(t.Context(), tool.Call{Arguments: jsontext.Value("{}")})
			if err != nil {
				t.Fatal(err)
			}
			return target
		}
		euros := under(`{currency: EUR}`)
		equal(t, euros.Address, address)
		equal(t, euros == under(`{currency: EUR, unrelated: 1}`), true)
		equal(t, euros == under(`{currency: JPY}`), false)
		equal(t, euros == under(`{unrelated: 1}`), false)
	}
}

func TestReadThatBecomesAWriteIsNotIdempotent(t *testing.T) {
	for rules, want := range map[string]bool{
		`[{read_only: false}]`:                     false,
		`[{idempotent: true}, {read_only: false}]`: true,
	} {
		source := policyOf(t, "rules: "+rules).Apply(tool.Set{{Name: "send", ReadOnly: true, Idempotent: true}})
		equal(t, toolsOf(t, source)[0].Idempotent, want)
	}
}

func redacting(t testing.TB, result tool.Result, failure error) (tool.Result, error) {
	t.Helper()
	leaky := &tool.Tool{Name: "t", Run: func(context.Context, tool.Call) (tool.Result, error) { return result, failure }}
	tools, err := policyOf(t, `rules: [{redact: [ssn, "*_token", card.number]}]`).Apply(tool.Set{leaky}).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools[0].Run(t.Context(), tool.Call{})
}

func TestRedaction(t *testing.T) {
	for value, want := range map[string]string{
		`[{"id":9007199254740993,"SSN":{"a":1},"api_token":"x"}]`: `[{"id":9007199254740993,"SSN":"[redacted]","api_token":"[redacted]"}]`,
		`{"number":1,"card":[{"number":2}],"card.number":3}`:      `{"number":1,"card":[{"number":"[redacted]"}],"card.number":"[redacted]"}`,
		`{"card":"{\"number\":2}"}`:                               `{"card":"{\"number\":\"[redacted]\"}"}`,
		`"a {b} c {\"ssn\": 1} d {\"ssn\":2,\"cut"`:               `"a {b} c {\"ssn\": \"[redacted]\"} d {\"ssn\":\"[redacted]\",\"cut"`,
		`"{\"ssn\":\"123-4"`:                                      `"{\"ssn\": ` + redact.Withheld + `"`,
		`"{\"score\":NaN,\"ssn\":\"1\"}"`:                         `"{\"score\":NaN,\"ssn\":\"[redacted]\"}"`,
		`{"score":NaN,"ssn":"1"}`:                                 `{"score":NaN,"ssn":"[redacted]"}`,
	} {
		got, _ := redacting(t, tool.Result{Value: jsontext.Value(value), Failed: true}, nil)
		equal(t, string(got.Value), want)
	}
	got, _ := redacting(t, tool.Result{Files: []event.Attachment{{MediaType: "application/octet-stream", Data: []byte("id,ssn\n1,2\n")}}}, nil)
	equal(t, string(got.Files[0].Data), "id,ssn\n1,[redacted]\n")
	_, err := redacting(t, tool.Result{}, fmt.Errorf(`%w: {"ssn":"123"}`, tool.ErrUnknownOutcome))
	equal(t, err.Error(), `the outcome is unknown: {"ssn":"[redacted]"}`)
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), true)
}

func FuzzRedaction(f *testing.F) {
	f.Add(`say {"a":[1,{"b":"{"}]} and {`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := json.Marshal([]any{text, map[string]string{"ssn": "hunter2", "z": text}})
		if err != nil || strings.Contains(text, "hunter2") {
			return
		}
		if got, _ := redacting(t, tool.Result{Value: value}, nil); !got.Value.IsValid() || strings.Contains(string(got.Value), "hunter2") {
			t.Fatalf("got %s", got.Value)
		}
	})
}
