package openapi

import (
	"bytes"
	"errors"
	"mime"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand/errand/internal/textfile"
)

// commonCharset is the default of [Config.Charset]. It reads labels as browsers do.
func commonCharset(label string) (encoding.Encoding, error) {
	switch strings.ToLower(label) {
	case "utf-8", "utf8":
		return unicode.UTF8, nil
	case "utf-16", "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "utf-16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case "us-ascii", "ascii", "iso-8859-1", "iso8859-1", "latin1", "windows-1252", "cp1252":
		return charmap.Windows1252, nil
	}
	return nil, errors.ErrUnsupported
}

func charsetLabel(contentType string) string {
	_, params, _ := mime.ParseMediaType(contentType)
	return strings.TrimSpace(params["charset"])
}

// decodeText returns valid UTF-8, or false if the label names no charset that
// c knows. As in a browser, a byte order mark outranks the label.
func (c Config) decodeText(data []byte, label string) ([]byte, bool) {
	charset := unicode.UTF8
	if label != "" {
		if named, err := c.Charset(label); err == nil && named != nil && named != encoding.Replacement {
			charset = named
		} else if bytes.ContainsFunc(data, needsCharset) {
			text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Discard), data)
			return bytes.ToValidUTF8(text, []byte("\ufffd")), len(text) > 0
		}
	}
	if charset == unicode.UTF8 {
		if text, err := textfile.Decode(data); err == nil {
			return text, true
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data) // Decoders replace what they cannot read.
	return bytes.ToValidUTF8(text, []byte("\ufffd")), true                         // but not after a UTF-8 mark
}

// needsCharset is true of all but plain ASCII, which reads the same under any label.
func needsCharset(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\r' && r != '\t' }
