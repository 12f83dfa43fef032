package jsonptr_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

func TestALargeValueIsCompactedAsASmallOneIs(t *testing.T) {
	for _, item := range []string{`{"a":"b c"}`, `{"a": 1}`, `"\u00e9"`, `"a\/b"`, `"\\u\n\""`, "\"\xff\"", `{"a":1,"a":2.50}`, `{"a"}`} {
		value := []byte("[" + strings.Repeat(item+",", 1<<20/len(item)) + "0]")
		want, failure := jsontext.AppendFormat(nil, value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		got, err := jsonptr.Compact(value)
		if (err != nil) != (failure != nil) || err == nil && !bytes.Equal(got, want) {
			t.Errorf("%s gave %.40s, %v", item, got, err)
		}
		if kept := jsonptr.From(value); &kept[0] == &value[0] {
			t.Errorf("%s was not copied", item)
		}
	}
}
