package schema_test

import (
	"testing"

	"github.com/errand/errand/internal/schema"
)

func FuzzExpanded(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#/anyOf/1"},{"$ref":"#"}]}`)
	f.Add(`{"properties":{"$ref":{"$ref":"#/nowhere/0"}}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		if n, _ := schema.Expanded([]byte(raw), 100); n > 102+len(raw) {
			t.Errorf("it went on to %d", n)
		}
	})
}
