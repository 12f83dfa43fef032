package openapi_test

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func TestCollidingNames(t *testing.T) {
	m := serve(t, nil)
	run(t, first(t, v30+`
paths:
  /books/{id}:
    put:
      parameters: [{name: id, in: query}, {name: id, in: path}, {name: body, in: query}, {name: id, in: header}, {name: id_query, in: cookie}]
      requestBody: {content: {application/json: {schema: {properties: {id: {}}}}}}`, m.config()),
		`{"id":1,"id_query_2":2,"body_query":3,"id_header":4,"id_query":5,"body":{"id":6}}`)
	r := m.last(t)
	equal(t, fmt.Sprint(r.RequestURI, r.Header["Id"], r.Header["Cookie"], r.body), `/books/1?id=2&body=3[4] [id_query=5]{"id":6}`)
}

func TestParametersMerge(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+`
paths:
  /shelves/{shelfId}/{undeclared}:
    parameters: [{$ref: '#/components/parameters/shelf'}, {name: limit, in: query, schema: {maximum: 5}}, {name: unused, in: path}]
    get: {parameters: [{name: limit, in: query, schema: {maximum: 50}}]}
components: {parameters: {shelf: {name: shelfId, in: path, schema: {type: integer}}}}`, m.config())
	run(t, tl, `{"shelfId":7,"undeclared":"x","limit":50}`)
	equal(t, m.last(t).RequestURI, "/shelves/7/x?limit=50")
	refused(t, tl, `{"undeclared":"x"}`, "shelfId is required")
}

func TestStyles(t *testing.T) {
	const list, object = `["a","b,c"]`, `{"min":2,"max":3}`
	m := serve(t, nil)
	for _, c := range []struct{ version, parameter, value, want string }{
		{v30, "in: query", list, "/a?p=a&p=b%2Cc"},
		{v30, "in: query", object, "/a?min=2&max=3"},
		{v30, "in: query", `"a b&c=é+"`, "/a?p=a%20b%26c%3D%C3%A9%2B"},
		{v30, "in: query", `""`, "/a?p="},
		{v30, "in: query", `[]`, "/a"},
		{v30, "in: query, explode: false", list, "/a?p=a,b%2Cc"},
		{v30, "in: query, explode: false", object, "/a?p=min,2,max,3"},
		{v30, "in: query, style: pipeDelimited", list, "/a?p=a%7Cb%2Cc"},
		{v30, "in: query, style: spaceDelimited", list, "/a?p=a%20b%2Cc"},
		{v30, "in: query, style: deepObject", `{"min":2,"in":{"x":[true]}}`, "/a?p%5Bmin%5D=2&p%5Bin%5D%5Bx%5D%5B0%5D=true"},
		{v30, "in: query, allowReserved: true", `"a/b&c#%2F%"`, "/a?p=a/b%26c%23%2F%25"},
		{v30, "in: query, content: {application/json: {}}", `{"a": 1}`, "/a?p=%7B%22a%22%3A1%7D"},
		{v32, "in: querystring, content: {application/x-www-form-urlencoded: {}}", object, "/a?min=2&max=3"},
		{v30, "in: path", list, "/a/a,b%2Cc"},
		{v30, "in: path, explode: true", object, "/a/min=2,max=3"},
		{v30, "in: path, style: label", object, "/a/.min,2,max,3"},
		{v30, "in: path, style: label, explode: true", list, "/a/.a.b%2Cc"},
		{v30, "in: path, style: matrix", list, "/a/;p=a,b%2Cc"},
		{v30, "in: path, style: matrix, explode: true", object, "/a/;min=2;max=3"},
		{v30, "in: path, x-multi-segment: true", `"docs/a b.md"`, "/a/docs/a%20b.md"},
		{v30, "in: header", `["a b","c"]`, "/a a b,c"},
		{v30, "in: header, explode: true", object, "/a min=2,max=3"},
		{v30, "in: cookie", `"a;b"`, "/a p=a%3Bb"},
		{v32, "in: cookie, style: cookie", object, "/a min=2; max=3"},
		{v2, "in: query, type: array", list, "/a?p=a,b%2Cc"},
		{v2, "in: query, type: array, collectionFormat: multi", list, "/a?p=a&p=b%2Cc"},
		{v2, "in: query, type: array, collectionFormat: tsv", list, "/a?p=a%09b%2Cc"},
		{v2, "in: path, type: array, collectionFormat: pipes", list, "/a/a%7Cb%2Cc"},
	} {
		path := "/a"
		if strings.Contains(c.parameter, "in: path") {
			path = "/a/{p}"
		}
		run(t, first(t, c.version+"paths: {'"+path+"': {get: {parameters: [{name: p, "+c.parameter+"}]}}}", m.config()), `{"p":`+c.value+`}`)
		r := m.last(t)
		equal(t, strings.TrimSpace(r.RequestURI+" "+r.Header.Get("P")+r.Header.Get("Cookie")), c.want)
	}
}

func TestPathValuesStayInTheirSegment(t *testing.T) {
	m := serve(t, nil)
	api := parse(t, v30+"paths: {'/files/{name}': {get: {}}, /files/search: {get: {}}, '/files/{name}:purge': {get: {}}, '/é x/{+name}#v2': {get: {}}}", m.config())
	tl := find(t, api, "GET /files/{name}")
	for _, name := range []string{"..", ".", "", "a/../b", `..\\b`} {
		refused(t, tl, `{"name":"`+name+`"}`, "part of the path")
	}
	refused(t, tl, `{"name":"search"}`, "get_files_search")
	refused(t, tl, `{"name":"a:purge"}`, "another operation")
	refused(t, find(t, api, "GET /é x/{+name}#v2"), `{"name":"a//b"}`, "part of the path")
	equal(t, m.count(), 0)
	for name, want := range map[string]string{"a/b": "a%2Fb", "a?b#c": "a%3Fb%23c", "50%": "50%25", "%2e%2e": "%252e%252e", "a..b": "a..b"} {
		run(t, tl, `{"name":"`+name+`"}`)
		equal(t, m.last(t).RequestURI, "/files/"+want)
	}
	run(t, find(t, api, "GET /é x/{+name}#v2"), `{"name":"a/b?"}`)
	equal(t, m.last(t).RequestURI, "/%C3%A9%20x/a/b%3F")
}

func TestAnyTextSurvivesTheURL(t *testing.T) {
	tl := first(t, v30+"paths: {'/a/{p}/z?fixed=1': {get: {parameters: [{name: q, in: query}]}}}", openapi.Config{BaseURL: "http://127.0.0.1/v1/"})
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + rapid.StringOf(rapid.RuneFrom([]rune(` %?#&=+;:@é2F{}`))).Draw(t, "text")
		shown, err := tl.Preview(t.Context(), callOf(tl, fmt.Sprintf(`{"p":%q,"q":%[1]q}`, text)))
		if err != nil {
			t.Fatal(err)
		}
		u, err := url.Parse(strings.Fields(shown)[1])
		if err != nil || u.Path != "/v1/a/"+text+"/z" || u.Query().Get("q") != text || len(u.Query()) != 2 {
			t.Fatalf("%q became %s", text, shown)
		}
	})
}

func TestIllegalParameterNames(t *testing.T) {
	m := serve(t, nil)
	run(t, first(t, v30+`paths: {/a: {get: {parameters: [{name: 'page[size]', in: query}, {name: $top, in: query},
  {name: top, in: query}, {name: 'Date<', in: query}, {name: 名, in: query}]}}}`, m.config()), `{"page_size":1,"top_query":2,"top":3,"Date_lt":4,"query":5}`)
	equal(t, m.last(t).RequestURI, "/a?page%5Bsize%5D=1&%24top=2&top=3&Date%3C=4&%E5%90%8D=5")
}

func TestNullIsAbsent(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+"paths: {/a: {get: {parameters: [{name: author, in: query}, {name: year, in: query, required: true}]}}}", m.config())
	run(t, tl, `{"author":null,"year":1}`)
	equal(t, m.last(t).RequestURI, "/a?year=1")
	refused(t, tl, `{"year":null}`, "year is required")
}

func TestDigitsAreKept(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+"paths: {'/a/{p}': {post: {parameters: [{name: p, in: path}, {name: q, in: query}], requestBody: {content: {application/json: {}}}}}}", m.config())
	for _, n := range []string{"9007199254740993", "31000000", "1.10"} {
		run(t, tl, fmt.Sprintf(`{"p":%s,"q":%[1]s,"body":{"n":%[1]s}}`, n))
		equal(t, m.last(t).RequestURI+m.last(t).body, fmt.Sprintf(`/a/%s?q=%[1]s{"n":%[1]s}`, n))
	}
}

func TestHeadersThatAreNotTheModels(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+`paths: {/a: {post: {responses: {200: {content: {application/xml: {}, application/json: {}}}}, parameters: [{name: idempotency-key, in: header},
  {name: Host, in: header}, {name: Accept, in: header}, {name: Authorization, in: header}, {name: X-Note, in: header}]}}}`, m.config())
	equal(t, schemaAt(tl, "/properties"), `{"X-Note":{}}`)
	equal(t, tl.Idempotent, true)
	refused(t, tl, `{"X-Note":"a\r\nX-Other: b"}`, "line break")
	run(t, tl, `{}`)
	equal(t, m.last(t).Header.Get("Idempotency-Key")+" "+m.last(t).Header.Get("Accept"), "call-1 application/json")
}

func withContent(content string) string {
	return v31 + "paths: {/a: {post: {requestBody: {content: {" + content + "}}}}}"
}

func TestBodies(t *testing.T) {
	const file = "{type: string, format: binary}"
	png := strconv.Quote(string(photo.Data))
	m := serve(t, nil)
	for _, c := range []struct{ document, body, want string }{
		{withContent("application/xml: {}, application/json: {}"), `{"a": null}`, `application/json {"a":null}`},
		{withContent("application/json-patch+json: {schema: {type: object}}, application/merge-patch+json: {}"), `{"a":null}`, `application/merge-patch+json {"a":null}`},
		{withContent("'*/*': {schema: {type: object}}"), `{}`, `application/json {}`},
		{withContent("text/plain: {schema: {type: string}}"), `"a\n\"é\""`, "text/plain a\n\"é\""},
		{withContent("application/x-ndjson: {schema: {type: array}}"), `[{"a":1},2]`, "application/x-ndjson {\"a\":1}\n2\n"},
		{withContent("application/octet-stream: {}"), `"upload"`, "application/octet-stream " + string(photo.Data)},
		{withContent("image/jpeg: {}, 'image/*': {schema: " + file + "}"), `"upload"`, "image/png " + string(photo.Data)},
		{
			withContent("application/x-www-form-urlencoded: {encoding: {m: {style: deepObject}}}"),
			`{"a":"x y","l":[1,2],"m":{"k":1},"o":{"k":1}}`, "application/x-www-form-urlencoded a=x%20y&l=1&l=2&m%5Bk%5D=1&o=%7B%22k%22%3A1%7D",
		},
		{
			withContent("application/xml: {schema: {xml: {name: b, namespace: 'urn:x'}, properties: {id: {xml: {attribute: true}}, tags: {xml: {wrapped: true}, items: {xml: {name: tag}}}}}}"),
			`{"id":1,"tags":["<"],"n":[1,2]}`, "application/xml <?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + `<b xmlns="urn:x" id="1"><tags><tag>&lt;</tag></tags><n>1</n><n>2</n></b>`,
		},
		{
			withContent("multipart/form-data: {schema: {properties: {f: " + file + ", more: {items: {contentMediaType: image/png}}}}}"),
			`{"f":"upload","more":["upload"],"a":"upload","l":[1,2],"o":{"k":1}}`,
			`multipart/form-data a,,"upload" l,,"1" l,,"2" o,application/json,"{\"k\":1}" f:cat.png,image/png,` + png + ` more:cat.png,image/png,` + png,
		},
		{withContent("application/json: {}, multipart/form-data: {schema: {properties: {f: " + file + "}}}"), `{"a":1}`, `application/json {"a":1}`},
		{withContent("application/json: {}, multipart/form-data: {schema: {properties: {f: " + file + "}}}"), `{"f":"upload"}`, `multipart/form-data f:cat.png,image/png,` + png},
		{withContent("multipart/form-data: {schema: " + file + "}"), `{"file":"upload"}`, `multipart/form-data file:cat.png,image/png,` + png},
		{v2 + "paths: {/a: {post: {parameters: [{name: b, in: body, schema: {type: string}}]}}}", `"x"`, `application/json "x"`},
		{v2 + "paths: {/a: {post: {parameters: [{name: l, in: formData, type: array}]}}}", `{"l":[1,2]}`, "application/x-www-form-urlencoded l=1,2"},
		{v2 + "paths: {/a: {post: {parameters: [{name: f, in: formData, type: file}]}}}", `{"f":"upload"}`, `multipart/form-data f:cat.png,image/png,` + png},
	} {
		run(t, first(t, c.document, m.config()), `{"body":`+c.body+`}`)
		equal(t, describeBody(m.last(t)), c.want)
	}
}

func TestANullInABodyIsSentOrRefused(t *testing.T) {
	const (
		encoding  = "{encoding: {json: {contentType: application/json}, deep: {style: deepObject}, flat: {style: form}}}"
		form      = "application/x-www-form-urlencoded: " + encoding
		multipart = "multipart/form-data: " + encoding
		either    = "application/json: {}, multipart/form-data: {schema: {properties: {f: {type: string, format: binary}}}}"
		xml       = "application/xml: {schema: {properties: {t: {}}}}"
	)
	m := serve(t, nil)
	for _, content := range []string{form, multipart, xml} {
		for body, field := range map[string]string{
			`{"due":null,"t":"x"}`: "due", `{"l":[1,null]}`: "l.1", `{"deep":{"a":{"b":null}}}`: "deep.a.b",
			`{"flat":{"a":null}}`: "flat.a", `{"flat":{"a":[null]}}`: "flat.a.0",
		} {
			refused(t, first(t, withContent(content), m.config()), `{"body":`+body+`}`, "body."+field+" is null")
		}
	}
	refused(t, first(t, withContent(either), m.config()), `{"body":{"due":null,"f":"upload"}}`, "body.due is null")

	for content, want := range map[string]string{
		form:      "application/x-www-form-urlencoded json=null&o=%7B%22k%22%3Anull%7D",
		multipart: `multipart/form-data json,application/json,"null" o,application/json,"{\"k\":null}"`,
		either:    `application/json {"json":null,"o":{"k":null}}`,
	} {
		run(t, first(t, withContent(content), m.config()), `{"body":{"json":null,"o":{"k":null}}}`)
		equal(t, describeBody(m.last(t)), want)
	}
}

func describeBody(r received) string {
	text, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if params["boundary"] == "" {
		return text + " " + r.body
	}
	for parts := multipart.NewReader(strings.NewReader(r.body), params["boundary"]); ; {
		p, err := parts.NextPart()
		if err != nil {
			return text
		}
		data, _ := io.ReadAll(p)
		text += fmt.Sprintf(" %s,%s,%q", strings.TrimSuffix(p.FormName()+":"+p.FileName(), ":"), p.Header.Get("Content-Type"), data)
	}
}

func TestFilesComeOnlyFromAttachments(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, withContent("multipart/form-data: {schema: {properties: {f: {type: file}, note: {type: string}}}}"), m.config())
	equal(t, schemaAt(tl, "/properties/body/properties/f"), `{"type":"string","format":"binary"}`)
	refused(t, tl, `{"body":{"f":"request_test.go"}}`, "body.f must be a file that the person has attached")
	equal(t, m.count(), 0)

	call := callOf(tl, `{"body":{"f":"upload","note":"hi"}}`)
	call.Files["upload"] = event.Attachment{Name: "cat.png", MediaType: "image/png", Size: 1234}
	shown, _ := tl.Preview(t.Context(), call)
	contains(t, shown, "\n\nnote: hi\nf: file \"cat.png\" (image/png, 1234 bytes)")
	_, err := tl.Run(t.Context(), call)
	wantError(t, err, "with its content")
}

func TestPreviewIsTheRequest(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, v30+"paths: {'/a/{p}': {put: {parameters: [{name: q, in: query}], requestBody: {content: {application/json: {}}}}}}", m.config())
	const arguments = `{"p":"x y","q":1,"body":{"a": 1}}`
	shown, _ := tl.Preview(t.Context(), callOf(tl, arguments))
	equal(t, m.count(), 0)
	run(t, tl, arguments)
	r := m.last(t)
	equal(t, shown, "PUT "+m.URL+r.RequestURI+"\nAccept: */*\nContent-Type: application/json\nUser-Agent: errand\n\n"+r.body)
}

func TestExplodedObjectCannotOverrideAFixedParameter(t *testing.T) {
	const document = v30 + "paths: {/a: {get: {parameters: [{name: store, in: query}, {name: filter, in: query}]}}}"
	m := serve(t, nil)
	tl := ruled(t, document, m.config(), tool.Rule{Fixed: map[string]jsontext.Value{"store": []byte("7")}})
	refused(t, tl, `{"filter":{"store":9}}`, "another parameter sets")
	run(t, tl, `{"filter":{"color":"red"}}`)
	equal(t, m.last(t).URL.RawQuery, "store=7&color=red")
}
