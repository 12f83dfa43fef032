package server

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"time"
)

// A pastSet sums up a change set. Its rows are in the event at SessionID and Seq.
type pastSet struct {
	SetID     string    `json:"set_id"`
	SessionID string    `json:"session_id"`
	Seq       int64     `json:"seq"`
	Time      time.Time `json:"time"`
	Undoes    string    `json:"undoes,omitzero"`
	// Summary and Subject are those of the first row.
	Summary  string `json:"summary"`
	Subject  string `json:"subject,omitzero"`
	Rows     int    `json:"rows"`
	Done     int    `json:"done"`
	Undoable int    `json:"undoable"`
}

func (s *Server) listChanges(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	sets, err := session.Changes(r.Context())
	if err != nil {
		return err
	}
	list := make([]pastSet, len(sets))
	for i, set := range sets {
		list[i] = pastSet{
			SetID: set.SetID, SessionID: set.SessionID, Seq: set.Seq, Time: set.Time, Undoes: set.Undoes,
			Summary: set.Rows[0].Summary, Subject: set.Rows[0].Subject, Rows: len(set.Rows), Done: set.Done, Undoable: set.Undoable,
		}
	}
	return session.reply(w, r, map[string][]pastSet{"changes": list})
}

func (s *Server) undo(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var body struct {
		SetID string `json:"set_id"`
	}
	if hasBody(r) {
		if err := decode(r, &body); err != nil {
			return err
		}
	}
	return s.start(w, r, caller, s.open, func(session opened) (int64, error) {
		_, after, err := session.Undo(r.Context(), body.SetID, caller.Name)
		return after, err
	})
}

// hasBody looks ahead, since a chunked request does not give its length.
func hasBody(r *http.Request) bool {
	body := bufio.NewReader(r.Body)
	r.Body = io.NopCloser(body)
	_, err := body.Peek(1)
	return !errors.Is(err, io.EOF)
}
