package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/event"
)

// The reasons of the moves that no transition makes.
const (
	reasonStart    = "start"
	reasonReset    = "reset"
	reasonFallback = "fallback"
	reasonReturn   = "return"
	reasonBack     = "back"
)

// arrive puts the session in a place. The move is logged with what the body
// does.
func (m *machine) arrive(at place, move event.StateChanged) {
	move.From, move.To = m.State, at.State
	m.place, m.Entered, m.checked = at, time.Now().UTC(), time.Time{}
	m.Running, m.Halted, m.Fallback, m.Failure, m.Deferred, m.move = true, false, nil, nil, 0, &move
}

// skipBody logs an arrival whose body is not to run.
func (m *machine) skipBody(halted bool) {
	m.Running, m.Halted = false, halted
	m.save()
}

// open runs the initial body for a session's first input, which then waits its turn.
func (m *machine) open(in *input) error {
	first := place{State: m.flow.states[0].Name}
	if signal, ok := in.control(); ok {
		if err := m.applyControl(signal); err != nil || signal.Topic == ResetSignal {
			return err
		}
	} else {
		m.hold(in.seq())
		first.Trigger = in.trigger()
	}
	m.arrive(first, event.StateChanged{Reason: reasonStart})
	return nil
}

// reset forgets all that came before a reset signal.
func (m *machine) reset(seq int64) {
	m.consume(seq)
	later := slices.DeleteFunc(m.Held, func(held int64) bool { return held < seq })
	m.record = record{position: position{place: place{State: m.State}, Through: m.Through, Held: later, History: seq}}
	m.arrive(place{State: m.flow.states[0].Name}, event.StateChanged{Reason: reasonReset, Cause: seq})
}

// restart rescues a session whose state is gone from the flow. It keeps its variables.
func (m *machine) restart() error {
	if err := m.withdraw("the flow has changed"); err != nil {
		return err
	}
	m.report("flow_changed", fmt.Sprintf("the flow no longer has the state %q, so the session goes to the initial state", m.State))
	m.Detours, m.LastWait = nil, nil
	m.arrive(place{State: m.flow.states[0].Name}, event.StateChanged{Reason: reasonStart})
	return nil
}

// canWait reports whether the session can wait in its state.
func (m *machine) canWait() bool {
	s := m.state()
	return !s.passing && (!s.last || len(m.Detours) == 0)
}

// follow takes a transition, with the input that it consumed if any.
func (m *machine) follow(t *Transition, in *input, why trigger) {
	m.moves++
	if m.moves > maxMoves {
		m.Failure = &failure{Final: true, Message: fmt.Sprintf("%d transitions followed one event: check the conditions and error transitions that lead here", maxMoves)}
		return
	}
	// A global state begins a detour, which returns to where the session last waited.
	here, before := &lastWait{Place: m.place, Detours: m.Detours}, m.LastWait
	if m.canWait() {
		m.LastWait = &lastWait{Place: m.place, Detours: m.Detours}
		m.LastWait.Place.Suspended = 0
	}
	to := m.flow.byName[t.To]
	again := slices.IndexFunc(m.Detours, func(d detour) bool { return d.Global == t.To })
	switch {
	case to.main:
		m.Detours = nil
	case to.Global == "":
	case again >= 0:
		m.Detours = m.Detours[:again+1]
	case m.Suspended != 0:
		m.Detours = append(slices.Clip(m.Detours), detour{Global: t.To, From: m.place, LastWait: before})
	default:
		if !m.canWait() && m.LastWait != nil {
			here = m.LastWait
		}
		m.Detours = append(slices.Clip(here.Detours), detour{Global: t.To, From: here.Place, Unasked: in == nil})
	}
	move := event.StateChanged{Reason: t.String()}
	if in != nil {
		move.Cause, move.Intent, move.Missed = in.seq(), in.intent, t.NoIntent && in.missed()
	}
	m.arrive(place{State: t.To, Trigger: why}, move)
}

// endDetour ends a detour. A body that was asking a question goes on, and one
// that only replied runs again, to remind the person.
func (m *machine) endDetour() {
	last := m.Detours[len(m.Detours)-1]
	m.Detours, m.LastWait = m.Detours[:len(m.Detours)-1], last.LastWait
	m.arrive(last.From, event.StateChanged{Reason: reasonReturn})
	if last.From.Suspended == 0 && (last.From.Acted || last.Unasked) {
		m.skipBody(last.Unasked)
	}
}

// handleFailure takes an error transition or, failing that, finds a state to wait in.
// It never takes the transitions that follow on success.
func (m *machine) handleFailure() {
	failed, s := *m.Failure, m.state()
	m.Failure, m.unsaved = nil, true
	why := m.Trigger
	if failed.Fallback {
		why, m.Fallback = *m.Fallback, nil
	}
	why.Error = failed.Message
	for i := range s.transitions {
		// A state that handles all errors must not be sent its own.
		t := &s.transitions[i]
		if t.Error && !failed.Final && (i < len(s.On) || t.To != s.Name) && m.holds(t, why) {
			m.follow(t, nil, why)
			return
		}
	}
	switch message := fmt.Sprintf("state %q: %s", s.Name, failed.Message); {
	case failed.Quiet:
	case failed.Denied:
		m.report("flow_body", message)
	default:
		m.fail("flow_body", message)
	}
	switch {
	case failed.Fallback:
	case m.canWait():
		m.Halted, m.Acted = true, true
	case m.LastWait != nil:
		back := m.LastWait
		m.Detours, m.LastWait = back.Detours, nil
		m.arrive(back.Place, event.StateChanged{Reason: reasonBack})
		m.skipBody(true)
	default: // it has never waited anywhere, so the next input opens it again
		m.Held, m.Detours = nil, nil
		m.arrive(place{}, event.StateChanged{Reason: reasonBack})
		m.skipBody(false)
	}
}
