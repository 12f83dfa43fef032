package doctest

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/errand/errand/internal/testenv"
)

// A page is a Markdown file, taken apart.
type page struct {
	name, text           string
	blocks, spans, links []snippet
	anchors              map[string]bool
}

// A snippet is a fenced block, a span of code or a link's target.
type snippet struct {
	place    string // FILE:LINE
	language string // all that follows a block's opening fence
	text     string
}

// manual returns the pages at the top of the repository and in docs.
func manual(t *testing.T) (pages []page) {
	t.Helper()
	t.Chdir(testenv.Root())
	for _, name := range glob(t, "*.md", "docs/*.md") {
		pages = append(pages, parsePage(name, read(t, name)))
	}
	return pages
}

// blocksIn returns the manual's blocks in a language, of which there must be some.
func blocksIn(t *testing.T, language string) (blocks []snippet) {
	t.Helper()
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language == language {
				blocks = append(blocks, b)
			}
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("found no %s in the manual", language)
	}
	return blocks
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func parsePage(name, content string) page {
	p, source := page{name: name, text: content, anchors: map[string]bool{}}, []byte(content)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		s := snippet{place: fmt.Sprintf("%s:%d", name, 1+bytes.Count(source[:max(n.Pos(), 0)], []byte("\n")))}
		switch n := n.(type) {
		case *ast.FencedCodeBlock:
			s.text = string(n.Lines().Value(source))
			if n.Info != nil {
				s.language = string(n.Info.Value(source))
			}
			p.blocks = append(p.blocks, s)
		case *ast.CodeSpan:
			for part := n.FirstChild(); part != nil; part = part.NextSibling() {
				s.text += strings.ReplaceAll(string(part.(*ast.Text).Value(source)), "\n", " ")
			}
			p.spans = append(p.spans, s)
		case *ast.Link:
			p.links = append(p.links, snippet{place: s.place, text: string(n.Destination)})
		case *ast.Image:
			p.links = append(p.links, snippet{place: s.place, text: string(n.Destination)})
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), "")
			p.anchors[strings.ReplaceAll(words, " ", "-")] = true
		}
		return ast.WalkContinue, nil
	})
	return p
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			u, err := url.Parse(link.text)
			if err != nil {
				t.Errorf("%s: %v", link.place, err)
				continue
			}
			if u.IsAbs() {
				continue
			}
			target := p.name
			if u.Path != "" {
				target = filepath.Join(filepath.Dir(p.name), u.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: there is no %s", link.place, target)
			} else if u.Fragment != "" && !parsePage(target, read(t, target)).anchors[u.Fragment] {
				t.Errorf("%s: %s has no heading #%s", link.place, target, u.Fragment)
			}
		}
	}
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	t.Chdir(testenv.Root())
	readme := read(t, "README.md")
	for _, name := range glob(t, "docs/*.md") {
		if !strings.Contains(readme, "]("+filepath.ToSlash(name)+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}

// read returns a file's text, whichever line endings Git gave it.
func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func glob(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, found...)
	}
	return names
}

// output runs a program, and returns the lines that it printed.
func output(t *testing.T, program string, args ...string) []string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}
