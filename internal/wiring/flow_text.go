package wiring

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/config"
)

// This file reads the comparisons of a flow.

// conjunction returns valid conditions as one, with its label.
func conjunction(conditions []config.FlowCondition) (flow.Condition, string) {
	if len(conditions) == 0 {
		return nil, ""
	}
	var all []flow.Condition
	var labels []string
	for _, c := range conditions {
		path, operator, text := c.Parts()
		var value any = text
		if literal := jsontext.Value(text); literal.IsValid() {
			value = literal
		}
		all = append(all, flow.Compare(path, operator, value))
		labels = append(labels, string(c))
	}
	return flow.All(all...), strings.Join(labels, " and ")
}
