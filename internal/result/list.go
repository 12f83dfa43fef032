package result

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// list is the array or object, within a value, whose items a query pages through.
type list struct {
	within jsontext.Value
	raw    jsontext.Value // shares memory with within
	path   string         // dotted, and empty for within itself
}

// item is an entry of a list. Only an object's entries have keys.
type item struct {
	key   string
	value jsontext.Value
	rank  rank // if the list is being sorted
}

// mainList returns value if it is an array. Within an object it returns the
// array or map that the first of paths leads through, else the one that makes up
// most of the object, else the object itself.
func mainList(value jsontext.Value, paths []string) list {
	best, bestRank := list{within: value, raw: value}, 0
	var search func(object jsontext.Value, prefix string, depth int)
	search = func(object jsontext.Value, prefix string, depth int) {
		for key, v := range jsonptr.Children(object) {
			path, rank := prefix+key, len(v)
			if i := slices.IndexFunc(paths, func(p string) bool { return strings.HasPrefix(p+".", path+".") }); i >= 0 {
				rank += (len(paths) - i) * len(value)
			} else if len(v)*3 < len(value) {
				continue
			}
			n := &node{Raw: v}
			open(n, maxMembers, &topic{})
			if (isArray(n) || isMap(n)) && rank > bestRank {
				best.raw, best.path, bestRank = v, path, rank
			} else if isRecord(n) && depth < maxDepth {
				search(v, path+".", depth+1)
			}
		}
	}
	if value[0] == '{' {
		search(value, "", 0)
	}
	return best
}

// itemPath returns the dotted path of the list's items, with a dot at its end.
func (l list) itemPath() string {
	path := l.path + "."
	if l.raw[0] == '{' {
		path += anyKey + "."
	}
	return strings.TrimPrefix(path, ".")
}

// resolve returns the path from the top of a field that a model may have named
// from the top, from the list's items, or from above the pointer.
func (l list) resolve(name, pointer string) (string, bool) {
	name = strings.NewReplacer("[]", "", "[*]", "").Replace(name)
	candidates := []string{name, l.itemPath() + name}
	above := slices.DeleteFunc(strings.Split(pointer, "/"), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
	if rest, ok := strings.CutPrefix(name, strings.Join(above, ".")+"."); ok {
		candidates = append(candidates, rest)
	}
	for _, path := range candidates {
		if !visit(l.within, path, 0, func(jsontext.Value) bool { return false }) {
			return path, true
		}
	}
	return "", false
}

func (l list) describe() string {
	if l.path == "" {
		return describe(l.within)
	}
	return fmt.Sprintf("%s; %s %s", describe(l.within), l.path, describe(l.raw))
}

// page is the part of a list that a query asks for.
type page struct {
	items           []item
	matching, total int
	// filter and order say how the items were chosen and sorted, if they were.
	filter, order string
}

// page returns up to limit items that match, in order, from q.Offset on. It holds
// no more items than it must, however long the list is.
func (l list) page(q Query, limit int) (p page, err error) {
	keep, err := l.filter(q)
	if err != nil {
		return p, err
	}
	p.filter = keep.words
	var by order
	if q.Sort != "" {
		if by, err = l.order(q, keep); err != nil {
			return p, err
		}
		p.order = fmt.Sprintf("by %s %s", q.Sort, by.scale)
		if by.path == "" {
			p.order = "by their own values " + by.String()
		}
	}
	end := min(q.Offset, len(l.raw)) + limit
	for it := range l.items() {
		p.total++
		if !keep.takes(it) {
			continue
		}
		p.matching++
		if q.Sort != "" {
			it.rank = by.first(it.value)
			p.items = append(p.items, it)
		} else if q.Offset < p.matching && p.matching <= end {
			p.items = append(p.items, it)
		}
		if len(p.items) > 2*end {
			p.items = by.sorted(p.items)[:end]
		}
	}
	if q.Offset > 0 && q.Offset >= p.matching {
		return p, fmt.Errorf("offset %d is past the end: there are %d items", q.Offset, p.matching)
	}
	if q.Sort != "" {
		p.items = by.sorted(p.items)[q.Offset:min(end, len(p.items))]
	}
	return p, nil
}

func (l list) items() iter.Seq[item] {
	return func(yield func(item) bool) {
		for key, v := range jsonptr.Children(l.raw) {
			if l.raw[0] == '[' {
				key = ""
			}
			if !yield(item{key: key, value: v}) {
				return
			}
		}
	}
}

// field returns the path, within an item, of a field that a model has named.
func (l list) field(name, pointer string) (string, bool) {
	if path, ok := l.resolve(name, pointer); ok && strings.HasPrefix(path, l.itemPath()) {
		return path[len(l.itemPath()):], true
	}
	// A field beside the list may have the same name as that of its items.
	_, ok := l.resolve(l.itemPath()+name, pointer)
	return name, ok
}

// values yields what the items that keep takes hold at a path.
func (l list) values(path string, keep filter) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for it := range l.items() {
			if !keep.takes(it) {
				continue
			}
			for v := range valuesAt(it.value, path) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func (l list) order(q Query, keep filter) (by order, err error) {
	name, descending := parseSort(q.Sort)
	path, ok := l.field(name, q.Pointer)
	if !ok {
		path = "" // plain values sort by themselves
		for it := range l.items() {
			if isContainer(it.value) {
				return by, fmt.Errorf("cannot sort by %q: this part %s", name, l.describe())
			}
		}
	}
	by = order{path: path, descending: descending}
	if by.scale, err = scaleOf(l.values(path, keep)); err != nil {
		return by, fmt.Errorf("cannot sort by %q: %w. Narrow the list with match, or read the field and compare", name, err)
	}
	return by, nil
}

// with returns the value with only these items in its list.
func (l list) with(items []item) jsontext.Value {
	start := cap(l.within) - cap(l.raw)
	out := append(jsontext.Value(nil), l.within[:start+1]...)
	for i, it := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if l.raw[0] == '{' {
			out = append(out, quote(it.key)+":"...)
		}
		out = append(out, it.value...)
	}
	return append(out, l.within[start+len(l.raw)-1:]...)
}
