package openapi_test

import (
	"fmt"
	"testing"

	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func TestGitea(t *testing.T) {
	gitea := giteatest.Start(t)
	testGiteaCalls(t, gitea)
	testGiteaChanges(t, gitea)
}

func testGiteaCalls(t *testing.T, gitea *giteatest.Server) {
	address := gitea.Document
	api := load(t, address, openapi.Config{Auth: auth{"BasicAuth": gitea.Name + ":" + giteatest.Password}})
	equal(t, len(api.Problems()), 0)
	call := func(operation, arguments string) tool.Result {
		t.Helper()
		result := run(t, find(t, api, operation), arguments)
		if result.Failed {
			t.Fatalf("%s: %s %s", operation, result.Note, result.Value)
		}
		return result
	}
	field := func(result tool.Result, pointer string) string {
		value, _ := jsonptr.Get(result.Value, pointer)
		return string(value)
	}
	const repo, path = `"owner":"tester","repo":"notes"`, " /repos/{owner}/{repo}"

	call("POST /user/repos", `{"body":{"name":"notes","auto_init":true}}`)
	for _, title := range []string{"Café ☕", "Second"} {
		call("POST"+path+"/issues", `{`+repo+`,"body":{"title":"`+title+`"}}`)
	}
	call("POST"+path+"/issues/{index}/assets", `{`+repo+`,"index":1,"body":{"attachment":"upload"}}`)
	issue := call("GET"+path+"/issues/{index}", `{`+repo+`,"index":1}`)
	equal(t, field(issue, "/title")+field(issue, "/assets/0/name")+field(issue, "/assets/0/size"), fmt.Sprint(`"Café ☕""cat.png"`, len(photo.Data)))
	contains(t, call("GET"+path+"/issues", `{`+repo+`,"limit":1}`).Note, "X-Total-Count: 2")

	call("POST"+path+"/contents/{filepath}", `{`+repo+`,"filepath":"docs/a b.txt","body":{"content":"aGk="}}`)
	equal(t, string(call("GET"+path+"/raw/{filepath}", `{`+repo+`,"filepath":"docs/a b.txt"}`).Value), `"hi"`)
	equal(t, string(call("GET"+path+"/archive/{archive}", `{`+repo+`,"archive":"main.zip"}`).Files[0].Data[:2]), "PK")
	contains(t, call("DELETE"+path, `{`+repo+`}`).Note, "204")
	contains(t, run(t, find(t, load(t, address, openapi.Config{}), "GET /user"), `{}`).Note, "--api-auth")
}

// testGiteaChanges makes each write, undoes it, and compares what Gitea then has with what it had.
func testGiteaChanges(t *testing.T, gitea *giteatest.Server) {
	shop := gitea.AddRepository("shop")
	colleague := gitea.AddUser("ada", shop)
	bug := gitea.AddLabel(shop, "bug")
	gitea.AddLabel(shop, "wontfix")
	gitea.AddMilestone(shop, "v1.0")
	gitea.AddMilestone(shop, "v2.0")
	gitea.AddIssue(shop, "Cart total flickers", bug)
	gitea.AddIssue(shop, "Typo")
	gitea.Do("PATCH /repos/tester/shop/issues/2", `{"milestone":1,"assignees":["ada"]}`)
	sha := gitea.AddFile(shop, "docs/a.txt", "one\n")
	gitea.Do("POST /repos/tester/shop/branches", `{"new_branch_name":"dev"}`)
	devSHA := giteatest.Field(gitea.Do("PUT /repos/tester/shop/contents/docs/a.txt", `{"branch":"dev","content":"ZGV2","sha":"`+sha+`"}`), "/content/sha")
	c := newCatalogue(t, load(t, gitea.Document, openapi.Config{Auth: auth{"bearer": gitea.Token}}))

	const repo, path = `"owner":"tester","repo":"shop"`, " /repos/{owner}/{repo}"
	const issue, file = path + "/issues/{index}", path + "/contents/{filepath}"
	for _, row := range []struct{ operation, arguments, shown, read, pointer string }{
		{"PATCH" + issue, `"index":1,"body":{"state":"closed"}`, `#1 Cart total flickers: state "open" → "closed"`, "/issues/1", "/state"},
		{"PATCH" + issue, `"index":1,"body":{"milestone":2}`, `#1 Cart total flickers: milestone null → 2 (v2.0)`, "/issues/1", "/milestone/id"},
		{"PATCH" + issue, `"index":2,"body":{"milestone":2}`, `#2 Typo: milestone 1 (v1.0) → 2 (v2.0)`, "/issues/2", "/milestone/id"},
		{"PATCH" + issue, `"index":2,"body":{"milestone":0}`, `#2 Typo: milestone 1 (v1.0) → null`, "/issues/2", "/milestone/id"},
		{"PATCH" + issue, `"index":1,"body":{"assignees":["ada"]}`, `#1 Cart total flickers: assignees [] → ["ada"]`, "/issues/1", "/assignees/0/id"},
		{"PATCH" + issue, `"index":2,"body":{"assignees":[]}`, `#2 Typo: assignees ["ada"] (ada) → []`, "/issues/2", "/assignees/0/id"},
		{"PATCH" + issue, `"index":2,"body":{"body":"Text"}`, `#2 Typo: body "" → "Text"`, "/issues/2", "/body"},
		{
			"PATCH" + issue, `"index":1,"body":{"due_date":"2030-01-02T00:00:00Z"}`,
			`#1 Cart total flickers: due_date null → "2030-01-02T00:00:00Z"`, "/issues/1", "/due_date",
		},
		{"PUT" + issue + "/labels", `"index":1,"body":{"labels":[2]}`, `tester/shop/issues/1/labels: labels [1] (bug) → [2] (wontfix)`, "/issues/1", "/labels"},
		{"PUT" + issue + "/labels", `"index":2,"body":{"labels":["bug"]}`, `tester/shop/issues/2/labels: labels [] → ["bug"]`, "/issues/2", "/labels"},
		{"PUT" + path + "/topics", `"body":{"topics":["go"]}`, `tester/shop/topics: topics [] → ["go"]`, "/topics", ""},
		{"PATCH" + path + "/labels/{id}", `"id":1,"body":{"name":"defect"}`, `bug: name "bug" → "defect"`, "/labels/1", "/name"},
		{"PATCH" + path + "/milestones/{id}", `"id":"v1.0","body":{"title":"v1.1"}`, `v1.0: title "v1.0" → "v1.1"`, "/milestones/1", "/title"},
		{
			"PUT" + file, `"filepath":"docs/a.txt","body":{"content":"dHdvCg==","message":"Edit","sha":"` + sha + `"}`,
			`docs/a.txt: content "b25lCg==" → "dHdvCg=="`, "/contents/docs/a.txt", "/content",
		},
		{
			"PUT" + file, `"filepath":"docs/a.txt","body":{"content":"dHdvCg==","branch":"dev","sha":"` + devSHA + `"}`,
			`docs/a.txt on dev: content "ZGV2" → "dHdvCg=="`, "/contents/docs/a.txt?ref=dev", "/content",
		},
		{"POST" + file, `"filepath":"docs/b.txt","body":{"content":"aGk=","message":"Add"}`, `tester/shop/contents/docs/b.txt: content null → "aGk="`, "/contents/docs", "/1/name"},
		{"POST" + path + "/issues", `"body":{"title":"New","milestone":1,"labels":[1]}`, `New: title null → "New", milestone null → 1, labels null → [1]`, "/issues", "/0/title"},
		{"POST" + path + "/labels", `"body":{"name":"new","color":"#ffffff"}`, `new: name null → "new", color null → "#ffffff"`, "/labels", ""},
		{"POST" + issue + "/comments", `"index":1,"body":{"body":"Hi"}`, `tester/shop/issues/1/comments: body null → "Hi"`, "/issues/1/comments", ""},
		{"PATCH" + path, `"body":{"name":"store"}`, `tester/shop: name "shop" → "store"`, "", "/name"},
	} {
		state := func() string { return giteatest.Field(gitea.Do("GET /repos/"+shop+row.read, nil), row.pointer) }
		before := state()
		change, inverse := c.write(row.operation, "{"+repo+","+row.arguments+"}")
		equal(t, show(change), row.shown)
		if inverse == nil || state() == before {
			t.Errorf("%s: changed nothing, or has no inverse: %s", row.shown, change.NoUndo)
			continue
		}
		equal(t, c.moved(inverse), "")
		c.undo(inverse)
		equal(t, state(), before)
	}

	// A change by somebody else shows before an undo, of an edit or of a creation.
	_, inverse := c.write("PATCH"+issue, `{`+repo+`,"index":1,"body":{"title":"Mine"}}`)
	colleague.Do("PATCH /repos/tester/shop/issues/1", `{"title":"Hers"}`)
	equal(t, c.moved(inverse), "title")
	_, inverse = c.write("POST"+path+"/milestones", `{`+repo+`,"body":{"title":"v3"}}`)
	colleague.Do("PATCH /repos/tester/shop/milestones/3", `{"title":"v3.0"}`)
	equal(t, c.moved(inverse), "title")

	for operation, arguments := range map[string]string{
		"DELETE" + path + "/labels/{id}": `"id":2`,
		"POST" + issue + "/labels":       `"index":1,"body":{"labels":[2]}`,
		"PUT" + file:                     `"filepath":"docs/a.txt","body":{"content":"","new_branch":"other","sha":"` + sha + `"}`,
	} {
		if change := c.change(operation, "{"+repo+","+arguments+"}"); change.Undo != nil || change.NoUndo == "" {
			t.Errorf("%s claims an undo", operation)
		}
	}
	equal(t, c.change("PATCH"+issue, `{`+repo+`,"index":99,"body":{"state":"closed"}}`).Missing, true)
}
