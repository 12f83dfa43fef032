package server

import (
	"context"
	"errors"
	"io/fs"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/recipeinfo"
	"github.com/errand/errand/store"
)

// Recipes is a *recipe.Book. A server without one does not link the engine of programs.
type Recipes interface {
	List(ctx context.Context, owner string) ([]recipeinfo.Entry, error)
	CheckInput(ctx context.Context, owner, name string, input jsontext.Value) error
	Delete(ctx context.Context, owner, name string) error
	CanWrite() bool
	Write(ctx context.Context, session *errand.Session, name, description string, replace bool) (path string, err error)
}

// withRecipes refuses an endpoint on a server that has none.
func (s *Server) withRecipes(handle endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		if s.config.Recipes == nil {
			return refuse(http.StatusNotFound, "this server has no recipes: start it with --recipes DIR")
		}
		return handle(w, r, caller)
	}
}

func (s *Server) listRecipes(w http.ResponseWriter, r *http.Request, caller Caller) (err error) {
	var page struct {
		Recipes []recipeinfo.Entry `json:"recipes"`
		CanSave bool               `json:"can_save"`
	}
	if s.config.Recipes == nil {
		return reply(w, http.StatusOK, page)
	}
	page.CanSave = caller.Operator && s.config.Recipes.CanWrite()
	page.Recipes, err = s.config.Recipes.List(r.Context(), caller.ID)
	if err != nil {
		return err
	}
	for i := range page.Recipes {
		if entry := &page.Recipes[i]; !entry.Own && !caller.Operator { // the operator's files are not theirs to read
			entry.File, entry.Text, entry.Findings = "", "", nil
		}
	}
	return reply(w, http.StatusOK, page)
}

func (s *Server) runRecipe(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var body struct {
		Input jsontext.Value `json:"input"`
	}
	if hasBody(r) {
		if err := decode(r, &body); err != nil {
			return err
		}
	}
	name := r.PathValue("name")
	// The input is checked first, so that a wrong one leaves no session behind.
	open := func(ctx context.Context, caller Caller, id string) (opened, error) {
		owner := caller.ID
		if session, err := s.open(ctx, caller, id); err == nil {
			owner = session.info.Owner
		}
		if err := s.config.Recipes.CheckInput(ctx, owner, name, body.Input); err != nil {
			return opened{}, err
		}
		return s.openForInput(ctx, caller, id)
	}
	return s.start(w, r, caller, open, func(session opened) (int64, error) {
		_, after, err := session.Call(r.Context(), name, body.Input, caller.Name)
		return after, err
	})
}

func (s *Server) saveRecipe(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return refuse(http.StatusForbidden, "only an operator may write a recipe into the folder: ask in chat to save one of your own")
	}
	var body struct {
		SessionID   string `json:"session_id"`
		Name        string `json:"name"`
		Description string `json:"description"`
		Replace     bool   `json:"replace"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	session, err := s.open(r.Context(), caller, body.SessionID)
	if err != nil {
		return err
	}
	path, err := s.config.Recipes.Write(r.Context(), session.Session, body.Name, body.Description, body.Replace)
	if errors.Is(err, fs.ErrExist) {
		return refuse(http.StatusConflict, "%v: choose another name, or replace it", err)
	} else if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, map[string]string{"name": body.Name, "file": path})
}

func (s *Server) deleteRecipe(w http.ResponseWriter, r *http.Request, caller Caller) error {
	err := s.config.Recipes.Delete(r.Context(), caller.ID, r.PathValue("name"))
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "you have saved no recipe of that name")
	} else if err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
