package chores_test

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

var (
	listIssues   = scenario.Operation{Name: "GET /repos/{owner}/{repo}/issues", Phrase: "list a repository's issues"}
	editIssue    = scenario.Operation{Name: "PATCH /repos/{owner}/{repo}/issues/{index}", Phrase: "edit an issue"}
	listComments = scenario.Operation{Name: "GET /repos/{owner}/{repo}/issues/comments", Phrase: "list all comments in a repository"}
	getFile      = scenario.Operation{Name: "GET /repos/{owner}/{repo}/contents/{filepath}", Phrase: "get a file's contents"}
	updateFile   = scenario.Operation{Name: "PUT /repos/{owner}/{repo}/contents/{filepath}", Phrase: "update a file"}
)

const (
	repo     = `"owner":"tester","repo":"shop"`
	repoPath = " /repos/tester/shop"
	issues   = 100
)

// shop is a Gitea with one repository. Each test leaves alone what the later ones look at.
type shop struct {
	*giteatest.Server
	api       *openapi.API
	colleague *giteatest.User

	mu sync.Mutex
	// sent holds the method and purpose of each request that errand has sent.
	sent []string
}

func TestOnGitea(t *testing.T) {
	s := &shop{Server: giteatest.Start(t)}
	name := s.AddRepository("shop")
	s.colleague = s.AddUser("ada", name)
	for n := 1; n <= issues; n++ {
		s.AddIssue(name, fmt.Sprintf("Page %d loads slowly", n))
	}
	target, err := url.Parse(s.URL)
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.sent = append(s.sent, strings.TrimSpace(r.Method+" "+r.Header.Get("Errand-Purpose")))
		s.mu.Unlock()
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	s.api, err = openapi.Load(t.Context(), s.Document, openapi.Config{BaseURL: proxy.URL + "/api/v1", Auth: map[string]string{"bearer": s.Token}})
	check(t, err)

	t.Run("thirty issues are closed with one approval and restored with one", s.closesAndRestores)
	t.Run("a milestone move is shown by name and undone", s.movesMilestone)
	t.Run("only the reads for old values say that they are previews", s.marksPreviews)
	t.Run("a file edit shows as a diff and is undone", s.editsFile)
	t.Run("an issue that somebody else changed is held", s.holdsChangedIssue)
	t.Run("a shortened list keeps the dates for a question of age", s.keepsDates)
	t.Run("a shortened list keeps each comment's issue", s.keepsLinks)
	t.Run("a row that takes the id of a new milestone is shown, held and undone like any other", s.fillsNewMilestone)
	t.Run("a hundred writes leave few tokens", s.writesHundred)
}

// edits returns the arguments that give issues from to last the same body.
func edits(from, last int, body string) (arguments []string) {
	for n := from; n <= last; n++ {
		arguments = append(arguments, fmt.Sprintf(`{%s,"index":%d,"body":%s}`, repo, n, body))
	}
	return arguments
}

func (s *shop) edit(t *testing.T, request string, arguments ...string) *chore {
	t.Helper()
	return begin(t, using(s.api), request, func(a *scenario.Actor) { call(a, editIssue, arguments...) })
}

func (s *shop) issue(number int, pointer string) string {
	return giteatest.Field(s.Do(fmt.Sprint("GET", repoPath, "/issues/", number), nil), pointer)
}

func (s *shop) closed() (count int) {
	for page := 1; page <= issues/50; page++ {
		for range jsonptr.Children(s.Do(fmt.Sprint("GET", repoPath, "/issues?state=closed&limit=50&page=", page), nil)) {
			count++
		}
	}
	return count
}

// takeSent returns what errand has sent since it was last called.
func (s *shop) takeSent() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := strings.Join(s.sent, ", ")
	s.sent = nil
	return sent
}

func describe(row event.Row) string {
	text := row.Subject
	for _, f := range row.Fields {
		text += fmt.Sprintf(": %s %s%s → %s%s", f.Name, f.Old, f.OldLabel, f.New, f.NewLabel)
	}
	return text
}

func (s *shop) closesAndRestores(t *testing.T) {
	c := s.edit(t, "Close issues 1 to 30 in tester/shop", edits(1, 30, `{"state":"closed"}`)...)
	rows := c.waiting().Rows
	equal(t, len(rows), 30)
	equal(t, describe(rows[29]), `#30 Page 30 loads slowly: state "open" → "closed"`)
	equal(t, s.closed(), 0)
	c.finish(event.Approve)
	equal(t, s.closed(), 30)

	trips := len(c.model.Requests())
	c.undo()
	equal(t, describe(c.waiting().Rows[0]), `#30 Page 30 loads slowly: state "closed" → "open"`)
	equal(t, s.closed(), 30)
	c.finish(event.Approve)
	equal(t, s.closed(), 0)
	equal(t, len(c.model.Requests()), trips)
	equal(t, strings.Count(s.takeSent(), "PATCH"), 60)
}

func (s *shop) movesMilestone(t *testing.T) {
	from, to := s.AddMilestone("tester/shop", "v1.0"), s.AddMilestone("tester/shop", "v2.0")
	s.Do("PATCH"+repoPath+"/issues/1", map[string]int{"milestone": from})
	milestones := func() string { return s.issue(1, "/milestone/title") + "," + s.issue(2, "/milestone/title") }

	c := s.edit(t, "Move issues 1 and 2 of tester/shop to milestone v2.0", edits(1, 2, fmt.Sprintf(`{"milestone":%d}`, to))...)
	field := c.waiting().Rows[0].Fields[0]
	equal(t, field.OldLabel+" → "+field.NewLabel, "v1.0 → v2.0")
	c.finish(event.Approve)
	equal(t, milestones(), "v2.0,v2.0")
	c.undo()
	c.finish(event.Approve)
	equal(t, milestones(), "v1.0,")
}

func (s *shop) marksPreviews(t *testing.T) {
	play := func(a *scenario.Actor) {
		call(a, listIssues, `{`+repo+`,"limit":1}`)
		call(a, editIssue, edits(3, 3, `{"body":"Seen on phones"}`)...)
	}
	s.takeSent()
	c := begin(t, using(s.api), "Edit an issue in tester/shop", play)
	equal(t, s.takeSent(), "GET, GET preview")
	c.finish(event.Approve)
	equal(t, s.takeSent(), "GET preview, PATCH")
	if strings.Contains(c.lastRequest().Prompt, "Page 3 loads") {
		t.Error("the model was shown a preview")
	}

	c = begin(t, errand.Agent{Tools: s.api, Approval: errand.Approval{NoPreview: true}}, "Edit an issue in tester/shop", play)
	c.finish(event.Approve)
	equal(t, s.takeSent(), "GET, PATCH")
}

func (s *shop) editsFile(t *testing.T) {
	const before = "[server]\nname = Café\ntimeout = 30\nretries = 2\n"
	after := strings.Replace(before, "30", "60", 1)
	sha := s.AddFile("tester/shop", "config/app.ini", before)
	content := func() string { return string(s.Do("GET"+repoPath+"/raw/config/app.ini", nil)) }

	const file = repo + `,"filepath":"config/app.ini"`
	c := begin(t, using(s.api), "Set the timeout to 60 in the file config/app.ini of tester/shop", func(a *scenario.Actor) {
		call(a, getFile, `{`+file+`}`)
		if _, read := a.Request.LastCalls(); !strings.Contains(read, "timeout = 30") || !strings.Contains(read, sha) {
			a.Failf("the file's text or sha is not in %s", read)
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(after))
		call(a, updateFile, fmt.Sprintf(`{%s,"body":{"sha":%q,"content":%q}}`, file, sha, encoded))
	})
	diff := func() (text string) {
		for _, field := range c.waiting().Rows[0].Fields {
			text += field.Diff
		}
		return text
	}
	contains(t, diff(), " name = Café\n-timeout = 30\n+timeout = 60\n")
	c.finish(event.Approve)
	equal(t, content(), after)
	c.undo()
	contains(t, diff(), "-timeout = 60\n+timeout = 30\n")
	c.finish(event.Approve)
	equal(t, content(), before)
}

func (s *shop) holdsChangedIssue(t *testing.T) {
	c := s.edit(t, "Rename issues 91 to 93 in tester/shop", edits(91, 93, `{"title":"Slow page"}`)...)
	s.colleague.Do("PATCH"+repoPath+"/issues/92", `{"title":"Ada's title"}`)
	s.colleague.Do("PATCH"+repoPath+"/issues/93", `{"body":"Not a field that the row writes"}`)
	c.answer(event.Approve)

	again := c.waiting()
	equal(t, len(again.Rows), 1)
	equal(t, again.Rows[0].Held, true)
	equal(t, describe(again.Rows[0]), `#92 Ada's title: title "Ada's title" → "Slow page"`)
	c.finish(event.Deny)
	equal(t, c.outcome(), "done [1 3] failed [] unknown [] denied [2] not tried []")
	equal(t, s.issue(91, "/title")+", "+s.issue(92, "/title")+", "+s.issue(93, "/title"), "Slow page, Ada's title, Slow page")
}

func (s *shop) keepsDates(t *testing.T) {
	db, err := sql.Open("sqlite", s.Database+"?_pragma=busy_timeout(10000)")
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE issue SET created_unix = ? - (101 - "index") * 3 * 86400`, time.Now().Unix())
	check(t, err)

	c := begin(t, using(s.api), "Which issues in tester/shop are over 3 months old?", func(a *scenario.Actor) {
		call(a, listIssues, `{`+repo+`,"limit":50}`)
	})
	contains(t, c.results(), "Shortened", "50 items", "created_at")
	for _, issue := range jsonptr.Children(s.Do("GET"+repoPath+"/issues?limit=50", nil)) {
		contains(t, c.results(), giteatest.Field(issue, "/created_at"))
	}
}

func (s *shop) keepsLinks(t *testing.T) {
	const from, last = 41, 70
	for n := from; n <= last; n++ {
		author := []*giteatest.User{s.User, s.colleague}[n%2]
		author.Do(fmt.Sprint("POST", repoPath, "/issues/", n, "/comments"), map[string]string{"body": fmt.Sprint("Seen in build ", n*7)})
	}
	c := begin(t, using(s.api), "What has ada said in the comments of tester/shop?", func(a *scenario.Actor) {
		call(a, listComments, `{`+repo+`,"limit":50}`)
	})
	contains(t, c.results(), "Shortened", "30 items")
	for n := from; n <= last; n++ {
		contains(t, c.results(), fmt.Sprint("/issues/", n), fmt.Sprint("build ", n*7))
	}
	equal(t, strings.Count(c.results(), "ada"), 15)
}

func (s *shop) fillsNewMilestone(t *testing.T) {
	const code = `const repo = {` + repo + `};
		const m = await tools.issueCreateMilestone({...repo, body: {title: "v3.0"}});
		for (const index of [40, 80]) await tools.issueEditIssue({...repo, index, body: {milestone: m.id}});`
	c := begin(t, errand.Agent{Tools: s.api, Builtins: tool.Set{program.Tool()}}, "Plan milestone v3.0", func(a *scenario.Actor) {
		a.Send(scenario.Reply{Tool: program.Name, Arguments: fmt.Appendf(nil, `{"code":%s}`, jsonptr.Quote(code))})
	})
	milestones := func() string { return s.issue(40, "/milestone/title") + "," + s.issue(80, "/milestone/title") }
	rows := c.waiting().Rows
	equal(t, len(rows), 3)
	equal(t, rows[1].Subject+": "+rows[1].Fields[0].NewLabel, "#40 Page 40 loads slowly: the id from 1")
	equal(t, rows[1].Undoable, true)
	s.colleague.Do("PATCH"+repoPath+"/issues/80", map[string]int{"milestone": s.AddMilestone("tester/shop", "later")})
	c.answer(event.Approve)
	equal(t, c.waiting().Rows[0].Held, true)
	equal(t, milestones(), "v3.0,later")
	c.finish(event.Approve)
	equal(t, milestones(), "v3.0,v3.0")
	c.undo()
	equal(t, len(c.waiting().Rows), 3)
	c.finish(event.Approve)
	equal(t, milestones(), ",later")
}

func (s *shop) writesHundred(t *testing.T) {
	c := s.edit(t, "Close all the issues in tester/shop", edits(1, issues, `{"state":"closed"}`)...)
	c.finish(event.Approve)
	equal(t, s.closed(), issues)
	results, whole := tokens.Estimate(c.results()), tokens.Estimate(c.lastRequest().Prompt)
	t.Logf("the results take %d tokens, and the whole request, with the tools and the model's own calls, %d", results, whole)
	contains(t, c.results(), "100 items")
	if results >= 2500 {
		t.Errorf("the results take %d tokens:\n%s", results, c.results())
	}
}
