package document

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/textfile"
)

func readWord(ctx context.Context, d *Document, data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errors.New("it is damaged, has a password, or is no .docx: save it again from Word")
	}
	file := wordFile{paragraphs: paragraphs{Document: d}, archive: archive}
	levels := map[string]int{}
	if err := file.walk(ctx, "word/styles.xml", headingStyles(levels)); err != nil {
		return err
	}
	for _, pattern := range []string{"document*", "footnotes", "endnotes", "header*", "footer*"} {
		parts, _ := fs.Glob(archive, "word/"+pattern+".xml") // the patterns are well formed
		for _, part := range parts {
			if err := cmp.Or(file.walk(ctx, part, file.wordText(levels)), file.end()); err != nil {
				return err
			}
		}
	}
	return nil
}

// A wordFile is a .docx that is being read.
type wordFile struct {
	paragraphs
	archive *zip.Reader
	// unpacked is the size of the parts so far.
	unpacked int64
}

// walk gives take each token of a part, if the file has that part.
func (f *wordFile) walk(ctx context.Context, name string, take func(xml.Token)) error {
	part, err := f.archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer part.Close()
	info, err := part.Stat() // reading fails past the size that a part declares
	if err != nil || info.Size() < 0 || info.Size() > int64(f.most.size)-f.unpacked {
		return fmt.Errorf("unpacked, it is over %s: split the file", textfile.Size(int64(f.most.size)))
	}
	f.unpacked += info.Size()

	in := &io.LimitedReader{R: part}
	decoder := xml.NewDecoder(in)
	for depth := 0; f.err == nil && ctx.Err() == nil; {
		in.N = int64(f.most.wordToken)
		token, err := decoder.RawToken() // Token would keep every open element
		switch token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
		switch ended := errors.Is(err, io.EOF); {
		case in.N == 0:
			return fmt.Errorf("its part %s has a tag or a run of text over %s: save it again from Word", name, textfile.Size(int64(f.most.wordToken)))
		case ended && depth == 0:
			return nil
		case ended || depth < 0:
			return fmt.Errorf("its part %s is damaged: its tags do not pair up", name)
		case err != nil:
			return fmt.Errorf("its part %s is damaged: %w", name, err)
		}
		take(token)
	}
	return cmp.Or(f.err, context.Cause(ctx))
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// outlineLevel turns Word's level, from 0 to 8 and 9 for body text, into a heading's.
func outlineLevel(e xml.StartElement) int {
	if level, err := strconv.Atoi(attribute(e, "val")); err == nil && level >= 0 && level < 9 {
		return min(level+1, 6)
	}
	return 0
}

// headingStyles finds the level of each style. A style's id is in the writer's
// language, but its name and its outline level are not.
func headingStyles(levels map[string]int) func(xml.Token) {
	var style string
	return func(token xml.Token) {
		switch e, _ := token.(xml.StartElement); e.Name.Local {
		case "style":
			style = attribute(e, "styleId")
		case "name":
			if number, is := strings.CutPrefix(strings.ToLower(attribute(e, "val")), "heading "); is {
				level, _ := strconv.Atoi(number) // anything else is no heading
				levels[style] = min(max(level, 0), 6)
			}
		case "outlineLvl":
			levels[style] = outlineLevel(e)
		}
	}
}

// wordText collects the text as Word shows it with all tracked changes accepted.
func (p *paragraphs) wordText(levels map[string]int) func(xml.Token) {
	inText, skipping := false, 0
	// A text box is stored twice, the second time for older versions of Word.
	isSkipped := func(name xml.Name) bool {
		return name.Local == "Fallback" || name.Local == "moveFrom" || name.Local == "pPrChange"
	}
	return func(token xml.Token) {
		switch e := token.(type) {
		case xml.CharData:
			if inText && skipping == 0 {
				p.text.Write(e)
			}
		case xml.StartElement:
			if isSkipped(e.Name) {
				skipping++
			}
			if inText = e.Name.Local == "t"; skipping == 0 {
				p.startWord(e, levels)
			}
		case xml.EndElement:
			if inText = false; isSkipped(e.Name) {
				skipping--
			} else if skipping == 0 {
				p.endWord(e.Name.Local)
			}
		}
	}
}

func (p *paragraphs) startWord(e xml.StartElement, levels map[string]int) {
	switch e.Name.Local {
	case "pStyle":
		p.heading = levels[attribute(e, "val")]
	case "outlineLvl":
		p.heading = outlineLevel(e)
	case "tab", "br", "cr", "p":
		p.text.WriteByte(' ')
	case "noBreakHyphen":
		p.text.WriteByte('-')
	case "tc":
		p.inRow++
	}
}

func (p *paragraphs) endWord(name string) {
	switch name {
	case "tc":
		p.inRow--
		p.text.WriteString(" | ")
	case "p", "tr":
		_ = p.end() // the last call reports it
		p.heading = 0
	}
}
