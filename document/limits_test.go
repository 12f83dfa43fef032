package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// packed returns a Word file with a part for each text.
func packed(parts ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i, text := range parts {
		part, _ := archive.Create(fmt.Sprintf("word/document%d.xml", i))
		_, _ = io.WriteString(part, text)
	}
	_ = archive.Close()
	return out.String()
}

func TestEachLimitHoldsAtItsEdge(t *testing.T) {
	most := limits{size: 40_000, lines: 100, htmlTags: 300, wordToken: 10_000}
	const paragraph = "<p><t>x</t></p>"
	repeat := strings.Repeat
	half := paragraph + repeat("<b/>", 4996) + " "
	for _, c := range []struct{ name, at, past, want string }{
		{"a.txt", repeat("x", 40_000), repeat("x", 40_001), "over 40000 bytes: split"},
		{"a.txt", repeat("\n", 99) + "x", repeat("\n", 100) + "x", "over 100 lines: split"},
		{"a.csv", repeat("x,y\n", 100), repeat("x,y\n", 101), "over 100 lines"},
		// Each row repeats the names.
		{"a.csv", repeat("n", 9000) + ",b\n" + repeat("x,y\n", 3), repeat("n", 9000) + ",b\n" + repeat("x,y\n", 4), "over 40000 bytes"},
		{"a.html", repeat("<b></b>", 150) + "x", repeat("<b></b>", 150) + "<p>x", "over 300 tags: split"},
		{"a.html", repeat("<p>x", 100), repeat("<p>x", 101), "over 100 lines"},
		{"a.docx", packed(repeat(paragraph, 100)), packed(repeat(paragraph, 101)), "over 100 lines"},
		{"a.docx", packed(half, half), packed(half, half, " "), "unpacked, it is over 40000 bytes: split"},
		{"a.docx", packed(paragraph + "<a " + repeat(`b="" `, 1000) + "/>"), packed(paragraph + "<a " + repeat(`b="" `, 3000) + "/>"), "a tag or a run of text over"},
	} {
		if _, err := most.read(t.Context(), c.name, []byte(c.at)); err != nil {
			t.Errorf("%s at the limit for %q: %v", c.name, c.want, err)
		}
		if _, err := most.read(t.Context(), c.name, []byte(c.past)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gave %v, want %q", c.name, err, c.want)
		}
	}
}

func TestAnAttachmentIsReadOnlyAsFarAsAModelWould(t *testing.T) {
	long := strings.Repeat("<p><t>"+strings.Repeat("x", longestAttachment/2)+"</t></p>", 2)
	text, err := Text(event.Attachment{MediaType: model.Word, Data: []byte(packed(long + "<p><t>more</t></p><damaged"))})
	if err != nil || len(text) > longestAttachment+100 || !strings.HasSuffix(text, "only its start was read.]") {
		t.Errorf("got %d bytes that end in %q, %v", len(text), text[max(len(text)-80, 0):], err)
	}
}

func TestReadingAWordFileCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, "a.docx", []byte(packed("<p><t>x</t></p>"))); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
