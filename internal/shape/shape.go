package shape

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/tokens"
)

const (
	// budget is the tokens for the fields of one thing. An envelope comes on top.
	budget = 80

	maxDepth          = 3
	maxFields         = 150 // that are read of one object
	maxNodes          = 1500
	maxWork           = 200_000 // values, and their own fields and choices, that are read in all
	maxEnvelopeFields = 12
	maxCursorFields   = 5 // of an object beside the items, such as "meta"
)

// isPlainName reports whether JavaScript takes a name without quotes.
func isPlainName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return madeOf(name, "_$") && !unicode.IsNumber(first)
}

// isQuotableName leaves out the names for which a shape would need escapes.
func isQuotableName(name string) bool {
	const longest = 48
	return madeOf(name, "_$@#./-") && utf8.RuneCountInString(name) <= longest
}

// madeOf reports whether a name is one or more letters, numbers and given marks.
// A pattern for all of Unicode's letters would take milliseconds to compile.
func madeOf(name, marks string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(marks, r)
	})
}

// node is a value that may be shown.
type node struct {
	name     string
	optional bool
	// opening and closing surround the fields, as "[" and "]" do for a list of objects.
	opening, closing string
	t                Type // within any arrays and maps
	parent           *node
	fields           []*node
	worth            float64
	shown            bool
	// work is shared by all nodes of a shape. A wide schema that refers to itself has millions.
	work *int
}

// Of returns the shape of a type, or "" if nothing is known about it.
func Of(t Type) string {
	root := newNode(nil, Field{Required: true, Type: func() Type { return t }})
	root.shown = true
	things := root.openEnvelope(0)
	var candidates []*node
	for _, thing := range things {
		candidates = thing.rate(1, 0, candidates)
	}
	slices.SortStableFunc(candidates, func(a, b *node) int { return cmp.Compare(b.worth, a.worth) })
	left := budget
	for _, n := range candidates {
		if cost := n.cost(); cost <= left {
			left -= cost
			for at := n; !at.shown; at = at.parent {
				at.shown = true
			}
		}
	}
	if shape := root.value(); shape != "{…}" {
		return shape
	}
	return ""
}

func newNode(parent *node, f Field) *node {
	n := &node{name: f.Name, parent: parent, t: f.Type(), work: new(int)}
	if parent != nil {
		n.work = parent.work
	}
	n.optional = n.t.Nullable || !f.Required
	for range maxDepth {
		switch {
		case len(n.t.Fields) > 0:
		case n.t.Items != nil:
			n.opening, n.closing, n.t = n.opening+"[", "]"+n.closing, n.t.Items()
		case n.t.is("array"):
			n.opening, n.closing, n.t = n.opening+"[", "]"+n.closing, Type{}
		case n.t.Values != nil:
			n.opening, n.closing, n.t = n.opening+"{[key]:", "}"+n.closing, n.t.Values()
		}
	}
	*n.work += 1 + len(n.t.Fields) + len(n.t.Enum)
	return n
}

func (n *node) isObject() bool { return len(n.t.Fields) > 0 }

func (n *node) isList() bool { return strings.HasPrefix(n.opening, "[") }

func (n *node) readFields() []*node {
	if n.fields == nil {
		for _, f := range n.t.Fields[:min(len(n.t.Fields), maxFields)] {
			if *n.work < maxWork && isQuotableName(f.Name) {
				n.fields = append(n.fields, newNode(n, f))
			}
		}
	}
	return n.fields
}

func (n *node) has(r role) bool {
	return slices.ContainsFunc(n.readFields(), func(f *node) bool { return !f.isObject() && roleOf(f.name, f.t) == r })
}

// openEnvelope shows all fields of an object that only wraps the result, and
// returns what it wraps. Any other value stands for itself.
func (n *node) openEnvelope(depth int) (things []*node) {
	fields := n.readFields()
	where := func(fits func(*node) bool) []*node {
		return slices.DeleteFunc(slices.Clone(fields), func(f *node) bool { return !fits(f) })
	}
	key := func(f *node) string { return strings.Join(split(f.name), "") }
	named := where(func(f *node) bool { return IsListName(key(f)) && (f.isList() || f.isObject()) })
	lists := where(func(f *node) bool { return f.isList() && f.isObject() && !IsAsideName(key(f)) })
	objects := where(func(f *node) bool { return f.isObject() || f.isList() })
	switch {
	case n.opening != "" || depth == maxDepth || len(named) == 0 && (len(fields) > maxEnvelopeFields || n.has(title)):
		return []*node{n}
	case slices.ContainsFunc(fields, func(f *node) bool { return key(f) == "id" }):
		return []*node{n}
	case len(named) > 0:
		things = named[:1]
	case len(lists) == 1:
		things = lists
	case len(objects) == 1:
		things = objects
	default:
		return []*node{n}
	}
	for _, f := range fields[:min(len(fields), maxEnvelopeFields)] {
		f.shown = true
		if f != things[0] && f.opening == "" && len(f.t.Fields) <= maxCursorFields {
			for _, inner := range f.readFields() {
				inner.shown = true
			}
		}
	}
	things[0].shown = true
	return things[0].openEnvelope(depth + 1)
}

// rate appends the values within n that could be shown, each with its worth.
func (n *node) rate(weight float64, depth int, candidates []*node) []*node {
	// Each further field in one role is worth less, so that no role crowds out the rest.
	const step = 3
	// Authors give the shortest names to what matters most: "merged", not "allow_merge_commits".
	const short = 12
	taken := map[role]int{}
	for _, f := range n.readFields() {
		r := roleOf(f.name, f.t)
		if f.isObject() && r != address {
			r = relation
		}
		worth := float64(max(int(r)-step*taken[r], 1))
		if r < category && r != address && len(split(f.name)) == 1 {
			worth += short
		}
		if slices.Contains(mainRelations, strings.ToLower(f.name)) {
			worth = float64(mainDate + 2)
		}
		taken[r]++
		f.worth = worth * weight
		switch {
		case !f.isObject():
			candidates = append(candidates, f)
		case depth+1 == maxDepth || len(candidates) > maxNodes:
		case f.has(identity) && (depth > 0 || n.has(identity)):
			// Of another thing, it is enough to know how to tell which it is.
			for _, wanted := range []role{identity, title} {
				if key := f.firstIn(wanted); key != nil {
					key.worth, candidates = f.worth, append(candidates, key)
				}
			}
		case depth > 0 || n.has(identity):
			candidates = f.rate(0.8*f.worth/float64(identity), depth+1, candidates)
		default: // The thing is all in its parts, as with metadata, spec and status.
			candidates = f.rate(f.worth/float64(amount), depth+1, candidates)
		}
	}
	return candidates
}

// firstIn returns the field that plays a role under the most usual name, or nil.
func (n *node) firstIn(r role) (first *node) {
	usual := slices.Concat(identityNames, titleNames)
	rank := func(f *node) int { return slices.Index(usual, strings.Join(split(f.name), "")) }
	for _, f := range n.fields {
		if !f.isObject() && roleOf(f.name, f.t) == r && (first == nil || rank(f) < rank(first)) {
			first = f
		}
	}
	return first
}

// cost estimates the tokens that showing n adds, with the objects around it.
func (n *node) cost() int {
	cost := 0
	for at := n; !at.shown; at = at.parent {
		cost += tokens.Estimate("," + at.field())
	}
	return cost
}

func (n *node) field() string {
	name := n.name
	if !isPlainName(name) {
		name = `"` + name + `"`
	}
	if n.optional && n.isObject() && n.opening == "" {
		name += "?"
	}
	if n.isObject() || n.opening != "" {
		return name + ":" + n.value()
	}
	return strings.TrimSuffix(name+":"+surprise(n.name, n.t), ":")
}

func (n *node) value() string {
	if !n.isObject() {
		kinds := slices.DeleteFunc(slices.Clone(n.t.Kinds), func(kind string) bool { return kind == "null" })
		inner := ""
		switch {
		case n.t.is("object"):
			inner = "{…}"
		case n.t.numeric():
			inner = "number"
		case len(kinds) > 0 && isPlainName(kinds[0]):
			inner = kinds[0]
		case n.opening != "":
			inner = "…"
		}
		return n.opening + inner + n.closing
	}
	var fields []string
	for _, f := range n.fields {
		if f.shown {
			fields = append(fields, f.field())
		}
	}
	if len(fields) < len(n.t.Fields) {
		fields = append(fields, "…")
	}
	return n.opening + "{" + strings.Join(fields, ",") + "}" + n.closing
}
