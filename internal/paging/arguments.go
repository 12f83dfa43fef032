package paging

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/words"
)

// This file finds the arguments that choose a page.

// argument is one of a tool's arguments, at any depth. A nil one is absent.
type argument struct {
	name    string // dotted
	pointer string
	// key is the last part of the name, folded. fullKey has its parent's before it.
	key, fullKey string
	// parts are the schemas that describe it.
	parts    []*jsontree.Node
	required bool
}

const (
	maxArgumentDepth = 4
	maxArguments     = 2000
)

// readArguments lists a schema's arguments, the outer ones first.
func readArguments(schema jsontext.Value) []*argument {
	root := jsontree.Parse(schema)
	all := []*argument{{parts: shape.Parts(root, root), required: true}}
	for i := 0; i < len(all) && len(all) < maxArguments; i++ {
		parent := all[i]
		if strings.Count(parent.pointer, "/") == maxArgumentDepth {
			break
		}
		for _, part := range parent.parts {
			for _, field := range part.Get("properties").Members() {
				all = append(all, &argument{
					name:     strings.TrimPrefix(parent.name+"."+field.Key, "."),
					pointer:  jsonptr.Append(parent.pointer, field.Key),
					key:      fold(field.Key),
					fullKey:  parent.key + fold(field.Key),
					parts:    shape.Parts(root, field),
					required: parent.required && part.Get("required").Contains(jsontree.String(field.Key)),
				})
			}
		}
	}
	return all[1:]
}

// fold makes per_page, perPage and X-Per-Page the same.
func fold(name string) string {
	var folded []byte
	for word := range words.Split(strings.TrimPrefix(strings.ToLower(name), "x-")) {
		folded = append(folded, word...)
	}
	return string(folded)
}

func (a *argument) keyword(name string) *jsontree.Node {
	for _, part := range a.parts {
		if value := part.Get(name); value != nil && !value.Is('n') {
			return value
		}
	}
	return nil
}

func (a *argument) takes(kinds ...string) bool {
	return slices.ContainsFunc(a.parts, func(part *jsontree.Node) bool {
		return slices.ContainsFunc(shape.Kinds(part), func(kind string) bool { return slices.Contains(kinds, kind) })
	})
}

func (a *argument) numeric() bool { return a.takes("integer", "number") }

func (a *argument) plain() bool {
	return a.numeric() || a.takes("string") || !a.takes("object", "array", "boolean")
}

func (a *argument) says(pattern *regexp.Regexp) bool {
	return pattern.MatchString(a.keyword("description").Text())
}

// in returns the argument's value among a call's, or nil.
func (a *argument) in(arguments jsontext.Value) *jsontree.Node {
	if a == nil {
		return nil
	}
	value, _ := jsonptr.Get(arguments, a.pointer)
	if value.Kind() == 'n' {
		return nil
	}
	return jsontree.Parse(value)
}

// set returns arguments with a value, as the type that the argument takes.
func (a *argument) set(arguments, value jsontext.Value) jsontext.Value {
	text := jsonptr.Text(value)
	switch literal := jsontext.Value(text); {
	case literal.IsValid() && (literal.Kind() == '0' && a.numeric() || (text == "true" || text == "false") && a.takes("boolean")):
		value = literal
	case value.Kind() == '0' && a.takes("string"):
		value = jsonptr.Quote(text)
	}
	changed, err := jsonptr.Set(arguments, a.pointer, value)
	if err != nil {
		return arguments // A parent is no object, which validation reports.
	}
	return changed
}

func (a *argument) setNumber(arguments jsontext.Value, n int) jsontext.Value {
	return a.set(arguments, strconv.AppendInt(nil, int64(n), 10))
}

// whole reads a count, which may be written as text.
func whole(value *jsontree.Node) (int, bool) {
	n, err := strconv.ParseFloat(jsonptr.Text(value.JSON()), 64)
	if err != nil || n < 0 || n != math.Trunc(n) {
		return 0, false
	}
	return int(min(n, math.MaxInt32)), true
}

// The folded names of the arguments for each purpose, the likeliest first.
var (
	sizeNames = strings.Fields(`perpage pagesize pagelimit limit maxresults maxpagesize maximumpagesize pagelen pagelength
		resultsperpage itemsperpage hitsperpage recordsperpage maxitems maxrecords maxkeys maxcount batchsize top take`)
	// These are sizes only beside an argument that chooses the page.
	vagueSizeNames = strings.Fields(`size count first rows max num per length`)
	pageNames      = strings.Fields(`page pagenumber pagenum pageno pageindex currentpage`)
	offsetNames    = strings.Fields(`offset skip startat startindex pageoffset skipcount firstresult`)
	// These are offsets only beside a size.
	vagueOffsetNames = strings.Fields(`start from`)
	cursorNames      = strings.Fields(`cursor pagetoken nextpagetoken nexttoken continuationtoken continuation continue
		paginationtoken pagecursor nextcursor startcursor aftercursor marker pagemarker skiptoken pagekey paginationkey
		exclusivestartkey startkey scrollid bookmark next`)
	// These take the id of the last item that was seen, if not a cursor.
	afterNames  = strings.Fields(`startingafter startafter after afterid pageafter sinceid since fromid lastid marker`)
	beforeNames = strings.Fields(`before beforeid maxid untilid`)

	aboutTime   = lazy.Regexp(`(?i)\b(time|timestamps?|date|datetime|epoch|seconds|milliseconds|iso.?8601|rfc.?3339)\b`)
	aboutID     = lazy.Regexp(`(?i)\b(ids?|identifier)\b`)
	aboutCursor = lazy.Regexp(`(?i)\b(cursor|token|opaque)\b`)
	fromOne     = lazy.Regexp(`(?i)\b(1|one)[- ](based|indexed)|\b(start|begin)\w* (at|from|with) (1|one)\b`)
	statedMost  = lazy.Regexp(`(?i)(?:\bmax(?:imum)?(?: allowed| value| page size| limit)*(?: is| of)?[ :=]*|\bup to |\bat most |\b(?:no|not be) (?:more|greater|larger) than |\bexceed |\bbetween \d+ and |\b[01] ?(?:-|to|\.\.) ?)\x60?(\d[\d,]*)`)
)

// controls are the arguments that choose a page. Any may be nil.
type controls struct {
	size, page, offset *argument
	// cursor takes a value from the reply. after and before take an item's id.
	cursor, after, before *argument
}

func findControls(all []*argument) controls {
	find := func(names []string, fits func(*argument) bool) (best *argument) {
		rank := math.MaxInt
		for _, a := range all {
			// Within a filter, "size" or "after" is about the items.
			if strings.Contains(a.pointer, "/filter") || strings.Contains(a.pointer, "/where") {
				continue
			}
			last := fold(a.name[strings.LastIndex(a.name, ".")+1:]) // A name may have dots of its own.
			if strings.HasPrefix(strings.ToLower(a.name), "x-") {
				last = headerKey(a.name)
			}
			i := slices.IndexFunc(names, func(name string) bool { return name == a.key || name == a.fullKey || name == last })
			if at := strings.Count(a.pointer, "/")*len(names) + i; i >= 0 && at < rank && fits(a) {
				best, rank = a, at
			}
		}
		return best
	}
	counts := func(a *argument) bool { return a.numeric() || a.plain() && !a.says(aboutCursor()) }
	timeless := func(a *argument) bool {
		format := a.keyword("format").Text()
		return a.plain() && !strings.Contains(format, "date") && !strings.Contains(format, "time") && (!a.says(aboutTime()) || a.says(aboutID()))
	}
	c := controls{
		size:   find(sizeNames, (*argument).plain),
		page:   find(pageNames, counts),
		offset: find(offsetNames, counts),
		cursor: find(cursorNames, func(a *argument) bool { return !a.takes("boolean") }),
		after:  find(afterNames, timeless),
		before: find(beforeNames, timeless),
	}
	vagueSize := find(vagueSizeNames, (*argument).numeric)
	if c.offset == nil && c.page == nil && cmp.Or(c.size, vagueSize) != nil {
		c.offset = find(vagueOffsetNames, func(a *argument) bool { return a.numeric() && timeless(a) && !a.says(aboutID()) })
	}
	if c.cursor == nil {
		c.cursor = find(slices.Concat(pageNames, offsetNames), func(a *argument) bool { return a.plain() && !counts(a) })
	}
	// "token" may be a credential, unless it has the mark that sets the size apart from filters.
	if c.cursor == nil && c.size != nil && strings.ContainsAny(c.size.name[:1], "_$") {
		c.cursor = find([]string{"token"}, func(a *argument) bool { return a.name[0] == c.size.name[0] })
	}
	if c.size == nil && c.movable() {
		c.size = vagueSize
	}
	return c
}

// movable reports whether any page but the first can be asked for.
func (c controls) movable() bool { return cmp.Or(c.page, c.offset, c.cursor, c.after, c.before) != nil }

// largestSize returns the page size to ask for.
func (c controls) largestSize() int {
	const usual, large, absurd = 100, 1000, 10_000
	most, bounded := whole(c.size.keyword("maximum"))
	if beyond, ok := whole(c.size.keyword("exclusiveMaximum")); ok {
		most, bounded = beyond-1, true
	}
	for _, choice := range c.size.keyword("enum").Items() {
		if n, ok := whole(choice); ok {
			most, bounded = max(most, n), true
		}
	}
	standard, _ := whole(c.size.keyword("default"))
	if stated := statedMost().FindStringSubmatch(c.size.keyword("description").Text()); !bounded && stated != nil {
		most, _ = strconv.Atoi(strings.ReplaceAll(stated[1], ",", ""))
		bounded = most > 1 && most >= standard
	}
	switch {
	case bounded && most > 0 && most <= absurd:
		return most
	case bounded || !c.movable():
		return max(large, standard)
	}
	return max(usual, standard)
}

// startsAtOne reports whether the document says that a page number or offset does.
func (a *argument) startsAtOne() bool {
	least, _ := whole(a.keyword("minimum"))
	standard, stated := whole(a.keyword("default"))
	if stated {
		return standard == 1
	}
	return least == 1 || a.says(fromOne())
}

func (a *argument) unset(arguments jsontext.Value) jsontext.Value {
	return jsonptr.Delete(arguments, a.pointer)
}

// allows reports whether a size that is below the largest is valid.
func (a *argument) allows(size int) bool {
	least, _ := whole(a.keyword("minimum"))
	return size >= least && a.keyword("enum") == nil && a.keyword("multipleOf") == nil
}
