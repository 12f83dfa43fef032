// Package validatecheck has an independent validator, kin-openapi, judge the
// requests that package openapi makes. It is a module of its own so that errand
// does not depend on that validator.
package validatecheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// exception explains a refusal, which is known by the words of its error.
type exception struct{ document, words, why string }

var exceptions = []exception{
	{"airflow.yaml", "in path has an error: empty value", "kin-openapi reads no value for a parameter without a type"},
	{"novu.json", `"type" in path has an error: empty value`, "kin-openapi reads no value for a parameter without a type"},
	{"twilio.json", `"/Parameter": Value is not nullable`, "kin-openapi reads no value for a form field without a type"},
	{"box.json", `"grant_type" is missing`, "the form requires a field that it does not declare; it is sent, and kin-openapi reads only declared ones"},
	{"box.json", `"mdfilters" in query`, "OpenAPI defines no style for a list of objects; each is sent as JSON"},
	{"discord.json", "unsupported schema of request body", "kin-openapi cannot read a multipart form whose schema is an allOf"},
	{"discord.json", "decoding oneOf failed", "kin-openapi tells a parameter's alternatives apart by type, and these differ only in their const"},
	{"discord.json", "in query has an error: doesn't match schema due to: value must be a string", "the parameter is one of a string and a list, which a query cannot tell apart"},
	{"novu.json", `regular expression "/^`, "the pattern is a JavaScript literal, which no value matches as it stands; errand takes off the slashes"},
	{"kubernetes.json", `ailable": value must be a string`, "Swagger cannot type int-or-string, so the document says string; the API takes both, and so does errand"},
}

func TestValidatorAcceptsRequests(t *testing.T) {
	table, err := os.ReadFile(testenv.Data(t, "openapi", "operations.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var operations, accepted int
	for _, row := range append(strings.Split(strings.TrimSpace(string(table)), "\n")[1:], "../shop/openapi.json") {
		name, _, _ := strings.Cut(row, "\t")
		t.Run(name, func(t *testing.T) {
			n, ok := checkDocument(t, name, testenv.Data(t, "openapi", name))
			operations, accepted = operations+n, accepted+ok
		})
	}
	t.Logf("accepted for %d of %d operations", accepted, operations)
	if accepted*100 < operations*99 {
		t.Error("that is under 99%")
	}
}

// recorder is a transport that keeps the request and sends nothing.
type recorder struct{ request *http.Request }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.request = req
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody, Request: req}, nil
}

// checkDocument sends each operation twice: with only what it requires, and with
// optional fields too. It counts as accepted if both requests are.
func checkDocument(t *testing.T, name, path string) (operations, accepted int) {
	judge := newJudge(t, path)
	sent := &recorder{}
	// The validator holds a request to every rule of the document, so errand must too.
	config := openapi.Config{BaseURL: "http://127.0.0.1", Client: &http.Client{Transport: sent}, Auth: judge.credentials(), Strict: true}
	api, err := openapi.Load(t.Context(), path, config)
	if err != nil {
		t.Fatal(err)
	}
	tools, _ := api.Tools(t.Context())
	for _, tl := range tools {
		schema, defs, validator := compile(t, tl)
		check := func(optionalDepth int) error {
			arguments, err := generate(schema, validator, generator{Rand: rand.New(rand.NewPCG(1, 2)), defs: defs, optionalDepth: optionalDepth})
			if err != nil {
				return err
			}
			files := map[string]event.Attachment{"upload": {Name: "a.png", MediaType: "image/png", Data: []byte("picture")}}
			if _, err = tl.Run(t.Context(), tool.Call{ID: "123e4567-e89b-42d3-a456-426614174000", Arguments: arguments, Files: files}); err == nil {
				err = judge.validate(t.Context(), tl.Operation, sent.request)
			}
			if err != nil {
				return fmt.Errorf("%.400w\n\twith %.300s", err, arguments)
			}
			return nil
		}
		err := errors.Join(check(0), check(3))
		if err == nil {
			accepted++
		} else if i := slices.IndexFunc(exceptions, func(e exception) bool {
			return e.document == name && strings.Contains(err.Error(), e.words)
		}); i >= 0 {
			t.Logf("%s: %s", tl.Operation, exceptions[i].why)
		} else {
			t.Errorf("%s: %v", tl.Operation, err)
		}
	}
	return len(tools), accepted
}

func generate(schema object, validator *jsonschema.Schema, g generator) (arguments []byte, err error) {
	for try := range 200 {
		g.skip = float64(try) / 250
		value := g.value(schema, 0)
		if err = validator.Validate(value); err == nil {
			return json.Marshal(value)
		}
	}
	return nil, fmt.Errorf("no arguments fit the tool's schema: %.400w", err)
}

// compile also shows that the schema is valid 2020-12 and needs no other file.
func compile(t *testing.T, tl *tool.Tool) (schema, defs object, validator *jsonschema.Schema) {
	raw, err := tl.Schema()
	if err != nil {
		t.Fatal(err)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) { return lenientRegexp(pattern), nil })
	if err := c.AddResource("urn:tool", doc); err != nil {
		t.Fatal(err)
	}
	if validator, err = c.Compile("urn:tool"); err != nil {
		t.Fatalf("%s: %v", tl.Operation, err)
	}
	schema = doc.(object)
	defs, _ = schema["$defs"].(object)
	return schema, defs, validator
}

// lenientRegexp matches anything in place of a pattern that Go cannot compile.
func lenientRegexp(pattern string) *regexp.Regexp {
	if re, err := regexp.Compile(pattern); err == nil {
		return re
	}
	return regexp.MustCompile("")
}

func TestValidatorRefusesWrongRequests(t *testing.T) {
	judge := newJudge(t, testenv.Data(t, "openapi", "petstore.yaml"))
	for _, c := range [][3]string{
		{"GET /pet/{petId}", "/pet/seven", ""},
		{"GET /pet/{petId}", "/pet/7/8", ""},
		{"GET /pet/findByStatus", "/pet/findByStatus?status=lost", ""},
		{"POST /pet", "/pet", `{"name":1}`},
	} {
		method, _, _ := strings.Cut(c[0], " ")
		req, _ := http.NewRequest(method, "http://127.0.0.1"+c[1], strings.NewReader(c[2]))
		req.Header.Set("Content-Type", "application/json")
		if judge.validate(t.Context(), c[0], req) == nil {
			t.Errorf("%v was accepted", c)
		}
	}
}
