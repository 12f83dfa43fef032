package paging

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
)

// digest stands for an item, a page or a request, so that none has to be kept.
type digest = [sha256.Size]byte

// history tells new items from those that an earlier page had. It never takes two
// items of one page for the same.
type history struct {
	idField string // dotted; "" to work it out
	ids     map[digest]bool
	// sharedIDs says that one page had an id twice, so ids tell nothing apart.
	sharedIDs bool
	previous  []digest // the last page's items
}

var idFields = strings.Fields("id Id ID _id uuid uid sid gid guid metadata.uid node.id sha")

// id returns what identifies an item, or nil.
func (h *history) id(item *jsontree.Node) *jsontree.Node {
	fields := idFields
	if h.idField != "" {
		fields = []string{h.idField}
	}
	for _, field := range fields {
		value := item
		for name := range strings.SplitSeq(field, ".") {
			value = value.Get(name)
		}
		if !isEmpty(value) {
			return value
		}
	}
	return nil
}

// fresh returns the items that are new. growth is how much the total has grown
// since the last page, or -1 if there is no total.
func (h *history) fresh(items []*jsontree.Node, growth int) []*jsontree.Node {
	if len(items) == 0 {
		return nil
	}
	var ids, contents []digest
	for _, item := range items {
		contents = append(contents, sha256.Sum256(item.Raw))
		if id := h.id(item); id != nil {
			// A file and a folder may have the same number.
			ids = append(ids, sha256.Sum256(slices.Concat(id.JSON(), cmp.Or(item.Get("type"), item.Get("kind")).JSON())))
		}
	}
	previous := h.previous
	h.previous = contents
	h.sharedIDs = h.sharedIDs || !distinct(ids)
	if len(ids) == len(items) && !h.sharedIDs {
		var fresh []*jsontree.Node
		for i, id := range ids {
			if !h.ids[id] {
				h.ids[id], fresh = true, append(fresh, items[i])
			}
		}
		return fresh
	}
	// Without ids, equal items may well be two. They are one only if the page begins
	// as the last one ended, and either the list has grown or its items are names.
	named := items[0].Is('"') || items[0].Get("name") != nil
	if growth > 0 || growth < 0 && named && distinct(previous) && distinct(contents) {
		start := slices.Index(previous, contents[0])
		if overlap := len(previous) - start; start >= 0 && overlap <= len(items) && slices.Equal(previous[start:], contents[:overlap]) {
			return items[overlap:]
		}
	}
	return items
}

func distinct(list []digest) bool {
	seen := make(map[digest]bool, len(list))
	for _, d := range list {
		seen[d] = true
	}
	return len(seen) == len(list)
}

// position returns the value by which a request names the item that it goes on from.
func (h *history) position(item *jsontree.Node) *jsontree.Node {
	if cursor := item.Get("cursor"); h.idField == "" && !isEmpty(cursor) {
		return cursor
	}
	if id := h.id(item); id != nil || h.idField != "" {
		return id
	}
	// A membership goes by the id of its member.
	var inner []*jsontree.Node
	for _, member := range item.Members() {
		if id := h.id(member); id != nil {
			inner = append(inner, id)
		}
	}
	if len(inner) != 1 {
		return nil
	}
	return inner[0]
}

// descending reports whether two ids are numbers, of which the first is the greater.
func descending(first, last *jsontree.Node) bool {
	a, b := jsonptr.Number([]byte(jsonptr.Text(first.JSON()))), jsonptr.Number([]byte(jsonptr.Text(last.JSON())))
	return a != nil && b != nil && a.Cmp(b) > 0
}

// inOrder reports whether the ids that are numbers only rise, or only fall.
func (h *history) inOrder(items []*jsontree.Node) bool {
	rises, falls := false, false
	for i := 1; i < len(items); i++ {
		a, b := h.position(items[i-1]), h.position(items[i])
		rises, falls = rises || descending(b, a), falls || descending(a, b)
	}
	return !rises || !falls
}
