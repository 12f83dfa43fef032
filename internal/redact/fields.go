package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Withheld ends a text from the point at which a hidden value could not be told
// from the rest.
const Withheld = "[redacted: the rest is withheld, since a field in it must be hidden and its format is not understood]"

// Fields masks values by the name that they stand under. Where it sees such a
// name and cannot tell where the value ends, it withholds the rest of the text.
// It is safe for concurrent use, and the zero value masks nothing.
type Fields struct{ names []fieldName }

// fieldName is a dotted name, as one pattern for each part, outermost first.
type fieldName struct {
	keys   []*regexp.Regexp // for a whole key
	inText []*regexp.Regexp // for the part in a text, where it may be escaped
}

// NewFields returns Fields for names in any letter case. A "*" stands for any
// characters, and "card.number" asks for a certain parent.
func NewFields(names ...string) Fields {
	var f Fields
	for _, dotted := range names {
		var name fieldName
		for part := range strings.SplitSeq(dotted, ".") {
			var exact, escaped []string
			for literal := range strings.SplitSeq(part, "*") {
				exact, escaped = append(exact, regexp.QuoteMeta(literal)), append(escaped, anySpelling(literal))
			}
			name.keys = append(name.keys, regexp.MustCompile(`(?is)^`+strings.Join(exact, ".*")+`$`))
			name.inText = append(name.inText, regexp.MustCompile(`(?i)`+strings.Join(escaped, `[\pL\pN_-]*`)))
		}
		f.names = append(f.names, name)
	}
	return f
}

// JSON masks the fields in a value at any depth, and in the texts that it holds.
func (f Fields) JSON(value jsontext.Value) jsontext.Value {
	if clean, ok := rewriteJSON(value, nil, f); ok {
		return clean
	}
	return jsontext.Value(f.String(string(value)))
}

// String masks the fields in a text: JSON and what resembles it, XML, CSV,
// forms, and lines of names and values.
func (f Fields) String(text string) string { return f.text(nil, text) }

func (f Fields) text(path []string, text string) string {
	if !strings.ContainsAny(text, ":=<%\n\r") { // it has neither pairs nor rows
		return text
	}
	if data := []byte(text); startsLikeJSON(data) {
		if clean, ok := rewriteJSON(data, path, f); ok {
			return string(clean)
		}
	}
	text, body := f.maskColumns(path, text)
	for _, name := range f.names {
		if name.hasParents(path, text) {
			text = text[:body] + maskNamed(text[body:], name.inText[len(name.inText)-1])
		}
	}
	return text
}

// hasParents reports whether the name's parents occur at all. Outside JSON,
// nesting is not followed, so this errs towards hiding.
func (n fieldName) hasParents(path []string, text string) bool {
	for _, parent := range n.inText[:len(n.inText)-1] {
		if !slices.ContainsFunc(path, parent.MatchString) && !parent.MatchString(text) {
			return false
		}
	}
	return true
}

func (f Fields) hides(path []string, _ jsontext.Kind) bool {
	return slices.ContainsFunc(f.names, func(n fieldName) bool { return n.ends(path) })
}

// ends reports whether path ends in the name. A key with dots counts as several.
func (n fieldName) ends(path []string) bool {
	keys := n.keys
	for _, key := range slices.Backward(path) {
		for dot := 0; dot >= 0; {
			dot = strings.LastIndexByte(key, '.')
			if !keys[len(keys)-1].MatchString(key[dot+1:]) {
				return false
			}
			keys, key = keys[:len(keys)-1], key[:max(dot, 0)]
			if len(keys) == 0 {
				return true
			}
		}
	}
	return false
}

func (Fields) hidesNumber(string) bool { return false }

func (Fields) key(name string) string { return name }
