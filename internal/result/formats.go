package result

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/textfile"
)

const byteOrderMark = "\uFEFF"

// asJSON returns a result as compact JSON. Text that holds none becomes a string.
func asJSON(raw jsontext.Value) jsontext.Value {
	value, text := normalize(raw)
	if value == nil {
		value = embedded(text)
	}
	if value == nil {
		value = jsonptr.Quote(text)
	}
	return value
}

// embedded returns the object or array that text spells, as MCP servers often
// send it, or the list that its JSON lines make. It returns nil for other text.
func embedded(text string) jsontext.Value {
	text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil
	}
	if value, _ := normalize(jsontext.Value(text)); value != nil {
		return value
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	value, _ := normalize(jsontext.Value("[" + strings.Join(lines, ",") + "]"))
	return value
}

// records returns the JSON or the rows of CSV that text holds, if the query asks
// for more than a range of its characters. Otherwise it returns nil.
func records(text string, q Query) jsontext.Value {
	name, _, _ := splitCondition(q.Match)
	byField := q.Sort != "" || len(q.Fields) > 0
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	switch {
	case !byField && q.Match == "":
		return nil
	case !byField && strings.Contains(strings.ToLower(header), strings.ToLower(q.Match)):
		return nil // what is sought is in a line that would not be a row
	case byField || name != "":
		if value := embedded(text); value != nil {
			return value
		}
	}
	return csvRows(strings.TrimPrefix(text, byteOrderMark))
}

// csvRows returns an object for each row, or nil unless text has a header of
// distinct names and rows that all have as many cells.
func csvRows(text string) jsontext.Value {
	r := textfile.NewCSV(text)
	names, err := r.Read()
	if err != nil || len(names) < 2 || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil
	}
	// Each row repeats the names, so long names over short rows would take far more room than the text.
	most := 20*len(text) + 1<<20
	rows := jsontext.Value("[")
	for len(rows) < most {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) && len(rows) > 1 {
			return append(rows[:len(rows)-1], ']')
		}
		if err != nil {
			break
		}
		separator := byte('{')
		for i, cell := range cells {
			rows = append(append(rows, separator), jsonptr.Quote(strings.TrimSpace(names[i]))...)
			rows = append(append(rows, ':'), jsonptr.Quote(strings.TrimSpace(cell))...)
			separator = ','
		}
		rows = append(rows, "},"...)
	}
	return nil
}

const (
	base64Mark      = "(from base64) "
	originalPointer = "/base64"
	base64Notice    = "[Base64 is shown as its text. Add " + originalPointer + " to its pointer to read the original.]\n"
)

// decodeBase64 replaces each field of compact JSON that holds text in base64 by
// that text. It runs on every result, so it looks only at the quotes.
func decodeBase64(value jsontext.Value) (out jsontext.Value, changed bool) {
	declared := bytes.Contains(value, []byte(`"base64"`))
	var key []byte
	copied := 0
	for start, end := nextString(value, 0); start >= 0; start, end = nextString(value, end) {
		if start == 0 || value[start-1] != ':' {
			key = value[start+1 : end-1]
			continue
		}
		if text, ok := base64Text(key, value[start:end], declared); ok {
			out = append(append(out, value[copied:start]...), jsonptr.Quote(base64Mark+text)...)
			copied = end
		}
	}
	if out == nil {
		return value, false
	}
	return append(out, value[copied:]...), true
}

// nextString returns where the next string of JSON is, quotes included, or -1.
func nextString(value []byte, from int) (start, end int) {
	start = from + bytes.IndexByte(value[from:], '"')
	if start < from {
		return -1, 0
	}
	for end = start + 1; ; {
		length := bytes.IndexByte(value[end:], '"')
		if length < 0 {
			return -1, 0
		}
		before := value[end : end+length]
		end += length + 1
		if backslashes := len(before) - len(bytes.TrimRight(before, `\`)); backslashes%2 == 0 {
			return start, end
		}
	}
}

// base64Text returns the text that a field holds in base64. Ids and cursors often
// hold text too, but must go back as they came. So the text has to have words or
// lines, unless the result itself declares that its content is base64.
func base64Text(key []byte, quoted jsontext.Value, declared bool) (string, bool) {
	const sample = 16
	declared = declared && slices.Contains([]string{"content", "data", "body"}, string(key))
	if !declared {
		var head [sample]byte
		if len(quoted) < sample+2 {
			return "", false
		}
		if n, err := base64.StdEncoding.Decode(head[:], quoted[1:1+sample]); err != nil || bytes.ContainsFunc(head[:n], isControl) {
			return "", false
		}
	}
	data, err := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(jsonptr.Text(quoted)))
	if err != nil || len(data) == 0 || !utf8.Valid(data) || bytes.ContainsFunc(data, isControl) {
		return "", false
	}
	if hasWord(string(key), "id", "cursor", "token", "next", "after", "before", "marker", "etag", "key", "secret", "password") {
		return "", false
	}
	isProse := bytes.Contains(data, []byte("\n")) || bytes.Count(data, []byte(" ")) > 1 && data[0] != '{' && data[0] != '['
	return string(data), declared || isProse
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// Base64Text returns the text that a written field holds in base64, if it does.
func Base64Text(field string, quoted jsontext.Value) (string, bool) {
	name := field[strings.LastIndexByte(field, '.')+1:]
	// A short word may be valid base64 by chance, but seldom with its padding right.
	padded := len(quoted) >= len(`"YWJjZA=="`) && len(strings.ReplaceAll(jsonptr.Text(quoted), "\n", ""))%4 == 0
	return base64Text([]byte(name), quoted, padded)
}
