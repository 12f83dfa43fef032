package openapi

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// This file reads what an API says about one thing: where in a reply it is, what
// it is called, and how its values are spelt in a write.

var null = jsontext.Value("null")

var nameMarks = strings.NewReplacer("_", "", "-", "")

// fold makes FriendlyName, friendly_name and friendlyName one name.
func fold(name string) string { return strings.ToLower(nameMarks.Replace(name)) }

func oneOf(name string, names ...string) bool { return slices.Contains(names, fold(name)) }

// memberOf returns an object's member by its name in any spelling, or nil.
func memberOf(thing jsontext.Value, name string) (found jsontext.Value) {
	for key, v := range jsonptr.Children(thing) {
		if key == name {
			return v
		}
		if fold(key) == fold(name) {
			found = v
		}
	}
	return found
}

// scalarOf returns the first of the named members that is a number or some text.
func scalarOf(thing jsontext.Value, names ...string) jsontext.Value {
	for _, name := range names {
		if v := memberOf(thing, name); v.Kind() == '0' || v.Kind() == '"' && len(v) > 2 {
			return v
		}
	}
	return nil
}

func keysOf(v jsontext.Value) (keys []string) {
	for key := range jsonptr.Children(v) {
		keys = append(keys, key)
	}
	return keys
}

const maxEnvelopes = 2

// besideData is a field of the thing that some APIs keep outside its envelope.
const besideData = "permissions"

// envelopeKey returns the one name that is not about the reply itself, if there is just one.
func envelopeKey(names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return oneOf(name, "ok", "success", "status", "code", "message", "messages", "error", "errors", "warnings",
			"meta", "links", "included", "jsonapi", "requestid")
	})
	if len(names) == 2 && slices.Contains(names, "data") && slices.Contains(names, besideData) {
		return "data"
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// unwrap takes a thing out of {"data": …} or {"issue": …}. A key for which isField
// holds belongs to the thing. JSON:API's attributes and relationships join the id.
func unwrap(v jsontext.Value, isField func(string) bool) jsontext.Value {
	for range maxEnvelopes {
		key := envelopeKey(keysOf(v))
		inner := memberOf(v, key)
		if v.Kind() != '{' || key == "" || inner.Kind() != '{' || isField(key) {
			break
		}
		if beside := memberOf(v, besideData); beside != nil && key == "data" && memberOf(inner, besideData) == nil {
			inner = with(inner, "/"+besideData, beside)
		}
		v = inner
	}
	if !isResource(v) {
		return v
	}
	var flat object
	flat.set("id", memberOf(v, "id"))
	for _, section := range []string{"attributes", "relationships"} {
		for name, value := range jsonptr.Children(memberOf(v, section)) {
			flat.set(name, value)
		}
	}
	return flat.json()
}

// isResource reports whether v is a resource object of JSON:API.
func isResource(v jsontext.Value) bool {
	isOther := func(key string) bool {
		return !oneOf(key, "type", "id", "attributes", "relationships", "links", "meta")
	}
	return memberOf(v, "type").Kind() == '"' && !slices.ContainsFunc(keysOf(v), isOther) &&
		cmp.Or(memberOf(v, "attributes").Kind(), memberOf(v, "relationships").Kind()) == '{'
}

// partLike returns the reply itself, or else the member that has far more of the
// given names, as the file has in {"content": {…}, "commit": {…}}.
func partLike(reply jsontext.Value, names []string) jsontext.Value {
	score := func(v jsontext.Value) (n int) {
		for key, value := range jsonptr.Children(v) {
			if value.Kind() != '{' && slices.Contains(names, key) {
				n++
			}
		}
		return n
	}
	if scalarOf(reply, "id") != nil {
		return reply
	}
	best, most := reply, 2*score(reply)+1
	for _, part := range jsonptr.Children(reply) {
		if n := score(part); n > most {
			best, most = part, n
		}
	}
	return best
}

// isPartial reports whether a reply is one page of a longer list.
func isPartial(result *tool.Result, list jsontext.Value) bool {
	if list.Kind() != '[' {
		list = memberOf(list, envelopeKey(keysOf(list)))
	}
	for name, value := range result.Header {
		total, _ := strconv.Atoi(value)
		switch {
		case name == "link" && strings.Contains(value, "next"), strings.Contains(name, "next"):
			return list.Kind() == '['
		case strings.Contains(name, "total") && list.Kind() == '[' && total > len(keysOf(list)):
			return true
		}
	}
	return false
}

const maxSubject = 120

// nameOf returns what people call a thing, or "".
func nameOf(thing jsontext.Value) string {
	name := scalarOf(thing, "title", "subject", "full_name", "display_name", "friendly_name", "path", "name",
		"login", "username", "label", "summary", "email", "slug")
	if name == nil {
		name = scalarOf(memberOf(thing, "metadata"), "name")
	}
	return clip.Text(strings.Join(strings.Fields(jsonptr.Text(name)), " "), maxSubject)
}

// subjectOf is nameOf after the thing's number, as in "#146 Cart total flickers".
func subjectOf(thing jsontext.Value) string {
	if number := scalarOf(thing, "number", "iid"); number.Kind() == '0' {
		return joinSome(" ", "#"+string(number), nameOf(thing))
	}
	return nameOf(thing)
}

// labelOf names a thing, or each in a list. It is "" unless all have a name.
func labelOf(v jsontext.Value) string {
	if v.Kind() != '[' {
		return nameOf(v)
	}
	var names []string
	for _, item := range jsonptr.Children(v) {
		names = append(names, nameOf(item))
	}
	if slices.Contains(names, "") {
		return ""
	}
	return strings.Join(names, ", ")
}

// stable reduces the things that a value refers to to their ids. Their own fields,
// such as a milestone's count of open issues, change all the time.
func stable(v jsontext.Value) jsontext.Value {
	if id := scalarOf(v, "id"); id != nil {
		return id
	}
	return jsonptr.Map(v, func(key string, item jsontext.Value) (string, jsontext.Value) { return key, stable(item) })
}

// fileContent returns the content of a file that is read as base64, in that form or
// as text. It is nil if the API left some out, as they do for large files.
func fileContent(file jsontext.Value, asText bool) jsontext.Value {
	content := memberOf(file, "content")
	data, err := base64.StdEncoding.DecodeString(jsonptr.Text(content))
	size := memberOf(file, "size")
	switch {
	case content.Kind() != '"', err != nil, jsonptr.Text(memberOf(file, "encoding")) != "base64",
		size.Kind() == '0' && string(size) != strconv.Itoa(len(data)), asText && !utf8.Valid(data):
		return nil
	case asText:
		return jsonptr.Quote(string(data))
	}
	return jsonptr.Quote(base64.StdEncoding.EncodeToString(data)) // without the line breaks of a reply
}

func (d *document) isSecret(schema node) bool { return d.deref(schema).get("format").is("password") }

func (s *shape) allows(kind jsontext.Kind) bool {
	has := func(name string) bool { return slices.Contains(s.types, name) }
	switch {
	case kind == 'n':
		return s.nullable || has("null")
	case len(s.types) == 0 && !s.structured():
		return true
	case kind == '"':
		return has("string")
	case kind == '0':
		return has("integer") || has("number")
	case kind == '[':
		return s.isArray()
	case kind == '{':
		return has("object") || len(s.fields) > 0 || s.others.exists()
	}
	return has("boolean")
}

// asType writes a number as text, or the reverse, if the schema wants that.
func (d *document) asType(v jsontext.Value, schema node) jsontext.Value {
	s, text := d.shape(schema), jsontext.Value(jsonptr.Text(v))
	switch {
	case s.allows(v.Kind()):
	case v.Kind() == '0' && s.allows('"'):
		return jsonptr.Quote(string(v))
	case v.Kind() == '"' && text.Kind() == '0' && text.IsValid() && s.allows('0'):
		return text
	}
	return v
}

// asArgument is asType for a parameter. A path variable that nobody declared takes text.
func (d *document) asArgument(v jsontext.Value, p *parameter) jsontext.Value {
	if !p.node.exists() && v.Kind() == '0' {
		return jsonptr.Quote(string(v))
	}
	return d.asType(v, p.schema)
}

// writable returns a value that was read in the form in which it is written, or
// nil if that is not sure. like is a value that was written there, if one is known.
func (d *document) writable(v, like jsontext.Value, f field) jsontext.Value {
	s := d.shape(f.schema)
	switch v.Kind() {
	case 'n':
		if s.isArray() && !s.allows('n') {
			return jsontext.Value("[]")
		}
		return v
	case '[':
		if !s.allows('[') {
			return nil
		}
		item := field{name: f.name, schema: s.items, about: cmp.Or(f.about, s.description)}
		return mapAll(v, func(_ string, v jsontext.Value) (jsontext.Value, bool) {
			v = d.writable(v, memberOf(like, "0"), item)
			return v, v != nil
		})
	case '{':
		return d.writableObject(v, like, f)
	}
	v = d.asType(v, f.schema)
	if !s.allows(v.Kind()) {
		return nil
	}
	return v
}

func (d *document) writableObject(v, like jsontext.Value, f field) jsontext.Value {
	s := d.shape(f.schema)
	switch {
	case like.Kind() == '0', like.Kind() == '"':
		return d.keyOf(v, like.Kind(), f)
	case like.Kind() == '{':
	case len(s.types) == 0 && !s.structured():
		return v
	case s.allows('0'):
		return d.keyOf(v, '0', f)
	case s.allows('"'):
		return d.keyOf(v, '"', f)
	}
	if !s.allows('{') {
		return nil
	}
	return mapAll(v, func(key string, v jsontext.Value) (jsontext.Value, bool) {
		schema := s.field(key)
		inner := d.shape(schema)
		switch {
		case len(s.fields) == 0 && !schema.exists():
			return v, true
		case schema.kind() != '{' && !schema.isTrue(), inner.readOnly, v.Kind() == 'n' && !inner.allows('n'):
			return nil, true
		}
		v = d.writable(v, memberOf(like, key), field{name: key, schema: schema})
		return v, v != nil
	})
}

// mapAll is [jsonptr.Map] that gives nil if any child is not ok.
func mapAll(v jsontext.Value, edit func(string, jsontext.Value) (jsontext.Value, bool)) jsontext.Value {
	all := true
	v = jsonptr.Map(v, func(key string, child jsontext.Value) (string, jsontext.Value) {
		child, ok := edit(key, child)
		all = all && ok
		return key, child
	})
	if !all {
		return nil
	}
	return v
}

// keyOf returns the id or name by which a field refers to a thing. The field's
// name or description says which. Otherwise the thing must have only one that fits.
func (d *document) keyOf(thing jsontext.Value, kind jsontext.Kind, f field) jsontext.Value {
	if isID(f.name) {
		return d.asType(scalarOf(thing, "id"), f.schema)
	}
	about := strings.FieldsFunc(strings.ToLower(cmp.Or(f.about, d.shape(f.schema).description).text()),
		func(r rune) bool { return r < 'a' || r > 'z' })
	var all, named []jsontext.Value
	for _, key := range []string{"id", "number", "iid", "login", "username", "name", "slug", "key", "code"} {
		v := scalarOf(thing, key)
		if v.Kind() != kind || key == "name" && scalarOf(thing, "login", "username") != nil { // A user's name is no key.
			continue
		}
		all = append(all, v)
		if slices.Contains(about, key) || slices.Contains(about, key+"s") {
			named = append(named, v)
		}
	}
	for _, keys := range [][]jsontext.Value{named, all} {
		if len(slices.CompactFunc(keys, jsonptr.Equal)) == 1 && (len(named) == 1 || len(all) == 1 || kind == '"') {
			return keys[0]
		}
	}
	return nil
}
