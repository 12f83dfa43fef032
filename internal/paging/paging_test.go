package paging_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// readAll does what a program's all does, and checks each request against the schema.
func readAll(t *testing.T, list *tool.Tool, arguments string) (items []jsontext.Value, err error) {
	t.Helper()
	pager, err := paging.New(list, jsontext.Value(arguments))
	if err != nil {
		return nil, err
	}
	raw, _ := list.Parameters()
	validator, err := schema.Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	for next, requests := pager.First(), 0; next != nil; requests++ {
		if problems := validator.Validate(next); problems != nil || requests > 500 {
			t.Fatalf("request %d is %s: %v", requests, next, problems)
		}
		result, err := list.Run(t.Context(), tool.Call{Tool: list, Arguments: next})
		if err != nil {
			t.Fatal(err)
		}
		reply := script.Reply{Value: result.Value, Status: result.Status, Header: result.Header}
		if result.Failed {
			reply.Error = result.Note
		}
		var page jsontext.Value
		page, next, err = pager.Next(reply)
		if err != nil {
			return nil, err
		}
		for _, item := range jsonptr.Children(page) {
			items = append(items, item)
		}
	}
	return items, nil
}

// exchange is one request to a mock list.
type exchange struct {
	*http.Request
	header http.Header
	body   jsontext.Value
	*server
}

// server holds the ids of a list's items, and gives at most limit at a time.
type server struct {
	ids      []int
	limit    int
	requests []string
	// before runs ahead of each request.
	before func(s *server)
}

func (x exchange) text(name string) string {
	if strings.HasPrefix(name, "/") {
		value, _ := jsonptr.Get(x.body, name)
		return jsonptr.Text(value)
	}
	return x.URL.Query().Get(name)
}

func (x exchange) number(name string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(x.text(name), "c"))
	return n
}

func (x exchange) size(name string) int { return min(cmp.Or(x.number(name), 20), x.limit) }

// page is some of a server's items. It prints as JSON.
type page struct {
	ids  []int
	end  int
	more bool
}

func (p page) String() string {
	var items []string
	for _, id := range p.ids {
		items = append(items, fmt.Sprintf(`{"id":%d,"tags":["a"]}`, id))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// onward writes the page's end into a text if there is more, and else gives otherwise.
func (p page) onward(format, otherwise string) string {
	if p.more {
		return fmt.Sprintf(format, p.end)
	}
	return otherwise
}

func (x exchange) from(start int, size string) page {
	start = min(start, len(x.ids))
	end := min(start+x.size(size), len(x.ids))
	return page{x.ids[start:end], end, end < len(x.ids)}
}

// numbered counts pages from 1.
func (x exchange) numbered(number, size string) page {
	return x.from(max(x.number(number)-1, 0)*x.size(size), size)
}

func (x exchange) after(id, size string) page {
	return x.from(slices.Index(x.ids, x.number(id))+1, size)
}

func (x exchange) link(name string, value any) string {
	query := x.URL.Query()
	query.Set(name, fmt.Sprint(value))
	return "http://" + x.Host + x.URL.Path + "?" + query.Encode()
}

// style is one way to page a list.
type style struct {
	name string
	// parameters is "name:type ...", a JSON list of parameters, or the schema of a body.
	parameters string
	reply      func(x exchange) string
}

func (st style) start(t *testing.T, s *server, rules ...tool.Rule) *tool.Tool {
	t.Helper()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := exchange{Request: r, header: w.Header(), server: s}
		_ = json.UnmarshalRead(r.Body, &x.body) // A GET has none.
		s.requests = append(s.requests, r.URL.RawQuery+string(x.body))
		if s.before != nil {
			s.before(s)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, st.reply(x))
	}))
	t.Cleanup(mock.Close)
	operation := `"post":{"requestBody":{"content":{"application/json":{"schema":` + st.parameters + `}}}}`
	if st.parameters[0] == '[' {
		operation = `"get":{"parameters":` + st.parameters + `}`
	} else if st.parameters[0] != '{' {
		var list []string
		for parameter := range strings.FieldsSeq(st.parameters) {
			name, kind, _ := strings.Cut(parameter, ":")
			list = append(list, fmt.Sprintf(`{"name":%q,"in":"query","schema":{"type":%q}}`, name, cmp.Or(kind, "integer")))
		}
		operation = `"get":{"parameters":[` + strings.Join(list, ",") + `]}`
	}
	document := `{"openapi":"3.1.0","paths":{"/orders":{` + operation + `}}}`
	config := openapi.Config{BaseURL: mock.URL + "/v1", Client: mock.Client(), Auth: map[string]string{"query:key": "a-long-secret"}}
	api, err := openapi.Parse(t.Context(), []byte(document), config)
	if err != nil {
		t.Fatal(err)
	}
	tools, err := tool.Policy{Rules: rules}.Apply(api).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools[0]
}

var f = fmt.Sprintf

var (
	linkHeader = style{"Link header", "page per_page state:string", func(x exchange) string {
		p := x.numbered("page", "per_page")
		if p.more {
			x.header.Add("Link", f(`<%s>; rel="first"`, x.link("page", 1)))
			x.header.Add("Link", f(`<%s>; title="a, <b>"; rel=next`, x.link("page", max(x.number("page"), 1)+1)))
		}
		return p.String()
	}}
	bareNumbers = style{"bare pages from 1", "page limit", func(x exchange) string { return x.numbered("page", "limit").String() }}
	offsetTotal = style{"offset and total", "offset limit", func(x exchange) string {
		return f(`{"orders":%s,"warnings":[],"total_count":%d}`, x.from(x.number("offset"), "limit"), len(x.ids))
	}}
	nestedCursor = style{"nested cursor", "cursor:string limit", func(x exchange) string {
		p := x.from(x.number("cursor"), "limit")
		return f(`{"ok":true,"members":%s,"response_metadata":{"next_cursor":"%s"}}`, p, p.onward("c%d", ""))
	}}
)

var styles = []style{
	linkHeader, bareNumbers, offsetTotal, nestedCursor,
	{"bare pages from 0", "page size", func(x exchange) string { return x.from(x.number("page")*x.size("size"), "size").String() }},
	{"pages counted by the size that was asked for", "page limit", func(x exchange) string {
		return x.from(max(x.number("page")-1, 0)*x.number("limit"), "limit").String()
	}},
	{"Spring", "page size", func(x exchange) string {
		p := x.from(x.number("page")*x.size("size"), "size")
		return f(`{"content":%s,"sort":[],"last":%t,"totalElements":%d,"totalPages":%d}`, p, !p.more, len(x.ids), (len(x.ids)+x.size("size")-1)/x.size("size"))
	}},
	{"number of pages in a header", "page per_page", func(x exchange) string {
		x.header.Set("X-WP-TotalPages", fmt.Sprint((len(x.ids)+x.size("per_page")-1)/x.size("per_page")))
		return x.numbered("page", "per_page").String()
	}},
	{"next-page header", "page per_page", func(x exchange) string {
		p := x.numbered("page", "per_page")
		x.header.Set("X-Next-Page", "")
		if p.more {
			x.header.Set("X-Next-Page", fmt.Sprint(max(x.number("page"), 1)+1))
		}
		return p.String()
	}},
	{"cursor in headers", `[{"name":"x-ms-continuation","in":"header","schema":{"type":"string"}}]`, func(x exchange) string {
		start, _ := strconv.Atoi(strings.TrimPrefix(x.Header.Get("X-Ms-Continuation"), "c"))
		p := x.from(start, "")
		x.header.Set("X-Ms-Continuation", p.onward("c%d", ""))
		return f(`{"Documents":%s}`, p)
	}},
	{"total that counts only the page", "page limit", func(x exchange) string {
		p := x.numbered("page", "limit")
		return f(`{"data":%s,"count":%d}`, p, len(p.ids))
	}},
	{"PostgREST", "offset:string limit:string", func(x exchange) string {
		x.header.Set("Content-Range", "0-9/*")
		return x.from(x.number("offset"), "limit").String()
	}},
	{"SCIM", `[{"name":"startIndex","in":"query","schema":{"type":"integer","default":1}},{"name":"count","in":"query","schema":{"type":"integer"}}]`, func(x exchange) string {
		return f(`{"schemas":["list"],"totalResults":%d,"Resources":%s}`, len(x.ids), x.from(x.number("startIndex")-1, "count"))
	}},
	{"next URL", "offset limit", func(x exchange) string {
		p, next := x.from(x.number("offset"), "limit"), "null"
		if p.more {
			next = strconv.Quote(x.link("offset", p.end))
		}
		return f(`{"count":%d,"next":%s,"previous":null,"results":%s}`, len(x.ids), next, p)
	}},
	{"OData", "$top $skiptoken:string", func(x exchange) string {
		p := x.from(x.number("$skiptoken"), "$top")
		return f(`{"value":%s%s}`, p, p.onward(`,"@odata.nextLink":"/v1/orders?$skiptoken=c%d"`, ""))
	}},
	{"HAL", "from:string limit", func(x exchange) string {
		p := x.from(x.number("from"), "limit")
		return f(`{"_embedded":{"orders":%s},"_links":{"self":{"href":"/"}%s}}`, p, p.onward(`,"next":{"href":"?from=c%d"}`, ""))
	}},
	{"list of links", "marker:string limit", func(x exchange) string {
		p := x.from(x.number("marker"), "limit")
		return f(`{"things":%s,"links":[{"rel":"self","href":"/"}%s]}`, p, p.onward(`,{"rel":"next","href":"orders?marker=c%d"}`, ""))
	}},
	{"JSON:API", `[{"name":"page","in":"query","style":"deepObject","explode":true,"schema":{"type":"object","properties":{"offset":{"type":"integer"},"limit":{"type":"integer"}}}}]`, func(x exchange) string {
		p := x.from(x.number("page[offset]"), "page[limit]")
		return f(`{"data":%s,"included":[{"id":0}],"links":{"next":%s}}`, p, p.onward(`"/v1/orders?page[offset]=%d"`, "null"))
	}},
	{"brackets in names", "page[number] page[size]", func(x exchange) string {
		return f(`{"data":%s,"meta":{"total":%d}}`, x.numbered("page[number]", "page[size]"), len(x.ids))
	}},
	{"page token, with empty fields left out", "pageToken:string pageSize", func(x exchange) string {
		p := x.from(x.number("pageToken"), "pageSize")
		if len(p.ids) == 0 {
			return "{}"
		}
		return f(`{"orders":%s%s}`, p, p.onward(`,"nextPageToken":"c%d"`, ""))
	}},
	{"continue", "continue:string limit", func(x exchange) string {
		p := x.from(x.number("continue"), "limit")
		return f(`{"kind":"List","metadata":{"continue":"%s"},"items":%s}`, p.onward("c%d", ""), p)
	}},
	{"offset as a token", "offset:string pageSize", func(x exchange) string {
		p := x.from(x.number("offset"), "pageSize")
		return f(`{"records":%s%s}`, p, p.onward(`,"offset":"c%d"`, ""))
	}},
	{"paging.next.after", "after:string limit", func(x exchange) string {
		p := x.from(x.number("after"), "limit")
		return f(`{"results":%s%s}`, p, p.onward(`,"paging":{"next":{"after":"%d"}}`, ""))
	}},
	{"feed that keeps its token", "continuation_token:string page_size", func(x exchange) string {
		p := x.from(x.number("continuation_token"), "page_size")
		return f(`{"changes":%s,"continuation_token":"c%d"}`, p, p.end)
	}},
	{"has_more and starting_after", "starting_after:string ending_before:string limit", func(x exchange) string {
		p := x.after("starting_after", "limit")
		return f(`{"object":"list","data":%s,"has_more":%t}`, p, p.more)
	}},
	{"since an id", "since per_page", func(x exchange) string { return x.after("since", "per_page").String() }},
	{"newest first", "before:string after:string limit", func(x exchange) string {
		if x.text("after") != "" {
			return "[]"
		}
		return x.after("before", "limit").String()
	}},
	{"max_id that includes its item", "max_id count", func(x exchange) string {
		return x.from(max(slices.Index(x.ids, x.number("max_id")), 0), "count").String()
	}},
	{"pageInfo", `{"properties":{"variables":{"properties":{"first":{"type":"integer"},"after":{"type":["string","null"]}}}}}`, func(x exchange) string {
		p := x.from(x.number("/variables/after"), "/variables/first")
		return f(`{"data":{"shop":{"orders":{"nodes":%s,"pageInfo":{"hasNextPage":%t,"endCursor":"c%d"}}}}}`, p, p.more, p.end)
	}},
	{"key in a body", `{"properties":{"Limit":{"type":"integer"},"ExclusiveStartKey":{"type":"object","additionalProperties":true}}}`, func(x exchange) string {
		p := x.from(x.number("/ExclusiveStartKey/at"), "/Limit")
		return f(`{"Items":%s,"Count":%d%s}`, p, len(p.ids), p.onward(`,"LastEvaluatedKey":{"at":%d}`, ""))
	}},
}

func newServer(items, limit int) *server {
	s := &server{limit: limit}
	for i := range items {
		s.ids = append(s.ids, 1000+i)
	}
	return s
}

func wantIDs(t *testing.T, items []jsontext.Value, err error, want []int) {
	t.Helper()
	var got []int
	for _, item := range items {
		id, _ := jsonptr.Get(item, "/id")
		n, _ := strconv.Atoi(string(id))
		got = append(got, n)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d items, want %d: %v", len(got), len(want), err)
	}
}

func TestEveryStyleGivesTheWholeList(t *testing.T) {
	for _, st := range styles {
		s := new(server)
		list := st.start(t, s)
		for _, limit := range []int{7, 50, 1000} {
			for _, items := range []int{0, 1, 7, 51, 100, 233} {
				t.Run(f("%s/%d by %d", st.name, items, limit), func(t *testing.T) {
					*s = *newServer(items, limit)
					if st.name == "newest first" || strings.HasPrefix(st.name, "max_id") {
						slices.Reverse(s.ids)
					}
					got, err := readAll(t, list, `{}`)
					wantIDs(t, got, err, s.ids)
				})
			}
		}
	}
}

func TestATimeIsNotGivenAnIDThatIsText(t *testing.T) {
	for _, n := range []int{3, 40} {
		list := style{"records", "_limit _token:string _since _before", func(exchange) string {
			var records []string
			for i := range n {
				records = append(records, f(`{"id":"r%03d"}`, i))
			}
			return `{"data":[` + strings.Join(records, ",") + `]}`
		}}.start(t, newServer(0, 50))
		if items, err := readAll(t, list, `{}`); err != nil || len(items) != n {
			t.Errorf("got %d of %d items and %v", len(items), n, err)
		}
	}
}

func TestFailsSoonerThanGivePartOfAList(t *testing.T) {
	firstPage := func(format string) func(exchange) string {
		return func(x exchange) string { return f(format, x.from(0, "limit")) }
	}
	for _, c := range []style{
		{"repeated a page", "page limit", firstPage("%s")},
		{"repeated a page", "offset limit", firstPage(`{"items":%s,"total":120}`)},
		{"repeated a page", "cursor:string limit", firstPage(`{"items":%s,"next_cursor":"same"}`)},
		{"repeated a page", "after limit", firstPage("%s")},
		{"as a full page might", "limit", firstPage("%s")},
		{"as a full page might", "cursor:string limit", firstPage(`{"items":%s,"resume":"c50"}`)},
		{"counts 120 items but gave 50", "limit", firstPage(`{"items":%s,"total":120}`)},
		{"counts 120 items but gave 50", "cursor:string limit", firstPage(`{"items":%s,"total":120,"next_cursor":null}`)},
		{"counts 500 items but gave 120", "page limit", func(x exchange) string {
			x.header.Set("X-Total-Count", "500")
			return x.numbered("page", "limit").String()
		}},
		{"another origin", "page limit", firstPage(`{"items":%s,"next":"https://example.invalid/v1/orders?page=2"}`)},
		{"another origin", "page limit", firstPage(`{"items":%s,"next":"//example.invalid/v1/orders?page=2"}`)},
		{"its path is not /orders", "page limit", firstPage(`{"items":%s,"next":"/v1/refunds?page=2"}`)},
		{`"shard", which the tool lacks`, "page limit", firstPage(`{"items":%s,"next":"/v1/orders?page=2&shard=[redacted]"}`)},
		{"has_more says that there is more", "limit", firstPage(`{"items":%s,"has_more":true}`)},
		{"no argument takes the reply's next_token", "limit", firstPage(`{"items":%s,"next_token":"x"}`)},
		{"no argument takes the reply's meta.resume_token", "state:string", firstPage(`{"items":%s,"meta":{"resume_token":"x"}}`)},
		{"incomplete_results", "page", firstPage(`{"items":%s,"incomplete_results":true}`)},
		{"could be cats or dogs", "page", firstPage(`{"cats":%[1]s,"dogs":%[1]s}`)},
		{"holds no list", "page", firstPage(`{"id":1,"labels":%s}`)},
		{"ok: false", "page", func(exchange) string { return `{"ok":false,"error":"ratelimited"}` }},
		{"no list at items", "page limit", func(x exchange) string {
			if x.number("page") > 1 {
				return `{"message":"try later"}`
			}
			return f(`{"items":%s}`, x.from(0, "limit"))
		}},
		{"nothing new", "cursor:string", func(x exchange) string { return f(`{"items":[],"next_cursor":"c%d"}`, len(x.requests)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			items, err := readAll(t, c.start(t, newServer(120, 50)), `{}`)
			if err == nil || !strings.Contains(err.Error(), c.name) {
				t.Errorf("got %d items and %v", len(items), err)
			}
		})
	}
}

func TestAChangingListGivesNoItemTwiceAndLosesNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, st := range []style{linkHeader, bareNumbers, offsetTotal, nestedCursor} {
		s := new(server)
		list := st.start(t, s)
		for range 20 {
			*s = *newServer(30+random.IntN(100), 10+random.IntN(20))
			want := s.ids
			s.before = func(s *server) {
				if len(s.requests) > 2 && random.IntN(2) == 0 {
					s.ids = append([]int{len(s.requests)}, s.ids...)
				}
			}
			got, err := readAll(t, list, `{}`)
			t.Run(st.name, func(t *testing.T) { wantIDs(t, got, err, want) })
		}
	}
}

func TestARemovalThatHidesAnItemFails(t *testing.T) {
	s := newServer(120, 50)
	s.before = func(s *server) {
		if len(s.requests) == 2 {
			s.ids = s.ids[1:]
		}
	}
	if _, err := readAll(t, offsetTotal.start(t, s), `{}`); err == nil || !strings.Contains(err.Error(), "counts 120 items but gave 119") {
		t.Error(err)
	}
}

func TestEqualItemsWithoutIDsAllCount(t *testing.T) {
	amounts := style{parameters: "offset limit", reply: func(x exchange) string {
		p := x.from(x.number("offset"), "limit")
		return f(`{"total":%d,"rows":[%s{"amount":%d}]}`, len(x.ids), strings.Repeat(`{"amount":5},`, len(p.ids)-1), 5+x.number("offset"))
	}}
	if items, err := readAll(t, amounts.start(t, newServer(120, 50)), `{}`); len(items) != 120 {
		t.Errorf("got %d items and %v", len(items), err)
	}
}

func TestFirstRequest(t *testing.T) {
	for _, c := range []struct{ properties, given, want string }{
		{`"cursor":{},"limit":{"type":"integer","maximum":250}`, `{}`, `{"limit":250}`},
		{`"cursor":{},"limit":{"type":"integer","maximum":250}`, `{"limit":5}`, `{"limit":5}`},
		{`"cursor":{},"limit":{"type":"integer","maximum":2147483647}`, `{}`, `{"limit":1000}`},
		{`"cursor":{},"limit":{"anyOf":[{"type":"integer","exclusiveMaximum":51},{"type":"null"}]}`, `{}`, `{"limit":50}`},
		{`"cursor":{},"limit":{"type":"integer","enum":[10,25]}`, `{}`, `{"limit":25}`},
		{`"cursor":{},"limit":{"type":"integer","description":"Default 20, maximum 1,000."}`, `{}`, `{"limit":1000}`},
		{`"cursor":{},"limit":{"type":"integer","description":"Between 1 and 40."}`, `{}`, `{"limit":40}`},
		{`"size":{"type":"integer"}`, `{}`, `{}`},
		{`"page":{"type":"integer","description":"page number (1-based)"}`, `{}`, `{"page":1}`},
		{`"page":{"type":"integer","default":0}`, `{"page":1}`, `{}`},
		{`"page":{"type":"integer"}`, `{"page":3}`, `leave out page`},
		{`"offset":{"type":"integer"}`, `{"offset":1}`, `leave out offset`},
		{`"page":{"type":"integer"}`, `[]`, `must be an object`},
	} {
		list := &tool.Tool{Schema: func() (jsontext.Value, error) { return jsontext.Value(`{"properties":{` + c.properties + `}}`), nil }}
		pager, err := paging.New(list, jsontext.Value(c.given))
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && string(pager.First()) != c.want {
			t.Errorf("%s with %s: got %v and %v, want %s", c.properties, c.given, pager, err, c.want)
		}
	}
}

func TestLinksKeepFiltersAndFixedArguments(t *testing.T) {
	fixed := tool.Rule{Fixed: map[string]jsontext.Value{"state": jsontext.Value(`"open"`)}}
	for arguments, rules := range map[string][]tool.Rule{`{"state":"open"}`: nil, `{}`: {fixed}} {
		s := newServer(120, 50)
		items, err := readAll(t, linkHeader.start(t, s, rules...), arguments)
		wantIDs(t, items, err, s.ids)
		for _, request := range s.requests {
			if query, _ := url.ParseQuery(request); query.Get("state") != "open" || query.Get("key") != "a-long-secret" {
				t.Errorf("sent %s", request)
			}
		}
	}
}

func TestAPolicyDescribesTheRest(t *testing.T) {
	for _, c := range []struct {
		style
		tool.Paging
	}{
		{style{"cursor", "weiter:string anzahl", func(x exchange) string {
			p := x.from(x.number("weiter"), "anzahl")
			return f(`{"a":{"b":%s},"c":{"d":[{}]},"rest":{"ab":%s}}`, p, p.onward(`"c%d"`, "null"))
		}}, tool.Paging{Items: "a.b", Size: "anzahl", MaxSize: 40, Cursor: "weiter", Next: "rest.ab"}},
		{style{"header", "weiter:string limit", func(x exchange) string {
			p := x.from(x.number("weiter"), "limit")
			x.header.Set("Weiter", p.onward("c%d", ""))
			return p.String()
		}}, tool.Paging{Cursor: "weiter", Next: "header:Weiter"}},
		{style{"page", "seite limit", func(x exchange) string {
			return f(`{"items":%s,"total":98765,"next":"/v1/orders?shard=1"}`, x.numbered("seite", "limit"))
		}}, tool.Paging{Page: "seite", First: new(1), Total: "none"}},
		{style{"id", "nach limit", func(x exchange) string {
			p := x.after("nach", "limit")
			return f(`{"items":%s,"mehr":%t}`, p, p.more)
		}}, tool.Paging{Cursor: "nach", ID: "id", More: "mehr"}},
		{style{"single", "page", func(x exchange) string { return page{ids: x.ids}.String() }}, tool.Paging{Single: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newServer(120, 50)
			if _, err := readAll(t, c.start(t, s), `{}`); err == nil || !strings.Contains(err.Error(), "paging in a policy rule") {
				t.Errorf("without a rule: %v", err)
			}
			items, err := readAll(t, c.start(t, s, tool.Rule{Paging: &c.Paging}), `{}`)
			wantIDs(t, items, err, s.ids)
		})
	}
}

func TestAMistakenRuleFails(t *testing.T) {
	for want, rule := range map[string]tool.Paging{
		`argument "seite"`:    {Page: "seite"},
		"no list at things":   {Items: "things"},
		"has no rest.ab":      {Cursor: "cursor", Next: "rest.ab"},
		"has no more_to_come": {More: "more_to_come"},
	} {
		_, err := readAll(t, nestedCursor.start(t, newServer(120, 50), tool.Rule{Paging: &rule}), `{}`)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (tool.Policy{Rules: []tool.Rule{{Paging: &tool.Paging{Page: "a", Offset: "b"}}}}).Check(); err == nil {
		t.Error("a rule has two ways to page")
	}
}

func TestAGoFunctionIsPagedByItsSchema(t *testing.T) {
	type in struct {
		Cursor string `json:"cursor,omitempty"`
	}
	type out struct {
		Names      []string `json:"names"`
		NextCursor string   `json:"nextCursor,omitempty"`
	}
	pages := map[string]out{"": {[]string{"a", "b"}, "x"}, "x": {nil, "y"}, "y": {[]string{"c"}, ""}}
	list := tool.Read("list", "", func(_ context.Context, in in) (out, error) { return pages[in.Cursor], nil })
	if items, err := readAll(t, list, `{}`); f("%s", items) != `["a" "b" "c"]` {
		t.Errorf("got %s and %v", items, err)
	}
}
