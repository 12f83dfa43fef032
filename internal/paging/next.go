package paging

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
)

// This file decides whether a page is the last, and how to ask for the next.

// nextRequest returns nil if the page is the last. fresh of its items were new.
func (p *Pager) nextRequest(items []*jsontree.Node, fresh int, s signs) (jsontext.Value, error) {
	if len(s.next) > 0 && (s.last == "" || s.more != "" || p.short()) {
		asked := p.query.Encode()
		p.query = nil
		next, err := p.follow(s.next)
		// A feed ends by giving the same cursor again.
		if err == nil && len(items) == 0 && s.more == "" && jsonptr.Equal(next, p.sent) && p.query.Encode() == asked {
			return nil, nil
		}
		p.way = byReply
		return next, err
	}
	if s.pages > p.pages && p.way != byReply {
		s.more = "the number of pages"
	}
	if s.more == "" && (len(items) == 0 || !p.short() && p.isLast(len(items), s)) {
		return nil, nil
	}
	switch {
	case p.page != nil && p.cursor.in(p.sent) == nil:
		return p.nextNumber(len(items), s), nil
	case len(items) == 0:
	case p.offset != nil && p.cursor.in(p.sent) == nil:
		offset, given := whole(p.offset.in(p.sent))
		if !given {
			offset = p.firstOf(p.offset)
		}
		p.way = byOffset
		return p.offset.setNumber(p.sent, offset+len(items)), nil
	case p.way == byID && fresh == 0 && len(items) == 1 && s.more == "": // The id's own item is included.
		return nil, nil
	case p.way != byReply:
		if next := p.nextByID(items); next != nil {
			p.way = byID
			return next, nil
		}
	}
	// Many servers leave out the cursor or link on the last page.
	leftOut := (p.cursor != nil || s.linked) && p.listName != "" && !s.unexplained
	switch {
	case s.more != "":
		return nil, fmt.Errorf("%s says that there is more, but not how to ask for it", s.more)
	case !p.short() && !leftOut && (p.size != nil || p.movable()) && p.mayBeCut(len(items)):
		return nil, fmt.Errorf("the reply has %d items, as a full page might, and no way to ask for more", len(items))
	}
	return nil, nil
}

// isLast reports whether something shows that a page of n items is the last.
// Its being short does not: the server may have a limit of its own.
func (p *Pager) isLast(n int, s signs) bool {
	// Some servers give the page's own count as the total.
	reached := p.count == p.lastTotal && (p.count > n || !p.mayBeCut(n) || !p.movable())
	return reached || s.last != "" || s.noNext || p.way == byReply || p.rule.Single || p.rule.Next != "" ||
		s.pages >= 0 && s.pages <= p.pages || p.promisesCursor()
}

// promisesCursor reports whether the document says that a reply with more after it has a cursor.
func (p *Pager) promisesCursor() bool {
	if p.tool.Hints == nil || p.page != nil || p.offset != nil {
		return false
	}
	return slices.ContainsFunc(p.tool.Hints().Returns, func(name string) bool {
		parent, last := "", name
		if i := strings.LastIndex(name, "."); i >= 0 {
			parent, last = name[:i], name[i+1:]
		}
		return p.listName != "" && aboutList().MatchString(fold(parent)) && nextKey().MatchString(fold(last))
	})
}

// mayBeCut reports whether n items look like a full page: as many as were asked
// for, or as many as a server would choose for its own limit.
func (p *Pager) mayBeCut(n int) bool {
	asked, given := whole(p.size.in(p.sent))
	standard := 0
	if p.size != nil {
		standard, _ = whole(p.size.keyword("default"))
	}
	if given && n > asked {
		return false
	}
	return n == asked || n == standard || n%10 == 0 || n%25 == 0 || n >= 16 && n&(n-1) == 0
}

func (p *Pager) nextNumber(n int, s signs) jsontext.Value {
	next := p.sent
	number, given := whole(p.page.in(next))
	if !given {
		number = p.firstOf(p.page)
	}
	// A server that cut the first page may still count pages by the size that was
	// asked for, and so pass over items. With the size that it gave, it cannot.
	if asked, _ := whole(p.size.in(next)); p.way == byNothing && 0 < n && n < asked && s.pages < 0 && p.size.allows(n) {
		next = p.size.setNumber(next, n)
	}
	p.way = byNumber
	return p.page.setNumber(next, number+1)
}

// nextByID asks for what comes after the last item, or returns nil.
func (p *Pager) nextByID(items []*jsontree.Node) jsontext.Value {
	first, last := p.history.position(items[0]), p.history.position(items[len(items)-1])
	a := p.after
	goesBack := descending(first, last) && (a == nil || !strings.HasPrefix(a.key, "start"))
	if p.way == byID {
		goesBack = !p.before.in(p.sent).Equal(p.before.in(p.first))
	}
	if goesBack && p.before != nil {
		a = p.before
	}
	if a == nil || last == nil {
		return nil
	}
	// Unless it names a place in the list, the argument compares ids. That passes
	// over items if they are in another order, or if one item hides which it is.
	compares := p.rule.Cursor == "" && !strings.HasPrefix(a.key, "start") && a.key != "marker" && items[0].Get("cursor") == nil
	if compares && (!p.history.inOrder(items) || len(items) == 1 && p.way != byID && p.before != nil) {
		return nil
	}
	// An argument that takes only numbers, such as a time, cannot take an id that is text.
	if _, isNumber := whole(last); !isNumber && a.numeric() && !a.takes("string") {
		return nil
	}
	// An opaque cursor is no id.
	if a.says(aboutCursor()) && !a.says(aboutID()) && p.rule.Cursor == "" && items[0].Get("cursor") == nil {
		return nil
	}
	return a.set(p.sent, last.JSON())
}

var looksLikeLink = lazy.Regexp(`^(?i:https?:)//|\?.*=`)

// follow returns the arguments for the first of a reply's links and cursors that the tool can take.
func (p *Pager) follow(leads []part) (jsontext.Value, error) {
	var first error
	for _, lead := range leads {
		text, a := lead.value.Text(), p.argumentFor(lead)
		var err error
		switch {
		case strings.Contains(text, redact.Mask) && !looksLikeLink().MatchString(text):
			err = failure{fmt.Errorf("the cursor %s is masked as a secret; see the policy's redact", lead.name)}
		case lead.name == "header:link" || looksLikeLink().MatchString(text) || a == nil && strings.HasPrefix(text, "/"):
			next, err := p.followLink(text)
			if err != nil {
				return nil, fmt.Errorf("the link to the next page cannot be followed: %w", err)
			}
			return next, nil
		case a != nil && lead.value.Is('{') == a.takes("object"):
			return a.set(p.first, lead.value.JSON()), nil
		case !lead.value.Is('{'):
			err = fmt.Errorf("no argument takes the reply's %s", lead.name)
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, fmt.Errorf("no argument takes the reply's %s", leads[0].name))
}

// argumentFor returns the argument that takes a reply's cursor, or nil.
func (p *Pager) argumentFor(lead part) *argument {
	if p.rule.Cursor != "" {
		return p.cursor
	}
	bare := strings.TrimPrefix(lead.key, "next")
	for _, a := range []*argument{p.cursor, p.after, p.page, p.offset} {
		if a != nil && (a.key == bare || a.key == lead.key) {
			return a
		}
	}
	// "next_id" is not for the argument "id", nor "next_token" for a credential.
	if a := p.argumentKeyed(bare); a != nil && !nextKey().MatchString(lead.key) {
		return a
	}
	if _, counts := whole(lead.value); counts && p.cursor == nil {
		switch {
		case strings.HasPrefix(bare, "page") || bare == "" && p.offset == nil:
			return cmp.Or(p.page, p.after)
		case p.offset != nil:
			return p.offset
		}
	}
	return cmp.Or(p.cursor, p.after)
}

// followLink lays a link's values over the first request's, so that no filter is lost.
func (p *Pager) followLink(link string) (jsontext.Value, error) {
	follow := p.tool.Follow
	if follow == nil {
		follow = queryOf
	}
	values, err := follow(link)
	if err != nil {
		return nil, err
	}
	next := p.first
	p.query = url.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text := values.Get(name)
		a := cmp.Or(p.argumentNamed(name), p.argumentNamed("body."+name), p.argumentKeyed(fold(name)))
		switch {
		case text == "" || p.isFixed(name):
		case a == nil && p.passesOn(name, text):
			p.query[name] = values[name]
		case a == nil:
			return nil, fmt.Errorf("it has the parameter %q, which the tool lacks", name)
		case a.in(next) != nil && (!p.chooses(a) || strings.Contains(text, redact.Mask)): // The link only repeats the caller, in its own spelling.
		case !a.plain() && a.takes("array"):
			var list []*jsontree.Node
			for _, item := range values[name] {
				list = append(list, jsontree.String(item))
			}
			next = a.set(next, jsontree.Array(list...).JSON())
		default:
			next = a.set(next, jsonptr.Quote(text))
		}
	}
	return next, nil
}

// passesOn reports whether a link's value can be sent although no argument takes it.
// Documents often leave out the parameters that only links hold.
func (p *Pager) passesOn(name, text string) bool {
	outer, _, _ := strings.Cut(name, ".")
	return p.tool.Follow != nil && p.tool.ReadOnly && p.argumentNamed(outer) == nil && !strings.Contains(text, redact.Mask)
}

// chooses reports whether a link may change an argument that the caller gave.
func (p *Pager) chooses(a *argument) bool {
	return slices.Contains([]*argument{p.size, p.page, p.offset, p.cursor, p.after, p.before}, a) || a.plain() && !a.required
}

func (p *Pager) isFixed(name string) bool {
	return p.tool.Fixed != nil && slices.ContainsFunc(p.tool.Fixed(), func(path []string) bool { return strings.Join(path, ".") == name })
}

// queryOf reads a link for a tool that has no address of its own.
func queryOf(link string) (url.Values, error) {
	u, err := url.Parse(link)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	return url.ParseQuery(u.RawQuery)
}
