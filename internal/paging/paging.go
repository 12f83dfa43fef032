// Package paging gets every item of a list that comes in pages. It works the
// paging out from a tool's schema and its replies, and fails sooner than give
// part of a list.
//
// It sends nothing. It only says which arguments to call the same tool with next,
// so each page is an ordinary call. The same replies lead to the same calls.
package paging

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/tool"
)

// maxIdlePages bounds a run of pages that bring nothing new, yet point onward.
const maxIdlePages = 100

// Pager reads one list, once. It is used by one goroutine.
type Pager struct {
	tool      *tool.Tool
	rule      tool.Paging
	arguments []*argument
	controls
	// subject holds the words for what is listed.
	subject []string

	// first and sent are the arguments of the first request and of the latest.
	first, sent jsontext.Value
	way         way // how sent was worked out
	// query holds the values in the latest link that no argument takes.
	query url.Values
	// listName is where the items are, once that is known.
	listName string
	history  history
	requests map[digest]bool
	contents map[digest]bool

	// count is the number of items given, pages that of the pages that they came
	// from, and idle that of the latest pages with none.
	count, pages, idle int
	// firstTotal and lastTotal are -1 until a reply has a total.
	firstTotal, lastTotal int
}

// way is a means of getting from one page to the next.
type way int

const (
	byNothing way = iota // the first request
	byReply              // a link or cursor that the server gave
	byNumber
	byOffset
	byID
)

// failure is an error that no description of the paging would mend.
type failure struct{ error }

// New prepares to read the list that t gives for args.
func New(t *tool.Tool, args jsontext.Value) (*Pager, error) {
	if len(args) == 0 || args.Kind() == 'n' {
		args = jsontext.Value("{}")
	}
	if args.Kind() != '{' || !args.IsValid() {
		return nil, fmt.Errorf("the arguments of %s must be an object", t.Name)
	}
	method, path, _ := strings.Cut(t.Operation, " ")
	if !t.ReadOnly && slices.Contains([]string{"PUT", "PATCH", "DELETE"}, method) {
		return nil, fmt.Errorf("%s counts as a write; if it only reads, a policy rule can mark it read_only", t.Name)
	}
	schema, err := t.Parameters()
	if err != nil {
		return nil, err
	}
	p := &Pager{
		tool:       t,
		rule:       *cmp.Or(t.Paging, &tool.Paging{}),
		arguments:  readArguments(schema),
		subject:    words.Terms(t.Name + " " + path[strings.LastIndex(path, "/")+1:]),
		requests:   map[digest]bool{},
		contents:   map[digest]bool{},
		firstTotal: -1,
		lastTotal:  -1,
	}
	p.listName, p.history = p.rule.Items, history{idField: p.rule.ID, ids: map[digest]bool{}}
	p.controls = findControls(p.arguments)
	if err := p.obeyRule(); err != nil {
		return nil, err
	}
	p.first, err = p.firstRequest(args.Clone())
	if err != nil {
		return nil, err
	}
	p.sent = p.first
	p.requests[p.requestDigest(p.first)] = true
	return p, nil
}

// obeyRule replaces the guessed controls with those that the rule names.
func (p *Pager) obeyRule() error {
	r := p.rule
	for _, name := range []string{r.Size, r.Page, r.Offset, r.Cursor} {
		if name != "" && p.argumentNamed(name) == nil {
			return fmt.Errorf("the paging rule for %s names the argument %q, which it does not have", p.tool.Name, name)
		}
	}
	p.size = cmp.Or(p.argumentNamed(r.Size), p.size)
	switch {
	case r.Cursor != "" && r.Next == "":
		p.controls = controls{size: p.size, after: p.argumentNamed(r.Cursor)}
	case r.Page != "" || r.Offset != "" || r.Cursor != "" || r.Single:
		p.controls = controls{size: p.size, page: p.argumentNamed(r.Page), offset: p.argumentNamed(r.Offset), cursor: p.argumentNamed(r.Cursor)}
	}
	return nil
}

func (p *Pager) firstRequest(args jsontext.Value) (jsontext.Value, error) {
	if p.size != nil && p.size.in(args) == nil && (!p.rule.Single || p.rule.MaxSize > 0) {
		args = p.size.setNumber(args, cmp.Or(p.rule.MaxSize, p.largestSize()))
	}
	for _, a := range []*argument{p.page, p.offset} {
		if a == nil {
			continue
		}
		first := p.firstOf(a)
		// Callers write page: 1 for the first page, even where that is the second.
		given, counts := whole(a.in(args))
		if given > 1 || given > first && a == p.offset {
			return nil, fmt.Errorf("all reads %s from its first page, so leave out %s", p.tool.Name, a.name)
		}
		// Where a cursor may be the way, a server may refuse a number beside it.
		if counts || a.required || a == cmp.Or(p.page, p.offset) && p.cursor == nil && (first > 0 || p.rule.First != nil) {
			args = a.setNumber(args, first)
		}
		if counts && a == p.page && first == 0 && !a.required && p.rule.First == nil {
			args = a.unset(args) // There may be no page 0.
		}
	}
	return args, nil
}

// firstOf returns a page number's or offset's value on the first page, or 0 if unknown.
func (p *Pager) firstOf(a *argument) int {
	switch {
	case p.rule.First != nil:
		return *p.rule.First
	case a.startsAtOne():
		return 1
	}
	return 0
}

// First returns the arguments of the first request. They ask for the largest page
// that the document allows, unless the caller chose a size.
func (p *Pager) First() jsontext.Value { return p.first }

// Query returns the [tool.Call.Query] that goes with the arguments from [Pager.Next].
func (p *Pager) Query() url.Values { return p.query }

// Next takes the reply to the latest request. It returns an array of the items that
// are new, and the arguments of the next request, which are nil at the end. After
// an error, the items so far are not the whole list.
func (p *Pager) Next(reply script.Reply) (items, next jsontext.Value, err error) {
	fresh, next, err := p.read(reply)
	switch {
	case errors.As(err, &failure{}):
		return nil, nil, fmt.Errorf("cannot get the whole list from %s: %w", p.tool.Name, err)
	case err != nil:
		return nil, nil, fmt.Errorf("cannot get the whole list from %s: %w; call it page by page, or describe its pages under paging in a policy rule", p.tool.Name, err)
	}
	p.sent = next
	return jsontree.Array(fresh...).JSON(), next, nil
}

func (p *Pager) read(reply script.Reply) (fresh []*jsontree.Node, next jsontext.Value, err error) {
	switch {
	case p.sent == nil:
		return nil, nil, failure{errors.New("no page was asked for")}
	case reply.Error != "":
		return nil, nil, failure{fmt.Errorf("page %d failed: %s", p.pages+1, reply.Error)}
	case reply.Placeholder != "":
		return nil, nil, failure{errors.New("it counts as a write; if it only reads, a policy rule can mark it read_only")}
	case len(reply.Value) > 0 && !reply.Value.IsValid(jsontext.AllowDuplicateNames(true)):
		return nil, nil, failure{errors.New("the reply is not JSON")}
	}
	parts := readParts(reply)
	list, err := p.findList(parts)
	if err != nil {
		return nil, nil, err
	}
	items, s := list.value.Items(), p.readSigns(parts, list)
	if len(items) > 0 {
		p.listName = list.name
	}
	// A server may leave these out at the end, but not on a full first page.
	for _, name := range []string{p.rule.Next, p.rule.More, p.rule.Total} {
		if name != "" && name != "none" && p.pages == 0 && len(items) > 0 && p.mayBeCut(len(items)) && named(parts, name).value == nil {
			return nil, nil, fmt.Errorf("the first page looks full, and has no %s", name)
		}
	}
	fresh, err = p.take(items, s)
	if err != nil {
		return nil, nil, err
	}
	next, err = p.nextRequest(items, len(fresh), s)
	switch {
	case err != nil:
		return nil, nil, err
	case next == nil && p.short():
		return nil, nil, fmt.Errorf("the server counts %d items but gave %d, perhaps because the list changed meanwhile", p.firstTotal, p.count)
	case next == nil:
		return fresh, nil, nil
	case p.requests[p.requestDigest(next)]:
		return nil, nil, errors.New("the next page is one that was already read")
	case p.idle >= maxIdlePages:
		return nil, nil, fmt.Errorf("%d pages in a row had nothing new", p.idle)
	}
	p.requests[p.requestDigest(next)] = true
	return fresh, next, nil
}

// take counts a page, and returns its new items.
func (p *Pager) take(items []*jsontree.Node, s signs) ([]*jsontree.Node, error) {
	growth := -1
	if s.total >= 0 && (s.sure || s.total > len(items)) {
		if p.firstTotal < 0 {
			p.firstTotal, p.lastTotal = s.total, s.total
		}
		growth, p.lastTotal = max(s.total-p.lastTotal, 0), s.total
	}
	content := sha256.Sum256(jsontree.Array(items...).JSON())
	var fresh []*jsontree.Node
	if !p.contents[content] {
		fresh = p.history.fresh(items, growth)
	}
	if len(items) > 0 && len(fresh) == 0 {
		number, _ := whole(p.page.in(p.sent))
		switch {
		case p.way == byNumber && number == 1 && p.rule.First == nil: // So pages are counted from 1.
			return nil, nil
		case growth > 0: // New items at the front have pushed these along.
		case p.contents[content] || p.way != byReply && p.idle > 0: // Without a total, they can explain one such page.
			return nil, errors.New("the server repeated a page, so it ignores the argument that chooses one")
		}
	}
	p.contents[content] = len(items) > 0
	p.count += len(fresh)
	p.pages++
	p.idle++
	if len(fresh) > 0 {
		p.idle = 0
	}
	return fresh, nil
}

// short reports whether items are missing. It goes by the first total: a removal
// lowers the later ones, and moves an unread item onto a page that was read.
func (p *Pager) short() bool {
	fromMiddle := p.cursor.in(p.first) != nil || p.after.in(p.first) != nil || p.before.in(p.first) != nil
	return p.count < p.firstTotal && !fromMiddle
}

func (p *Pager) requestDigest(arguments jsontext.Value) digest {
	ordered := arguments.Clone()
	_ = ordered.Format(jsontext.ReorderRawObjects(true)) // It is valid.
	return sha256.Sum256(append(ordered, p.query.Encode()...))
}

func (p *Pager) argumentNamed(name string) *argument {
	return p.argumentWhere(func(a *argument) bool { return a.name == name })
}

func (p *Pager) argumentKeyed(key string) *argument {
	return p.argumentWhere(func(a *argument) bool { return key != "" && (a.key == key || a.fullKey == key) })
}

func (p *Pager) argumentWhere(fits func(*argument) bool) *argument {
	if i := slices.IndexFunc(p.arguments, fits); i >= 0 {
		return p.arguments[i]
	}
	return nil
}
