package result

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// parseSort takes the direction off "-price", "+price" or "price desc".
func parseSort(sort string) (name string, descending bool) {
	name, descending = strings.TrimLeft(sort, "+- "), strings.HasPrefix(sort, "-")
	i := strings.LastIndexByte(name, ' ')
	if word := strings.ToLower(name[i+1:]); i > 0 && (word == "asc" || word == "desc") {
		return name[:i], descending || word == "desc"
	}
	return name, descending
}

// scale is the one way in which all the values of a field are compared. It is
// chosen from all of them, since one alone may not tell 1.234 from 1,234.
type scale struct {
	*notation // nil for text
	// unit is what the values are counted in, such as "$".
	unit string
	// byNumbers puts "v9" before "v10". Texts of one length, such as ids, go without.
	byNumbers bool
	// odd counts the values, such as "N/A", that are not in the notation.
	odd int
}

// tally is how well one notation reads the values of a field.
type tally struct {
	read  int
	units []string // the first two
	// disputed is a value that the notation before this one reads differently.
	disputed string
}

// scaleOf fails where any order could be wrong.
func scaleOf(values iter.Seq[jsontext.Value]) (scale, error) {
	var s scale
	tallies := make([]tally, len(notations))
	words := map[string]bool{} // the first few values that no notation reads
	count, length, hasNumber := 0, 0, false
	for v := range values {
		if isContainer(v) {
			return s, errors.New("name one of its fields, since it " + describe(v))
		}
		count++
		hasNumber = hasNumber || v.Kind() == '0'
		s.byNumbers = s.byNumbers || count > 1 && len(v) != length
		length = len(v)
		if !tallyValue(tallies, v) && len(words) < 1000 {
			words[string(v)] = true
		}
	}
	best := 0
	for i, t := range tallies {
		// "45m" and "30s" are amounts too, but only as durations can they be compared.
		if t.read > tallies[best].read || t.read == tallies[best].read && len(tallies[best].units) > 1 && len(t.units) < 2 {
			best = i
		}
	}
	t := tallies[best]
	if t.read == 0 || t.read < len(words) && !hasNumber { // such as titles, of which one is "1984"
		return s, nil
	}
	s.notation, s.odd = &notations[best], count-t.read
	if len(t.units) > 1 {
		return s, fmt.Errorf("its values are in different units, such as %q and %q", t.units[0], t.units[1])
	}
	s.unit = strings.Join(t.units, "")
	if s.inDoubt != nil {
		rival := tallies[best+1]
		if rival.read == t.read && rival.disputed != "" && s.inDoubt(rival.disputed, s.unit) {
			return s, fmt.Errorf("%q can be read in two ways", rival.disputed)
		}
	}
	return s, nil
}

// tallyValue reports whether any notation reads v.
func tallyValue(tallies []tally, v jsontext.Value) (read bool) {
	var before *big.Rat
	for i := range notations {
		size, unit := notations[i].size(v)
		if t := &tallies[i]; size != nil {
			read = true
			t.read++
			if unit != anyUnit && len(t.units) < 2 && !slices.Contains(t.units, unit) {
				t.units = append(t.units, unit)
			}
			if before != nil && before.Cmp(size) != 0 {
				t.disputed = jsonptr.Text(v)
			}
		}
		before = size
	}
	return read
}

// String tells the model how the values were compared.
func (s scale) String() string {
	switch {
	case s.notation == nil:
		return "as text"
	case s.odd > 0:
		return fmt.Sprintf("as %s, which %d of the values are not", s.name, s.odd)
	}
	return "as " + s.name
}

// rank is a value's place on a scale. The zero rank is that of no value.
type rank struct {
	size *big.Rat
	text string
}

var digitRuns = lazy.Regexp(`[0-9]+`)

func (s scale) rank(v jsontext.Value) rank {
	if s.notation != nil {
		if size, _ := s.size(v); size != nil {
			return rank{size: size}
		}
	}
	text := norm.NFD.String(strings.ToLower(jsonptr.Text(v))) // which puts é among the e's
	if s.byNumbers {
		text = digitRuns().ReplaceAllStringFunc(text, func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	return rank{text: text}
}

// class puts sizes before text, and missing values last.
func (r rank) class() int { return slices.Index([]bool{r.size != nil, r.text != "", true}, true) }

// compare takes a rank of the same class.
func (r rank) compare(other rank) int {
	if r.size != nil {
		return r.size.Cmp(other.size)
	}
	return cmp.Compare(r.text, other.text)
}

// order sorts items by the value at a dotted path.
type order struct {
	scale
	path       string
	descending bool
}

// first returns the rank of the item's value that comes first.
func (o order) first(item jsontext.Value) (first rank) {
	for v := range valuesAt(item, o.path) {
		if r := o.rank(v); o.compare(r, first) < 0 {
			first = r
		}
	}
	return first
}

// compare keeps the classes in their order in either direction.
func (o order) compare(a, b rank) int {
	switch {
	case a.class() != b.class():
		return a.class() - b.class()
	case o.descending:
		return b.compare(a)
	}
	return a.compare(b)
}

func (o order) sorted(items []item) []item {
	slices.SortStableFunc(items, func(a, b item) int { return o.compare(a.rank, b.rank) })
	return items
}
