package errand

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Codes of recoverable errors that change the state.
const (
	codeFilesRefused = "files_refused"
	codeMisfit       = "answer_misfit"
)

// state is what an agent knows of a session: a fold over its log.
type state struct {
	carried
	// broken says that an event could not be read, so the state is not whole.
	broken  error
	read    int // events applied
	lastSeq int64
	bounds
	// resting says that the last run is over and waits for nothing.
	resting bool

	history []model.Message
	entries []entry // one for each message of history
	// inbox holds the inputs that the model has yet to see. They join the history
	// only between steps, never between a call and its result.
	inbox []event.Event
	// notes join the history with the next request, but ask for no reply.
	notes []note
	// calls are those of the last message, until all have results.
	calls []*call
	open  map[string]*call // those without a result, by id
	// answers are those given to children's requests since the calls began.
	answers map[string]event.Answered
	// nextAgent takes over once the calls have their results.
	nextAgent string
	// loads are the late tools that no message has announced yet.
	loads []string
	// sent says that a request has gone out with the present prefix. Otherwise
	// reset may say why the prefix is changing.
	sent  bool
	reset string
	// reported is the provider's count of the request with the first measured messages.
	reported, measured int
	// retried says that the request's usage may cover several attempts.
	retried bool

	// undescribed and sources come from the results since the model last wrote text.
	undescribed []string
	sources     []string
	failures    map[string]repeat
	repeated    repeat // the most repeated failure of the last step
	misfits     int
	// skillsThrough is the seq of the last input whose /name has been obeyed.
	skillsThrough int64
	// allowed is read from the root session, only when a call would ask.
	allowed        allowedTools
	allowedThrough int64
}

// bounds say which events a fold takes in.
type bounds struct {
	// floor is the first seq that the latest compaction has kept. Every fold starts
	// there, wherever its events begin, so that all give the same request.
	floor int64
	heeds func(event.Event) bool
	// scope is set when the agent works for another handler. The inputs beyond
	// it are untaken.
	scope   *Scope
	untaken []event.Event
}

// carried is the part of the state that a compaction stores.
type carried struct {
	Initialized bool                   `json:"initialized,omitzero"`
	Offered     []offer                `json:"offered,omitempty"`
	Prefix      string                 `json:"prefix,omitzero"`
	Agent       string                 `json:"agent,omitzero"`
	Skills      []event.SkillActivated `json:"skills,omitempty"`
	// Narrowed holds the patterns of the tools that the request's skills allow.
	Narrowed []string    `json:"narrowed,omitempty"`
	Plan     *event.Plan `json:"plan,omitzero"`
	Day      string      `json:"day,omitzero"`
	// Refused is the size of a request that the present model found too large.
	Refused int `json:"refused,omitzero"`
	// Earlier holds the last few requests and Called the last few tools, for the index.
	Earlier []string `json:"earlier,omitempty"`
	Called  []string `json:"called,omitempty"`

	Files fileShelf `json:"files"`

	// The present request, the shape of its answer, and what it has used.
	Request  string         `json:"request,omitzero"`
	Payload  bool           `json:"payload,omitzero"`
	Schema   jsontext.Value `json:"schema,omitzero"`
	Steps    int            `json:"steps,omitzero"`
	Spent    event.Usage    `json:"spent"`
	Children int            `json:"children,omitzero"`
}

type note struct {
	seq  int64
	text string
}

// An offer is a tool that the model sees.
type offer struct {
	Name   string `json:"name"`
	Digest string `json:"digest,omitzero"`
	// Used is when the tool was last selected or called, in a count that only grows.
	Used int `json:"used"`
	late bool
}

func (s *state) apply(e event.Event) {
	seq := e.Head().Seq
	if s.read, s.lastSeq = s.read+1, max(s.lastSeq, seq); seq > 0 && seq < s.floor {
		return
	}
	switch e := e.(type) {
	case event.Text, event.JSON, event.File, event.Webhook, event.Signal:
		s.applyInput(e)
	case event.RunStarted:
		s.resting = false
		for _, c := range s.calls {
			c.delayed = true
		}
	case event.RunEnded:
		if s.resting = e.Status != event.Waiting; s.resting {
			s.renewAllowance()
		}
		if e.Status == event.Done {
			s.Narrowed, s.Schema = nil, nil
		}
	case event.Status:
		if e.Note && e.RunID != "" {
			s.noteInput(e.Text)
		}
	case event.Error:
		s.applyError(e)

	case event.ToolsInitialized:
		s.Initialized = true
		s.offer(readResultName, "")
	case event.ToolSelected:
		s.offer(e.Tool, e.Digest)
	case event.ToolCancelled:
		s.Offered = slices.DeleteFunc(s.Offered, func(o offer) bool { return o.Name == e.Tool })
		s.resetPrefix("tools")

	case event.ModelRequested:
		s.applyRequest(e)
	case event.ModelResponded:
		s.Spent = s.Spent.Add(e.Usage)
		if e.Stage == event.StageCall && e.Usage.Input > 0 && !s.retried && e.Finish != "error" {
			s.reported, s.measured = e.Usage.Input, len(s.history)
		}
	case event.Message:
		s.applyMessage(e)
	case event.Compacted:
		s.broken = cmp.Or(s.broken, s.applyCompaction(e))

	case event.Plan:
		s.Plan = &e
		if e.RunID == "" { // code has set it, and the model reads it with the next input
			s.notes = append(s.notes, note{e.Seq, planText(e)})
		}
	case event.SkillActivated:
		s.applySkill(e)
	case event.Hierarchy:
		s.applyHierarchy(e)
	case event.StateChanged: // a flow has dealt with the input
		s.admit(e.Cause)
	default:
		s.applyToCall(e)
	}
}

func (s *state) applyInput(e event.Event) {
	switch {
	case !s.heeds(e):
	case s.scope != nil && e.Head().Seq > s.scope.Through:
		s.untaken = append(s.untaken, e)
	default:
		if s.inbox = append(s.inbox, e); s.resting && withdraws(e) {
			s.Narrowed = nil // the request that the skills were for is given up
		}
	}
}

func (s *state) applyRequest(e event.ModelRequested) {
	if e.Stage != event.StageCall {
		return
	}
	if e.Reset != "" {
		s.resetPrefix(e.Reset)
	}
	if prefixChange(s.Prefix, e.Prefix) == "model" {
		s.Refused = 0
	}
	s.prepare(e.Through)
	s.Prefix, s.sent, s.reset = e.Prefix, true, ""
	s.Steps, s.repeated, s.retried = s.Steps+1, repeat{}, false
}

func (s *state) applyError(e event.Error) {
	s.retried = true
	switch e.Code {
	case codeFilesRefused:
		for i := range s.history {
			s.history[i].Files, s.entries[i].digest = nil, 0
		}
		s.resetPrefix("files")
	case codeMisfit:
		s.misfits++
	}
	if e.Note != "" {
		s.add(e.Seq, model.Message{Role: model.RoleUser, Text: e.Note})
		s.repeated = repeat{}
	}
}

func (s *state) applyMessage(e event.Message) {
	message := model.Message{Role: model.RoleAssistant, Text: e.Text, Thought: e.Thought, Opaque: e.Opaque}
	for _, c := range e.Calls {
		if s.open == nil {
			s.open = map[string]*call{}
		}
		s.open[c.ID] = &call{Call: c, seq: e.Seq}
		s.calls = append(s.calls, s.open[c.ID])
		message.Calls = append(message.Calls, model.Call{ID: c.Ref, Name: wireName(c.Tool), Arguments: cmp.Or(string(c.Arguments), "{}")})
	}
	if e.Text != "" {
		s.undescribed = nil
	}
	if len(e.Calls) == 0 {
		s.sources = nil
	}
	s.add(e.Seq, message)
}

func (s *state) renewAllowance() {
	s.Steps, s.Spent, s.Children, s.misfits, s.failures, s.repeated = 0, event.Usage{}, 0, 0, nil, repeat{}
}

func (s *state) offer(name, digest string) {
	if !s.isOffered(name) {
		s.Offered = append(s.Offered, offer{Name: name, Digest: digest, late: s.sent})
		if s.sent {
			s.loads = append(s.loads, wireName(name))
		}
	}
	s.touch(name)
}

func (s *state) isOffered(name string) bool {
	return slices.ContainsFunc(s.Offered, func(o offer) bool { return o.Name == name })
}

func (s *state) touch(name string) {
	latest := 0
	for _, o := range s.Offered {
		latest = max(latest, o.Used)
	}
	if i := slices.IndexFunc(s.Offered, func(o offer) bool { return o.Name == name }); i >= 0 {
		s.Offered[i].Used = latest + 1
	}
}

// resetPrefix starts the next request afresh. Signed reasoning is bound to the
// prefix that it was written under, so it goes too, and another model is sent none.
func (s *state) resetPrefix(why string) {
	if s.Prefix != "" && s.reset != "model" {
		s.reset = why
	}
	for i := range s.Offered {
		s.Offered[i].late = false
	}
	for i := range s.history {
		m := &s.history[i]
		if m.Loads = nil; why == "model" {
			m.Thought, m.Opaque, s.entries[i] = "", event.Opaque{}, entry{seq: s.entries[i].seq, summary: s.entries[i].summary}
		} else if !m.Opaque.Lasting {
			m.Opaque = event.Opaque{}
		}
	}
	s.sent, s.loads, s.reported, s.measured = false, nil, 0, 0
}

// readCheckpoint returns what a compaction stored.
func readCheckpoint(e event.Compacted) (stored carried, err error) {
	if e.State != nil {
		err = json.Unmarshal(e.State, &stored)
	}
	if err != nil {
		return stored, fmt.Errorf("the state in event %d cannot be read (%w): use the version of errand that wrote it, or restore the session", e.Seq, err)
	}
	return stored, nil
}

func (s *state) applyCompaction(e event.Compacted) error {
	stored, err := readCheckpoint(e)
	if err != nil {
		return err
	}
	if s.Plan != nil && s.Plan.Seq >= e.Keep {
		stored.Plan = s.Plan // it may have been published while the summary was written
	}
	s.carried = stored
	cut := slices.IndexFunc(s.entries, func(kept entry) bool { return kept.seq >= e.Keep })
	if cut < 0 {
		cut = len(s.entries)
	}
	s.history = slices.Concat([]model.Message{{Role: model.RoleUser, Text: e.Summary}}, s.history[cut:])
	s.entries = slices.Concat([]entry{{seq: e.Keep - 1, summary: true}}, s.entries[cut:])
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return n.seq < e.Keep })
	s.resetPrefix("compaction")
	return nil
}

// owesReply reports whether the model has something to respond to.
func (s *state) owesReply() bool {
	return len(s.inbox) > 0 || len(s.history) > 0 && s.history[len(s.history)-1].Role != model.RoleAssistant
}

// newRequest reports whether a person has written since the model last read.
func (s *state) newRequest() bool { return slices.ContainsFunc(s.inbox, withdraws) }

// interrupted reports whether a person has written since the open calls were made.
func (s *state) interrupted() bool {
	return s.scope == nil && s.newRequest() || slices.ContainsFunc(s.untaken, withdraws)
}
