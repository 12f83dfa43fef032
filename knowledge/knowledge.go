// Package knowledge makes a folder of documents searchable by a model,
// with the index that ranks tools. Answers carry the files that they drew on.
package knowledge

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// found is how many passages a search gives.
const found = 4

// Load reads the documents below dir, apart from hidden ones, and returns
// search_knowledge, a tool for an agent's Builtins. The zero config ranks by words
// alone, and another can add embeddings. A file that cannot be read is a warning
// in [slog.Default], and the others load.
func Load(dir string, config index.Config) (*tool.Tool, error) {
	return LoadWithLogger(dir, config, slog.Default())
}

// LoadWithLogger is [Load] with another place for its warnings.
func LoadWithLogger(dir string, config index.Config, logger *slog.Logger) (*tool.Tool, error) {
	passages, err := read(dir, logger)
	if err != nil {
		return nil, err
	}
	ranked := sync.OnceValue(func() *index.Index {
		entries := make([]*tool.Tool, len(passages))
		for i, p := range passages {
			entries[i] = &tool.Tool{
				Name: "#" + strconv.Itoa(i), Description: p.Text,
				Hints: func() tool.Hints {
					return tool.Hints{Summary: strings.TrimSuffix(p.Source, path.Ext(p.Source)) + " " + p.Section}
				},
			}
		}
		return index.New(entries, config)
	})
	type query struct {
		Query string `json:"query" jsonschema:"A few words that the passage would hold"`
	}
	description := fmt.Sprintf("Search the documents in %q. Use it before answering what they may cover, and name the sources that you use.", filepath.Base(dir))
	return tool.Read("search_knowledge", description, func(ctx context.Context, q query) (res tool.Result, err error) {
		matches, err := ranked().Search(ctx, index.Query{Text: q.Query, Top: found})
		if err != nil {
			return res, err
		}
		var chosen []int
		for _, m := range matches {
			i, _ := strconv.Atoi(m.Tool.Name[1:])
			chosen = append(chosen, i)
		}
		chosen = withLiteral(chosen, passages, q.Query)
		if len(chosen) == 0 {
			return tool.Result{Note: "No passage matched. Try other words."}, nil
		}
		var best []passage
		for _, i := range chosen {
			best = append(best, passages[i])
			if !slices.Contains(res.Sources, passages[i].Source) {
				res.Sources = append(res.Sources, passages[i].Source)
			}
		}
		res.Value, err = json.Marshal(best)
		return res, err
	}), nil
}
