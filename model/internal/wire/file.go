package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/model"
)

// PDF is the media type of the one kind of document that every provider takes.
const PDF = model.PDF

// File is an attachment whose media type is in its usual spelling, without
// parameters. The type is empty only if nothing hints at it.
type File event.Attachment

// NewFile works out an attachment's media type. Providers refuse an image whose
// bytes contradict its label, so there the bytes win.
func NewFile(a event.Attachment) *File {
	var sniffed string
	if len(a.Data) > 0 {
		sniffed = bareType(http.DetectContentType(a.Data))
	}
	a.MediaType = bareType(a.MediaType)
	if strings.HasPrefix(a.MediaType, "image/") && strings.HasPrefix(sniffed, "image/") {
		a.MediaType = sniffed
	}
	if a.MediaType == "" {
		a.MediaType = cmp.Or(bareType(mime.TypeByExtension(path.Ext(cmp.Or(a.Name, redact.URL(a.URL))))), sniffed)
	}
	return (*File)(&a)
}

func bareType(mediaType string) string {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	mediaType = strings.TrimSpace(mediaType)
	switch mediaType {
	case "application/octet-stream":
		return ""
	case "image/jpg":
		return "image/jpeg"
	case "audio/wave", "audio/x-wav", "audio/vnd.wave":
		return "audio/wav"
	case "audio/mp3":
		return "audio/mpeg"
	}
	return mediaType
}

// IsImage says whether the file is a picture in a format that most providers take.
func (f *File) IsImage() bool {
	switch f.MediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return true
	}
	return false
}

// DataURL returns the file's bytes as a URL, or else the URL that it has.
func (f *File) DataURL() string {
	if len(f.Data) == 0 {
		return f.URL
	}
	return "data:" + f.MediaType + ";base64," + base64.StdEncoding.EncodeToString(f.Data)
}

// asText returns a text file as the model reads it, or false for any other file.
// Both the model and the operator hear if its encoding is in doubt.
func (d *Draft) asText(f *File, contentType string) (string, bool) {
	if f.URL != "" || f.ProviderID != "" || f.MediaType == PDF || f.IsImage() || hasAny(f.MediaType, "audio/", "video/") {
		return "", false
	}
	text, doubt := textfile.Convert(f.Data, contentType)
	if bytes.IndexByte(text, 0) >= 0 {
		return "", false
	}
	if doubt == "" {
		return fmt.Sprintf("<file name=%q>\n%s\n</file>", f.Name, text), true
	}
	if !strings.HasPrefix(f.MediaType, "text/") && !strings.HasPrefix(http.DetectContentType(f.Data), "text/") {
		return "", false
	}
	d.warnings = append(d.warnings, fmt.Sprintf("the file %q may be misread: %s; save it as UTF-8", f.Name, doubt))
	return fmt.Sprintf("<file name=%q warning=%q>\n%s\n</file>", f.Name, doubt, text), true
}

// Part is a piece of a user's message: text, or a file that the provider takes.
type Part struct {
	Text string
	File *File
}

// Parts returns a message's files and then its text. A text file becomes text.
// Any other that the provider does not take fails the request if it came with
// the last message. Further back it becomes a note, so that the session can go on.
// The result is valid until the next call.
func (d *Draft) Parts(m *model.Message, takes func(*File) bool) []Part {
	parts := d.parts[:0]
	last := len(m.Files) > 0 && m.Tool == "" && m == &d.Request.Messages[len(d.Request.Messages)-1]
	for _, attachment := range m.Files {
		f := NewFile(attachment)
		if text, ok := d.asText(f, attachment.MediaType); ok {
			parts = append(parts, Part{Text: text})
			continue
		}
		if text, ok := d.documentText(f, takes(f)); ok {
			parts = append(parts, Part{Text: text})
			continue
		}
		located := len(f.Data) > 0 || f.URL != "" || f.ProviderID != ""
		if located && takes(f) && (last || !d.Uses(withoutOldFiles)) {
			parts = append(parts, Part{File: f})
			continue
		}
		what := fmt.Sprintf("the file %q (%s)", cmp.Or(f.Name, redact.URL(f.URL), f.ProviderID), cmp.Or(f.MediaType, "of unknown type"))
		if last && f.MediaType != model.Word { // no provider takes one, so it may well be meant for an API
			d.failure = Fail(model.KindInvalid, "this model cannot take %s", what).Hinted("convert the file, send its bytes, or use another model")
		}
		d.warnings = append(d.warnings, "the model cannot take "+what+", so it was left out")
		parts = append(parts, Part{Text: "[Here the user sent " + what + ", which you cannot open.]"})
	}
	if strings.TrimSpace(m.Text) != "" {
		parts = append(parts, Part{Text: m.Text})
	} else if len(parts) == 0 {
		parts = append(parts, Part{Text: "[empty message]"}) // providers refuse blank text
	}
	d.parts = parts
	return parts
}
