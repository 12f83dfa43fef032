package form

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// ReadAnswer returns the value in a model's typed answer, or why it does not fit.
func ReadAnswer(text string, validator *schema.Schema) (jsontext.Value, error) {
	value, _ := jsonptr.Check([]byte(onlyCodeBlock(text)))
	if value == nil && strings.TrimSpace(text) != "" {
		value, _ = Parse(text)
	}
	if value == nil {
		return nil, errors.New("it is not JSON")
	}
	value = validator.Repair(value)
	if problems := validator.Validate(value); problems != nil {
		return nil, errors.New(schema.List(problems))
	}
	return value, nil
}

// onlyCodeBlock returns what is inside a text's only Markdown code block, or the text.
func onlyCodeBlock(text string) string {
	parts := strings.Split(text, "```")
	if len(parts) != 3 || strings.ContainsAny(parts[0], `{["`) {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(parts[1], "json"), "JSON")
}
