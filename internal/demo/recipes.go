package demo

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/errand/errand/recipe"
)

//go:embed recipes/*.js
var recipeFiles embed.FS

// Recipes returns chores on the shop's wishlist, which need no model.
func Recipes() (recipes []*recipe.Recipe, err error) {
	files, err := fs.Glob(recipeFiles, "recipes/*.js")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := recipeFiles.ReadFile(file)
		if err != nil {
			return nil, err
		}
		r, err := recipe.Parse(strings.TrimSuffix(path.Base(file), ".js"), string(text))
		if err != nil {
			return nil, err
		}
		r.File = "demo/" + file
		recipes = append(recipes, r)
	}
	return recipes, nil
}
