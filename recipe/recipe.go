// Package recipe makes tools of programs that have worked, so that a chore needs no
// model the second time.
//
// An operator's recipes are files, and those that people save in chat are kept
// in the store, each for its owner alone. A [Book] makes tools of both. A recipe's
// calls are validated, approved and logged like any program's.
package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// Tag marks the tools that are recipes, for a policy.
const Tag = "recipe"

// Recipe is a program with a name. It is not changed once it has been parsed.
type Recipe struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Input is the JSON Schema of the arguments. Nil allows any.
	Input jsontext.Value `json:"input,omitzero"`
	// Text is the whole file. It is run as it is, so a failure names the file's own line.
	Text string `json:"text"`
	// File is its path, unless it is kept in the store.
	File string `json:"file,omitzero"`

	// function is Text as it would run, once it has been compiled.
	function string
}

// Error is a fault at one line of a recipe. It matches errand.ErrInvalid.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Is reports whether target is errand.ErrInvalid.
func (e *Error) Is(target error) bool { return target == fault.ErrInvalid }

// Parse reads the text of a recipe, and checks its name, schema and syntax. Its error is an [*Error].
func Parse(name, text string) (*Recipe, error) {
	r := &Recipe{Name: name, Text: text}
	return r, r.parse()
}

func (r *Recipe) parse() error {
	if err := CheckName(r.Name); err != nil {
		return r.fault(1, "%v", err)
	}
	r.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(r.Text)
	function, err := program.Check(r.Text)
	if err != nil {
		bad, _ := errors.AsType[*program.CodeError](err)
		return r.fault(bad.Line, "%s", bad.Message)
	}
	r.function = function
	return r.readComment()
}

func (r *Recipe) fault(line int, format string, args ...any) error {
	return &Error{cmp.Or(r.File, r.Name), line, fmt.Sprintf(format, args...)}
}

// ownNames are those of errand's tools, which would hide a recipe.
var ownNames = strings.Fields(`run_program search_tools read_result call_tool undo wait delegate use_skill
	ask_person save_recipe list_recipes delete_recipe`)

var (
	legalName  = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	deviceName = lazy.Regexp(`(?i)^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// CheckName refuses a name that would not do for a tool, or for a file on any system.
func CheckName(name string) error {
	switch {
	case !legalName().MatchString(name):
		return fault.Invalid("%.80q cannot name a recipe: use up to 64 of a-z, 0-9, - and _, beginning with a letter", name)
	case deviceName().MatchString(name):
		return fault.Invalid("%q cannot name a file on Windows: choose another name", name)
	case strings.HasPrefix(strings.ToLower(name), "errand_") || slices.ContainsFunc(ownNames, alike(name)):
		return fault.Invalid("%q is the name of one of errand's tools: choose another", name)
	}
	return nil
}

// alike returns a test for the names that a model, or a file system, could take for name.
func alike(name string) func(other string) bool {
	return func(other string) bool { return names.Loose(name) == names.Loose(other) }
}

// takenNames holds the names of some tools, by their loose form.
type takenNames map[string]string

func namesOf(tools []*tool.Tool) takenNames {
	taken := make(takenNames, len(tools))
	for _, t := range tools {
		taken[names.Loose(t.Name)] = t.Name
	}
	return taken
}

func (taken takenNames) checkFree(r *Recipe) error {
	if other := taken[names.Loose(r.Name)]; other != "" {
		return r.fault(1, "there is already a tool named %s: choose another name", other)
	}
	return nil
}

// Tool returns the tool that runs the recipe. An argument that is left out gets its schema's default.
func (r *Recipe) Tool() *tool.Tool {
	t := program.New(r.Name, r.Description, closed(r.Input), r.Text)
	t.Tags = []string{Tag}
	start := t.Script
	t.Script = func(ctx context.Context, setup script.Setup) (script.Script, error) {
		setup.Arguments = withDefaults(r.Input, setup.Arguments)
		return start(ctx, setup)
	}
	return t
}

// closed makes a misspelt argument an error, where it would otherwise give way to a
// default unnoticed. A schema that says anything else about its fields is left alone.
func closed(schema jsontext.Value) jsontext.Value {
	listsFields := false
	for keyword := range jsonptr.Children(schema) {
		if !slices.Contains([]string{"type", "properties", "required", "title", "description", "$schema", "$defs"}, keyword) {
			return schema
		}
		listsFields = listsFields || keyword == "properties"
	}
	if listsFields {
		schema, _ = jsonptr.Set(schema, "/additionalProperties", jsontext.Value("false"))
	}
	return schema
}

func withDefaults(schema, input jsontext.Value) jsontext.Value {
	fields, _ := jsonptr.Get(schema, "/properties")
	for name, field := range jsonptr.Children(fields) {
		pointer := jsonptr.Append("", name)
		value, hasDefault := jsonptr.Get(field, "/default")
		if _, given := jsonptr.Get(input, pointer); hasDefault && !given {
			input, _ = jsonptr.Set(input, pointer, value) // validated arguments are an object
		}
	}
	return input
}

// Tools returns the recipes as a source of tools.
func Tools(recipes []*Recipe) (tools tool.Set) {
	for _, r := range recipes {
		tools = append(tools, r.Tool())
	}
	return tools
}
