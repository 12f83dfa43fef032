package document

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

func readHTML(_ context.Context, d *Document, data []byte) error {
	text, err := d.decode(data, "text/html")
	if err != nil {
		return err
	}
	if strings.Contains(strings.ToLower(text[:min(len(text), 1024)]), "charset") && !strings.ContainsRune(text, '\uFFFD') {
		d.Doubt = "" // the page has named its encoding
	}
	if strings.Count(text, "<") > d.most.htmlTags {
		return fmt.Errorf("it has over %d tags: split the file", d.most.htmlTags)
	}
	root, err := html.ParseWithOptions(strings.NewReader(text), html.ParseOptionEnableScripting(false))
	if err != nil {
		return fmt.Errorf("read it as HTML: %w", err)
	}
	p := paragraphs{Document: d}
	p.addHTML(root)
	return p.end()
}

// paragraphs collects text that comes in pieces.
type paragraphs struct {
	*Document
	text    strings.Builder
	heading int
	// inRow keeps the cells of a table's row on one line.
	inRow int
	err   error
}

// end closes the paragraph that is being collected, and returns the first error so far.
func (p *paragraphs) end() error {
	if p.inRow > 0 {
		p.text.WriteByte(' ')
		return p.err
	}
	text := strings.TrimSuffix(strings.Join(strings.Fields(p.text.String()), " "), " |")
	if text != "" && p.err == nil {
		p.err = p.add(Line{Text: text, Heading: p.heading})
	}
	p.text.Reset()
	return p.err
}

var (
	unseenTags = []string{"script", "style", "template"}
	inlineTags = []string{
		"a", "abbr", "b", "bdi", "bdo", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins", "kbd", "mark",
		"q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
	}
)

// addHTML calls itself no deeper than the parser lets elements nest.
func (p *paragraphs) addHTML(parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch tag := n.Data; {
		case n.Type == html.TextNode:
			p.text.WriteString(n.Data)
		case n.Type != html.ElementNode || slices.Contains(unseenTags, tag):
		case slices.Contains(inlineTags, tag):
			p.addHTML(n)
		case tag == "td" || tag == "th":
			p.inRow++
			p.addHTML(n)
			p.inRow--
			p.text.WriteString(" | ")
		default:
			_ = p.end() // the last call reports it
			outer := p.heading
			if len(tag) == 2 && tag[0] == 'h' && tag[1] >= '1' && tag[1] <= '6' {
				p.heading = int(tag[1] - '0')
			}
			p.addHTML(n)
			_ = p.end()
			p.heading = outer
		}
	}
}
