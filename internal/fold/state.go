// Package fold reads a session's state from its log: the model's history, the
// open calls, the tools on offer, what waits for a person, and the files.
//
// Only events change a state. That is why a live run, a run that goes on days
// later and a run after a crash all take the same next step.
package fold

import (
	"cmp"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Codes of recoverable errors that change the state.
const (
	// CodeFilesRefused takes all files out of the history.
	CodeFilesRefused = "files_refused"
	// CodeMisfit counts an answer that did not fit its schema.
	CodeMisfit = "answer_misfit"
)

// Log is the events that a run holds. The list only grows.
type Log interface {
	// Each gives take every event but the first skip.
	Each(skip int, take func(event.Event))
}

// Options say which events a state takes in.
type Options struct {
	// Created is when the session began.
	Created time.Time
	// Heeds reports whether an input is for the model.
	Heeds func(event.Event) bool
	// Scoped says that the agent works for another handler. It then reads no input
	// after the seq Through, and no event up to the seq History.
	Scoped           bool
	Through, History int64
}

// State is what an agent knows of a session. It is not safe for concurrent use,
// and what its methods return is read-only.
type State struct {
	options Options
	// floor is the first seq that counts. Every fold starts there, wherever its
	// events begin, so that all give the same request.
	floor   int64
	applied int // how many events have been read
	lastSeq int64
	err     error
	// belowFloor says that a compaction has dropped events which this state has
	// read. It would word its history otherwise than a state that never saw them.
	belowFloor bool

	// kept is the part that outlives a compaction.
	kept Checkpoint
	// resting says that the last run is over and waits for nothing.
	resting bool

	history []model.Message
	entries []entry // one for each message of history
	// inbox holds the inputs that the model has yet to see. They join the history
	// only between steps, never between a call and its result.
	inbox []event.Event
	// untaken holds the inputs beyond a scope.
	untaken []event.Event
	// notes join the history with the next input, but ask for no reply.
	notes []note
	// unread are the notes of sources, which end the next request.
	unread []event.Status
	// skillsThrough is the seq of the last input whose /name has been obeyed.
	skillsThrough int64
	misfits       int

	prefix
	step
}

// New reads the log so far.
func New(log Log, options Options) *State {
	s := &State{options: options}
	s.kept.Day = options.Created.UTC().Format(time.DateOnly)
	messages := 1
	log.Each(0, func(e event.Event) {
		switch e := e.(type) {
		case event.Text, event.Message, event.CallEnded:
			messages++
		case event.Compacted:
			s.floor = e.Keep
		}
	})
	if options.Scoped {
		s.floor = max(s.floor, options.History+1)
	}
	// Growing the history as it is read would allocate it three times over.
	room := messages * 9 / 8
	s.history, s.entries = make([]model.Message, 0, room), make([]entry, 0, room)
	s.Sync(log)
	return s
}

// Sync takes in the events that have joined the log.
func (s *State) Sync(log Log) {
	log.Each(s.applied, s.apply)
	if s.belowFloor {
		s.Reread(log)
	}
}

// Reread starts afresh. After a commit, that gives every message its seq.
func (s *State) Reread(log Log) { *s = *New(log, s.options) }

// Applied returns how many events have been read.
func (s *State) Applied() int { return s.applied }

// LastSeq returns the seq of the last stored event that has been read.
func (s *State) LastSeq() int64 { return s.lastSeq }

// Err reports an event that could not be read. The state is then not whole.
func (s *State) Err() error { return s.err }

// Kept returns the part of the state that outlives a compaction.
func (s *State) Kept() Checkpoint { return s.kept }

// Inbox returns the inputs that the model has yet to see.
func (s *State) Inbox() []event.Event { return s.inbox }

// Misfits counts the answers to this request that did not fit its schema.
func (s *State) Misfits() int { return s.misfits }

// SkillsThrough returns the seq of the last input whose /name has been obeyed.
func (s *State) SkillsThrough() int64 { return s.skillsThrough }

// OwesReply reports whether the model has something to respond to.
func (s *State) OwesReply() bool {
	return len(s.inbox) > 0 || len(s.history) > 0 && s.history[len(s.history)-1].Role != model.RoleAssistant
}

// NewRequest reports whether a person has written since the model last read.
func (s *State) NewRequest() bool { return slices.ContainsFunc(s.inbox, Withdraws) }

// Interrupted reports whether a person has written words that nobody has read,
// with a seq above after.
func (s *State) Interrupted(after int64) bool {
	unread := s.inbox
	if s.options.Scoped {
		unread = s.untaken
	}
	return slices.ContainsFunc(unread, func(e event.Event) bool { return Withdraws(e) && e.Head().Seq > after })
}

func (s *State) apply(e event.Event) {
	seq := e.Head().Seq
	s.applied++
	s.lastSeq = max(s.lastSeq, seq)
	if seq > 0 && seq < s.floor {
		return
	}
	s.applyPage(e)
	switch e := e.(type) {
	case event.Text, event.JSON, event.File, event.Webhook, event.Signal:
		s.applyInput(e)
	case event.RunStarted:
		s.resting = false
		s.runs++
	case event.RunEnded:
		s.applyRunEnd(e)
	case event.Status:
		s.applyStatus(e)
	case event.Error:
		s.applyError(e)

	case event.ToolsInitialized, event.ToolSelected, event.ToolCancelled:
		s.applyOffer(e)
	case event.ModelRequested:
		s.applyRequest(e)
	case event.ModelResponded:
		s.applyResponse(e)
	case event.Message:
		s.applyMessage(e)
	case event.Compacted:
		s.err = cmp.Or(s.err, s.applyCompaction(e))
		s.belowFloor = e.Keep > s.floor

	case event.Forked:
		s.applyFork(e)

	case event.Plan:
		s.kept.Plan = &e
		if e.RunID == "" { // code has set it, and the model reads it with the next input
			s.notes = append(s.notes, note{e.Seq, PlanText(e)})
		}
	case event.SkillActivated:
		s.applySkill(e)
	case event.StateChanged: // a flow has dealt with the input
		s.admit(e.Cause)
	default:
		s.applyToCall(e)
	}
}

func (s *State) applyInput(e event.Event) {
	switch {
	case !s.options.Heeds(e):
	case s.options.Scoped && e.Head().Seq > s.options.Through:
		s.untaken = append(s.untaken, e)
	default:
		s.inbox = append(s.inbox, e)
		if s.resting && Withdraws(e) {
			s.kept.Narrowed = nil // the request that the skills were for is given up
		}
	}
}

func (s *State) applyRunEnd(e event.RunEnded) {
	s.resting = e.Status != event.Waiting
	if s.resting {
		s.renewLimits()
	}
	if e.Status == event.Done {
		s.kept.Narrowed, s.kept.Schema = nil, nil
	}
}

// renewLimits starts the counts that the limits on one request are held against.
func (s *State) renewLimits() {
	s.kept.Steps, s.kept.Spent, s.kept.Children = 0, event.Usage{}, 0
	s.misfits, s.failures, s.repeated = 0, nil, Repeat{}
}

func (s *State) applyError(e event.Error) {
	s.retried = true
	switch e.Code {
	case CodeFilesRefused:
		for i := range s.history {
			s.history[i].Files, s.entries[i].digest = nil, 0
		}
		s.resetPrefix("files")
	case CodeMisfit:
		s.misfits++
	}
	if e.Note != "" {
		s.add(e.Seq, model.Message{Role: model.RoleUser, Text: e.Note})
		s.repeated = Repeat{}
	}
}

func (s *State) applySkill(e event.SkillActivated) {
	others := slices.DeleteFunc(s.kept.Skills, func(old event.SkillActivated) bool { return old.Skill == e.Skill })
	s.kept.Skills = appendBounded(others, e, 5)
	s.kept.Narrowed = append(s.kept.Narrowed, e.AllowedTools...)
	if e.By == "person" && len(s.inbox) > 0 {
		s.skillsThrough = s.inbox[len(s.inbox)-1].Head().Seq
		s.noteInput(SkillText(e))
	}
}

// appendBounded appends v, dropping the oldest element of a full list.
func appendBounded[T any](list []T, v T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, v)
}
