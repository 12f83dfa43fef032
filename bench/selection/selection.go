// Package selection measures how often the index finds every tool that a
// request needs.
package selection

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

const top = 10

// Row is the result on one set.
type Row struct {
	Set            string
	Tools, Queries int
	BM25, Errand   Score
	// Taught is errand's after learning from the set's other queries.
	Taught Score
	// Embeddings is nil without an embedding server.
	Embeddings *Score
}

// Score is the percentage of queries whose every tool is in the top 10. The
// index was tuned on the first, third, fifth... query of each set, and HeldOut
// counts only the others.
type Score struct{ All, HeldOut float64 }

func (s Score) String() string { return fmt.Sprintf("%.1f (%.1f)", s.All, s.HeldOut) }

// Table has a row for each set.
type Table []Row

// String returns the table in Markdown.
func (t Table) String() string {
	var b strings.Builder
	b.WriteString("Queries with every needed tool in the top 10, in percent (and in the half that was not tuned on)\n\n")
	b.WriteString("| set | tools | queries | plain BM25 | errand | after learning | with embeddings |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range t {
		embeddings := "not run"
		if r.Embeddings != nil {
			embeddings = r.Embeddings.String()
		}
		fmt.Fprintf(&b, "| %s | %d | %d | %v | %v | %v | %s |\n", r.Set, r.Tools, r.Queries, r.BM25, r.Errand, r.Taught, embeddings)
	}
	return b.String()
}

// Measure runs each set in the folders of dir. If embeddingsURL is not empty, it
// is the base URL of an OpenAI-compatible embedding server.
func Measure(ctx context.Context, dir, embeddingsURL string) (Table, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*", "queries.jsonl"))
	if err != nil || len(files) == 0 {
		return nil, fmt.Errorf("%s has no folder with a queries.jsonl", dir)
	}
	var table Table
	for _, file := range files {
		row, err := measure(ctx, filepath.Dir(file), embeddingsURL)
		if err != nil {
			return nil, err
		}
		table = append(table, row)
	}
	return table, nil
}

func measure(ctx context.Context, dir, embeddingsURL string) (Row, error) {
	set, err := querysets.Load(ctx, dir)
	if err != nil {
		return Row{}, err
	}
	row := Row{Set: filepath.Base(dir), Tools: len(set.Tools), Queries: len(set.Queries)}
	row.BM25, err = score(set, plainBM25(set.Tools))
	if err != nil {
		return row, err
	}
	row.Taught, err = score(set, taught(ctx, set))
	if err != nil {
		return row, err
	}
	row.Errand, err = score(set, searching(ctx, index.New(set.Tools, index.Config{}), nil))
	if err != nil || embeddingsURL == "" {
		return row, err
	}
	embedder := openai.NewEmbedder("all-MiniLM-L6-v2", model.Config{BaseURL: embeddingsURL})
	fused, err := score(set, searching(ctx, index.New(set.Tools, index.Config{Embedder: embedder}), nil))
	row.Embeddings = &fused
	return row, err
}

// ranker returns the top tools for a query.
type ranker func(query string) ([]*tool.Tool, error)

// searching ranks by an index, and by the experience that is given for each query, if any.
func searching(ctx context.Context, x *index.Index, experience map[string]*index.Experience) ranker {
	return func(query string) (found []*tool.Tool, err error) {
		matches, err := x.Search(ctx, index.Query{Text: query, Experience: experience[query], Top: top})
		for _, m := range matches {
			found = append(found, m.Tool)
		}
		return found, err
	}
}

func score(set *querysets.Set, rank ranker) (s Score, err error) {
	for i, q := range set.Queries {
		found, err := rank(q.Text)
		if err != nil {
			return s, err
		}
		if q.Complete(found) {
			s.All += 100 / float64(len(set.Queries))
			if i%2 == 1 {
				s.HeldOut += 100 / float64(len(set.Queries)/2)
			}
		}
	}
	return s, nil
}
