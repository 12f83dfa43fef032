package paging_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/tool"
)

func pagerWith(t *testing.T, fields string) *paging.Pager {
	pager, err := paging.New(&tool.Tool{Name: "listThings", ReadOnly: true, Schema: func() (jsontext.Value, error) {
		return jsontext.Value(`{"required":["owner"],"properties":{"owner":{"type":"string"},` + fields + `}}`), nil
	}}, jsontext.Value(`{"owner":"ada"}`))
	if err != nil {
		t.Fatal(err)
	}
	return pager
}

func FuzzNoReplyRepeatsARequestOrChangesWhatWasAskedFor(f *testing.F) {
	styles := []string{
		`"page":{"type":"integer"},"limit":{"type":"integer"}`, `"offset":{"type":"integer"}`, `"cursor":{"type":"string"}`,
		`"after":{},"before":{}`, `"body":{"properties":{"startKey":{"type":"object"},"tags":{"type":"array"}}}`,
	}
	for style := range uint(len(styles)) {
		f.Add(style, `[{"id":2},{"id":1}]`, `{"items":[{"id":3}],"total":9,"has_more":true}`, `<?page=2&owner=bo&tags=a>; rel=next`)
		f.Add(style, `{"data":["a"],"next_cursor":"c"}`, `{"data":[],"links":[{"rel":"next","href":"?offset=4"}]}`, ``)
		f.Add(style, `{"data":[1],"LastEvaluatedKey":{"a":1}}`, `{"ok":false}`, ``)
	}
	f.Fuzz(func(t *testing.T, style uint, first, later, link string) {
		if strings.Contains(strings.ToLower(first+later), "own") { // "next_owner" is a cursor for that argument
			return
		}
		pager := pagerWith(t, styles[style%uint(len(styles))])
		asked := map[string]bool{string(pager.First()): true}
		for _, body := range []string{first, later, first, later} {
			items, next, err := pager.Next(script.Reply{Value: jsontext.Value(body), Header: map[string]string{"link": link}})
			if err == nil && (items.Kind() != '[' || !items.IsValid(jsontext.AllowDuplicateNames(true))) {
				t.Fatalf("the items are %s", items)
			}
			if next == nil {
				return
			}
			if owner, _ := jsonptr.Get(next, "/owner"); string(owner) != `"ada"` || asked[string(next)] || !next.IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Fatalf("after %v, it asks for %s", asked, next)
			}
			asked[string(next)], link = true, ""
		}
	})
}

func FuzzALinksTitleDoesNotChooseThePage(f *testing.F) {
	for _, title := range []string{`Page 2`, `a; rel=next`, `", <?page=9>; rel="next`, `5" <wide> \`} {
		f.Add(title)
	}
	f.Fuzz(func(t *testing.T, text string) {
		title := `; title="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		link := `<?page=7>` + title + `; rel="last", <?page=2>` + title + `; REL=next`
		_, next, err := pagerWith(t, `"page":{"type":"integer"}`).Next(script.Reply{Value: jsontext.Value(`[1]`), Header: map[string]string{"link": link}})
		if page, _ := jsonptr.Get(next, "/page"); string(page) != "2" {
			t.Fatalf("%s leads to %s, %v", link, next, err)
		}
	})
}

func TestAListIsFoundBesideALargeMap(t *testing.T) {
	var members []string
	for i := range 2000 {
		members = append(members, `"k`+strconv.Itoa(i)+`":[{"id":1}]`)
	}
	// Read in full, the names of these members would be 200 MB.
	body := `{"items":[7],"` + strings.Repeat("a", 100_000) + `":{` + strings.Join(members, ",") + `}}`
	items, _, err := pagerWith(t, `"page":{"type":"integer"}`).Next(script.Reply{Value: jsontext.Value(body)})
	if string(items) != "[7]" {
		t.Errorf("got %s, %v", items, err)
	}
}
