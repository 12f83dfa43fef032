package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
)

// sought ends each document, and is what the scripted model searches for.
const sought = "The price of a zebra is 5"

// knowledge loads one document, and searches it once.
func knowledge(kind, unit string, size int, file string, content func(n int) string) feature {
	f := feature{
		name: "Knowledge, " + kind, unit: unit, size: size,
		command: func(job) command { return command{args: []string{"run", "What is a zebra?"}, want: lastWord} },
	}
	f.prepare = func(j job) error {
		err := cmp.Or(os.MkdirAll(j.path("documents"), 0o700), j.write("documents/"+file, []byte(content(j.n))),
			j.configure("model: openai:m\nmodel-url: %s/search/1/v1/chat/completions\nknowledge: documents", j.mock))
		if err == nil { // the first PDF on a machine compiles its reader
			_, err = costOf(throughCommand(context.Background(), f, j))
		}
		return err
	}
	return f
}

func csvOf(rows int) string {
	return "id,name,notes\n" + lines(rows, func(i int) string { return fmt.Sprintf("%d,%s,%s", i, prose(i, 2), prose(i, 12)) }) + "0,last," + sought
}

// pdfOf has pages of forty lines.
func pdfOf(pages int) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	var kids strings.Builder
	for page := range pages {
		text := lines(40, func(i int) string { return "(" + prose(page*40+i, 10) + ") '" })
		if page == pages-1 {
			text += "(" + sought + ") '"
		}
		stream := "BT /F 10 Tf 14 TL 50 750 Td\n" + text + " ET"
		objects = append(objects, fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(stream), stream))
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)))
		fmt.Fprintf(&kids, "%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", pages, &kids)

	var file, places strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, content := range objects {
		fmt.Fprintf(&places, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, content)
	}
	fmt.Fprintf(&file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, &places, file.Len())
	return file.String()
}
