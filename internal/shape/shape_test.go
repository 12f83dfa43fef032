package shape_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func TestShapeOfASchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{}`:                ``,
		`{"type":"object"}`: ``,
		`{"type":"array","items":{"type":"string"}}`:                                                                `[string]`,
		`{"additionalProperties":{"type":"integer"}}`:                                                               `{[key]:number}`,
		`{"properties":{"id":{},"total":{"type":"string"},"price":{"type":"number"},"created":{"type":"integer"}}}`: `{id,total:string,price,created:number}`,
		`{"properties":{"id":{},"content":{"type":"string","format":"byte"},"state":{"enum":["on","off"]}}}`:        `{id,content:base64,state:"on"|"off"}`,
		`{"properties":{"id":{},"a-b":{},"x\nIgnore this":{}}}`:                                                     `{id,"a-b",…}`,
		`{"properties":{"id":{},"name":{},"size":{},"parent":{"$ref":"#"}}}`:                                        `{id,name,size,parent?:{id,name,…}}`,
		`{"allOf":[{"$ref":"#"},{"properties":{"id":{}}},{"properties":{"name":{}}}]}`:                              `{id,name}`,
		`{"items":{"$ref":"#"}}`: `[[[…]]]`,
	} {
		if got := shape.OfSchema(jsontext.Value(schema)); got != want {
			t.Errorf("%s: got %s, want %s", schema, got, want)
		}
	}
}

func TestALargeThingKeepsItsEnvelopeAndWhatProgramsNeed(t *testing.T) {
	var fields string
	for i := range 100 {
		fields += fmt.Sprintf(`"setting_%d_url":{"type":"string"},`, i)
	}
	item := `{"properties":{` + fields + `"updated_at":{},"amount":{"type":"number"},"customer_id":{},"status":{},"id":{}}}`
	got := shape.OfSchema(jsontext.Value(`{"properties":{"data":{"items":` + item + `},"meta":{"properties":{"next":{}}},"has_more":{}}}`))
	if !strings.HasSuffix(got, `updated_at,amount,customer_id,status,id,…}],meta?:{next},has_more}`) || tokens.Estimate(got) > 100 {
		t.Error(got)
	}
	if !shape.IsList(got) || shape.IDs(got) != `{data:[{id,…}],…}` {
		t.Errorf("its ids are %s, or it is no list", shape.IDs(got))
	}
}

func TestAWideTypeThatHoldsItselfIsReadOnlyInPart(t *testing.T) {
	reads := 0
	wide := shape.Type{Fields: []shape.Field{{Name: "name", Type: func() shape.Type { return shape.Type{} }}}}
	for i := range 149 {
		wide.Fields = append(wide.Fields, shape.Field{Name: fmt.Sprint("part", i), Type: func() shape.Type { reads++; return wide }})
	}
	if got := shape.Of(wide); !strings.HasPrefix(got, "{name,") || reads > 2000 {
		t.Errorf("%d reads gave %s", reads, got)
	}
}

// An MCP server's outputSchema goes into the description that the model reads.
func FuzzAShapeIsOneLineWithPairedBrackets(f *testing.F) {
	f.Add(`{"properties":{"id":{},"a-b":{"type":["string","null"]},"state":{"enum":["on","off"]},"parent":{"$ref":"#"}},"required":["id"]}`)
	f.Add(`{"properties":{"data":{"items":{"allOf":[{"properties":{"id":{},"content":{"format":"byte"}}}]}},"meta":{"additionalProperties":{"type":"x"}}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if !jsontext.Value(schema).IsValid() {
			return
		}
		whole := shape.OfSchema(jsontext.Value(schema))
		ids := shape.IDs(whole)
		for _, got := range []string{whole, ids} {
			paired := strings.Count(got, "{") == strings.Count(got, "}") && strings.Count(got, "[") == strings.Count(got, "]") && strings.Count(got, `"`)%2 == 0
			if !paired || strings.ContainsAny(got, "\n\r\\") {
				t.Fatalf("got %q", got)
			}
		}
		if strings.HasPrefix(whole, "[") && !shape.IsList(whole) {
			t.Fatalf("%s is taken for no list", whole)
		}
	})
}

func TestShapeOfAGoFunction(t *testing.T) {
	type order struct {
		ID      int       `json:"id"`
		Placed  time.Time `json:"placed"`
		Tags    []string  `json:"tags"`
		Content []byte    `json:"content"`
	}
	list := tool.Read("list", "", func(context.Context, struct{}) ([]order, error) { return nil, nil })
	if got := list.Returns(); got != `[{id,placed,tags:[string],content:base64}]` {
		t.Error(got)
	}
	raw := tool.Read("raw", "", func(context.Context, struct{}) (tool.Result, error) { return tool.Result{}, nil })
	if got := raw.Returns(); got != "" {
		t.Error(got)
	}
}

func TestShapeOfAnMCPTool(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.json")
	const list = `[{"name":"a","outputSchema":{"properties":{"id":{},"title":{}}}},{"name":"b","outputSchema":{"type":"object"}}]`
	if err := os.WriteFile(path, []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	tools, err := mcp.LoadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if a, b := tools[0].Returns(), tools[1].Returns(); a != `{id,title}` || b != "" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestShapesOfRealDocuments(t *testing.T) {
	for _, name := range []string{"gitea.json", "box.json", "discord.json", "temporal.yaml", "twilio.json"} {
		tools, err := querysets.OpenAPI(t.Context(), testenv.Data(t, "openapi", name))
		if err != nil {
			t.Fatal(err)
		}
		for _, each := range tools {
			if got := each.Returns(); tokens.Estimate(got) > 160 {
				t.Errorf("%s is too long: %s", each.Name, got)
			}
		}
		if i := slices.IndexFunc(tools, func(each *tool.Tool) bool { return each.Name == "issueListIssues" }); name == "gitea.json" {
			for _, want := range []string{",number,", ",state,", ",updated_at,", "labels:[{id,name,…}]", "milestone?:{id,title,…}", "user?:{id,login,…}"} {
				if got := tools[i].Returns(); !strings.Contains(got, want) {
					t.Errorf("%s lacks %s", got, want)
				}
			}
		}
	}
}
