package terminal

import (
	"fmt"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parser is slow on some huge blocks, which are therefore shown as they are.
const maxMarkdown = 256 << 10

// markdown renders text for a terminal of the given width.
func markdown(source string, columns int, p palette) string {
	source = Clean(source)
	if len(source) > maxMarkdown {
		return source
	}
	m := marks{palette: p, source: []byte(source)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	return m.blocks(parser.Parse(text.NewReader(m.source)), columns, "\n\n")
}

type marks struct {
	palette
	source []byte
}

func (m marks) blocks(parent ast.Node, columns int, gap string) string {
	var parts []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		parts = append(parts, m.block(n, max(columns, 10)))
	}
	return strings.Join(parts, gap)
}

func (m marks) block(n ast.Node, columns int) string {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(m.inline(n), columns)
	case *ast.Heading:
		return m.paint(bold, m.paint(cyan, wrap(m.inline(n), columns)))
	case *ast.ThematicBreak:
		return m.paint(dim, strings.Repeat("─", min(columns, 40)))
	case *ast.Blockquote:
		return indent(m.blocks(n, columns-2, "\n\n"), "│ ", "│ ")
	case *ast.List:
		var items []string
		for item := n.FirstChild(); item != nil; item = item.NextSibling() {
			marker := "• "
			if n.IsOrdered() {
				marker = fmt.Sprintf("%d. ", n.Start+len(items))
			}
			items = append(items, indent(m.blocks(item, columns-width(marker), "\n"), marker, strings.Repeat(" ", width(marker))))
		}
		return strings.Join(items, "\n")
	case *gfm.Table:
		var rows [][]string
		for row := n.FirstChild(); row != nil; row = row.NextSibling() {
			var cells []string
			for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
				cells = append(cells, m.inline(cell))
			}
			rows = append(rows, cells)
		}
		return table(rows, columns, m.palette)
	case *ast.HTMLBlock:
		return strings.TrimRight(string(n.Lines().Value(m.source))+m.closure(n), "\n")
	default:
		return m.paint(cyan, indent(strings.TrimRight(string(n.Lines().Value(m.source)), "\n"), "  ", "  "))
	}
}

func (m marks) closure(n *ast.HTMLBlock) string {
	if !n.HasClosure() {
		return ""
	}
	return string(n.ClosureLine.Value(m.source))
}

func (m marks) inline(parent ast.Node) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			value := n.Value(m.source)
			if !n.IsRaw() { // an entity can spell a control character
				value = []byte(Clean(html.UnescapeString(string(util.UnescapePunctuations(value)))))
			}
			b.Write(value)
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte('\n')
			}
		case *ast.CodeSpan:
			b.WriteString(m.paint(cyan, m.inline(n)))
		case *ast.Emphasis:
			b.WriteString(m.paint([]style{italic, bold}[n.Level-1], m.inline(n)))
		case *gfm.Strikethrough:
			b.WriteString(m.paint(struck, m.inline(n)))
		case *ast.Link:
			b.WriteString(m.inline(n) + m.paint(dim, " ("+string(n.Destination)+")"))
		case *ast.Image:
			b.WriteString(m.inline(n) + m.paint(dim, " ("+string(n.Destination)+")"))
		case *ast.AutoLink:
			b.Write(n.Label(m.source))
		case *ast.RawHTML:
			b.Write(n.Segments.Value(m.source))
		default:
			b.WriteString(m.inline(n))
		}
	}
	return b.String()
}

// table lines up styled cells under a header, and wraps the widest columns until all fit.
func table(rows [][]string, columns int, p palette) string {
	const gap = 2
	widths, least := make([]int, len(rows[0])), make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
			for word := range strings.FieldsSeq(cell) {
				least[i] = max(least[i], width(word))
			}
		}
	}
	for {
		total, widest := -gap, -1
		for i, w := range widths {
			total += w + gap
			if w > least[i] && (widest < 0 || w > widths[widest]) {
				widest = i
			}
		}
		if total <= columns || widest < 0 {
			break
		}
		widths[widest]--
	}
	var lines []string
	for r, row := range rows {
		var cells [][]string
		height := 0
		for i, cell := range row {
			cells = append(cells, strings.Split(wrap(cell, widths[i]), "\n"))
			height = max(height, len(cells[i]))
		}
		for y := range height {
			text := ""
			for i, cell := range cells {
				part := ""
				if y < len(cell) {
					part = cell[y]
				}
				text += part + strings.Repeat(" ", max(0, widths[i]-width(part))+gap)
			}
			text = strings.TrimRight(text, " ")
			if r == 0 {
				text = p.paint(bold, text)
			}
			lines = append(lines, text)
		}
	}
	return strings.Join(lines, "\n")
}

// A draft is a message that is being written, cut into blocks as they end.
type draft struct {
	text strings.Builder
	// taken is how much has been handed out, and scanned how much is whole lines.
	taken, scanned int
	fence          string
	afterBlank     bool
}

// add returns the blocks that a piece completes. A block ends where a line that
// is not indented follows a blank one, outside fenced code.
func (d *draft) add(piece string) string {
	d.text.WriteString(piece)
	text, from := d.text.String(), d.taken
	for line := range strings.Lines(text[d.scanned:]) {
		content := strings.TrimSpace(line)
		if d.afterBlank && content != "" && line[0] != ' ' && line[0] != '\t' {
			d.taken = d.scanned
		}
		if !strings.HasSuffix(line, "\n") {
			break
		}
		switch {
		case d.fence != "":
			if strings.HasPrefix(content, d.fence) && strings.Trim(content, d.fence[:1]) == "" {
				d.fence = ""
			}
		case strings.HasPrefix(content, "```") || strings.HasPrefix(content, "~~~"):
			d.fence = content[:len(content)-len(strings.TrimLeft(content, content[:1]))]
		}
		d.scanned, d.afterBlank = d.scanned+len(line), content == "" && d.fence == ""
	}
	return text[from:d.taken]
}

// rest is the block that is still open.
func (d *draft) rest() string { return d.text.String()[d.taken:] }
