package errand

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/store"
)

// The largest inputs that a session takes.
const (
	MaxText = 16 << 20
	MaxFile = 256 << 20
)

// Text is a person's message. Set its ID to make sending it twice count once.
func Text(text string) event.Text { return event.Text{Origin: event.Origin{Human: true}, Text: text} }

// JSON is a person's structured message.
func JSON(value []byte) event.JSON {
	return event.JSON{Origin: event.Origin{Human: true}, Value: value}
}

// File is a person's image, sound or other file. The model can read it, and a
// call can send it in a file field.
func File(name string, data []byte) event.File {
	return event.File{Origin: event.Origin{Human: true}, File: completeFile(event.Attachment{Name: name, Data: data})}
}

func completeFile(f event.Attachment) event.Attachment {
	f.Name = cmp.Or(f.Name[strings.LastIndexAny(f.Name, `/\`)+1:], "file")
	if f.MediaType == "" {
		f.MediaType = mime.TypeByExtension(filepath.Ext(f.Name))
	}
	if f.MediaType == "" && f.Data != nil {
		f.MediaType = http.DetectContentType(f.Data)
	}
	return f
}

// Send stores messages, webhooks or signals as one input, and returns while the
// run goes on. If one has an ID that the session has seen, nothing is stored.
// It returns the cursor from which to watch or follow. A signal or a quiet webhook
// that the agent does not heed starts no run.
func (s *Session) Send(ctx context.Context, inputs ...event.Event) (after int64, err error) {
	if i := slices.IndexFunc(inputs, func(e event.Event) bool { return e == nil || !event.IsInput(e) }); i >= 0 || len(inputs) == 0 {
		return 0, invalid("Send takes one or more messages, webhooks or signals")
	}
	if strings.Contains(s.id, childMark) {
		if info, _, _ := s.rt.info(ctx, s.id); info.Parent != "" { // an error comes up again in the commit
			return 0, invalid("session %q belongs to a sub-agent: write to session %q", s.id, rootOf(info))
		}
	}
	inputs, err = s.rt.accept(ctx, s.id, inputs)
	if err != nil {
		return 0, err
	}
	return s.commit(ctx, store.Commit{Events: inputs, Key: keyOf(inputs), Wake: slices.ContainsFunc(inputs, s.rt.wakes)})
}

// Publish adds messages, webhooks, signals or display events to the session.
// It refuses any other event, so nobody can forge a result or an approval.
func (s *Session) Publish(ctx context.Context, events ...event.Event) error {
	events, err := s.rt.accept(ctx, s.id, events)
	if err != nil {
		return err
	}
	events = slices.DeleteFunc(events, func(e event.Event) bool {
		if event.IsLive(e) {
			h := s.rt.enter(ctx, s.id)
			defer s.rt.leave(h)
			s.rt.publishDelta(h, e)
		}
		return event.IsLive(e)
	})
	if len(events) > 0 {
		_, err = s.commit(ctx, store.Commit{Events: events, Key: keyOf(events), Wake: slices.ContainsFunc(events, s.rt.wakes)})
	}
	return err
}

func (rt *Runtime) publishDelta(h *hub, e event.Event) {
	d, thought := deltaOf(e)
	d.Offset = atEnd
	rt.live(h, event.Header{SessionID: h.id, Time: time.Now().UTC()}, d, thought)
}

// Broadcast stores an event once, and wakes only the sessions that wait for its
// name. It takes what [Session.Publish] takes. This runtime's listeners hear it
// before Broadcast returns, and its watchers are shown a display event.
func (rt *Runtime) Broadcast(ctx context.Context, e event.Event) error {
	if rt.closed() {
		return ErrClosed
	}
	events, err := rt.accept(ctx, "", []event.Event{e})
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := rt.broadcast(ctx, event.Stamp(e, event.Header{Time: time.Now().UTC()})); err != nil {
			return err
		}
	}
	return nil
}

func (rt *Runtime) broadcast(ctx context.Context, e event.Event) error {
	if !event.IsLive(e) {
		receipt, woken, err := rt.store.Broadcast(ctx, keyOf([]event.Event{e}), e)
		if err != nil || receipt.Duplicate {
			return err
		}
		e = receipt.Events[0]
		rt.spawn(func() { rt.wake(woken) })
	}
	if event.IsDisplay(e) {
		for _, h := range rt.allHubs() {
			h.change(func() {
				for _, f := range h.follows {
					if f.path == "" {
						f.broadcasts = appendBounded(f.broadcasts, e, recentEvents)
					}
				}
			})
		}
	}
	for _, sub := range rt.allSubscriptions() {
		if sub.session == "" || event.IsDisplay(e) {
			rt.notify(sub.listeners, e)
		}
	}
	return nil
}

// accept passes inputs through the interceptors, and checks what comes out.
func (rt *Runtime) accept(ctx context.Context, session string, events []event.Event) ([]event.Event, error) {
	accepted := make([]event.Event, 0, len(events))
	for _, e := range events {
		e, err := checkPublished(e)
		if err == nil && event.IsInput(e) {
			if e, err = rt.interceptInput(ctx, session, e); err == nil {
				e, err = checkPublished(e)
			}
		}
		if err != nil {
			return nil, err
		}
		accepted = append(accepted, event.Stamp(e, event.Header{}))
	}
	return accepted, nil
}

// checkPublished returns e in the form in which any store would give it back.
func checkPublished(e event.Event) (event.Event, error) {
	if e == nil || !event.IsInput(e) && !event.IsDisplay(e) {
		return nil, invalid("a %T cannot be published: only messages, webhooks, signals and display events can", e)
	}
	var err error
	switch e := e.(type) {
	case event.Text:
		if e.Text = strings.ToValidUTF8(e.Text, "\uFFFD"); strings.TrimSpace(e.Text) == "" {
			return nil, invalid("the message is empty")
		}
		if len(e.Text) > MaxText {
			return nil, invalid("the message is over %d MiB: send it as a file", MaxText>>20)
		}
		if e.Schema, err = checkJSON("the answer's schema", e.Schema); err == nil && e.Schema != nil {
			e.Schema = schema.Unwrap(e.Schema)
			if _, err := schema.CompileStrict(e.Schema); err != nil {
				return nil, invalid("the answer's schema is not valid: %w", err)
			}
		}
		return e, err
	case event.JSON:
		if e.Value, err = checkJSON("the message", e.Value); err == nil && e.Value == nil {
			err = invalid("the message is empty")
		}
		return e, err
	case event.File:
		e.File, err = checkFile(e.File)
		return e, err
	case event.Artifact:
		e.File, err = checkFile(e.File)
		e.Version = max(e.Version, 1)
		return e, err
	case event.Webhook:
		if e.Platform != "github" && e.Platform != "gitlab" {
			return nil, invalid("a webhook's platform is github or gitlab, not %q", e.Platform)
		}
		e.Payload, err = checkJSON("the payload", e.Payload)
		return e, err
	case event.Signal:
		if e.Topic == "" {
			return nil, invalid("the signal has no topic")
		}
		e.Data, err = checkJSON("the signal's data", e.Data)
		return e, err
	case event.Status:
		if sum := e.Progress + e.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
			e.Progress, e.Total = 0, 0 // as from 0/0: unknown
		}
		return e, nil
	case event.Component:
		e.Props, err = checkJSON("the component's props", e.Props)
		return e, err
	default:
		return e, nil
	}
}

func checkFile(f event.Attachment) (event.Attachment, error) {
	if len(f.Data) > MaxFile {
		return f, invalid("the file %q is over %d MiB", f.Name, MaxFile>>20)
	}
	if f.Blob != "" {
		return f, invalid("the file %q must bring its data, not a blob's id", f.Name)
	}
	f.Data = slices.Clone(f.Data)
	return completeFile(f), nil
}

// keyOf returns what makes a batch of inputs count once.
func keyOf(events []event.Event) string {
	for _, e := range events {
		if hook, ok := e.(event.Webhook); ok && hook.Delivery != "" {
			return fmt.Sprintf("%s:%s", hook.Platform, hook.Delivery)
		}
		if origin, _ := originOf(e); origin.ID != "" {
			return "input:" + origin.ID
		}
	}
	return ""
}

// originOf returns a message's origin, and whether it is words rather than a file.
func originOf(e event.Event) (origin event.Origin, words bool) {
	switch e := e.(type) {
	case event.Text:
		return e.Origin, true
	case event.JSON:
		return e.Origin, true
	case event.File:
		return e.Origin, false
	default:
		return event.Origin{}, false
	}
}

// withdraws reports whether e is a person's new words, which withdraw whatever
// waits for an answer.
func withdraws(e event.Event) bool {
	origin, words := originOf(e)
	return words && origin.Human
}
