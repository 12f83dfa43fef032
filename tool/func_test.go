package tool_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/tool"
)

func TestNoVerbPrintsASecret(t *testing.T) {
	login := struct{ Password tool.Secret }{"hunter2"}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d"} {
		if got := fmt.Sprintf(verb, login); strings.Contains(got, "hunter2") {
			t.Errorf("%s printed %s", verb, got)
		}
	}
}

func TestAResultSaysWhenBytesWereReplaced(t *testing.T) {
	for text, replaced := range map[string]bool{"caf\xe9": true, "café \ufffd": false, `C:\ufffd`: false} {
		f := tool.Read("f", "", func(context.Context, struct{}) (string, error) { return text, nil })
		result, err := f.Run(t.Context(), tool.Call{})
		if err != nil || strings.Contains(result.Note, "not UTF-8") != replaced {
			t.Errorf("%q: got %+v, %v", text, result, err)
		}
	}
}
