package wire

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/go-json-experiment/json"
)

// List is the items of a JSON array, each after a comma.
type List struct {
	items bytes.Buffer
	err   error
}

// Add encodes an item.
func (l *List) Add(item any) {
	l.items.WriteByte(',')
	l.err = cmp.Or(l.err, json.MarshalWrite(&l.items, item, encoding))
}

// take empties the list, and returns what it held in a slice of just that size.
func (l *List) take() []byte {
	defer l.items.Reset()
	return bytes.Clone(l.items.Bytes())
}

var spareLists = sync.Pool{New: func() any { return new(List) }}

func (l *List) release() {
	l.items.Reset()
	l.err = nil
	spareLists.Put(l)
}
