package wiring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/fill"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/tool"
)

// withRecipes adds the recipes to the main agent's other tools.
func (s *Setup) withRecipes(ctx context.Context, others tool.Source) (_ tool.Source, err error) {
	if s.Recipes == "" && !s.savesRecipes && s.shopRecipes == nil {
		return others, nil
	}
	s.Book, err = recipe.Open(ctx, others, recipe.Config{Dir: string(s.Recipes), Bundled: s.shopRecipes, Personal: s.savesRecipes, Unowned: Operator})
	return s.Book, err
}

// OpenRecipes returns the recipes with the store and all the tools that they could
// call. It needs no model, and no address for the API.
func (s *Setup) OpenRecipes(ctx context.Context) (*recipe.Book, error) {
	agent := &errand.Agent{Personal: s.PersonalFields()}
	err := s.addExtras(agent, s.Agent)
	if err != nil {
		return nil, err
	}
	s.savesRecipes = s.HasPrograms()
	agent.Tools, err = s.Catalogue(ctx)
	if err != nil && !errors.Is(err, ErrNoTools) {
		return nil, err
	}
	if s.Book == nil {
		s.Book, _ = recipe.Open(ctx, nil, recipe.Config{}) // it has nothing to read
	}
	_, err = s.Runtime(ctx, agent, false)
	return s.Book, err
}

// SaveRecipe writes a session's last program into the folder, and returns the file's
// path. It leaves the folder's other files unread, since one may be what it mends.
func (s *Setup) SaveRecipe(ctx context.Context, session, name, description string, replace bool) (string, error) {
	dir := string(s.Recipes)
	s.Recipes = ""
	if _, err := s.OpenRecipes(ctx); err != nil {
		return "", err
	}
	r, err := recipe.FromSession(ctx, s.runtime.Session(session), name, description)
	if err == nil {
		err = s.Book.CheckFree(ctx, r)
	}
	if err != nil {
		return "", err
	}
	return r.Write(dir, replace)
}

// withoutSaving keeps an agent that may not run programs from saving one and running that.
func withoutSaving(source tool.Source) tool.Source {
	return tool.Policy{Exclude: []tool.Selector{{Name: tool.Patterns{recipe.SaveName}}}}.Apply(source)
}

// checkRoutes refuses a webhook's route whose recipe could never run.
func (s *Setup) checkRoutes(ctx context.Context) error {
	for name, forge := range map[string]config.Forge{"github": s.GitHub, "gitlab": s.GitLab} {
		for i, route := range forge.Routes {
			if route.Recipe == "" {
				continue
			}
			if key, err := s.checkRoute(ctx, route); err != nil {
				return s.FaultAt(fmt.Sprintf("/%s/routes/%d/%s", name, i, key), err)
			}
		}
	}
	return nil
}

// checkRoute also returns the key that is at fault.
func (s *Setup) checkRoute(ctx context.Context, route config.Route) (key string, err error) {
	t, err := s.FindTool(ctx, route.Recipe)
	if err != nil {
		return "recipe", err
	}
	if field, err := fill.CheckPayload(route.Input); err != nil {
		return "input/" + field, err
	}
	f, err := form.New(t, nil)
	if err != nil {
		return "recipe", err
	}
	input, err := json.Marshal(route.Input)
	if err != nil {
		return "input", err
	}
	for _, problem := range f.Check(f.Repair(input)) { // what comes from the payload is checked as it comes
		name, _, _ := strings.Cut(strings.TrimPrefix(problem.Path, "/"), "/")
		if !fromPayload(route.Input[name]) || !declares(f.Editable(), name) {
			return "input/" + name, errors.New(problem.Message)
		}
	}
	return "", nil
}

func fromPayload(value jsontext.Value) bool { return strings.Contains(string(value), "{{") }

func declares(schema jsontext.Value, field string) bool {
	_, found := jsonptr.Get(schema, jsonptr.Append("/properties", field))
	return found
}

// FindTool returns the recipe, or other tool of the catalogue, with a name.
func (s *Setup) FindTool(ctx context.Context, name string) (*tool.Tool, error) {
	source, err := s.Catalogue(ctx)
	if errors.Is(err, ErrNoTools) {
		return nil, fmt.Errorf("there is no recipe %.64q: name their folder with --recipes or recipes", name)
	} else if err != nil {
		return nil, err
	}
	tools, err := source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, t := range tools {
		switch {
		case t.Name == name && t.Permission == tool.Deny:
			return nil, fmt.Errorf("the policy denies %s", name)
		case t.Name == name:
			return t, nil
		case slices.Contains(t.Tags, recipe.Tag):
			known = append(known, t.Name)
		}
	}
	if nearest := names.Nearest(name, known, 1); len(nearest) > 0 {
		return nil, fmt.Errorf("there is no recipe %.64q: did you mean %q?", name, nearest[0])
	}
	return nil, fmt.Errorf("there is no recipe %.64q that the policy allows: errand recipes lists them", name)
}
