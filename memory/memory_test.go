package memory_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A world is an agent with memory. Its model obeys lines of the form "call TOOL ARGUMENTS".
type world struct {
	*testing.T
	book  *memory.Book
	model *modeltest.Model
	rt    *errand.Runtime
}

func obey(req *model.Request) (model.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	var calls []model.Call
	for line := range strings.Lines(last.Text) {
		if words := strings.SplitN(line, " ", 3); words[0] == "call" && req.Stage == event.StageCall && last.Role == model.RoleUser {
			calls = append(calls, model.Call{Name: words[1], Arguments: words[2]})
		}
	}
	if calls == nil {
		return modeltest.Say("Fine.")(req)
	}
	return modeltest.Calls(calls...)(req)
}

func remember(text string) string { return fmt.Sprintf("call remember {\"text\":%q}\n", text) }
func forget(id string) string     { return fmt.Sprintf("call forget {\"id\":%q}\n", id) }

func newWorld(t *testing.T, s store.Store, adjust ...func(*errand.Agent, *memory.Book)) *world {
	w := &world{T: t, book: &memory.Book{Store: s}, model: modeltest.Always(obey)}
	agent := &errand.Agent{Name: "main", Model: w.model, Approval: errand.Approval{Auto: "test"}}
	w.book.AddTo(agent)
	for _, f := range adjust {
		f(agent, w.book)
	}
	w.rt = errand.New(agent, errand.Config{Store: s})
	t.Cleanup(func() { _ = w.rt.Close(context.Background()) })
	return w
}

// say returns all that the model read in its last request.
func (w *world) say(owner, session, text string) string {
	w.Helper()
	must(w.rt.Session(session).OwnedBy(owner).Ask(w.Context(), text))
	return w.read()
}

func (w *world) read() (text string) {
	requests := w.model.Requests()
	for _, m := range requests[len(requests)-1].Messages {
		text += m.Text + "\n"
	}
	return text
}

func (w *world) add(owner, text string) memory.Note {
	return must(w.book.Add(w.Context(), owner, text))
}

func (w *world) holds(text, part string, times int) {
	w.Helper()
	if got := strings.Count(text, part); got != times {
		w.Errorf("%q is there %d times, want %d:\n%s", part, got, times, text)
	}
}

func (w *world) has(owner string, want ...string) {
	w.Helper()
	var got []string
	for _, n := range must(w.book.List(w.Context(), owner)) {
		got = append(got, n.Text)
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		w.Errorf("%s has the notes %q, want %q", owner, got, want)
	}
}

func (w *world) follow(s *errand.Session, after int64) {
	for _, err := range s.Follow(w.Context(), after) {
		must(0, err)
	}
}

func (w *world) undo(session string) {
	s := w.rt.Session(session)
	_, after, err := s.Undo(w.Context(), "", "ada")
	w.follow(s, must(after, err))
}

const heading = "The person's own notes"

func TestNotesFollowTheFirstMessageOfTheOwnersLaterSessions(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	w.say("ada", "one", remember("Likes \"green\"\n  tea")+remember("Lives in <Oslo> & Bergen")+remember("Has a cat"))
	w.holds(w.say("ada", "one", "Thanks"), heading, 0)
	w.has("ada", `Likes "green" tea`, "Lives in <Oslo> & Bergen", "Has a cat")

	cat := must(w.book.List(t.Context(), "ada"))[2]
	first := w.say("ada", "two", "Hello")
	w.holds(first, "Hello\n\n["+heading, 1)
	w.holds(first, cat.ID+`: "Has a cat"`, 1)
	w.holds(w.say("ada", "two", "Again"), "Has a cat", 1)
	w.holds(w.say("bob", "three", "Hello"), heading, 0)
}

func TestAChangedNoteExtendsTheRequestAndADeletedOneReachesNoLaterSession(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	tea, cat := w.add("ada", "Likes tea"), w.add("ada", "Has a cat")
	before := w.say("ada", "one", "Hello")
	must(w.book.Correct(t.Context(), "ada", tea.ID, "Likes coffee"))
	must(0, w.book.Delete(t.Context(), "ada", cat.ID))

	other := newWorld(t, w.book.Store) // which has only the log to go by
	other.say("ada", "one", "Again")
	after := other.say("ada", "one", "And again")
	if !strings.HasPrefix(after, before) {
		t.Errorf("the request does not extend the one before:\n%s\n%s", before, after)
	}
	w.holds(after, "Likes coffee", 1)
	w.holds(after, cat.ID+": (deleted)", 1)
	later := w.say("ada", "two", "Hello")
	w.holds(later, "Likes coffee", 1)
	w.holds(later, cat.ID, 0)
}

func TestOfManyNotesEachMessageBringsItsBestMatchesOnce(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	w.add("ada", "Invoices go to the accountant, Grace")
	w.add("ada", "Prefers window seats on flights")
	for i := range 150 {
		w.add("ada", fmt.Sprintf("Greenhouse shelf %d holds seedlings that need watering weekly", i))
	}
	read := w.say("ada", "s", "Book a flight to Rome")
	w.holds(read, "window seats", 1)
	w.holds(read, "note_", 1)
	read = w.say("ada", "s", "Send the invoice for that flight")
	w.holds(read, "window seats", 1)
	w.holds(read, "Grace", 1)
	w.holds(w.say("ada", "s", "What needs watering?"), "Greenhouse", 10)
}

func TestEveryRequestHoldsTheNotesOnceThroughCompactions(t *testing.T) {
	steps := 0
	working := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		steps++
		if req.Stage != event.StageCall || steps%12 == 0 {
			return modeltest.Say("Fine.")(req)
		}
		return modeltest.Call("look", fmt.Sprintf(`{"N":%d}`, steps))(req)
	})
	look := tool.Read("look", "Look", func(context.Context, struct{ N int }) (string, error) { return strings.Repeat("word ", 300), nil })
	w := newWorld(t, new(store.Memory), func(a *errand.Agent, _ *memory.Book) {
		a.Model, a.Compaction.Window, a.Builtins = working, 4000, append(a.Builtins, look)
	})
	w.add("ada", "Likes tea")
	for range 4 {
		must(w.rt.Session("s").OwnedBy("ada").Ask(t.Context(), "Work "+strings.Repeat("hard ", 200)))
	}
	compactions := 0
	for _, req := range working.Requests() {
		if req.Stage == event.StageCompact {
			compactions++
			continue
		}
		w.holds(fmt.Sprint(req.Messages), "Likes tea", 1)
	}
	if compactions < 3 {
		t.Errorf("only %d compactions", compactions)
	}
}

func TestANoteWaitsForApprovalOnACardThatShowsIt(t *testing.T) {
	w := newWorld(t, new(store.Memory), func(a *errand.Agent, _ *memory.Book) { a.Approval.Auto = "" })
	old := w.add("ada", "Likes tea")
	s := w.rt.Session("s").OwnedBy("ada")
	if _, err := s.Ask(t.Context(), forget(old.ID)+remember("Likes coffee")); !errors.Is(err, errand.ErrWaiting) {
		t.Fatal(err)
	}
	w.has("ada", "Likes tea")
	rows := must(s.PendingChanges(t.Context()))[0].Rows
	if string(rows[0].Fields[0].Old) != `"Likes tea"` || string(rows[1].Fields[0].New) != `"Likes coffee"` || !rows[0].Undoable || !rows[1].Undoable {
		t.Errorf("the rows are %+v", rows)
	}
}

func TestUndoReversesBothToolsButSparesWhatItDidNotWrite(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	old := w.add("ada", "Likes tea")
	w.add("ada", "Has a cat")
	w.say("ada", "s", forget(old.ID)+remember("Likes coffee")+remember("Has a cat")+remember("Rides a bike"))
	w.has("ada", "Has a cat", "Likes coffee", "Rides a bike")
	must(w.book.Correct(t.Context(), "ada", must(w.book.List(t.Context(), "ada"))[2].ID, "Rides a horse"))
	w.undo("s")
	w.has("ada", "Has a cat", "Rides a horse", "Likes tea")
}

func TestARepeatedCallCountsOnce(t *testing.T) {
	var tools tool.Set
	w := newWorld(t, new(store.Memory), func(a *errand.Agent, _ *memory.Book) { tools = a.Builtins })
	w.say("ada", "s", "Hello")
	run := func(t *tool.Tool, id, arguments string) {
		must(t.Run(w.Context(), tool.Call{ID: id, Session: "s", Owner: "ada", Tool: t, Arguments: jsontext.Value(arguments)}))
	}
	run(tools[0], "call_1", `{"text":"Likes tea"}`)
	note := must(w.book.List(t.Context(), "ada"))[0]
	must(w.book.Correct(t.Context(), "ada", note.ID, "Likes coffee"))
	run(tools[0], "call_1", `{"text":"Likes tea"}`)
	w.has("ada", "Likes coffee")
	for range 2 {
		run(tools[1], "call_2", `{"id":"`+note.ID+`"}`)
	}
	run(tools[0], "call_1", `{"text":"Likes tea"}`)
	w.has("ada")
}

func TestConcurrentSessionsLoseNoNoteAndKeepTheLimit(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	for i := range memory.MaxNotes - 20 {
		w.add("ada", fmt.Sprint("Old ", i))
	}
	var sessions sync.WaitGroup
	for i := range 30 {
		sessions.Go(func() {
			must(w.rt.Session(fmt.Sprint(i)).OwnedBy("ada").Ask(t.Context(), remember(fmt.Sprint("New ", i))))
		})
	}
	sessions.Wait()
	if n := len(must(w.book.List(t.Context(), "ada"))); n != memory.MaxNotes {
		t.Errorf("%d notes", n)
	}
	results := ""
	for _, req := range w.model.Requests() {
		results += req.Messages[len(req.Messages)-1].Text
	}
	w.holds(results, "forget or delete one first", 10)
}

func TestBadNotesAreRefusedWithTheRemedy(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	for i, c := range [][2]string{
		{remember(strings.Repeat("é", 251)), "shorten it"}, {remember(" \n"), "give its text"},
		{`call remember {"text":"a\u001b[2J"}`, "give plain text"}, {forget(w.add("bob", "Bob's").ID), "no such note"},
	} {
		w.holds(w.say("ada", fmt.Sprint(i), c[0]), c[1], 1)
	}
	w.has("ada")
	w.has("bob", "Bob's")
	w.add("ada", strings.Repeat("é", 250))
}

func TestSessionsThatAreNotOnePersonsHaveNoNotes(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	for session, owner := range map[string]string{
		"unowned": "", "github:acme/shop#1": "github:webhooks", "chat_1": "guest:chat_1",
		"telegram:7:-42:0:key": "telegram:7", "a caller's": "telegram:42",
	} {
		if owner != "" {
			w.add(owner, "Secret")
		}
		read := w.say(owner, session, remember("Planted"))
		w.holds(read, "Secret", 0)
		w.holds(read, "has no notes", 1)
	}
	w.holds(w.say("telegram:7", "telegram:7:42:0:key", remember("Mine")), "Secret", 1)
	w.has("telegram:42", "Secret", "Mine")
}

func TestAWebhookTakesNotesFromASessionWhoeverOwnsIt(t *testing.T) {
	w := newWorld(t, new(store.Memory))
	hook := func(id string) {
		s := w.rt.Session(id).OwnedBy("ada")
		after := must(s.Create(t.Context())).Seq
		must(0, s.Publish(t.Context(), event.Webhook{Platform: "github", Category: "issues", Action: "opened", Payload: jsontext.Value("{}")}))
		w.follow(s, after)
	}
	w.say("ada", "joined", "Hello")
	w.add("ada", "Secret")
	hook("joined")
	w.holds(w.read(), "Secret", 0)
	w.holds(w.say("ada", "joined", remember("Planted")), "Secret", 0)
	hook("begun")
	w.holds(w.say("ada", "begun", remember("Planted")), "Secret", 0)
	w.has("ada", "Secret")
}

func TestASubAgentWithMemoryHasTheNotesOfItsRoot(t *testing.T) {
	helper := modeltest.Always(obey)
	w := newWorld(t, new(store.Memory), func(a *errand.Agent, b *memory.Book) {
		a.Team = []*errand.Agent{{Name: "helper", Model: helper}}
		b.AddTo(a.Team[0])
	})
	w.add("telegram:42", "Secret")
	delegate := fmt.Sprintf(`call delegate {"agent":"helper","task":%q}`, remember("Learnt"))
	w.say("telegram:7", "telegram:7:-42:0:group", delegate)
	w.holds(helper.Requests()[0].Messages[0].Text, "Secret", 0)
	w.has("telegram:42", "Secret")
	w.say("telegram:7", "telegram:7:42:0:private", delegate)
	w.holds(helper.Requests()[2].Messages[0].Text, "Secret", 1)
	w.has("telegram:42", "Secret", "Learnt")
}

func TestBooksWithOtherNamesShareNothing(t *testing.T) {
	home := newWorld(t, new(store.Memory))
	work := newWorld(t, home.book.Store, func(_ *errand.Agent, b *memory.Book) { b.Name = "work" })
	home.add("ada", "Secret")
	work.holds(work.say("ada", "s", remember("Deadline")), "Secret", 0)
	home.has("ada", "Secret")
}

func TestExportKeepsNotesAndErasureLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	file := must(sqlite.Open(t.Context(), filepath.Join(dir, "s.db")))
	t.Cleanup(func() { _ = file.Close() })
	onDisk := func() (all string) {
		for _, name := range must(filepath.Glob(dir + "/*")) {
			all += string(must(os.ReadFile(name)))
		}
		return all
	}
	w := newWorld(t, file)
	w.say("telegram:7", "telegram:7:42:0:key", remember("Owns a zeppelin"))
	w.say("bob", "b", remember("Owns a canoe"))
	must(0, w.book.Delete(t.Context(), "bob", w.add("bob", "Owns a tandem").ID))
	if disk := onDisk(); strings.Contains(disk, "tandem") || !strings.Contains(disk, "zeppelin") {
		t.Error("the file does not hold just the notes that are kept")
	}

	var export bytes.Buffer
	must(0, store.Export(t.Context(), file, &export))
	copied := newWorld(t, new(store.Memory))
	must(store.Import(t.Context(), copied.book.Store, &export))
	copied.has("telegram:42", "Owns a zeppelin")

	if n := must(w.book.Erase(t.Context(), w.rt, "telegram:42")); n != 1 || strings.Contains(onDisk(), "zeppelin") {
		t.Errorf("%d sessions were erased, or the note is still in the file", n)
	}
	w.has("bob", "Owns a canoe")
}
