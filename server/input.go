package server

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
)

const maxFiles = 100

// An upload is a file in a JSON body.
type upload struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (u upload) attachment() event.Attachment {
	if u.MediaType == "application/octet-stream" { // what clients say when they have not looked
		u.MediaType = ""
	}
	if u.Data == nil { // an empty file, and not one that is kept elsewhere
		u.Data = []byte{}
	}
	return event.Attachment{Name: u.Name, MediaType: u.MediaType, Data: u.Data}
}

// A message is what a person sends at once, as JSON or as a form.
type message struct {
	ID     string         `json:"id"`
	Text   string         `json:"text"`
	JSON   jsontext.Value `json:"json"`
	Files  []upload       `json:"files"`
	Schema jsontext.Value `json:"schema"`
	Page   *event.Page    `json:"page"`
	Form   *shownForm     `json:"form"`
}

func (m message) inputs(caller Caller) ([]event.Event, error) {
	if len(m.Files) > maxFiles {
		return nil, refuse(http.StatusBadRequest, "a message takes at most %d files", maxFiles)
	}
	origin := event.Origin{ID: m.ID, Human: true, Sender: caller.Name}
	var inputs []event.Event
	for _, f := range m.Files {
		inputs = append(inputs, event.File{Origin: origin, File: f.attachment()})
	}
	if value := given(m.JSON); value != nil {
		inputs = append(inputs, event.JSON{Origin: origin, Value: value})
	}
	if strings.TrimSpace(m.Text) != "" {
		inputs = append(inputs, event.Text{Origin: origin, Text: m.Text, Schema: given(m.Schema)})
	}
	if inputs == nil {
		return nil, refuse(http.StatusBadRequest, `the message is empty: give "text", "json" or "files"`)
	}
	return withPage(inputs, m.Page), nil
}

// given takes null for a field that was left out.
func given(value jsontext.Value) jsontext.Value {
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

func (s *Server) sendMessage(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var m message
	if err := decode(r, &m); err != nil {
		return err
	}
	return s.send(w, r, caller, m)
}

func (s *Server) uploadFiles(w http.ResponseWriter, r *http.Request, caller Caller) error {
	form, err := r.MultipartReader()
	if err != nil {
		return refuse(http.StatusUnsupportedMediaType, "send files as multipart/form-data")
	}
	var m message
	parts := formBuffer{declared: r.ContentLength}
	for len(m.Files) <= maxFiles {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form was cut short
			break
		}
		if err != nil {
			return unreadable(err)
		}
		data, err := parts.read(part)
		switch name := part.FormName(); {
		case err != nil:
			return unreadable(err)
		case name == "file":
			m.Files = append(m.Files, upload{part.FileName(), part.Header.Get("Content-Type"), data})
		case name == "text":
			m.Text = string(data)
		case name == "id":
			m.ID = string(data)
		case name == "page":
			if err := unmarshal(data, &m.Page); err != nil {
				return refuse(http.StatusBadRequest, `the field "page" is not a page in JSON: see /v1/openapi.yaml`)
			}
		default:
			return refuse(http.StatusBadRequest, `the form has an unknown field %.100q: use "file", "text", "id" and "page"`, name)
		}
	}
	return s.send(w, r, caller, m)
}

func (s *Server) send(w http.ResponseWriter, r *http.Request, caller Caller, m message) error {
	inputs, err := m.inputs(caller)
	if err != nil {
		return err
	}
	if err := s.checkForm(r.Context(), caller, m.Form, m.JSON); err != nil {
		return err
	}
	if err := s.checkBudget(r.Context(), caller, r.PathValue("id")); err != nil {
		return err
	}
	return s.start(w, r, caller, s.openForInput, func(session opened) (int64, error) { return session.Send(r.Context(), inputs...) })
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request, caller Caller) error {
	return s.start(w, r, caller, s.open, func(session opened) (int64, error) { return session.Resume(r.Context()) })
}

// A receipt gives the cursor from which to watch the work that a request began.
type receipt struct {
	SessionID string `json:"session_id"`
	After     int64  `json:"after"`
}

// start sets a session to work and replies with the cursor or, if the client
// would rather wait, with the outcome.
func (s *Server) start(w http.ResponseWriter, r *http.Request, caller Caller,
	open func(context.Context, Caller, string) (opened, error), begin func(opened) (after int64, err error),
) error {
	wait, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get("wait"), "false"))
	if err != nil {
		return refuse(http.StatusBadRequest, "wait must be true or false")
	}
	session, err := open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	after, err := begin(session)
	if err != nil {
		return err
	}
	if !wait || !s.mayRead(r.Context(), caller, session.info) { // the outcome has the agent's words
		return reply(w, http.StatusAccepted, receipt{session.ID(), after})
	}
	ctx, cancel := s.streamContext(r)
	defer cancel()
	result, err := session.await(ctx, caller, after)
	if bearer.Expired(ctx) { // the input is stored, and a 401 would have it sent again
		return reply(w, http.StatusAccepted, receipt{session.ID(), after})
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, result)
}

func (s *Server) stop(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err == nil {
		err = session.Stop(r.Context())
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, receipt{session.ID(), session.info.Seq})
}

func readEvent(r *http.Request) (event.Event, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	e, err := event.Unmarshal(body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not an event: %.300v", err)
	}
	if !event.IsInput(e) && !event.IsDisplay(e) {
		return nil, refuse(http.StatusBadRequest, "%.100q cannot be published: only messages, webhooks, signals and display events can", e.Name())
	}
	return e, nil
}

func (s *Server) publish(w http.ResponseWriter, r *http.Request, caller Caller) error {
	e, err := readEvent(r)
	if err != nil {
		return err
	}
	if _, signal := e.(event.Signal); !caller.Operator && !signal && !event.IsDisplay(e) {
		return refuse(http.StatusForbidden, "only an operator may publish in another's name: send a message to /messages")
	}
	session, err := s.openForInput(r.Context(), caller, r.PathValue("id"))
	if err == nil {
		err = session.Publish(r.Context(), e)
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, receipt{session.ID(), session.info.Seq})
}

func (s *Server) broadcast(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return refuse(http.StatusForbidden, "only an operator may broadcast")
	}
	e, err := readEvent(r)
	if err == nil {
		err = s.rt.Broadcast(r.Context(), e)
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, map[string]string{"name": e.Name()})
}
