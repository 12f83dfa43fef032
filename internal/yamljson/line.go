package yamljson

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/errand/errand/internal/textfile"
)

// Line returns the line in data of the key or item that a JSON Pointer names in
// the converted value, or of its nearest ancestor that exists. It returns 0 if
// data cannot be read.
func Line(data []byte, pointer jsontext.Pointer) int { return Lines(data)(pointer) }

// Lines returns [Line] for many pointers into data, which parses YAML only once.
func Lines(data []byte) func(jsontext.Pointer) int {
	text, err := textfile.Decode(data)
	if err == nil && IsJSON(text) {
		return func(pointer jsontext.Pointer) int { return lineInJSON(text, pointer) }
	}
	var root *yaml.Node
	if err == nil {
		root, err = parseYAML(text)
	}
	if err != nil {
		return func(jsontext.Pointer) int { return 0 }
	}
	return func(pointer jsontext.Pointer) int { return lineInYAML(root, pointer) }
}

func lineInYAML(n *yaml.Node, pointer jsontext.Pointer) int {
	line := max(n.Line, 1)
	c := converter{lenient: true, budget: 16 << 20}
	for token := range pointer.Tokens() {
		n = unalias(n)
		switch n.Kind {
		case yaml.MappingNode:
			members, _ := c.members(n, 0)
			i := slices.IndexFunc(members, func(m member) bool { return m.key.Value == token })
			if i < 0 {
				return line
			}
			n, line = members[i].value, members[i].key.Line
		case yaml.SequenceNode:
			i, err := strconv.Atoi(token)
			if err != nil || i < 0 || i >= len(n.Content) {
				return line
			}
			n, line = n.Content[i], n.Content[i].Line
		default:
			return line
		}
	}
	return line
}

func lineInJSON(text []byte, pointer jsontext.Pointer) int {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	offset, depth := 0, -1
	for {
		if _, err := dec.ReadToken(); err != nil {
			break
		}
		if at := dec.StackPointer(); len(at) > depth && at.Contains(pointer) {
			offset, depth = int(dec.InputOffset()), len(at)
			if at == pointer {
				break
			}
		}
	}
	line, _ := textfile.Position(text, offset)
	return line
}
