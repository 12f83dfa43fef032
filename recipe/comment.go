package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/program"
)

// This file reads and writes a recipe's leading comment.

// leadingComment returns the lines of the first comment without their marks, each
// at its place in the file, and the code that follows.
func leadingComment(text string) (lines []string, code string) {
	text = program.Unwrap(text)
	if strings.HasPrefix(text, "//#!") {
		text = text[strings.Index(text+"\n", "\n"):]
	}
	code = strings.TrimLeft(text, " \t\n")
	lines = make([]string, strings.Count(text[:len(text)-len(code)], "\n"))
	block, isBlock := strings.CutPrefix(code, "/*")
	if !isBlock {
		return lineComments(lines, code)
	}
	block, code, _ = strings.Cut(block, "*/")
	inner := strings.Split(strings.Trim(block, "*"), "\n")
	for _, line := range inner {
		if rest, starred := strings.CutPrefix(strings.TrimLeft(line, " \t"), "*"); starred {
			line = rest
		}
		lines = append(lines, line)
	}
	return lines, code
}

// lineComments adds the lines that begin with two slashes. A blank line ends them,
// unless the description or the input follows it.
func lineComments(lines []string, code string) ([]string, string) {
	parted := false
	for line := range strings.Lines(code) {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "//")
		text = strings.TrimLeft(text, "/")
		if key, _ := keyOf(text); text != "" && (!isComment || parted && key == "") {
			break
		}
		parted = text == "" && (parted || !isComment)
		lines, code = append(lines, text), code[len(line):]
	}
	return lines, code
}

// keyOf returns "description" or "input" for a line that begins that part, with the rest of the line.
func keyOf(line string) (key, rest string) {
	line = strings.TrimSpace(line)
	word, rest, isKey := strings.Cut(line, ":")
	if tag, isTag := strings.CutPrefix(line, "@"); isTag {
		word, rest, _ = strings.Cut(tag, " ")
	} else if !isKey {
		return "", line
	}
	switch {
	case alike("description")(strings.TrimRight(word, ": ")):
		return "description", rest
	case slices.ContainsFunc([]string{"input", "inputs", "input_schema", "schema"}, alike(strings.TrimRight(word, ": "))):
		return "input", rest
	}
	return "", line
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// readComment sets the description and the input.
func (r *Recipe) readComment() (err error) {
	lines, code := leadingComment(r.Text)
	if strings.TrimSpace(code) == "" {
		return r.fault(max(len(lines), 1), "the recipe has no code")
	}
	var words []string
	for i := 0; i < len(lines); i++ {
		key, rest := keyOf(lines[i])
		if key != "input" {
			words = append(words, strings.Fields(rest)...)
			continue
		}
		if r.Input != nil {
			return r.fault(i+1, "the input is given twice")
		}
		// Blank lines before the schema make the parser's line numbers the file's.
		first, text := i, strings.Repeat("\n", i)+rest
		for ; i+1 < len(lines) && !endsInput(lines[first], lines[i+1]); i++ {
			text += "\n" + strings.ReplaceAll(lines[i+1], "\t", "  ")
		}
		r.Input, err = r.readInput([]byte(text), first+1)
		if err != nil {
			return err
		}
	}
	r.Description = cmp.Or(strings.Join(words, " "), strings.NewReplacer("-", " ", "_", " ").Replace(r.Name))
	return nil
}

// endsInput reports whether a line is past the input, whose own lines are indented or JSON.
func endsInput(first, line string) bool {
	text := strings.TrimSpace(line)
	return text != "" && indentOf(line) <= indentOf(first) && !strings.ContainsAny(text[:1], `{}[]"#`)
}

// readInput returns the schema that some YAML or JSON gives, which begins at a line.
func (r *Recipe) readInput(text []byte, line int) (jsontext.Value, error) {
	input, err := yamljson.Convert(text)
	if syntax, ok := errors.AsType[*yamljson.Error](err); ok {
		return nil, r.fault(max(syntax.Line, line), "input: %s", syntax.Message)
	}
	if err != nil || input.Kind() != '{' {
		return nil, r.fault(line, "input: give a JSON Schema, or an indented line for each field, such as repo: string")
	}
	prefix := ""
	if !isSchema(input) {
		input, prefix = fromFields(input), "properties."
	}
	if _, typed := jsonptr.Get(input, "/type"); !typed {
		input, _ = jsonptr.Set(input, "/type", jsonptr.Quote("object"))
	}
	if kind, _ := jsonptr.Get(input, "/type"); jsonptr.Text(kind) != "object" {
		return nil, r.fault(max(yamljson.Line(text, "/type"), line), "input: the type must be object, with the fields under properties")
	}
	lineOf := func(path string) int {
		pointer := "/" + strings.ReplaceAll(strings.TrimPrefix(path, prefix), ".", "/")
		return max(yamljson.Line(text, jsontext.Pointer(pointer)), line)
	}
	validator, err := schema.CompileStrict(input)
	if err != nil {
		var path string
		_, _ = fmt.Sscanf(err.Error(), "%q", &path) // without one, the line is the input's first
		return nil, r.fault(lineOf(path), "input: %v", err)
	}
	defaults := withDefaults(input, jsontext.Value("{}"))
	for _, problem := range validator.Validate(defaults) {
		if value, found := jsonptr.Get(defaults, problem.Path); found && problem.Path != "" && value.Kind() != 'n' {
			name := jsonptr.Dotted(problem.Path)
			return nil, r.fault(lineOf("properties."+name), "input: the default of %s does not fit: %s", name, problem.Message)
		}
	}
	return input, nil
}

// isSchema tells a JSON Schema from a list of fields, one of which may be named type.
func isSchema(input jsontext.Value) bool {
	kind, _ := jsonptr.Get(input, "/type")
	fields, _ := jsonptr.Get(input, "/properties")
	_, declared := jsonptr.Get(input, "/$schema")
	fieldType, _ := jsonptr.Get(fields, "/type")
	return jsonptr.Text(kind) == "object" || declared || fields.Kind() == '{' && fieldType.Kind() != '"'
}

// fromFields makes a schema of fields, each with a type or a schema. A field is
// required unless it has a default or its name ends in a question mark.
func fromFields(fields jsontext.Value) jsontext.Value {
	var required []string
	fields = jsonptr.Map(fields, func(name string, field jsontext.Value) (string, jsontext.Value) {
		if field.Kind() == '"' {
			field = fmt.Appendf(nil, `{"type":%s}`, field)
		}
		name, optional := strings.CutSuffix(name, "?")
		if _, hasDefault := jsonptr.Get(field, "/default"); !optional && !hasDefault {
			required = append(required, string(jsonptr.Quote(name)))
		}
		return name, field
	})
	if required == nil {
		return fmt.Appendf(nil, `{"type":"object","properties":%s}`, fields)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":%s,"required":[%s]}`, fields, strings.Join(required, ","))
}

// Compose returns the text of a recipe. Input is a JSON Schema, an object of fields, or nil.
func Compose(description string, input jsontext.Value, code string) string {
	// JavaScript also ends a line at U+2028 and U+2029, which Fields takes for spaces.
	description = strings.Join(strings.Fields(description), " ")
	if key, _ := keyOf(description); key != "" {
		description = "description: " + description
	}
	comment := "// " + description
	if input != nil {
		input = input.Clone()
		_ = input.Format(jsontext.WithIndent("  "), jsontext.EscapeForJS(true)) // Parse refuses what is not JSON
		comment += "\n//\n// input: " + strings.ReplaceAll(string(input), "\n", "\n// ")
	}
	code = strings.Trim(program.Unwrap(code), "\r\n") + "\n"
	if own, _ := lineComments(nil, "\n"+code); strings.Join(own, "") != "" {
		comment += "\n/**/" // so that the code's own comment is not read as more of this one
	}
	return comment + "\n\n" + code
}
