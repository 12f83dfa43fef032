// Package form reads and checks the arguments of calls.
package form

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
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

// New reads a tool's schema. The person's fields are its files, its secrets
// and any that personal, which may be nil, picks.
func New(t *tool.Tool, personal func(t *tool.Tool, f tool.Field) bool) (*Form, error) {
	raw, err := t.Parameters()
	if err != nil {
		return nil, err
	}
	var pick func(tool.Field) bool
	if personal != nil {
		pick = func(f tool.Field) bool { return f.Kind != tool.PlainField || personal(t, f) }
	}
	f := &Form{parts: schema.Split(raw, pick), nulls: nullsOf(t, raw)}
	if t.Fixed != nil {
		f.fixed = t.Fixed()
	}
	f.flat = schema.Flatten(f.parts.Model)
	f.chooseAliases()
	f.parameters = sync.OnceValue(func() jsontext.Value { return schema.Compact(f.aliased()) })
	f.validator = sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(f.parts.Open) })
	return f, nil
}

func (f *Form) chooseAliases() {
	properties, _ := jsonptr.Get(f.flat, "/properties")
	var illegal []string
	for key := range jsonptr.Children(properties) {
		if !names.IsLegalKey(key) {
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
		alias := names.LegalKey(key, taken)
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

// Editable returns the schema of what a person may edit, with the real keys.
func (f *Form) Editable() jsontext.Value { return f.flat }

// Repair mends slips in arguments that have the real keys, such as a number for a string.
func (f *Form) Repair(args jsontext.Value) jsontext.Value {
	validator, err := f.validator()
	if err != nil {
		return args // Check reports it
	}
	return validator.RepairWrite(args, f.nulls.levels)
}

// Personal returns the dotted names of the person's fields.
func (f *Form) Personal() []string { return f.named(func(tool.Field) bool { return true }) }

// Secrets returns the dotted names of the fields that hold secrets.
func (f *Form) Secrets() []string {
	return f.named(func(field tool.Field) bool { return field.Kind == tool.SecretField })
}

func (f *Form) named(pick func(tool.Field) bool) (list []string) {
	for _, field := range f.parts.Person {
		if pick(field) && !slices.Contains(list, field.Name) {
			list = append(list, field.Name)
		}
	}
	return list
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
	args, _ = f.withoutFixed(validator.RepairWrite(args, f.nulls.levels))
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
	args, problems := f.withoutFixed(args)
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

// Lookalikes returns the keys that a server which ignores letter case would take for others.
func (f *Form) Lookalikes(args jsontext.Value) []event.Problem {
	validator, err := f.validator()
	if err != nil {
		return nil // Check reports it
	}
	return validator.Lookalikes(args)
}

// Fields returns the person's fields that apply to these arguments, each with
// the pointer at which its value belongs. The fields of an object that was left
// out do not apply, unless that object is the request's body.
func (f *Form) Fields(args jsontext.Value) []tool.Field {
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

// spells reports whether a key stands for a fixed name. Many servers ignore letter
// case, so another case counts too, unless the schema knows that spelling.
func (f *Form) spells(key, name string) bool {
	return key == name || strings.EqualFold(key, name) && !bytes.Contains(f.parts.Open, jsonptr.Quote(key))
}

// withoutFixed removes the fixed arguments that args hold, and gives a problem for each.
func (f *Form) withoutFixed(args jsontext.Value) (jsontext.Value, []event.Problem) {
	var problems []event.Problem
	var remove func(doc jsontext.Value, pointer string, path []string) jsontext.Value
	remove = func(doc jsontext.Value, pointer string, path []string) jsontext.Value {
		if len(path) == 0 {
			problems = append(problems, event.Problem{Path: pointer, Message: "is fixed by the operator and cannot be changed; leave it out"})
			return nil
		}
		return jsonptr.Map(doc, func(key string, child jsontext.Value) (string, jsontext.Value) {
			switch {
			case path[0] == "*" || f.spells(key, path[0]):
				child = remove(child, jsonptr.Append(pointer, key), path[1:])
			case doc.Kind() == '[':
				child = remove(child, jsonptr.Append(pointer, key), path)
			}
			return key, child
		})
	}
	for _, path := range f.fixed {
		args = remove(args, "", path)
	}
	return args, problems
}
