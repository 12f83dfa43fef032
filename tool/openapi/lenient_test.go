package openapi_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// table has the habits of PostgREST: one schema for every method, and filters in place of ids.
const table = v2 + `paths:
  /todos:
    get:
      parameters: [&id {name: id, in: query, type: string}, &done {name: done, in: query, type: string},
        {name: Prefer, in: header, type: string, enum: [count=none]}]
      responses: {200: {schema: {type: array, items: {$ref: '#/definitions/todos'}}}}
    post: {parameters: [&row {name: todos, in: body, schema: {$ref: '#/definitions/todos'}}], responses: {201: {description: Created}}}
    patch: {parameters: [*id, *done, *row]}
    delete: {parameters: [*id, *done]}
definitions:
  todos:
    type: object
    required: [serial, done, title]
    properties:
      serial: {type: integer, description: "Note:\nThis is a Primary Key.<pk/>"}
      done: {type: boolean, default: false}
      title: {type: string}
      due: {type: string, format: date}
      extra: {type: string, format: jsonb}
      tags: {type: string, format: 'text[]'}
`

// nest has the habits of NestJS without its compiler plugin.
const nest = v30 + `paths:
  /tasks:
    get:
      operationId: TasksController_findAll
      parameters: [{name: limit, in: query, required: true, schema: {type: number}}]
    post:
      operationId: TasksController_create
      requestBody: {content: {application/json: {schema: {type: object, required: [title], properties: {
        title: {type: string}, ref: {type: object}, scores: {type: array, items: {type: string}}}}}}}
  /tasks/{id}/raw: {post: {operationId: TasksController_raw}}
`

// books has the habits of springdoc.
const books = v30 + `paths:
  /books:
    get: {parameters: [{name: pageable, in: query, required: true, schema: {type: object, properties: {size: {type: integer}}}}]}
    post: &write {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}}
  /books/{id}:
    get: {responses: {200: {content: {'*/*': {schema: {$ref: '#/components/schemas/Book'}}}}}}
    put: *write
    patch: *write
  /books/{id}/cover: {patch: {}, post: {}}
  /shelves/{id}:
    patch: {requestBody: {content: {application/json: {schema: {required: [shelf], properties: {shelf: {$ref: '#/components/schemas/Book'}}}}}}}
  /books/{id}/lend:
    patch: {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Named'}}}}}
  /authors/{id}:
    patch: {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/AuthorUpdate'}}}}}
  /merged/{id}:
    patch: {requestBody: {content: {application/merge-patch+json: {schema: {$ref: '#/components/schemas/Book'}}}}}
components:
  schemas:
    Named: {required: [name], properties: {name: {type: string}}}
    AuthorUpdate: {required: [version], properties: {version: {type: integer}}}
    Book:
      allOf: [{required: [id], properties: {id: {type: integer}}}]
      required: [title]
      properties:
        title: {type: string}
        note: {type: object, nullable: true}
        label: {type: object, example: new}
        settings: {type: object}
        extra: {type: object, additionalProperties: {type: object}}
        author: {$ref: '#/components/schemas/Named'}
        readers: {type: array, items: {$ref: '#/components/schemas/Named'}}
`

func TestTheServerJudgesRulesThatAreProbablyNotItsOwn(t *testing.T) {
	for _, row := range []struct {
		document, operation, arguments string
		sent                           bool
	}{
		{table, "PATCH /todos", `{"id":"eq.1","body":{"done":true}}`, true},
		{table, "PATCH /todos", `{"body":{"due":null,"extra":{"a":1},"tags":["x"]}}`, true},
		{table, "PATCH /todos", `{"body":{"title":null}}`, false},
		{table, "PATCH /todos", `{"body":{"done":"soon"}}`, false},
		{table, "POST /todos", `{"body":{"title":"a"}}`, true},
		{table, "POST /todos", `{"body":{"done":true}}`, false},
		{table, "GET /todos", `{"Prefer":"count=exact"}`, true},
		{nest, "GET /tasks", `{}`, true},
		{nest, "POST /tasks", `{"body":{"title":"a","ref":7,"scores":[1,2]}}`, true},
		{nest, "POST /tasks", `{"body":{"ref":7}}`, false},
		{nest, "POST /tasks/{id}/raw", `{"id":"1","body":{"a":1}}`, true},
		{books, "GET /books", `{}`, true},
		{books, "POST /books", `{"body":{"title":"a","note":"hi","label":"old","extra":{"a":1}}}`, true},
		{books, "POST /books", `{"body":{"title":"a","settings":"hi"}}`, false},
		{books, "PUT /books/{id}", `{"id":"1","body":{"note":"hi"}}`, false},
		{books, "PATCH /books/{id}", `{"id":"1","body":{"note":null}}`, true},
		{books, "PATCH /books/{id}", `{"id":"1","body":{"author":{}}}`, false},
		{books, "PATCH /books/{id}/cover", `{"id":"1","body":{"colour":"red"}}`, true},
		{books, "POST /books/{id}/cover", `{"id":"1","body":{"colour":"red"}}`, false},
		{books, "PATCH /shelves/{id}", `{"id":"1","body":{"shelf":{"note":1}}}`, true},
		{books, "PATCH /books/{id}/lend", `{"id":"1","body":{}}`, false},
		{books, "PATCH /authors/{id}", `{"id":"1","body":{}}`, false},
		{books, "PATCH /merged/{id}", `{"id":"1","body":{"author":{}}}`, true},
		{books, "PATCH /merged/{id}", `{"id":"1","body":{"readers":[{}]}}`, false},
	} {
		t.Run(row.operation+row.arguments, func(t *testing.T) {
			m := serve(t, nil)
			tl := find(t, parse(t, row.document, m.config()), row.operation)
			if !row.sent {
				equal(t, validate(t, tl, row.arguments) != nil, true)
				return
			}
			run(t, tl, row.arguments)
			body, _ := jsonptr.Get(jsontext.Value(row.arguments), "/body")
			equal(t, m.last(t).body, string(body))
			strict := find(t, parse(t, row.document, openapi.Config{Strict: true}), row.operation)
			equal(t, validate(t, strict, row.arguments) != nil, true)
		})
	}
}

func TestTheDefaultOfARequiredParameterIsSentAndShown(t *testing.T) {
	m := serve(t, nil)
	c := newCatalogue(t, parse(t, v30+`paths: {'/jobs/{id}': {delete: {parameters: [
  {name: id, in: path, schema: {type: string, default: '1'}},
  {name: region, in: query, required: true, schema: {type: string, default: eu}},
  {name: X-Version, in: header, required: true, schema: {type: integer, default: 2}}]}}}`, m.config()))
	remove := c.tools[0]
	equal(t, schemaAt(remove, "/required"), `["id"]`)
	run(t, remove, `{"id":"7"}`)
	equal(t, m.last(t).RequestURI+" "+m.last(t).Header.Get("X-Version"), "/jobs/7?region=eu 2")
	preview, _ := remove.Preview(t.Context(), callOf(remove, `{"id":"7"}`))
	contains(t, preview, "region=eu")
	details := c.change(remove.Name, `{"id":"7"}`).Details
	equal(t, string(details[0].New)+string(details[1].New), `"eu"2`)
	run(t, remove, `{"id":"7","region":"us"}`)
	equal(t, m.last(t).RequestURI, "/jobs/7?region=us")

	rule := tool.Rule{When: func(tool.Attempt) (bool, error) { return false, nil }, Permission: tool.Deny}
	refused(t, newCatalogue(t, tool.Policy{Rules: []tool.Rule{rule}}.Apply(tool.Set{remove})).tools[0], `{"id":"7"}`, "rules must see its value")
}

const orders = v30 + `paths:
  /orders?view=short:
    parameters:
      - {name: status, in: query, schema: {type: string}}
      - {name: tenant_id, in: query, schema: {type: string}}
      - {name: paging, in: query, schema: {type: object, properties: {size: {type: integer}}}}
    get: {operationId: list}
    delete: {}
  /teams/{team}/orders: {get: {operationId: ofTeam}, patch: {operationId: editTeam}}
components: {securitySchemes: {key: {type: apiKey, in: header, name: Shop-Key}}}
`

func TestAReadSendsFiltersThatAreNotDeclared(t *testing.T) {
	m := serve(t, nil)
	api := parse(t, orders, m.config())
	list := newCatalogue(t, api).find("list")
	result := run(t, list, `{"status":"open","total[gt]":5,"tag":["a&b","c"],"method":"card","none":null}`)
	equal(t, m.last(t).URL.RawQuery, "view=short&status=open&method=card&tag=a%26b&tag=c&total%5Bgt%5D=5")
	contains(t, result.Note, "may have ignored: method, tag, total[gt]")

	for arguments, cause := range map[string]string{
		`{"Status":"x"}`: `use "status"`, `{"stauts":"x"}`: `use "status"`, `{"status[]":"x"}`: `use "status"`,
		`{"tenantId":"x"}`: `use "tenant_id"`, `{" tenant.id":"x"}`: `use "tenant_id"`, `{"size":9}`: `use "paging.size"`,
		`{"view":"long"}`: "already", `{"shop_key":"x"}`: "already", `{"access_token":"x"}`: "only the operator",
		`{"_method":"delete"}`: "only the operator", `{"sudo":"root"}`: "only the operator",
		`{"query":{"a":1}}`: "a plain value", `{"body":"x"}`: "a plain value", `{"":1}`: "needs a name",
	} {
		refused(t, list, arguments, cause)
	}
	refused(t, find(t, api, "DELETE /orders?view=short"), `{"tag":"a"}`, `no argument "tag"`)
	strict := first(t, orders, openapi.Config{BaseURL: m.URL, Strict: true})
	refused(t, strict, `{"tag":"a"}`, `no argument "tag"`)
	equal(t, schemaAt(strict, "/additionalProperties"), "false")
	equal(t, m.count(), 1)
}

func TestWhatIsNotDeclaredCannotGetRoundAPolicy(t *testing.T) {
	m := serve(t, nil)
	under := func(rule tool.Rule) catalogue {
		return newCatalogue(t, tool.Policy{Rules: []tool.Rule{rule}}.Apply(parse(t, orders, m.config())))
	}
	c := under(tool.Rule{Fixed: map[string]jsontext.Value{"tenant_id": []byte(`"a"`), "team": []byte(`"red"`)}})
	refused(t, c.find("list"), `{"or":"(tenant_id.eq.b)"}`, "the operator has fixed")
	refused(t, c.find("ofTeam"), `{"team_id":"blue"}`, "the operator has fixed")
	refused(t, c.find("ofTeam"), `{"filter[Tenant]":"b"}`, "the operator has fixed")
	refused(t, c.find("editTeam"), `{"body":{"Team":"blue"}}`, "the operator has fixed")
	refused(t, under(tool.Rule{ReadOnly: new(false)}).find("list"), `{"tag":"a"}`, "a write takes only")
	never := func(tool.Attempt) (bool, error) { return false, nil }
	refused(t, under(tool.Rule{When: never, Permission: tool.Deny}).find("list"), `{"tag":"a"}`, "the operator's rules")
	equal(t, m.count(), 0)
	run(t, c.find("ofTeam"), `{"tag":"a"}`)
	equal(t, m.last(t).RequestURI, "/teams/red/orders?tag=a")
}

func TestPathVariablesInOtherSyntaxes(t *testing.T) {
	for path, want := range map[string]string{
		"/items/:id": "/items/a%2Fb", "/items/:id/tags": "/items/a%2Fb/tags", "/items/:id.json": "/items/a%2Fb.json",
		"/items/:id?": "/items/a%2Fb", `/items/:id(\d+)`: "/items/a%2Fb", "/items/<int:id>": "/items/a%2Fb",
		"/items/{{id}}": "/items/a%2Fb", "/items/${id}": "/items/a%2Fb", "/items/[id]": "/items/a%2Fb",
		"/items/*id": "/items/a/b", "/items/<path:id>": "/items/a/b", "/items/{id...}": "/items/a/b",
		"/items/(?P<id>[^/]+)/tags": "/items/a%2Fb/tags", "/items/(?<id>(a|b)+)": "/items/a%2Fb", "/items/:id-copy": "/items/a%2Fb-copy",
		"/items/{id}:cancel": "/items/a%2Fb:cancel", "/items:batch/:id": "/items:batch/a%2Fb", "/items/:pid/{id}": "/items/:pid/a%2Fb",
	} {
		m := serve(t, nil)
		run(t, first(t, v30+`paths: {'`+path+`': {post: {parameters: [{name: id, in: path}, {name: pid, in: query}]}}}`, m.config()), `{"id":"a/b"}`)
		equal(t, path+" "+m.last(t).RequestURI, path+" "+want)
	}
	m := serve(t, nil)
	run(t, first(t, v30+`paths: {'/users/:user-id': {get: {parameters: [{name: user-id, in: path}]}}}`, m.config()), `{"user-id":"7"}`)
	equal(t, m.last(t).RequestURI, "/users/7")

	m = holding(t, `{"name":"A"}`, `{}`)
	c := newCatalogue(t, parse(t, v30+`paths: {'/items/:id': {get: {}, patch: {}}, /items/search: {get: {}}}`, m.config()))
	equal(t, show(c.change("PATCH /items/:id", `{"id":"7","body":{"name":"B"}}`)), `A: name "A" → "B"`)
	refused(t, c.find("GET /items/:id"), `{"id":"search"}`, "another operation")
}

func TestAParameterThatRepeatsTheCredentialIsNotOffered(t *testing.T) {
	const document = v30 + `paths:
  /header: {get: {parameters: [{name: token, in: header, required: true}]}}
  /query: {get: {parameters: [{name: token, in: query, required: true, description: Authentication token of the app}]}}
  /key: {get: {parameters: [{name: api_key, in: query, required: true}]}}
  /form: {post: {requestBody: {content: {application/x-www-form-urlencoded: {schema: {required: [token], properties: {token: {description: Your API token}}}}}}}}
  /kept/page: {get: {parameters: [{name: token, in: query, description: The next page}]}}
  /kept/revoke: {post: {parameters: [{name: access_token, in: query, description: The token to revoke}]}}
  /kept/card: {post: {requestBody: {content: {application/json: {schema: {properties: {token: {type: string}}}}}}}}
`
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusBadRequest, "application/json", "{}")
	})
	c := newCatalogue(t, parse(t, document, openapi.Config{BaseURL: m.URL, Auth: map[string]string{"bearer": "s3cret"}}))
	for _, tl := range c.tools {
		schema := schemaAt(tl, "")
		if offered := strings.Contains(schema, "token") || strings.Contains(schema, "api_key"); offered != strings.Contains(tl.Operation, "kept") {
			t.Errorf("%s has the schema %s", tl.Operation, schema)
		}
	}
	contains(t, run(t, c.find("GET /query"), `{}`).Note, "--api-auth query:token=ENV")
	equal(t, m.last(t).RequestURI+" "+m.last(t).Header.Get("Authorization"), "/query Bearer s3cret")
	equal(t, schemaAt(first(t, document, m.config()), "/required"), `["token"]`)
}

func TestSlackNeedsNoTokenFromTheModel(t *testing.T) {
	api, err := openapi.Load(t.Context(), testenv.Data(t, "openapi", "slack.json"), openapi.Config{Auth: map[string]string{"slackAuth": "xoxb-1"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, tl := range newCatalogue(t, api).tools {
		equal(t, schemaAt(tl, "/properties/token")+schemaAt(tl, "/properties/body/properties/token"), "")
	}
}
