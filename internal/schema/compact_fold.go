package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/brief"
)

// maxMerged is the most schemas that are merged one by one. Each merge copies
// all that came before, so more are merged by halves.
const maxMerged = 64

// combine folds the unions of d and merges into it the other schemas that its
// value must fit. Those that cannot be merged stay in allOf.
func (c *compactor) combine(d described, also []described) described {
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if union := d.clause(keyword); union != nil {
			folded := c.union(keyword, union.parts)
			// What tells constants apart is worth keeping beside any description.
			if len(d.sentences) > 0 && folded.has("enum") {
				d.sentences = slices.Concat(d.sentences[:1], folded.sentences, d.sentences[1:])
			}
			d.form, also = d.without(keyword), append(also, folded)
		}
	}
	if len(also) > maxMerged {
		first, second := also[:len(also)/2], also[len(also)/2:]
		also = []described{c.combine(described{form: &form{}}, first), c.combine(described{form: &form{}}, second)}
	}
	var apart []described
	for _, other := range also {
		if merged := mergeForms(d.form, other.form); merged != nil {
			d.form = merged
			if len(d.sentences) == 0 {
				d.sentences = other.sentences
			}
		} else {
			apart = append(apart, other)
		}
	}
	if apart != nil {
		if d.cycle != "" || d.never || d.has("allOf") {
			d.form, apart = &form{}, append(apart, described{form: c.intern(d.form)})
		}
		d.form = d.with(clause{keyword: "allOf", value: jsontext.Value("[]"), parts: apart})
	}
	d.form = c.intern(d.form)
	return d
}

// interplay lists the keywords whose meaning depends on their neighbours.
var interplay = [][2][]string{
	{{"additionalProperties"}, {"properties", "patternProperties"}},
	{{"unevaluatedProperties", "unevaluatedItems"}, {"properties", "patternProperties", "additionalProperties", "items", "prefixItems", "contains", "allOf", "anyOf", "oneOf", "if"}},
	{{"items"}, {"prefixItems", "additionalItems"}},
	{{"if", "then", "else"}, {"if", "then", "else"}},
	{{"contains"}, {"minContains", "maxContains"}},
}

// mergeForms returns one form that means both a and b, or nil if it sees none.
func mergeForms(a, b *form) *form {
	switch {
	case a.only():
		return b
	case b.only():
		return a
	case a.never || b.never || a.cycle != "" || b.cycle != "":
		return nil
	}
	for _, pair := range interplay {
		if a.has(pair[0]...) && b.has(pair[1]...) || b.has(pair[0]...) && a.has(pair[1]...) {
			return nil
		}
	}
	out := a
	for _, next := range b.clauses {
		switch old := a.clause(next.keyword); {
		case old == nil:
		case next.keyword == "default" || next.keyword == "format":
			continue
		case next.keyword == "required":
			next.value = jsonList(slices.Concat(a.values("required"), b.values("required")))
		case next.keyword == "type":
			types := slices.DeleteFunc(a.values("type"), func(t string) bool { return !slices.Contains(b.values("type"), t) })
			if len(types) == 0 || len(types) < min(len(a.values("type")), len(b.values("type"))) {
				return nil
			}
			next = typeClause(types)
		case next.keyword == "properties":
			next.parts = mergeProperties(old.parts, next.parts)
			if next.parts == nil {
				return nil
			}
		case old.parts != nil || !bytes.Equal(old.value, next.value):
			return nil
		}
		out = out.with(next)
	}
	return out
}

// mergeProperties returns nil if a and b give one property two schemas.
func mergeProperties(a, b []described) []described {
	forms := make(map[string]*form, len(a))
	for _, p := range a {
		forms[p.key] = p.form
	}
	out := slices.Clip(a)
	for _, p := range b {
		if old := forms[p.key]; old == nil {
			out = append(out, p)
		} else if old != p.form {
			return nil
		}
	}
	return out
}

// union returns the shortest form of an anyOf or oneOf.
func (c *compactor) union(keyword string, branches []described) (d described) {
	var constants, types, meanings []string
	var others []described
	nullable := false
	for _, b := range branches {
		values := b.values("enum")
		if constant := b.clause("const"); constant != nil {
			values = []string{string(constant.value)}
		}
		switch {
		case b.only("type") && slices.Equal(b.values("type"), []string{`"null"`}):
			nullable = true
		case len(values) > 0 && (b.only("type", "const") || b.only("type", "enum")) && allOfType(values, b.values("type")):
			constants = append(constants, values...)
			if meaning := brief.Join(b.sentences, 40); len(values) == 1 && !brief.Restates(meaning, values[0]) {
				meanings = append(meanings, strings.Trim(values[0], `"`)+"="+meaning)
			} else if len(values) > 1 && d.sentences == nil {
				d.sentences = b.sentences
			}
		case b.only("type") && b.has("type") && len(b.sentences) == 0 && !slices.Contains(b.values("type"), `"array"`):
			types = append(types, b.values("type")...)
		default:
			others = append(others, b)
		}
	}
	if meanings != nil {
		d.sentences = []string{strings.Join(meanings, ", ")}
	}
	if constants != nil {
		others = append(others, described{form: c.intern(enumForm(constants)), sentences: d.sentences})
	}
	if types != nil {
		others = append(others, described{form: c.intern(&form{clauses: []clause{typeClause(types)}})})
	}
	switch len(others) {
	case 0:
		return described{form: c.null()}
	case 1:
		d = others[0]
	default:
		d = described{form: c.intern(unionForm(keyword, others))}
	}
	if nullable {
		d.form = c.orNull(d.form)
	}
	return d
}

func unionForm(keyword string, branches []described) *form {
	return &form{clauses: []clause{{keyword: keyword, value: jsontext.Value("[]"), parts: branches}}}
}

// enumForm also names the type where it can, because some providers want one.
func enumForm(constants []string) *form {
	f := &form{}
	if kind := []string{literalType(constants[0])}; allOfType(constants, kind) {
		f = f.with(typeClause(kind))
	}
	return f.with(clause{keyword: "enum", value: jsonList(constants)})
}

// allOfType reports whether values have the given types, if any are given.
func allOfType(values, types []string) bool {
	return len(types) == 0 || !slices.ContainsFunc(values, func(v string) bool { return !slices.Contains(types, literalType(v)) })
}

// literalType returns the quoted name of a JSON value's type.
func literalType(v string) string {
	switch v[0] {
	case '"':
		return `"string"`
	case 'n':
		return `"null"`
	case 't', 'f':
		return `"boolean"`
	case '[':
		return `"array"`
	case '{':
		return `"object"`
	}
	if strings.ContainsAny(v, ".eE") {
		return `"number"`
	}
	return `"integer"`
}

func (c *compactor) null() *form {
	return c.intern(&form{clauses: []clause{typeClause([]string{`"null"`})}})
}

// orNull returns a form that takes null as well as what f takes.
func (c *compactor) orNull(f *form) *form {
	null := described{form: c.null()}
	switch {
	case f.only():
		return f
	case len(f.clauses) == 1 && f.has("anyOf", "oneOf"):
		union := f.clauses[0]
		if slices.ContainsFunc(union.parts, func(p described) bool { return p.form == null.form }) {
			return f
		}
		return c.intern(unionForm(union.keyword, append(slices.Clip(union.parts), null)))
	case !f.has("type") || f.has("const", "allOf", "anyOf", "oneOf", "not", "if"):
		return c.intern(unionForm("anyOf", []described{{form: f}, null}))
	}
	f = f.with(typeClause(append(f.values("type"), `"null"`)))
	if f.has("enum") {
		f = f.with(clause{keyword: "enum", value: jsonList(append(f.values("enum"), "null"))})
	}
	return c.intern(f)
}

func typeClause(types []string) clause {
	if len(types) == 1 {
		return clause{keyword: "type", value: jsontext.Value(types[0])}
	}
	return clause{keyword: "type", value: jsonList(types)}
}

// jsonList returns an array of the distinct JSON values given.
func jsonList(values []string) jsontext.Value {
	seen := make(map[string]bool, len(values))
	distinct := slices.DeleteFunc(values, func(v string) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
	return jsontext.Value("[" + strings.Join(distinct, ",") + "]")
}
