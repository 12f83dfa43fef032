package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
)

// usualRecipes is the folder that these commands use if the settings name none.
const usualRecipes = "recipes"

func (a *app) recipes() *cobra.Command {
	c := &cobra.Command{
		Use:   "recipes",
		Short: "List the recipes and check them against the API; save or run one",
		Long: `List the recipes, and check each of their calls against today's tools. Nothing is called.

The status is 1 if a call no longer fits. The folder is ./recipes unless the settings name another.`,
		Example: `  errand recipes --api openapi.json
  errand recipes save s_4kq7 close-stale
  errand recipes run close-stale --input '{"days":90}' --api openapi.json`,
	}
	c.AddCommand(a.saveRecipe(), a.runRecipe(), a.deleteRecipe())
	return a.command(c, slices.Concat(toolFlags, storeFlags), func(ctx context.Context, _ []string) error {
		a.findRecipes(c)
		book, err := a.setup.OpenRecipes(ctx)
		if err != nil {
			return terminal.BadInput(err)
		}
		list, err := book.List(ctx, "")
		if err != nil {
			return err
		}
		return a.console.PrintRecipes(list, a.setup.HasOtherTools())
	})
}

// findRecipes sets the flag too, so that a suggested command has it.
func (a *app) findRecipes(c *cobra.Command) {
	if _, err := os.Stat(usualRecipes); err == nil && a.setup.Recipes == "" {
		a.setup.Recipes = usualRecipes
		_ = c.Flags().Set("recipes", usualRecipes) // a setting takes any value
	}
}

func (a *app) saveRecipe() *cobra.Command {
	c := &cobra.Command{
		Use:               "save ID NAME",
		Short:             "Write a session's last program into the folder of recipes",
		Example:           `  errand recipes save s_4kq7 close-stale --description "Close the issues that have gone quiet"`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeSessions,
	}
	description := c.Flags().String("description", "", "the `TEXT` by which a model finds it (default: the request that led to the program)")
	replace := c.Flags().Bool("replace", false, "overwrite a recipe of that name")
	return a.command(c, []string{"recipes DIR", "store STORE"}, func(ctx context.Context, args []string) error {
		named := a.setup.Recipes != ""
		a.setup.Recipes = cmp.Or(a.setup.Recipes, usualRecipes)
		path, err := a.setup.SaveRecipe(ctx, args[0], args[1], *description, *replace)
		if errors.Is(err, fs.ErrExist) {
			return terminal.BadInput(fmt.Errorf("%w: choose another name, or give --replace", err))
		} else if err != nil {
			return unknownSession(err)
		}
		if !named {
			a.console.Notef("--recipes %s makes it a tool.", usualRecipes)
		}
		if a.setup.JSON {
			return a.console.PrintJSON(map[string]string{"file": path})
		}
		a.console.Printf("%s", path)
		return nil
	})
}

func (a *app) runRecipe() *cobra.Command {
	c := &cobra.Command{
		Use:     "run NAME",
		Short:   "Run a recipe with no model, and print what it returns as JSON",
		Example: `  errand recipes run close-stale --input '{"days":90}' --api openapi.json`,
		Args:    cobra.ExactArgs(1),
	}
	given := c.Flags().String("input", "", "the recipe's input: `JSON`, @FILE or -")
	flags := slices.Concat(toolFlags, storeFlags, []string{"yes", "session ID", "out DIR", "timeout TIME"})
	return a.command(c, flags, func(ctx context.Context, args []string) error {
		input, err := a.readJSON(c, "input", *given)
		if err != nil {
			return terminal.BadInput(err)
		}
		a.findRecipes(c)
		talk, err := a.conversation(c, cmp.Or(a.setup.Session, errand.NewID("s_")), true)
		if err != nil {
			return err
		}
		if a.setup.Book == nil {
			return terminal.BadInput(errors.New("there are no recipes: name their folder with --recipes"))
		}
		info, _ := talk.Session.Info(ctx) // a new session has no owner
		if err := a.setup.Book.CheckInput(ctx, info.Owner, args[0], input); err != nil {
			return err
		}
		if _, err := talk.Open(ctx); err != nil {
			return err
		}
		return talk.Call(ctx, args[0], input)
	})
}

func (a *app) deleteRecipe() *cobra.Command {
	c := &cobra.Command{Use: "delete NAME", Short: "Delete a recipe that you saved in chat", Args: cobra.ExactArgs(1)}
	return a.command(c, slices.Concat(toolFlags, storeFlags), func(ctx context.Context, args []string) error {
		book, err := a.setup.OpenRecipes(ctx)
		if err != nil {
			return terminal.BadInput(err)
		}
		return book.Delete(ctx, "", args[0])
	})
}
