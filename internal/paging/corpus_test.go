package paging_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// These are wider than the pager's own rules, so that what it misses counts against it.
var (
	pagingName = regexp.MustCompile(`(?i)pag(e|ing|ination)|cursor|offset|marker|continu|^(limit|count|skip|max.?results)$`)
	pagingText = regexp.MustCompile(`(?i)paginat|next page|per page`)
	totalName  = regexp.MustCompile(`(?i)total`)
	linkName   = regexp.MustCompile(`(?i)(url|uri|link)$`)
)

// TestCorpus gives each list operation a first reply that is made from its
// response schema. Run it with -v for the figures.
func TestCorpus(t *testing.T) {
	entries, err := os.ReadDir(testenv.Data(t, "openapi"))
	if err != nil {
		t.Fatal(err)
	}
	var lists, covered [2]int // without paging parameters, and with them
	unlisted := 0
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") && !strings.HasSuffix(entry.Name(), ".yaml") {
			continue
		}
		data, err := os.ReadFile(testenv.Data(t, "openapi", entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		api, err := openapi.Parse(t.Context(), data, openapi.Config{BaseURL: "https://example.invalid"})
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(entry.Name(), ".yaml") {
			data, err = yamljson.ConvertLenient(data)
			if err != nil {
				t.Fatal(err)
			}
		}
		document, before := jsontree.Parse(data), [2]int{covered[1], lists[1]}
		tools, _ := api.Tools(t.Context())
		for _, each := range tools {
			if !strings.HasPrefix(each.Operation, "GET ") {
				continue
			}
			paged := 0
			if slices.ContainsFunc(each.Hints().Parameters, func(p tool.Parameter) bool {
				return pagingName.MatchString(p.Name) || pagingText.MatchString(p.Description)
			}) {
				paged = 1
			}
			if !shape.IsList(each.Returns()) {
				unlisted += paged
				continue
			}
			lists[paged]++
			if err := tryList(document, each, paged == 1); err != nil {
				t.Logf("  %s %s: %v", entry.Name(), each.Operation, err)
			} else {
				covered[paged]++
			}
		}
		t.Logf("%s: %d of %d paged lists", entry.Name(), covered[1]-before[0], lists[1]-before[1])
	}
	t.Logf("%d of %d paged lists, and %d of %d others", covered[1], lists[1], covered[0], lists[0])
	t.Logf("%d more take such parameters, but their documents show no list of objects", unlisted)
	if covered[1] < 440 || covered[0] < 205 {
		t.Error("fewer lists are covered than before")
	}
}

// tryList wants the items of a first page and, if it is paged, a request for the second.
func tryList(document *jsontree.Node, list *tool.Tool, paged bool) error {
	pager, err := paging.New(list, nil)
	if err != nil {
		return err
	}
	path := strings.TrimPrefix(list.Operation, "GET ")
	s := sampler{document: document, more: paged, items: 3}
	if paged {
		s.items = 20
	}
	route, _, _ := strings.Cut(path, "#")
	s.link = strings.NewReplacer("{", "", "}", "").Replace(route) + "?"
	for _, p := range list.Hints().Parameters {
		if pagingName.MatchString(p.Name) {
			s.link += p.Name + "=2&"
		}
	}
	responses := document.Get("paths").Get(path).Get("get").Get("responses")
	var reply script.Reply
	for _, response := range shape.Parts(document, cmp.Or(responses.Get("200"), responses.Get("default"))) {
		schema := response.Get("schema")
		for _, media := range response.Get("content").Members() {
			schema = cmp.Or(schema, media.Get("schema"))
		}
		reply.Value = s.sample(schema, "", 0).JSON()
	}
	items, next, err := pager.Next(reply)
	switch got := len(jsontree.Parse(items).Items()); {
	case err != nil:
		return err
	case got != s.items:
		return fmt.Errorf("found %d items", got)
	case paged && (next == nil || jsonptr.Equal(next, pager.First())):
		return fmt.Errorf("asked for no second page")
	}
	return nil
}

// sampler makes a reply with every field of the envelope filled, and every array.
type sampler struct {
	document *jsontree.Node
	more     bool
	items    int
	link     string
}

func (s sampler) sample(schema *jsontree.Node, name string, depth int) *jsontree.Node {
	object, kinds := jsontree.Object(), []string{}
	for _, part := range shape.Parts(s.document, schema) {
		kinds = append(kinds, shape.Kinds(part)...)
		for _, field := range part.Get("properties").Members() {
			if depth < 3 {
				object.Set(field.Key, s.sample(field, field.Key, depth+1))
			}
		}
	}
	text := "null"
	switch {
	case slices.Contains(kinds, "array"):
		var items []*jsontree.Node
		for i := range s.items {
			items = append(items, s.item(schema, i))
		}
		return jsontree.Array(items...)
	case object.Len() > 0:
		return object
	case slices.Contains(kinds, "boolean"):
		text = fmt.Sprint(name == "ok" || s.more == strings.Contains(strings.ToLower(name), "more"))
		if strings.Contains(strings.ToLower(name), "incomplete") {
			text = "false"
		}
	case !s.more:
	case slices.Contains(kinds, "integer") || slices.Contains(kinds, "number"):
		text = "1"
		if totalName.MatchString(name) {
			text = "5000"
		}
	case slices.Contains(kinds, "string") && linkName.MatchString(name):
		return jsontree.String(s.link)
	case slices.Contains(kinds, "string"):
		return jsontree.String("x")
	}
	return jsontree.Parse(jsontext.Value(text))
}

// item has a different value in each field that the schema declares, and in their ids.
func (s sampler) item(array *jsontree.Node, i int) *jsontree.Node {
	item, value := jsontree.Object(), jsontree.String(fmt.Sprint(100+i))
	for _, part := range shape.Parts(s.document, array) {
		for _, inner := range shape.Parts(s.document, part.Get("items")) {
			for _, field := range inner.Get("properties").Members() {
				item.Set(field.Key, value)
				if slices.ContainsFunc(shape.Parts(s.document, field), func(n *jsontree.Node) bool { return n.At("/properties/id") != nil }) {
					item.Set(field.Key, jsontree.Object().Set("id", value))
				}
			}
		}
	}
	if item.Len() == 0 {
		return value
	}
	return item
}
