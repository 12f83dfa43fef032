// Package flow fixes a process as a state machine, and hands its open parts to
// an agent.
//
// A [Flow] is an [errand.Handler]. It keeps nothing about sessions: the state,
// variables and timers are in each session's log, so an idle session costs no
// memory and a restart goes on in the same place.
package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand"
	"github.com/errand/errand/flow/intent"
)

// Config describes a flow. Only States is required.
type Config struct {
	// States lists the states. The first is the initial one.
	States []State
	// On lists the transitions that every state has after its own.
	On []Transition
	// Fallback answers a person's words that no transition takes, in the states
	// that have no fallback of their own. The default is an apology.
	Fallback Body

	// Intents and Entities train the local classifier.
	Intents  []intent.Intent
	Entities []intent.Entity
	// Classifier replaces the local classifier, with its own intents and threshold.
	Classifier intent.Classifier
	// Threshold is the local classifier's. Nil means [intent.DefaultThreshold].
	Threshold *float64

	// Agent has the tools and the approval policy for [Context.Call], and the
	// model for [Context.Agent]. Calls alone need no model.
	Agent *errand.Agent
}

// State is one step of a flow.
type State struct {
	Name string
	// Body runs each time that the state is entered.
	Body Body
	// Fallback answers a person's words that no transition takes. The session stays.
	Fallback Body
	// On lists the transitions. The first that fits is taken.
	On []Transition
	// Tasks may list what Body and Fallback give to [Context.Agent], so that the console's
	// explorer can show their tools before any session has got there. It changes no run.
	Tasks []Task

	// Global names an intent that enters this state from any other, unless that
	// state has a transition for the message. At the next state with no
	// transitions, the session returns to where the person was.
	Global string
	// Defer lists patterns, as in [Transition.Event], of the events that are kept
	// for a later state if this one has no transition for them. Others are dropped.
	Defer []string
	// Threshold asks for a higher score here than the classifier does.
	Threshold float64
}

// Body is what a state does. It is run again from the top after each wait, with
// the logged results of what it has done, so it must do the same each time:
// anything else that has an effect or may differ belongs in a [Step] or a [Read].
//
// If it fails or panics, the session takes an error transition, or else the run
// ends as failed. The session lives on either way.
type Body func(c *Context) error

// Say returns a body that replies with a text.
func Say(text string) Body {
	return func(c *Context) error {
		c.Reply(text)
		return nil
	}
}

// The signals that every flow obeys, by topic. No transition sees them.
const (
	// StartSignal opens a session, and does nothing to one that is open.
	StartSignal = "start"
	// ResetSignal starts a session over, with no variables.
	ResetSignal = "reset"
	// VariablesSignal sets the variables in its data, an object. Null removes one.
	// A chat's client can send it, so it cannot set those whose names begin with "_".
	VariablesSignal = "variables"
)

// Limits of one session.
const (
	// maxDeferred is how many events can be deferred. One more is reported and dropped.
	maxDeferred = 100
	// maxMoves is how many transitions can follow one event.
	maxMoves = 1000
	// maxVariables is how many variables there can be.
	maxVariables = 1000
)

// Flow is a checked [Config]. It is safe for concurrent use.
type Flow struct {
	states   []*state
	byName   map[string]*state
	anywhere []Transition
	// onlyWaiting is the one state in which sessions rest, or nil if there are more.
	onlyWaiting *state

	classifier intent.Classifier
	intents    []string // of all the states

	given *errand.Agent
	// agent also hears the signals that transitions name. Its copies with fewer
	// tools are kept in narrowed.
	agent    *errand.Agent
	narrowed sync.Map
	assigned assignments
}

// state is a State with what follows from the whole flow.
type state struct {
	State
	// transitions are its own, then the flow's, then those into global states.
	transitions []Transition
	intents     []string
	topics      []string
	// passing says that it is left without any event, and last that it has no
	// way out but an error.
	passing, last bool
	// main says that it is reached without going through a global state.
	main bool
}

// New checks a flow and trains its classifier. It refuses unknown targets and
// intents, states that cannot be reached, and automatic cycles.
func New(config Config) (*Flow, error) {
	f := &Flow{byName: map[string]*state{}, anywhere: slices.Clone(config.On), classifier: config.Classifier, given: config.Agent}
	for _, given := range config.States {
		if given.Fallback == nil {
			given.Fallback = config.Fallback
		}
		if given.Fallback == nil {
			given.Fallback = Say("Sorry, I did not understand that.")
		}
		given.On, given.Defer = slices.Clone(given.On), slices.Clone(given.Defer)
		f.states = append(f.states, &state{State: given})
		for _, task := range given.Tasks {
			f.assigned.note(given.Name, task)
		}
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	if err := f.train(config); err != nil {
		return nil, err
	}
	resting := slices.DeleteFunc(slices.Clone(f.states), func(s *state) bool { return s.passing || s.last && !s.main })
	if len(resting) == 1 {
		f.onlyWaiting = resting[0]
	}
	f.adopt(cmp.Or(config.Agent, &errand.Agent{}))
	return f, nil
}

// link works out what a state listens for.
func (f *Flow) link(s *state) {
	s.transitions = slices.Concat(s.On, f.anywhere)
	for _, other := range f.states {
		if other.Global != "" {
			s.transitions = append(s.transitions, Transition{Intent: other.Global, To: other.Name})
		}
	}
	patterns := slices.Clone(s.Defer)
	for _, t := range s.transitions {
		if t.Intent != "" {
			s.intents = append(s.intents, t.Intent)
		}
		if t.Event != "" || t.File != nil {
			patterns = append(patterns, cmp.Or(t.Event, "message.file"))
		}
	}
	for _, pattern := range patterns {
		if pattern == anyMessage {
			s.topics = append(s.topics, "message.text", "message.json")
		} else {
			s.topics = append(s.topics, pattern)
		}
	}
	s.intents, s.topics = sortedSet(s.intents), sortedSet(s.topics)
	f.intents = sortedSet(append(f.intents, s.intents...))

	waits := slices.ContainsFunc(s.On, func(t Transition) bool { return t.takesEvent() || t.After > 0 })
	s.passing = slices.ContainsFunc(s.On, Transition.automatic) || !waits && slices.ContainsFunc(s.On, Transition.immediate)
	s.last = !waits && !s.passing
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (f *Flow) train(config Config) (err error) {
	if f.classifier != nil && config.Intents == nil {
		return nil
	}
	for _, name := range f.intents {
		if !slices.ContainsFunc(config.Intents, func(in intent.Intent) bool { return in.Name == name }) {
			return fmt.Errorf("the intent %q is used but not defined: add it to the intents, with a few examples", name)
		}
	}
	if f.classifier == nil {
		f.classifier, err = intent.New(intent.Config{Intents: config.Intents, Entities: config.Entities, Threshold: config.Threshold})
	}
	return err
}

func (f *Flow) adopt(given *errand.Agent) {
	agent := given.Copy()
	agent.Signals = slices.Clone(agent.Signals)
	for _, s := range f.states {
		for _, topic := range s.topics {
			if strings.HasPrefix(topic, "signal.") && topic != "signal.*" {
				agent.Signals = append(agent.Signals, topic)
			}
		}
	}
	agent.Signals = sortedSet(agent.Signals)
	f.agent = agent
}

// Agents returns the flow's agent, if it has one.
func (f *Flow) Agents() []*errand.Agent {
	if f.given == nil {
		return nil
	}
	return []*errand.Agent{f.given}
}
