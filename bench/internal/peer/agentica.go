package peer

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

// AgenticaName finds an operation such as "GET /pets" in the list that Agentica's
// select stage shows. It returns "" for one that is not listed.
func AgenticaName(req *scenario.Request, operation string) string {
	for _, m := range req.Messages {
		var listed []struct {
			Name   string `json:"name"`
			Method string `json:"method"`
			Path   string `json:"path"`
		}
		if m.Role != "tool" || json.Unmarshal([]byte(m.Text()), &listed) != nil {
			continue
		}
		for _, each := range listed {
			if strings.EqualFold(each.Method+" "+each.Path, operation) {
				return each.Name
			}
		}
	}
	return ""
}

// AgenticaArguments moves the query parameters among errand's arguments into the
// object "query", and quotes the numbers that Agentica declares to be strings.
func AgenticaArguments(path string, given jsontext.Value, definition *scenario.Definition) jsontext.Value {
	arguments := jsontext.Value("{}")
	if _, ok := jsonptr.Get(definition.Parameters, "/properties/query"); ok {
		arguments = jsontext.Value(`{"query":{}}`)
	}
	for name, v := range jsonptr.Children(given) {
		parent := "/query"
		if name == "body" || strings.Contains(path, "{"+name+"}") {
			parent = ""
		}
		if kind, _ := jsonptr.Get(definition.Parameters, "/properties/"+name+"/type"); jsonptr.Text(kind) == "string" {
			v = jsonptr.Quote(jsonptr.Text(v))
		}
		arguments, _ = jsonptr.Set(arguments, jsonptr.Append(parent, name), v) // all of it is valid
	}
	return arguments
}
