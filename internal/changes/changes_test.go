package changes_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/changes"
	"github.com/errand/errand/tool"
)

func TestTextInBase64IsShownAsTextAtAnyDepth(t *testing.T) {
	content := base64.StdEncoding.EncodeToString([]byte("# Guide\nWrite to support.\n"))
	files := fmt.Appendf(nil, `[{"path":"docs/a.md","content":%q,"tags":[]}]`, content)
	row := new(changes.Sheet).Row(&tool.Change{Fields: []tool.FieldChange{{Name: "files", New: files}}}, nil)
	const want = "+0.path: \"docs/a.md\"\n+0.content: (from base64)\n+    # Guide\n+    Write to support.\n+0.tags: []\n"
	if diff := row.Fields[0].Diff; !strings.HasSuffix(diff, want) {
		t.Errorf("got\n%s", diff)
	}
}
