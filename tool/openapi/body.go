package openapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"mime/multipart"
	"net/textproto"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// payload is an encoded request body.
type payload struct {
	contentType string
	data        []byte
	preview     string // in place of data, where that holds files
}

func (d *document) encode(b *body, value jsontext.Value, call tool.Call) (payload, error) {
	p := payload{contentType: b.mediaType}
	if (b.encoding == asForm || b.encoding == asMultipart) && value.Kind() != '{' {
		if b.encoding == asMultipart || value.Kind() != '"' {
			return p, errors.New("body is a form, so it must be an object")
		}
		p.data = []byte(plainText(value)) // The document has the model write the form itself.
		return p, nil
	}
	switch b.encoding {
	case asJSON:
		p.data = value
	case asForm:
		pairs, err := d.formPairs(b, value)
		p.data = []byte(joinPairs(pairs, "&"))
		return p, err
	case asMultipart:
		return d.multipart(b, value, call)
	case asXML:
		err := refuseNull("XML", inBody, value, anyDepth)
		if err != nil {
			return p, err
		}
		p.data, err = d.xmlDocument(b.schema, value)
		return p, err
	case asLines:
		for _, item := range jsonptr.Children(value) {
			p.data = append(append(p.data, item...), '\n')
		}
	case asText:
		p.data = []byte(plainText(value))
	case asFile:
		file, err := attached(call, inBody, value)
		if err != nil {
			return p, err
		}
		file.MediaType = fileType(file, b.fileTypes)
		return payload{file.MediaType, file.Data, describeFile(file)}, nil
	}
	return p, nil
}

const anyDepth = math.MaxInt

// refuseNull fails for a null that an encoding would have to drop, so that a
// request to empty a field cannot pass for done. It looks depth levels into the
// value: what lies deeper is sent as JSON.
func refuseNull(encoding, field string, value jsontext.Value, depth int) error {
	if value.Kind() == 'n' {
		return fmt.Errorf(`%s is null, which %s cannot carry: leave it out, or give the value that this API takes for "empty", such as ""`, field, encoding)
	}
	if depth == 0 {
		return nil
	}
	for key, child := range jsonptr.Children(value) {
		if err := refuseNull(encoding, field+"."+key, child, depth-1); err != nil {
			return err
		}
	}
	return nil
}

// refuseNullInStyle is refuseNull for a form's field that [style.pairs] writes.
func refuseNullInStyle(s style, name string, value jsontext.Value) error {
	field := inBody + "." + name
	if s.name == "deepObject" {
		return refuseNull("a form", field, value, anyDepth)
	}
	err := refuseNull("a form", field, value, 1)
	for key, child := range jsonptr.Children(value) {
		if s.explode && value.Kind() == '{' && child.Kind() == '[' { // its items become fields too
			err = cmp.Or(err, refuseNull("a form", field+"."+key, child, 1))
		}
	}
	return err
}

// field returns the schema of a form's field, and what says how it is encoded.
func (d *document) field(b *body, name string) (schema, encoding node) {
	if i := slices.IndexFunc(b.form, func(p *parameter) bool { return p.name == name }); i >= 0 {
		return b.form[i].schema, b.form[i].node
	}
	return d.shape(b.schema).field(name), b.parts.lookup(name)
}

// styled reports whether a field is written in a style rather than as a media type.
func (d *document) styled(encoding node) bool {
	return d.swagger && encoding.has("in") || encoding.has("style") || encoding.has("explode") || encoding.has("allowReserved")
}

// formPairs writes a form without the nulls that it cannot carry. The error names the first of those.
func (d *document) formPairs(b *body, form jsontext.Value) (pairs []pair, err error) {
	for name, value := range jsonptr.Children(form) {
		_, encoding := d.field(b, name)
		// Without a style, the default type of an object is JSON.
		if !d.styled(encoding) && (value.Kind() == '{' || isJSON(mediaType(encoding.get("contentType").text()))) {
			value = jsonptr.Quote(string(value))
		}
		s := d.styleOf(encoding, inForm)
		pairs = append(pairs, s.pairs(name, value)...)
		err = cmp.Or(err, refuseNullInStyle(s, name, value))
	}
	return pairs, err
}

// part is one part of a multipart form.
type part struct {
	name, contentType, text string
	file                    *event.Attachment
	// refusal is set if the value cannot be written as a part. It counts only if
	// the body is sent as multipart after all.
	refusal error
}

func (d *document) parts(b *body, name string, value jsontext.Value, call tool.Call) (parts []part, err error) {
	schema, encoding := d.field(b, name)
	types := strings.Split(cmp.Or(encoding.get("contentType").text(), d.deref(schema).get("contentMediaType").text()), ",")
	mayBeFile, mustBeFile := d.takesFile(schema)
	if _, named := d.shape(b.schema).index[name]; b.form == nil && !named && schema.empty() {
		mayBeFile, mustBeFile = b.loneFile, b.loneFile
	}
	if !mayBeFile && d.styled(encoding) {
		s := d.styleOf(encoding, inForm)
		s.escape = verbatim
		if refusal := refuseNullInStyle(s, name, value); refusal != nil {
			return []part{{refusal: refusal}}, nil
		}
		for _, p := range s.pairs(name, value) {
			parts = append(parts, part{name: p.name, text: p.value})
		}
		return parts, nil
	}
	values := []jsontext.Value{value}
	declared := strings.TrimSpace(types[0])
	if value.Kind() == '[' && (mayBeFile || !isJSON(mediaType(declared))) {
		values = nil
		for _, item := range jsonptr.Children(value) {
			values = append(values, item)
		}
	}
	for _, v := range values {
		_, isAttached := call.Files[plainText(v)]
		inJSON := encoding.has("contentType") && isJSON(mediaType(declared))
		switch {
		case v.Kind() == 'n' && (mustBeFile || !inJSON):
			parts = append(parts, part{refusal: refuseNull("a form", inBody+"."+name, value, 1)})
		case mustBeFile || mayBeFile && isAttached:
			file, err := attached(call, inBody+"."+name, v)
			if err != nil {
				return nil, err
			}
			file.MediaType = fileType(file, slices.DeleteFunc(slices.Clone(types), func(t string) bool { return t == "" || t == binaryType }))
			parts = append(parts, part{name: name, contentType: file.MediaType, file: &file})
		case isContainer(v) && !isJSON(mediaType(declared)):
			parts = append(parts, part{name: name, contentType: jsonType, text: string(v)})
		case inJSON:
			parts = append(parts, part{name: name, contentType: declared, text: string(v)})
		case strings.Contains(declared, "*"):
			parts = append(parts, part{name: name, text: plainText(v)})
		default:
			parts = append(parts, part{name: name, contentType: declared, text: plainText(v)})
		}
	}
	return parts, nil
}

func (d *document) multipart(b *body, form jsontext.Value, call tool.Call) (payload, error) {
	var fields, files []part
	for name, value := range jsonptr.Children(form) {
		parts, err := d.parts(b, name, value, call)
		if err != nil {
			return payload{}, err
		}
		for _, p := range parts {
			if p.file != nil {
				files = append(files, p)
			} else {
				fields = append(fields, p)
			}
		}
	}
	if len(files) == 0 && b.withoutFile != "" {
		return payload{contentType: b.withoutFile, data: form}, nil
	}
	var data bytes.Buffer
	var preview []string
	w := multipart.NewWriter(&data)
	// The boundary is the same in the preview and in every attempt. No field can
	// hold its own hash, and a file is older than the call's id.
	sum := sha256.Sum256(append([]byte(call.ID), form...))
	if err := w.SetBoundary(fmt.Sprintf("%x", sum[:16])); err != nil {
		return payload{}, err
	}
	// Servers that stream an upload want the other fields before it.
	for _, p := range append(fields, files...) {
		if err := cmp.Or(p.refusal, p.write(w)); err != nil {
			return payload{}, err
		}
		if p.file != nil {
			p.text = describeFile(*p.file)
		}
		preview = append(preview, p.name+": "+strings.ReplaceAll(p.text, "\n", "\n  "))
	}
	err := w.Close()
	return payload{mediaType(b.mediaType) + "; boundary=" + w.Boundary(), data.Bytes(), cmp.Or(strings.Join(preview, "\n"), "(no fields)")}, err
}

func (p part) write(w *multipart.Writer) error {
	// These are the escapes that browsers use.
	quoted := strings.NewReplacer("\r", "%0D", "\n", "%0A", `"`, "%22", `\`, "%5C").Replace
	disposition, content := `form-data; name="`+quoted(p.name)+`"`, []byte(p.text)
	if p.file != nil {
		disposition, content = disposition+`; filename="`+quoted(p.file.Name)+`"`, p.file.Data
	}
	header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
	if p.contentType != "" {
		header.Set("Content-Type", quoted(mediaType(p.contentType)))
	}
	out, err := w.CreatePart(header)
	if err == nil {
		_, err = out.Write(content)
	}
	return err
}

// attached returns the file that a field names. The disk is never read.
func attached(call tool.Call, field string, key jsontext.Value) (event.Attachment, error) {
	file, ok := call.Files[plainText(key)]
	if !ok {
		return file, fmt.Errorf("%s must be a file that the person has attached, with its content, and %.80s is not one", field, key)
	}
	file.Name = baseName(cmp.Or(file.Name, "file"))
	if file.Data != nil {
		file.Size = int64(len(file.Data))
	}
	return file, nil
}

func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }

// fileType returns the file's own type if the document allows it, or else the first that it names.
func fileType(file event.Attachment, allowed []string) string {
	named := ""
	for _, pattern := range allowed {
		pattern = mediaType(pattern)
		if ok, _ := path.Match(pattern, mediaType(file.MediaType)); ok && file.MediaType != "" {
			return file.MediaType
		}
		if !strings.Contains(pattern, "*") && (named == "" || pattern == binaryType) {
			named = pattern
		}
	}
	return cmp.Or(named, file.MediaType, binaryType)
}

func describeFile(file event.Attachment) string {
	return fmt.Sprintf("file %q (%s, %d bytes)", file.Name, file.MediaType, file.Size)
}
