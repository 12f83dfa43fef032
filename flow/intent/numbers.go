package intent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A comma before exactly three digits groups thousands. Any other is a decimal comma.
var digits = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\B(-))?(?:\b([1-9]\d{0,2}(?:,\d{3})+\b(?:\.\d+)?)|\b(\d+(?:[.,]\d+)*)|\B(\.\d+))`)
})

// findNumbers finds numbers in digits or English words, outside dates and times.
func findNumbers(m message) []mention {
	found := spelledNumbers(m)
	for _, at := range digits().FindAllStringSubmatchIndex(m.text, -1) {
		part := groups(m.text, at)
		value := part[1] + strings.ReplaceAll(part[2], ",", "") + strings.ReplaceAll(part[3], ",", ".") + strings.Replace(part[4], ".", "0.", 1)
		if strings.Count(value, ".") <= 1 { // more make a version or an address
			found = append(found, mention{at[0], at[1], value})
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return a.start - b.start })
	// "For 3 days" holds a number, whereas "3 May" and "3 pm" do not.
	dates := slices.Concat(findDates(m.text, time.Time{}), findTimes(m.text))
	return slices.DeleteFunc(found, func(n mention) bool { return slices.ContainsFunc(dates, n.overlaps) })
}

// ParseNumber reads a text that is nothing but a [Number], such as "1,200" or "a dozen".
func ParseNumber(text string) (number string, ok bool) {
	m := newMessage(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "a "))
	if found := findNumbers(m); len(found) == 1 && found[0].start == 0 && found[0].end == len(m.text) {
		return found[0].value, true
	}
	return "", false
}

// groups returns the text of each group of a match.
func groups(text string, at []int) []string {
	parts := make([]string, len(at)/2)
	for i := range parts {
		if at[2*i] >= 0 {
			parts[i] = text[at[2*i]:at[2*i+1]]
		}
	}
	return parts
}

var (
	units = []string{
		"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
		"eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
	}
	tens   = []string{"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
	scales = map[string]int64{"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
)

func spelledNumbers(m message) (found []mention) {
	for i := 0; i < len(m.spans); i++ {
		var n spelled
		last := -1
		for j := i; j < len(m.spans); j++ {
			if word := m.spans[j].Word; n.add(word) {
				last = j
			} else if word != "and" || last != j-1 || n.room < 100 {
				break
			}
		}
		if last >= 0 {
			found = append(found, mention{m.spans[i].Start, m.spans[last].End, strconv.FormatInt(n.total+n.group, 10)})
			i = last
		}
	}
	return found
}

// spelled is a number that is read word by word.
type spelled struct {
	total, group int64
	// room is what the next word must be below: "twenty one" is a number, and
	// "one twenty" is two.
	room int64
}

func (n *spelled) add(word string) bool {
	value, room := int64(slices.Index(units, word)), int64(-1)
	if i := slices.Index(tens, word); i >= 0 {
		value, room = int64(i+2)*10, 10
	}
	switch scale := scales[word]; {
	case value >= 0 && (n.room == 0 || value < n.room):
		n.group, n.room = n.group+value, room
	case scale == 0 || scale <= n.room || n.group >= scale:
		return false
	case scale < 1000:
		n.group, n.room = max(n.group, 1)*scale, scale
	default:
		n.total, n.group, n.room = n.total+max(n.group, 1)*scale, 0, scale
	}
	return true
}
