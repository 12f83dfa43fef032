package program_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A chore is a session in which a scripted model runs one program against a small API.
// Each step is taken by a new runtime, as after a restart.
type chore struct {
	t     testing.TB
	model *modeltest.Model
	agent *errand.Agent
	store store.Store

	mu   sync.Mutex
	sent []string
	sets []event.ChangesProposed
}

type item struct {
	ID    int64  `json:"id,omitzero"`
	Title string `json:"title,omitzero"`
}

func newChore(t testing.TB, code string) *chore {
	c := &chore{t: t, store: new(store.Memory)}
	write := func(name string) *tool.Tool {
		return tool.New(name, name, func(_ context.Context, in item) (item, error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			if in.Title == "bad" {
				return item{}, errors.New("a bad title")
			}
			c.sent = append(c.sent, fmt.Sprint(name, " ", in.ID, " ", in.Title))
			return item{ID: 1<<60 + int64(len(c.sent)), Title: in.Title}, nil
		})
	}
	get := tool.Read("get", "get", func(_ context.Context, in item) (item, error) { return item{in.ID, "old"}, nil })
	c.model = modeltest.New(modeltest.Call(program.Name, `{"code":`+string(jsonptr.Quote(code))+`}`), modeltest.Say("Done."))
	c.agent = &errand.Agent{
		Model:    c.model,
		Tools:    tool.Set{get, write("create"), write("edit")},
		Builtins: tool.Set{program.Tool(), program.New("rename", "rename", nil, `await tools.edit(input); return input.title`)},
	}
	return c
}

// step follows the run that act begins, until it ends as wanted.
func (c *chore) step(want event.Outcome, act func(context.Context, *errand.Session) (int64, error)) {
	c.t.Helper()
	ctx := c.t.Context()
	runtime := errand.New(c.agent, errand.Config{Store: c.store})
	defer runtime.Close(ctx)
	session := runtime.Session("s")
	after, err := act(ctx, session)
	if err != nil {
		c.t.Fatal(err)
	}
	var got event.Outcome
	for e, err := range session.Follow(ctx, after) {
		if err != nil {
			c.t.Fatal(err)
		}
		switch e := e.(type) {
		case event.ChangesProposed:
			c.sets = append(c.sets, e)
		case event.RunEnded:
			got = e.Status
		}
	}
	if got != want {
		c.t.Fatalf("the run ended %s, want %s; the model saw %s", got, want, c.seen())
	}
}

func (c *chore) ask(want event.Outcome) {
	c.t.Helper()
	c.step(want, func(ctx context.Context, s *errand.Session) (int64, error) { return s.Send(ctx, errand.Text("Do it.")) })
}

// answer answers the last set, which must have so many rows.
func (c *chore) answer(rows int, a errand.Answer, want event.Outcome) {
	c.t.Helper()
	set := c.sets[len(c.sets)-1]
	if len(set.Rows) != rows {
		c.t.Fatalf("the set has %d rows, want %d", len(set.Rows), rows)
	}
	a.RequestID = set.SetID
	c.step(want, func(ctx context.Context, s *errand.Session) (int64, error) { return s.Answer(ctx, a) })
}

// seen is the last message that the model was sent.
func (c *chore) seen() string {
	requests := c.model.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

func (c *chore) expect(sent string, seen ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.sent, ", "); got != sent {
		c.t.Errorf("sent %q, want %q", got, sent)
	}
	for _, part := range seen {
		if !strings.Contains(c.seen(), part) {
			c.t.Errorf("the model did not see %q in:\n%s", part, c.seen())
		}
	}
}

var approve = errand.Answer{Decision: event.Approve}

func TestAProgramsWritesAreOneSet(t *testing.T) {
	c := newChore(t, `
		const items = await Promise.all([1, 2].map(id => tools.get({id})));
		for (const {id, title} of items) await tools.edit({id, title: title + "er"});
		const made = await tools.create({title: "new"});
		tools.edit({id: made.id, title: "newer"});
		console.log("made", made.id);
		return {id: made.id}`)
	c.ask(event.Waiting)
	c.expect("")
	c.answer(4, approve, event.Done)
	c.expect("edit 1 older, edit 2 older, create 0 new, edit 1152921504606846979 newer", "made 1152921504606846979", `"id":1152921504606846979`)
}

func TestClockAndRandomValuesAreThoseThatWereApproved(t *testing.T) {
	c := newChore(t, `await tools.create({title: Date.now() + " " + Math.random()})`)
	c.ask(event.Waiting)
	c.answer(1, approve, event.Done)
	if len(c.sent) != 1 {
		t.Error(c.sent)
	}
}

func TestUsingAWritesResultTakesASecondSet(t *testing.T) {
	c := newChore(t, "const made = await tools.create({title: 'a'}); await tools.edit({id: 1, title: `see ${made.title}`})")
	c.ask(event.Waiting)
	c.answer(1, approve, event.Waiting)
	c.answer(1, approve, event.Done)
	c.expect("create 0 a, edit 1 see a")
}

func TestRowsThatUseALeftOutRowAreLeftOut(t *testing.T) {
	c := newChore(t, `
		const ids = [];
		for (const title of ["a", "b"]) {
			const {id} = await tools.create({title});
			await tools.edit({id, title});
			ids.push(id);
		}
		return ids`)
	c.ask(event.Waiting)
	c.answer(4, errand.Answer{Decision: event.Approve, Except: []int{1}}, event.Done)
	c.expect("create 0 b, edit 1152921504606846977 b", "[null,1152921504606846977]")
}

func TestADenialCannotBeCaught(t *testing.T) {
	c := newChore(t, `try { await tools.edit({id: 1}) } catch { await tools.edit({id: 2}) }`)
	c.ask(event.Waiting)
	c.answer(1, errand.Answer{Decision: event.Deny}, event.Done)
	c.expect("", "not approved")
}

func TestWritesAfterACaughtFailureAreAskedAboutAgain(t *testing.T) {
	c := newChore(t, `
		const failed = [];
		for (const title of ["a", "bad", "c"]) await tools.create({title}).catch(e => failed.push(e.message));
		return failed`)
	c.ask(event.Waiting)
	c.answer(3, approve, event.Waiting)
	c.answer(1, approve, event.Done)
	c.expect("create 0 a, create 0 c", "a bad title")
}

func TestAFailureTellsTheLineAndWhatWasDone(t *testing.T) {
	c := newChore(t, "await tools.create({title: 'a'});\nawait tools.gett({id: 1})")
	c.ask(event.Waiting)
	c.answer(1, approve, event.Done)
	c.expect("create 0 a", "line 2: gett failed", "Changes done: 1")
}

func TestAProgramCallsAFixedProgram(t *testing.T) {
	c := newChore(t, `artifact("a.txt", "hi"); return await tools.rename({id: 4, title: "four"}) + "!"`)
	c.ask(event.Waiting)
	c.answer(1, approve, event.Done)
	c.expect("edit 4 four", "four!", "a.txt")
}

func TestRunProgramTakesAnInputThatItDoesNotShow(t *testing.T) {
	c := newChore(t, "")
	c.step(event.Done, func(ctx context.Context, s *errand.Session) (int64, error) {
		_, after, err := s.Call(ctx, program.Name, jsontext.Value(`{"code":"if (input.n !== 3) await tools.create({})","input":{"n":3}}`), "me")
		return after, err
	})
}

func TestAProgramSleepsOnceAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChore(t, `await tools.create({title: "a"}); await sleep(3600); await tools.create({title: "b"}); return performance.now()`)
		c.agent.Approval.Auto = "test"
		runtime := errand.New(c.agent, errand.Config{Store: c.store})
		defer runtime.Close(t.Context())
		go runtime.Work(t.Context())
		if _, err := runtime.Session("s").Send(t.Context(), errand.Text("Do it.")); err != nil {
			t.Fatal(err)
		}
		time.Sleep(59 * time.Minute)
		synctest.Wait()
		c.expect("create 0 a")
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		c.expect("create 0 a, create 0 b", "3600000")
	})
}

func BenchmarkSession(b *testing.B) {
	for _, name := range []string{"get", "edit"} {
		for _, calls := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", calls), func(b *testing.B) {
				for b.Loop() {
					c := newChore(b, fmt.Sprintf(`for (let id = 0; id < %d; id++) await tools.%s({id, title: "new"})`, calls, name))
					c.agent.Approval.Auto = "test"
					c.ask(event.Done)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*calls), "µs/call")
			})
		}
	}
}

func TestAProgramCannotCatchTheDenialOfOneThatItCalls(t *testing.T) {
	c := newChore(t, `try { await tools.rename({id: 4, title: "four"}) } catch {}; await tools.create({title: "other"})`)
	c.ask(event.Waiting)
	c.answer(1, errand.Answer{Decision: event.Deny, Reason: "not today"}, event.Done)
	c.expect("", "not today")
}

func TestAProgramCannotGiveNewCodeNewLimits(t *testing.T) {
	for _, name := range []string{"run_program", "errand_run_program"} {
		c := newChore(t, `return await tools.`+name+`({code: "return 6 * 7"})`)
		c.ask(event.Done)
		if strings.Contains(c.seen(), "42") {
			t.Errorf("%s ran: %s", name, c.seen())
		}
	}
}
