package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/document"
	"github.com/errand/errand/internal/textfile"
)

// maxSize is the most text that one folder may hold.
const maxSize = 256 << 20

// read returns the passages of all the files below dir, and warns of those that it cannot read.
func read(dir string, logger *slog.Logger) (passages []passage, err error) {
	var others []string
	size := 0
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		// Word keeps a file that begins with ~$ beside one that is open.
		hidden := name != "." && (strings.HasPrefix(path.Base(name), ".") || strings.HasPrefix(path.Base(name), "~$"))
		var doc document.Document
		switch {
		case err != nil && name == ".":
			return err
		case hidden && d.IsDir():
			return fs.SkipDir
		case err != nil:
		case hidden || d.IsDir():
			return nil
		case !slices.Contains(document.Extensions(), strings.ToLower(path.Ext(name))):
			others = append(others, name)
			return nil
		case !d.Type().IsRegular():
			err = errors.New("it is a link, which could lead out of the folder: put a copy there")
		default:
			doc, err = readFile(filepath.Join(dir, name))
		}
		if err != nil {
			logger.Warn(fmt.Sprintf("%s is left out of the knowledge: %v", filepath.Join(dir, name), err))
		} else if doc.Doubt != "" {
			logger.Warn(fmt.Sprintf("%s may be misread: %s", filepath.Join(dir, name), doc.Doubt))
		}
		for _, p := range split(strings.ToValidUTF8(name, "\uFFFD"), doc.Lines) {
			passages, size = append(passages, p), size+len(p.Text)
		}
		if size > maxSize {
			return fmt.Errorf("its text is over %s: divide it among several folders", textfile.Size(maxSize))
		}
		return nil
	})
	kinds := strings.Join(document.Extensions(), ", ")
	if len(others) > 0 {
		logger.Warn(fmt.Sprintf("the knowledge in %s leaves out %s: the files read are %s", dir, nameSome(others), kinds))
	}
	if err != nil {
		return nil, fmt.Errorf("read the knowledge in %s: %w", dir, err)
	}
	if len(passages) == 0 {
		return nil, fmt.Errorf("%s holds no text to search: the files read are %s", dir, kinds)
	}
	return passages, nil
}

func readFile(name string) (document.Document, error) {
	file, err := os.Open(name)
	if err != nil {
		return document.Document{}, err
	}
	defer file.Close()
	data, err := textfile.ReadAll(file, document.MaxSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		err = fmt.Errorf("it is over %s: split the file", textfile.Size(document.MaxSize))
	}
	if err != nil {
		return document.Document{}, err
	}
	return document.Read(context.Background(), name, data)
}

func nameSome(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
