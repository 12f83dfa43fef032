package openapi

import (
	"cmp"
	"slices"
	"strings"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	binaryType    = "application/octet-stream"
)

// mediaType returns a Content-Type without its parameters, in lower case.
func mediaType(header string) string {
	name, _, _ := strings.Cut(header, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(name string) bool {
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json") || strings.HasPrefix(name, "application/x-amz-json")
}

func isXML(name string) bool {
	return strings.HasSuffix(name, "/xml") || strings.HasSuffix(name, "+xml") && !strings.HasPrefix(name, "image/")
}

func isJSONLines(name string) bool {
	return strings.HasSuffix(name, "ndjson") || strings.HasSuffix(name, "jsonl") || strings.HasSuffix(name, "jsonlines")
}

func isText(name string) bool {
	return strings.HasPrefix(name, "text/") || isJSON(name) || isXML(name) || isJSONLines(name) || name == formType ||
		slices.ContainsFunc([]string{"yaml", "toml", "javascript", "graphql", "sql", "jwt", "json-seq", "csv"},
			func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// bodyEncoding is a way to turn the body argument into bytes, from the most preferred.
type bodyEncoding int

const (
	asJSON bodyEncoding = iota
	asForm
	asMultipart
	asXML
	asLines
	asText
	asFile
)

// loneFilePart names the part of a multipart form whose document names none.
const loneFilePart = "file"

// body is the one form of a request body that the tool offers.
type body struct {
	mediaType   string
	encoding    bodyEncoding
	schema      node
	parts       node         // the encoding object of a form
	form        []*parameter // a Swagger form's fields, in place of schema
	loneFile    bool
	withoutFile string   // the JSON type in which a multipart form goes if it holds no file
	fileTypes   []string // the types that a file may have
	required    bool
	undeclared  bool // the document has none
	description node
}

func (d *document) newBody(o offer) *body {
	b := &body{mediaType: o.mediaType, schema: o.schema, parts: o.encoding}
	name, s := mediaType(o.mediaType), d.shape(o.schema)
	wildcard := strings.Contains(name, "*") || !strings.Contains(name, "/")
	switch {
	case name == formType:
		b.encoding = asForm
	case strings.HasPrefix(name, "multipart/") && (name == multipartType || len(s.fields) > 0):
		b.encoding, b.loneFile = asMultipart, (s.file || len(s.types) > 0) && !s.structured()
	case s.file && !s.structured():
		b.encoding = asFile
	case wildcard && (isJSON(name) || s.structured() || name == "*/*" && len(s.types) > 0):
		b.mediaType = jsonType
	case isJSON(name), strings.HasSuffix(name, "yaml") && s.structured(): // JSON is YAML too.
	case isXML(name) && s.structured():
		b.encoding = asXML
	case isJSONLines(name) && s.isArray():
		b.encoding = asLines
	case isText(name):
		b.encoding = asText
		if wildcard {
			b.mediaType = "text/plain"
		}
	default:
		b.encoding = asFile
	}
	return b
}

// chooseBody picks the offer that a model fills most reliably.
func (d *document) chooseBody(offers []offer) *body {
	if len(offers) == 0 {
		return nil
	}
	bodies := make([]*body, len(offers))
	for i, o := range offers {
		bodies[i] = d.newBody(o)
	}
	rank := func(b *body) int {
		// Servers offer both kinds of patch with one schema, which tells them apart.
		switch name := mediaType(b.mediaType); {
		case name == jsonType:
			return 0
		case name == "application/json-patch+json" && d.shape(b.schema).isArray():
			return 1
		case name == "application/merge-patch+json":
			return 2
		case isJSON(name) && name != "application/json-patch+json":
			return 3
		}
		return 4
	}
	best := slices.MinFunc(bodies, func(a, b *body) int { return cmp.Or(int(a.encoding-b.encoding), rank(a)-rank(b)) })
	for _, b := range bodies {
		if b.encoding == asFile {
			best.fileTypes = append(best.fileTypes, mediaType(b.mediaType))
		}
		// A form that takes the same fields and files too can do more.
		if b.encoding == asMultipart && best.encoding < asMultipart && d.hasFileField(b.schema) && d.covers(b.schema, best.schema) {
			if best.encoding == asJSON {
				b.withoutFile = best.mediaType
			}
			return b
		}
	}
	return best
}

func (d *document) covers(wide, narrow node) bool {
	w, n := d.shape(wide), d.shape(narrow)
	return !n.isArray() && !slices.ContainsFunc(n.fields, func(f field) bool { return !w.field(f.name).exists() })
}

func (op *operation) consumes() []string {
	return cmp.Or(op.node.get("consumes"), op.api.doc.root.get("consumes")).texts()
}

func (op *operation) swaggerBody(p *parameter) *body {
	var offers []offer
	for _, name := range op.consumes() {
		offers = append(offers, offer{mediaType: name, schema: p.node.get("schema")})
	}
	if len(offers) == 0 {
		offers = []offer{{mediaType: "application/*+json", schema: p.node.get("schema")}}
	}
	b := op.api.doc.chooseBody(offers)
	b.required, b.description = p.required, p.node.get("description")
	return b
}

func (op *operation) swaggerForm(fields []*parameter) *body {
	b := &body{mediaType: formType, encoding: asForm, form: fields}
	offered := func(wanted string) bool {
		return slices.ContainsFunc(op.consumes(), func(name string) bool { return mediaType(name) == wanted })
	}
	multipart := offered(multipartType) && !offered(formType)
	for _, p := range fields {
		file, _ := op.api.doc.takesFile(p.schema)
		multipart, b.required = multipart || file, b.required || p.required
	}
	if multipart {
		b.mediaType, b.encoding = multipartType, asMultipart
	}
	return b
}
