package recipe_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A kitchen is an agent with a book, one write and one read, and a model that has nothing to say.
type kitchen struct {
	*testing.T
	store.Full
	book *recipe.Book
	rt   *errand.Runtime
	// reads counts the reads of saved recipes, and prepared the catalogues that are made.
	reads, prepared atomic.Int64

	mu   sync.Mutex
	sent []string
}

func (k *kitchen) Value(ctx context.Context, key store.Key) ([]byte, int64, error) {
	if strings.HasPrefix(key.Name, "recipes") {
		k.reads.Add(1)
	}
	return k.Full.Value(ctx, key)
}

func newKitchen(t *testing.T) *kitchen {
	k := &kitchen{T: t, Full: new(store.Memory)}
	send := tool.New("send", "Send a word.", func(_ context.Context, in map[string]string) (int, error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.sent = append(k.sent, in["word"])
		return len(k.sent), nil
	})
	peek := tool.Read("peek", "Peek.", func(context.Context, struct{}) (int, error) { return 1, nil })
	peek.Schema = func() (jsontext.Value, error) {
		k.prepared.Add(1)
		return jsontext.Value(`{"type":"object"}`), nil
	}
	var err error
	k.book, err = recipe.Open(t.Context(), tool.Set{send, peek}, recipe.Config{Personal: true})
	must(t, err)
	k.rt = errand.New(&errand.Agent{Model: modeltest.New(), Tools: tool.Policy{}.Apply(k.book)}, errand.Config{Store: k})
	t.Cleanup(func() { _ = k.rt.Close(context.Background()) })
	must(t, k.book.Attach(k.rt))
	return k
}

// A visit is a session, and how its last run ended.
type visit struct {
	*kitchen
	session *errand.Session
	// set waits for an answer, unless it is empty. Result is that of the last call to end.
	set    event.ChangesProposed
	result string
}

func (v *visit) follow(after int64, err error) *visit {
	v.Helper()
	must(v, err)
	v.set = event.ChangesProposed{}
	for e, err := range v.session.Follow(v.Context(), after) {
		if err != nil {
			v.result = err.Error()
		}
		switch e := e.(type) {
		case event.ChangesProposed:
			v.set = e
		case event.CallEnded:
			v.result = string(e.Result) + e.Error
		case event.CallRejected:
			v.result = fmt.Sprint(e.Reason, e.Problems)
		}
	}
	return v
}

func (k *kitchen) call(owner, name, arguments string) *visit {
	k.Helper()
	v := &visit{kitchen: k, session: k.rt.Session(errand.NewID("s_")).OwnedBy(owner)}
	_, after, err := v.session.Call(k.Context(), name, jsontext.Value(arguments), owner)
	return v.follow(after, err)
}

func (k *kitchen) save(owner, name, code string) *visit {
	k.Helper()
	return k.call(owner, "save_recipe", fmt.Sprintf(`{"name":%q,"description":"A chore.","code":%s}`, name, jsonptr.Quote(code)))
}

func (v *visit) approve() *visit {
	v.Helper()
	if v.set.SetID == "" {
		v.Fatalf("nothing waits: %s", v.result)
	}
	return v.follow(v.session.Answer(v.Context(), errand.Answer{RequestID: v.set.SetID, Decision: event.Approve}))
}

func (v *visit) undo() *visit {
	v.Helper()
	_, after, err := v.session.Undo(v.Context(), "", "")
	return v.follow(after, err)
}

func (v *visit) gives(part string) {
	v.Helper()
	if !strings.Contains(v.result, part) {
		v.Errorf("got %s, want %s", v.result, part)
	}
}

func TestARecipeFromChatIsForItsOwnerAlone(t *testing.T) {
	k := newKitchen(t)
	saving := k.save("ada", "tidy", "return 'one'")
	if row := saving.set.Rows[0]; !strings.Contains(row.Fields[0].Diff, "+return 'one'") || !row.Undoable {
		t.Errorf("the card shows %+v", row)
	}
	k.call("ada", "tidy", "{}").gives("there is no tool")
	saving.approve()
	k.call("ada", "tidy", "{}").gives("one")
	for _, other := range []string{"bob", ""} {
		k.call(other, "tidy", "{}").gives("there is no tool")
		if err := k.book.Delete(t.Context(), other, "tidy"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q deletes it: %v", other, err)
		}
	}
	k.save("bob", "tidy", "return 'two'").approve()
	k.call("bob", "tidy", "{}").gives("two")
	k.call("ada", "list_recipes", "{}").gives(`[{"name":"tidy","description":"A chore.","code":"return 'one'"}]`)

	k.save("ada", "Send", "return 1").gives("already a tool named send")
	k.save("ada", "Tidy", "return 1").gives("has a recipe named tidy")
	k.save("ada", "bad", "1;\nreturn (;").gives("return (;")
}

func TestSavingAndDeletingCanBeUndone(t *testing.T) {
	k := newKitchen(t)
	first := k.save("ada", "tidy", "return 'one'").approve()
	second, stale := k.save("ada", "tidy", "return 'two'"), k.save("ada", "tidy", "return 'three'")
	if diff := second.set.Rows[0].Fields[0].Diff; !strings.Contains(diff, "-return 'one'\n+return 'two'") {
		t.Errorf("the card shows %s", diff)
	}
	second.approve()
	if again := stale.approve().set; again.Continues == "" {
		t.Error("a recipe was replaced although its card showed another")
	}
	first.undo().gives("changed since")
	second.undo().approve()
	deletion := k.call("ada", "delete_recipe", `{"name":"tidy"}`).approve()
	k.call("ada", "tidy", "{}").gives("there is no tool")
	deletion.undo().approve()
	k.call("ada", "tidy", "{}").gives("one")
	first.undo().approve()
	k.call("ada", "tidy", "{}").gives("there is no tool")
}

func TestARecipeThatChangesWhileItWaitsSendsNothingUnapproved(t *testing.T) {
	const a, b, c = "await tools.send({word: 'a'});", "await tools.send({word: 'b'});", "await tools.send({word: 'c'});"
	for changed, want := range map[string][]string{
		c + a + b: nil, a + c + b: {"a"}, b + a: nil, a + b + c: {"a", "b"}, "return 1": nil, "": nil,
	} {
		k := newKitchen(t)
		k.save("ada", "tidy", a+b).approve()
		waiting := k.call("ada", "tidy", "{}")
		if changed == "" {
			must(t, k.book.Delete(t.Context(), "ada", "tidy"))
		} else {
			k.save("ada", "tidy", changed).approve()
		}
		waiting.approve()
		info, err := waiting.session.Info(t.Context())
		must(t, err)
		if asks := strings.Contains(changed, "tools"); !slices.Equal(k.sent, want) || asks != (info.Status == store.Waiting) {
			t.Errorf("changed to %q, it sent %q and is %s: %s", changed, k.sent, info.Status, waiting.result)
		}
	}
}

func TestOwnersTakeTurnsWithoutNewCatalogues(t *testing.T) {
	k := newKitchen(t)
	const steps = "for (let i = 0; i < 5; i++) await tools.peek(); return 'done'"
	k.save("ada", "tidy", steps).approve()
	k.save("bob", "tidy", steps).approve()
	round := func(n int) {
		k.call("ada", "tidy", "{}").gives("done")
		k.call("bob", "tidy", "{}").gives("done")
		k.call(fmt.Sprint("guest", n), "peek", "{}").gives("1")
	}
	round(0)
	reads, prepared := k.reads.Load(), k.prepared.Load()
	for n := range 40 {
		round(n + 1)
	}
	if reads, prepared = k.reads.Load()-reads, k.prepared.Load()-prepared; reads != 120 || prepared != 0 {
		t.Errorf("120 runs read the store %d times and made %d catalogues", reads, prepared)
	}
}

func TestPeopleWhoShareABotDoNotShareRecipes(t *testing.T) {
	k := newKitchen(t)
	const bot, recipe = "telegram:99", `{"name":"tidy","description":"A chore.","code":"return 'one'"}`
	call := func(chat, name, arguments string) *visit {
		v := &visit{kitchen: k, session: k.rt.Session(bot + ":" + chat + ":0:" + errand.NewID("")).OwnedBy(bot)}
		_, after, err := v.session.Call(t.Context(), name, jsontext.Value(arguments), "")
		return v.follow(after, err)
	}
	call("1", "save_recipe", recipe).approve()
	call("1", "tidy", "{}").gives("one")
	call("2", "tidy", "{}").gives("there is no tool")
	call("-3", "save_recipe", recipe).gives("not one person's")
	k.call("github:webhooks", "save_recipe", recipe).gives("not one person's")

	_, err := errand.New(nil, errand.Config{Store: k.Full}).Erase(t.Context(), "telegram:1")
	must(t, err)
	call("1", "tidy", "{}").gives("there is no tool")
}

func TestTheToolsForChatCostFewTokens(t *testing.T) {
	book, err := recipe.Open(t.Context(), nil, recipe.Config{Personal: true})
	must(t, err)
	offer, err := (&errand.Agent{Model: modeltest.New(), Tools: book}).Select(t.Context(), "Save that as a recipe", 0)
	must(t, err)
	t.Logf("%d tokens", offer.Tokens)
	if len(offer.Tools) != 2 || offer.Tokens > 180 {
		t.Errorf("%d tools cost %d tokens", len(offer.Tools), offer.Tokens)
	}
}

func TestAFileReplacesABundledRecipe(t *testing.T) {
	dir := t.TempDir()
	var bundled []*recipe.Recipe
	for _, name := range []string{"kept", "replaced"} {
		r, err := recipe.Parse(name, "// Bundled\nreturn 1")
		if err != nil {
			t.Fatal(err)
		}
		r.File, bundled = name+".js", append(bundled, r)
	}
	if _, err := (&recipe.Recipe{Name: "replaced", Text: "// Own\nreturn 2"}).Write(dir, false); err != nil {
		t.Fatal(err)
	}
	book, err := recipe.Open(t.Context(), nil, recipe.Config{Dir: dir, Bundled: bundled})
	if err != nil {
		t.Fatal(err)
	}
	tools, err := book.Tools(t.Context())
	if err != nil || len(tools) != 2 || !strings.HasPrefix(tools[0].Description, "Own") || tools[1].Name != "kept" {
		t.Errorf("got %v, %v", tools, err)
	}
}

func TestAPersonsRecipesHaveLimits(t *testing.T) {
	k := newKitchen(t)
	code := "return 1 //" + strings.Repeat("x", 24<<10-len(`{"name":"big","description":"A chore.","code":"return 1 //"}`))
	k.save("ada", "big", code+"x").gives("may have 24 KiB")
	k.save("ada", "big", code).approve().gives("Saved")

	var fortyNine []string
	for i := range 49 {
		fortyNine = append(fortyNine, fmt.Sprintf(`{"name":"r%d","description":"A chore.","code":"return 1"}`, i))
	}
	must(t, k.SetValue(t.Context(), store.Key{Owner: "bo", Name: "recipes:" + k.rt.Queue()}, []byte("["+strings.Join(fortyNine, ",")+"]"), 0))
	k.save("bo", "last", "return 1").approve().gives("Saved")
	k.save("bo", "more", "return 1").gives("delete one first")
	k.save("bo", "last", "return 2").approve().gives("Saved")
}
