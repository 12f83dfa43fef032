package recipe_test

import (
	"errors"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/recipe"
)

func FuzzParseGivesAToolOrSaysWhyNot(f *testing.F) {
	f.Add("// Close old issues.\n//\n// input:\n//   label?: string\n//   days: {type: integer, minimum: 1, default: 90}\nfor (const i of await all(tools.listIssues, {})) await tools[`edit`]({...i});\nreturn input.days")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := recipe.Parse("close", text)
		if err != nil && !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("the refusal is not the author's to mend: %v", err)
		}
		if err == nil && r.Tool().Name == "" {
			t.Error("its tool has no name")
		}
	})
}
