package result_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
)

func user(i int) string {
	name := []string{"marlowe", "quentin", "isolde"}[i%3]
	return fmt.Sprintf(`{"id":%d,"login":%q,"login_name":"","source_id":0,"full_name":"Dr %[2]s","email":"%[2]s@noreply.example.com",`+
		`"avatar_url":"https://git.example.com/avatars/5d41402abc4b2a76b9719d911017c59%[1]d","html_url":"https://git.example.com/%[2]s","language":"",`+
		`"is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2023-02-0%[1]dT10:00:00Z","restricted":false,"active":false,"prohibit_login":false,`+
		`"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":%[2]q}`, i%3+1, name)
}

// issue has the fields of Gitea's reply to an edit.
func issue(n int, state string) string {
	return fmt.Sprintf(`{"id":%d,"url":"https://git.example.com/api/v1/repos/acme/shop/issues/%d","html_url":"https://git.example.com/acme/shop/issues/%[2]d",`+
		`"number":%[2]d,"user":%[3]s,"original_author":"","original_author_id":0,"title":"Cart total flickers on page %[2]d","body":"It happens on each reload.","ref":"","assets":[],`+
		`"labels":[{"id":4,"name":"wontfix","exclusive":false,"is_archived":false,"color":"ffffff","description":"","url":"https://git.example.com/api/v1/repos/acme/shop/labels/4"}],`+
		`"milestone":{"id":3,"title":"Spring","state":"open"},"assignee":null,"assignees":null,"state":%[4]q,"is_locked":false,"comments":%[5]d,"created_at":"2024-03-01T10:%02[6]d:00Z",`+
		`"updated_at":"2025-06-01T10:%02[6]d:00Z","closed_at":"2025-06-01T10:%02[6]d:00Z","due_date":null,"pull_request":null,`+
		`"repository":{"id":1,"name":"shop","owner":"acme","full_name":"acme/shop"},"pin_order":0}`, 7000+n, n, user(n), state, n%7, n%60)
}

func calls(n int, each func(i int) result.StepResult) []result.StepResult {
	results := make([]result.StepResult, n)
	for i := range results {
		results[i] = each(i)
		results[i].Call = fmt.Sprint("call_", i)
	}
	return results
}

func write(arguments, reply string) result.StepResult {
	return result.StepResult{Call: "c7", Tool: "edit", Note: "HTTP 201 Created", Write: true, Arguments: jsontext.Value(arguments), Value: jsontext.Value(reply)}
}

func closing(i int) result.StepResult {
	return write(fmt.Sprintf(`{"owner":"acme","repo":"shop","index":%d,"body":{"state":"closed"}}`, i+1), issue(i+1, "closed"))
}

func cost(texts []string) (sum int) {
	for _, text := range texts {
		sum += tokens.Estimate(text)
	}
	return sum
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%.2000s", part, text)
		}
	}
}

func TestAHundredEditsCostLittle(t *testing.T) {
	texts := result.ShortenStep(calls(100, closing), result.View{Request: "Close the old wontfix issues"})
	t.Logf("%d tokens:\n%.600s", cost(texts), texts[0])
	if cost(texts) > 650 || texts[99] != "above" {
		t.Errorf("%d tokens, ending with %q", cost(texts), texts[99])
	}
	wantAll(t, texts[0], "100 items", "HTTP 201 Created", "(1)", "(100)", "https://git.example.com/acme/shop/issues/{number}")
}

func TestLinksBelowAThingAreWrittenOnce(t *testing.T) {
	texts := result.ShortenStep(calls(50, func(i int) result.StepResult {
		r := closing(i)
		r.Value = fmt.Appendf(nil, `{"number":%d,"node_id":"I_kwDOAbCdEfGhIjKlMn%[1]d","state":"closed","diff_url":"https://example.com/1/%[1]d.diff",`+
			`"reactions":{"url":"https://example.com/1/%[1]d/reactions"}}`, i+1)
		return r
	}), result.View{})
	wantAll(t, texts[0], "/1/{number}.diff", "/1/{number}/reactions", "as rows of (number)")
}

func TestAWriteThatFailedOrDidNotTakeStandsOut(t *testing.T) {
	results := calls(30, closing)
	results[4].Value = jsontext.Value(issue(5, "open"))
	for _, i := range []int{0, 9, 20} {
		results[i].Failed, results[i].Note = true, "HTTP 412 Precondition Failed"
		results[i].Value = jsontext.Value(`{"message":"cannot close this issue because it still has open dependencies"}`)
	}
	texts := result.ShortenStep(results, result.View{})
	wantAll(t, texts[0], "412", "open dependencies")
	wantAll(t, texts[1], "27 items", `(5,"open")`, "(6,-)")
	wantAll(t, texts[20], "Failed like call_0")
}

func TestOneReplyKeepsOnlyItsNews(t *testing.T) {
	view := result.ShortenStep([]result.StepResult{
		write(`{"index":9,"body":{"title":"Cart total flickers on page 9","milestone":3,"labels":["wontfix"],"assignees":["ada"],"body":"It happens."}}`, issue(9, "open")),
	}, result.View{})[0]
	wantAll(t, view, "HTTP 201 Created\n", `call "c7"`, `"id":7009`, `"number":9`, `"state":"open"`, `"assignees":null`, "each reload", "acme/shop/issues/9")
	wantNone(t, view, "flickers", "Spring", "wontfix", "marlowe", "created_at")
}

func TestAPostsReplyDoesNotRepeatWhatWasSentByID(t *testing.T) {
	product := `{"id":"p7","name":"Lamp","care":"` + strings.Repeat("Dust it weekly. ", 100) + `"}`
	made := write(`{"body":{"product_id":"p7","count":2}}`, `{"id":"o1","count":2,"total":5990,"buyer":{"id":"u3","phone":"555-0100"},"product":`+product+`}`)
	made.Makes = true
	text := result.ShortenStep([]result.StepResult{made}, result.View{})[0]
	if want := `{"id":"o1","count":2,"total":5990,"buyer":{"id":"u3","phone":"555-0100"},"product":{"id":"p7","name":"Lamp"}}`; !strings.HasSuffix(text, want) || !strings.Contains(text, "read_result") {
		t.Errorf("got %s, want a notice and %s", text, want)
	}
}

func TestWhatAWriteCreatedSurvives(t *testing.T) {
	created := func(i int) result.StepResult {
		return write(`{"body":{"name":"ci"}}`, fmt.Sprintf(`{"data":{"id":"h%d","name":"ci","owner":%s,"sha1":"9fcb1158165773dd010fca5f0cf7174316c3e3%02[1]d","signingSecret":"plum %[1]d",`+
			`"links":[{"rel":"approve","href":"https://pay.example.com/go/%[1]dx"}],"upload":{"id":%[1]d,"to":"https://s.example.com/u?sig=AbCdEfGhIjKlMnOpQrStUv%[1]d"}}}`, i, user(i)))
	}
	for _, n := range []int{1, 40} {
		view := result.ShortenStep(calls(n, created), result.View{})[0]
		for i := range n {
			wantAll(t, view, fmt.Sprintf(`"h%d"`, i), fmt.Sprintf("c3e3%02d", i), fmt.Sprint("plum ", i), fmt.Sprintf("go/%dx", i), fmt.Sprint("StUv", i))
		}
		wantNone(t, view, "avatars")
	}
}

func TestAnAnswerToAQueryIsNotTakenForAnEcho(t *testing.T) {
	for arguments, reply := range map[string]string{
		`{"body":{"query":"lamp"}}`: `{"id":"q1","query":"lamp","hits":[` + repeat(2, product) + `]}`,
		`{"body":{"model":"m"}}`:    `{"id":"r1","model":"m","text":"` + strings.Repeat("Lamp 1 is good. ", 90) + `"}`,
		`{"id":7}`:                  `{"id":7,"owner":` + user(1) + `,"title":"Lamp 1"}`,
	} {
		wantAll(t, result.ShortenStep([]result.StepResult{write(arguments, reply)}, result.View{})[0], reply)
	}
}

func TestLikeReadsAreOneTable(t *testing.T) {
	texts := result.ShortenStep(calls(40, func(i int) result.StepResult {
		return result.StepResult{Tool: "get", Note: "HTTP 200 OK", Value: jsontext.Value(issue(i+500, "open"))}
	}), result.View{Request: "Which has the most comments?"})
	wantAll(t, texts[0], "40 items", "(#,id,number,", "comments", "\n(40,7539,539,", "each call's own id")
	if texts[39] != "#40" {
		t.Errorf("the last stub is %q", texts[39])
	}
}

func TestAStepKeepsToOneBudget(t *testing.T) {
	prose := quoted(strings.Repeat("Nothing of note happened. ", 600))
	for _, n := range []int{2, 7, 150} {
		for name, each := range map[string]func(i int) (tool, value string){
			"lists":  func(int) (string, string) { return "list", products(20) },
			"threes": func(i int) (string, string) { return fmt.Sprint("tool", i/3), issue(i, "open") },
			"texts":  func(int) (string, string) { return "read", prose },
			"unlike": func(i int) (string, string) { return fmt.Sprint("tool", i), issue(i, "open") },
			"mixed": func(i int) (string, string) {
				return fmt.Sprint("tool", i%3), []string{issue(i, "open"), prose, ""}[i%3]
			},
		} {
			results := calls(n, func(i int) result.StepResult {
				tool, value := each(i)
				return result.StepResult{Tool: tool, Note: "HTTP 200 OK", Value: jsontext.Value(value)}
			})
			results[n-1].Failed, results[n-1].Note = true, ""
			texts := result.ShortenStep(results, result.View{Budget: 3000})
			if cost(texts) > 3000 || !strings.HasPrefix(texts[n-1], "Failed") {
				t.Errorf("%d %s: %d tokens, ending with %.80q", n, name, cost(texts), texts[n-1])
			}
		}
	}
}

func TestSmallResultsStayAsTheyAre(t *testing.T) {
	results := calls(3, func(i int) result.StepResult { return write(`{"n":1}`, fmt.Sprintf(`{"id":%d,"n":1}`, i)) })
	wantAll(t, strings.Join(result.ShortenStep(results, result.View{}), "|"), "HTTP 201 Created\n"+`{"id":1,"n":1}|HTTP 201 Created`)
}

func TestAModelThatParsesResultsGetsWholeRepliesUntilTheyMakeATable(t *testing.T) {
	few := result.ShortenStep(calls(2, closing), result.View{Plain: true})
	wantAll(t, few[1], issue(2, "closed"))
	many := result.ShortenStep(calls(3, closing), result.View{Plain: true})
	wantAll(t, many[0], "the next 2 calls")
	wantNone(t, many[2], "closed")
}

func TestAShortListIsWrittenAsRows(t *testing.T) {
	view := shorten(products(4), "")
	wantAll(t, view, "4 items", "as rows of (id,name,price.amount,url,text)", "lamps/3/details", "Flur. 3")
	wantNone(t, view, "Shortened")
}

func TestDatesAreKeptWhenTheRequestSpeaksOfTimeOrThereIsRoom(t *testing.T) {
	issues := func(n int) string { return "[" + repeat(n, func(i int) string { return issue(i, "open") }) + "]" }
	for _, request := range []string{"Close those over 3 months old", "What came in since March?", "Any from 2023?", "the newest", "Tuesday's"} {
		wantAll(t, shorten(issues(100), request), "2024-03-01T10:39:00Z", "2025-06-01T10:39:00Z")
	}
	wantNone(t, shorten(issues(100), "List them"), "2024-03-01")
	wantAll(t, shorten(issues(20), "Schließe alle von letzter Woche"), "2024-03-01T10:19:00Z")
}

func TestTheOnlyLinkIsKeptAndAnAuthorIsNamedOnce(t *testing.T) {
	comments := "[" + repeat(50, func(i int) string {
		return fmt.Sprintf(`{"id":%d,"html_url":"https://git.example.com/acme/shop/issues/%d#issuecomment-%[1]d","pull_request_url":"",`+
			`"issue_url":"https://git.example.com/acme/shop/issues/%[2]d","user":%[3]s,"body":"Seen on day %[1]d too"}`, i+900, i+100, user(i))
	}) + "]"
	view := shorten(comments, "Who commented, and where?")
	wantAll(t, view, `issues/149"`, "Seen on day 949")
	wantNone(t, view, "issuecomment", "avatars")
	if n := strings.Count(view, "marlowe"); n != 17 {
		t.Errorf("an author of 17 comments is named %d times:\n%.700s", n, view)
	}
	wantAll(t, shorten(comments, "Give me the email of each user"), "marlowe@noreply")
}

func TestEverydayWordsFindTheFieldsThatTheyImply(t *testing.T) {
	for request, name := range map[string]string{"the cheapest": "cost_note", "the longest": "duration", "whose?": "owner", "the best": "rating", "the failed ones": "result"} {
		value := "[" + repeat(150, func(i int) string {
			return fmt.Sprintf(`{"id":%d,"title":"Entry %[1]d of the list","a":%[2]d,"b":1%[2]d,%[3]q:"about %[2]d or so, give or take a few"}`, i, price(i), name)
		}) + "]"
		wantAll(t, shorten(value, request), "give or take")
		wantNone(t, shorten(value, "all of them"), "give or take")
	}
}
