package openapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// catalogue calls tools as the runtime does.
type catalogue struct {
	t     *testing.T
	tools []*tool.Tool
}

func newCatalogue(t *testing.T, source tool.Source) catalogue {
	tools, err := source.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return catalogue{t, tools}
}

func (c catalogue) find(name string) *tool.Tool {
	c.t.Helper()
	i := slices.IndexFunc(c.tools, func(tl *tool.Tool) bool { return tl.ID == name || tl.Name == name || tl.Operation == name })
	if i < 0 {
		c.t.Fatalf("there is no tool %q", name)
	}
	return c.tools[i]
}

func (c catalogue) look(ctx context.Context, name string, arguments jsontext.Value) (tool.Result, error) {
	read := c.find(name)
	if err := validate(c.t, read, string(arguments)); err != nil || !read.ReadOnly {
		c.t.Errorf("%s is no valid read with %s: %v", name, arguments, err)
	}
	return read.Run(ctx, tool.Call{Tool: read, Arguments: arguments, Preview: true})
}

func (c catalogue) change(name, arguments string) tool.Change {
	c.t.Helper()
	change, err := c.find(name).Change(c.t.Context(), callOf(c.find(name), arguments), c.look)
	if err != nil {
		c.t.Fatal(err)
	}
	return change
}

func (c catalogue) write(name, arguments string) (tool.Change, *tool.Inverse) {
	c.t.Helper()
	change := c.change(name, arguments)
	result, err := c.find(name).Run(c.t.Context(), callOf(c.find(name), arguments))
	if err != nil || result.Failed {
		c.t.Fatalf("%s with %s: %v %s %s", name, arguments, err, result.Note, result.Value)
	}
	if change.Undo == nil {
		return change, nil
	}
	return change, change.Undo(&result)
}

// moved names the fields that no longer have the values which an inverse expects.
func (c catalogue) moved(inverse *tool.Inverse) string {
	change := c.change(inverse.Tool, string(inverse.Arguments))
	var names []string
	for name, expected := range inverse.Expect {
		now := change.Current[name]
		for _, f := range change.Fields {
			if f.Name == name {
				now = f.Old
			}
		}
		if !jsonptr.Equal(now, expected) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (c catalogue) undo(inverse *tool.Inverse) {
	c.t.Helper()
	if result := run(c.t, c.find(inverse.Tool), string(inverse.Arguments)); result.Failed {
		c.t.Errorf("undoing with %s: %s %s", inverse.Arguments, result.Note, result.Value)
	}
}

func show(change tool.Change) string {
	value := func(v jsontext.Value, label string) string {
		switch {
		case v == nil:
			return "?"
		case label != "":
			return fmt.Sprintf("%s (%s)", v, label)
		}
		return string(v)
	}
	var fields []string
	for _, f := range change.Fields {
		fields = append(fields, fmt.Sprintf("%s %s → %s", f.Name, value(f.Old, f.OldLabel), value(f.New, f.NewLabel)))
	}
	return change.Subject + ": " + strings.Join(fields, ", ")
}

// things returns a document with a GET and a DELETE of /things/{key}, and one write.
func things(write, mediaType, schema string) string {
	method, path, _ := strings.Cut(write, " ")
	return v31 + fmt.Sprintf(`paths:
  /things/{key}: {get: {operationId: getThing}, delete: {}}
  %s:
    %s:
      operationId: write
      summary: %s a thing
      requestBody: {content: {%q: {schema: %s}}}
      responses: {'201': {content: {application/json: {schema: {type: object}}}}}
`, path, strings.ToLower(method), map[bool]string{true: "Create", false: "Update"}[path == "/things"], mediaType, schema)
}

// holding serves a thing, or 404 for "", and answers any write with 201 and after.
func holding(t *testing.T, thing, after string) *mock {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			if location, ok := strings.CutPrefix(after, "Location: "); ok {
				w.Header().Set("Location", location)
			}
			reply(w, http.StatusCreated, "application/json", after)
		case thing == "":
			reply(w, http.StatusNotFound, "application/json", "{}")
		default:
			reply(w, http.StatusOK, "application/json", thing)
		}
	})
}

func TestChangesAndTheirInverses(t *testing.T) {
	const (
		patch, put, post, create = "PATCH /things/{id}", "PUT /things/{id}", "POST /things/{id}", "POST /things"
		plain, form              = "application/json", "application/x-www-form-urlencoded"
		text, integer            = "{type: string}", "{type: integer}"
		named                    = "{properties: {name: " + text + ", note: " + text + "}}"
		file                     = "{properties: {content: " + text + ", sha: " + text + ", message: " + text + "}}"
	)
	one := func(name, schema string) string { return "{properties: {" + name + ": " + schema + "}}" }
	// undo is the inverse's body, or its arguments if it has a path of its own, or a part of the reason for none.
	for name, row := range map[string]struct{ write, mediaType, schema, thing, body, after, shown, undo string }{
		"an envelope in the reply": {patch, plain, named, `{"ok":true,"thing":{"name":"A","note":"x"}}`, `{"note":"y"}`, `{}`, `A: note "x" → "y"`, `{"note":"x"}`},
		"an envelope both ways": {
			patch, plain, one("thing", named), `{"thing":{"name":"A","note":"x"}}`, `{"thing":{"note":"y"}}`, `{}`, `A: note "x" → "y"`, `{"thing":{"note":"x"}}`,
		},
		"a nested thing is no envelope": {patch, plain, named, `{"id":7,"owner":{"name":"Ada"}}`, `{"name":"B"}`, `{}`, `7: name ? → "B"`, "name is unknown"},
		"JSON:API": {
			patch, "application/vnd.api+json", "{type: object}",
			`{"data":{"type":"t","id":"7","attributes":{"title":"A"},"relationships":{"owner":{"links":{},"data":{"type":"u","id":"1"}}}}}`,
			`{"data":{"type":"t","id":"7","attributes":{"title":"B"},"relationships":{"owner":{"data":null}}}}`, `{}`,
			`A: title "A" → "B", owner {"data":{"type":"u","id":"1"}} → {"data":null}`,
			`{"data":{"type":"t","id":"7","attributes":{"title":"A"},"relationships":{"owner":{"data":{"type":"u","id":"1"}}}}}`,
		},
		"a merge patch": {
			patch, "application/merge-patch+json", "{type: object}", `{"spec":{"a":1,"b":2}}`, `{"spec":{"a":null,"c":3}}`, `{}`,
			`7: spec.a 1 → null, spec.c null → 3`, `{"spec":{"a":1,"c":null}}`,
		},
		"a JSON Patch": {
			patch, "application/json-patch+json", "{type: array}", `{"a":1,"b":2}`,
			`[{"op":"test","path":"/a","value":1},{"op":"remove","path":"/a"},{"op":"add","path":"/c","value":3}]`, `{}`,
			`7: a 1 → null, c null → 3`, `[{"op":"add","path":"/a","value":1},{"op":"remove","path":"/c"}]`,
		},
		"a JSON Patch that shifts a list": {
			patch, "application/json-patch+json", "{type: array}", `{"a":[1,2]}`, `[{"op":"remove","path":"/a/0"}]`, `{}`, `7: a.0 1 → null`, "moves items",
		},
		"a form in another spelling": {post, form, one("FriendlyName", text), `{"friendly_name":"A"}`, `{"FriendlyName":"B"}`, `{}`, `A: FriendlyName "A" → "B"`, `{"FriendlyName":"A"}`},
		"an id for an object": {
			patch, plain, one("milestone_id", integer), `{"id":7,"milestone":{"id":3,"iid":1,"title":"v2"}}`, `{"milestone_id":4}`, `{}`,
			`7: milestone_id 3 (v2) → 4`, `{"milestone_id":3}`,
		},
		"a number that the description names": {
			patch, plain, one("milestone", "{type: integer, description: The number of the milestone}"), `{"milestone":{"id":3,"number":1}}`,
			`{"milestone":4}`, `{}`, `7: milestone 1 → 4`, `{"milestone":1}`,
		},
		"an id or a number":         {patch, plain, one("milestone", integer), `{"milestone":{"id":3,"number":1}}`, `{"milestone":4}`, `{}`, `7: milestone ? → 4`, "unknown"},
		"null where it may be":      {patch, plain, one("note", "{type: [string, 'null']}"), `{"note":null}`, `{"note":"y"}`, `{}`, `7: note null → "y"`, `{"note":null}`},
		"null where it may not":     {patch, plain, named, `{"note":null}`, `{"note":"y"}`, `{}`, `7: note null → "y"`, "no way to empty note"},
		"zero is no empty count":    {patch, plain, one("limit", integer), `{"limit":null}`, `{"limit":5}`, `{}`, `7: limit null → 5`, "no way to empty limit"},
		"a value that is only read": {patch, plain, one("state", "{enum: [open, closed]}"), `{"state":"merged"}`, `{"state":"open"}`, `{}`, `7: state "merged" → "open"`, "would not take"},
		"a masked value":            {patch, plain, named, `{"note":"a [redacted] b"}`, `{"note":"y"}`, `{}`, `7: note "a [redacted] b" → "y"`, "masked"},
		"the API's own stars":       {patch, plain, named, `{"note":"sk-****1234"}`, `{"note":"y"}`, `{}`, `7: note "sk-****1234" → "y"`, "masked"},
		"a password":                {patch, plain, one("pin", "{type: string, format: password}"), `{"pin":"1234"}`, `{"pin":"5678"}`, `{}`, `7: pin ? → "[redacted]"`, "masked"},
		"a map that may be merged":  {patch, plain, one("tags", "{type: object}"), `{"tags":{"a":1}}`, `{"tags":{"b":2}}`, `{}`, `7: tags {"a":1} → {"b":2}`, "may keep"},
		"bytes read as an address":  {patch, plain, one("icon", "{type: string, contentEncoding: base64}"), `{"icon":"/i.png"}`, `{"icon":"aGk="}`, `{}`, `7: icon ? → "aGk="`, "unknown"},
		"a PUT wipes the rest":      {put, plain, named, `{"id":7,"name":"A","note":"x"}`, `{"name":"B"}`, `{}`, `A: name "A" → "B", note "x" → ?`, `{"name":"A","note":"x"}`},
		"a PUT that creates":        {put, plain, named, ``, `{"name":"B"}`, `{}`, `7: name null → "B"`, `{"key":"7"}`},
		"a rename":                  {patch, plain, named, `{"name":"7"}`, `{"name":"B b"}`, `{"name":"b-b"}`, `7: name "7" → "B b"`, `{"id":"b-b","body":{"name":"7"}}`},
		"a lock": {
			patch, plain, "{type: object}", `{"note":"x","lock_version":4}`, `{"note":"y","lock_version":4}`, `{"lock_version":5}`,
			`7: note "x" → "y"`, `{"lock_version":5,"note":"x"}`,
		},
		"a file": {
			put, plain, file, `{"path":"a.txt","sha":"s1","size":4,"encoding":"base64","content":"b25l\nCg==\n"}`, `{"content":"aGk=","sha":"s1","message":"Edit"}`,
			`{"content":{"path":"a.txt","sha":"s2"},"commit":{"sha":"c1"}}`, `a.txt: content "b25lCg==" → "aGk="`, `{"sha":"s2","content":"b25lCg==","message":"Undo: Edit"}`,
		},
		"a file too large to read": {
			put, plain, file, `{"path":"a.txt","sha":"s1","size":9999999,"encoding":"base64","content":""}`, `{"content":"aGk=","sha":"s1"}`, `{}`,
			`a.txt: content ? → "aGk="`, "content is unknown",
		},
		"a creation":             {create, plain, named, ``, `{"name":"B"}`, `{"data":{"key":"k9","name":"B"}}`, `B: name null → "B"`, `{"key":"k9"}`},
		"a creation by Location": {create, plain, named, ``, `{"name":"B"}`, `Location: /v1/things/k%209`, `B: name null → "B"`, `{"key":"k 9"}`},
		"a Location elsewhere":   {create, plain, named, ``, `{"name":"B"}`, `Location: /jobs/4`, `B: name null → "B"`, "no inverse"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCatalogue(t, parse(t, things(row.write, row.mediaType, row.schema), holding(t, row.thing, row.after).config()))
			arguments := `{"id":"7","body":` + row.body + `}`
			if row.write == create {
				arguments = `{"body":` + row.body + `}`
			}
			change, inverse := c.write("write", arguments)
			equal(t, show(change), row.shown)
			if inverse == nil {
				contains(t, change.NoUndo+"; no inverse", row.undo)
				return
			}
			got := strings.TrimPrefix(string(inverse.Arguments), `{"id":"7","body":`)
			if got != string(inverse.Arguments) {
				got = strings.TrimSuffix(got, "}")
			}
			equal(t, got, row.undo)
		})
	}
}

func TestAPostThatMayFindAThingHasNoUndo(t *testing.T) {
	document := strings.Replace(things("POST /things", "application/json", "{type: object}"), "Create a thing", "Create a thing, or return the existing one", 1)
	change := newCatalogue(t, parse(t, document, serve(t, nil).config())).change("write", `{"body":{}}`)
	contains(t, change.NoUndo, "whether it made something new")
}

func TestDeletingAMessageIsNoUndoOfSendingIt(t *testing.T) {
	document := strings.Replace(things("POST /things", "application/json", "{type: object}"), "Create a thing", "Sends a text message", 1)
	change := newCatalogue(t, parse(t, document, serve(t, nil).config())).change("write", `{"body":{}}`)
	contains(t, change.NoUndo, "more than change data")
}

func TestAFailedReadLeavesOldValuesUnknown(t *testing.T) {
	write := newCatalogue(t, parse(t, things("PATCH /things/{id}", "application/json", "{type: object}"), serve(t, nil).config())).find("write")
	change, err := write.Change(t.Context(), callOf(write, `{"id":"7","body":{"a":1}}`), func(context.Context, string, jsontext.Value) (tool.Result, error) {
		return tool.Result{}, errors.New("not allowed")
	})
	if err != nil || change.Undo != nil {
		t.Fatal(err, change)
	}
	equal(t, change.Summary+"; "+show(change), "Update a thing; 7: a ? → 1")
}

func TestAPreviewSaysSoAndAWriteCarriesTheVersion(t *testing.T) {
	for etag, want := range map[string]string{`"v1"`: `"v1"`, `W/"v1"`: ""} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", etag)
			reply(w, http.StatusOK, "application/json", `{"a":0}`)
		})
		c := newCatalogue(t, parse(t, things("PATCH /things/{id}", "application/json", "{type: object}"), m.config()))
		call := callOf(c.find("write"), `{"id":"7","body":{"a":1}}`)
		call.Version = c.change("write", string(call.Arguments)).Version
		equal(t, m.last(t).Header.Get("Errand-Purpose"), "preview")
		preview, _ := call.Tool.Preview(t.Context(), call)
		equal(t, strings.Contains(preview, "v1"), false)
		if _, err := call.Tool.Run(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		equal(t, m.last(t).Header.Get("If-Match")+m.last(t).Header.Get("Errand-Purpose"), want)
	}
}

func TestRepliesThatAskForAWait(t *testing.T) {
	const document = v31 + `paths:
  /a: {get: {}, post: {}, put: {parameters: [{name: Idempotency-Key, in: header}]}}`
	for _, row := range []struct {
		operation, retryAfter string
		status                int
		again                 bool
		wait                  time.Duration
	}{
		{"POST /a", "3", 429, true, 3 * time.Second},
		{"POST /a", "", 429, true, 0},
		{"POST /a", "Mon, 01 Jan 2001 00:01:00 GMT", 403, true, time.Minute},
		{"POST /a", "", 403, false, 0},
		{"POST /a", "3", 503, false, 0},
		{"PUT /a", "3", 503, true, 3 * time.Second},
		{"GET /a", "soon", 503, true, 0},
		{"POST /a", "3", 202, false, 0},
	} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
			w.Header().Set("Retry-After", row.retryAfter)
			w.Header().Set("Link", "</a?key=a-long-secret>; rel=next")
			w.Header().Set("Set-Cookie", "a=b")
			w.WriteHeader(row.status)
		})
		result := run(t, find(t, parse(t, document, openapi.Config{BaseURL: m.URL, Auth: auth{"query:key": "a-long-secret"}}), row.operation), `{}`)
		equal(t, fmt.Sprint(row.operation, result.Status, result.Again, result.RetryAfter, m.count()), fmt.Sprint(row.operation, row.status, row.again, row.wait, 1))
		equal(t, result.Header["link"]+result.Header["set-cookie"], "</a?key=[redacted]>; rel=next")
		if row.status == http.StatusAccepted {
			contains(t, result.Note, "Retry-After: 3")
		}
	}
}

func TestEachAPIReadsAndUndoesItsOwn(t *testing.T) {
	document := things("PATCH /things/{id}", "application/json", "{type: object}")
	a, b := holding(t, `{"a":"first"}`, "{}"), holding(t, `{"a":"second"}`, "{}")
	again := b.config()
	again.Auth = auth{"bearer": "another-account"}
	c := newCatalogue(t, tool.Join(parse(t, document, a.config()), parse(t, document, b.config()), parse(t, document, again)))
	equal(t, c.find("write_2").ID, newCatalogue(t, parse(t, document, b.config())).find("write").ID)
	for name, old := range map[string]string{"write": "first", "write_2": "second", "write_3": "second"} {
		change := c.change(name, `{"id":"7","body":{"a":1}}`)
		equal(t, jsonptr.Text(change.Fields[0].Old), old)
		equal(t, c.find(change.Undo(nil).Tool).Name, name)
	}
}

func TestAPolicyGovernsChanges(t *testing.T) {
	const edit, full = `{"id":"7","body":{"note":"new note"}}`, `{"id":"7","body":{"note":"old note"}}`
	const shown = `A: note "old note" → "new note"`
	for policy, row := range map[string]struct{ arguments, shown, undo string }{
		`[{"fixed":{"id":"7","key":"7"}}]`:                      {`{"body":{"note":"new note"}}`, shown, `{"body":{"note":"old note"}}`},
		`[{"fixed":{"id":"7"}}]`:                                {`{"body":{"note":"new note"}}`, shown, `{"body":{"note":"old note"}}`},
		`[{"fixed":{"key":"8"}}]`:                               {edit, `7: note ? → "new note"`, "could not be read"},
		`[{"fixed":{"body.name":"B"}}]`:                         {edit, shown + `, name "A" → "B"`, "policy does not allow"},
		`[{"fixed":{"body.pin":"a-fixed-secret"}}]`:             {edit, shown + `, pin ? → "[redacted]"`, "pin"},
		`[{"match":{"name":"getThing"},"permission":"deny"}]`:   {edit, `7: note ? → "new note"`, "could not be read"},
		`[{"match":{"name":"write"},"redact":"note"}]`:          {edit, `A: note "[redacted]" → "[redacted]"`, "masked"},
		`[{"match":{"name":"write"},"redact":"name"}]`:          {edit, `[redacted]: note "old note" → "new note"`, full},
		`[{"match":{"name":"write"},"no_undo":"it is mailed"}]`: {edit, shown, "it is mailed"},
		`[{"match":{"name":"write"},"before":{"tool":"getThing","arguments":{"key":"$arguments.id"},"at":"draft"}}]`: {
			edit, `7: note "draft note" → "new note"`, `{"id":"7","body":{"note":"draft note"}}`,
		},
		`[{"match":{"name":"write"},"before":{"tool":"getThing","arguments":{"key":"$arguments.id"}},
		   "undo":{"tool":"write","arguments":{"id":"$result.id","body":{"note":"$before.name","name":"$$5"}}}}]`: {
			edit, shown, `{"body":{"note":"A","name":"$5"},"id":"9"}`,
		},
		`[{"match":{"name":"write"},"undo":{"tool":"write","arguments":{"id":"$arguments.nothing"}}}]`: {edit, shown, "$arguments.nothing is unknown"},
	} {
		var rules []tool.Rule
		if err := json.Unmarshal([]byte(policy), &rules); err != nil {
			t.Fatal(err)
		}
		document := things("PATCH /things/{id}", "application/json", "{properties: {name: {}, note: {}, pin: {type: string, format: password}}}")
		api := parse(t, document, holding(t, `{"name":"A","note":"old note","draft":{"note":"draft note"}}`, `{"id":"9"}`).config())
		change, inverse := newCatalogue(t, tool.Policy{Rules: rules}.Apply(api)).write("write", row.arguments)
		equal(t, show(change), row.shown)
		if inverse == nil {
			contains(t, change.NoUndo, row.undo)
		} else {
			equal(t, string(inverse.Arguments), row.undo)
		}
	}
}

func TestNoUndoIsPromisedWithAWithheldDelete(t *testing.T) {
	api := parse(t, things("POST /things", "application/json", "{type: object}"), serve(t, nil).config())
	equal(t, newCatalogue(t, api).change("write", `{"body":{}}`).NoUndo, "")
	policy := tool.Policy{Exclude: []tool.Selector{{Method: tool.Patterns{"DELETE"}}}}
	change := newCatalogue(t, policy.Apply(api)).change("write", `{"body":{}}`)
	equal(t, change.Undo == nil, true)
	contains(t, change.NoUndo, "policy")
}
