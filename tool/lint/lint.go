// Package lint finds what will confuse a model in a catalogue of tools, and
// what each tool costs in tokens.
package lint

import (
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/tool"
)

// Report is what was found about one tool.
type Report struct {
	Name string `json:"name"`
	// Tokens estimates the cost of offering the tool in one request.
	Tokens   int       `json:"tokens"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that will confuse a model.
type Finding struct {
	Rule    Rule   `json:"rule"`
	Message string `json:"message"`
}

// Rule is a kind of finding.
type Rule string

// The rules. Only a broken schema makes a tool unusable.
const (
	BrokenSchema    Rule = "broken-schema"
	HugeSchema      Rule = "huge-schema"
	NoDescription   Rule = "no-description"
	LongDescription Rule = "long-description"
	NearDuplicate   Rule = "near-duplicate"
	UnknownRequired Rule = "unknown-required"
	VagueParameter  Rule = "vague-parameter"
)

// Sizes, in tokens, past which one tool crowds out others.
const (
	maxSchemaTokens      = 2000
	maxDescriptionTokens = 500
)

// Check returns a report for each tool, in the same order.
func Check(tools []*tool.Tool) []Report {
	reports := make([]Report, len(tools))
	var all sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		all.Go(func() {
			for i := first; i < len(tools); i += workers {
				reports[i] = checkTool(tools[i])
			}
		})
	}
	all.Wait()
	for i, twin := range twins(tools) {
		if twin >= 0 {
			reports[i].add(NearDuplicate, "reads almost the same as %s; say when to use which, or exclude one", tools[twin].Name)
		}
	}
	return reports
}

func checkTool(t *tool.Tool) Report {
	r := Report{Name: t.Name, Tokens: tokens.Estimate(names.Legal(t.Name))}
	r.checkDescription(t)
	if err := r.checkSchema(t); err != nil {
		r.add(BrokenSchema, "%v", err)
	}
	return r
}

func (r *Report) add(rule Rule, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{rule, fmt.Sprintf(format, args...)})
}

// prose returns a description without the method and path that open it.
func prose(t *tool.Tool) string {
	return strings.Trim(strings.TrimPrefix(t.Description, t.Operation), " \t\r\n:-.")
}

func (r *Report) checkDescription(t *tool.Tool) {
	cost := tokens.Estimate(t.Description)
	r.Tokens += cost
	if text := prose(t); text == "" || strings.EqualFold(text, t.Name) {
		r.add(NoDescription, "has no description; say what it does and when to use it")
	} else if cost > maxDescriptionTokens {
		r.add(LongDescription, "its description costs %d tokens; keep what helps to choose and call it", cost)
	}
}

func (r *Report) checkSchema(t *tool.Tool) error {
	fields, err := form.New(t, nil)
	if err != nil {
		return err
	}
	parameters := fields.Parameters()
	cost := tokens.Estimate(parameters)
	r.Tokens += cost
	if cost > maxSchemaTokens {
		r.add(HugeSchema, "its parameters cost %d tokens; split the operation or fix some arguments in the policy", cost)
	}
	r.checkParameters(parameters)
	if t.Schema == nil {
		return nil
	}
	raw, err := t.Schema()
	if err != nil {
		return err
	}
	return schema.Verify(raw)
}

func (r *Report) checkParameters(parameters jsontext.Value) {
	var properties, required jsontext.Value
	for keyword, value := range jsonptr.Children(parameters) {
		switch keyword {
		case "properties":
			properties = value
		case "required":
			required = value
		}
	}
	declared := map[string]bool{}
	for name, property := range jsonptr.Children(properties) {
		declared[name] = true
		if string(property) == "{}" || string(property) == "true" {
			r.add(VagueParameter, "%s has neither a type nor a description", name)
		}
	}
	for _, quoted := range jsonptr.Children(required) {
		if name, _ := jsontext.AppendUnquote(nil, quoted); !declared[string(name)] {
			r.add(UnknownRequired, "requires %s, which is not among its parameters", name)
		}
	}
}
