package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// Agent is a [Handler] that has a model call tools. Only Model is required. An
// agent keeps nothing about sessions, and is not changed once it is in use.
type Agent struct {
	// Name and Description identify the agent to others in a team.
	Name        string
	Description string
	// Instructions are added to the system prompt, with each ${caller.CLAIM} filled in.
	Instructions string
	// Instruct, if set, is called once a run for more of them. See [CallerOf]. Text
	// that differs from the last run's costs the provider's cache of the session.
	Instruct func(ctx context.Context) (string, error)

	Model model.Model
	// OtherModels can take Model's place in a fork. See [Session.ForkWithModel].
	OtherModels []model.Model
	// Tools is the catalogue, of any size. The model sees only what it needs.
	Tools tool.Source
	// Builtins are always offered, whatever the size of the catalogue. They need
	// approval like any other tool.
	Builtins tool.Set
	// Skills are instructions that load when they are needed.
	Skills []Skill
	// Notes add text for the model after a message. Package memory has one such source.
	Notes []NoteSource
	// Team lists the agents that can be given a task, each in a child session.
	Team []*Agent
	// Handovers lists the agents that can take over the conversation.
	Handovers []*Agent

	Selection Selection
	// Describe, if set, writes the answer from the results in a step of its own.
	Describe   model.Model
	Compaction Compaction
	Prompts    Prompts

	Approval Approval
	// Personal picks more fields for a person to fill, beyond files and secrets.
	Personal func(*tool.Tool, tool.Field) bool
	Limits   Limits
	Prices   Prices
	// Signals are patterns, such as "signal.alarm", for the signals that the model
	// is told of. The agent's sessions also hear broadcasts with such names.
	Signals []string
}

// Copy returns an agent with the same settings, to be changed before its own first use.
func (a *Agent) Copy() *Agent { return new(*a) }

// Selection says which tools the model is offered. By default a catalogue that
// fits the budget is offered whole, and otherwise a local index picks.
type Selection struct {
	// Budget is the tokens to spend on tools for one message. Zero means a default.
	Budget int
	// All offers every tool at once, as far as the provider's limit allows.
	All bool
	// Eager offers tools from the first message on, even if none matches it.
	Eager bool
	Index index.Config
	// NoLearning keeps the index from learning which tools served which requests,
	// and from using what it has learnt. The Examples of Index still count.
	NoLearning bool

	// Model, if set, picks the tools for each message instead of the index.
	Model model.Model
	// Cancel withdraws tools that are no longer needed. It defaults to Model.
	Cancel model.Model
	// Group is the most tools that Model reads in one request. Zero means 100.
	Group int
}

// Compaction says how history is summarised when it nears the model's limit.
type Compaction struct {
	// Window is in tokens. Zero means the model's own, or 128,000 if unknown.
	Window int
	// Model writes the summaries. It defaults to the agent's.
	Model model.Model
}

// Autonomy says which calls wait for approval.
type Autonomy = tool.Autonomy

// The levels of autonomy. By default every call that is not read-only asks. A
// tool's own [tool.Permission] comes first, except under Manual.
const (
	Manual     = tool.Manual     // every call asks, reads too
	Cautious   = tool.Cautious   // calls of medium risk and above ask
	Supervised = tool.Supervised // calls of high risk and above ask
	Full       = tool.Full       // only critical calls ask
)

// Approval says when a person's consent is needed.
type Approval struct {
	Autonomy Autonomy
	// Auto, if set, approves every request at once and is recorded as who did.
	// It never answers for an unknown outcome.
	Auto string
	// Expiry denies a request that has waited this long. Zero means never.
	Expiry time.Duration
	// NoPreview turns off the reads that find a write's old values. An edit can then
	// be neither checked against other people's changes nor undone.
	NoPreview bool
}

// Heeds reports whether an input is for the model.
func (a *Agent) Heeds(e event.Event) bool {
	switch e := e.(type) {
	case event.Signal:
		return e.RunID == "" && a.hears(e)
	case event.Webhook:
		return !e.Quiet
	default:
		return true
	}
}

func (a *Agent) hears(e event.Event) bool {
	return slices.ContainsFunc(a.Signals, func(pattern string) bool { return event.Match(pattern, e.Name()) })
}

// Check reports what is wrong with the settings of the agent or of its team.
// Every run checks, so calling it only finds a mistake sooner.
func (a *Agent) Check() error {
	named := map[string]bool{}
	for _, member := range members(a) {
		if err := member.checkOwn(a); err != nil {
			return err
		}
		if named[member.Name] || member != a && member.Name == "" {
			return invalid("each agent of a team needs a name of its own, and %q is empty or taken", member.Name)
		}
		named[member.Name] = true
	}
	return nil
}

func (a *Agent) checkOwn(lead *Agent) error {
	if a.Model == nil {
		return invalid("the agent %q has no model: set Agent.Model", a.Name)
	}
	if err := a.Approval.Autonomy.Check(); err != nil {
		return invalid("%w", err)
	}
	if l := a.Limits; min(l.Steps, l.Tokens, l.Depth, l.Children) < 0 || l.Cost < 0 || min(l.Time, l.CallTime) < 0 {
		return invalid("a limit cannot be negative")
	}
	if err := claims.Check(a.Instructions); err != nil {
		return fmt.Errorf("the instructions: %w", err)
	}
	if err := a.checkNotes(); err != nil {
		return err
	}
	models := []model.Model{a.Model, a.Describe, a.Selection.Model, a.Selection.Cancel, a.Compaction.Model}
	return checkPrices(a.Limits.Cost+lead.Limits.Cost, models, a.Prices, lead.Prices)
}

const defaultWindow = 128_000

// window is the size of a model's context, in tokens.
func (a *Agent) window(m model.Model) int {
	return cmp.Or(a.Compaction.Window, model.InfoOf(m).ContextWindow, defaultWindow)
}

// Members lists the agent and all that it can reach through teams and handovers, each once.
func (a *Agent) Members() []*Agent { return members(a) }

// members lists the agents and all that they can reach, each once.
func members(agents ...*Agent) []*Agent {
	all := slices.Clone(agents)
	for i := 0; i < len(all); i++ {
		for _, other := range slices.Concat(all[i].Team, all[i].Handovers) {
			if !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}
