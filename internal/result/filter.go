package result

import (
	"bytes"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// filter picks the items that a query's match asks for. The zero value takes all.
type filter struct {
	test func(item) bool
	// words tell the model how its match was read.
	words string
}

func (f filter) takes(it item) bool { return f.test == nil || f.test(it) }

var conditionPattern = lazy.Regexp(`^([^=!<>~"]+?) *(!=|<=|>=|==|[=<>~]) *(.*)$`)

// splitCondition splits "state=open". The name is empty for any other text.
func splitCondition(match string) (name, operator, operand string) {
	m := conditionPattern().FindStringSubmatch(match)
	if m == nil {
		return "", "", ""
	}
	return m[1], m[2], jsonptr.Text(jsontext.Value(m[3]))
}

func (l list) filter(q Query) (filter, error) {
	if q.Match == "" {
		return filter{}, nil
	}
	name, operator, operand := splitCondition(q.Match)
	path, isField := l.field(name, q.Pointer)
	if name == "" || !isField {
		lower := strings.ToLower(q.Match)
		f := filter{func(it item) bool { return it.contains(lower) }, fmt.Sprintf("that contain %q", q.Match)}
		if name != "" {
			f.words += fmt.Sprintf(" as text, since they have no field %q", name)
		}
		return f, nil
	}
	f := filter{words: fmt.Sprintf("whose %s %s %q", name, operator, operand)}
	holds := func(v jsontext.Value) bool { return equalsText(v, operand) }
	switch operator[0] {
	case '~':
		holds = func(v jsontext.Value) bool { return item{value: v}.contains(strings.ToLower(operand)) }
	case '<', '>':
		s, err := scaleOf(l.values(path, filter{}))
		if err == nil {
			holds, err = s.comparison(operator, operand)
		}
		if err != nil {
			return f, fmt.Errorf("cannot compare %q: %w", name, err)
		}
		f.words += " " + s.String()
	default:
		for v := range l.values(path, filter{}) {
			if isContainer(v) {
				return f, fmt.Errorf("cannot compare %q: name one of its fields, since it %s", name, describe(v))
			}
		}
	}
	wantsNone := strings.ContainsAny(operator[:1], "=!") && (operand == "" || operand == "null")
	f.test = func(it item) bool {
		found := wantsNone
		for v := range valuesAt(it.value, path) {
			found = holds(v)
			if found {
				break
			}
		}
		return found != (operator == "!=")
	}
	return f, nil
}

// equalsText ignores letter case, and how a number is spelt.
func equalsText(v jsontext.Value, text string) bool {
	return strings.EqualFold(jsonptr.Text(v), text) || v.Kind() == '0' && jsonptr.Equal(v, jsontext.Value(text))
}

// comparison returns the test for one of <, <=, > and >=. A value that is not on
// the scale fails it.
func (s scale) comparison(operator, operand string) (func(jsontext.Value) bool, error) {
	s.byNumbers = true // the operand may have any length
	quoted := jsonptr.Quote(operand)
	bound := s.rank(quoted)
	if s.notation != nil {
		size, unit := s.size(quoted)
		if size == nil || unit != s.unit && unit != anyUnit && unit != "" && s.unit != "" {
			return nil, fmt.Errorf("its values are %s: write %q in the same way", s.name, operand)
		}
		if isDay := s.name == "times" && unit == anyUnit; isDay && (operator == "<=" || operator == ">") {
			bound.size.Add(size, big.NewRat(int64(24*time.Hour-1), int64(time.Second))) // its last instant
		}
	}
	return func(v jsontext.Value) bool {
		r := s.rank(v)
		return r.class() == bound.class() && strings.ContainsRune(operator, rune("<=>"[r.compare(bound)+1]))
	}, nil
}

// contains reports whether an item's key or one of its values holds match, which
// is in lower case, either as text or as JSON such as "state":"open".
func (it item) contains(match string) bool {
	lower := bytes.ToLower(it.value)
	escaped := quote(match)
	if strings.Contains(strings.ToLower(it.key), match) || strings.Contains(match, `":`) && bytes.Contains(lower, []byte(strings.ReplaceAll(match, `": `, `":`))) {
		return true
	}
	if !bytes.Contains(lower, []byte(escaped[1:len(escaped)-1])) {
		return false
	}
	// The name of a field, which every item has, is no match.
	d := jsontext.NewDecoder(bytes.NewBuffer(lower), jsontext.AllowDuplicateNames(true))
	for {
		token, err := d.ReadToken()
		if err != nil {
			return false
		}
		kind, length := d.StackIndex(d.StackDepth())
		if isName := kind == '{' && length%2 == 1; !isName && strings.Contains(token.String(), match) {
			return true
		}
	}
}
