package fold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
)

// prefix is what the state keeps so that each request extends the one before
// it. Providers cache by prefix, and some reject a changed one.
type prefix struct {
	// sent says that a request has gone out with the present prefix. Otherwise
	// reset may say why the prefix is changing.
	sent  bool
	reset string
	// loads are the late tools that no message has announced yet.
	loads []string
	// reported is the provider's count of the request with the first measured messages.
	reported, measured int
	// retried says that the request's usage may cover several attempts.
	retried bool
}

// An Offer is a tool that the model sees.
type Offer struct {
	Name string `json:"name"`
	// Digest identifies the definition that was offered.
	Digest string `json:"digest,omitzero"`
	// Used is when the tool was last selected or called, in a count that only grows.
	Used int `json:"used"`
	// Untried says that it has not been called.
	Untried bool `json:"untried,omitzero"`
	// Late says that it joined after a request had gone out.
	Late bool `json:"-"`
}

// Offers returns the tools that have been selected, in the order in which they joined.
func (s *State) Offers() []Offer { return s.kept.Offered }

// IsOffered reports whether a tool has been selected.
func (s *State) IsOffered(name string) bool {
	return slices.ContainsFunc(s.kept.Offered, func(o Offer) bool { return o.Name == name })
}

func (s *State) applyOffer(e event.Event) {
	switch e := e.(type) {
	case event.ToolsInitialized:
		s.kept.Initialized = true
		s.offer(result.ReadName, "")
		for _, name := range e.Builtins {
			s.offer(name, "")
		}
	case event.ToolSelected:
		s.offer(e.Tool, e.Digest)
	case event.ToolCancelled:
		s.kept.Offered = slices.DeleteFunc(s.kept.Offered, func(o Offer) bool { return o.Name == e.Tool })
		s.resetPrefix("tools")
	}
}

func (s *State) offer(name, digest string) {
	if !s.IsOffered(name) {
		s.kept.Offered = append(s.kept.Offered, Offer{Name: name, Digest: digest, Untried: true, Late: s.sent})
		if s.sent {
			s.loads = append(s.loads, names.Legal(name))
		}
	}
	s.touch(name)
}

// tried notes that a tool has been called, be it by a program.
func (s *State) tried(name string) {
	if i := slices.IndexFunc(s.kept.Offered, func(o Offer) bool { return o.Name == name }); i >= 0 {
		s.kept.Offered[i].Untried = false
	}
}

// touch makes a tool the most recently used.
func (s *State) touch(name string) {
	offers, latest := s.kept.Offered, 0
	for _, o := range offers {
		latest = max(latest, o.Used)
	}
	if i := slices.IndexFunc(offers, func(o Offer) bool { return o.Name == name }); i >= 0 {
		offers[i].Used = latest + 1
	}
}

// prefixParts names the parts of a prefix, which are joined by dots.
var prefixParts = [...]string{"model", "instructions", "tools"}

// Prefix joins the digests of the model's name, the instructions and the tools
// that every request begins with.
func Prefix(digests [len(prefixParts)]uint64) string {
	text := make([]byte, 0, len(prefixParts)*9)
	for _, digest := range digests {
		text = strconv.AppendUint(append(text, '.'), digest>>32, 16)
	}
	return string(text[1:])
}

// prefixChange names the first part in which two prefixes differ.
func prefixChange(before, after string) string {
	if before == "" || before == after {
		return ""
	}
	old := strings.Split(before, ".")
	for i, part := range strings.Split(after, ".") {
		if i >= len(old) || old[i] != part {
			return prefixParts[i]
		}
	}
	return ""
}

// BeginRequest returns the event of a request with the inputs up to a seq, which
// the caller must log. The event holds a digest of the history that it leads to,
// so its effect on the history is applied now. Applying that twice changes nothing.
func (s *State) BeginRequest(through int64, prefix string) event.ModelRequested {
	if why := prefixChange(s.kept.Prefix, prefix); why != "" {
		s.resetPrefix(why)
	}
	s.prepare(through)
	return event.ModelRequested{Stage: event.StageCall, Through: through, Prefix: prefix, Reset: s.reset}
}

func (s *State) applyRequest(e event.ModelRequested) {
	if e.Stage != event.StageCall {
		return
	}
	if e.Reset != "" {
		s.resetPrefix(e.Reset)
	}
	if prefixChange(s.kept.Prefix, e.Prefix) == "model" {
		s.kept.Refused = 0
	}
	s.prepare(e.Through)
	s.kept.Prefix, s.sent, s.reset = e.Prefix, true, ""
	s.kept.Steps++
	s.repeated, s.retried, s.last = Repeat{}, false, nil
}

func (s *State) applyResponse(e event.ModelResponded) {
	s.kept.Spent = s.kept.Spent.Add(e.Usage)
	if e.Stage == event.StageCall && e.Usage.Input > 0 && !s.retried && e.Finish != "error" {
		s.reported, s.measured = e.Usage.Input, len(s.history)
	}
}

// prepare makes the history that of a request with the inputs up to a seq.
func (s *State) prepare(through int64) {
	sent := len(s.history)
	s.admit(through)
	// A handler may ask the model to go on after a reply of its own.
	goOn := model.Message{Role: model.RoleUser, Text: "[Go on.]"}
	if last := len(s.history) - 1; last < 0 {
		s.add(0, goOn)
	} else if s.history[last].Role == model.RoleAssistant {
		s.add(s.entries[last].seq, goOn)
	}
	s.readNotes(sent)
	if len(s.loads) > 0 {
		last := &s.history[len(s.history)-1]
		last.Loads, s.loads = slices.Concat(last.Loads, s.loads), nil
	}
}

// resetPrefix starts the next request afresh. Signed reasoning is bound to the
// prefix that it was written under, so it goes too, and another model is sent none.
func (s *State) resetPrefix(why string) {
	if s.kept.Prefix != "" && s.reset != "model" {
		s.reset = why
	}
	for i := range s.kept.Offered {
		s.kept.Offered[i].Late = false
	}
	for i := range s.history {
		m := &s.history[i]
		m.Loads = nil
		if why == "model" {
			m.Thought, m.Opaque = "", event.Opaque{}
			s.entries[i] = entry{seq: s.entries[i].seq, summary: s.entries[i].summary}
		} else if !m.Opaque.Lasting {
			m.Opaque = event.Opaque{}
		}
	}
	s.sent, s.loads, s.reported, s.measured = false, nil, 0, 0
}
