// Package styled reads Markdown into spans of text, which each platform writes in
// its own markup, and divides them among messages.
package styled

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// A Span is text in one style.
type Span struct {
	Text string
	Style
}

// Style is how a span looks. Code, and a block of it (Pre), have no other style.
type Style struct {
	Italic, Bold, Strike bool
	Link                 string
	Code, Pre            bool
	Language             string
}

// maxAddress leaves room for a link's words in any platform's message.
const maxAddress = 1024

// Plain returns the text alone.
func Plain(spans []Span) string {
	var out strings.Builder
	for _, s := range spans {
		out.WriteString(s.Text)
	}
	return out.String()
}

// Markdown reads Markdown as models write it.
func Markdown(markdown string) []Span {
	r := reader{source: []byte(markdown)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table)).Parser()
	r.blocks(parser.Parse(text.NewReader(r.source)), Style{}, "\n\n")
	return r.spans
}

type reader struct {
	source []byte
	spans  []Span
	depth  int // of lists
}

func (r *reader) add(text string, s Style) { r.spans = append(r.spans, Span{text, s}) }

func (r *reader) blocks(parent ast.Node, s Style, gap string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			r.add(gap, Style{})
		}
		r.block(n, s)
	}
}

func (r *reader) block(n ast.Node, s Style) {
	switch n := n.(type) {
	case *ast.Heading:
		s.Bold = true
		r.inlines(n, s)
	case *ast.Blockquote:
		s.Italic = true
		r.add("│ ", Style{})
		r.blocks(n, s, "\n│ ")
	case *ast.List:
		r.list(n, s)
	case *ast.FencedCodeBlock:
		language := regexp.MustCompile(`^\w{0,20}`).Find(n.Language(r.source))
		r.add(r.lines(n), Style{Pre: true, Language: string(language)})
	case *ast.CodeBlock:
		r.add(r.lines(n), Style{Pre: true})
	case *ast.HTMLBlock:
		r.add(r.lines(n), s)
		if n.HasClosure() {
			r.add("\n"+strings.TrimSpace(string(n.ClosureLine.Value(r.source))), s)
		}
	case *ast.ThematicBreak:
		r.add("———", s)
	case *gfm.Table:
		r.table(n)
	default:
		r.inlines(n, s)
	}
}

func (r *reader) lines(n ast.Node) string {
	return strings.TrimSuffix(string(n.Lines().Value(r.source)), "\n")
}

func (r *reader) list(list *ast.List, s Style) {
	indent := strings.Repeat("   ", min(r.depth, 8))
	r.depth++
	for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
		bullet := "• "
		if list.IsOrdered() {
			bullet = fmt.Sprintf("%d. ", number)
		}
		if item != list.FirstChild() {
			r.add("\n", Style{})
		}
		r.add(indent+bullet, Style{})
		r.blocks(item, s, "\n")
	}
	r.depth--
}

func (r *reader) table(table *gfm.Table) {
	var out strings.Builder // which no write fails on
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			content := reader{source: r.source}
			content.inlines(cell, Style{})
			cells = append(cells, PlainWithLinks(content.spans))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	r.add(strings.TrimRight(out.String(), "\n"), Style{Pre: true})
}

func (r *reader) inlines(parent ast.Node, s Style) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		r.inline(n, s)
	}
}

func (r *reader) inline(n ast.Node, s Style) {
	switch n := n.(type) {
	case *ast.Text:
		value := n.Value(r.source)
		if !n.IsRaw() {
			value = unescape(value)
		}
		r.add(string(value), s)
		if n.SoftLineBreak() || n.HardLineBreak() {
			r.add("\n", s)
		}
	case *ast.RawHTML:
		r.add(string(n.Segments.Value(r.source)), s)
	case *ast.AutoLink:
		r.add(string(n.Label(r.source)), s)
	case *ast.CodeSpan:
		if s.Link == "" {
			s = Style{Code: true}
		}
		r.inlines(n, s)
	case *ast.Emphasis:
		s.Italic, s.Bold = s.Italic || n.Level == 1, s.Bold || n.Level > 1
		r.inlines(n, s)
	case *gfm.Strikethrough:
		s.Strike = true
		r.inlines(n, s)
	case *ast.Link:
		r.link(n, string(unescape(n.Destination)), s)
	case *ast.Image:
		r.link(n, string(unescape(n.Destination)), s)
	default:
		r.inlines(n, s)
	}
}

// link writes out an address that a platform would drop, or that has no words.
func (r *reader) link(n ast.Node, address string, s Style) {
	web := strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
	if web && n.HasChildren() && len(address) <= maxAddress {
		s.Link = address
		r.inlines(n, s)
		return
	}
	r.inlines(n, s)
	r.add(" ("+address+")", s)
}

func unescape(value []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
}
