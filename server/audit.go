package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/errand/errand"
)

var auditTypes = map[string]string{"json": "application/jsonl", "csv": "text/csv; charset=utf-8"}

func (s *Server) exportAudit(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return refuse(http.StatusForbidden, "only an operator may read the audit record")
	}
	params := r.URL.Query()
	format := cmp.Or(params.Get("format"), "json")
	if auditTypes[format] == "" {
		return refuse(http.StatusBadRequest, "format must be json or csv")
	}
	since, badSince := instant("since", params.Get("since"))
	until, badUntil := instant("until", params.Get("until"))
	if err := cmp.Or(badSince, badUntil); err != nil {
		return err
	}
	w.Header().Set("Content-Type", auditTypes[format])
	records := s.rt.Audit(r.Context(), errand.AuditQuery{Owner: params.Get("owner"), Session: params.Get("session"), Since: since, Until: until})
	if err := errand.WriteAudit(w, format, records); err != nil {
		// The status may have gone. A broken connection keeps a part from passing for the whole.
		s.explain(r, err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// instant reads a time in RFC 3339, or a day in UTC. Empty text gives the zero time.
func instant(what, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil || text == "" {
			return t, nil
		}
	}
	return time.Time{}, refuse(http.StatusBadRequest, "%s must be a day such as 2026-03-01 or a time such as 2026-03-01T12:00:00Z, not %.40q", what, text)
}
