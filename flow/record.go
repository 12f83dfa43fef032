package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// This file is how a flow keeps its place in the log. Each state.changed holds
// the whole position, and a signal does when the position changes without a
// move, so a run needs nothing that is older than the last of them.

// The topics of the flow's own signals. Those from outside have no run id, and
// so cannot pass for them.
const (
	recordPrefix = "flow."
	topicSaved   = recordPrefix + "saved"
	topicValue   = recordPrefix + "value"
	topicStep    = recordPrefix + "step"
)

// A trigger is what brought a body to run.
type trigger struct {
	Cause  int64         `json:"cause,omitzero"`
	Intent *event.Intent `json:"intent,omitzero"`
	Error  string        `json:"error,omitzero"`
}

// A place is a state and how the session came to it.
type place struct {
	State   string  `json:"state,omitzero"`
	Trigger trigger `json:"trigger,omitzero"`
	// Acted says that the body did more than reply, so that a return must not repeat it.
	Acted bool `json:"acted,omitzero"`
	// Suspended is the seq of the [suspension] of a body that a global state interrupted.
	Suspended int64 `json:"suspended,omitzero"`
}

// A detour is a visit to a global state.
type detour struct {
	Global string `json:"global"`
	From   place  `json:"from"`
	// Unasked says that no input began the detour. A body that ran again on return,
	// or a condition that was asked, could then begin it anew.
	Unasked bool `json:"unasked,omitzero"`
	// LastWait is where the session had last waited, if From is suspended.
	LastWait *lastWait `json:"haven,omitzero"`
}

// A lastWait is the place where the session last waited, and goes back to if a state that it
// was only passing through fails.
type lastWait struct {
	Place   place    `json:"place"`
	Detours []detour `json:"detours,omitempty"`
}

// A position is all that a session must remember between runs, but its variables.
// Its JSON, and that of its parts, is a stored format: keys are never renamed.
type position struct {
	place
	Entered time.Time `json:"entered,omitzero"`
	// Running says that a body has not finished: the state's, or its fallback if
	// Fallback is set.
	Running  bool     `json:"running,omitzero"`
	Fallback *trigger `json:"fallback,omitzero"`
	Failure  *failure `json:"failure,omitzero"`
	// Halted keeps conditions from being asked until the next input.
	Halted   bool      `json:"halted,omitzero"`
	Detours  []detour  `json:"detours,omitempty"`
	LastWait *lastWait `json:"haven,omitzero"`

	// Through is the seq of the last input that was taken. Held are those of the
	// earlier ones that still wait, of which this state has deferred the first few.
	Through  int64   `json:"through,omitzero"`
	Held     []int64 `json:"held,omitempty"`
	Deferred int     `json:"deferred,omitzero"`

	// Large gives the seq of the value of each variable that is too large to repeat.
	Large map[string]int64 `json:"large,omitempty"`
	// History is for the agent: see [errand.Scope].
	History int64 `json:"history,omitzero"`

	// Typed says that a message awaits an answer that fits its schema, and Output
	// is the agent's, until the run ends with it.
	Typed  bool           `json:"typed,omitzero"`
	Output jsontext.Value `json:"output,omitzero"`
}

// A failure is a body's, until the flow has decided where to go.
type failure struct {
	Message string `json:"message"`
	// Quiet marks what a person did on purpose, and so needs no report.
	Quiet bool `json:"quiet,omitzero"`
	// Denied marks a person's refusal, which is reported but does not fail the run.
	Denied bool `json:"denied,omitzero"`
	// Final rules out an error transition.
	Final    bool `json:"final,omitzero"`
	Fallback bool `json:"fallback,omitzero"`
}

// variables holds JSON values by name. In a set of changes, null removes one.
type variables = map[string]jsontext.Value

// A record is a session's whole state in its flow. The latest one in the log, with
// the events after it, is enough to go on.
type record struct {
	position
	Variables variables `json:"variables,omitempty"`
}

// lenient keeps a body's odd text from failing the whole session.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// encode is for the flow's own types, which always have a JSON form.
func encode(v any) jsontext.Value {
	data, _ := json.Marshal(v, lenient)
	return data
}

// lastRecord returns the latest record among events, and its index or -1.
func lastRecord(events []event.Event) (r record, at int, err error) {
	for at = len(events) - 1; at >= 0; at-- {
		switch e := events[at].(type) {
		case event.StateChanged:
			r.Variables, err = maps.Clone(e.Variables), json.Unmarshal(e.Position, &r.position, lenient)
		case event.Signal:
			if e.Topic != topicSaved || e.RunID == "" {
				continue
			}
			err = json.Unmarshal(e.Data, &r, lenient)
		default:
			continue
		}
		if err != nil {
			err = fmt.Errorf("read the flow's position in event %d: %w", events[at].Head().Seq, err)
		}
		break
	}
	return r, at, err
}

// save logs the position, with the move that led to it if that is not logged yet.
func (m *machine) save() {
	moved := m.move
	if moved != nil {
		moved.Variables, moved.Position = maps.Clone(m.Variables), encode(&m.position)
		m.turn.Emit(*moved)
	} else {
		m.turn.Emit(event.Signal{Topic: topicSaved, Data: encode(&m.record)})
	}
	m.move, m.unsaved = nil, false
	if moved != nil || !m.Running { // a running body is replayed from its move on
		base := m.lastSeq
		if len(m.queue) > 0 {
			base = m.queue[0].Head().Seq - 1
		}
		m.turn.Rebase(base)
	}
}

// largeValue is the size in bytes above which a variable is logged just once.
const largeValue = 512

// setVariables applies changes. A name is in Variables or in Large, never in both.
func (m *machine) setVariables(changes variables) error {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		delete(m.Variables, name)
		delete(m.Large, name)
		switch value := changes[name]; {
		case value.Kind() == 'n':
		case len(value) <= largeValue:
			m.Variables = with(m.Variables, name, value)
		default:
			seq, err := m.storeValue(value)
			if err != nil {
				return err
			}
			m.Large = with(m.Large, name, seq)
		}
	}
	return nil
}

// with sets a key in a map that may be nil.
func with[V any](all map[string]V, name string, value V) map[string]V {
	if all == nil {
		all = map[string]V{}
	}
	all[name] = value
	return all
}

// storeValue logs a value, and returns the seq by which records refer to it.
func (m *machine) storeValue(value jsontext.Value) (int64, error) {
	m.sync()
	m.turn.Emit(event.Signal{Topic: topicValue, Data: value})
	if err := m.turn.Commit(); err != nil {
		return 0, err
	}
	return m.turn.Events(m.read)[0].Head().Seq, nil
}

// storedValue reads what storeValue logged.
func storedValue(ctx context.Context, session *errand.Session, seq int64) (jsontext.Value, error) {
	e, err := storedEvent(ctx, session, seq)
	signal, _ := e.(event.Signal)
	return signal.Data, err
}

// storedEvent reads one event of any age.
func storedEvent(ctx context.Context, session *errand.Session, seq int64) (event.Event, error) {
	for e, err := range session.Log(context.WithoutCancel(ctx), seq-1) {
		return e, err
	}
	return nil, fmt.Errorf("session %q has no event %d", session.ID(), seq)
}

// readVariables returns the changes that a signal from outside asks for.
func readVariables(signal event.Signal) (changes variables, err error) {
	if signal.Data.Kind() != '{' || json.Unmarshal(signal.Data, &changes, lenient) != nil || len(changes) > maxVariables {
		return nil, fmt.Errorf("%w: the data of %s must be an object of up to %d variables", errand.ErrInvalid, signal.Name(), maxVariables)
	}
	for name := range changes {
		if strings.HasPrefix(name, "_") {
			return nil, fmt.Errorf(`%w: only the flow can set %.80q, since it begins with "_"`, errand.ErrInvalid, name)
		}
	}
	return changes, nil
}

// Snapshot is where a session is in its flow.
type Snapshot struct {
	// State is empty until the session has had an input.
	State     string                    `json:"state"`
	Variables map[string]jsontext.Value `json:"variables"`
}

// Inspect returns a session's state and variables. What a body sets shows once
// the body has ended.
func Inspect(ctx context.Context, session *errand.Session) (Snapshot, error) {
	events, err := recent(ctx, session)
	if err != nil {
		return Snapshot{}, err
	}
	r, _, err := lastRecord(events)
	if err != nil {
		return Snapshot{}, err
	}
	for name, seq := range r.Large {
		value, err := storedValue(ctx, session, seq)
		if err != nil {
			return Snapshot{}, err
		}
		r.Variables = with(r.Variables, name, value)
	}
	return Snapshot{State: r.State, Variables: r.Variables}, nil
}
