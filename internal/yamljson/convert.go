package yamljson

import (
	"math/big"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// converter writes YAML nodes as JSON.
type converter struct {
	out     []byte
	lenient bool
	// budget bounds the bytes written plus merged, the work spent on merge keys.
	budget, merged int
	// anchors lets an alias copy what was written once. deepest is the greatest
	// depth within the anchor that is being written.
	anchors map[*yaml.Node]written
	deepest int
}

// written is a stretch of the output, and how many levels it nests.
type written struct{ from, to, height int }

type member struct{ key, value *yaml.Node }

func (c *converter) checkLimits(n *yaml.Node, depth int) error {
	c.deepest = max(c.deepest, depth)
	switch {
	case depth > MaxDepth:
		return errorAt(n, "%s, or an alias refers to itself", tooDeep)
	case len(c.out)+c.merged > c.budget:
		return errorAt(n, "aliases expand to more than %d MiB", c.budget>>20)
	}
	return nil
}

func (c *converter) value(n *yaml.Node, depth int) error {
	anchor := unalias(n)
	if anchor.Anchor == "" {
		return c.write(n, depth)
	}
	if w, known := c.anchors[anchor]; known {
		c.out = append(c.out, c.out[w.from:w.to]...)
		return c.checkLimits(n, depth+w.height)
	}
	from, outer := len(c.out), c.deepest
	c.deepest = depth
	err := c.write(n, depth)
	c.anchors[anchor], c.deepest = written{from, len(c.out), c.deepest - depth}, max(c.deepest, outer)
	return err
}

func (c *converter) write(n *yaml.Node, depth int) error {
	if err := c.checkLimits(n, depth); err != nil {
		return err
	}
	n = unalias(n)
	switch n.Kind {
	case yaml.MappingNode:
		members, err := c.members(n, depth)
		if err != nil {
			return err
		}
		c.out = append(c.out, '{')
		for i, m := range members {
			c.comma(i)
			c.quote(m.key.Value)
			c.out = append(c.out, ':')
			if err := c.value(m.value, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, '}')
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Content {
			c.comma(i)
			if err := c.value(item, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	default:
		c.scalar(n)
	}
	return nil
}

func (c *converter) comma(index int) {
	if index > 0 {
		c.out = append(c.out, ',')
	}
}

func (c *converter) quote(s string) {
	c.out, _ = jsontext.AppendQuote(c.out, s) // Its only error reports a replaced invalid byte.
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// members lists a mapping with its merge keys applied: its own keys win, then
// those of earlier sources.
func (c *converter) members(n *yaml.Node, depth int) ([]member, error) {
	if err := c.checkLimits(n, depth); err != nil {
		return nil, err
	}
	type slot struct {
		index int
		own   bool
	}
	members := make([]member, 0, len(n.Content)/2)
	slots := map[string]slot{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		m := member{unalias(n.Content[i]), n.Content[i+1]}
		if m.key.Kind != yaml.ScalarNode {
			return nil, errorAt(m.key, "a key must be plain text; put a value that begins with { or [ in quotes")
		}
		if m.key.Tag == "!!merge" {
			inherited, err := c.merge(m.value, depth+1)
			if err != nil {
				return nil, err
			}
			for _, m := range inherited {
				if _, taken := slots[m.key.Value]; !taken {
					slots[m.key.Value] = slot{index: len(members)}
					members = append(members, m)
				}
			}
			continue
		}
		s, taken := slots[m.key.Value]
		switch {
		case !taken, s.own && c.lenient:
			s.index, members = len(members), append(members, m)
		case s.own:
			return nil, errorAt(m.key, "the key %q is already set on line %d", m.key.Value, members[s.index].key.Line)
		}
		members[s.index], slots[m.key.Value] = m, slot{s.index, true}
	}
	return members, nil
}

// merge lists the members that a merge key's value brings.
func (c *converter) merge(value *yaml.Node, depth int) ([]member, error) {
	sources := []*yaml.Node{value}
	if list := unalias(value); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	var all []member
	for _, source := range sources {
		if unalias(source).Kind != yaml.MappingNode {
			return nil, errorAt(source, "<< needs a mapping or a list of mappings")
		}
		members, err := c.members(unalias(source), depth)
		if err != nil {
			return nil, err
		}
		c.merged += 32 * (1 + len(unalias(source).Content) + len(members))
		all = append(all, members...)
	}
	return all, nil
}

func (c *converter) scalar(n *yaml.Node) {
	switch n.Tag {
	case "!!null":
		c.out = append(c.out, "null"...)
		return
	case "!!bool":
		if word := strings.ToLower(n.Value); word == "true" || word == "false" {
			c.out = append(c.out, word...)
			return
		}
	case "!!int", "!!float":
		if digits, ok := number(n.Value); ok {
			c.out = append(c.out, digits...)
			return
		}
	}
	c.quote(n.Value)
}

// number respells a YAML 1.2 number for JSON. Infinities, and forms that only
// YAML 1.1 takes for numbers (1_000), stay text. So do digits with a leading
// zero, which are postcodes and ids far more often than octal.
func number(s string) (string, bool) {
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0o") {
		n, ok := new(big.Int).SetString(s, 0)
		return n.String(), ok
	}
	s = strings.TrimPrefix(s, "+")
	if whole, rest, ok := strings.Cut(s, "."); ok {
		if whole == "" || whole == "-" {
			whole += "0"
		}
		if rest == "" || rest[0] == 'e' || rest[0] == 'E' {
			rest = "0" + rest
		}
		s = whole + "." + rest
	}
	v := jsontext.Value(s)
	return s, v.Kind() == jsontext.KindNumber && v.IsValid()
}
