package config

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
)

// Attachments returns the paths of --attach.
func (s *Settings) Attachments() []string { return Texts(s.Attach) }

// AnswerSchema reads the file of --schema, as JSON or YAML. It returns nil if there is none.
func (s *Settings) AnswerSchema() (jsontext.Value, error) {
	if s.Schema == "" {
		return nil, nil
	}
	text, err := textfile.Read(string(s.Schema), maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("--schema: %w", err)
	}
	value, err := yamljson.Convert(text)
	if err == nil && value.Kind() != '{' {
		return nil, fmt.Errorf("--schema: %s is not a JSON Schema, which is an object", s.Schema)
	}
	if err == nil {
		_, err = schema.CompileStrict(value)
	}
	if err != nil {
		return nil, fmt.Errorf("--schema: %s: %w", s.Schema, err)
	}
	return value, nil
}

// CheckOut reports an --out that cannot be a folder.
func (s *Settings) CheckOut() error {
	if info, err := os.Stat(string(s.Out)); err == nil && !info.IsDir() {
		return fmt.Errorf("--out: %s is a file, not a folder", s.Out)
	}
	return nil
}
