package tool

import (
	"context"
	"slices"
	"sync"

	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/same"
)

// Join returns the tools of several sources, in order. Nil sources are skipped.
// Where names clash, the first tool keeps its name and a later one gets the
// position of its source as a suffix: "search", "search_2".
func Join(sources ...Source) Source {
	return &derived{
		sources: slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return s == nil }),
		derive:  concatenate,
	}
}

func concatenate(lists [][]*Tool) ([]*Tool, error) {
	all := slices.Concat(lists...)
	taken := make(map[string]bool, len(all))
	var clashes [][2]int // the positions of a tool and of its source
	i := 0
	for source, list := range lists {
		for _, t := range list {
			if taken[t.Name] {
				clashes = append(clashes, [2]int{i, source})
			}
			taken[t.Name] = true
			i++
		}
	}
	for _, clash := range clashes {
		renamed := *all[clash[0]]
		renamed.Name = names.Unused(renamed.Name, max(clash[1]+1, 2), taken)
		all[clash[0]] = &renamed
	}
	return all, nil
}

// derived is a source made from others. It derives its tools again only when
// theirs change.
type derived struct {
	sources []Source
	derive  func([][]*Tool) ([]*Tool, error)

	mu    sync.Mutex
	lists [][]*Tool
	tools []*Tool
}

func (d *derived) Tools(ctx context.Context) ([]*Tool, error) {
	lists := make([][]*Tool, len(d.sources))
	for i, source := range d.sources {
		var err error
		lists[i], err = source.Tools(ctx)
		if err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.EqualFunc(lists, d.lists, same.Slice) {
		tools, err := d.derive(lists)
		if err != nil {
			return nil, err
		}
		d.lists, d.tools = lists, tools
	}
	return d.tools, nil
}
