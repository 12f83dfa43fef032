package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// This file runs a body, and replays it after a wait.

// An exit unwinds a body that cannot go on. It is a panic, since a body that
// overlooked an error would go on as if it had its answer.
type exit struct {
	// rest is set if the body waits, and err if the run must end.
	rest errand.Rest
	err  error
	// failure ends the body.
	failure *failure
	// transition takes the input that came instead of an answer.
	transition *Transition
	input      *input
}

func (v *View) leave(x exit) {
	if v.exit == nil {
		v.exit = &x
	}
	panic(v.exit)
}

func (v *View) fail(format string, args ...any) {
	v.leave(exit{failure: &failure{Message: fmt.Sprintf(format, args...)}})
}

// must ends the run on a failure of the store. The next run replays the body.
func (v *View) must(err error) {
	if err != nil {
		v.leave(exit{err: err})
	}
}

// guard runs code of the flow's author, and returns why it ended early.
func (v *View) guard(f func() error) (x exit) {
	defer func() {
		if p := recover(); v.exit != nil { // even if the body recovered from it
			x = *v.exit
		} else if p != nil {
			x.failure = &failure{Message: fmt.Sprintf("panic: %v", p)}
		}
	}()
	if err := f(); err != nil {
		x.failure = &failure{Message: err.Error(), Denied: errors.Is(err, ErrDenied)}
	}
	return x
}

// holds asks a transition's condition. One that fails is reported and does not hold.
func (m *machine) holds(t *Transition, why trigger) (holds bool) {
	if t.If == nil {
		return true
	}
	v := &View{m: m, trigger: why}
	x := v.guard(func() error {
		holds = t.If(v)
		return nil
	})
	if x.failure != nil {
		x.err = errors.New(x.failure.Message)
	}
	if x.err != nil {
		m.report("flow_condition", fmt.Sprintf("state %q: the condition of the transition to %q failed: %v", m.State, t.To, x.err))
	}
	return holds && x.err == nil
}

// runBody runs the body that has not finished, as far as it can go.
func (m *machine) runBody() (errand.Rest, error) {
	m.reportFailure()
	body, c := m.state().Body, &Context{View: View{m: m, trigger: m.Trigger}}
	if m.Fallback != nil {
		body, c.trigger = m.state().Fallback, *m.Fallback
	}
	if m.move != nil {
		m.journal = nil
	}
	x := c.guard(func() error {
		c.resume()
		var err error
		if body != nil {
			err = body(c)
		}
		if left := c.logged(); left != nil && err == nil {
			c.diverged(left, "nothing")
		}
		return err
	})
	if x.err != nil {
		return errand.Rest{}, x.err
	}
	reset := -1
	if x.rest.For != "" { // only a timer or a reset ends a wait
		reset = slices.IndexFunc(m.queue, isReset)
		x.transition = m.timer(nil)
		if x.transition == nil && reset < 0 {
			return x.rest, nil
		}
	}
	if err := m.endBody(c, x); err != nil {
		return errand.Rest{}, err
	}
	switch {
	case reset >= 0:
		m.reset(m.queue[reset].Head().Seq)
	case x.input != nil:
		m.take(x.transition, x.input)
	case x.transition != nil:
		m.moves = 0
		m.follow(x.transition, nil, trigger{})
	}
	return errand.Rest{}, nil
}

// endBody logs the end of a body. If a transition cut it short, the move does that.
func (m *machine) endBody(c *Context, x exit) (err error) {
	cut := x.transition != nil || x.rest.For != ""
	suspended := int64(0)
	if x.input != nil && m.Fallback == nil && m.flow.byName[x.transition.To].Global != "" {
		suspended, err = m.storeValue(encode(c.suspension()))
		if err != nil {
			return err
		}
	}
	if cut || x.failure != nil {
		if err := m.withdraw("the flow has moved on"); err != nil {
			return err
		}
	}
	if err := m.setVariables(c.changes); err != nil {
		return err
	}
	switch {
	case m.Fallback == nil:
		m.Acted, m.Suspended = c.acted || len(c.changes) > 0, suspended
	case x.failure != nil:
		m.Deferred, x.failure.Fallback = 0, true
	default:
		m.Deferred, m.Fallback = 0, nil
	}
	m.Running, m.Failure = false, x.failure
	if m.Failure == nil && !cut && m.canWait() {
		m.LastWait = nil
	}
	if !cut {
		c.flush()
	}
	return nil
}

// withdraw ends whatever a body has left open.
func (m *machine) withdraw(why string) error {
	m.sync()
	switch open := m.journal.open(); {
	case !m.Running || open == nil || open.Kind == kindStep:
	case open.Kind == kindAsk:
		m.turn.Emit(event.Answered{RequestID: open.ID, Decision: event.Deny, By: byFlow, Reason: why})
	default:
		ctx, stop := context.WithCancelCause(m.ctx)
		stop(withdrawal(why))
		if _, err := m.flow.agent.Perform(ctx, m.turn, errand.Scope{}); !errors.Is(err, errand.ErrStopped) {
			return err
		}
	}
	return nil
}

// A withdrawal makes an agent settle its calls as it does when it is stopped.
type withdrawal string

func (w withdrawal) Error() string      { return string(w) }
func (withdrawal) Is(target error) bool { return target == errand.ErrStopped }

// flush logs the position and the replies that waited for it. A body that only
// replies thus costs one record, which also says that it has finished.
func (c *Context) flush() {
	if c.m.move != nil || !c.m.Running {
		c.m.save()
	}
	c.m.turn.Emit(c.replies...)
	c.replies = nil
	c.m.sync()
}

// resume loads what the body had done before a global state interrupted it.
func (c *Context) resume() {
	if seq := c.m.Suspended; seq != 0 && c.m.Fallback == nil {
		c.earlier = new(suspension)
		c.must(json.Unmarshal(c.storedValue(seq), c.earlier, lenient))
	}
}

func (c *Context) suspension() suspension {
	s := suspension{Variables: c.m.Variables, Large: c.m.Large}
	if c.earlier != nil {
		s = *c.earlier
	}
	s.Journal = slices.DeleteFunc(slices.Concat(s.Journal, c.m.journal), func(item *entry) bool { return !item.Done })
	return s
}

// logged returns the entry that the log has at the body's place, if any.
func (c *Context) logged() *entry {
	at := c.next
	if c.earlier != nil {
		if at < len(c.earlier.Journal) {
			return c.earlier.Journal[at]
		}
		at -= len(c.earlier.Journal)
	}
	if at < len(c.m.journal) {
		return c.m.journal[at]
	}
	return nil
}

// replay returns the logged entry at the body's place, or nil if it is yet to be done.
func (c *Context) replay(wanted entry) *entry {
	c.checkUsable()
	item := c.logged()
	if item != nil && (item.Kind != wanted.Kind || item.Name != wanted.Name || !jsonptr.Equal(item.Detail, wanted.Detail)) {
		c.diverged(item, wanted.String())
	}
	c.next++
	return item
}

// do returns the entry at the body's place. If the log does not have it, begin
// must log it.
func (c *Context) do(wanted entry, begin func()) *entry {
	c.acted = true
	item := c.replay(wanted)
	if item == nil {
		c.flush()
		c.leaveIfStopped()
		begin()
		c.m.sync()
		item = c.m.journal[len(c.m.journal)-1]
	}
	return item
}

// leaveIfStopped leaves the body if the run has been stopped or is handed to another process.
func (c *Context) leaveIfStopped() {
	cause := context.Cause(c.m.ctx)
	if errors.Is(cause, errand.ErrStopped) {
		c.leave(exit{failure: &failure{Message: cause.Error(), Quiet: true, Final: true}})
	}
	c.must(cause)
}

// diverged fails a body that does not do what the log says that it did.
func (c *Context) diverged(logged *entry, now string) {
	c.changes = nil
	c.fail("the body has changed since it began: it did %s, and now does %s. If its code is the same, put what may differ between runs in flow.Read", logged, now)
}

func (item entry) String() string {
	if item.Kind == kindCall {
		return fmt.Sprintf("the call %s %.200s", item.Name, item.Detail)
	}
	if item.Kind == kindCalls {
		return fmt.Sprintf("the %d calls %.200s", len(item.Calls), item.Detail)
	}
	if item.Name == "" {
		return "a " + item.Kind
	}
	return fmt.Sprintf("the %s %.200q", item.Kind, item.Name)
}
