package server_test

import (
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/errand/errand/server"
)

func TestAnUploadMayBeLongerThanItsDeclaredLength(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	files := []string{strings.Repeat("a", 10_000), "last"}
	body, mediaType := s.form(files)
	request := httptest.NewRequestWithContext(t.Context(), "POST", s.web.URL+"/v1/sessions/a/files?wait=true", strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {mediaType}}
	request.ContentLength = 100 // as middleware leaves it that has unpacked the body
	s.server.ServeHTTP(httptest.NewRecorder(), request)
	s.holdsFiles("a", files)
}

func TestAnUploadKeepsItsFilesApartAndIsNotCopiedAbout(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	files := []string{"small", strings.Repeat("a", 4<<20), "", strings.Repeat("b", 4<<20), "last"}
	body, mediaType := s.form(files)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.want(200, "POST /v1/sessions/a/files?wait=true", body, "Content-Type", mediaType)
	runtime.ReadMemStats(&after)
	// One copy is the request's and one the store's. The race detector makes a third.
	if copies := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(body)); copies > 4 {
		t.Errorf("the upload took %.1f times its size", copies)
	}
	s.holdsFiles("a", files)
}

func (s site) form(files []string) (_, mediaType string) {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for _, content := range files {
		file, err := form.CreateFormFile("file", "data.bin")
		s.must(err)
		_, err = io.WriteString(file, content)
		s.must(err)
	}
	s.must(form.Close())
	return body.String(), form.FormDataContentType()
}

func (s site) holdsFiles(session string, files []string) {
	s.Helper()
	for i, content := range files {
		if got := s.want(200, fmt.Sprintf("GET /v1/sessions/%s/files/%d", session, i+1), ""); got != content {
			s.Errorf("file %d came back as %d bytes: %.20q", i+1, len(got), got)
		}
	}
}
