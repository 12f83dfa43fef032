package document

import (
	"context"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/model"
)

// lastRead spares reading an attachment again at each turn of its conversation.
var lastRead = new(recent.Cache[string, string])

// longestAttachment is more than any model reads.
const longestAttachment = 4 << 20

// Text returns the text of a PDF or a Word file. It is a [model.Config.ReadDocument].
func Text(file event.Attachment) (string, error) {
	return lastRead.Get(ids.Of(file.Data), func(a, b string) bool { return a == b }, func() (string, error) {
		name := map[string]string{model.PDF: "file.pdf", model.Word: "file.docx"}[file.MediaType]
		most := usual
		most.enough = longestAttachment
		d, err := most.read(context.Background(), name, file.Data)
		text := clip.Text(d.String(), longestAttachment)
		if d.Doubt != "" {
			text += "\n[Note: " + d.Doubt + ".]"
		}
		return text, err
	})
}
