package redact

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/event"
)

// File masks a file's name and address, and its content if that is text.
// Masking would corrupt any other file.
func (s Secrets) File(f event.Attachment) event.Attachment {
	f.Name, f.URL, f.MediaType = s.String(f.Name), s.String(f.URL), s.String(f.MediaType)
	if isText(f) {
		f.Data = s.Bytes(f.Data)
		f.Size = int64(len(f.Data))
	}
	return f
}

// File masks the fields in a file of text.
func (f Fields) File(file event.Attachment) event.Attachment {
	switch {
	case !isText(file):
		return file
	case bytes.IndexByte(file.Data, 0) >= 0: // UTF-16, in which no name would be seen
		file.Data = []byte(Withheld)
	default:
		file.Data = []byte(f.String(string(file.Data)))
	}
	file.Size = int64(len(file.Data))
	return file
}

// isText believes either the label or the bytes, since servers mislabel.
func isText(f event.Attachment) bool {
	labelled := strings.HasPrefix(f.MediaType, "text/") || strings.Contains(f.MediaType, "json")
	plain := utf8.Valid(f.Data) && bytes.IndexByte(f.Data, 0) < 0
	return len(f.Data) > 0 && (labelled || plain || strings.HasPrefix(http.DetectContentType(f.Data), "text/"))
}
