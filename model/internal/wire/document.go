package wire

import (
	"fmt"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// documentsRemedy is for a server whose protocol has documents, but whose model has not.
var documentsRemedy = Remedy{Use: documentsAsText, Conversation: true, Words: oldFilesRemedy.Words}

// documentText returns the text of a PDF or a Word file that the model cannot take as it is.
func (d *Draft) documentText(f *File, taken bool) (string, bool) {
	read := d.call.Config.ReadDocument
	if read == nil || len(f.Data) == 0 || f.MediaType != PDF && f.MediaType != model.Word || taken && !d.Uses(documentsAsText) {
		return "", false
	}
	text, err := read(event.Attachment(*f))
	if err != nil {
		d.warnings = append(d.warnings, fmt.Sprintf("the file %q cannot be read: %v", f.Name, err))
		return fmt.Sprintf("[Here the user sent the file %q, which cannot be read: %v.]", f.Name, err), true
	}
	return fmt.Sprintf("<file name=%q>\n%s\n</file>", f.Name, text), true
}
