package schema

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// CompileForm prepares the schema of a form that a person has been shown. It is too
// late to refuse one that [CompileStrict] would, so that is checked as far as [Compile] can.
func CompileForm(raw jsontext.Value) (*Schema, error) {
	if Explodes(raw) {
		return nil, errors.New("its references repeat too much")
	}
	if strict, err := CompileStrict(raw); err == nil {
		return strict, nil
	}
	return Compile(raw)
}
