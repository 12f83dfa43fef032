package fold

import "github.com/errand/errand/event"

// Inner is the calls that a call has made, as a program or an undo does.
type Inner struct {
	// Made are those that count. Rehearsed are the reads of the rehearsal under way.
	Made, Rehearsed Group
	// Sets are the change sets of its writes, and of those of its inner calls.
	Sets []*Set
	held []*Call
}

// Held returns the last rehearsal's writes that the program may yet reach, in order.
func (in *Inner) Held() []*Call {
	// A write that was refused for its own arguments stays, to give that result.
	// One that was voided, or judged by a placeholder, says nothing of the real call.
	for len(in.held) > 0 && in.held[0].Ended() {
		if c := in.held[0]; c.Result.Status != event.CallCancelled && c.Requested.Uses == nil {
			break
		}
		in.held = in.held[1:]
	}
	return in.held
}

// applyRequested opens a call that no model made.
func (s *State) applyRequested(e event.CallRequested) {
	parent := s.open[e.Parent]
	if parent == nil && e.Parent != "" {
		return
	}
	if parent != nil && parent.Inner == nil {
		parent.Inner = new(Inner)
	}
	if parent != nil && len(parent.Inner.Held()) > 0 && parent.Inner.held[0].ID == e.CallID {
		parent.Inner.release(e)
		return
	}
	c := s.openCall(event.Call{ID: e.CallID, Ref: e.CallID, Tool: e.Tool, Arguments: e.Arguments}, e.Seq)
	c.Requested, c.Parent = &e, parent
	if parent == nil {
		c.after, s.requested = e.Seq, append(s.requested, c)
		s.takeRequested()
		return
	}
	c.Seq, c.after = parent.Seq, parent.after
	switch in := parent.Inner; {
	case !e.Rehearsal:
		in.Made.list = append(in.Made.list, c)
	case e.Number == 0:
		in.Rehearsed.list = append(in.Rehearsed.list, c)
	default: // a rehearsal logs its writes when it is over
		c.Held, in.held, in.Rehearsed = true, append(in.held, c), Group{}
	}
}

// release makes the next held write a real call. The event has arguments only if
// ids were filled in, and those are checked as an edit would be.
func (in *Inner) release(e event.CallRequested) {
	c := in.held[0]
	c.Held, in.held, in.Made.list = false, in.held[1:], append(in.Made.list, c)
	if e.Arguments != nil {
		c.Edit, c.Approved = e.Arguments, e.Arguments
	}
}

// takeRequested begins the next call that a person asked for, once no other is open.
func (s *State) takeRequested() {
	if len(s.calls.list) == 0 && len(s.requested) > 0 {
		s.calls.list, s.requested = []*Call{s.requested[0]}, s.requested[1:]
	}
}
