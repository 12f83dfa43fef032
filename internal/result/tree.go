package result

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
)

// Beyond maxDepth levels or maxNodes values, a part is taken or left whole.
// This bounds the time and memory that any value needs.
const (
	maxDepth = 14
	maxNodes = 150_000
)

const (
	// maxMembers is the most that an object has before it counts as a map.
	maxMembers = 200
	// sampleSize is how many leading items stand for a list that is cut.
	sampleSize = 12
)

// node is a value and those of its children that may be shown. One that was not
// opened has none, and is shown or left out whole.
type node = jsontree.Node

func isArray(n *node) bool { return len(n.Items()) > 0 }

// isMap reports whether n is an object whose keys are data, such as ids.
func isMap(n *node) bool {
	if n.Len() < 10 || !n.Is('{') {
		return false
	}
	if n.Len() > maxMembers || n.Omitted > 0 {
		return true
	}
	start, _, found := bytes.Cut(n.Children[0].Raw, []byte(`":`))
	return found && start[0] == '{' &&
		!slices.ContainsFunc(n.Children, func(kid *node) bool { return !bytes.HasPrefix(kid.Raw, start) })
}

// isRecord reports whether n is an object whose keys are the names of fields.
func isRecord(n *node) bool { return len(n.Members()) > 0 && !isMap(n) }

// parse opens value level by level. A list of more than longest items keeps its
// first few and those that the request is about.
func parse(value jsontext.Value, longest int, about *topic) *node {
	root := &node{Raw: value}
	level, count := []*node{root}, 0
	for range maxDepth {
		var next []*node
		for _, n := range level {
			if count > maxNodes {
				return root
			}
			open(n, longest, about)
			count += len(n.Children)
			for _, kid := range n.Children {
				if isContainer(kid.Raw) {
					next = append(next, kid)
				}
			}
		}
		level = next
	}
	return root
}

// open reads the children of n. An array's items get their indexes as keys.
func open(n *node, longest int, about *topic) {
	most := longest
	if n.Is('{') {
		most = max(longest, maxMembers)
	}
	// A long list is ranked as it is counted, so that it is parsed once.
	r := itemRanking{ranking[node]{sought: about.sought}, n.Raw}
	for key, v := range jsonptr.Children(n.Raw) {
		if len(n.Children) < most {
			n.Children = append(n.Children, &node{Key: key, Raw: v})
			continue
		}
		if n.Omitted == 0 {
			r.addItems(n.Children...)
		}
		n.Omitted++
		r.addItems(&node{Key: key, Raw: v})
	}
	total := n.Len()
	if total <= longest || !isArray(n) && !isMap(n) {
		return
	}
	if n.Omitted == 0 {
		r.addItems(n.Children...)
	}
	sample := min(longest, sampleSize)
	n.Children = slices.Clone(n.Children[:sample])
	for _, item := range r.best(sample, sample/2) {
		n.Children = append(n.Children, &item)
	}
	n.Omitted = total - len(n.Children)
}

func isContainer(v jsontext.Value) bool { return v[0] == '{' || v[0] == '[' }
