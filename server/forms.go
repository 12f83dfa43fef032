package server

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// A shownForm names the event that showed a form, which may be in a sub-agent's session.
type shownForm struct {
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
}

// checkForm refuses a value that the schema of its form forbids.
func (s *Server) checkForm(ctx context.Context, caller Caller, form *shownForm, value jsontext.Value) error {
	if form == nil {
		return nil
	}
	session, err := s.open(attempting(ctx, Read), caller, form.Session)
	if err != nil {
		return err
	}
	events, err := s.rt.Store().Read(ctx, session.ID(), max(form.Seq, 1)-1, 1)
	if err != nil {
		return err
	}
	if err := session.confirm(ctx); err != nil {
		return err
	}
	var shown event.Component
	if len(events) > 0 {
		shown, _ = events[0].(event.Component)
	}
	if shown.Seq != form.Seq || shown.Component != "form" || given(value) == nil {
		return refuse(http.StatusBadRequest, `"form" names the ui.component event of a form, whose values go in "json"`)
	}
	raw, _ := jsonptr.Get(shown.Props, "/schema")
	validator, err := schema.CompileForm(raw)
	if err != nil {
		return refuse(http.StatusBadRequest, "this form cannot be checked, so answer in a message: %v", err)
	}
	if problems := validator.Validate(value); len(problems) > 0 {
		return refuse(http.StatusBadRequest, "%s", schema.List(problems))
	}
	return nil
}
