// Package sent keeps the bodies of a session's model requests, each by what it adds
// to the one before.
//
// A body is cut where its content says so, which gives the same pieces wherever text
// is added, changed or dropped. The pieces are the leaves of a tree that is cut in
// the same way, and each node is named by its hash. A request's record holds only the
// nodes that the last record did not mention. So writing needs one earlier record,
// never an earlier body, and a session's records grow with its history alone.
package sent

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// A record is a stored format: the version, the root's id, and then nodes. A node is
// its id, its size times two, plus one for a branch, and its content. A leaf holds a
// piece of the body, and a branch the ids of its children.
const (
	version = 1
	idSize  = 8
)

// ErrDamaged is returned for records that do not add up to a body.
var ErrDamaged = errors.New("the record is incomplete or damaged")

type id = uint64

// Known is the nodes that a record mentions. Its zero value knows none.
type Known map[id]struct{}

// KnownFrom reads a stored record. One that cannot be read only makes the next one longer.
func KnownFrom(record []byte) Known {
	known := Known{}
	root, err := read(record, func(n node) {
		known[n.id] = struct{}{}
		for child := range n.children {
			known[child] = struct{}{}
		}
	})
	if err != nil {
		return nil
	}
	known[root] = struct{}{}
	return known
}

type node struct {
	id      id
	branch  bool
	content []byte
}

func (n node) children(yield func(id) bool) {
	for rest := n.content; n.branch && len(rest) >= idSize; rest = rest[idSize:] {
		if !yield(binary.LittleEndian.Uint64(rest)) {
			return
		}
	}
}

// A tree is the room in which one record is made.
type tree struct {
	body, ids, record []byte
	nodes             []placed
}

// A placed node knows where its children are among the tree's nodes.
type placed struct {
	node
	from, to int
}

var trees = sync.Pool{New: func() any { return new(tree) }}

// Record returns the record of a body that comes in pieces, given what the last record mentions.
func Record(last Known, body ...[]byte) []byte {
	t := trees.Get().(*tree)
	defer trees.Put(t)
	t.body, t.ids, t.nodes = t.body[:0], t.ids[:0], t.nodes[:0]
	for _, piece := range body {
		t.body = append(t.body, piece...)
	}
	t.addLeaves()
	for from := 0; len(t.nodes)-from > 1; {
		from = t.addBranches(from)
	}
	root := t.nodes[len(t.nodes)-1]
	t.record = binary.LittleEndian.AppendUint64(append(t.record[:0], version), root.id)
	t.write(root, last, true)
	return append([]byte(nil), t.record...)
}

// A leaf ends at the first place after minLeaf bytes where a rolling hash has
// cutBits zeros. That keeps them near 450 bytes, and spares hashing most of each.
const (
	minLeaf = 384
	maxLeaf = 4096
	cutBits = 6
)

func (t *tree) addLeaves() {
	for rest := t.body; len(rest) > 0 || len(t.nodes) == 0; {
		piece := rest[:leafSize(rest)]
		t.nodes = append(t.nodes, placed{node: node{id: xxhash.Sum64(piece), content: piece}})
		rest = rest[len(piece):]
	}
}

func leafSize(text []byte) int {
	end := min(len(text), maxLeaf)
	for i := minLeaf; i < end; i++ {
		if binary.LittleEndian.Uint64(text[i-8:])*0x9E3779B97F4A7C15>>(64-cutBits) == 0 {
			return i
		}
	}
	return end
}

// addBranches groups the level that begins at from, and returns where the new one begins.
func (t *tree) addBranches(from int) (next int) {
	const usual, most = 8, 64
	next = len(t.nodes)
	for i, first := from, from; i < next; i++ {
		t.ids = binary.LittleEndian.AppendUint64(t.ids, t.nodes[i].id)
		count := i + 1 - first
		if count > 1 && t.nodes[i].id%usual == 0 || count == most || i == next-1 {
			content := t.ids[len(t.ids)-count*idSize:]
			t.nodes = append(t.nodes, placed{node{^xxhash.Sum64(content), true, content}, first, i + 1})
			first = i + 1
		}
	}
	return next
}

// write adds a node and those below it, unless they are known. The branches on the
// way to the last leaf are written in any case, since the next request changes
// them, and can refer only to what this record mentions.
func (t *tree) write(n placed, known Known, last bool) {
	if _, ok := known[n.id]; ok && (!last || !n.branch) {
		return
	}
	size := uint64(len(n.content)) * 2
	if n.branch {
		size++
	}
	t.record = append(binary.AppendUvarint(binary.LittleEndian.AppendUint64(t.record, n.id), size), n.content...)
	_, stored := known[n.id]
	for i := n.from; i < n.to; i++ {
		if !stored || i == n.to-1 && t.nodes[i].branch {
			t.write(t.nodes[i], known, last && i == n.to-1)
		}
	}
}

// read gives take each node of a record, and returns its root.
func read(record []byte, take func(node)) (root id, err error) {
	if len(record) < 1+idSize || record[0] != version {
		return 0, ErrDamaged
	}
	for rest := record[1+idSize:]; len(rest) > 0; {
		size, n := binary.Uvarint(rest[min(idSize, len(rest)):])
		if n <= 0 || size/2 > uint64(len(rest)-idSize-n) {
			return 0, ErrDamaged
		}
		end := idSize + n + int(size/2)
		take(node{binary.LittleEndian.Uint64(rest), size%2 == 1, rest[idSize+n : end]})
		rest = rest[end:]
	}
	return binary.LittleEndian.Uint64(record[1:]), nil
}
