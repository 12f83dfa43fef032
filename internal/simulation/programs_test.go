package simulation

import (
	"bytes"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/model"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// In a program's code, @ stands for the job.
const (
	bulkEdit = `
		const things = await Promise.all(["a", "b", "c"].map(id => tools.get({id: "@ " + id})));
		for (const {id} of things.slice(0, 2)) await tools.edit({id, title: id + " at " + Date.now() + Math.random()});
		await Promise.all([
			tools.edit({id: "@ c", state: "closed", title: "@ shut"}), tools.get({id: "@ a"}),
			tools.pay({title: "@ pay"}), tools.book({title: "@ book"}),
		]);`

	createThenUse = `
		const made = await tools.create({title: "@ made"});
		await tools.edit({id: "@ a", title: "@ between"});
		await tools.edit({id: made.id, title: "@ renamed"});
		await tools.pay({title: "@ pay"});`

	// A placeholder passes for true, and the real reply has no such field.
	wrongGuess = `
		const reply = await tools.edit({id: "@ a", title: "@ once"});
		await tools.pay({title: reply.ok ? "@ guessed" : "@ real"});
		await sleep(30);
		await tools.book({title: "@ book"});
		await tools.get({id: "@ a"});
		await tools.edit({id: "@ b", title: "@ late"});`

	stubborn = `
		for (const id of ["@ a", "@ b"]) {
			for (let tries = 0; tries < 2; tries++) {
				try { await tools.edit({id, title: id + " try " + tries}); break; } catch {}
			}
		}
		await Promise.allSettled([tools.pay({title: "@ pay"}), tools.book({title: "@ book"})]);`
)

// programmer returns an agent that runs one program for each job.
func programmer(code string) func(*node) errand.Handler {
	return func(n *node) errand.Handler { return n.programmer("", code) }
}

func (n *node) programmer(name, code string) *errand.Agent {
	return &errand.Agent{
		Name: name, Tools: n.tools(), Builtins: tool.Set{program.Tool()}, Approval: errand.Approval{Auto: n.auto},
		Model: n.model(func(job string) []model.Call {
			return []model.Call{{Name: program.Name, Arguments: fmt.Sprintf(`{"code":%s}`, jsonptr.Quote(forJob(code, job)))}}
		}),
	}
}

func (n *node) delegatedProgram() errand.Handler {
	return &errand.Agent{Name: "lead", Model: n.model(delegates("clerk")), Team: []*errand.Agent{n.programmer("clerk", createThenUse)}}
}

// checkGuesses finds a write from the rehearsal of wrongGuess that was sent although the
// real reply led elsewhere. It was approved, so no other check would mind.
func (w *world) checkGuesses() (findings []string) {
	log, _ := w.store.Read(w.ctx, "s", 0, 0) // the audit reports a log that cannot be read
	replied := map[string]bool{}             // by program
	for _, e := range log {
		if ended, ok := e.(event.CallEnded); ok && ended.Tool == "edit" && ended.Status == event.CallOK && ended.Result != nil {
			replied[ended.Parent] = true
		}
		if started, ok := e.(event.CallStarted); ok && started.Tool == "pay" && replied[started.Parent] && bytes.Contains(started.Arguments, []byte("guessed")) {
			findings = append(findings, fmt.Sprintf("untrue: the program never made the write %s", started.Arguments))
		}
	}
	return findings
}
