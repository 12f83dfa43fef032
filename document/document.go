// Package document reads the text of PDF, Word, HTML, CSV and plain files, with the
// page or section where each part stands.
package document

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/internal/textfile"
)

// MaxSize is the most bytes that a file, and the text in it, may have.
const MaxSize = 256 << 20

// limits bound the reading of one file. Its bytes alone would not: a line or a tag takes
// many times its size in memory, and a Word file is compressed.
type limits struct {
	size, lines int
	// htmlTags counts those of a page, and wordToken the bytes of one tag or one run of text.
	htmlTags, wordToken int
	// enough, if set, is the size of text at which reading ends early.
	enough int
}

var usual = limits{size: MaxSize, lines: 10_000_000, htmlTags: 5_000_000, wordToken: 8 << 20}

// ErrUnknownKind is returned for a file of a kind that has no reader.
var ErrUnknownKind = errors.New("errand cannot read this kind of file")

// A Line is a line or a paragraph of a document.
type Line struct {
	Text string
	// Heading is the level of a heading, from 1 to 6, and otherwise zero.
	Heading int
	// Page is set in a PDF, and Number in text and CSV. Both count from 1.
	Page, Number int
}

// Document is what was read of a file.
type Document struct {
	Lines []Line
	// Doubt says why some of the text may be wrong or missing, if it may.
	Doubt string

	size int
	most limits
}

var errEnough = errors.New("enough has been read")

func (d *Document) tooLong() error {
	return fmt.Errorf("its text is over %s: split the file", textfile.Size(int64(d.most.size)))
}

// add keeps a line. A reader must stop at its first error.
func (d *Document) add(line Line) error {
	switch {
	case d.most.enough > 0 && d.size > d.most.enough:
		return errEnough
	case d.size+len(line.Text) > d.most.size:
		return d.tooLong()
	case len(d.Lines) == d.most.lines:
		return fmt.Errorf("it has over %d lines: split the file", d.most.lines)
	}
	d.Lines, d.size = append(d.Lines, line), d.size+len(line.Text)+1
	return nil
}

type reader func(ctx context.Context, d *Document, data []byte) error

func readers() map[string]reader {
	return map[string]reader{
		".pdf": readPDF, ".docx": readWord, ".html": readHTML, ".htm": readHTML, ".xhtml": readHTML, ".csv": readCSV, ".tsv": readCSV,
		".md": readMarkdown, ".markdown": readMarkdown, ".mdx": readMarkdown, ".txt": readMarkdown, ".text": readMarkdown, ".rst": readMarkdown,
	}
}

// Extensions lists the endings of the names that [Read] knows.
func Extensions() []string { return slices.Sorted(maps.Keys(readers())) }

// Read reads a file by the ending of its name, in any letter case. A file with no text is an error.
func Read(ctx context.Context, name string, data []byte) (Document, error) {
	return usual.read(ctx, name, data)
}

func (most limits) read(ctx context.Context, name string, data []byte) (Document, error) {
	d := Document{most: most}
	read := readers()[strings.ToLower(path.Ext(name))]
	if read == nil {
		return Document{}, fmt.Errorf("%w: save it as PDF, .docx, HTML, CSV or text", ErrUnknownKind)
	}
	if len(data) > most.size {
		return Document{}, d.tooLong()
	}
	if err := read(ctx, &d, data); errors.Is(err, errEnough) {
		d.Doubt = "it is too long, so only its start was read"
	} else if err != nil {
		return Document{}, err
	}
	if !slices.ContainsFunc(d.Lines, func(l Line) bool { return strings.TrimSpace(l.Text) != "" }) {
		return Document{}, errors.New("it holds no text: if it is a scan, run OCR on it first")
	}
	return d, nil
}

// String returns the text, with its headings and pages marked.
func (d Document) String() string {
	var text strings.Builder
	page := 0
	for _, line := range d.Lines {
		if line.Page != page {
			page = line.Page
			fmt.Fprintf(&text, "[Page %d]\n", page)
		}
		if line.Heading > 0 {
			text.WriteString(strings.Repeat("#", line.Heading) + " ")
		}
		text.WriteString(line.Text + "\n")
	}
	return strings.TrimSpace(text.String())
}

// decode returns a text file as UTF-8, with one kind of line end.
func (d *Document) decode(data []byte, contentType string) (string, error) {
	decoded, doubt := textfile.Convert(data, contentType)
	if slices.Contains(decoded, 0) {
		return "", errors.New("it is not text: save the file as UTF-8")
	}
	d.Doubt = doubt
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}
