package config

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/tool"
)

// List is a list that may also be written as its only item.
type List[T any] []T

// UnmarshalJSONFrom reads a list or one item.
func (l *List[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if kind := d.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(d, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.UnmarshalDecode(d, &(*l)[0])
}

func oneOrMany[T any](d *jsontext.Decoder, list *[]T) error {
	if d.PeekKind() != '{' {
		return errors.ErrUnsupported // which leaves it to the usual reader
	}
	return (*List[T])(list).UnmarshalJSONFrom(d)
}

// Path is a file, a folder or a URL. In errand.yaml it is relative to that file.
type Path string

// Location says where a store is. A path in it is read like a [Path].
type Location string

// Server is a value of --mcp, and the folder in which it was written.
type Server struct{ Value, Dir string }

// readers makes paths relative to dir, and lets the library's lists be single items too.
func readers(dir string) json.Options {
	text := func(d *jsontext.Decoder, set func(string)) error {
		var s string
		err := json.UnmarshalDecode(d, &s)
		set(s)
		return err
	}
	return json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(oneOrMany[tool.Selector]),
		json.UnmarshalFromFunc(oneOrMany[errand.PriceTier]),
		json.UnmarshalFromFunc(func(d *jsontext.Decoder, p *Path) error {
			return text(d, func(s string) { *p = Path(resolve(dir, s)) })
		}),
		json.UnmarshalFromFunc(func(d *jsontext.Decoder, l *Location) error {
			return text(d, func(s string) {
				*l = Location(s)
				if s != "" && l.File() != "" {
					*l = Location("sqlite:" + resolve(dir, l.File()))
				}
			})
		}),
		json.UnmarshalFromFunc(func(d *jsontext.Decoder, server *Server) error {
			return text(d, func(s string) { *server = Server{s, dir} })
		}),
	))
}

func resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if dir == "" || path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(dir, path)
}

// Duration is written as "90s", "1h30m" or "7d", or as a number of seconds.
type Duration time.Duration

// ParseDuration reads a [Duration].
func ParseDuration(text string) (time.Duration, error) {
	number, unit := text, time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
		return time.Duration(n * float64(unit)), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("must be a length of time, such as 90s, 5m or 7d")
}

// UnmarshalJSON reads text or a number.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	parsed, err := ParseDuration(strings.Trim(string(data), `"`))
	*d = Duration(parsed)
	return err
}

// Auth names an environment variable for each security scheme. It is written as
// a map, or as the flag is: one or more of "SCHEME=ENV".
type Auth map[string]string

// UnmarshalJSONFrom reads either form.
func (a *Auth) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	*a = Auth{}
	if d.PeekKind() == '{' {
		return json.UnmarshalDecode(d, (*map[string]string)(a))
	}
	var pairs List[string]
	if err := json.UnmarshalDecode(d, &pairs); err != nil {
		return err
	}
	for _, pair := range pairs {
		scheme, variable, _ := strings.Cut(pair, "=")
		if scheme == "" || variable == "" {
			return errors.New("must be SCHEME=ENV, such as bearer=API_TOKEN")
		}
		(*a)[scheme] = variable
	}
	return nil
}

// shortOrLong reads an object into long, and anything else into short.
func shortOrLong(d *jsontext.Decoder, short, long any) error {
	if d.PeekKind() == '{' {
		return json.UnmarshalDecode(d, long)
	}
	return json.UnmarshalDecode(d, short)
}

// UnmarshalJSONFrom reads a document's path, or an object.
func (a *API) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields API
	err := shortOrLong(d, &a.Document, (*fields)(a))
	if err == nil && a.Document == "" {
		err = errors.New("needs a document: a file or a URL")
	}
	return err
}

// UnmarshalJSONFrom reads a name, or an object.
func (m *Model) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields Model
	if err := shortOrLong(d, &m.Name, (*fields)(m)); err != nil || m.Name == "" {
		return err
	}
	return checkModelName(m.Name)
}

// UnmarshalJSONFrom reads a field's name, or an object.
func (p *Personal) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields Personal
	return shortOrLong(d, &p.Fields, (*fields)(p))
}

// Memory is the location of a store that forgets on exit.
const Memory Location = "memory"

// File returns the path of a SQLite store, or "".
func (l Location) File() string {
	if path, ok := strings.CutPrefix(string(l), "sqlite:"); ok {
		return strings.TrimPrefix(path, "//")
	}
	if l == Memory || strings.Contains(string(l), "://") {
		return ""
	}
	return string(l)
}

// Texts returns paths as plain strings.
func Texts(paths []Path) []string {
	var list []string
	for _, path := range paths {
		list = append(list, string(path))
	}
	return list
}
