package oauth_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/oauthtest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/oauth"
)

const asksSignIn = "sign_in: Sign in to Notes"

func withClient(t *testing.T) *world { return newWorld(t, codeScheme, &oauth.Config{ClientID: "app"}) }

// signedIn returns a person's chat once they have signed in.
func (n *node) signedIn(owner string) *chat {
	n.Helper()
	c := n.chat(owner, owner+"-chat")
	n.has(c.say("whoAmI"), asksSignIn)
	n.has(c.signIn(), fmt.Sprintf(`"user":%q`, owner))
	return c
}

func TestEachPersonWritesAsThemselvesOnAnyNode(t *testing.T) {
	w := withClient(t)
	_, second := w.node("key"), w.node("key") // the callback goes to the first
	for _, name := range []string{"ada", "bob"} {
		c := second.chat(name, name)
		w.has(c.say("health"), `"token":""`)
		w.has(c.say("addNote"), asksSignIn, w.public+"/oauth/start?ticket=")
		w.has(c.signIn(), "approve as "+name)
		w.Expire() // the approval outlives the token
		w.has(c.answer(""), `"scope":"notes write"`)
	}
	if got := w.writers(); got != "ada bob" {
		t.Errorf("written by %q", got)
	}
	w.has(w.node("key").chat("ada", "later").say("whoAmI"), `"user":"ada"`)
}

func TestAnApprovedWriteWaitsForANewSignInAndIsSentOnce(t *testing.T) {
	w := withClient(t)
	c := w.node("key").signedIn("ada")
	w.has(c.say("addNote"), "approve as ada")
	w.Revoke()
	w.has(c.answer(""), asksSignIn)
	w.has(c.signIn(), `"user":"ada"`)
	if got := w.writers(); got != "ada" {
		t.Errorf("written by %q", got)
	}
}

func TestCallsAndSessionsShareOneSignIn(t *testing.T) {
	w := newWorld(t, openIDScheme, &oauth.Config{ClientID: "app"})
	n := w.node("key")
	one, other, bob := n.chat("ada", "one"), n.chat("ada", "other"), n.chat("bob", "bob")
	for _, c := range []*chat{one, other, bob} {
		c.say("whoAmI whoAmI whoAmI")
	}
	w.has(one.signIn(), `"user":"ada"`)
	w.has(other.settle(), `"user":"ada"`)
	w.has(bob.answer(""), asksSignIn)

	_, err := bob.session.Answer(t.Context(), errand.Answer{Decision: event.Deny})
	w.must(err)
	w.has(bob.settle(), "did not sign in")
}

func TestEverySessionThatWaitsGoesOnAfterOneSignIn(t *testing.T) {
	n := withClient(t).node("key")
	chats := make([]*chat, 130)
	for i := range chats {
		chats[i] = n.chat("ada", fmt.Sprint("chat", i))
		n.has(chats[i].say("whoAmI"), asksSignIn)
	}
	chats[len(chats)-1].signIn()
	for _, c := range chats[:len(chats)-1] {
		if pending, err := c.session.Pending(t.Context()); err != nil || len(pending) > 0 {
			t.Fatalf("%s still waits (%v)", c.session.ID(), err)
		}
		n.has(c.settle(), `"user":"ada"`)
	}
}

func TestATokenIsRenewedOnceAcrossNodes(t *testing.T) {
	for _, why := range []string{"expired", "refused"} {
		t.Run(why, func(t *testing.T) {
			w := withClient(t)
			nodes := []*node{w.node("key"), w.node("key")}
			c := nodes[0].chat("ada", "first")
			c.say("whoAmI")
			if why == "expired" {
				w.SetLifetime(-1)
			}
			w.visit(oauthtest.NewBrowser("ada"), c.request().URL) // a page that is left does no harm
			code := w.codeOn(w.visit(oauthtest.NewBrowser("ada"), c.request().URL))
			w.SetDown(why == "expired")
			c.answer(code)
			w.SetDown(false)
			w.SetLifetime(3600)
			w.Expire()
			var all sync.WaitGroup
			for i := range 8 {
				c := nodes[i%2].chat("ada", fmt.Sprint(i))
				all.Go(func() {
					if said := c.say("whoAmI"); !strings.Contains(said, `"user":"ada"`) {
						t.Error(said)
					}
				})
			}
			all.Wait()
			if got := w.Grants(); got != "authorization_code authorization_code refresh_token" {
				t.Errorf("grants: %s", got)
			}
		})
	}
}

func TestAProviderThatIsDownCostsNobodyTheirSignIn(t *testing.T) {
	w := withClient(t)
	c := w.node("key").signedIn("ada")
	w.Expire()
	w.SetDown(true)
	w.has(c.say("whoAmI"), "renewing the token for Notes", "HTTP 503")
	w.SetDown(false)
	w.has(c.say("whoAmI"), `"user":"ada"`)
}

func TestAForwardedLinkAttachesNobodysAccount(t *testing.T) {
	w := withClient(t)
	n := w.node("key")
	eve, bob := n.chat("eve", "eve"), n.chat("bob", "bob")
	eve.say("whoAmI")
	bob.say("whoAmI")

	// Ada has a sign-in of her own under way, and opens both kinds of link from Eve.
	ada, browser := n.chat("ada", "ada"), oauthtest.NewBrowser("ada")
	ada.say("whoAmI")
	ada.providerPage(browser)
	w.has(w.visit(browser, eve.request().URL), "It lets eve use your account")
	code := w.codeOn(w.visit(browser, eve.providerPage(oauthtest.NewBrowser("eve"))))
	w.has(eve.answer(""), asksSignIn)
	w.has(eve.answer(`{"code":"AAAAAAAAAA"}`), "the code is wrong")
	w.has(bob.answer(code), "the code is wrong")

	body := fmt.Sprintf(`{"request_id":%q}`, eve.request().RequestID)
	w.has(n.post(browser, "ada", "eve/sign-in", body), "404 ")
	w.has(n.post(browser, "root", "eve/sign-in", body), "403 ")

	n.post(browser, "root", "eve/answers", fmt.Sprintf(`{"request_id":%q,"value":%s}`, eve.request().RequestID, code))
	w.has(eve.settle(), asksSignIn)

	w.has(ada.answer(strings.ToLower(w.codeOn(w.visit(browser, ada.request().URL)))), `"user":"ada"`)
}

func TestAWrongOrReusedStateLinksNothing(t *testing.T) {
	w := withClient(t)
	c, b := w.node("key").chat("ada", "ada"), oauthtest.NewBrowser("ada")
	c.say("whoAmI")
	callback := func(edit func(url.Values)) string {
		page := c.providerPage(b)
		b.Client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
			query := next.URL.Query()
			edit(query)
			next.URL.RawQuery = query.Encode()
			return nil
		}
		shown, at, err := b.Visit(page)
		w.must(err)
		w.has(w.visit(b, at), "400 ", "Nothing was linked") // the second time
		return shown
	}
	link, _ := url.Parse(c.request().URL)
	for _, state := range []string{"", "wrong", link.Query().Get("ticket")} {
		w.has(callback(func(q url.Values) { q.Set("state", state) }), "400 ")
	}
	w.has(callback(func(q url.Values) { q.Set("state", "A"+q.Get("state")) }), "400 ")
	w.has(callback(func(q url.Values) { q.Del("code"); q.Set("error", "<b>no") }), "400 ", "&lt;b&gt;no")
	if got := w.Grants(); got != "" {
		t.Errorf("grants: %s", got)
	}
	w.has(c.answer(""), asksSignIn)
	w.has(callback(func(url.Values) {}), "You are signed in")
	w.has(c.settle(), `"user":"ada"`)
}

func TestStoredTokensAreUselessWithoutTheKeyAndGoWithTheirOwner(t *testing.T) {
	w := withClient(t)
	n := w.node("key")
	n.signedIn("ada")
	values := 0
	for snapshot, err := range w.store.(store.Archiver).Snapshots(t.Context()) {
		w.must(err)
		for key, data := range snapshot.Values {
			if !strings.HasPrefix(key.Name, "oauth:") {
				continue
			}
			values++
			if w.Leaked(string(data)) || bytes.Contains(data, []byte(w.URL)) {
				t.Errorf("%v is stored in the clear", key)
			}
			defer func() { // a value that is moved to another owner does not open
				w.must(w.store.SetValue(t.Context(), store.Key{Owner: "eve", Name: key.Name}, data, 0))
				w.has(n.chat("eve", "eve").say("whoAmI"), asksSignIn)
			}()
		}
	}
	if values != 1 {
		t.Errorf("%d values are stored", values)
	}
	_, err := n.rt.Erase(t.Context(), "ada")
	w.must(err)
	n.signedIn("ada")

	w.public = ""
	c := w.node("another key").chat("ada", "again")
	w.has(c.say("whoAmI"), asksSignIn)
	w.has(c.signIn(), `"user":"ada"`)
}

func TestABotsUsersHaveTheirOwnAccounts(t *testing.T) {
	w := withClient(t)
	n := w.node("key")
	ada := n.chat("telegram:7", "telegram:7:100:0")
	ada.say("whoAmI")
	w.has(ada.answer(w.codeOn(w.visit(oauthtest.NewBrowser("ada"), ada.request().URL))), `"user":"ada"`)
	w.has(n.chat("telegram:7", "telegram:7:100:1").say("whoAmI"), `"user":"ada"`)
	w.has(n.chat("telegram:7", "telegram:7:200:0").say("whoAmI"), asksSignIn)
	w.has(n.chat("telegram:7", "telegram:7:-5:0").say("whoAmI"), "not one person's")
}

func TestPasswordFlowBeginsAtA401(t *testing.T) {
	w := newWorld(t, passwordScheme, nil)
	c := w.node("key").chat("ada", "ada")
	w.has(c.say("whoAmI"), "user name and password")
	w.has(c.answer(`{"username":"ada","password":"a wrong guess"}`), "invalid_grant", "user name and password")
	w.has(c.answer(fmt.Sprintf(`{"username":"ada","password":%q}`, oauthtest.Password)), `"user":"ada"`)
	w.Expire()
	w.has(c.say("whoAmI"), `"user":"ada"`)
}

func TestWithoutAClientA401StillSaysWhatToGive(t *testing.T) {
	w := newWorld(t, codeScheme, nil)
	w.has(w.node("key").chat("ada", "ada").say("whoAmI"), "HTTP 401", "--api-auth")
}

func TestTheCallersOwnTokenIsForwarded(t *testing.T) {
	w := newWorld(t, codeScheme, &oauth.Config{Flow: oauth.Forward})
	n, b := w.node("key"), oauthtest.NewBrowser("")
	ada := n.chat("ada", "ada")
	n.post(b, "ada.old", "ada/messages", `{"text":"whoAmI"}`)
	w.has(ada.settle(), "sign_in: ", "your own token")
	n.post(b, "ada", "ada/answers", fmt.Sprintf(`{"request_id":%q,"decision":"approve"}`, ada.request().RequestID))
	w.has(ada.settle(), `"user":"ada"`)

	bob := n.chat("bob", "bob")
	w.has(bob.say("whoAmI"), "sign_in: ")
	n.post(b, "root", "bob/answers", fmt.Sprintf(`{"request_id":%q,"decision":"approve"}`, bob.request().RequestID))
	w.has(bob.settle(), "sign_in: ")
}
