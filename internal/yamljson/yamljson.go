// Package yamljson turns YAML or JSON text into JSON. It keeps what decoding
// into Go values would lose: the order of keys, the digits of numbers, and
// dates and keys such as 200 as they were written.
package yamljson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/errand/errand/internal/textfile"
)

// MaxDepth is the deepest nesting that is accepted.
const MaxDepth = 1000

// maxItems bounds the parser's tree, which takes some 300 bytes for each value
// however short.
const maxItems = 5_000_000

// Error is a fault at a place in the text.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Convert returns the JSON for one YAML or JSON document in any encoding that
// textfile reads. An empty document is null, and a repeated key is an [Error].
// JSON input is not copied.
func Convert(data []byte) (jsontext.Value, error) { return convert(data, false) }

// ConvertLenient is [Convert] for other people's files, where a key may repeat.
// The JSON then has it twice.
func ConvertLenient(data []byte) (jsontext.Value, error) { return convert(data, true) }

func convert(data []byte, lenient bool) (jsontext.Value, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if IsJSON(text) {
		if err := checkJSON(text, lenient); err != nil {
			return nil, err
		}
		return bytes.TrimSpace(text), nil
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	// Real documents use aliases to save a few times their size, not thousands.
	c := converter{lenient: lenient, budget: 16<<20 + 8*len(text), out: make([]byte, 0, len(text)), anchors: map[*yaml.Node]written{}}
	if err := c.value(root, 0); err != nil {
		return nil, err
	}
	return c.out, nil
}

// IsJSON reports whether text begins as a JSON object or array does. Such text
// is held to JSON's rules, since YAML would quietly accept some of its typos.
func IsJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	if startsComment(text) {
		return true
	}
	rest := bytes.TrimLeft(text, "{[ \t\r\n")
	return len(rest) < len(text) && (len(rest) == 0 || !unicode.IsLetter(rune(rest[0])) && !bytes.ContainsAny(rest[:1], "'#$_&"))
}

// startsComment recognises the comments that editors allow in JSON.
func startsComment(text []byte) bool {
	return bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("/* "))
}

func checkJSON(text []byte, lenient bool) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(lenient), jsontext.AllowInvalidUTF8(lenient))
	fail := func(offset int64, message string) error {
		line, column := textfile.Position(text, int(offset))
		return &Error{line, column, message}
	}
	for {
		_, err := dec.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if startsComment(text[syntax.ByteOffset:]) {
				return fail(syntax.ByteOffset, "JSON has no comments: remove this one, or write the file as YAML")
			}
			return fail(syntax.ByteOffset, syntax.Err.Error())
		}
		switch depth := dec.StackDepth(); {
		case err != nil:
			return fail(dec.InputOffset(), err.Error())
		case depth > MaxDepth:
			return fail(dec.InputOffset(), tooDeep)
		case depth == 0:
			if rest := bytes.TrimLeft(text[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
				return fail(int64(len(text)-len(rest)), "text follows the end of the JSON value")
			}
			return nil
		}
	}
}

const tooDeep = "nested more than 1000 levels deep"

// parseYAML returns the root of the only document that is not empty.
func parseYAML(text []byte) (*yaml.Node, error) {
	if bytes.Count(text, []byte("\n"))+bytes.Count(text, []byte(",")) > maxItems {
		return nil, fmt.Errorf("%w: YAML may have %d lines and commas; convert it to JSON", textfile.ErrTooLarge, maxItems)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		var doc yaml.Node
		err := loader.Load(&doc)
		if load, ok := errors.AsType[*yaml.LoadError](err); ok {
			if respelt := respell(text); !bytes.Equal(respelt, text) {
				return parseYAML(respelt)
			}
			return nil, explain(load, text)
		}
		switch {
		case errors.Is(err, io.EOF):
			if root == nil {
				root = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
			}
			return root, nil
		case err != nil:
			return nil, err
		case len(doc.Content) == 0 || doc.Content[0].Tag == "!!null":
		case root != nil:
			return nil, errorAt(doc.Content[0], "a second YAML document begins; keep one in each file")
		default:
			root = doc.Content[0]
		}
	}
}

// unparsable finds the directive of YAML 1.2, and the pairs of escapes in which
// tools that began with JSON write emoji.
var unparsable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^%YAML +1\.2\b|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
})

// respell writes those as the parser takes them. No line moves.
func respell(text []byte) []byte {
	return unparsable().ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '%' {
			return []byte("%YAML 1.1") // the converter, not the parser, decides what a scalar is
		}
		character, _ := jsontext.AppendUnquote(nil, `"`+string(found)+`"`)
		return character
	})
}

// explain adds to the parser's words the causes that are hard to see in an editor.
func explain(load *yaml.LoadError, text []byte) *Error {
	e := &Error{max(load.Mark.Line, 1), max(load.Mark.Column, 1), load.Message}
	if load.ContextMsg != "" && load.ContextMark.Line != load.Mark.Line {
		e.Message += fmt.Sprintf(" (%s that begins on line %d)", load.ContextMsg, load.ContextMark.Line)
	}
	lines := bytes.SplitN(text, []byte("\n"), e.Line+1)
	lines = lines[:min(e.Line, len(lines))]
	switch line := bytes.TrimLeft(lines[len(lines)-1], " "); {
	case bytes.HasPrefix(line, []byte("\t")):
		e.Message += "; indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("```")):
		e.Message += "; remove the Markdown fence"
	case bytes.Contains(line, []byte(": @")) || bytes.Contains(line, []byte(": *")):
		e.Message += "; put a value that begins with @ or * in quotes"
	case bytes.ContainsRune(bytes.Join(lines[max(0, len(lines)-2):], nil), '\u00a0'):
		e.Message += "; replace the no-break space on or just above this line with a plain one"
	}
	return e
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return &Error{n.Line, n.Column, fmt.Sprintf(format, args...)}
}
