package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/giteatest"
)

// giteaSeed names the saved data. Change it whenever seedGitea changes.
const giteaSeed = "gitea-1"

func startGitea(sc *scope) *server {
	cache, err := os.UserCacheDir()
	sc.check(err)
	saved := filepath.Join(cache, "errand-bench", giteaSeed)
	if _, err := os.Stat(saved); err != nil {
		fresh := giteatest.StartFrom(sc, "")
		seedGitea(fresh)
		sc.check(os.RemoveAll(saved + ".part"))
		fresh.Save(saved + ".part")
		sc.check(os.Rename(saved+".part", saved))
	}
	g := giteatest.StartFrom(sc, saved)
	return &server{scope: sc, api: g.URL + "/api/v1", document: g.Document, scheme: "bearer", secret: g.Token, fill: func([]string) {}}
}

var (
	parts  = []string{"Cart", "Checkout", "Search", "Login", "Invoice", "Catalogue", "Wishlist", "Profile", "Coupon", "Shipping"}
	faults = []string{
		"flickers", "loads slowly", "loses its state", "has a typo", "times out", "ignores the locale", "rounds wrongly", "breaks on phones",
		"lacks a title", "logs secrets", "needs paging", "shows old data", "sorts wrongly", "has no dark mode", "fails offline",
		"leaks memory", "needs an export", "traps the focus", "sends two mails", "hides errors",
	}
	guides = []string{"install", "upgrade", "backup", "faq", "api"}
)

func title(n int) string { return parts[n%10] + " " + faults[(n-1)/10] }

const settings = "[server]\nname = Café\nport = 8080\ntimeout = 30\nretries = 2\n\n[mail]\nhost = mail.example.com\nfrom = shop@example.com\n"

func guide(name, address string) string {
	return "# " + name + "\n\nRead this page to its end before you change a shop that is in use.\n\nQuestions go to " + address + ".\n"
}

// seedGitea makes tester/shop, whose 200 open issues are: 1 to 112 bugs in v1.0, 113
// to 142 wontfix, 143 to 160 features, 161 to 172 unlabelled, and the rest bugs.
func seedGitea(g *giteatest.Server) {
	shop := g.AddRepository("shop")
	ada, bob := g.AddUser("ada", shop), g.AddUser("bob", shop)
	bug, wontfix, feature := g.AddLabel(shop, "bug"), g.AddLabel(shop, "wontfix"), g.AddLabel(shop, "feature")
	first := g.AddMilestone(shop, "v1.0")
	g.AddMilestone(shop, "v2.0")
	for n := 1; n <= 200; n++ {
		issue := map[string]any{"title": title(n), "body": fmt.Sprintf("Seen in build %d. Open the page and reload it twice.", 4000+n), "labels": []int{bug}}
		switch {
		case n <= 112:
			issue["milestone"] = first
		case n <= 142:
			issue["labels"] = []int{wontfix}
		case n <= 160:
			issue["labels"] = []int{feature}
		case n <= 172:
			delete(issue, "labels")
		}
		// The first page, which has the newest issues, favours the wrong author.
		author := []*giteatest.User{g.User, ada, bob, bob}[n%4]
		if n > 150 && n%4 == 2 {
			author = ada
		}
		author.Do("POST /repos/"+shop+"/issues", issue)
	}
	for n := 5; n <= 200; n += 5 {
		author := bob
		if n%35 == 0 {
			author = ada
		}
		author.Do(fmt.Sprintf("POST /repos/%s/issues/%d/comments", shop, n), map[string]string{"body": fmt.Sprint("Still there in build ", 5000+n)})
	}
	g.AddFile(shop, "config/app.ini", settings)
	for _, name := range guides {
		g.AddFile(shop, "docs/"+name+".md", guide(name, "help@example.com"))
	}
}

const (
	repoPath = " /repos/{owner}/{repo}"
	repo     = `"owner":"tester","repo":"shop"`
	// inRepo begins each program.
	inRepo = `const repo = {owner: "tester", repo: "shop"};` + "\n"
)

var (
	listIssues      = newOperation("issueListIssues", "GET"+repoPath+"/issues", "list a repository's issues", `{"state":"","labels":"","milestones":"","limit":1,"page":1}`)
	editIssue       = newOperation("issueEditIssue", "PATCH"+repoPath+"/issues/{index}", "edit an issue", `{"index":1,"body":{"state":"","milestone":1}}`)
	listMilestones  = newOperation("issueGetMilestonesList", "GET"+repoPath+"/milestones", "list a repository's milestones", `{"limit":1}`)
	createMilestone = newOperation("issueCreateMilestone", "POST"+repoPath+"/milestones", "create a milestone", `{"body":{"title":""}}`)
	listLabels      = newOperation("issueListLabels", "GET"+repoPath+"/labels", "list a repository's labels", `{}`)
	createLabel     = newOperation("issueCreateLabel", "POST"+repoPath+"/labels", "create a label", `{"body":{"name":"","color":""}}`)
	addLabel        = newOperation("issueAddLabel", "POST"+repoPath+"/issues/{index}/labels", "add a label to an issue", `{"index":1,"body":{"labels":[]}}`)
	listComments    = newOperation("issueGetRepoComments", "GET"+repoPath+"/issues/comments", "list all comments in a repository", `{"limit":1}`)
	getIssue        = newOperation("issueGetIssue", "GET"+repoPath+"/issues/{index}", "get an issue", `{"index":1}`)
	getContents     = newOperation("repoGetContents", "GET"+repoPath+"/contents/{filepath}", "get the contents of a file", `{"filepath":""}`)
	updateFile      = newOperation("repoUpdateFile", "PUT"+repoPath+"/contents/{filepath}", "update a file", `{"filepath":"","body":{"sha":"","content":""}}`)
)

func issues(filter string) call { return listIssues.with(`%s,%s,"limit":50`, repo, filter) }
func file(path string) call     { return getContents.with(`%s,"filepath":%q`, repo, path) }

func editEach(items []jsontext.Value, body string) []call {
	return each(items, func(issue jsontext.Value) call {
		return editIssue.with(`%s,"index":%s,"body":%s`, repo, field(issue, "/number"), body)
	})
}

// hasIssues checks that a filter finds exactly the issues from first to last.
func hasIssues(filter string, first, last int) func(*server) error {
	return func(s *server) error {
		return sameSet("issues with "+filter, column(s.list(issues(filter)), "/number"), numbers("%d", first, last))
	}
}

func textOf(file jsontext.Value) string {
	text, _ := base64.StdEncoding.DecodeString(field(file, "/content"))
	return string(text)
}

func replaceIn(m *caller, old, with string, paths ...string) string {
	var reads []read
	for _, path := range paths {
		reads = append(reads, file(path).needing("/path", "/sha", "/content"))
	}
	m.write(each(m.get(reads...), func(f jsontext.Value) call {
		content := base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(textOf(f), old, with)))
		return updateFile.with(`%s,"filepath":%q,"body":{"sha":%q,"content":%q}`, repo, field(f, "/path"), field(f, "/sha"), content)
	})...)
	return "Changed."
}

func hasFile(s *server, path, want string) error {
	if got := textOf(s.get(file(path))); got != want {
		return fmt.Errorf("%s holds %q", path, got)
	}
	return nil
}

var giteaChores = []chore{{
	name: "move 112", on: "gitea", request: "In tester/shop, move all open issues from milestone v1.0 to v2.0.",
	uses:  []*operation{listMilestones, listIssues, editIssue},
	reads: []read{listMilestones.with(repo).needing("/id", "/title"), issues(`"state":"open"`).needing("/number")},
	code: inRepo + `const to = (await all(@issueGetMilestonesList, repo)).find(m => m.title === "v2.0");
const issues = await all(@issueListIssues, {...repo, state: "open", milestones: "v1.0"});
for (const i of issues) await @issueEditIssue({...repo, index: i.number, body: {milestone: to.id}});
return {moved: issues.length};`,
	byCalls: func(m *caller) string {
		found := m.lists(listMilestones.with(repo).needing("/id", "/title"), issues(`"state":"open","milestones":"v1.0"`).needing("/number"))
		m.write(editEach(found[1], `{"milestone":`+field(where(found[0], "/title", "v2.0")[0], "/id")+`}`)...)
		return fmt.Sprint("Moved ", len(found[1]))
	},
	check: hasIssues(`"state":"all","milestones":"v2.0"`, 1, 112),
}, {
	name: "count over 4 pages", on: "gitea", request: "Who has opened the most issues in tester/shop, open or closed, and how many?",
	uses:  []*operation{listIssues},
	reads: []read{issues(`"state":"all"`).needing("/user/login")},
	code: inRepo + `const counts = {};
for (const i of await all(@issueListIssues, {...repo, state: "all"})) counts[i.user.login] = (counts[i.user.login] ?? 0) + 1;
return Object.entries(counts).sort((a, b) => b[1] - a[1])[0];`,
	byCalls: func(m *caller) string {
		counts := map[string]int{}
		for _, login := range column(m.lists(issues(`"state":"all"`).needing("/user/login"))[0], "/user/login") {
			counts[login]++
		}
		return fmt.Sprint(largest(counts), " opened ", counts[largest(counts)])
	},
	answer: []string{"bob", "88"},
}, {
	name: "join", on: "gitea", request: "What are the titles of the issues in tester/shop that ada has commented on?",
	uses:  []*operation{listComments, getIssue},
	reads: []read{listComments.with(repo+`,"page":1`).needing("/user/login", "/issue_url"), getIssue.with(repo + `,"index":1`).needing("/title")},
	code: inRepo + `const hers = (await all(@issueGetRepoComments, repo)).filter(c => c.user.login === "ada");
const titles = [];
for (const index of new Set(hers.map(c => Number(c.issue_url.split("/").pop())))) titles.push((await @issueGetIssue({...repo, index})).title);
return titles;`,
	byCalls: func(m *caller) string {
		var reads []read
		comments := m.lists(listComments.with(repo+`,"limit":50`).needing("/user/login", "/issue_url"))[0]
		for _, link := range column(where(comments, "/user/login", "ada"), "/issue_url") {
			reads = append(reads, getIssue.with(`%s,"index":%s`, repo, filepath.Base(link)).needing("/title"))
		}
		return strings.Join(column(m.get(reads...), "/title"), ", ")
	},
	answer: []string{title(35), title(70), title(105), title(140), title(175)}, wrong: []string{title(5), title(200)},
}, {
	name: "close 30", on: "gitea", request: "Close all the issues labelled wontfix in tester/shop.",
	uses:  []*operation{listIssues, editIssue},
	reads: []read{issues(`"state":"open"`).needing("/number")},
	code: inRepo + `const issues = await all(@issueListIssues, {...repo, state: "open", labels: "wontfix"});
for (const i of issues) await @issueEditIssue({...repo, index: i.number, body: {state: "closed"}});
return {closed: issues.length};`,
	byCalls: func(m *caller) string {
		found := m.lists(issues(`"state":"open","labels":"wontfix"`).needing("/number"))[0]
		m.write(editEach(found, `{"state":"closed"}`)...)
		return fmt.Sprint("Closed ", len(found))
	},
	check: hasIssues(`"state":"closed"`, 113, 142),
}, {
	name: "edit a file", on: "gitea", request: "In tester/shop, change timeout = 30 to 60 in the file config/app.ini.",
	uses:  []*operation{getContents, updateFile},
	reads: []read{file("config/app.ini").needing("/sha", "/content")},
	code: inRepo + `const filepath = "config/app.ini", f = await @repoGetContents({...repo, filepath});
const content = toBase64(fromBase64(f.content).replace("timeout = 30", "timeout = 60"));
await @repoUpdateFile({...repo, filepath, body: {sha: f.sha, content}});
return "changed";`,
	byCalls: func(m *caller) string { return replaceIn(m, "timeout = 30", "timeout = 60", "config/app.ini") },
	check:   func(s *server) error { return hasFile(s, "config/app.ini", strings.Replace(settings, "30", "60", 1)) },
}, {
	name: "edit 5 files", on: "gitea", request: "Replace help@example.com with support@example.com in every file of the docs folder in tester/shop.",
	uses:  []*operation{getContents, updateFile},
	reads: []read{file("README.md").needing("/path", "/sha", "/content")},
	code: inRepo + `const listed = await @repoGetContents({...repo, filepath: "docs"});
for (const {path: filepath} of listed) {
  const f = await @repoGetContents({...repo, filepath});
  const content = toBase64(fromBase64(f.content).replaceAll("help@example.com", "support@example.com"));
  await @repoUpdateFile({...repo, filepath, body: {sha: f.sha, content}});
}
return {changed: listed.length};`,
	byCalls: func(m *caller) string {
		return replaceIn(m, "help@example.com", "support@example.com", column(m.lists(file("docs").needing("/path"))[0], "/path")...)
	},
	check: func(s *server) (err error) {
		for _, name := range guides {
			err = errors.Join(err, hasFile(s, "docs/"+name+".md", guide(name, "support@example.com")))
		}
		return err
	},
}, {
	name: "new label on 12", on: "gitea", request: "Create a label triage in tester/shop and add it to every open issue that has no label.",
	uses:  []*operation{listIssues, createLabel, addLabel},
	reads: []read{issues(`"state":"open"`).needing("/number", "/labels")},
	code: inRepo + `const bare = (await all(@issueListIssues, {...repo, state: "open"})).filter(i => !i.labels.length);
const label = await @issueCreateLabel({...repo, body: {name: "triage", color: "#ffaa00"}});
for (const i of bare) await @issueAddLabel({...repo, index: i.number, body: {labels: [label.id]}});
return {labelled: bare.length};`,
	byCalls: func(m *caller) string {
		m.alongWithNext(createLabel.with(repo + `,"body":{"name":"triage","color":"#ffaa00"}`))
		bare := where(m.lists(issues(`"state":"open"`).needing("/number", "/labels/0/name"))[0], "/labels/0/name", "")
		id := m.recall(where(m.server.list(listLabels.with(repo)), "/name", "triage"), "/id")
		m.write(each(bare, func(issue jsontext.Value) call {
			return addLabel.with(`%s,"index":%s,"body":{"labels":[%s]}`, repo, field(issue, "/number"), id)
		})...)
		return fmt.Sprint("Labelled ", len(bare))
	},
	check: hasIssues(`"state":"all","labels":"triage"`, 161, 172),
}, {
	name: "new milestone for 18", on: "gitea", request: "Create a milestone v3.0 in tester/shop and put the open issues labelled feature in it.",
	uses:  []*operation{listIssues, createMilestone, editIssue},
	reads: []read{issues(`"state":"open"`).needing("/number")},
	code: inRepo + `const issues = await all(@issueListIssues, {...repo, state: "open", labels: "feature"});
const m = await @issueCreateMilestone({...repo, body: {title: "v3.0"}});
for (const i of issues) await @issueEditIssue({...repo, index: i.number, body: {milestone: m.id}});
return {moved: issues.length};`,
	byCalls: func(m *caller) string {
		m.alongWithNext(createMilestone.with(repo + `,"body":{"title":"v3.0"}`))
		found := m.lists(issues(`"state":"open","labels":"feature"`).needing("/number"))[0]
		id := m.recall(where(m.server.list(listMilestones.with(repo)), "/title", "v3.0"), "/id")
		m.write(editEach(found, `{"milestone":`+id+`}`)...)
		return fmt.Sprint("Moved ", len(found))
	},
	check: hasIssues(`"state":"all","milestones":"v3.0"`, 143, 160),
}}
