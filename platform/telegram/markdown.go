package telegram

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

// A span is text in one style.
type span struct {
	text string
	style
}

type style struct {
	italic, bold, strike bool
	link                 string
	// Telegram allows no other style on code, or on a block of it.
	code, pre bool
	language  string
}

func plain(spans []span) string {
	var out strings.Builder
	for _, s := range spans {
		out.WriteString(s.text)
	}
	return out.String()
}

// spansOf reads Markdown as models write it.
func spansOf(markdown string) []span {
	r := reader{source: []byte(markdown)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table)).Parser()
	r.blocks(parser.Parse(text.NewReader(r.source)), style{}, "\n\n")
	return r.spans
}

type reader struct {
	source []byte
	spans  []span
	depth  int // of lists
}

func (r *reader) add(text string, s style) { r.spans = append(r.spans, span{text, s}) }

func (r *reader) blocks(parent ast.Node, s style, gap string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			r.add(gap, style{})
		}
		r.block(n, s)
	}
}

func (r *reader) block(n ast.Node, s style) {
	switch n := n.(type) {
	case *ast.Heading:
		s.bold = true
		r.inlines(n, s)
	case *ast.Blockquote:
		s.italic = true
		r.add("│ ", style{})
		r.blocks(n, s, "\n│ ")
	case *ast.List:
		r.list(n, s)
	case *ast.FencedCodeBlock:
		language := regexp.MustCompile(`^\w{0,20}`).Find(n.Language(r.source))
		r.add(r.lines(n), style{pre: true, language: string(language)})
	case *ast.CodeBlock:
		r.add(r.lines(n), style{pre: true})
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

func (r *reader) list(list *ast.List, s style) {
	indent := strings.Repeat("   ", min(r.depth, 8))
	r.depth++
	for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
		bullet := "• "
		if list.IsOrdered() {
			bullet = fmt.Sprintf("%d. ", number)
		}
		if item != list.FirstChild() {
			r.add("\n", style{})
		}
		r.add(indent+bullet, style{})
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
			content.inlines(cell, style{})
			cells = append(cells, plainWithLinks(content.spans))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	r.add(strings.TrimRight(out.String(), "\n"), style{pre: true})
}

func (r *reader) inlines(parent ast.Node, s style) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		r.inline(n, s)
	}
}

func (r *reader) inline(n ast.Node, s style) {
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
		if s.link == "" {
			s = style{code: true}
		}
		r.inlines(n, s)
	case *ast.Emphasis:
		s.italic, s.bold = s.italic || n.Level == 1, s.bold || n.Level > 1
		r.inlines(n, s)
	case *gfm.Strikethrough:
		s.strike = true
		r.inlines(n, s)
	case *ast.Link:
		r.link(n, string(unescape(n.Destination)), s)
	case *ast.Image:
		r.link(n, string(unescape(n.Destination)), s)
	default:
		r.inlines(n, s)
	}
}

// link writes out an address that Telegram would drop, or that has no words.
func (r *reader) link(n ast.Node, address string, s style) {
	web := strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
	if web && n.HasChildren() && len(address) <= maxText/4 {
		s.link = address
		r.inlines(n, s)
		return
	}
	r.inlines(n, s)
	r.add(" ("+address+")", s)
}

func unescape(value []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
}
