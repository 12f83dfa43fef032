package secrets

import (
	"encoding/base64"
	"html"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/lazy"
)

// finder looks for secrets of which there are only marks. What it has found
// once, it knows from then on. It is safe for concurrent use.
type finder struct {
	mu      sync.Mutex
	missing []search
	found   []string
}

// search is the state of looking for one secret.
type search struct {
	mark  mark
	tried map[string]bool
}

func newFinder(marks []mark) *finder {
	f := new(finder)
	for _, m := range marks {
		f.missing = append(f.missing, search{m, map[string]bool{}})
	}
	return f
}

// find returns the secrets that text or an earlier text holds, however escaped.
func (f *finder) find(text string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scan(text)
	for _, decode := range []func(string) string{unescapeJSON, html.UnescapeString, unescapeURL, unescapeJSON} {
		const layers = 4 // as in JSON inside JSON
		for range layers {
			plain := decode(text)
			if plain == text {
				break
			}
			text = plain
			f.scan(text)
		}
	}
	f.scan(textsInBase64(text))
	return f.found
}

func (f *finder) scan(text string) {
	var missing []search
	for _, s := range f.missing {
		if secret := s.mark.findIn(text, s.tried); secret != "" {
			f.found = append(f.found, strings.Clone(secret))
		} else {
			missing = append(missing, s)
		}
	}
	f.missing = missing
}

var (
	jsonEscapes = lazy.Regexp(`\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]`)
	urlEscapes  = lazy.Regexp(`%[[:xdigit:]]{2}`)
)

func unescapeJSON(text string) string {
	return jsonEscapes().ReplaceAllStringFunc(text, func(escape string) string {
		plain, _ := jsontext.AppendUnquote(nil, `"`+escape+`"`) // half a pair is replaced
		return string(plain)
	})
}

func unescapeURL(text string) string {
	return urlEscapes().ReplaceAllStringFunc(text, func(escape string) string {
		plain, _ := url.PathUnescape(escape) // the pattern admits nothing invalid
		return plain
	})
}

// textsInBase64 returns the texts that the words of text stand for, one a line.
func textsInBase64(text string) string {
	var lines []byte
	outside := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '+' && c != '/'
	}
	for word := range strings.FieldsFuncSeq(text, outside) {
		more, err := base64.RawStdEncoding.AppendDecode(lines, []byte(word))
		if err == nil && utf8.Valid(more[len(lines):]) {
			lines = more
			lines = append(lines, '\n')
		}
	}
	return string(lines)
}
