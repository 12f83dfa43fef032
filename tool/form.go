package tool

import (
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// Field is one of a tool's arguments, at any depth.
type Field = schema.Field

// FieldKind says what a [Field] holds.
type FieldKind = schema.FieldKind

// The kinds of field. A person always fills files and secrets.
const (
	PlainField  = schema.PlainField
	FileField   = schema.FileField
	SecretField = schema.SecretField
)

// Form stands between a tool's own schema and a model: it says what the model
// is shown, reads and checks what it sends, and finds what a person must add.
// It is safe for concurrent use.
type Form struct {
	parts      *schema.Parts
	flat       jsontext.Value    // the model's part, with the real keys
	aliases    map[string]string // for the keys that providers refuse
	realKeys   map[string]string // by alias
	fixed      [][]string        // the paths of the arguments that the operator sets
	parameters func() jsontext.Value
	validator  func() (*schema.Schema, error)
	nulls      nulls
}

// NewForm reads a tool's schema. The person's fields are its files, its secrets
// and any that personal, which may be nil, picks.
func NewForm(t *Tool, personal func(t *Tool, f Field) bool) (*Form, error) {
	raw, err := t.schema()
	if err != nil {
		return nil, err
	}
	var pick func(Field) bool
	if personal != nil {
		pick = func(f Field) bool { return f.Kind != PlainField || personal(t, f) }
	}
	f := &Form{parts: schema.Split(raw, pick), fixed: t.pathsOfFixed(), nulls: nullsOf(t, raw)}
	f.flat = schema.Flatten(f.parts.Model)
	f.chooseAliases()
	f.parameters = sync.OnceValue(func() jsontext.Value { return schema.Compact(f.aliased()) })
	f.validator = sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(f.parts.Open) })
	return f, nil
}

// schema returns the tool's schema, which is a valid JSON object.
func (t *Tool) schema() (jsontext.Value, error) {
	if t.Schema == nil {
		return jsontext.Value(`{"type":"object"}`), nil
	}
	raw, err := t.Schema()
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", t.Name, err)
	}
	if raw.Kind() != '{' || !raw.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, fmt.Errorf("the schema of %s is not a JSON object", t.Name)
	}
	return raw, nil
}

func (f *Form) chooseAliases() {
	properties, _ := jsonptr.Get(f.flat, "/properties")
	var illegal []string
	for key := range jsonptr.Children(properties) {
		if !isLegal(key, keyPunctuation) {
			illegal = append(illegal, key)
		}
	}
	if illegal == nil {
		return
	}
	taken := map[string]bool{}
	for key := range jsonptr.Children(properties) {
		taken[key] = true
	}
	f.aliases, f.realKeys = map[string]string{}, map[string]string{}
	for _, key := range illegal {
		alias := unused(sanitize(key, keyPunctuation), 2, taken)
		f.aliases[key], f.realKeys[alias] = alias, key
	}
}

// aliased returns the model's part with the keys that the model uses.
func (f *Form) aliased() jsontext.Value {
	if f.aliases == nil {
		return f.flat
	}
	return jsonptr.Map(f.flat, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		switch keyword {
		case "properties":
			v = renameKeys(v, f.aliases)
		case "required":
			v = jsonptr.Map(v, func(i string, name jsontext.Value) (string, jsontext.Value) {
				key, _ := jsontext.AppendUnquote(nil, name)
				if alias, ok := f.aliases[string(key)]; ok {
					name, _ = jsontext.AppendQuote(nil, alias)
				}
				return i, name
			})
		}
		return keyword, v
	})
}

func renameKeys(object jsontext.Value, names map[string]string) jsontext.Value {
	return jsonptr.Map(object, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if name, ok := names[key]; ok {
			key = name
		}
		return key, v
	})
}

// Parameters returns the schema that a model is shown: an object without the
// person's fields, whose keys every provider accepts.
func (f *Form) Parameters() jsontext.Value { return f.parameters() }

// Personal returns the dotted names of the person's fields.
func (f *Form) Personal() []string {
	var names []string
	for _, field := range f.parts.Person {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

// FromModel turns a model's arguments into the tool's: it restores the real
// keys, mends slips (see [schema.Schema.Repair]), and drops whatever the model
// put in the person's fields and in fixed arguments.
func (f *Form) FromModel(args jsontext.Value) jsontext.Value {
	if f.realKeys != nil {
		args = renameKeys(args, f.realKeys)
	}
	validator, err := f.validator()
	if err != nil {
		return args // Check reports it
	}
	args, _ = withoutFixed(validator.RepairWrite(args, f.nulls.levels), f.fixed)
	for _, field := range f.parts.Locate(validator, args) {
		args = jsonptr.Delete(args, field.Pointer)
	}
	return args
}

// Check returns what is wrong with arguments that have the real keys, or nil.
// The person's fields are neither required nor checked. To give a fixed argument
// is a problem, since that value would not be sent.
func (f *Form) Check(args jsontext.Value) []event.Problem {
	validator, err := f.validator()
	if err != nil {
		return []event.Problem{{Message: "this tool cannot be used: " + err.Error()}}
	}
	args, problems := withoutFixed(args, f.fixed)
	problems = append(problems, f.nulls.check(validator, args)...)
	for i, p := range problems {
		for key := range jsontext.Pointer(p.Path).Tokens() {
			if alias, ok := f.aliases[key]; ok {
				problems[i].Message += " (in the parameter " + alias + ")"
			}
			break
		}
	}
	return problems
}

// Fields returns the person's fields that apply to these arguments, each with
// the pointer at which its value belongs. The fields of an object that was left
// out do not apply, unless that object is the request's body.
func (f *Form) Fields(args jsontext.Value) []Field {
	if len(f.parts.Person) == 0 {
		return nil
	}
	validator, err := f.validator()
	if err != nil {
		return nil
	}
	if _, given := jsonptr.Get(args, "/body"); !given {
		args, _ = jsonptr.Set(args, "/body", jsontext.Value("{}"))
	}
	return f.parts.Locate(validator, args)
}
