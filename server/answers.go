package server

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// An answerBody is [errand.Answer] as a client sends it.
type answerBody struct {
	RequestID string              `json:"request_id"`
	Decision  event.Decision      `json:"decision"`
	Reason    string              `json:"reason"`
	Arguments jsontext.Value      `json:"arguments"`
	Always    bool                `json:"always"`
	Value     jsontext.Value      `json:"value"`
	Files     map[string][]upload `json:"files"`
	Page      *event.Page         `json:"page"`
	// Only, Except and Edits name the rows of a change set by number.
	Only   []int                  `json:"only"`
	Except []int                  `json:"except"`
	Edits  map[int]jsontext.Value `json:"edits"`
	// CallID is ignored. It names no request, since a call can be asked about twice.
	CallID string `json:"call_id"`
}

func (body answerBody) from(caller Caller) errand.Answer {
	a := errand.Answer{
		RequestID: body.RequestID, Decision: body.Decision, By: caller.Name, Reason: body.Reason,
		Arguments: given(body.Arguments), Always: body.Always, Value: given(body.Value), Files: map[string][]event.Attachment{},
		Only: body.Only, Except: body.Except, Edits: body.Edits,
	}
	for field, files := range body.Files {
		for _, f := range files {
			a.Files[field] = append(a.Files[field], f.attachment())
		}
	}
	// Supplying input is consent to use it. The runtime refuses it for an approval.
	if a.Decision == "" && (a.Value != nil || len(a.Files) > 0) {
		a.Decision = event.Approve
	}
	return a
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var body answerBody
	if err := decode(r, &body); err != nil {
		return err
	}
	if body.acts() {
		r = r.WithContext(attempting(r.Context(), Answer, Act))
	}
	if answered, err := s.answerAsApprover(w, r, caller, body); answered {
		return err
	}
	return s.start(w, r, caller, s.open, func(session opened) (int64, error) {
		if body.RequestID == "" {
			return 0, errNoRequestID
		}
		a := body.from(caller)
		a.Page = session.pageFrom(caller, body.Page)
		return session.Answer(r.Context(), a)
	})
}

// Without an id, an answer that is sent twice would settle the next, unseen request.
var errNoRequestID = refuse(http.StatusBadRequest, `the answer names no request: give the "request_id" of the approval.requested or input.requested event, or a change set's "set_id"`)

// acts reports whether an answer has the agent do more than it has proposed.
func (body answerBody) acts() bool {
	return given(body.Arguments) != nil || len(body.Edits) > 0 || body.Always || given(body.Value) != nil || len(body.Files) > 0
}

func (s *Server) listAllowed(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	allowed, err := session.Allowed(r.Context())
	if err != nil {
		return err
	}
	return session.reply(w, r, map[string][]errand.Allowed{"allowed": allowed})
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := session.Revoke(r.Context(), r.PathValue("tool"), caller.Name); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
