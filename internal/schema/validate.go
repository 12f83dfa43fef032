package schema

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Bounds on what a model is told at once.
const (
	maxProblems = 20
	maxChoices  = 30
)

// Validate returns what is wrong with v, or nil. Of a union's branches it
// reports the closest. No message quotes a value, so none can reveal a secret.
// Past 20 problems, a last one says how many more there are.
func (s *Schema) Validate(v jsontext.Value) []event.Problem {
	var problems []event.Problem
	for _, f := range check(s.root, v) {
		problems = append(problems, event.Problem{Path: f.path, Message: f.String()})
	}
	slices.SortFunc(problems, func(a, b event.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	problems = slices.Compact(problems)
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], event.Problem{Message: fmt.Sprintf("and %d more problems", more)})
	}
	return problems
}

// flaw is a problem that can still be compared and merged with others.
type flaw struct {
	path    string
	message string
	// choices, in place of a message, are the types or values that would do.
	choices []string
	// got is the type of a value of the wrong type.
	got string
}

func (f flaw) String() string {
	if f.message != "" {
		return f.message
	}
	text := "must be " + strings.Join(f.choices, " or ")
	if more := len(f.choices) - maxChoices; more > 0 {
		text = fmt.Sprintf("must be one of %s and %d more", strings.Join(f.choices[:maxChoices], ", "), more)
	} else if len(f.choices) > 2 {
		text = "must be one of " + strings.Join(f.choices, ", ")
	}
	if f.got != "" {
		text += ", not " + f.got
	}
	return text
}

func check(s *jsonschema.Schema, v jsontext.Value) []flaw {
	var t tree
	if err := json.Unmarshal(v, &t); err != nil {
		return []flaw{unreadable(err)}
	}
	if e, ok := errors.AsType[*jsonschema.ValidationError](s.Validate(t.value)); ok {
		return explain(e)
	}
	return nil
}

func unreadable(err error) flaw {
	if at, ok := errors.AsType[hugeNumberError](err); ok {
		return flaw{path: string(at), message: "is a number out of range"}
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return flaw{path: string(e.JSONPointer), message: "is given twice"}
	}
	return flaw{message: "is not valid JSON"}
}

// explain turns the validator's tree of errors into at least one flaw.
func explain(e *jsonschema.ValidationError) []flaw {
	var path string
	for _, token := range e.InstanceLocation {
		path = jsonptr.Append(path, token)
	}
	var flaws []flaw
	fields := func(names []string, message string) []flaw {
		for _, name := range names {
			flaws = append(flaws, flaw{path: jsonptr.Append(path, name), message: message})
		}
		return flaws
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			flaws = append(flaws, explain(cause)...)
		}
		if len(flaws) > 0 {
			return flaws
		}
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) == 0 {
			return []flaw{{path: path, message: "gives more than one of the alternatives; give exactly one"}}
		}
		branches := make([][]flaw, len(e.Causes))
		for i, cause := range e.Causes {
			branches[i] = explain(cause)
		}
		return explainUnion(path, branches)
	case *kind.Required:
		return fields(k.Missing, "is required")
	case *kind.DependentRequired:
		return fields(k.Missing, "is required with "+k.Prop)
	case *kind.Dependency:
		return fields(k.Missing, "is required with "+k.Prop)
	case *kind.AdditionalProperties:
		return fields(k.Properties, "is not a known field")
	case *kind.PropertyNames:
		return []flaw{{message: fmt.Sprintf("has a key that is not allowed: %q", k.Property)}} // the validator does not keep its place
	case *kind.Type:
		return []flaw{{path: path, choices: k.Want, got: k.Got}}
	case *kind.Enum:
		return []flaw{{path: path, choices: literals(k.Want...)}}
	case *kind.Const:
		return []flaw{{path: path, choices: literals(k.Want)}}
	}
	return []flaw{{path: path, message: rule(e.ErrorKind)}}
}

func rule(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have %d or more characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have %d or fewer characters", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items", k.Want)
	case *kind.MinProperties:
		return fmt.Sprintf("must have %d or more fields", k.Want)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have %d or fewer fields", k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item (%d and %d are equal)", k.Duplicates[0], k.Duplicates[1])
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed"
	case *kind.RefCycle:
		return "cannot be checked: its schema refers only to itself"
	}
	return fmt.Sprintf("breaks the schema's %q rule", strings.Join(k.KeywordPath(), "/"))
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func literals(values ...any) []string {
	out := make([]string, len(values))
	for i, v := range values {
		if digits, ok := v.(stdjson.Number); ok {
			out[i] = string(digits)
		} else {
			text, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it was read from JSON
			out[i] = string(text)
		}
	}
	return out
}

// explainUnion reports the closest branch. Where every comparable branch
// refuses the same value, such as a tag, it lists all that would do there.
func explainUnion(path string, branches [][]flaw) []flaw {
	best := slices.Clone(branches[closest(path, branches)])
	for i, f := range best {
		if f.choices == nil {
			continue
		}
		var choices []string
		for _, branch := range branches {
			j := slices.IndexFunc(branch, func(g flaw) bool { return g.path == f.path && g.choices != nil })
			if j >= 0 {
				choices = append(choices, branch[j].choices...)
			} else if !wrongType(path, branch) {
				choices = f.choices
				break
			}
		}
		seen := map[string]bool{}
		best[i].choices = slices.DeleteFunc(slices.Clone(choices), func(c string) bool {
			defer func() { seen[c] = true }()
			return seen[c]
		})
	}
	return best
}

func wrongType(path string, flaws []flaw) bool {
	return slices.ContainsFunc(flaws, func(f flaw) bool { return f.path == path && f.got != "" })
}

// closest picks the branch of a union that the value at path was most likely
// meant for: one of its type, with the right tag, and then with fewest flaws.
func closest(path string, branches [][]flaw) int {
	distances := make([]int, len(branches))
	for i, flaws := range branches {
		for _, f := range flaws {
			switch {
			case f.path == path && f.got != "":
				distances[i] += 1 << 20
			case f.choices != nil && f.got == "" && string(jsontext.Pointer(f.path).Parent()) == path:
				distances[i] += 1 << 10 / min(len(f.choices), 2) // a single value is the surest sign of a tag
			case f.message == "is required", f.message == "is not a known field":
				distances[i] += 2
			default:
				distances[i]++
			}
		}
	}
	return slices.Index(distances, slices.Min(distances))
}
