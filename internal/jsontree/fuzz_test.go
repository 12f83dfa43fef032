package jsontree_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
)

func FuzzParseKeepsTheValue(f *testing.F) {
	f.Add([]byte(` {"a":[1,2.50,{"b\u00e9":null}],"":"x\n", "c":{}} `))
	f.Fuzz(func(t *testing.T, data []byte) {
		given := jsontext.Value(data).Clone()
		tree := jsontree.Parse(data)
		if given.Canonicalize() != nil {
			return
		}
		if tree == nil {
			t.Fatal("valid JSON was refused")
		}
		if written := tree.JSON().Clone(); written.Canonicalize() != nil || string(written) != string(given) {
			t.Errorf("%s came back as %s", given, written)
		}
	})
}
