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
)

func readWord(_ context.Context, d *Document, data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errors.New("it is damaged, has a password, or is no .docx: save it again from Word")
	}
	levels := map[string]int{}
	if err := walkPart(archive, "word/styles.xml", headingStyles(levels)); err != nil {
		return err
	}
	p := paragraphs{Document: d}
	for _, pattern := range []string{"document*", "footnotes", "endnotes", "header*", "footer*"} {
		parts, _ := fs.Glob(archive, "word/"+pattern+".xml") // the patterns are well formed
		for _, part := range parts {
			if err := cmp.Or(walkPart(archive, part, p.wordText(levels)), p.end()); err != nil {
				return err
			}
		}
	}
	return nil
}

// walkPart gives take each token of a part, if the file has that part.
func walkPart(archive *zip.Reader, name string, take func(xml.Token)) error {
	part, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer part.Close()
	if info, err := part.Stat(); err != nil || info.Size() > MaxSize { // reading fails past the size that a part declares
		return errTooLong
	}
	for decoder := xml.NewDecoder(part); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("its part %s is damaged: %w", name, err)
		}
		take(token)
	}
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
