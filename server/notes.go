package server

import (
	"errors"
	"net/http"

	"github.com/errand/errand/memory"
	"github.com/errand/errand/store"
)

// onNotes makes an endpoint for the caller's own notes. An operator may name another owner.
func (s *Server) onNotes(handle func(w http.ResponseWriter, r *http.Request, owner string) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		if s.config.Notes == nil {
			return refuse(http.StatusNotFound, "this server keeps no notes: start it with --builtins memory (Config.Notes)")
		}
		owner, named := s.config.Notes.OwnerOf(store.Info{Meta: store.Meta{Owner: caller.ID}}), r.URL.Query().Get("owner")
		switch {
		case named != "" && caller.Operator:
			owner = named
		case named != "" && named != owner:
			return refuse(http.StatusForbidden, "only an operator may name another owner")
		case owner == "":
			return refuse(http.StatusForbidden, "the caller %q is not one person, and has no notes", caller.Name)
		}
		err := handle(w, r, owner)
		if errors.Is(err, memory.ErrNoNote) {
			return refuse(http.StatusNotFound, "%v", err)
		}
		return err
	}
}

func (s *Server) listNotes(w http.ResponseWriter, r *http.Request, owner string) error {
	notes, err := s.config.Notes.List(r.Context(), owner)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Notes    []memory.Note `json:"notes"`
		MaxNotes int           `json:"max_notes"`
		MaxBytes int           `json:"max_bytes"`
	}{notes, memory.MaxNotes, memory.MaxBytes})
}

// writeNote corrects the note that the path names, or adds one.
func (s *Server) writeNote(w http.ResponseWriter, r *http.Request, owner string) (err error) {
	var body struct {
		Text string `json:"text"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	var note memory.Note
	if id := r.PathValue("note"); id != "" {
		note, err = s.config.Notes.Correct(r.Context(), owner, id, body.Text)
	} else {
		note, err = s.config.Notes.Add(r.Context(), owner, body.Text)
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, note)
}

func (s *Server) deleteNote(w http.ResponseWriter, r *http.Request, owner string) error {
	err := s.config.Notes.Delete(r.Context(), owner, r.PathValue("note"))
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
