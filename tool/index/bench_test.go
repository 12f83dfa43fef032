package index_test

import (
	"fmt"
	"testing"

	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// tenThousand repeats tools under new names.
func tenThousand(tools []*tool.Tool) []*tool.Tool {
	many := make([]*tool.Tool, 10_000)
	for i := range many {
		t := *tools[i%len(tools)]
		t.Name = fmt.Sprint(t.Name, "_", i/len(tools))
		many[i] = &t
	}
	return many
}

func BenchmarkSearch(b *testing.B) {
	seal := loadSet(b, "seal-tools")
	for name, set := range map[string]*querysets.Set{
		"long requests": seal,
		"operations": {Tools: loadAPI(b, "openapi", "gitea.json"), Queries: []querysets.Query{
			{Text: "list the open issues in acme/widgets"},
			{Text: "create a repository, then add a label to it and invite Ada as a collaborator"},
		}},
	} {
		x := index.New(tenThousand(set.Tools), index.Config{})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				search(b, x, index.Query{Text: set.Queries[i%len(set.Queries)].Text})
			}
		})
	}
}

// BenchmarkNew includes the first reading of each operation's hints.
func BenchmarkNew(b *testing.B) {
	path := testenv.Data(b, "openapi", "kubernetes.json")
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		tools, err := querysets.OpenAPI(b.Context(), path)
		if err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
		index.New(tools, index.Config{})
	}
}

// A run learns afresh from at most 1,000 lessons: a person's and the operator's.
func BenchmarkLearn(b *testing.B) {
	set := loadSet(b, "toole")
	var examples []index.Example
	for _, q := range set.Queries {
		examples = append(examples, index.Example{Query: q.Text, Tools: q.Gold})
	}
	x := index.New(set.Tools, index.Config{})
	for b.Loop() {
		search(b, x, index.Query{Text: examples[0].Query, Experience: x.Learn(examples)})
	}
}
