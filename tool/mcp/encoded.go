package mcp

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// encodedSchema is a listed tool's schema. The SDK encodes and decodes every
// schema twice more to look for header annotations, which is most of the cost
// of a long list, so it is shown only those that have one.
type encodedSchema struct{ text jsontext.Value }

func (s encodedSchema) MarshalJSON() ([]byte, error) {
	if bytes.Contains(s.text, []byte("x-mcp-header")) {
		return s.text, nil
	}
	return []byte("{}"), nil
}

// encodeSchemas replaces the schemas that the SDK has just decoded.
func encodeSchemas(tools []*sdk.Tool) error {
	// A map repeats no key, so the encoder need not check.
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for _, t := range tools {
		if t == nil {
			continue
		}
		text, err := json.Marshal(t.InputSchema, options)
		if err != nil {
			return err
		}
		t.InputSchema = encodedSchema{text}
	}
	return nil
}

func schemaOf(t *sdk.Tool) jsontext.Value {
	s, _ := t.InputSchema.(encodedSchema)
	return s.text
}
