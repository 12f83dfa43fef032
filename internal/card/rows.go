package card

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// mostRows bounds a list of rows, far above the size of any set.
const mostRows = 1_000_000

// ParseRows reads a list such as "1,3-5", and returns its numbers in order, each
// once. Whether a set has those rows is for the session to say.
func ParseRows(list string) (numbers []int, err error) {
	for part := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		from, to, isRange := strings.Cut(strings.ReplaceAll(part, "–", "-"), "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if cmp.Or(errFirst, errLast) != nil || first < 1 || last < first {
			return nil, fmt.Errorf("%.40q is not a row or a range of rows: count from 1, as in 1,3-5", part)
		}
		if last > mostRows || len(numbers) > mostRows {
			return nil, fmt.Errorf("%.40q is more rows than a set can have", part)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	if numbers == nil {
		return nil, fmt.Errorf("%.40q names no row: list them as in 1,3-5", list)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// FormatRows is the reverse of [ParseRows].
func FormatRows(numbers []int) string { return strings.Join(ranges(numbers), ",") }

func ranges(numbers []int) (parts []string) {
	numbers = slices.Sorted(slices.Values(numbers))
	first := 0
	for i, n := range numbers {
		if i+1 < len(numbers) && numbers[i+1] == n+1 {
			continue
		}
		part := strconv.Itoa(n)
		if first < i {
			part = strconv.Itoa(numbers[first]) + "-" + part
		}
		parts, first = append(parts, part), i+1
	}
	return parts
}

// nameRows names rows in a few words, however many there are.
func nameRows(numbers []int) string {
	const mostRanges = 6
	parts := ranges(numbers)
	if len(parts) > mostRanges {
		parts = append(parts[:mostRanges], "…")
	}
	if len(numbers) == 1 {
		return "row " + parts[0]
	}
	return "rows " + strings.Join(parts, ",")
}
