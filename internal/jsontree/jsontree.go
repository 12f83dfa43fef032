// Package jsontree holds JSON as a tree that keeps the order of members and the
// digits of numbers. Use it to look at or change many parts of a value, and
// package jsonptr for one or two.
package jsontree

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// Node is one JSON value. A nil node is an absent value, and can be read like any
// other, so lookups can be chained.
type Node struct {
	// Key is the node's name, if it is a member of an object.
	Key string
	// Raw is the text that the node was read from. Changes to Children leave it as it is.
	Raw jsontext.Value
	// Children are the members or items. While they are nil, Raw stands for the
	// whole value, so a large one need only be opened in part.
	Children []*Node
	// Omitted counts the children that whoever opened the node did not keep.
	Omitted int
}

// Len returns how many children an opened node has, kept or not.
func (n *Node) Len() int { return len(n.Children) + n.Omitted }

// Object returns an empty object.
func Object() *Node { return &Node{Raw: jsontext.Value("{}")} }

// Array returns an array of items.
func Array(items ...*Node) *Node { return &Node{Raw: jsontext.Value("[]"), Children: items} }

// String returns a JSON string.
func String(text string) *Node { return &Node{Raw: jsonptr.Quote(text)} }

// Parse reads a whole value in one pass, and returns nil for what is not JSON. The
// tree shares memory with raw. Of two members with one name, the last counts.
func Parse(raw jsontext.Value) *Node {
	d := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	root, err := read(d, raw)
	if err != nil || len(bytes.TrimSpace(raw[d.InputOffset():])) > 0 {
		return nil
	}
	return root
}

func read(d *jsontext.Decoder, raw jsontext.Value) (*Node, error) {
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		literal, err := d.ReadValue()
		end := int(d.InputOffset())
		return &Node{Raw: raw[end-len(literal) : end]}, err
	}
	if _, err := d.ReadToken(); err != nil { // it is nested too deeply
		return nil, err
	}
	n, start := &Node{}, d.InputOffset()-1
	places := map[string]int{}
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		var key string
		if kind == '{' {
			name, err := d.ReadToken()
			if err != nil {
				return nil, err
			}
			key = name.String()
		}
		child, err := read(d, raw)
		if err != nil {
			return nil, err
		}
		child.Key = key
		if i, repeated := places[key]; repeated {
			n.Children[i] = child
			continue
		}
		if kind == '{' {
			places[key] = len(n.Children)
		}
		n.Children = append(n.Children, child)
	}
	_, err := d.ReadToken()
	n.Raw = raw[start:d.InputOffset()]
	return n, err
}

// JSON writes the value, with no white space between children. It returns nil for a nil node.
func (n *Node) JSON() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.appendTo(make([]byte, 0, len(n.Raw)))
}

func (n *Node) appendTo(b []byte) []byte {
	if n.Children == nil {
		return append(b, n.Raw...)
	}
	b = append(b, n.Raw[0])
	for i, child := range n.Children {
		if i > 0 {
			b = append(b, ',')
		}
		if n.Is('{') {
			b, _ = jsontext.AppendQuote(b, child.Key) // invalid UTF-8 is replaced
			b = append(b, ':')
		}
		b = child.appendTo(b)
	}
	return append(b, n.Raw[len(n.Raw)-1])
}

// Is reports whether n is of a kind, such as '{' or '"'.
func (n *Node) Is(kind jsontext.Kind) bool { return n != nil && n.Raw.Kind() == kind }

// Text returns the text of a string, and "" for any other value.
func (n *Node) Text() string {
	if !n.Is('"') {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, n.Raw) // invalid UTF-8 is replaced
	return string(text)
}

// Items returns the children of an array, and nil for any other value.
func (n *Node) Items() []*Node {
	if !n.Is('[') {
		return nil
	}
	return n.Children
}

// Members returns the children of an object, and nil for any other value.
func (n *Node) Members() []*Node {
	if !n.Is('{') {
		return nil
	}
	return n.Children
}

// Equal reports whether two values are written alike.
func (n *Node) Equal(other *Node) bool { return bytes.Equal(n.JSON(), other.JSON()) }

// Contains reports whether an array has an item that equals item.
func (n *Node) Contains(item *Node) bool { return slices.ContainsFunc(n.Items(), item.Equal) }

func (n *Node) index(name string) int {
	return slices.IndexFunc(n.Members(), func(member *Node) bool { return member.Key == name })
}

// Get returns a member, or nil.
func (n *Node) Get(name string) *Node {
	if i := n.index(name); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// At returns the part at a JSON Pointer, or nil.
func (n *Node) At(pointer string) *Node {
	if !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.Items()) {
			n = n.Children[i]
		} else {
			n = n.Get(token)
		}
	}
	return n
}

// Set adds or replaces a member of an object, and returns n. The value keeps its
// own key, so it may be part of another tree.
func (n *Node) Set(name string, value *Node) *Node {
	member := &Node{Key: name, Raw: value.Raw, Children: value.Children}
	if i := n.index(name); i >= 0 {
		n.Children[i] = member
	} else {
		n.Children = append(n.Children, member)
	}
	return n
}

// Remove deletes a member and returns it, or nil.
func (n *Node) Remove(name string) *Node {
	i := n.index(name)
	if i < 0 {
		return nil
	}
	member := n.Children[i]
	n.Children = slices.Delete(n.Children, i, i+1)
	return member
}

// Map returns a copy of n with each child replaced by what edit returns for it,
// under the same key. Nil removes the child.
func (n *Node) Map(edit func(child *Node) *Node) *Node {
	if n == nil {
		return nil
	}
	out := &Node{Key: n.Key, Raw: n.Raw, Children: slices.Clone(n.Children)[:0]}
	for _, child := range n.Children {
		if edited := edit(child); edited != nil {
			out.Children = append(out.Children, &Node{Key: child.Key, Raw: edited.Raw, Children: edited.Children})
		}
	}
	return out
}
