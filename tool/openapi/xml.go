package openapi

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// xmlDocument writes a value as its schema's xml objects say.
func (d *document) xmlDocument(schema node, value jsontext.Value) ([]byte, error) {
	out := bytes.NewBufferString(xml.Header)
	w := xmlWriter{d, xml.NewEncoder(out)}
	name := "root"
	if names := d.shape(schema).names; len(names) > 0 {
		name = legal(names[0], "_.-")
	}
	if err := cmp.Or(w.element(name, schema, value, true), w.Close()); err != nil {
		return nil, fmt.Errorf("body cannot be written as XML: %w", err)
	}
	return out.Bytes(), nil
}

// xmlWriter writes a JSON value as the XML that its schema describes.
type xmlWriter struct {
	doc *document
	*xml.Encoder
}

// xmlName returns a name with its prefix, and the declaration of its namespace.
func xmlName(name string, hint node) (xml.Name, []xml.Attr, error) {
	prefix := hint.get("prefix").text()
	name = joinSome(":", prefix, cmp.Or(hint.get("name").text(), name))
	// The encoder trusts names, and a model chooses those of undeclared fields.
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("0123456789_.-:", r) }) {
		return xml.Name{}, nil, fmt.Errorf("%q is not an XML name", name)
	}
	var attrs []xml.Attr
	if space := hint.get("namespace").text(); space != "" {
		attrs = append(attrs, xml.Attr{Name: xml.Name{Local: joinSome(":", "xmlns", prefix)}, Value: space})
	}
	return xml.Name{Local: name}, attrs, nil
}

func (w xmlWriter) element(name string, schema node, value jsontext.Value, root bool) error {
	s := w.doc.shape(schema)
	nodeType := s.xml.get("nodeType")
	switch {
	case value.Kind() == 'n':
		return nil
	case nodeType.is("text") || nodeType.is("cdata") || s.xml.get("x-text").isTrue():
		return w.EncodeToken(xml.CharData(plainText(value)))
	case value.Kind() == '[' && !root && !s.xml.get("wrapped").isTrue() && !nodeType.is("element"):
		return w.content(name, s, value)
	}
	tag, attrs, err := xmlName(name, s.xml)
	if err != nil {
		return err
	}
	for key, child := range jsonptr.Children(value) {
		if hint := w.doc.shape(s.field(key)).xml; isAttribute(hint) && child.Kind() != 'n' {
			attr, declaration, err := xmlName(key, hint)
			if err != nil {
				return err
			}
			if hint.has("prefix") && hint.get("prefix").text() != s.xml.get("prefix").text() {
				attrs = append(attrs, declaration...)
			}
			attrs = append(attrs, xml.Attr{Name: attr, Value: plainText(child)})
		}
	}
	start := xml.StartElement{Name: tag, Attr: attrs}
	return cmp.Or(w.EncodeToken(start), w.content(cmp.Or(s.xml.get("name").text(), name), s, value), w.EncodeToken(start.End()))
}

func isAttribute(hint node) bool {
	return hint.get("attribute").isTrue() || hint.get("nodeType").is("attribute")
}

func (w xmlWriter) content(name string, s *shape, value jsontext.Value) (err error) {
	if !isContainer(value) {
		return w.EncodeToken(xml.CharData(plainText(value)))
	}
	for key, child := range jsonptr.Children(value) {
		if value.Kind() == '[' {
			err = cmp.Or(err, w.element(name, s.items, child, false))
		} else if !isAttribute(w.doc.shape(s.field(key)).xml) {
			err = cmp.Or(err, w.element(key, s.field(key), child, false))
		}
	}
	return err
}
