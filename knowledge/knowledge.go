// Package knowledge makes a folder of Markdown and text searchable by a model,
// with the index that ranks tools. Answers carry the files that they drew on.
package knowledge

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

const (
	// maxSize is the most text that one folder may hold.
	maxSize = 256 << 20
	found   = 4
)

var extensions = []string{".md", ".markdown", ".mdx", ".txt", ".text", ".rst"}

// Load reads the text files below dir, apart from hidden ones and links, and
// returns search_knowledge, a tool for an agent's Builtins. The zero config ranks
// by words alone, and another can add embeddings.
func Load(dir string, config index.Config) (*tool.Tool, error) {
	passages, err := read(dir)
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
		if err != nil || len(matches) == 0 {
			return tool.Result{Note: "No passage matched. Try other words."}, err
		}
		var best []passage
		for _, m := range matches {
			i, _ := strconv.Atoi(m.Tool.Name[1:])
			best = append(best, passages[i])
			if !slices.Contains(res.Sources, passages[i].Source) {
				res.Sources = append(res.Sources, passages[i].Source)
			}
		}
		res.Value, err = json.Marshal(best)
		return res, err
	}), nil
}

func read(dir string) (passages []passage, err error) {
	left := int64(maxSize)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && d.IsDir():
			return fs.SkipDir
		case hidden || !d.Type().IsRegular() || !slices.Contains(extensions, strings.ToLower(path.Ext(name))):
			return nil
		}
		text, err := textfile.Read(filepath.Join(dir, name), left)
		left -= int64(len(text))
		passages = append(passages, split(strings.ToValidUTF8(name, "\uFFFD"), string(text))...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the knowledge in %s (at most %d MiB): %w", dir, maxSize>>20, err)
	}
	if len(passages) == 0 {
		return nil, fmt.Errorf("%s holds no text to search: the files read are %s", dir, strings.Join(extensions, ", "))
	}
	return passages, nil
}
