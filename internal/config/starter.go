package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
)

// schemaFile lets an editor check and complete the settings, with no network.
const schemaFile = "errand.schema.json"

// suggestions are written as comments for the keys that were not given.
var suggestions = map[string]string{
	"api":          "api: openapi.yaml",
	"api-url":      "api-url: http://localhost:8080",
	"api-auth":     "api-auth: bearer=API_TOKEN",
	"model":        "model: anthropic:claude-haiku-5-5",
	"instructions": "instructions: Answer briefly.",
	"policy":       "policy:\n#   exclude: [{method: DELETE}]\n#   rules:\n#     - {match: {path: \"*/search\"}, read_only: true}",
}

// WriteStarter writes an errand.yaml that holds the values of flags, and suggests
// what else is usual, and its JSON Schema beside it. It never replaces a file.
// Inspect may refuse the settings, and names a security scheme to suggest.
func WriteStarter(flags map[string][]string, inspect func(*Settings) (scheme string, err error)) (File, error) {
	if name, err := Find(); err != nil {
		return File{}, err
	} else if name != "" {
		return File{}, fmt.Errorf("there already is an %s here: edit it, or remove it first", name)
	}
	text := "# yaml-language-server: $schema=" + schemaFile + "\n"
	var s Settings
	for _, k := range keysOf(reflect.TypeFor[Settings]()) {
		switch values := flags[k.name]; {
		case len(values) > 0:
			if err := s.Set(k.name, values...); err != nil {
				return File{}, err
			}
			value, _ := json.Marshal(k.given(values)) // JSON is YAML
			text += fmt.Sprintf("\n%s: %s\n", k.name, value)
		case suggestions[k.name] != "":
			doc := k.Tag.Get("doc")
			text += fmt.Sprintf("\n# %s%s.\n# %s\n", strings.ToUpper(doc[:1]), doc[1:], suggestions[k.name])
		}
	}
	scheme, err := inspect(&s)
	if err != nil {
		return File{}, err
	}
	if scheme != "" && !strings.ContainsFunc(scheme, unicode.IsControl) {
		text = strings.Replace(text, "# api-auth: bearer=", "# api-auth: "+scheme+"=", 1)
	}
	if err := create(FileName, []byte(text)); err != nil {
		return File{}, err
	}
	schema, err := JSONSchema()
	if err == nil {
		err = create(schemaFile, schema)
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return File{FileName, []byte(text)}, err
}

func create(name string, data []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
