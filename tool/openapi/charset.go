package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand/errand/internal/textfile"
)

// commonCharset is the default of [Config.Charset]. As in a browser, ASCII and
// Latin-1 mean Windows-1252.
func commonCharset(label string) (encoding.Encoding, error) {
	plain := func(name string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_ ", r) }), "")
	}
	switch label = plain(label); label {
	case "utf8":
		return unicode.UTF8, nil
	case "utf16", "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case "usascii", "ascii", "iso88591", "latin1", "cp1252":
		return charmap.Windows1252, nil
	}
	if i := slices.IndexFunc(charmap.All, func(e encoding.Encoding) bool { return plain(fmt.Sprint(e)) == label }); i >= 0 {
		return charmap.All[i], nil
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
