package redact

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/internal/lazy"
)

// maskColumns masks the hidden columns of CSV, and says where its rows begin.
// Any other text is returned as it is, with 0.
func (f Fields) maskColumns(path []string, text string) (clean string, body int) {
	header, _, hasRows := strings.Cut(text, "\n")
	if !hasRows {
		return text, 0
	}
	for _, comma := range ",;\t" {
		if !strings.ContainsRune(header, comma) {
			continue
		}
		reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
		reader.Comma = comma
		names, err := reader.Read()
		var hidden []int
		for i, name := range names {
			if f.hides(append(slices.Clip(path), strings.TrimSpace(name)), '"') {
				hidden = append(hidden, i)
			}
		}
		if err != nil || hidden == nil {
			continue
		}
		rows, err := reader.ReadAll()
		if err != nil {
			continue
		}
		for _, row := range rows {
			for _, i := range hidden {
				row[i] = Mask
			}
		}
		var out strings.Builder
		writer := csv.NewWriter(&out)
		writer.Comma, writer.UseCRLF = comma, strings.HasSuffix(header, "\r")
		_ = writer.WriteAll(rows) // a Builder cannot fail
		return header + "\n" + out.String(), len(header) + 1
	}
	return text, 0
}

// What may stand around a field's name.
var (
	opensTag   = lazy.Regexp(`<(?:[\w.-]+:)?$`)
	assigns    = lazy.Regexp(`^((?:\\*["']|&quot;|&#34;|%22)*)(?:\]|%5[Dd]|\*\*|` + "`" + `)?(?:\[\d*\]|%5[Bb]\d*%5[Dd])?(?:\s*(=>|:|=)|(%3[AaDd]))[ \t]*`)
	hasMembers = lazy.Regexp(`^(?:\[|%5[Bb]|\.)[\w.%\[\]]{1,80}=`)
	opensCell  = lazy.Regexp(`(?:^|[\n\r,;|│\t>=\[(\x{feff}]|  ) ?["'*]*$`)
	closesCell = lazy.Regexp(`^["'*]* ?(?:[\n\r,;|│\t<>/\])]|  )|^["'] +\w+=`)
)

// What a value may look like.
var (
	quoted     = lazy.Regexp(`^(?s)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?:$|[\s,;&)}\]/>])`)
	jsonScalar = lazy.Regexp(`^([\w.+-]+)\s*[,}]`)
	formValue  = lazy.Regexp(`^([^\s&"']*)&[\w.%\[\]-]+=`)
	// A line goes on in those after it that are indented and name nothing.
	restOfLine = lazy.Regexp(`^([^\r\n]*(?:\r?\n[ \t]+[^\s:=][^\r\n:=]*(?m:\r?$))*)`)
)

// maskNamed masks, in a text of unknown format, the values that follow a name.
func maskNamed(text string, name *regexp.Regexp) string {
	var out strings.Builder
	copied := 0
	for _, found := range name.FindAllStringIndex(text, -1) {
		start, end := found[0], found[1]
		if start < copied || start == end || !isWholeName(text[:start], text[end:]) {
			continue
		}
		before, after := text[max(0, start-40):start], text[end:]
		skip, size, mask := 0, -1, Mask
		pair := assigns().FindStringSubmatch(after)
		switch {
		case opensTag().MatchString(before):
			tag := opensTag().FindString(before)[1:] + text[start:end]
			size, mask = elementSize(after, tag), ">"+Mask+"</"+tag+">"
		case pair != nil:
			skip = len(pair[0])
			size = valueSize(after[skip:], pair[1] != "", pair[2] == "=")
			if size > 0 && strings.ContainsAny(after[skip:skip+1]+pair[1], `"'`) {
				mask = `"` + Mask + `"`
			}
		case hasMembers().MatchString(after), opensCell().MatchString(before) && closesCell().MatchString(after):
			mask = "" // a heading or a label, whose values could be anywhere below
		default:
			continue // a word in a sentence
		}
		out.WriteString(text[copied : end+skip])
		if size < 0 {
			return out.String() + " " + Withheld
		}
		out.WriteString(mask)
		copied = end + skip + size
	}
	return out.String() + text[copied:]
}

func isWholeName(before, after string) bool {
	inName := func(c rune) bool { return inWord(c) || c == '_' || c == '-' }
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	return !inName(right) && (!inName(left) || afterEscape(before) || strings.HasSuffix(before, "--"))
}

// elementSize measures the rest of an XML element after its name, or gives -1.
func elementSize(text, tag string) int {
	open := strings.IndexByte(text, '>')
	if open > 0 && text[open-1] == '/' {
		return open + 1
	}
	content, _, closed := strings.Cut(text, "</"+tag+">")
	if !closed || strings.Contains(content, "<"+tag) {
		return -1
	}
	return len(content) + len("</"+tag+">")
}

// valueSize measures the value with which text begins, or gives -1.
func valueSize(text string, quotedName, equals bool) int {
	size := func(value *regexp.Regexp) int {
		if found := value.FindStringSubmatchIndex(text); found != nil {
			return found[3]
		}
		return -1
	}
	switch {
	case text == "":
		return 0
	case text[0] == '{' || text[0] == '[':
		d := newDecoder(strings.NewReader(text))
		if d.SkipValue() != nil {
			return -1
		}
		return int(d.InputOffset())
	case text[0] == '"' || text[0] == '\'':
		return size(quoted())
	case strings.ContainsRune("\r\n(|><#!", rune(text[0])): // the value is a block, or further on
		return -1
	case quotedName:
		return size(jsonScalar())
	case equals && size(formValue()) >= 0:
		return size(formValue())
	}
	end := size(restOfLine())
	if line := strings.TrimSpace(text[:end]); line != "" && strings.ContainsAny(line[len(line)-1:], `{[(\`) {
		return -1
	}
	return end
}
