package server

import (
	"bytes"
	"cmp"
	"math"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand/event"
)

func (s *Server) artifacts(r *http.Request, caller Caller) (opened, []event.Artifact, error) {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return session, nil, err
	}
	var artifacts []event.Artifact
	for e, err := range session.Log(r.Context(), 0) {
		if err != nil {
			return session, nil, err
		}
		if a, ok := e.(event.Artifact); ok {
			artifacts = append(artifacts, a)
		}
	}
	return session, artifacts, nil
}

func (s *Server) listArtifacts(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, artifacts, err := s.artifacts(r, caller)
	if err != nil {
		return err
	}
	type entry struct {
		Name      string `json:"name"`
		MediaType string `json:"media_type"`
		Size      int64  `json:"size"`
		Version   int    `json:"version"`
		Seq       int64  `json:"seq"`
	}
	entries := make([]entry, len(artifacts))
	for i, a := range artifacts {
		entries[i] = entry{a.File.Name, a.File.MediaType, a.File.Size, a.Version, a.Seq}
	}
	return session.reply(w, r, map[string][]entry{"artifacts": entries})
}

func (s *Server) downloadArtifact(w http.ResponseWriter, r *http.Request, caller Caller) error {
	version, err := number("version", r.URL.Query().Get("version"), 0, math.MaxInt32)
	if err != nil {
		return err
	}
	session, artifacts, err := s.artifacts(r, caller)
	if err != nil {
		return err
	}
	for _, a := range slices.Backward(artifacts) {
		if a.File.Name == r.PathValue("name") && (version == 0 || version == a.Version) {
			return download(w, r, session, a.File)
		}
	}
	return refuse(http.StatusNotFound, "the session has no such artifact or version")
}

// downloadFile serves what one event holds: an upload, an artifact or a result.
func (s *Server) downloadFile(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	seq, err := number("seq", r.PathValue("seq"), 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	events, err := s.rt.Store().Read(r.Context(), session.ID(), max(seq-1, 0), 1)
	if err != nil {
		return err
	}
	if len(events) > 0 && seq > 0 {
		switch e := events[0].(type) {
		case event.File:
			return download(w, r, session, e.File)
		case event.Artifact:
			return download(w, r, session, e.File)
		case event.CallEnded:
			return download(w, r, session, event.Attachment{Name: e.Tool + ".json", MediaType: "application/json", Data: e.Result, Blob: e.Blob})
		}
	}
	return refuse(http.StatusNotFound, "event %d holds no file", seq)
}

// download sends a file so that a browser saves it and never runs it.
func download(w http.ResponseWriter, r *http.Request, session opened, f event.Attachment) error {
	if err := session.confirm(r.Context()); err != nil {
		return err
	}
	if f.URL != "" || f.ProviderID != "" {
		return refuse(http.StatusNotFound, "the file %q is kept elsewhere", f.Name)
	}
	data, err := session.ReadFile(r.Context(), f)
	if err != nil {
		return err
	}
	mediaType, params, _ := mime.ParseMediaType(f.MediaType)
	w.Header().Set("Content-Type", cmp.Or(mime.FormatMediaType(mediaType, params), "application/octet-stream"))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": f.Name}))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return nil
}
