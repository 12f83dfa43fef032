package flow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
)

// An input is an event as transitions see it. Its intent holds only for the state
// that the intent names.
type input struct {
	event event.Event
	// origin is nil unless it is a message.
	origin *event.Origin
	// words is a text, or the "message" of a JSON object.
	words  string
	intent *event.Intent
}

func readInput(e event.Event) *input {
	// The message of a person who types an object is no different from a program's.
	if text, ok := e.(event.Text); ok && text.Schema == nil {
		if trimmed := strings.TrimSpace(text.Text); strings.HasPrefix(trimmed, "{") && jsontext.Value(trimmed).IsValid() {
			e = event.JSON{Header: text.Header, Origin: text.Origin, Value: jsontext.Value(trimmed)}
		}
	}
	in := &input{event: e}
	switch e := e.(type) {
	case event.Text:
		in.origin, in.words, in.intent = new(e.Origin), e.Text, e.Intent
	case event.JSON:
		in.origin, in.intent = new(e.Origin), e.Intent
		message, _ := jsonptr.Get(e.Value, "/message")
		_ = json.Unmarshal(message, &in.words) // anything but a string is no words
	case event.File:
		in.origin = new(e.Origin)
	}
	return in
}

func (in *input) seq() int64 { return in.event.Head().Seq }

func (in *input) trigger() trigger { return trigger{Cause: in.seq(), Intent: in.intent} }

func (in *input) intentName() string {
	if in.intent == nil {
		return ""
	}
	return in.intent.Name
}

// fromPerson reports whether it is a person's text or JSON, which withdraws a request.
func (in *input) fromPerson() bool { return named(anyMessage, in.event) && in.origin.Human }

// missed reports whether it is a person's words with no intent.
func (in *input) missed() bool { return in.words != "" && in.origin.Human && in.intentName() == "" }

// annotated returns the event with the input's intent.
func (in *input) annotated() event.Event {
	switch e := in.event.(type) {
	case event.Text:
		e.Intent = in.intent
		return e
	case event.JSON:
		e.Intent = in.intent
		return e
	default:
		return e
	}
}

// control returns the input if it is a signal that the flow itself obeys.
func (in *input) control() (event.Signal, bool) {
	signal, _ := in.event.(event.Signal)
	return signal, isControl(signal.Topic)
}

func isReset(e event.Event) bool {
	signal, _ := e.(event.Signal)
	return signal.Topic == ResetSignal
}

func isControl(topic string) bool {
	return topic == StartSignal || topic == ResetSignal || topic == VariablesSignal
}

// isInput leaves out the signals in which the flow keeps its own records.
func isInput(e event.Event) bool {
	signal, ok := e.(event.Signal)
	return event.IsInput(e) && (!ok || signal.RunID == "" || !strings.HasPrefix(signal.Topic, recordPrefix))
}

// classify gives an input the intent that it has in a state, or among all the
// flow's intents if s is nil.
func (f *Flow) classify(ctx context.Context, in *input, s *state) error {
	among, name, threshold := f.intents, "", 0.0
	if s != nil {
		among, name, threshold = s.intents, s.Name, s.Threshold
	}
	in.intent = nil
	if in.words == "" || len(among) == 0 {
		return nil
	}
	found, err := f.classifier.Classify(ctx, in.words, among)
	if err != nil {
		return err
	}
	if found.Score < threshold {
		found = event.Intent{Score: found.Score}
	}
	found.State, in.intent = name, &found
	return nil
}

// Annotate adds the predicted intent to a message before it is stored, and turns
// text that is a JSON object into message.json. The runtime calls it.
//
// The intent is chosen among those of the session's state or, if earlier input
// has yet to be taken, among all. If sessions rest in only one state, that is
// taken to be the session's. A message that turns out to meet another state is
// classified again there, and state.changed has the intent that counted.
func (f *Flow) Annotate(ctx context.Context, session *errand.Session, e event.Event) (event.Event, error) {
	if signal, ok := e.(event.Signal); ok && signal.Topic == VariablesSignal {
		if _, err := readVariables(signal); err != nil {
			return nil, err
		}
	}
	if text, ok := e.(event.Text); ok && text.Schema != nil && f.agent.Model == nil {
		return nil, fmt.Errorf("%w: only an agent can fit its answer to a schema, and this flow hands over to none: leave the schema out", errand.ErrInvalid)
	}
	in := readInput(e)
	in.intent = nil
	if in.words != "" && len(f.intents) > 0 {
		// A failure must not lose the message. Handle tries again, and reports it.
		if s, err := f.awaiting(ctx, session); err == nil {
			_ = f.classify(ctx, in, s)
		}
	}
	return in.annotated(), nil
}

// awaiting returns the state that a session's next input will meet, or nil if
// that cannot be known yet.
func (f *Flow) awaiting(ctx context.Context, session *errand.Session) (*state, error) {
	if f.onlyWaiting != nil { // which spares reading the log
		return f.onlyWaiting, nil
	}
	events, err := recent(ctx, session)
	if errors.Is(err, store.ErrNotFound) {
		s := f.states[0]
		for len(s.On) > 0 && s.On[0].automatic() {
			s = f.byName[s.On[0].To]
		}
		if s.passing {
			return nil, nil
		}
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	saved, _, err := lastRecord(events)
	s := f.byName[saved.State]
	if err != nil || s == nil || s.passing {
		return nil, err
	}
	for _, e := range events {
		if e.Head().Seq > saved.Through && isInput(e) {
			return nil, nil
		}
	}
	return s, nil
}

// recent returns a session's events since its base.
func recent(ctx context.Context, session *errand.Session) ([]event.Event, error) {
	info, err := session.Info(ctx)
	if err != nil {
		return nil, err
	}
	events := make([]event.Event, 0, max(info.Seq-info.Base, 0))
	for e, err := range session.Log(ctx, info.Base) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
		if e.Head().Seq >= info.Seq {
			break
		}
	}
	return events, nil
}
