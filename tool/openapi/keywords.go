package openapi

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

const maxExampleBytes = 1000

func isAnnotation(keyword string) bool {
	return slices.Contains([]string{"title", "description", "default", "deprecated", "example", "examples"}, keyword)
}

// plainKeyword writes a keyword that holds no schema. One that JSON Schema does
// not know, or whose value makes no sense, is left out.
func plainKeyword(o *object, n node, keyword string, value node) {
	switch keyword {
	case "title", "description":
		if text := value.text(); text != "" {
			o.set(keyword, jsonptr.Quote(text))
		}
	case "format", "contentMediaType", "contentEncoding":
		// Format "binary" marks a file field, and this is not a place for one.
		if value.kind() == '"' && !value.is("binary") && !value.is("") {
			o.set(keyword, literal(value))
		}
	case "pattern":
		o.set(keyword, pattern(value.text()))
	case "type":
		if types := typesOf(n); len(types) == 1 {
			o.set(keyword, jsonptr.Quote(types[0]))
		} else {
			o.set(keyword, quoteAll(types))
		}
	case "default", "const":
		o.set(keyword, coerce(value, typesOf(n)))
	case "enum":
		o.set(keyword, enum(value, typesOf(n)))
	case "example":
		o.set("examples", exampleList(value))
	case "examples":
		if value.kind() == '[' && len(value.raw()) <= maxExampleBytes {
			o.set(keyword, literal(value))
		}
	case "deprecated", "uniqueItems":
		if value.isTrue() {
			o.set(keyword, jsontext.Value("true"))
		}
	case "minimum", "maximum":
		if exclusive := "exclusiveM" + keyword[1:]; n.get(exclusive).isTrue() {
			keyword = exclusive
		}
		o.set(keyword, number(value))
	case "exclusiveMinimum", "exclusiveMaximum":
		o.set(keyword, number(value))
	case "multipleOf":
		if digits := bytes.TrimLeft(number(value), "0."); len(digits) > 0 && '1' <= digits[0] && digits[0] <= '9' {
			o.set(keyword, number(value))
		}
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		if v := bytes.TrimSuffix(number(value), []byte(".0")); len(bytes.Trim(v, "0123456789")) == 0 {
			o.set(keyword, v)
		}
	case "dependentRequired":
		o.set(keyword, eachSchema(value, func(_ string, names node) jsontext.Value {
			return quoteAll(slices.Compact(slices.Sorted(slices.Values(names.texts()))))
		}))
	}
}

// typesOf returns a schema's types under their proper names, or nil for any type.
func typesOf(n node) (types []string) {
	for _, name := range n.get("type").texts() {
		name = strings.ToLower(name)
		switch name {
		case "string", "integer", "number", "boolean", "object", "array", "null":
		case "int", "int32", "int64", "long":
			name = "integer"
		case "float", "double", "decimal":
			name = "number"
		case "bool":
			name = "boolean"
		case "file", "str", "text", "date", "datetime", "date-time", "uuid":
			name = "string"
		default:
			return nil
		}
		types = append(types, name)
	}
	if len(types) > 0 && n.get("format").is("int-or-string") {
		types = append(types, "string", "integer")
	}
	for item := range n.get("type").items() {
		if item.kind() == 'n' { // YAML's unquoted null
			types = append(types, "null")
		}
	}
	if len(types) > 0 && isNullable(n) {
		types = append(types, "null")
	}
	var distinct []string
	for _, name := range types {
		if !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

func isNullable(n node) bool { return n.get("nullable").isTrue() || n.get("x-nullable").isTrue() }

// number returns a number, even one that was written in quotes, or else nil.
func number(n node) jsontext.Value {
	if v := jsontext.Value(strings.TrimSpace(n.text())); v.Kind() == '0' && v.IsValid() {
		return v
	}
	return nil
}

// coerce respells a value that was quoted, or left unquoted, against its schema's type.
func coerce(n node, types []string) jsontext.Value {
	text, numeric := slices.Contains(types, "string"), slices.Contains(types, "integer") || slices.Contains(types, "number")
	boolean := slices.Contains(types, "boolean")
	switch kind := n.kind(); {
	case text && (kind == '0' && !numeric || (kind == 't' || kind == 'f') && !boolean):
		return jsonptr.Quote(n.text())
	case !text && numeric && number(n) != nil:
		return number(n)
	case !text && boolean && (n.is("true") || n.is("false")):
		return jsontext.Value(n.text())
	}
	return literal(n)
}

func enum(list node, types []string) jsontext.Value {
	var values []jsontext.Value
	seen := map[string]bool{}
	for item := range list.items() {
		if v := coerce(item, types); v != nil && !seen[string(v)] {
			seen[string(v)], values = true, append(values, v)
		}
	}
	return array(values...)
}

func exampleList(n node) jsontext.Value {
	if n.exists() && len(n.raw()) <= maxExampleBytes {
		if v := literal(n); v != nil {
			return array(v)
		}
	}
	return nil
}

// pattern unwraps a JavaScript literal such as /^a+$/, which no value would match
// as it stands. One with flags is left to the API.
func pattern(text string) jsontext.Value {
	if end := strings.LastIndexByte(text, '/'); strings.HasPrefix(text, "/^") && end > 0 {
		if strings.Trim(text[end+1:], "gu") != "" {
			return nil
		}
		text = text[1:end]
	}
	if text == "" {
		return nil
	}
	return jsonptr.Quote(text)
}

// repair settles what takes several keywords together.
func repair(o *object, n node) {
	// An array's enum of plain values is meant for its items.
	if values := o.get("enum"); values != nil && n.get("type").is("array") && values[1] != '[' {
		o.take("enum")
		items := o.get("items")
		if items.Kind() != '{' {
			items = jsontext.Value("{}")
		}
		items, _ = jsonptr.Set(items, "/enum", values) // An object takes any key.
		o.set("items", items)
	}
	if !isNullable(n) {
		return
	}
	null := jsontext.Value("null")
	if values := o.get("enum"); values != nil && !slices.ContainsFunc(slices.Collect(n.get("enum").items()), func(v node) bool { return v.kind() == 'n' }) {
		o.set("enum", array(values[1:len(values)-1], null))
	}
	var rules, notes object
	composed := false
	for _, m := range *o {
		composed = composed || slices.Contains([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "const"}, m.key)
		if isAnnotation(m.key) {
			notes = append(notes, m)
		} else {
			rules = append(rules, m)
		}
	}
	if composed { // Adding null to the type is not enough to get past these.
		*o = append(object{{"anyOf", array(rules.json(), jsontext.Value(`{"type":"null"}`))}}, notes...)
	}
}
