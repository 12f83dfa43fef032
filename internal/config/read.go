package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/tool"
)

// FileName is the usual name of a settings file.
const FileName = "errand.yaml"

const maxFileSize = 16 << 20

// File is a settings file, read once so that what is trusted is what is used.
type File struct {
	Path string
	Text []byte
}

// fileNames also takes the names that people and their editors give the file by
// mistake, since a file that is passed over takes its policy with it.
var fileNames = lazy.Regexp(`(?i)^\.?errand\.ya?ml(\.txt)?$`)

// Find returns the name of the working folder's settings file, or "" if it has none.
func Find() (string, error) {
	names, _ := filepath.Glob("*") // the pattern is valid
	names = slices.DeleteFunc(names, func(name string) bool { return !fileNames().MatchString(name) })
	if len(names) > 1 {
		return "", fmt.Errorf("this folder has several settings files (%s): keep one, or choose with --config", strings.Join(names, ", "))
	}
	return cmp.Or(names...), nil
}

// ReadFile reads a settings file without acting on it.
func ReadFile(path string) (File, error) {
	text, err := textfile.Read(path, maxFileSize)
	return File{path, text}, err
}

// Settings parses the file. An error names the file and the line.
func (f File) Settings() (*Settings, error) {
	value, err := yamljson.Convert(f.Text)
	if syntax, ok := errors.AsType[*yamljson.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", f.Path, syntax.Line, syntax.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(f.Path))
	if err != nil {
		return nil, err
	}
	s := &Settings{Agent: Agent{dir: dir}, file: filepath.Join(dir, filepath.Base(f.Path))}
	if bad := s.decode(jsonptr.Delete(value, "/$schema"), dir); bad != nil {
		key := strings.Join(slices.Collect(bad.pointer.Tokens()), ".")
		return nil, fmt.Errorf("%s:%d: %s", f.Path, yamljson.Line(f.Text, bad.pointer), strings.TrimPrefix(key+": "+bad.message, ": "))
	}
	for name, agent := range s.Agents {
		agent.dir = dir
		s.Agents[name] = agent
	}
	return s, s.checkSchedules(f)
}

// A fault is what is wrong with the value at a place.
type fault struct {
	pointer jsontext.Pointer
	message string
}

// decode lays value over the settings. Keys match whatever their letter case,
// hyphens and underscores.
func (s *Settings) decode(value jsontext.Value, dir string) *fault {
	err := json.Unmarshal(value, s, readers(dir), json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	if repeated, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return &fault{repeated.JSONPointer, "is given twice"}
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return check(reflect.ValueOf(s), value, "")
	case !ok:
		return &fault{"", err.Error()}
	case errors.Is(err, json.ErrUnknownName):
		return &fault{wrong.JSONPointer, unknownKey(wrong.JSONPointer.LastToken(), wrong.GoType)}
	case wrong.Err != nil && (wrong.GoType.PkgPath() != "" || wrong.GoType.Kind() == reflect.Pointer):
		return &fault{wrong.JSONPointer, wrong.Err.Error()}
	case wrong.GoType.Kind() == reflect.String && wrong.JSONKind != '[' && wrong.JSONKind != '{':
		return &fault{wrong.JSONPointer, "must be text: put it in quotes"}
	default:
		return &fault{wrong.JSONPointer, "must be " + describe(wrong.GoType)}
	}
}

func unknownKey(key string, in reflect.Type) string {
	var known []string
	for _, k := range keysOf(in) {
		known = append(known, k.name)
	}
	if nearest := names.Nearest(key, known, 1); len(nearest) > 0 {
		return fmt.Sprintf("unknown key; did you mean %q?", nearest[0])
	}
	return "unknown key; the keys here are " + strings.Join(known, ", ")
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	default:
		return "a map of keys and values"
	}
}

// check finds what decoding lets through, by walking v beside the JSON that it came from.
func check(v reflect.Value, from jsontext.Value, at jsontext.Pointer) *fault {
	v = reflect.Indirect(v)
	if !v.IsValid() || v.Type() == reflect.TypeFor[jsontext.Value]() {
		return nil
	}
	if v.CanInt() && v.Int() < 0 || v.CanFloat() && v.Float() < 0 {
		return &fault{at, "cannot be negative"}
	}
	if allowed := choices[v.Type()]; allowed != nil && v.String() != "" && !slices.Contains(allowed, v.String()) {
		return &fault{at, "must be one of " + strings.Join(allowed, ", ")}
	}
	if v.Type() == reflect.TypeFor[tool.Selector]() && from.Kind() == 'n' { // as when its one line is commented out
		return &fault{at, `is empty, so it would match every tool: if that is meant, write {name: "*"}`}
	}
	if price, ok := reflect.TypeAssert[errand.Price](v); ok && (price.Input == 0) != (price.Output == 0) && !givesBothRates(from) {
		return &fault{at, "needs both input and output, or one of them would count as free"}
	}
	if v.Kind() == reflect.Slice && v.Len() == 1 && from.Kind() != '[' {
		return check(v.Index(0), from, at)
	}
	i := 0
	for name, child := range jsonptr.Children(from) {
		var part reflect.Value
		switch v.Kind() {
		case reflect.Slice:
			part = v.Index(i)
		case reflect.Map:
			part = v.MapIndex(reflect.ValueOf(name))
		case reflect.Struct:
			if k, ok := findKey(v.Type(), name); ok {
				part = v.FieldByIndex(k.Index)
			}
		}
		if bad := check(part, child, at.AppendToken(name)); bad != nil {
			return bad
		}
		i++
	}
	if valid, ok := reflect.TypeAssert[interface{ Check() error }](v); ok {
		if err := valid.Check(); err != nil {
			return &fault{at, err.Error()}
		}
	}
	return nil
}

func givesBothRates(price jsontext.Value) bool {
	given := 0
	for name := range jsonptr.Children(price) {
		if strings.EqualFold(name, "input") || strings.EqualFold(name, "output") {
			given++
		}
	}
	return given == 2
}

// Set lays a flag's values over the settings. They replace those of its key.
func (s *Settings) Set(flag string, values ...string) error {
	k, _ := findKey(reflect.TypeFor[Settings](), flag)
	value, err := json.Marshal(map[string]any{flag: k.given(values)})
	if err != nil {
		return fmt.Errorf("--%s: must be %s", flag, describe(k.Type))
	}
	before := s.Model
	if bad := s.decode(value, ""); bad != nil {
		return fmt.Errorf("--%s: %s", flag, bad.message)
	}
	s.noteTargets(flag, values)
	switch flag {
	case "model":
		// What the file said of one provider, such as its key, is not for another.
		if before.Name != "" && before.provider() != s.Model.provider() {
			s.Model = Model{Name: s.Model.Name}
			if s.ModelURL == "" {
				s.ModelKey = ""
			}
		}
	case "api-url":
		for i := range s.API {
			s.API[i].URL = ""
		}
	case "api-auth":
		for _, api := range s.API {
			for scheme := range api.Auth {
				if variable, ok := s.APIAuth[scheme]; ok {
					api.Auth[scheme] = variable
				}
			}
		}
	}
	return nil
}

// Help returns what a key of errand.yaml is for.
func Help(name string) string {
	k, _ := findKey(reflect.TypeFor[Settings](), name)
	return k.Tag.Get("doc")
}

// A key is a field as errand.yaml names it.
type key struct {
	name string
	bare string // the name without punctuation
	reflect.StructField
}

// given returns a flag's values as they would be written for the key.
func (k key) given(values []string) any {
	last := values[len(values)-1]
	switch kind := k.Type.Kind(); {
	case kind == reflect.Bool || kind == reflect.Int || kind == reflect.Float64:
		return jsontext.Value(last)
	case len(values) > 1 && (kind == reflect.Slice || kind == reflect.Map):
		return values
	default:
		return last
	}
}

// knownKeys holds the result of keysOf for each type, since every flag of every command asks at start-up.
var knownKeys sync.Map

func keysOf(t reflect.Type) []key {
	if t.Kind() != reflect.Struct {
		return nil
	}
	if keys, ok := knownKeys.Load(t); ok {
		return keys.([]key)
	}
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			keys = append(keys, key{name, punctuation.Replace(name), field})
		}
	}
	knownKeys.Store(t, keys)
	return keys
}

var punctuation = strings.NewReplacer("-", "", "_", "")

func findKey(t reflect.Type, name string) (key, bool) {
	bare := punctuation.Replace(name)
	for _, k := range keysOf(t) {
		if strings.EqualFold(k.bare, bare) {
			return k, true
		}
	}
	return key{}, false
}
