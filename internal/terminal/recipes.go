package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/recipeinfo"
)

// PrintRecipes lists recipes, and then what is wrong with them. It fails if any call no
// longer fits. Checked says that there were tools to check them against.
func (c *Console) PrintRecipes(list []recipeinfo.Entry, checked bool) error {
	rows := [][]string{{"NAME", "CHECK", "INPUT", "DESCRIPTION"}}
	var findings []string
	failed := 0
	for i := range list {
		entry, verdict := &list[i], "ok"
		switch {
		case !checked:
			entry.Findings, verdict = nil, "-"
		case slices.ContainsFunc(entry.Findings, func(f recipeinfo.Finding) bool { return f.Fails }):
			verdict = "fails"
			failed++
		case len(entry.Findings) > 0:
			verdict = "partly checked"
		}
		for _, f := range entry.Findings {
			mark := map[bool]string{true: "error", false: "note"}[f.Fails]
			findings = append(findings, fmt.Sprintf("%s:%d: %s: %s", cmp.Or(entry.File, entry.Name), f.Line, mark, f.Message))
		}
		var fields []string
		properties, _ := jsonptr.Get(entry.Input, "/properties")
		for name := range jsonptr.Children(properties) {
			fields = append(fields, name)
		}
		rows = append(rows, []string{entry.Name, verdict, cmp.Or(strings.Join(fields, ", "), "-"), clip.Text(entry.Description, 80)})
	}
	if err := printList(c, list, rows, "There are no recipes. errand recipes save ID NAME makes one."); err != nil {
		return err
	}
	if findings != nil && !c.JSON {
		c.Printf("\n%s", strings.Join(findings, "\n"))
	}
	if !checked && len(list) > 0 {
		c.Notef("Their calls were not checked: give --api, --mcp or --tools.")
	}
	if failed > 0 {
		return fmt.Errorf("the check failed for %d of %d recipes", failed, len(list))
	}
	return nil
}
