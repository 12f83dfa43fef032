package result

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/tokens"
)

// ReadName, ReadDescription and ReadSchema define the tool that runs [Read].
const (
	ReadName        = "read_result"
	ReadDescription = "Read what a shortened result left out. Ask for just the fields you need."
	ReadSchema      = `{"type":"object","properties":{` +
		`"call":{"type":"string","description":"The call's id"},` +
		`"pointer":{"type":"string","description":"JSON Pointer, as in /items/0"},` +
		`"match":{"type":"string","description":"Text, or field=value (also != < > ~)"},` +
		`"fields":{"type":"array","items":{"type":"string"},"description":"Dotted paths, which pass through arrays"},` +
		`"sort":{"type":"string","description":"A field; -field for largest first"},` +
		`"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["call"],"additionalProperties":false}`
)

// Sizes in tokens.
const (
	// defaultPage holds several fields of some hundred items.
	defaultPage = 20_000
	// blindPage is the default when the model has not said which fields it wants.
	blindPage = 10_000
	// headingSize is set aside for the line that describes a page.
	headingSize = 60
)

// maxMatch bounds Query.Match, in bytes.
const maxMatch = 500

// Query holds the arguments of read_result. Match, Sort, Offset and Limit apply
// to the list at Pointer or, if that is an object, to its main list. In a text,
// Offset and Limit count characters.
type Query struct {
	Call    string   `json:"call"`
	Pointer string   `json:"pointer,omitzero"`
	Match   string   `json:"match,omitzero"`
	Fields  []string `json:"fields,omitzero"`
	Sort    string   `json:"sort,omitzero"`
	Offset  int      `json:"offset,omitzero"`
	Limit   int      `json:"limit,omitzero"`
}

// Read returns a page of value of at most budget tokens; zero means the default.
// Its errors are worded for the model.
func Read(value jsontext.Value, q Query, budget int) (string, error) {
	switch {
	case q.Offset < 0 || q.Limit < 0:
		return "", errors.New("offset and limit cannot be negative")
	case len(q.Match) > maxMatch:
		return "", fmt.Errorf("match is over %d bytes: use a few words", maxMatch)
	case budget == 0 && len(q.Fields) == 0:
		budget = blindPage
	}
	budget = max(cmp.Or(budget, defaultPage), leastBudget)
	q.Match = strings.ToValidUTF8(q.Match, "\uFFFD")

	value = asJSON(value)
	part, err := locate(value, q.Pointer)
	if err != nil {
		// The pointer may lead to the original of a decoded text.
		parent, asked := strings.CutSuffix(q.Pointer, originalPointer)
		if part, _ := locate(value, parent); asked && part.Kind() == '"' {
			return readText(jsonptr.Text(part), q, budget)
		}
		return "", err
	}
	heading := ""
	if decoded, changed := decodeBase64(value); changed {
		encoded := part
		part, _ = locate(decoded, q.Pointer)
		if !bytes.Equal(part, encoded) {
			heading = base64Notice
		}
	}
	page, err := readPart(part, q, budget-tokens.Estimate(heading))
	return heading + page, err
}

func readPart(part jsontext.Value, q Query, budget int) (string, error) {
	switch {
	case part[0] == '"':
		text := strings.TrimPrefix(jsonptr.Text(part), base64Mark)
		if rows := records(text, q); rows != nil {
			return readPart(rows, q, budget)
		}
		return readText(text, q, budget)
	case isContainer(part) && len(part) > 2:
		return readJSON(part, q, budget)
	case !isContainer(part) && (q.Match != "" || q.Sort != "" || len(q.Fields) > 0 || q.Offset > 0):
		return "", fmt.Errorf("this part is the one value %s, so match, fields, sort and offset do not apply", fit(string(part), 30))
	}
	return fit(string(part), budget), nil
}

// locate follows a JSON Pointer or, as models often write, a dotted path.
func locate(value jsontext.Value, pointer string) (jsontext.Value, error) {
	if part, ok := jsonptr.Get(value, pointer); ok {
		return part, nil
	}
	path := strings.TrimRight(strings.TrimLeft(pointer, "#$"), "/")
	if !strings.Contains(path, "/") {
		path = strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(path)
	}
	if path != "" {
		path = "/" + strings.TrimPrefix(path, "/")
	}
	reached := ""
	for token := range jsontext.Pointer(path).Tokens() {
		part, ok := jsonptr.Get(value, jsonptr.Append("", token))
		if !ok {
			return nil, fmt.Errorf("nothing is at %q: %s %s", pointer, cmp.Or(reached, "the result"), describe(value))
		}
		value, reached = part, jsonptr.Append(reached, token)
	}
	return value, nil
}

// describe says what a value holds.
func describe(value jsontext.Value) string {
	const most = 60
	var keys []string
	count := 0
	for key, v := range jsonptr.Children(value) {
		count++
		if value[0] == '[' && count == 1 && v[0] == '{' {
			keys = append(keys, ", and the first "+describe(v))
		} else if value[0] == '{' && count <= most {
			keys = append(keys, columnName(fit(key, 20)))
		}
	}
	switch {
	case value[0] == '"':
		return "is text, which has no parts: use offset, match, fields or sort"
	case count == 0:
		return "has no parts"
	case value[0] == '[':
		return fmt.Sprintf("is a list of %d items, numbered from 0%s", count, strings.Join(keys, ""))
	case count > most:
		keys = append(keys, fmt.Sprintf("and %d more", count-most))
	}
	return "has the fields " + strings.Join(keys, ", ")
}

// readJSON returns a page of an object or array.
func readJSON(value jsontext.Value, q Query, budget int) (string, error) {
	sorted, _ := parseSort(q.Sort)
	matched, _, _ := splitCondition(q.Match)
	l := mainList(value, append([]string{sorted, matched}, q.Fields...))
	var fields, unknown []string
	for _, name := range q.Fields {
		if path, ok := l.resolve(name, q.Pointer); ok {
			fields = append(fields, path)
		} else {
			unknown = append(unknown, quote(fit(name, 20)))
		}
	}
	var notes []string
	if unknown != nil {
		if fields == nil {
			return "", fmt.Errorf("no field is named %s: this part %s", unknown[0], l.describe())
		}
		notes = append(notes, "No field is named "+strings.Join(unknown[:min(len(unknown), 10)], " or ")+".")
	}
	p, err := l.page(q, min(cmp.Or(q.Limit, budget), budget))
	if err != nil {
		return "", err
	}
	for {
		part := project(l.with(p.items), fields)
		heading := l.heading(q, p, notes)
		room := budget - tokens.Estimate(heading)
		cost := len(part) / 10
		if cost <= room {
			text := whole(part)
			cost = tokens.Estimate(text)
			if cost <= room {
				return heading + text, nil
			}
		}
		// Fewer items are no help if what surrounds the list is too large.
		if len(p.items) <= 1 || l.path != "" && !fits([]byte(project(l.with(p.items[:1]), fields)), room) {
			s := shortener{call: q.Call, usual: room, budget: room}
			return heading + s.json(part, newTopic(q.Match+" "+strings.Join(q.Fields, " "))), nil
		}
		p.items = p.items[:max(len(p.items)*room/cost*9/10, 1)]
	}
}

// heading describes a page that is not simply the whole list.
func (l list) heading(q Query, p page, notes []string) string {
	if shown := len(p.items); shown < p.total || q.Sort != "" || q.Match != "" {
		note := fmt.Sprintf("%d of %d items", shown, p.matching)
		if l.path != "" {
			note += " in " + l.path
		}
		if q.Match != "" {
			note += fmt.Sprintf(" %s (of %d in all)", p.filter, p.total)
		}
		if q.Sort != "" {
			note += ", sorted " + p.order
		}
		if q.Offset > 0 {
			note += fmt.Sprintf(", from offset %d", q.Offset)
		}
		if next := q.Offset + shown; next < p.matching {
			note += fmt.Sprintf(". For more, use offset %d", next)
		}
		notes = append(slices.Clip(notes), note+".")
	}
	if notes == nil {
		return ""
	}
	return "[" + strings.Join(notes, " ") + "]\n"
}
