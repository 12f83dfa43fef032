package result

import (
	"bytes"
	"hash/crc32"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/tokens"
)

const (
	// anyKey stands in a path for each key of a map.
	anyKey = "*"
	// preview is how many tokens of a long text are shown before it earns more.
	preview = 50
	// longValue is the length in bytes beyond which a string is no name or id.
	longValue = 160
	// fewValues is the most that a field has if it sorts items into kinds.
	fewValues = 6
)

// field sums up every value at one dotted path, passing through arrays.
type field struct {
	key    string
	parent *field
	kids   []*field
	byKey  map[string]*field

	count int // of its occurrences
	size  int // in bytes
	lists int // the arrays and maps among its values
	items int // in those lists

	// These describe its leaves: scalars, and parts that were not opened.
	leaves    int
	blanks    int // null, "", [] and {}
	links     int
	leads     int // to another thing, by its id or its address
	times     int
	texts     int              // longer than preview
	mentioned int              // hold a word of the request
	tokens    int              // with long texts cut to a preview
	moreText  int              // tokens beyond the previews
	distinct  []jsontext.Value // the first few
	sum       uint32           // equal for fields that hold the same values

	role   role
	weight float64 // how likely the model is to need it
	named  bool    // by the request
	marks  bool    // the few items that the request mentions
	needed bool    // though the request does not name it
	spare  bool    // says again what another field says
	cost   int     // in tokens, without its children

	shown     bool
	textLimit int // tokens of each text
}

// survey gathers the fields of a tree and weighs them for a request.
func survey(tree *node, about *topic) *field {
	root := &field{count: 1, size: len(tree.Raw), weight: 1}
	root.add(tree, about)
	root.weigh(about, 0)

	// Of fields that hold the same values, the weightiest speaks for the others.
	best := map[uint32]*field{}
	for f := range root.all() {
		if f.leaves == 0 || f.blanks == f.leaves || f.tokens <= 5*f.leaves {
			continue
		}
		other := best[f.sum]
		if other != nil && other.parent == f.parent {
			continue // that two dates of one object agree is worth knowing
		}
		if other == nil || f.weight > other.weight {
			best[f.sum], f = f, other
		}
		if f != nil {
			f.weight /= 3
		}
	}
	return root
}

func (f *field) add(n *node, about *topic) {
	if n.Len() == 0 {
		f.addLeaf(n.Raw, about)
		return
	}
	keyed := isMap(n)
	if keyed || isArray(n) {
		f.lists++
		f.items += n.Len()
	}
	for _, kid := range n.Children {
		holder := f
		if keyed {
			holder = f.child(anyKey, kid)
			holder.tokens += tokens.Estimate(kid.Key) + 1
		} else if !isArray(n) {
			holder = f.child(kid.Key, kid)
			if leadsAway(kid, holder.role, n) {
				holder.leads++
			}
		}
		holder.add(kid, about)
	}
}

var idPattern = lazy.Regexp(`^(\d+|[\w-]*\d[\w-]{5,}|[A-Z]+-\d+)$`)

// leadsAway reports whether a member, such as "issue_url" or "order_id", leads
// to a thing that is not its object itself.
func leadsAway(member *node, r role, object *node) bool {
	id := member.Raw
	switch {
	case isBlank(id) || isContainer(id):
		return false
	case bytes.HasPrefix(id, []byte(`"http`)):
		id = bytes.TrimRight(id, `/"`)
		id = id[bytes.LastIndexByte(id, '/')+1:]
		if !idPattern().Match(id) || hasWord(member.Key, "avatar", "image", "icon", "photo", "picture", "thumbnail") {
			return false
		}
	case r != reference || !hasWord(member.Key, "id", "number", "key") || hasWord(member.Key, "node"):
		return false
	}
	id = bytes.Trim(id, `"`)
	return !slices.ContainsFunc(object.Children, func(m *node) bool {
		return bytes.Equal(bytes.Trim(m.Raw, `"`), id) && roleOf(m.Key) == identifier
	})
}

// child counts n as an occurrence of the field below f that has this key.
func (f *field) child(key string, n *node) *field {
	kid := f.byKey[key]
	if kid == nil {
		if f.byKey == nil {
			f.byKey = map[string]*field{}
		}
		kid = &field{key: key, parent: f, role: roleOf(nameOf(key))}
		f.byKey[key], f.kids = kid, append(f.kids, kid)
	}
	kid.count++
	kid.size += len(n.Raw)
	return kid
}

func (f *field) addLeaf(v jsontext.Value, about *topic) {
	f.leaves++
	if len(f.distinct) <= fewValues && !slices.ContainsFunc(f.distinct, func(seen jsontext.Value) bool { return bytes.Equal(seen, v) }) {
		f.distinct = append(f.distinct, v)
	}
	f.sum = crc32.Update(f.sum, crc32.IEEETable, v)
	cost := tokens.Estimate(v)
	switch {
	case isBlank(v):
		f.blanks++
	case v[0] != '"':
		cost++ // a string's quotes share a token with the comma
	case bytes.HasPrefix(v, []byte(`"http`)) && bytes.Contains(v, []byte("://")):
		f.links++
	case len(v) > 11 && v[1] <= '2' && v[5] == '-' && v[8] == '-':
		f.times++
	case len(v) <= longValue && !f.isID() && about.mentions(v):
		f.mentioned++
	}
	if v[0] == '"' && len(v) > longValue && cost > preview {
		f.texts++
		f.moreText += cost - preview
		cost = preview + 8 // and the mark of the cut
	}
	f.tokens += cost
}
