// Package redact keeps credentials out of text that people, logs and models see.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Shortest is the least length of a secret. Masking shorter values would garble
// ordinary text and protect nothing.
const Shortest = 4

// Secrets masks a fixed set of values, and leaves other data as it is: a secret
// that could occur by chance is masked only where it stands alone. It is safe for
// concurrent use. The zero value knows no secret, but still strips URLs in errors.
type Secrets struct {
	forms  []form // longest first, so that no secret is masked only in part
	fields Fields
	find   func(text string) []string
}

// New returns Secrets for the values as they are, escaped for URLs, JSON or HTML,
// and in base64. For basic authentication give "user:password" and the password.
func New(values ...string) Secrets { return Secrets{}.With(values...) }

// With returns Secrets that also know these values.
func (s Secrets) With(values ...string) Secrets {
	forms := slices.Clone(s.forms)
	encode := base64.StdEncoding.EncodeToString
	for _, v := range values {
		v = strings.TrimSpace(v)
		if len(v) >= Shortest {
			forms = append(forms, newForm(v), newForm(encode([]byte(v))), newForm(encode([]byte(v+":")))) // a key may be the user name
		}
	}
	slices.SortFunc(forms, func(a, b form) int { return cmp.Or(len(b.text)-len(a.text), cmp.Compare(a.text, b.text)) })
	s.forms = slices.CompactFunc(forms, func(a, b form) bool { return a.text == b.text })
	return s
}

// WithFields returns Secrets that also mask any text or number that JSON holds
// under one of these names. They replace any earlier names.
func (s Secrets) WithFields(names ...string) Secrets {
	s.fields = NewFields(names...)
	return s
}

// WithFinder returns Secrets that also mask the values which find reports in a
// text. It serves for secrets that can be recognised but are not known.
func (s Secrets) WithFinder(find func(text string) []string) Secrets {
	s.find = find
	return s
}

// knowing returns Secrets that know what the finder sees in data, and have no finder.
func (s Secrets) knowing(data []byte) Secrets {
	if s.find == nil {
		return s
	}
	return s.With(s.find(string(data))...).WithFinder(nil)
}

// mayBeIn is a quick test that rules out most data.
func (s Secrets) mayBeIn(data []byte) bool {
	return len(s.fields.names) > 0 || slices.ContainsFunc(s.forms, func(f form) bool { return bytes.Contains(data, []byte(f.anchor)) })
}

// String returns text with every secret masked. Text that is JSON stays JSON.
func (s Secrets) String(text string) string { return string(s.Bytes([]byte(text))) }

// Bytes is [Secrets.String] for bytes. It never changes data, and returns it as
// it is if it holds no secret.
func (s Secrets) Bytes(data []byte) []byte {
	s = s.knowing(data)
	if !s.mayBeIn(data) {
		return data
	}
	if startsLikeJSON(data) {
		if clean, ok := rewriteJSON(data, nil, s); ok {
			return clean
		}
	}
	if clean := s.mask(string(data), common); clean != string(data) {
		return []byte(clean)
	}
	return data
}

// JSON is [Secrets.Bytes] for one value of any kind. A number is masked only if
// the whole of it is a secret, and a key only for a secret that is no plain word.
func (s Secrets) JSON(value jsontext.Value) jsontext.Value {
	s = s.knowing(value)
	if !s.mayBeIn(value) {
		return value
	}
	if clean, ok := rewriteJSON(value, nil, s); ok {
		return clean
	}
	return s.Bytes(value)
}

// mask hides, in plain text, the secrets that are at least as rare as least.
func (s Secrets) mask(text string, least rarity) string {
	for _, f := range s.forms {
		if f.rarity >= least {
			text = f.mask(text)
		}
	}
	return text
}

func (s Secrets) key(name string) string { return s.mask(name, unusual) }

func (s Secrets) text(_ []string, text string) string { return s.String(text) }

// hides spares other kinds of value, which say something about a secret, as in
// "password": ["is too short"].
func (s Secrets) hides(path []string, kind jsontext.Kind) bool {
	return (kind == '"' || kind == '0') && s.fields.hides(path, kind)
}

func (s Secrets) hidesNumber(digits string) bool {
	return slices.ContainsFunc(s.forms, func(f form) bool {
		return f.text == digits || f.rarity == unique && strings.Contains(digits, f.text)
	})
}

// Error returns err without secrets, and without the query and user of a
// [*url.Error] in its chain. [errors.Is] works on the result as it did on err.
// [errors.As] reaches only those causes that were already clean.
func (s Secrets) Error(err error) error {
	if err == nil {
		return nil
	}
	if u, ok := err.(*url.Error); ok { //nolint:errorlint // only the outermost error can be rebuilt
		return &url.Error{Op: u.Op, URL: s.String(URL(u.URL)), Err: s.Error(u.Err)}
	}
	text := err.Error()
	if u, ok := errors.AsType[*url.Error](err); ok {
		text = strings.ReplaceAll(text, u.Error(), s.Error(u).Error())
	}
	text = s.String(text)
	if text == err.Error() {
		return err
	}
	return &scrubbed{text: text, original: err, cause: s.Error(errors.Unwrap(err))}
}

type scrubbed struct {
	text            string
	original, cause error
}

func (e *scrubbed) Error() string        { return e.text }
func (e *scrubbed) Unwrap() error        { return e.cause }
func (e *scrubbed) Is(target error) bool { return errors.Is(e.original, target) }

// URL returns an address without its user, query and fragment. It works on text,
// because an address that does not parse can hold a secret too.
func URL(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i]
	}
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return address
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}
