package textfile_test

import (
	"testing"
	"unicode/utf8"

	"github.com/errand/errand/internal/textfile"
)

func FuzzAnyBytesBecomeUTF8(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"), "text/csv")
	f.Add([]byte("<meta charset=utf-8>caf\xe9\r\n"), "text/html; charset=shift_jis")
	f.Fuzz(func(t *testing.T, data []byte, contentType string) {
		if text, _ := textfile.Convert(data, contentType); !utf8.Valid(text) {
			t.Errorf("Convert gave %q", text)
		}
		if text, err := textfile.Decode(data); err == nil && !utf8.Valid(text) {
			t.Errorf("Decode gave %q", text)
		}
	})
}
