package tool

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/same"
)

// Join returns the tools of several sources, in order. Nil sources are skipped.
// Where names clash, the first tool keeps its name and a later one gets the
// position of its source as a suffix: "search", "search_2". So does an ID, if one
// API is given twice.
func Join(sources ...Source) Source {
	return &derived{
		sources: slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return s == nil }),
		derive:  concatenate,
	}
}

func concatenate(lists [][]*Tool) ([]*Tool, error) {
	originals := slices.Concat(lists...)
	// taken has the names and IDs of all sources. Only a clash needs it.
	taken := sync.OnceValue(func() map[string]bool {
		taken := map[string]bool{}
		for _, t := range originals {
			taken[t.Name], taken[t.ID] = true, true
		}
		return taken
	})
	var all []*Tool
	seen := make(map[string]bool, len(originals))
	for source, list := range lists {
		// moved maps a name or an ID that an earlier source has to what this source's tool has instead.
		moved, own := map[string]string{}, make(map[string]bool, len(list))
		unique := func(name string) string {
			given := name
			if name != "" && seen[name] {
				given = names.Unused(name, max(source+1, 2), taken())
			}
			if given != name && !own[name] {
				moved[name] = given
			}
			seen[name], own[name] = true, true
			return given
		}
		first := len(all)
		for _, t := range list {
			name, id := unique(t.Name), t.ID
			if id != t.Name {
				id = unique(id)
			} else {
				id = name
			}
			if name != t.Name || id != t.ID {
				renamed := *t
				renamed.Name, renamed.ID = name, id
				t = &renamed
			}
			all = append(all, t)
		}
		for i := first; i < len(all) && len(moved) > 0; i++ {
			all[i] = following(all[i], moved)
		}
	}
	return all, nil
}

// following returns t with a Change that calls its own source's tools by their new names.
func following(t *Tool, moved map[string]string) *Tool {
	if t.Change == nil {
		return t
	}
	now := func(name string) string { return cmp.Or(moved[name], name) }
	follower := *t
	follower.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
		change, err := t.Change(ctx, call, look.through(func(ctx context.Context, tool string, arguments jsontext.Value) (Result, error) {
			return look(ctx, now(tool), arguments)
		}))
		change.UndoTool = now(change.UndoTool)
		change.editUndo("", func(inverse Inverse) *Inverse {
			inverse.Tool = now(inverse.Tool)
			return &inverse
		})
		return change, err
	}
	return &follower
}

// derived is a source made from others. It derives its tools again only when
// theirs are new to it, as for another owner.
type derived struct {
	sources []Source
	derive  func([][]*Tool) ([]*Tool, error)
	latest  recent.Cache[[][]*Tool, []*Tool]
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
	return d.latest.Get(lists, sameLists, func() ([]*Tool, error) { return d.derive(lists) })
}

func sameLists(a, b [][]*Tool) bool { return slices.EqualFunc(a, b, same.Items) }
