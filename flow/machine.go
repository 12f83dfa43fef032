package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// A machine is a flow at work on one turn of one session. What must outlast the
// turn is in its record: every other field is rebuilt from the log.
type machine struct {
	record
	flow *Flow
	ctx  context.Context
	turn *errand.Turn

	read    int // events applied
	lastSeq int64
	// queue holds the inputs after Through, oldest first.
	queue []event.Event
	// known holds the inputs and values that have been read, by seq.
	known map[int64]event.Event
	// journal is what the body has done since the last move.
	journal journal

	// move waits to be logged, and unsaved says that the record has changed.
	move    *event.StateChanged
	unsaved bool
	// moves counts those since the last event.
	moves int
	// began is the present for timers, so that a short one cannot keep a run from
	// ending. Checked is when they were last found not to be due.
	began, checked time.Time

	// failed is what the run will end with, unless it goes on after all.
	failed *runError
}

// retryAfter is the pause after a failure of the store.
const retryAfter = 5 * time.Second

// Handle takes the session's input in the order of arrival. The runtime calls it.
func (f *Flow) Handle(ctx context.Context, t *errand.Turn) (errand.Rest, error) {
	m := &machine{flow: f, ctx: ctx, turn: t, began: time.Now(), known: map[int64]event.Event{}}
	events := t.Events(0)
	saved, at, err := lastRecord(events)
	if err != nil {
		return errand.Rest{}, err
	}
	m.record = saved
	for i, e := range events {
		m.apply(e)
		if i > at {
			m.applyToRecord(e)
		}
	}

	rest, err := m.run()
	finished := err == nil && rest.For == "" && ctx.Err() == nil
	if finished {
		rest.Output = m.answer()
	} else {
		m.reportFailure()
	}
	if m.unsaved && m.move == nil {
		m.save()
	}
	rest.Topics = []string{} // after a failure, nil would keep those of the state before
	if s := m.state(); s != nil {
		rest.Topics = append(rest.Topics, s.topics...)
		for _, timer := range s.transitions {
			due := m.Entered.Add(timer.After)
			if timer.After > 0 && due.After(m.checked) && (rest.WakeAt.IsZero() || due.Before(rest.WakeAt)) {
				rest.WakeAt = due
			}
		}
	}
	if m.failed != nil {
		rest.Through = m.Through
		return rest, m.failed
	}
	if err != nil && ctx.Err() == nil {
		rest.WakeAt = time.Now().Add(retryAfter)
	}
	return rest, err
}

func (m *machine) state() *state { return m.flow.byName[m.State] }

// run decides each step from the record and the queue alone, so it goes on the
// same way after a wait or a crash.
func (m *machine) run() (errand.Rest, error) {
	for {
		m.sync()
		var rest errand.Rest
		var err error
		moved := true
		switch {
		case m.State != "" && m.state() == nil:
			err = m.restart()
		case m.Running:
			rest, err = m.runBody()
		case m.Failure != nil:
			m.handleFailure()
		case m.ctx.Err() != nil:
			err = context.Cause(m.ctx)
		default:
			moved, err = m.advance()
		}
		if err != nil || rest.For != "" || !moved && !m.sync() {
			return rest, err
		}
	}
}

// sync takes in what has happened, and reports whether anything has.
func (m *machine) sync() bool {
	events := m.turn.Events(m.read)
	for _, e := range events {
		m.apply(e)
		m.applyToRecord(e)
	}
	return len(events) > 0
}

// apply puts an input in the queue, and any other event in the journal.
func (m *machine) apply(e event.Event) {
	seq := e.Head().Seq
	m.read, m.lastSeq = m.read+1, max(m.lastSeq, seq)
	if !isInput(e) {
		m.journal.apply(e)
		return
	}
	m.known[seq] = e
	if seq > m.Through {
		at, _ := slices.BinarySearchFunc(m.queue, seq, func(e event.Event, seq int64) int { return cmp.Compare(e.Head().Seq, seq) })
		m.queue = slices.Insert(m.queue, at, e)
	}
}

// applyToRecord notes what the agent will need once the base has moved on.
func (m *machine) applyToRecord(e event.Event) {
	switch e := e.(type) {
	case event.RunEnded:
		if e.Status != event.Waiting {
			m.Typed, m.Output = false, nil
		}
	case event.Compacted:
		m.History = max(m.History, e.Keep-1)
	}
}

// event returns an event of any age, and reads it from the store at most once.
func (m *machine) event(seq int64) (event.Event, error) {
	if e := m.known[seq]; e != nil {
		return e, nil
	}
	e, err := storedEvent(m.ctx, m.turn.Session(), seq)
	if err == nil {
		m.known[seq] = e
	}
	return e, err
}

// advance takes one transition or one input, if there is any to take.
func (m *machine) advance() (moved bool, err error) {
	in, err := m.next()
	if err != nil {
		return false, err
	}
	if m.failed != nil && in != nil && in.seq() > m.Through && in.event.Head().RunID == "" {
		return false, nil // whoever sent it is not to be told that it failed
	}
	s := m.state()
	if s == nil {
		if in != nil {
			err = m.open(in)
		}
		return in != nil, err
	}
	if s.last && len(m.Detours) > 0 {
		m.endDetour()
		return true, nil
	}
	// Transitions are tried in order, but an input that came after a timer ran
	// out meets the state that the timer leads to.
	timer := m.timer(in)
	for i := range s.transitions {
		t := &s.transitions[i]
		switch {
		case t.immediate() && !m.Halted && m.holds(t, m.Trigger):
			m.follow(t, nil, m.Trigger)
			return true, nil
		case t.takesEvent() && timer == nil && in != nil:
			if err := m.classifyHere(in); err != nil {
				return true, m.dropUnclassified(in, err)
			}
			if m.takes(t, in) {
				m.take(t, in)
				return true, nil
			}
		}
	}
	switch {
	case timer != nil:
		m.moves = 0
		m.follow(timer, nil, trigger{})
	case in != nil:
		err = m.handleUnmatched(in)
	}
	return timer != nil || in != nil, err
}

// next returns the oldest input that this state has not looked at.
func (m *machine) next() (*input, error) {
	switch {
	case m.Deferred < len(m.Held):
		e, err := m.event(m.Held[m.Deferred])
		if err != nil {
			return nil, err
		}
		return readInput(e), nil
	case len(m.queue) > 0:
		return readInput(m.queue[0]), nil
	default:
		return nil, nil
	}
}

// consume takes an input. Any that it overtakes are held.
func (m *machine) consume(seq int64) {
	m.reportFailure()
	m.noteSchema(m.known[seq])
	for len(m.queue) > 0 && m.queue[0].Head().Seq <= seq {
		m.Held, m.queue = append(m.Held, m.queue[0].Head().Seq), m.queue[1:]
	}
	if at := slices.Index(m.Held, seq); at >= 0 {
		m.Held = slices.Delete(m.Held, at, at+1)
		if at < m.Deferred {
			m.Deferred--
		}
	}
	m.Through, m.Halted, m.moves, m.unsaved = max(m.Through, seq), false, 0, true
}

// hold takes an input and keeps it for later.
func (m *machine) hold(seq int64) {
	if !slices.Contains(m.Held, seq) {
		m.consume(seq)
		m.Held = append(m.Held, seq)
	}
	m.unsaved = true
}

// timer returns the first transition whose time ran out before an input came, or by now.
func (m *machine) timer(in *input) (first *Transition) {
	s := m.state()
	now := m.began
	if in != nil {
		now = in.event.Head().Time
	}
	for i := range s.transitions {
		t := &s.transitions[i]
		if t.After > 0 && !now.Before(m.Entered.Add(t.After)) && (first == nil || t.After < first.After) && m.holds(t, m.Trigger) {
			first = t
		}
	}
	if first == nil {
		m.checked = now
	}
	return first
}

func (m *machine) takes(t *Transition, in *input) bool {
	_, control := in.control()
	return !control && t.fits(in) && m.holds(t, in.trigger())
}

func (m *machine) take(t *Transition, in *input) {
	m.consume(in.seq())
	m.follow(t, in, in.trigger())
}

// classifyHere makes sure that an input's intent is the one that it has in this state.
func (m *machine) classifyHere(in *input) error {
	if in.intent != nil && in.intent.State == m.State {
		return nil
	}
	return m.flow.classify(m.ctx, in, m.state())
}

// dropUnclassified drops an input that the classifier failed on, lest it block the rest.
func (m *machine) dropUnclassified(in *input, err error) error {
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	m.consume(in.seq())
	m.fail("classifier", fmt.Sprintf("the message could not be classified, so send it again: %v", err))
	return nil
}

// handleUnmatched deals with an input that no transition takes.
func (m *machine) handleUnmatched(in *input) error {
	if signal, ok := in.control(); ok {
		return m.applyControl(signal)
	}
	if len(m.state().intents) == 0 {
		in.intent = nil // it was predicted for another state
	}
	deferred := slices.ContainsFunc(m.state().Defer, func(pattern string) bool { return named(pattern, in.event) })
	if deferred && m.Deferred < maxDeferred {
		m.hold(in.seq())
		m.Deferred++
		return nil
	}
	m.consume(in.seq())
	switch {
	case deferred:
		m.report("defer_limit", fmt.Sprintf("state %q has deferred %d events, so this %s was dropped: send it again later", m.State, maxDeferred, in.event.Name()))
	case in.words != "" && in.origin.Human:
		m.Running, m.Fallback = true, new(in.trigger())
		m.move = &event.StateChanged{From: m.State, To: m.State, Reason: reasonFallback, Cause: in.seq(), Intent: in.intent, Missed: in.missed()}
	default:
		m.turn.Emit(event.Status{Text: fmt.Sprintf("State %q has no transition for %s.", m.State, in.event.Name())})
	}
	return nil
}

// applyControl carries out a start, reset or variables signal.
func (m *machine) applyControl(signal event.Signal) error {
	if signal.Topic == ResetSignal {
		m.reset(signal.Seq)
		return nil
	}
	halted := m.Halted
	m.consume(signal.Seq)
	if signal.Topic == StartSignal {
		m.Halted = halted
		return nil
	}
	changes, err := readVariables(signal)
	if err == nil {
		err = m.roomFor(changes)
	}
	if err != nil {
		m.report("variables", err.Error())
		return nil
	}
	m.Deferred = 0 // a condition may take one of them now
	return m.setVariables(changes)
}

// roomFor refuses changes that would pass the limit on variables.
func (m *machine) roomFor(changes variables) error {
	count := len(m.Variables) + len(m.Large)
	for name, value := range changes {
		if m.Variables[name] == nil && m.Large[name] == 0 && value.Kind() != 'n' {
			count++
		}
	}
	if count > maxVariables {
		return errors.New("the session has too many variables: keep related values in one object")
	}
	return nil
}
