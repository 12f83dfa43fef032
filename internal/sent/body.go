package sent

import (
	"iter"

	"github.com/cespare/xxhash/v2"
)

// maxBody is above what any provider takes, and bounds what a damaged record can unfold to.
const maxBody = 1 << 30

// Body returns the body of the first record. The others are those before it,
// newest first, and only as many are read as are needed.
func Body(records iter.Seq2[[]byte, error]) ([]byte, error) {
	next, stop := iter.Pull2(records)
	defer stop()
	r := reader{next: next, nodes: map[id]node{}}
	root, err := r.readOn()
	if err == nil {
		err = r.unfold(root)
	}
	return r.body, err
}

type reader struct {
	next  func() ([]byte, error, bool)
	nodes map[id]node
	body  []byte
}

// readOn takes in one more record. It keeps only nodes that match their ids, so none can contain itself.
func (r *reader) readOn() (root id, err error) {
	record, err, more := r.next()
	if err != nil {
		return 0, err
	}
	if !more {
		return 0, ErrDamaged
	}
	return read(record, func(n node) {
		if sum := xxhash.Sum64(n.content); n.branch && n.id == ^sum || !n.branch && n.id == sum {
			r.nodes[n.id] = n
		}
	})
}

func (r *reader) unfold(name id) error {
	n, found := r.nodes[name]
	for ; !found; n, found = r.nodes[name] {
		if _, err := r.readOn(); err != nil {
			return err
		}
	}
	if !n.branch {
		r.body = append(r.body, n.content...)
	}
	if len(r.body) > maxBody {
		return ErrDamaged
	}
	for child := range n.children {
		if err := r.unfold(child); err != nil {
			return err
		}
	}
	return nil
}
