package event

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// RunStarted says that a run began.
type RunStarted struct {
	Header
}

// Outcome is how a run ended.
type Outcome string

// The ways in which a run ends.
const (
	Done    Outcome = "done"
	Waiting Outcome = "waiting"
	Stopped Outcome = "stopped"
	Failed  Outcome = "failed"
)

// Wait is what a waiting run needs before it can go on.
type Wait string

// The things that a run waits for.
const (
	ForPerson Wait = "person"
	ForTimer  Wait = "timer"
	ForChild  Wait = "child"
)

// RunEnded says that a run is over.
type RunEnded struct {
	Header
	Status     Outcome `json:"status"`
	WaitingFor Wait    `json:"waiting_for,omitzero"`
	// Error is the cause of a failed run.
	Error string `json:"error,omitzero"`
	// Output is the validated answer, if the request had a schema.
	Output jsontext.Value `json:"output,omitzero"`
	// WakeAt is when the session starts again by itself.
	WakeAt time.Time `json:"wake_at,omitzero"`
	// Since is set if the run went on with work that had waited for sub-agents, and is when that work began.
	Since time.Time `json:"since,omitzero"`
	// Through is the seq of the last event that the run had seen.
	Through int64 `json:"through,omitzero"`
	// Receipt says what the request has changed, over all its runs so far. It is
	// absent if the request could not write.
	Receipt *Receipt `json:"receipt,omitzero"`
	// Usage is what this run spent, with the sub-agents whose end it took in, and Stages divides it.
	Usage  Usage           `json:"usage"`
	Stages map[Stage]Usage `json:"stages,omitempty"`
}

// StopRequested asks whichever node runs the session to stop.
type StopRequested struct {
	Header
	By string `json:"by,omitzero"`
}

// Error reports a failure. After a recoverable one the run goes on.
type Error struct {
	Header
	Message     string `json:"message"`
	Recoverable bool   `json:"recoverable"`
	// Code classifies the failure, as in "step_limit" or "rate_limit".
	Code string `json:"code,omitzero"`
	// Note is what the model was told about it, if anything.
	Note string `json:"note,omitzero"`
}

// Phase is a point in a sub-agent's life.
type Phase string

// The phases of a sub-agent. Handover means that the named agent has taken
// over the same session.
const (
	ChildBegan   Phase = "began"
	ChildWaiting Phase = "waiting"
	ChildResumed Phase = "resumed"
	ChildEnded   Phase = "ended"
	Handover     Phase = "handover"
)

// Hierarchy says that a child session began, paused or ended, or that the
// conversation passed to another agent.
type Hierarchy struct {
	Header
	Phase Phase  `json:"phase"`
	Agent string `json:"agent"`
	// Child is the id of the child's session, and CallID the call that began it.
	Child  string `json:"child,omitzero"`
	CallID string `json:"call_id,omitzero"`
	Task   string `json:"task,omitzero"`
	// After is the child's last seq before it rested.
	After  int64   `json:"after,omitzero"`
	Status Outcome `json:"status,omitzero"`
	// Answer is the child's last message, or the cause of its failure.
	Answer string `json:"answer,omitzero"`
	// Requests lists what a waiting child needs answered. Each has been copied
	// into this session, which is where it is answered.
	Requests []string `json:"requests,omitempty"`
	// ExpiresAt is when the first of those expires.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Mandate binds a child that begins. A copy of the event, without Child,
	// opens the child's own log.
	Mandate *Mandate `json:"mandate,omitzero"`
	Sources []string `json:"sources,omitempty"`
	// Usage is what a child that has ended spent, with its own children, and Receipt what they changed.
	Usage   Usage    `json:"usage,omitzero"`
	Receipt *Receipt `json:"receipt,omitzero"`
}

// Mandate is what a child inherits from the agents above it.
type Mandate struct {
	// Above names the agents whose policy binds it, outermost first.
	Above []string `json:"above"`
	// Depth is 1 for a child of the root session.
	Depth int `json:"depth"`
	// Tokens and Cost are what it may spend.
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost,omitzero"`
	// Narrowed holds, for each agent above with active skills, the tools that they allow.
	Narrowed [][]string `json:"narrowed,omitempty"`
	// Allowed is only in logs of release 0.1.0, and allows nothing now.
	Allowed []string `json:"allowed,omitempty"`
}

// SkillActivated says that a skill's instructions were loaded.
type SkillActivated struct {
	Header
	Skill string `json:"skill"`
	// By is "model" or "person".
	By string `json:"by"`
	// AllowedTools narrows the tools while the skill is active.
	AllowedTools []string `json:"allowed_tools,omitempty"`
	// Instructions is the body as the model reads it.
	Instructions string `json:"instructions,omitzero"`
}

// StateChanged says that a flow moved, or that it stayed and ran a fallback.
type StateChanged struct {
	Header
	From string `json:"from"`
	To   string `json:"to"`
	// Reason names the transition that fired.
	Reason string `json:"reason,omitzero"`
	// Cause is the seq of the event that it consumed, if any.
	Cause int64 `json:"cause,omitzero"`
	// Intent is what that event meant in the state From. Missed says that it was
	// a person's words and had none of that state's intents.
	Intent *Intent `json:"intent,omitzero"`
	Missed bool    `json:"missed,omitzero"`
	// Variables leaves out large values, which the flow logs once each.
	Variables map[string]jsontext.Value `json:"variables,omitempty"`
	// Position is what the flow carries over, so that it need not read older events.
	Position jsontext.Value `json:"position,omitzero"`
}

// Forked says that the events before it were copied from another session. What
// they report was done and paid for there.
type Forked struct {
	Header
	// From is that session, and At the seq of the last event that was copied.
	From string `json:"from"`
	At   int64  `json:"at"`
	// Later says what that session changed after this point, if anything.
	Later *Receipt `json:"later,omitzero"`
	// Model names the model that the fork asks, if it is not the agent's own.
	Model string `json:"model,omitzero"`
}

// Compacted says that a summary replaced old history in the model's requests.
// The log keeps everything.
type Compacted struct {
	Header
	Summary string `json:"summary"`
	// Keep is the seq from which history is still sent word for word.
	Keep int64 `json:"keep"`
	// Before and After estimate the request's size in tokens.
	Before int `json:"before"`
	After  int `json:"after"`
	// State is what the agent carries over, so that it need not read older events.
	State jsontext.Value `json:"state,omitzero"`
}
