package selection

import (
	"context"

	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/tool/index"
)

// folds is how many parts the queries are cut into. Each part is ranked after
// learning from all the others.
const folds = 25

// taught ranks each query of a set after learning from the other folds.
func taught(ctx context.Context, set *querysets.Set) ranker {
	x := index.New(set.Tools, index.Config{})
	experience := map[string]*index.Experience{} // by query
	for fold := range folds {
		var examples []index.Example
		var held []string
		for i, q := range set.Queries {
			if i%folds == fold {
				held = append(held, q.Text)
			} else {
				examples = append(examples, index.Example{Query: q.Text, Tools: q.Gold})
			}
		}
		learnt := x.Learn(examples)
		for _, text := range held {
			experience[text] = learnt
		}
	}
	return searching(ctx, x, experience)
}
