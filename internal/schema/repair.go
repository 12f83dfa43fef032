package schema

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/errand/errand/internal/jsonptr"
)

// Repair mends the slips that models make, where the schema leaves no doubt:
//
//   - a string that holds the number, boolean, array or object that is wanted
//   - a number or boolean where only a string will do
//   - an integer written with a fraction or an exponent
//   - null for an optional field that cannot be null, which is removed
//
// Digits and key order are kept. If nothing needs mending it returns v itself.
func (s *Schema) Repair(v jsontext.Value) jsontext.Value { return s.RepairWrite(v, math.MaxInt) }

// RepairWrite is [Schema.Repair] for a value in which null may mean "clear this
// field". It removes nulls only from the first nullLevels levels, where the
// caller knows that they cannot. Validation refuses the others.
func (s *Schema) RepairWrite(v jsontext.Value, nullLevels int) jsontext.Value {
	if !v.IsValid() {
		return v
	}
	return repairer{nullLevels: nullLevels}.repair(s.root, v)
}

// repairer mends one value.
type repairer struct {
	nullLevels int
	// entered holds the schemas being applied to the value, since references may go in a circle.
	entered []*jsonschema.Schema
}

func (r repairer) repair(s *jsonschema.Schema, v jsontext.Value) jsontext.Value {
	if s == nil || slices.Contains(r.entered, s) {
		return v
	}
	v = convert(s, v)
	if s.Ref != nil || len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 {
		r.entered = append(r.entered, s)
		v = r.repair(s.Ref, v)
		for _, part := range s.AllOf {
			v = r.repair(part, v)
		}
		v = r.union(s.OneOf, r.union(s.AnyOf, v))
	}
	kind := v.Kind()
	return jsonptr.Map(v, func(key string, child jsontext.Value) (string, jsontext.Value) {
		if kind == '{' && child.Kind() == 'n' && r.nullLevels > 0 && optionalNotNull(s, key) {
			return key, nil
		}
		return key, repairer{nullLevels: r.nullLevels - 1}.repair(childSchema(s, kind, key), child)
	})
}

// optionalNotNull reports whether s declares a field that may be left out but
// may not be null. An unknown key is never removed: it may be a misspelt one.
func optionalNotNull(s *jsonschema.Schema, key string) bool {
	field := s.Properties[key]
	return field != nil && !slices.Contains(s.Required, key) && field.Validate(nil) != nil
}

// union leaves a value in a branch that already takes it. Otherwise it mends
// the value for the branch that it then fits best.
func (r repairer) union(branches []*jsonschema.Schema, v jsontext.Value) jsontext.Value {
	if len(branches) == 0 {
		return v
	}
	flaws := make([][]flaw, len(branches))
	for i, branch := range branches {
		flaws[i] = check(branch, v)
		if flaws[i] == nil {
			return r.repair(branch, v)
		}
	}
	// Where a name or an id will do, a bad name must not become an id.
	keepKind := slices.ContainsFunc(flaws, func(f []flaw) bool { return !wrongType("", f) }) &&
		slices.ContainsFunc(branches, func(b *jsonschema.Schema) bool { return takes(b, v.Kind()) })
	mended := make([]jsontext.Value, len(branches))
	for i, branch := range branches {
		mended[i] = r.repair(branch, v)
		if keepKind && mended[i].Kind() != v.Kind() {
			mended[i] = v
		}
		if !bytes.Equal(mended[i], v) {
			flaws[i] = check(branch, mended[i])
		}
		if flaws[i] == nil {
			return mended[i]
		}
	}
	return mended[closest("", flaws)]
}

// childSchema returns what s itself says of one member or item, or nil.
func childSchema(s *jsonschema.Schema, parent jsontext.Kind, key string) *jsonschema.Schema {
	if parent == '[' {
		if i, _ := strconv.Atoi(key); i < len(s.PrefixItems) {
			return s.PrefixItems[i]
		}
		return s.Items2020
	}
	if sub, ok := s.Properties[key]; ok {
		return sub
	}
	for pattern, sub := range s.PatternProperties {
		if pattern.MatchString(key) {
			return sub
		}
	}
	sub, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return sub
}

// typeSet returns the validator's set of the named types.
func typeSet(names ...string) (set jsonschema.Types) {
	for _, name := range names {
		set.Add(name)
	}
	return set
}

func typesOf(kind jsontext.Kind) jsonschema.Types {
	switch kind {
	case '"':
		return typeSet("string")
	case '0':
		return typeSet("number", "integer")
	case '{':
		return typeSet("object")
	case '[':
		return typeSet("array")
	case 'n':
		return typeSet("null")
	default:
		return typeSet("boolean")
	}
}

// takes reports whether s allows some value of a kind.
func takes(s *jsonschema.Schema, kind jsontext.Kind) bool {
	ofKind := func(v any) bool { return typesOf(jsontext.Value(literals(v)[0]).Kind()) == typesOf(kind) }
	switch {
	case s.Types != nil:
		return *s.Types&typesOf(kind) != 0
	case s.Enum != nil:
		return slices.ContainsFunc(s.Enum.Values, ofKind)
	case s.Const != nil:
		return ofKind(*s.Const)
	}
	return true
}

// convert changes the type of v to one that s takes, if that loses nothing.
func convert(s *jsonschema.Schema, v jsontext.Value) jsontext.Value {
	switch kind := v.Kind(); {
	case takes(s, kind):
	case kind == '"':
		// The word "null" may be a name, and null would clear the field.
		inner := jsontext.Value(jsonptr.Text(v))
		if inner.IsValid() && inner.Kind() != 'n' && takes(s, inner.Kind()) && inner.Compact() == nil {
			v = inner
		}
	case kind == '0' && bytes.ContainsAny(v, "eE"): // its digits may have been rounded away
	case (kind == '0' || kind == 't' || kind == 'f') && takes(s, '"'):
		v = jsonptr.Quote(string(v))
	}
	if v.Kind() == '0' && s.Types != nil && *s.Types&typeSet("number") == 0 {
		return plainInteger(v)
	}
	return v
}

// plainInteger writes 3.1e7 as 31000000. It leaves a number that is too large for
// a float64 to hold exactly, since that may be a rounded id.
func plainInteger(v jsontext.Value) jsontext.Value {
	const exactBits = 53
	if !bytes.ContainsAny(v, ".eE") || hugeNumber(string(v)) {
		return v
	}
	r, ok := new(big.Rat).SetString(string(v))
	if !ok || !r.IsInt() || r.Num().BitLen() > exactBits {
		return v
	}
	return r.Num().Append(nil, 10)
}
