package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand"
)

// Assignment is a task that a state hands to the agent.
type Assignment struct {
	State string
	Task  Task
	// Agent is the flow's, with only the task's tools.
	Agent *errand.Agent
}

// assignments remembers one task for each state and list of tools. The zero value is ready.
type assignments struct {
	mu    sync.Mutex
	tasks map[assignmentKey]Task
}

type assignmentKey struct{ state, tools string }

func (a *assignments) note(state string, task Task) {
	key := assignmentKey{state, "*"}
	if task.Tools != nil {
		key.tools = strings.Join(task.Tools, "\x00")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tasks == nil {
		a.tasks = map[assignmentKey]Task{}
	}
	if _, known := a.tasks[key]; !known {
		a.tasks[key] = task
	}
}

// Assignments lists, by state, the tasks in [State.Tasks] and those that bodies have
// handed to the agent in this process. The latter have no instructions, since those
// may hold what a person said.
func (f *Flow) Assignments() (list []Assignment) {
	f.assigned.mu.Lock()
	defer f.assigned.mu.Unlock()
	byState := func(a, b assignmentKey) int {
		return cmp.Or(cmp.Compare(a.state, b.state), cmp.Compare(a.tools, b.tools))
	}
	for _, key := range slices.SortedFunc(maps.Keys(f.assigned.tasks), byState) {
		task := f.assigned.tasks[key]
		list = append(list, Assignment{key.state, task, f.agentWith(task.Tools)})
	}
	return list
}
