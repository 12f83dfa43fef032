package scenario

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// check returns how a request differs from the step's call, if it does.
func (s Step) check(req *http.Request, body []byte) error {
	path, _, _ := strings.Cut(s.Path, "#")
	query := req.URL.Query()
	var wantBody jsontext.Value
	for name, v := range jsonptr.Children(s.Arguments) {
		switch slot := "{" + name + "}"; {
		case strings.Contains(path, slot):
			path = strings.ReplaceAll(path, slot, plain(v))
		case name == "body":
			wantBody = v
		case strings.Join(query[name], ",") == plain(v):
			query.Del(name)
		case req.Header.Get(name) != plain(v):
			return fmt.Errorf("the parameter %s is not %s in %s", name, v, req.URL)
		}
	}
	if got, want := req.Method+" "+strings.TrimPrefix(req.URL.Path, "/api"), strings.ToUpper(s.Method)+" "+path; got != want {
		return fmt.Errorf("the API got %s, not %s", got, want)
	}
	if len(query) > 0 {
		return fmt.Errorf("the API got the extra query %s", query.Encode())
	}
	if !sameBody(req.Header.Get("Content-Type"), body, wantBody) {
		return fmt.Errorf("the API got the body %s, not %s", body, compact(wantBody))
	}
	return nil
}

func sameBody(mediaType string, got []byte, want jsontext.Value) bool {
	if len(got) == 0 || len(want) == 0 {
		return len(got) == len(want)
	}
	if !strings.HasPrefix(mediaType, "application/x-www-form-urlencoded") {
		return jsonptr.Equal(got, want)
	}
	form, err := url.ParseQuery(string(got))
	for name, v := range jsonptr.Children(want) {
		if strings.Join(form[name], ",") != plain(v) {
			return false
		}
		form.Del(name)
	}
	return err == nil && len(form) == 0
}

// plain returns a value as it is written outside JSON, with commas between items.
func plain(v jsontext.Value) string {
	var text string
	switch v.Kind() {
	case '"':
		_ = json.Unmarshal(v, &text) // it is a string
		return text
	case '[':
		var items []string
		for _, item := range jsonptr.Children(v) {
			items = append(items, plain(item))
		}
		return strings.Join(items, ",")
	}
	return string(compact(v))
}
