package catalog

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/tokens"
)

// explained holds, by name, the description that a request has last given of each
// argument. An API's operations share most of theirs, such as an owner or a page.
type explained map[string]string

// omit returns an operation's parameters without the descriptions that an earlier
// one has given, and the tokens saved. A body's fields always keep theirs.
func (known *explained) omit(parameters jsontext.Value) (_ jsontext.Value, saved int) {
	if *known == nil {
		*known = explained{}
	}
	root := jsontree.Parse(parameters)
	for _, argument := range root.Get("properties").Members() {
		switch text := argument.Get("description").Text(); {
		case text == "" || argument.Key == "body":
		// The same words may have been cut shorter to fit another operation.
		case strings.HasPrefix((*known)[argument.Key]+". ", text+". "):
			argument.Remove("description")
			saved += tokens.Estimate(`,"description":` + text)
		default:
			(*known)[argument.Key] = text
		}
	}
	if saved == 0 {
		return parameters, 0
	}
	return root.JSON(), saved
}
