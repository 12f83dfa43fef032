package main

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/bench/internal/peer"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

func callAgentica(a *scenario.Actor, c chore, s *server) string {
	return c.byCalls(&caller{Actor: a, server: s, send: func(calls []call, _ []scenario.Call) { sendToAgentica(a, calls) }})
}

// sendToAgentica goes through Agentica's stages, which it tells apart by their tools.
// It returns in the one that describes the results.
func sendToAgentica(a *scenario.Actor, calls []call) {
	for a.Request.Tool("selectFunctions") == nil {
		a.Send(scenario.Reply{Text: "That step is done."})
	}
	names := map[*operation]string{}
	var selected []map[string]string
	for _, c := range calls {
		if names[c.op] != "" {
			continue
		}
		names[c.op] = peer.AgenticaName(a.Request, c.op.Name)
		if names[c.op] == "" {
			a.Failf("it drops %s", c.op.Name)
		}
		selected = append(selected, map[string]string{"name": names[c.op], "reason": c.op.Phrase})
	}
	a.Send(scenario.Reply{Tool: "selectFunctions", Arguments: encode(map[string]any{"functions": selected})})
	var made []scenario.Call
	for _, c := range calls {
		definition := a.Request.Tool(names[c.op])
		if definition == nil {
			a.Failf("it does not offer %s once selected", c.op.Name)
		}
		made = append(made, scenario.Call{Tool: definition.Name, Arguments: argumentsForAgentica(a, c, definition)})
	}
	a.Send(scenario.Calling(made...))
	if len(a.Request.Tools) > 0 {
		a.Failf("it refuses the arguments of %s", calls[0].op.Name)
	}
}

// neutral holds values that filter nothing, for the parameters where "" would not do.
var neutral = map[string]string{
	"page": "1", "limit": "50", "state": `"open"`, "_fields": "[]",
	"since": `"2000-01-01T00:00:00Z"`, "before": `"2100-01-01T00:00:00Z"`,
}

// argumentsForAgentica does what a careful model would about two of its habits: it
// requires optional query parameters, and it drops some.
func argumentsForAgentica(a *scenario.Actor, c call, definition *scenario.Definition) jsontext.Value {
	arguments := peer.AgenticaArguments(c.op.path(), c.arguments, definition)
	query, _ := jsonptr.Get(arguments, "/query")
	schema := cmp.Or(strings.TrimPrefix(field(definition.Parameters, "/properties/query/$ref"), "#"), "/properties/query")
	for name, value := range jsonptr.Children(query) {
		if _, named := jsonptr.Get(definition.Parameters, schema+"/properties/"+name); named {
			continue
		}
		if string(value) != neutral[name] {
			a.Failf("it drops the parameter %s of %s", name, c.op.Name)
		}
		arguments = jsonptr.Delete(arguments, "/query/"+name)
	}
	required, _ := jsonptr.Get(definition.Parameters, schema+"/required")
	for _, quoted := range jsonptr.Children(required) {
		name := jsonptr.Text(quoted)
		if _, given := jsonptr.Get(arguments, "/query/"+name); !given {
			arguments, _ = jsonptr.Set(arguments, "/query/"+name, jsontext.Value(cmp.Or(neutral[name], `""`)))
		}
	}
	return arguments
}
