package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const restock = `// Restock a title that has sold out.
//
// input:
//   title: string
//   copies: {type: integer, default: 1}
for (let i = 0; i < input.copies; i++) await tools.placeOrder({body: {title: input.title}});
return {ordered: input.copies};
`

func (w *world) writeRecipe(name, text string) {
	w.Helper()
	if err := os.MkdirAll(filepath.Join(w.dir, "recipes"), 0o700); err != nil {
		w.Fatal(err)
	}
	w.write("recipes/"+name+".js", text)
}

func TestARecipeIsATool(t *testing.T) {
	w := newWorld(t, calls("restock", `{"title":"Emma"}`), says("Done."))
	w.writeRecipe("restock", restock)
	errand := func(args ...string) *process { return w.errand(w.with(append(args, "--recipes", "recipes")...)...) }
	errand("tools", "search", "--top", "1", "--json", "sold out").exits(exitDone).prints(`{"query":"sold out","tools":["restock"]}` + "\n")
	errand("run", "--session", "s", "Emma has sold out").exits(exitWaiting, "Emma")
	w.wantWrites()
	errand("approve", "s").exits(exitDone).prints("Done.\n")
	w.wantWrites(`{"title":"Emma"}`)

	w.write("flow.yaml", `flow: {states: [{name: idle, on: {event: message.text, to: order}}, {name: order, do: {call: restock, with: {title: Kim}}}]}`)
	errand("run", "--config", "flow.yaml", "--yes", "go").exits(exitDone)
	w.wantWrites(`{"title":"Emma"}`, `{"title":"Kim"}`)

	w.write("fixed.yaml", `policy: {rules: [{match: {name: restock}, fixed: {title: Fixed}}]}`)
	errand("run", "--config", "fixed.yaml", "--yes", "restock").exits(exitDone)
	w.wantWrites(`{"title":"Emma"}`, `{"title":"Kim"}`, `{"title":"Fixed"}`)

	w.writeRecipe("place-order", "return 1")
	errand("run", "hello").exits(exitBadInput, "place-order.js:1: there is already a tool named placeOrder")
}

func TestADeliveryRunsItsRecipeOnce(t *testing.T) {
	const settings = `recipes: recipes
github:
  routes:
    - event: github.issues
      recipe: restock
      input:
        title: "{{event.payload.issue.title}}"
        copies: "{{event.payload.copies?}}"
`
	w := newWorld(t)
	w.writeRecipe("restock", restock)
	w.write("hooks.yaml", settings)
	s := w.listening([]string{"ERRAND_GITHUB_SECRET=hub"}, w.with("serve", "--config", "hooks.yaml", "--yes")...)
	deliver := func(id, issue string, status int, want string) {
		body := `{"action":"opened","issue":` + issue + `,"repository":{"full_name":"acme/shop"}}`
		mac := hmac.New(sha256.New, []byte("hub"))
		mac.Write([]byte(body))
		s.hook("/hooks/github", body, http.Header{
			"X-Github-Event": {"issues"}, "X-Github-Delivery": {id}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
		}, status, want)
	}
	for range 3 {
		deliver("1", `{"number":7,"title":"Emma"}`, 202, "github.issues")
		w.eventually("the order is placed", func() bool { return len(w.writes()) > 0 })
	}
	deliver("2", `{"number":7}`, 400, "{{event.payload.issue.title}} has no value")
	deliver("3", `{"number":7,"title":"Kim"}`, 202, "github.issues")
	w.eventually("the second order is placed", func() bool { return len(w.writes()) > 1 })
	s.terminate()
	w.wantWrites(`{"title":"Emma"}`, `{"title":"Kim"}`)
	if len(w.asked()) > 0 {
		t.Error("a recipe asked the model")
	}

	for _, c := range []struct{ right, wrong, want string }{
		{"recipe: restock", "recipe: restok", `hooks.yaml:5: github.routes.0.recipe: there is no recipe "restok": did you mean "restock"?`},
		{"copies: ", "copys: ", "hooks.yaml:8: github.routes.0.input.copys:"},
		{`"{{event.payload.copies?}}"`, "many", "hooks.yaml:8: github.routes.0.input.copies:"},
		{"title: ", "# ", "hooks.yaml:6: github.routes.0.input.title:"},
		{"event.payload.issue", "issue", "hooks.yaml:7: github.routes.0.input.title: {{issue.title}} is no part"},
	} {
		w.write("hooks.yaml", strings.Replace(settings, c.right, c.wrong, 1))
		w.errand(w.with("serve", "--config", "hooks.yaml")...).exits(exitBadInput, c.want)
	}
}

func TestAProgramIsSavedCheckedAndRun(t *testing.T) {
	const code = `{"code":"const order = {title: 'Emma'};\nawait tools.placeOrder({body: order});\nreturn 7"}`
	w := newWorld(t, calls("run_program", code), says("Done."))
	w.errand(w.with("run", "--yes", "--session", "s", "Order Emma")...).exits(exitDone)
	w.errand("recipes", "save", "s", "../emma").exits(exitBadInput, "cannot name a recipe")
	w.errand("recipes", "save", "nobody", "emma").exits(exitBadInput, "not found")
	w.errand("recipes", "save", "s", "listbooks", "--api", "api.yaml").exits(exitBadInput, "already a tool named listBooks")
	w.errand("recipes", "save", "s", "emma").exits(exitDone).prints(filepath.Join("recipes", "emma.js") + "\n")
	w.errand("recipes", "save", "s", "emma").exits(exitBadInput, "already exists", "--replace")
	w.errand("recipes", "save", "s", "emma", "--replace").exits(exitDone)
	w.errand("recipes", "--api", "api.yaml").exits(exitDone).prints("NAME  CHECK  INPUT  DESCRIPTION\nemma  ok     -      Order Emma\n")

	asked := len(w.asked())
	w.writeRecipe("restock", restock)
	run := func(args ...string) *process {
		return w.errand(append([]string{"recipes", "run", "--api", "api.yaml"}, args...)...)
	}
	run("restok").exits(exitBadInput, "the closest is restock")
	run("restock", "--input", `{"title":"Kim","copys":2}`).exits(exitBadInput, "copys")
	w.errand(run("restock", "--input", `{"title":"Kim"}`).exits(exitWaiting).suggests("approve")...).exits(exitDone).prints(`{"ordered":1}` + "\n")
	w.wantWrites(`{"title":"Emma"}`, `{"title":"Kim"}`)
	w.writeRecipe("broken", "// Fails.\n\nreturn input.a.b")
	run("broken").exits(exitFailed, "line 3: TypeError")
	if len(w.asked()) > asked {
		t.Error("a recipe asked the model")
	}

	w.write("api.yaml", strings.ReplaceAll(fmt.Sprintf(document, w.apiURL), "{title: {", "{name: {"))
	check := w.errand("recipes", "--api", "api.yaml").exits(exitFailed, "2 of 3 recipes")
	if want := "emma.js:4: error: placeOrder has no argument body.title"; !strings.Contains(check.stdout.String(), want) {
		t.Errorf("the check says %s", &check.stdout)
	}
}

func TestARecipeFromChatIsKeptInTheStore(t *testing.T) {
	const recipe = `{"name":"double","description":"Double it","input":{"n":"number"},"code":"return input.n * 2"}`
	w := newWorld(t, calls("save_recipe", recipe), says("Saved."))
	errand := func(args ...string) *process { return w.errand(w.with(append(args, "--builtins", "recipes")...)...) }
	errand("run", "--session", "s", "Save that").exits(exitWaiting, "return input.n * 2")
	errand("recipes", "run", "double").exits(exitBadInput, "no recipe")
	errand("approve", "s").exits(exitDone)
	errand("recipes", "run", "double", "--input", `{"n":4}`).exits(exitDone).prints("8\n")
	errand("undo", "s", "--yes").exits(exitDone)
	errand("recipes", "delete", "double").exits(exitBadInput, "not found")
}
