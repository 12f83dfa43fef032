package server_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

func TestRecipesAreSavedByOperatorsAndRunByAll(t *testing.T) {
	book, err := recipe.Open(t.Context(), nil, recipe.Config{Dir: t.TempDir(), Personal: true})
	if err != nil {
		t.Fatal(err)
	}
	agent := &errand.Agent{Tools: book, Builtins: tool.Set{program.Tool()}, Approval: errand.Approval{Auto: "test"}, Model: modeltest.New(
		modeltest.Call(program.Name, `{"code":"return 6 * 7"}`),
		modeltest.Call("save_recipe", `{"name":"mine","description":"Secret.","input":{"n":"number"},"code":"return input.n"}`),
		modeltest.Say("Done."),
	)}
	s := serve(t, agent, server.Config{Authenticate: byName, Recipes: book})
	s.must(book.Attach(s.rt))
	ada, bob, root := s.as("ada"), s.as("bob"), s.as("root")
	ada.ask("a", "Work it out")

	const save = `{"session_id":"a","name":"answer"}`
	ada.want(403, "POST /v1/recipes", save)
	root.want(400, "POST /v1/recipes", `{"session_id":"a","name":"../answer"}`)
	root.want(201, "POST /v1/recipes", save)
	root.want(409, "POST /v1/recipes", save)
	s.has(root.want(200, "GET /v1/recipes", ""), "6 * 7")
	s.has(ada.want(200, "GET /v1/recipes", ""), "Secret.")
	if seen := bob.want(200, "GET /v1/recipes", "") + bob.want(200, "GET /v1/tools?q=secret", ""); strings.Contains(seen, "Secret.") || strings.Contains(seen, "6 * 7") {
		t.Errorf("bob sees %s", seen)
	}

	bob.want(200, "POST /v1/sessions/b/recipes/answer?wait=true", "")
	s.has(bob.want(200, "GET /v1/sessions/b/log", ""), `"result":42`)
	bob.want(400, "POST /v1/sessions/c/recipes/mine", `{"input":{"n":1}}`)
	bob.want(404, "POST /v1/sessions/a/recipes/answer", "")
	bob.want(404, "DELETE /v1/recipes/mine", "")
	ada.want(400, "POST /v1/sessions/c/recipes/mine", `{"input":{"n":"many"}}`)
	ada.want(400, "POST /v1/sessions/c/recipes/run_program", `{"input":{"code":"1"}}`)
	ada.want(404, "GET /v1/sessions/c", "")
	ada.want(200, "POST /v1/sessions/c/recipes/mine?wait=true", `{"input":{"n":1}}`)
	ada.want(404, "DELETE /v1/recipes/answer", "")
	ada.want(204, "DELETE /v1/recipes/mine", "")
}

func TestWaitingForARecipeGivesItsValueOrItsFailure(t *testing.T) {
	dir := t.TempDir()
	for name, code := range map[string]string{"large": `return "x".repeat(100000)`, "pays": `await tools.pay({}); return 42`, "fails": `await tools.pay({}); throw new Error("no stock")`} {
		if err := os.WriteFile(filepath.Join(dir, name+".js"), []byte("// A chore.\n"+code), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	pay := tool.New("pay", "Pay", func(context.Context, struct{}) (bool, error) { return true, nil })
	book, err := recipe.Open(t.Context(), tool.Set{pay}, recipe.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	s := serve(t, &errand.Agent{Tools: book, Model: modeltest.New()}, server.Config{Authenticate: byName, Recipes: book})
	s.must(book.Attach(s.rt))
	ada := s.as("ada")
	s.has(ada.want(200, "POST /v1/sessions/large/recipes/large?wait=true", ""), `"output":"xxx`)
	for _, c := range []struct{ recipe, decision, status, want string }{
		{"pays", "approve", "done", `"output":42`}, {"fails", "approve", "failed", "no stock"}, {"pays", "deny", "done", "not approved"},
	} {
		set := regexp.MustCompile(`set_[a-z2-7]{8,}`).FindString(ada.want(200, "POST /v1/sessions/s/recipes/"+c.recipe+"?wait=true", ""))
		reply := ada.want(200, "POST /v1/sessions/s/answers?wait=true", fmt.Sprintf(`{"request_id":%q,"decision":%q}`, set, c.decision))
		s.has(reply, `"status":"`+c.status+`"`)
		s.has(reply, c.want)
	}
}
