package server_test

import (
	"fmt"
	"io"
	"mime/multipart"
	"runtime"
	"strings"
	"testing"

	"github.com/errand/errand/server"
)

func TestAnUploadKeepsItsFilesApartAndIsNotCopiedAbout(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	files := []string{"small", strings.Repeat("a", 4<<20), "", strings.Repeat("b", 4<<20), "last"}
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for _, content := range files {
		file, err := form.CreateFormFile("file", "data.bin")
		s.must(err)
		_, err = io.WriteString(file, content)
		s.must(err)
	}
	s.must(form.Close())

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.want(200, "POST /v1/sessions/a/files?wait=true", body.String(), "Content-Type", form.FormDataContentType())
	runtime.ReadMemStats(&after)
	// One copy is the request's and one the store's. The race detector makes a third.
	if copies := float64(after.TotalAlloc-before.TotalAlloc) / float64(body.Len()); copies > 4 {
		t.Errorf("the upload took %.1f times its size", copies)
	}
	for i, content := range files {
		if got := s.want(200, fmt.Sprint("GET /v1/sessions/a/files/", i+1), ""); got != content {
			t.Errorf("file %d came back as %d bytes: %.20q", i+1, len(got), got)
		}
	}
}
