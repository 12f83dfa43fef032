package guide

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/model"
)

func FuzzAWrongIDIsHeldOnlyToIDsThatWereWritten(f *testing.F) {
	f.Add(`{"id":"tea","body":{"shop":"ord_99"}}`, "tea is unknown: try green-tea or tea_2; no ord_99", "Add tea to ord_17")
	f.Fuzz(func(t *testing.T, arguments, failure, asked string) {
		buy := model.Tool{Name: "buy", Parameters: jsontext.Value(`{"properties":{"id":{},"body":{"properties":{"shop":{}}}}}`)}
		n := Nudge{choices: []model.Tool{buy}, reads: func(string) bool { return true }, step: &model.Request{Messages: []model.Message{
			{Role: model.RoleUser, Text: asked},
			{Role: model.RoleAssistant, Calls: []model.Call{{ID: "c", Name: "buy", Arguments: arguments}}},
			{Role: model.RoleTool, CallID: "c", Tool: "buy", Text: failure, Failed: true},
		}}}
		held, narrowed := n.withLikelyIDs()
		if !narrowed {
			return
		}
		schema := jsontree.Parse(held.Parameters)
		choices := append(schema.At("/properties/id/enum").Items(), schema.At("/properties/body/properties/shop/enum").Items()...)
		choices = append(choices, schema.At("/properties/body/enum").Items()...)
		if !held.Parameters.IsValid() || len(choices) == 0 && schema.Get("enum") == nil {
			t.Fatalf("the schema is %s", held.Parameters)
		}
		for _, id := range choices {
			if !strings.Contains(failure+" "+asked, id.Text()) {
				t.Fatalf("nobody wrote %s", id.JSON())
			}
		}
	})
}
