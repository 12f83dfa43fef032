package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/textfile"
)

const maxFile = 1 << 20

// Load reads each NAME.js in the folders, in order of name. It passes over hidden
// files and subfolders. It returns the good recipes, and an error for all the others.
func Load(dirs ...string) (recipes []*Recipe, err error) {
	var faults []error
	known := byName{}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			faults = append(faults, fmt.Errorf("read the recipes: %w", err))
		}
		for _, entry := range entries {
			if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !strings.EqualFold(filepath.Ext(entry.Name()), ".js") {
				continue
			}
			r, err := readFile(filepath.Join(dir, entry.Name()))
			if err == nil {
				err = known.add(r)
			}
			if err != nil {
				faults = append(faults, err)
				continue
			}
			recipes = append(recipes, r)
		}
	}
	return recipes, errors.Join(faults...)
}

func readFile(path string) (*Recipe, error) {
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	r := &Recipe{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Text: string(text), File: path}
	return r, r.parse()
}

// byName holds recipes by the loose form of their names.
type byName map[string]*Recipe

func (known byName) add(r *Recipe) error {
	name := names.Loose(r.Name)
	if other := known[name]; other != nil {
		return r.fault(1, "%s has the same name, apart from any letter case, - and _: rename one", other.File)
	}
	known[name] = r
	return nil
}

// Write puts the recipe into a folder, which it makes if need be, and returns the
// file's path. Unless replace is set, a recipe of that name is left alone, and the
// error matches [fs.ErrExist].
func (r *Recipe) Write(dir string, replace bool) (path string, err error) {
	if err := errors.Join(CheckName(r.Name), os.MkdirAll(dir, 0o777)); err != nil {
		return "", err
	}
	path = filepath.Join(dir, r.Name+".js")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if alike(r.Name+".js")(entry.Name()) && (!replace || entry.Name() != r.Name+".js") {
			return "", fmt.Errorf("%s: %w", filepath.Join(dir, entry.Name()), fs.ErrExist)
		}
	}
	// A server that reads the folder sees the whole file or none of it.
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(r.Text)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return "", err
	}
	if replace {
		return path, os.Rename(draft.Name(), path)
	}
	return path, os.Link(draft.Name(), path) // which fails if another has just made the file
}
