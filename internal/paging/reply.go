package paging

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/words"
)

// This file finds the list in a reply, and what the reply says about other pages.

// part is a header, or a value of a reply that is in no array.
type part struct {
	name string // dotted, or "header:NAME"
	// key is the last part of the name, folded, and parent the one before.
	key, parent string
	depth       int
	value       *jsontree.Node
}

const (
	maxPartDepth = 5
	// A name this long is data. Each of its members would repeat it.
	maxPartName = 500
)

// readParts lists a reply's parts: the headers, the body, then its members by depth.
func readParts(reply script.Reply) []part {
	var parts []part
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		value := reply.Header[name]
		switch name {
		case "link":
			if next, paged := nextLink(value); paged {
				parts = append(parts, part{name: "header:link", key: "nextlink", value: jsontree.String(next)})
			}
		case "content-range":
			_, total, _ := strings.Cut(value, "/")
			parts = append(parts, part{name: "header:" + name, key: "totalcount", value: jsontree.String(total)})
		default:
			parts = append(parts, part{name: "header:" + name, key: headerKey(name), value: jsontree.String(value)})
		}
	}
	parts = append(parts, part{value: jsontree.Parse(reply.Value)})
	for i := len(parts) - 1; i < len(parts) && parts[i].depth < maxPartDepth; i++ {
		at := parts[i]
		if len(at.name) > maxPartName {
			continue
		}
		inner := func(name string, value *jsontree.Node) part {
			return part{strings.TrimPrefix(at.name+"."+name, "."), fold(strings.TrimPrefix(name, "@odata.")), at.key, at.depth + 1, value}
		}
		for _, member := range at.value.Members() {
			parts = append(parts, inner(member.Key, member))
		}
		for _, link := range at.value.Items() {
			if strings.HasPrefix(at.key, "link") && (link.Get("rel").Text() == "next" || link.Get("relation").Text() == "next") {
				parts = append(parts, inner("next", link))
			}
		}
	}
	return parts
}

// headerKey leaves out a vendor's prefix, as in X-WP-Total.
func headerKey(name string) string {
	for rest, more := name, true; more; _, rest, more = strings.Cut(rest, "-") {
		key := fold(rest)
		if nextKey().MatchString(key) || totalKey().MatchString(key) || pagesKey().MatchString(key) || moreKey().MatchString(key) {
			return key
		}
	}
	return fold(name)
}

var (
	linkValue = lazy.Regexp(`<([^>]*)>((?:"(?:\\(?s:.)|[^"\\])*"|[^<"])*)`)
	// It passes over quoted text, such as a title, whatever that holds.
	linkRelation = lazy.Regexp(`(?is)^(?:"(?:\\.|[^"\\])*"|[^"])*?;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)
)

// nextLink reads a Link header (RFC 8288), and reports whether it is about pages.
func nextLink(header string) (next string, paged bool) {
	for _, link := range linkValue().FindAllStringSubmatch(header, -1) {
		relation := linkRelation().FindStringSubmatch(link[2])
		if relation == nil {
			continue
		}
		for name := range strings.FieldsSeq(strings.ToLower(relation[1] + relation[2])) {
			if name == "next" {
				return link[1], true
			}
			paged = paged || slices.Contains([]string{"prev", "previous", "first"}, name)
		}
	}
	return "", paged
}

// What a part means, by its folded name.
var (
	nextKey = lazy.Regexp(`^(next(page|results?|records)?(cursor|token|marker|key|offset|start|number|id|link|url|uri|href)?` +
		`|continue|continuation(token)?|nextcontinuationtoken|endcursor|lastevaluatedkey)$`)
	// A part with such a name may only repeat the request.
	cursorKey = lazy.Regexp(`^(after|marker|scrollid|bookmark|.*cursor|.*token)$`)
	// These lead back, or to later changes.
	otherCursorKey = lazy.Regexp(`prev|before|start|first|last|current|sync|delta|csrf|access|refresh|auth|session`)
	moreKey        = lazy.Regexp(`^((has|is)?(more|next)(pages?|items|results|data|records)?(available)?|(is)?truncated)$`)
	leftKey        = lazy.Regexp(`^(remaining(items?)?(count)?)$`)
	// The text in such a part is no cursor.
	labelKey = lazy.Regexp(`^(ok|success|status|kind|etag|object|type|self|href|.*version|.*context|requestid|limit|offset)$`)
	lastKey  = lazy.Regexp(`^((is)?last(page)?|done)$`)
	totalKey = lazy.Regexp(`^(total(count|items|itemcount|elements|entries|results|records|size|hits|rows)?|nbhits|numfound)$`)
	// Such a count may be that of the page.
	countKey = lazy.Regexp(`^(item|result|record)?count$`)
	pagesKey = lazy.Regexp(`^(totalpages|pagecount|pages|nbpages|numpages|lastpage)$`)
	// Only these objects speak of the list. The total in "facets.color" does not.
	aboutList = lazy.Regexp(`^$|meta|pag(e|ing|ination)|link|cursor|next|info|summary`)
)

// findList returns the part that holds the items. Its value is nil if an empty
// list was left out.
func (p *Pager) findList(parts []part) (part, error) {
	if err := failureIn(parts); err != nil {
		return part{}, err
	}
	if p.listName != "" {
		list := named(parts, p.listName)
		if list.value.Is('[') || list.value.Is('n') || list.value == nil && p.holdsNothing(parts) {
			return list, nil
		}
		return part{}, fmt.Errorf("the reply has no list at %s", p.listName)
	}
	var best []part
	bestScore, isThing := 0, named(parts, "id").value != nil
	for _, at := range parts {
		switch score := p.scoreList(at, isThing); {
		case score > bestScore:
			best, bestScore = []part{at}, score
		case score == bestScore && score > 0:
			best = append(best, at)
		}
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1 && slices.ContainsFunc(best, func(at part) bool { return at.value.Len() > 0 }):
		return part{}, fmt.Errorf("the list could be %s or %s", best[0].name, best[1].name)
	case len(best) > 1 || p.holdsNothing(parts):
		return part{}, nil
	}
	return part{}, errors.New("the reply holds no list")
}

// scoreList says how likely a part is to be the list. 0 means that it is not.
// isThing says that the reply has an id of its own.
func (p *Pager) scoreList(at part, isThing bool) int {
	usual := shape.IsListName(at.key)
	if !at.value.Is('[') && (!at.value.Is('n') || !usual) {
		return 0
	}
	terms := words.Terms(at.name[strings.LastIndex(at.name, ".")+1:])
	unasked := slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return slices.Contains(p.subject, term) })
	asked := len(unasked) < len(terms)
	score := 1 + maxPartDepth - at.depth
	switch {
	case usual || asked && len(unasked) == 0:
		score += 200
	case asked:
		score += 100
	case shape.IsAsideName(at.key) || at.depth > 0 && isThing: // One thing's labels are no list of things.
		return 0
	}
	if items := at.value.Items(); len(items) > 0 && at.key != "edges" { // "nodes" has the same items, unwrapped.
		score += 10
	}
	if items := at.value.Items(); len(items) > 0 && items[0].Is('{') {
		score += 20
	}
	return score
}

// holdsNothing reports whether a reply without a list stands for an empty one.
func (p *Pager) holdsNothing(parts []part) bool {
	body := named(parts, "").value
	if !body.Is('{') {
		return body == nil || body.Is('n')
	}
	return !slices.ContainsFunc(body.Members(), func(member *jsontree.Node) bool {
		key := fold(member.Key)
		known := slices.ContainsFunc([]*regexp.Regexp{nextKey(), cursorKey(), moreKey(), totalKey(), countKey(), aboutList(), labelKey()}, func(r *regexp.Regexp) bool { return r.MatchString(key) })
		return !known && !isEmpty(member)
	})
}

// failureIn finds a failure that came with a successful status.
func failureIn(parts []part) error {
	hasData := named(parts, "data").value != nil
	for _, at := range parts {
		failed := (at.key == "ok" || at.key == "success") && at.value.Is('f') ||
			(at.key == "incompleteresults" || at.key == "incompletesearch" || at.key == "timedout") && at.value.Is('t') ||
			(at.key == "error" || at.key == "errors" && hasData) && !isEmpty(at.value) && !at.value.Is('f') && !at.value.Is('0')
		if failed && at.depth == 1 {
			return failure{fmt.Errorf("the reply says %s: %.200s", at.name, at.value.JSON())}
		}
	}
	return nil
}

func named(parts []part, name string) part {
	for _, at := range parts {
		if at.name == name || strings.HasPrefix(name, "header:") && strings.EqualFold(at.name, name) {
			return at
		}
	}
	return part{}
}

func isEmpty(value *jsontree.Node) bool {
	return value == nil || value.Is('n') || value.Is('"') && value.Text() == "" || (value.Is('{') || value.Is('[')) && value.Len() == 0
}

// signs are what one reply says about the other pages.
type signs struct {
	// next holds the links and cursors that lead on, the surest first.
	next []part
	// more and last name the part that says so, if any does.
	more, last string
	// noNext says that the place for a link or cursor is empty.
	noNext bool
	// unexplained says that some text beside the list could be a cursor, and
	// linked that the reply has a place for links.
	unexplained, linked bool
	// total and pages are -1 if unknown. sure says that total is not the page's own count.
	total, pages int
	sure         bool
}

func (p *Pager) readSigns(parts []part, list part) signs {
	s := signs{total: -1, pages: -1}
	var echoes []part
	for _, at := range parts {
		beside := at.parent == list.parent || aboutList().MatchString(at.parent)
		// A rule's word replaces the guess.
		is := func(stated string, guess bool) bool {
			return stated == "" && beside && guess || stated != "" && strings.EqualFold(stated, at.name)
		}
		var text string
		if !at.value.Is('{') && !at.value.Is('[') {
			text = strings.ToLower(jsonptr.Text(at.value.JSON()))
		}
		flag := text == "true" || text == "false"
		n, counts := whole(jsontree.String(text))
		s.linked = s.linked || at.key == "links"
		switch {
		case at.value.Is('[') || at.name == "":
		case counts && n > 0 && at.depth > 0 && is(p.rule.More, leftKey().MatchString(at.key)):
			s.more = at.name
		case is(p.rule.More, flag && (moreKey().MatchString(at.key) || lastKey().MatchString(at.key))):
			yes := text != "false" && text != "0" && !isEmpty(at.value)
			if yes == (p.rule.More == "" && lastKey().MatchString(at.key)) {
				s.last = at.name
			} else {
				s.more = at.name
			}
		case counts && is(p.rule.Total, totalKey().MatchString(at.key)) || counts && p.rule.Total == "" && at.parent == "total" && at.key == "value":
			s.total, s.sure = max(s.total, n), true
		case counts && is(p.rule.Total, countKey().MatchString(at.key)):
			s.total = max(s.total, n)
		case counts && p.rule.Total == "" && is("", pagesKey().MatchString(at.key)):
			s.pages = n
		case p.rule.Page != "" || p.rule.Offset != "" || p.rule.Single || p.rule.Cursor != "" && p.rule.Next == "":
		case is(p.rule.Next, p.leadsOn(at)):
			// No page is numbered 0 or less after the first, so some servers end with that.
			if isEmpty(at.value) || text == "false" || text == "0" || text == "-1" {
				s.noNext = true
			} else {
				s.next = append(s.next, at)
			}
		case at.value.Is('{') || isEmpty(at.value) || flag || p.wasSent(at.value) || otherCursorKey().MatchString(at.key):
		case p.rule.Next == "" && is("", cursorKey().MatchString(at.key) || at.key == "offset" && !counts):
			echoes = append(echoes, at)
		case at.value.Is('"') && at.depth > 0 && !labelKey().MatchString(at.key):
			s.unexplained = true
		}
	}
	// A token that nothing takes is harmless where pages can be counted.
	if !s.noNext && (cmp.Or(p.cursor, p.after) != nil || cmp.Or(p.page, p.offset) == nil) {
		s.next = append(s.next, echoes...)
	}
	return s
}

// leadsOn reports whether a part is the place for the next page's link or cursor.
func (p *Pager) leadsOn(at part) bool {
	rest, next := strings.CutPrefix(at.key, "next")
	if at.parent == "next" || at.parent == "nextpage" {
		return slices.Contains([]string{"href", "url", "uri", "link"}, at.key) || cursorKey().MatchString(at.key) || at.key == "offset" || at.key == "page"
	}
	return nextKey().MatchString(at.key) || next && !strings.Contains(rest, "sync") && p.argumentKeyed(rest) != nil
}

// wasSent reports whether a value is the cursor of the request itself.
func (p *Pager) wasSent(value *jsontree.Node) bool {
	return slices.ContainsFunc([]*argument{p.cursor, p.after, p.offset}, func(a *argument) bool { return a.in(p.sent).Equal(value) })
}
