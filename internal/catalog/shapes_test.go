package catalog_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

func withPrograms() catalog.Settings {
	runner := newTool("run", "Run a program.")
	runner.Script = func(context.Context, script.Setup) (script.Script, error) { return nil, errors.ErrUnsupported }
	return catalog.Settings{Builtins: tool.Set{runner}}
}

func TestShapesAreToldOnceAndOnlyForPrograms(t *testing.T) {
	const order = `{id,number,title,state,total:string,customer?:{id,name},created_at,…}`
	var tools tool.Set
	for _, each := range [][2]string{{"list", "[" + order + "]"}, {"create", order}, {"search", "[" + order + "]"}, {"get", order}} {
		made := newTool(each[0], "Orders.")
		made.ReadOnly, made.Returns = each[0] != "create", func() string { return each[1] }
		tools = append(tools, made)
	}
	descriptions := func(settings catalog.Settings) (list []string) {
		for _, definition := range newSession().selector(t, tools, settings).Definitions()[:len(tools)] {
			list = append(list, strings.TrimPrefix(definition.Description, "Orders."))
		}
		return list
	}
	wantNames(t, descriptions(catalog.Settings{}), "", "", "", "")
	wantNames(t, descriptions(withPrograms()),
		"\nReturns ["+order+"]", "\nReturns {id,number,…}", "\nReturns the same as list", "\nReturns one item as in list")
}

func TestAToolThatJoinsChangesNoShape(t *testing.T) {
	tools, err := querysets.OpenAPI(t.Context(), testenv.Data(t, "openapi", "gitea.json"))
	if err != nil {
		t.Fatal(err)
	}
	log := newSession()
	s := log.selector(t, tools, withPrograms())
	offered(t, s, "list the open issues of a repository")
	log.Emit(event.ModelRequested{Stage: event.StageCall})
	before, size := s.Definitions(), s.Tokens()
	if _, err := s.Search(t.Context(), "list the members of a team"); err != nil {
		t.Fatal(err)
	}
	after := s.Definitions()
	same := func(a, b model.Tool) bool { return a.Description == b.Description }
	if len(after) == len(before) || !slices.EqualFunc(before, after[:len(before)], same) || s.Tokens() <= size {
		t.Errorf("%d tools became %d, or changed", len(before), len(after))
	}
	if !strings.Contains(after[len(before)].Description, "\nReturns [") {
		t.Errorf("the best match of a search has no shape: %s", after[len(before)].Description)
	}
}

// Run it with -v for the figures.
func TestShapesGoWhereTheyAreNeededAndCostLittle(t *testing.T) {
	for _, name := range []string{"restbench-tmdb", "restbench-spotify"} {
		set, err := querysets.Load(t.Context(), testenv.Data(t, "select", name))
		if err != nil {
			t.Fatal(err)
		}
		s := newSession().selector(t, set.Tools, withPrograms())
		var size, spent, needed, told int
		for _, q := range set.Queries {
			_, definitions, n, err := s.First(t.Context(), q.Text, 1, catalog.Models{})
			if err != nil {
				t.Fatal(err)
			}
			size += n
			for _, definition := range definitions {
				_, shape, has := strings.Cut(definition.Description, "\nReturns ")
				spent += tokens.Estimate(shape)
				if each := s.Get(definition.Name).Tool; each.ReadOnly && each.Returns() != "" && slices.Contains(q.Gold, each.Operation) {
					needed++
					if has {
						told++
					}
				}
			}
		}
		t.Logf("%s: shapes add %d tokens to %d, and %d of %d needed reads have one", name, spent/len(set.Queries), (size-spent)/len(set.Queries), told, needed)
		if spent*4 > size-spent || told*10 < needed*8 {
			t.Errorf("%s: shapes cost too much, or go to the wrong tools", name)
		}
	}
}
